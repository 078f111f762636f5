"""Faults of access that memory systems are known for."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from sinan.store.scrub import Scrubber
from tests.support.stores import sqlite_only
from tests.support.team import Team, ok, serving


def send(client, text="I like tea", session="room", author="alice", **metadata):
    body = {"messages": [{"peer_id": author, "content": text, "metadata": metadata}] * 2}
    headers = {"Idempotency-Key": "once"}
    return client.v3("POST", f"/sessions/{session}/messages", body, headers=headers)


def test_a_direct_chat_does_not_come_up_in_a_group(team):
    team.session("hers", "alice", "bot", closed=True)
    team.session("his", "bob", "bot", closed=True)
    team.session("group", "alice", "bob", "bot")
    team["alice"].say("hers", "I am pregnant")
    for bot in (team["bot"], team.key(require_audience="bot")):
        told = [bot.context("who is pregnant", audience=to) for to in ("group", "his", "hers")]
        assert ["pregnant" in context["text"] for context in told] == [False, False, True]


def test_hidden_matches_do_not_crowd_out_readable_ones(team):
    team.session("room", "alice", "bob")
    weaker = ["the launch slipped again this week", "somebody asked about a launch"]
    for text in weaker:
        team["alice"].say("room", text)
    hidden = {"peer_id": "alice", "content": "launch code", "metadata": {"visibility": "private"}}
    # Newer than the matches, so that those are not returned merely to fill the limit.
    filler = {"peer_id": "bob", "content": "lunch"}
    for session, batch in (("room", [hidden] * 61), ("other", [filler] * 3)):
        ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": batch}))
    assert sorted(team["bob"].search("launch code", limit=2)) == sorted(weaker)


def test_retries_store_once_and_get_the_same_answer(team):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: send(team.app, visibility="private"), range(8)))
    assert len({(answer.status_code, answer.text) for answer in answers}) == 1
    assert len(ok(answers[0])) == len(team["alice"].search("tea")) == 2


def test_an_idempotency_key_with_another_body_is_a_conflict(team):
    ok(send(team.app))
    assert send(team.app, "I like coffee").status_code == 409
    assert send(team.app, visibility="private").status_code == 409
    assert len(team["alice"].search("like")) == 2


def test_an_idempotency_key_holds_for_one_key_peer_and_route(team):
    answers = [
        send(team.app),
        send(team.key()),
        send(team.app.naming("alice")),
        send(team.app, session="other"),
    ]
    assert len({message["id"] for answer in answers for message in ok(answer)}) == 8


def test_an_idempotency_key_lapses_after_a_day(team, monkeypatch):
    first = ok(send(team.app))
    for hours, same in ((23, True), (25, False)):
        later = datetime.now(UTC) + timedelta(hours=hours)
        monkeypatch.setattr("sinan.repository.idempotency.now", lambda later=later: later)
        assert (ok(send(team.app)) == first) is same


def test_a_refused_write_does_not_use_up_its_idempotency_key(team):
    assert send(team.app, allowed_groups=["hr"]).status_code == 422
    team.group("hr")
    assert len(ok(send(team.app, allowed_groups=["hr"]))) == 2


def test_a_retry_brings_back_nothing_that_was_withdrawn(team):
    erased, narrowed = (message["id"] for message in ok(send(team.app)))
    ok(team.app.v1("DELETE", f"/records/{erased}"))
    ok(team.app.v1("PUT", f"/records/{narrowed}/access", {"visibility": "private"}))
    assert ok(send(team.app)) == []
    assert len(team["alice"].search("tea")) == 1


def test_a_retry_leaves_out_what_the_caller_lost_by_leaving(team):
    team.session("room", "alice", "relay")
    relay = team.key(peer="relay", speaks_for=["alice"])
    assert len(ok(send(relay))) == 2
    ok(team.app.v3("DELETE", "/sessions/room/peers", ["relay"]))
    assert ok(send(relay)) == []


def test_a_retry_does_not_tell_what_became_of_a_message_that_was_always_hidden(team):
    team.session("room", "alice", "relay")
    relay = team.key(peer="relay", speaks_for=["alice"])
    erased, shared = first = ok(send(relay, visibility="private"))
    ok(team.app.v1("DELETE", f"/records/{erased['id']}"))
    rule = {"visibility": "private", "allowed_peers": ["bob"]}
    ok(team.app.v1("PUT", f"/records/{shared['id']}/access", rule))
    assert ok(send(relay, visibility="private")) == first


@pytest.mark.parametrize("peer", [None, "alice"])
def test_a_retry_by_a_workspace_key_leaves_out_an_erased_private_message(team, peer):
    app = team.app.naming(peer) if peer else team.app
    erased, kept = ok(send(app, visibility="private"))
    ok(team.app.v1("DELETE", f"/records/{erased['id']}"))
    assert ok(send(app, visibility="private")) == [kept]


@sqlite_only
def test_deleted_text_is_in_no_answer_and_no_file(tmp_path):
    def stored():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir() if file.is_file()).lower()

    with serving(tmp_path) as server:
        team = Team(server.http)
        app = team.app
        app.say("room", "The weather is fine", by="alice")
        records = ok(send(app, "Lin leads Project Heron 苍鹭", entities=["Heron"]))
        ok(app.v3("POST", "/sessions/room/clone"))

        def answers():
            question = {"query": "who leads the project"}
            reads = [app.v1("GET", path) for path in ("/entities", "/audit", "/status")]
            reads += [app.v1("POST", path, question) for path in ("/route", "/context")]
            return str([ok(answer) for answer in reads]).lower()

        assert "heron" in answers()
        assert b"heron" in stored()
        for record in records:
            ok(app.v1("DELETE", f"/records/{record['id']}"))
        assert "heron" not in answers()
        # One pass gives way if the server's own scrubber is at work.
        for _ in range(20):
            if ok(app.v1("GET", "/status"))["pending"]["erasures"]:
                Scrubber(server.database).scrub()
        left = stored()
    assert b"weather" in left
    assert b"heron" not in left
    assert "苍鹭".encode() not in left
