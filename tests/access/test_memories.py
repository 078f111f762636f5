"""Ways in which a hidden or erased memory could show through a readable one."""

import pytest

from sinan.store.scrub import Scrubber
from tests.support.stores import sqlite_only
from tests.support.team import Team, ok, serving

WORKSPACE, PRIVATE = {"visibility": "workspace"}, {"visibility": "private"}
ROOM = {"visibility": "session", "session": "room"}


def remember(client, summary, **fields):
    return ok(client.v1("POST", "/memories", {"summary": summary, **fields}))["id"]


def maintain(client, action, **body):
    return ok(client.v1("POST", f"/maintain/{action}", body))


def share(client, id_, rule):
    ok(client.v1("PUT", f"/records/{id_}/access", rule))


def consolidated(client, summary, **fields):
    """The ids of an episode and of the memory made from it."""
    episode = remember(client, summary, kind="episode", **fields)
    ok(client.v1("POST", "/recall", {"query": summary}))
    return episode, maintain(client, "consolidate", min_uses=1)["items"][0]["id"]


def compressed(client, **fields):
    """The ids of three episodes and of their summary."""
    jobs = ("build", "lint", "sync")
    ids = [remember(client, f"{job} failed", kind="episode", **fields) for job in jobs]
    return ids, maintain(client, "compress", ids=ids, summary="job failures -> common")["id"]


def current_ids(client):
    return {each["id"] for each in ok(client.v1("GET", "/memories"))["items"]}


def test_a_readable_memory_changes_nothing_on_v3(team):
    alice = team["alice"]
    team.session("room", "alice")
    for text in ("green tea", "tea and budget", "the budget review", "ok"):
        alice.say("room", text)

    def answers():
        reads = [("/search", {"query": "tea budget"}), ("/sessions/room/messages/list", None)]
        found = [ok(alice.v3("POST", path, body)) for path, body in reads]
        return [*found, ok(alice.v3("GET", "/sessions/room/context"))]

    before = answers()
    for number in range(12):
        remember(alice, f"tea {number} -> green", **ROOM)
    assert answers() == before
    clone = ok(team.app.v3("POST", "/sessions/room/clone"))["id"]
    assert ok(alice.v3("POST", f"/sessions/{clone}/messages/list"))["total"] == 4
    assert ok(alice.v1("GET", "/memories"))["total"] == 12


@sqlite_only
def test_erased_memory_text_is_in_no_answer_no_retry_and_no_file(tmp_path):
    parts = ("detail", "source", "verify_cmd", "verify_expect", "guard_trigger", "guard_action")
    secret = {part: f"heron{number}" for number, part in enumerate(parts)}
    secret |= {"tags": ["herontag"], "entities": ["Heronname"], "scope": "client=heronscope"}

    def stored():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir() if file.is_file()).lower()

    with serving(tmp_path) as server:
        team = Team(server.http)
        alice, bob = team["alice"], team["bob"]

        def retry(client, body):
            return ok(client.v1("POST", "/memories", body, headers={"Idempotency-Key": "once"}))

        first = {"summary": "project lead -> heronold 苍鹭"} | secret | WORKSPACE
        id_ = retry(alice, first)["id"]
        assert remember(alice, "project lead -> heronnew", **secret, **WORKSPACE) == id_
        rival = {"summary": "project lead -> weather"}
        assert "heronnew" in str(retry(bob, rival))
        assert b"heronold" in stored()

        maintain(alice, "delete", id=id_)
        answers = [retry(alice, first), retry(bob, rival), ok(team.app.v1("GET", "/audit"))]
        answers += [maintain(alice, "list"), ok(alice.v1("GET", "/entities"))]
        answers.append(ok(alice.v1("POST", "/verify", {"claim": "project lead -> Lin"})))
        assert "heron" not in str(answers).lower()
        for _ in range(20):  # one pass gives way if the server's own scrubber is at work
            if ok(team.app.v1("GET", "/status"))["pending"]["erasures"]:
                Scrubber(server.database).scrub()
        left = stored()
    assert b"weather" in left
    assert b"heron" not in left
    assert "苍鹭".encode() not in left


def test_a_retry_shows_no_neighbour_that_has_been_narrowed(team):
    theirs = remember(team["alice"], "project lead -> Lin", **WORKSPACE)
    request = ("POST", "/memories", {"summary": "project lead -> Wei"})
    once = {"Idempotency-Key": "once"}
    assert theirs in team["bob"].v1(*request, headers=once).text
    share(team["alice"], theirs, PRIVATE)
    assert ok(team["bob"].v1(*request, headers=once))["neighbours"] == []


def test_a_retry_under_another_audience_is_a_conflict(team):
    team.session("room", "bot", "bob")
    secret = remember(team["bot"], "port -> 80")
    request = ("POST", "/memories", {"summary": "port -> 81"} | WORKSPACE)
    once = {"Idempotency-Key": "once"}
    assert secret in team["bot"].v1(*request, headers=once).text
    assert team["bot"].heard_in("room").v1(*request, headers=once).status_code == 409


def test_a_retry_warns_of_no_memory_that_its_audience_has_lost(team):
    team.session("room", "bot", "bob")
    bot = team["bot"].heard_in("room")
    stale = remember(bot, "port -> 80")
    request = ("POST", "/memories", {"summary": "port -> 81"} | WORKSPACE)
    once = {"Idempotency-Key": "once"}
    for _ in range(2):
        assert stale in ok(bot.v1(*request, headers=once))["warnings"][0]
    share(bot, stale, PRIVATE)
    assert stale not in str(ok(bot.v1(*request, headers=once)))


def test_a_source_keeps_its_id_when_it_is_overridden(team):
    alice = team["alice"]
    episode, lesson = consolidated(alice, "deploy port -> 8080")
    maintain(alice, "merge", ids=[lesson], into=episode, dry_run=False)
    assert remember(alice, "deploy port -> 9090") == episode
    assert ok(alice.v1("GET", f"/records/{lesson}"))["sources"] == [episode]


def test_a_wider_successor_takes_no_text_from_the_memory_it_replaces(team):
    secret = {"tags": ["heron"], "entities": ["Heron"]}
    secret |= {"guard_trigger": "layoffs", "guard_action": "do not mention Heron"}
    old = remember(team["alice"], "office -> closing", **secret)
    remember(team["alice"], "office -> moving", supersedes=old, **WORKSPACE)
    assert "heron" not in str(maintain(team["bob"], "list")).lower()


@pytest.mark.parametrize("late", ["2024-01-01T00:00:00Z", "2024-02-01T00:00:00Z"])
def test_a_hidden_version_does_not_decide_when_a_late_value_held(team, late):
    alice = team["alice"]
    remember(alice, "deploy port -> 7070", occurred_at="2024-02-01T00:00:00Z")
    id_ = remember(alice, "deploy port -> 9090", occurred_at="2024-03-01T00:00:00Z")
    share(alice, id_, WORKSPACE)
    remember(alice, "deploy port -> 7070", occurred_at=late, **WORKSPACE)
    asked = {"query": "deploy port", "as_of": "2024-02-15T00:00:00Z"}
    hits = ok(team["bob"].v1("POST", "/recall", asked))["hits"]
    assert [hit["text"] for hit in hits] == ["deploy port -> 7070"]


def test_a_peer_named_only_by_a_hidden_rule_changes_no_neighbour(server):
    def neighbours(team):
        alice = team["alice"]
        # Its detail ranks it under the others, so only a search of its own rule finds it.
        remember(alice, "Heron port -> 81", detail=" ".join(f"step{n}" for n in range(100)))
        for part in ("mirror", "relay", "proxy", "cache", "edge", "gate", "node"):
            remember(alice, f"Heron port Heron port Heron {part} -> 81", **WORKSPACE)
        written = {"summary": "Heron port -> 81", "allowed_peers": ["newcomer"]}
        return [each["text"] for each in ok(alice.v1("POST", "/memories", written))["neighbours"]]

    twin = Team(server.http)
    remember(twin["bob"], "tea -> green", allowed_peers=["newcomer"])
    assert neighbours(twin) == neighbours(Team(server.http))


def test_a_hidden_consolidation_does_not_show_in_an_audience(team):
    team.session("room", "alice", "bob")
    episode, lesson = consolidated(team["bob"], "deploy port -> 8080", **ROOM)
    share(team["bob"], lesson, PRIVATE)
    found = maintain(team["bob"].heard_in("room"), "consolidate", min_uses=1, dry_run=True)
    assert [each["episode"]["id"] for each in found["items"]] == [episode]


def test_a_hidden_version_does_not_choose_the_survivor_of_a_merge(team):
    team.session("room", "alice", "bob")
    bob = team["bob"]
    remember(bob, "deploy port -> 7070")
    older = remember(bob, "standup -> daily", **ROOM)
    newer = remember(bob, "deploy port -> 9090")
    share(bob, newer, WORKSPACE)
    share(bob, older, WORKSPACE)
    assert maintain(bob.heard_in("room"), "merge", ids=[newer, older])["survivor"] == older


NAMED = PRIVATE | {"allowed_peers": ["bob", "carol"], "allowed_groups": ["ops"]}
NARROWINGS = {
    "a group deleted": lambda team, _: ok(team.app.v1("DELETE", "/groups/ops")),
    "a peer erased": lambda team, _: ok(
        team.app.v1("POST", "/peers/carol/erase", {"dry_run": False})
    ),
    "a reader dropped": lambda team, id_: share(team.app, id_, NAMED | {"allowed_peers": ["bob"]}),
}


@pytest.mark.parametrize("narrowing", ["a group deleted", "a peer erased"])
def test_narrowing_does_not_open_the_successor_of_a_hidden_summary(team, narrowing):
    team.group("ops", "dave")
    episodes, summary = compressed(team["alice"], **NAMED)
    share(team["alice"], episodes[0], PRIVATE)
    successor = remember(team["alice"], "jobs fail because of Bob", supersedes=summary)
    NARROWINGS[narrowing](team, successor)
    assert ok(team["alice"].v1("GET", f"/records/{successor}"))["allowed_peers"] == []
    assert team["bob"].v1("GET", f"/records/{successor}").status_code == 404


@pytest.mark.parametrize("narrowing", NARROWINGS)
def test_narrowing_does_not_reopen_a_retired_summary(team, narrowing):
    team.group("ops", "dave")
    episodes, summary = compressed(team["alice"], **NAMED)
    remember(team["alice"], "that was no pattern", retracts=summary)
    for rule in (PRIVATE, NAMED):
        share(team["alice"], episodes[0], rule)
    NARROWINGS[narrowing](team, summary)
    assert team["bob"].v1("GET", f"/records/{summary}").status_code == 404


def test_only_its_owner_corrects_a_memory_whose_source_is_shared_differently(team):
    episode, lesson = consolidated(team["alice"], "port -> 80", editable_by="readers", **WORKSPACE)
    share(team["alice"], episode, PRIVATE | {"allowed_peers": ["bob"]})
    correction = {"summary": "port -> 81", "supersedes": lesson}
    assert team["bob"].v1("POST", "/memories", correction).status_code == 403


@pytest.mark.parametrize("loss", ["narrowed", "erased"])
@pytest.mark.parametrize("lost", ["an episode", "the summary", "its next version"])
def test_episodes_come_back_to_a_reader_that_loses_their_summary(team, lost, loss):
    alice = team["alice"]
    episodes, summary = compressed(alice, **WORKSPACE)
    if lost == "its next version":
        assert remember(alice, "job failures -> rare", **WORKSPACE) == summary
    id_ = episodes.pop() if lost == "an episode" else summary
    if loss == "narrowed":
        share(alice, id_, PRIVATE)
    else:
        maintain(alice, "delete", id=id_)
    assert current_ids(team["bob"]) == set(episodes)
    checked = ok(team["bob"].v1("POST", "/verify", {"claim": "build failed"}))
    assert checked["verdict"] == "substantiated"


def test_an_episode_that_is_shared_beyond_its_summary_is_current_for_its_new_readers(team):
    episodes, summary = compressed(team["alice"])
    share(team["alice"], episodes[0], WORKSPACE)
    assert current_ids(team["bob"]) == {episodes[0]}
    assert current_ids(team["alice"]) == {summary}


def test_episodes_stay_folded_while_their_readers_have_the_summary(team):
    team.group("ops", "dave")
    _, summary = compressed(team["alice"], **NAMED)
    share(team["alice"], summary, NAMED | WORKSPACE)
    for narrowing in ("a group deleted", "a peer erased"):
        NARROWINGS[narrowing](team, summary)
    assert current_ids(team["bob"]) == {summary}


def test_the_past_does_not_tell_a_hidden_retraction_from_a_hidden_successor(team):
    alice, old = team["alice"], {"occurred_at": "2024-01-01T00:00:00Z"} | WORKSPACE
    for subject, how in (("deploy port", "supersedes"), ("admin port", "retracts")):
        id_ = remember(alice, f"{subject} -> 8080", **old)
        remember(alice, "it was a typo", **{how: id_}, **PRIVATE)

    def held(client):
        asked = {"query": "port 8080", "as_of": "2024-02-01T00:00:00Z"}
        return {hit["text"] for hit in ok(client.v1("POST", "/recall", asked))["hits"]}

    assert held(alice) == {"deploy port -> 8080"}
    assert len(held(team["bob"])) != 1


@pytest.mark.parametrize("how", ["supersedes", "retracts"])
@pytest.mark.parametrize("hidden", ["from the start", "by widening", "by narrowing", "by erasing"])
def test_the_past_does_not_date_a_hidden_successor(team, how, hidden):
    alice, first = team["alice"], PRIVATE if hidden == "by widening" else WORKSPACE
    old = remember(alice, "port -> 80", occurred_at="2024-01-01T00:00:00Z", **first)
    rule = PRIVATE if hidden == "from the start" else {}
    new = remember(alice, "it moved", occurred_at="2024-06-01T00:00:00Z", **{how: old}, **rule)
    share(alice, old, WORKSPACE)
    share(alice, new, PRIVATE)
    if hidden == "by erasing":
        maintain(alice, "delete", id=new)

    def past(client, month):
        asked = {"claim": "port -> 80", "as_of": f"2024-{month}-01T00:00:00Z"}
        answer = ok(client.v1("POST", "/verify", asked))
        return answer["verdict"], len(answer["superseded_matches"])

    assert past(team["bob"], "03") == past(team["bob"], "09") == ("unsubstantiated", 1)
    if how == "supersedes" and hidden != "by erasing":
        assert (past(alice, "03"), past(alice, "09")) == (("substantiated", 0), ("contradicted", 1))


def test_a_session_made_again_inherits_no_count_of_digests(team):
    team.session("room", "bot")
    bot = team["bot"].heard_in("room")
    bot.context("tea")
    assert maintain(bot, "status")["digests"]["served"] == 1
    ok(team.app.v3("DELETE", "/sessions/room"))
    team.session("room", "bot")
    assert maintain(bot, "status")["digests"]["served"] == 0
