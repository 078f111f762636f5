from functools import partial

import pytest

from sinan.repository import peer_records
from sinan.store.columns import batches
from sinan.text.terms import segments
from tests.files.moving import export, imported, saved
from tests.memory.agents import (
    SHARED,
    current,
    fetch,
    history,
    ids,
    maintain,
    recalled,
    remember,
    texts,
    verdict,
)
from tests.support.team import Team, ok


def erase(team, peer="alice", **body):
    return ok(team.app.v1("POST", f"/peers/{peer}/erase", {"dry_run": False} | body))


def readable(client):
    return sorted(texts(ok(client.v1("GET", "/records?include_past=true"))["items"]))


@pytest.fixture
def office(team):
    team.session("room", "alice", "bob")
    team.group("ops", "alice", "bob")
    ok(team.app.v1("PUT", "/entities/alice", {"aliases": ["Ally Wong", "王爱丽"]}))
    ok(team.app.v3("PUT", "/peers/alice", {"metadata": {"phone": "555-0100"}}))
    ok(team["alice"].v1("POST", "/subscriptions", {"entities": ["Heron"]}))
    team["alice"].say("room", "Lunch is at noon.")
    team["alice"].say("room", "My salary is 90k.", visibility="private")
    team["bob"].say("room", "Ally Wong is away today.")
    team["bob"].say("room", "王爱丽下周回来")
    team["bob"].say("room", "No malice meant.", allowed_peers=["alice", "carol"])
    remember(team["alice"], "Heron port -> 8080", **SHARED)
    remember(team["alice"], "Heron port -> 9090", **SHARED)
    remember(team["alice"], "dentist -> Tuesday")
    remember(team["bob"], "Osprey is late", detail="According to ALICE.")
    return team


def test_by_default_it_previews_the_counts_and_changes_nothing(office):
    before = export(office)[1:]

    preview = ok(office.app.v1("POST", "/peers/alice/erase"))

    assert export(office)[1:] == before
    assert preview == {
        "dry_run": True,
        "names": ["alice", "Ally Wong", "王爱丽"],
        "messages": 2,
        "memories": 2,
        "documents": 0,
        "memories_about": 0,
        "records_of_others": 0,
        "transferred": 0,
        "keys": 1,
        "sessions": 1,
        "groups": 1,
        "aliases": 2,
        "subscriptions": 1,
        "cards_and_conclusions": 0,
        "honcho_sessions": 0,
    }
    assert erase(office) == preview | {"dry_run": False}


def test_what_others_said_stays_unless_mentions_are_asked_for(office):
    erase(office)

    assert office["alice"].v1("GET", "/records").status_code == 401
    assert readable(office["bob"]) == [
        "Ally Wong is away today.",
        "No malice meant.",
        "Osprey is late",
        "王爱丽下周回来",
    ]
    assert office["bob"].search("alice", limit=1) != ["Ally Wong is away today."]
    assert office.app.v1("POST", "/peers/alice/erase").status_code == 404


def test_with_mentions_an_export_has_no_trace_of_the_person(office):
    assert erase(office, mentions=True)["records_of_others"] == 3

    assert readable(office["bob"]) == ["No malice meant."]
    everything = str(export(office)).lower().replace("malice", "")
    assert [
        each for each in ("alice", "ally", "王爱丽", "555-0100", "90k") if each in everything
    ] == []


@pytest.mark.parametrize("name", ["alice", "will"])  # the index leaves out a word like the second
def test_a_mention_counts_in_any_case_and_in_any_field_of_a_memory(team, name):
    team.session("room", name, "bob")
    team["bob"].say("room", f"{name.title()} is ill.")
    team["bob"].say("room", f"No m{name}.")
    said = f"ask {name.title()}"
    texts_of = ("detail", "source", "verify_cmd", "verify_expect", "verify_artifact")
    cases = [
        *({field: said} for field in texts_of),
        {"scope": f"user={name}"},
        {"tags": [said]},
        {"guard_trigger": said, "guard_action": "stop"},
        {"guard_trigger": "a deploy", "guard_action": said},
    ]
    for number, fields in enumerate(cases):
        remember(team["bob"], f"port{number} -> {number}", **fields)
    remember(team["bob"], "Heron port -> 80", source="the wiki")

    assert erase(team, name, mentions=True)["records_of_others"] == len(cases) + 1

    assert readable(team["bob"]) == ["Heron port -> 80", f"No m{name}."]


def test_the_search_for_mentions_reads_each_memory_once(team, monkeypatch):
    team.session("room", "alice", "bob")
    sources = [f"page {number} by Alice" for number in range(7)]
    for number, source in enumerate(sources):
        remember(team["bob"], f"port{number} -> {number}", source=source)
    read = []
    monkeypatch.setattr(peer_records, "batches", partial(batches, size=3))
    monkeypatch.setattr(peer_records, "segments", lambda text: read.append(text) or segments(text))

    assert erase(team, mentions=True)["records_of_others"] == len(sources)

    assert sorted(text for text in read if text in sources) == sources


def test_a_namesake_inherits_nothing(office):
    relay = office.key(peer="bob", speaks_for=["alice", "carol"])
    bot = office.key(require_audience="alice")
    erase(office)

    namesake = office.key(peer="alice")

    assert readable(namesake) == []
    assert ok(namesake.v1("GET", "/inbox"))["events"] == []
    assert ok(namesake.v3("POST", "/peers", {"id": "alice"}))["metadata"] == {}
    assert ok(relay.request("GET", "/v1/me"))["speaks_for"] == ["carol"]
    assert bot.request("GET", "/v1/me").status_code == 401
    last = ok(office["bob"].v3("POST", "/sessions/room/messages/list"))["items"][-1]
    assert last["metadata"] == {"visibility": "private", "allowed_peers": ["carol"]}


def test_a_namesake_inherits_no_count_of_digests(team):
    named = team.app.naming("alice")
    named.context("before she exists")
    team["alice"].context("tea")
    erase(team)
    assert maintain(named, "status")["digests"]["served"] == 0
    assert maintain(team.key(peer="alice"), "status")["digests"]["served"] == 0


def test_those_who_relied_on_its_memories_are_told(office):
    served = fetch(office["bob"], remember(office["alice"], "Kite region -> west", **SHARED))
    cursor = ok(office["bob"].v1("GET", "/inbox"))["cursor"]

    erase(office)

    events = ok(office["bob"].v1("GET", f"/inbox?after={cursor}"))["events"]
    assert [(each["type"], each["record_id"]) for each in events] == [("withdrawn", served["id"])]


def test_shared_memories_are_handed_over_with_their_ids_history_and_readers(office):
    assert recalled(office["carol"], "Heron port") == ["Heron port -> 9090"]
    for_bob = remember(office["alice"], "vault code -> 4417", allowed_peers=["bob"])

    counts = erase(office, transfer_to="carol")

    assert (counts["transferred"], counts["memories"]) == (2, 1)
    assert current(office["carol"]) == ["Heron port -> 9090", "vault code -> 4417"]
    assert current(office["dave"]) == ["Heron port -> 9090"]
    handed = fetch(office["bob"], for_bob)
    assert (handed["owner_peer"], handed["author"]) == ("carol", None)
    assert verdict(office["bob"], "Heron port -> 8080") == "contradicted"
    changed = remember(office["carol"], "Heron port -> 7070", **SHARED)
    assert (changed["outcome"], changed["version"]) == ("override", 3)


def test_the_heir_gets_no_version_that_was_private(team, server, tmp_path):
    remember(team["alice"], "offer -> 70k")
    recalled(team["alice"], "offer")
    offer = remember(team["alice"], "offer -> 80k")
    ok(team["alice"].v1("PUT", f"/records/{offer['id']}/access", SHARED))
    remember(team["alice"], "offer -> 85k", **SHARED)
    remember(team["alice"], "offer -> 60k", occurred_at="2020-01-01T00:00:00Z", **SHARED)
    assert recalled(team["bob"], "offer") == ["offer -> 85k"]
    before = maintain(team["bob"], "history", id=offer["id"])["items"]

    erase(team, transfer_to="bob")

    after = maintain(team["bob"], "history", id=offer["id"])["items"]
    seen = [[(m["text"], m["version"], m["strength"]) for m in each] for each in (before, after)]
    assert seen[0] == seen[1]
    assert "70k" not in str(export(team))
    copy = Team(server.http)
    imported(server, saved(tmp_path / "a.jsonl", export(team)), "--workspace", copy.workspace + "c")
    assert current(Team(server.http, copy.workspace + "c")["bob"]) == ["offer -> 85k"]


def test_the_heir_gets_nothing_whose_rule_admitted_nobody_else(team):
    alice = team["alice"]
    team.session("alone", "alice")
    for name in ("deleted", "left", "room"):
        team.session(name, "alice", "bob")
    team.group("self", "alice")
    team.group("ops", "bob")
    for name in ("alone", "deleted", "left", "room"):
        remember(alice, f"{name} topic -> tea", session=name, visibility="session")
    for name in ("self", "ops"):
        remember(alice, f"{name} code -> 4417", allowed_groups=[name])
    offer = remember(alice, "offer -> 70k", allowed_peers=["bob"])
    ok(alice.v1("PUT", f"/records/{offer['id']}/access", {"visibility": "private"}))
    remember(alice, "offer -> 80k")
    ok(alice.v1("PUT", f"/records/{offer['id']}/access", SHARED))
    ok(team.app.v3("DELETE", "/sessions/deleted"))
    ok(team.app.v3("DELETE", "/sessions/left/peers", ["bob"]))
    heir = team["carol"]

    counts = erase(team, transfer_to="carol")

    assert (counts["transferred"], counts["memories"]) == (3, 4)
    assert readable(heir) == ["offer -> 80k", "ops code -> 4417", "room topic -> tea"]


def test_a_summary_of_something_private_is_not_handed_over(team):
    failures = [f"The deploy failed on {day}" for day in ("Friday", "Monday", "Tuesday")]
    episodes = [remember(team["alice"], text, kind="episode", **SHARED) for text in failures]
    maintain(team["alice"], "compress", ids=ids(episodes), summary="Deploys are flaky")
    private = {"visibility": "private"}
    ok(team["alice"].v1("PUT", f"/records/{episodes[0]['id']}/access", private))
    team["bob"]

    erase(team, transfer_to="bob")

    assert readable(team["bob"]) == current(team["bob"]) == failures[1:]


def test_with_an_heir_its_correction_of_anothers_memory_stays_without_its_name(team):
    old = remember(team["bob"], "Heron port -> 8080", editable_by="readers", **SHARED)
    new = remember(team["alice"], "Heron port -> 9090", supersedes=[old["id"]])

    erase(team, transfer_to="bob")

    kept = fetch(team["bob"], new)
    assert (kept["owner_peer"], kept["author"]) == ("bob", None)
    assert history(team["bob"], new) == ["Heron port -> 9090"]


@pytest.mark.parametrize("heir", ["alice", "nobody"])
def test_an_heir_that_cannot_be_is_refused_and_nothing_is_lost(office, heir):
    refused = office.app.v1("POST", "/peers/alice/erase", {"transfer_to": heir, "dry_run": False})

    assert refused.status_code == 422
    assert "transfer_to" in refused.text
    assert "My salary is 90k." in readable(office["alice"])


def test_the_audit_log_says_who_was_erased_and_what_was_handed_over(office):
    erase(office, transfer_to="bob")

    (entry,) = ok(office.app.v1("GET", "/audit?action=peer_erased"))["items"]
    assert (entry["peer"], entry["detail"]) == ("alice", {"mentions": False, "transfer_to": "bob"})
    handed = ok(office.app.v1("GET", "/audit?action=transferred"))["items"]
    assert [each["peer"] for each in handed] == ["bob"]
