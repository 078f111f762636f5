"""A large write's events are made after its commit, and no peer can tell."""

import pytest
from sqlalchemy import func, select

from sinan.events import fanout
from sinan.store import tables
from tests.memory.agents import remember
from tests.support.events import heard, inbox, stream, subscribe
from tests.support.honcho_view import eventually
from tests.support.team import Team, ok, serving

MEMBERS = ["bob", "carol", *(f"member-{n}" for n in range(8))]
TEXTS = [f"Notice {n} about Heron" for n in range(40)]
SHARED = [("shared", text) for text in TEXTS]


@pytest.fixture
def stalled(monkeypatch):
    """The background job does nothing."""
    monkeypatch.setattr(fanout, "finish_some", lambda db, workspace_id: False)


def post_to_all(team):
    team.session("news", "alice")
    ok(team.app.v1("PUT", "/groups/all", {"members": MEMBERS}))
    rule = {"visibility": "private", "allowed_groups": ["all"]}
    messages = [{"peer_id": "alice", "content": text, "metadata": rule} for text in TEXTS]
    return ok(team.app.v3("POST", "/sessions/news/messages", {"messages": messages}))


def count(server, table):
    with server.database.read() as db:
        return db.scalar(select(func.count()).select_from(table))


def test_an_inbox_has_them_at_once_and_only_for_readers(team, stalled):
    subscribe(team["dave"], "Heron")
    post_to_all(team)

    assert (heard(team["bob"]), heard(team["dave"])) == (SHARED, [])


def test_a_write_is_refused_whole_while_too_many_events_wait(team, stalled, monkeypatch):
    monkeypatch.setattr(fanout, "_MOST_ROWS", len(MEMBERS) - 1)
    post_to_all(team)
    rule = {"visibility": "private", "allowed_peers": ["bob"]}
    more = {"messages": [{"peer_id": "alice", "content": "One more", "metadata": rule}]}

    refused = team.app.v3("POST", "/sessions/news/messages", more)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    assert heard(team["carol"]) == SHARED

    ok(team.app.v3("POST", "/sessions/news/messages", more))
    assert heard(team["bob"]) == [*SHARED, ("shared", "One more")]


def test_later_events_come_after_them(team, stalled):
    post_to_all(team)
    team["alice"].say("news", "A word for Bob", visibility="private", allowed_peers=["bob"])
    remember(team["alice"], "Heron port -> 80", allowed_peers=["bob"])

    later = [("shared", "A word for Bob"), ("shared", "Heron port -> 80")]
    assert heard(team["bob"]) == SHARED + later


def test_what_is_withdrawn_meanwhile_is_not_announced(team, stalled):
    first, second, *_ = post_to_all(team)
    ok(team["alice"].v1("DELETE", f"/records/{first['id']}"))
    ok(team["alice"].v1("PUT", f"/records/{second['id']}/access", {"visibility": "private"}))

    assert heard(team["bob"]) == SHARED[2:]


def test_an_open_stream_gets_them(team):
    with stream(team["carol"]) as events:
        post_to_all(team)

        assert [next(events)["text"] for _ in TEXTS] == TEXTS


def test_the_next_start_finishes_them_with_no_doubles(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fanout, "finish_some", lambda db, workspace_id: False)
        with serving(tmp_path) as server:
            post_to_all(team := Team(server.http))
            assert count(server, tables.events) == 0
            assert len(inbox(team["bob"])["events"]) == len(TEXTS)

    with serving(tmp_path) as server:
        eventually(lambda: count(server, tables.fanouts) == 0)
        assert count(server, tables.events) == len(TEXTS) * len(MEMBERS)
