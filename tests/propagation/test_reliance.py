"""What a peer hears about memories that it was served: `corrected`, `withdrawn` and `disputed`."""

import pytest

from sinan.propagation import serving
from tests.memory.agents import SHARED, fetch, maintain, recall, remember, verify
from tests.support.events import heard, inbox, subscribe
from tests.support.team import ok

OLD, NEW = "Heron deadline -> 3 March", "Heron deadline -> 4 March"


def set_access(client, made, **rule):
    ok(client.v1("PUT", f"/records/{made['id']}/access", rule))


@pytest.mark.parametrize(
    "serve",
    [
        lambda bob, _: recall(bob, "Heron deadline", reinforce=False),
        lambda bob, _: verify(bob, "The Heron deadline is 3 March"),
        lambda bob, _: verify(bob, "The Heron deadline is 9 May"),
        lambda bob, _: bob.context("Heron deadline"),
        fetch,
    ],
)
def test_a_correction_reaches_exactly_those_who_were_served(team, serve):
    made = remember(team["alice"], OLD, **SHARED)
    serve(team.app.naming("bob"), made)
    recall(team["carol"], "walrus")
    remember(team["alice"], NEW, **SHARED)

    (event,) = inbox(team["bob"])["events"]
    assert (event["type"], event["text"]) == ("corrected", NEW)
    assert (event["record_id"], event["about"]) == (made["id"], [made["id"]])
    assert heard(team["carol"]) == heard(team["alice"]) == []


def test_an_event_serves_its_memory_only_once_it_is_read(team):
    for peer in ("bob", "carol"):
        subscribe(team[peer], "Heron")
    remember(team["alice"], OLD, **SHARED)
    inbox(team["bob"])
    remember(team["alice"], NEW, **SHARED)

    assert heard(team["bob"]) == [("matched", OLD), ("corrected", NEW)]
    assert heard(team["carol"]) == [("matched", OLD), ("matched", NEW)]
    assert [event["current"] for event in inbox(team["carol"])["events"]] == [False, True]


def test_a_peer_that_is_away_misses_no_link_of_a_chain(team):
    alice, bob = team["alice"], team["bob"]
    first = remember(alice, OLD, **SHARED)
    fetch(bob, first)
    remember(alice, NEW, **SHARED)
    second = remember(alice, "Heron has no date yet", supersedes=first["id"])
    third = remember(alice, "Heron is cancelled", supersedes=second["id"])
    remember(alice, "That was a rumour", retracts=third["id"])

    events = inbox(bob)["events"]
    assert [event["type"] for event in events] == ["corrected"] * 3 + ["withdrawn"]
    assert [event["record_id"] for event in events[1:]] == [second["id"], third["id"], first["id"]]


def test_restating_and_late_values_raise_no_event(team):
    fetch(team["bob"], remember(team["alice"], OLD, **SHARED))
    remember(team["alice"], "The Heron deadline is 3 March", detail="Confirmed.", **SHARED)
    remember(team["alice"], NEW, occurred_at="2020-01-01T00:00:00Z", **SHARED)
    assert heard(team["bob"]) == []


LOSSES = {
    "retracted": lambda t, m: remember(t["alice"], "It was a guess", retracts=m["id"]),
    "deleted": lambda t, m: ok(t.app.v1("DELETE", f"/records/{m['id']}")),
    "narrowed": lambda t, m: set_access(t["alice"], m, visibility="private"),
    "replaced in private": lambda t, m: remember(
        t["alice"], NEW, supersedes=m["id"], visibility="private"
    ),
    "left": lambda t, _: ok(t["bob"].v3("DELETE", "/sessions/room/peers", ["bob"])),
    "session deleted": lambda t, _: ok(t.app.v3("DELETE", "/sessions/room")),
    "taken from the group": lambda t, _: t.group("ops", "carol"),
    "group deleted": lambda t, _: ok(t.app.v1("DELETE", "/groups/ops")),
    "made a guest": lambda t, _: ok(t.app.v1("PUT", "/peers/bob/access", {"guest": True})),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_withdrawal_carries_only_the_id(team, loss):
    team.session("room", "alice", "bob")
    team.group("ops", "bob")
    rule = {"visibility": "session", "session": "room"}
    rule = {"allowed_groups": ["ops"]} if "group" in loss else SHARED if "guest" in loss else rule
    made = remember(team["alice"], OLD, **rule)
    fetch(team["bob"], made)
    fetch(team["bob"], remember(team["bob"], "Bob likes tea"))
    cursor = inbox(team["bob"])["cursor"]

    LOSSES[loss](team, made)

    answer = team["bob"].v1("GET", "/inbox", params={"after": cursor})
    assert [(e["type"], e["record_id"]) for e in ok(answer)["events"]] == [
        ("withdrawn", made["id"])
    ]
    assert "Heron" not in answer.text
    assert "alice" not in answer.text


def test_a_correction_that_is_hidden_before_it_is_read_is_a_withdrawal(team):
    old = remember(team["alice"], OLD, **SHARED)
    fetch(team["bob"], old)
    new = remember(team["alice"], "Heron is cancelled", supersedes=old["id"])
    set_access(team["alice"], new, visibility="private")

    answer = team["bob"].v1("GET", "/inbox")
    assert [(e["type"], e["record_id"]) for e in ok(answer)["events"]] == [("withdrawn", old["id"])]
    assert new["id"] not in answer.text


def test_an_owner_hears_of_a_teammates_correction(team):
    made = remember(team["alice"], OLD, editable_by="readers", **SHARED)
    subscribe(team["bob"], "Heron")
    remember(team["bob"], NEW, supersedes=made["id"])
    assert (heard(team["alice"]), heard(team["bob"])) == ([("corrected", NEW)], [])


def test_a_merged_duplicate_is_corrected_with_its_survivor(team):
    alice = team["alice"]
    kept = remember(alice, OLD, **SHARED)
    duplicate = remember(alice, OLD, allowed_peers=["bob"])
    set_access(alice, duplicate, **SHARED)
    fetch(team["carol"], duplicate)
    maintain(alice, "merge", ids=[duplicate["id"]], into=kept["id"], dry_run=False)
    remember(alice, NEW, **SHARED)

    (event,) = inbox(team["carol"])["events"]
    assert (event["type"], event["text"], event["about"]) == ("corrected", NEW, [duplicate["id"]])


@pytest.mark.parametrize("change", ["replaced in private", "deleted", "narrowed", "overridden"])
def test_a_change_between_a_read_and_its_noting_is_not_missed(team, monkeypatch, change):
    made, unnoted = remember(team["alice"], OLD, **SHARED), serving.unnoted
    changes = LOSSES | {"overridden": lambda t, _: remember(t["alice"], NEW, **SHARED)}

    def overtaken(*arguments):
        monkeypatch.undo()
        changes[change](team, made)
        return unnoted(*arguments)

    bob = team["bob"]
    monkeypatch.setattr(serving, "unnoted", overtaken)
    assert fetch(bob, made)["text"] == OLD
    assert heard(bob) == [("corrected", NEW) if change == "overridden" else ("withdrawn", None)]


@pytest.mark.parametrize(
    ("held", "written"),
    [
        (OLD, NEW),
        ("The Heron deadline is 3 March", "Heron's due date is 4 March"),
        ("苍鹭项目的负责人是张伟", "苍鹭项目的负责人是李娜"),
        ("The staging database is encrypted", "The staging database is not encrypted"),
    ],
)
def test_a_dispute_reaches_the_owner_and_those_served(team, held, written):
    made = remember(team["alice"], held, **SHARED)
    fetch(team["carol"], made)
    subscribe(team["carol"], "Heron")
    remember(team["bob"], written, **SHARED)

    for peer in ("alice", "carol"):
        (event,) = inbox(team[peer])["events"]
        assert (event["type"], event["text"], event["about"]) == ("disputed", written, [made["id"]])
    assert heard(team["bob"]) == heard(team["dave"]) == []


def test_a_private_memory_is_disputed_without_the_writer_learning_of_it(team):
    remember(team["alice"], OLD)
    for number in range(30):  # hidden from her, and nearer to what Bob writes
        remember(team[f"peer{number % 3}"], NEW, allowed_peers=[f"reader{number}"])
    written = remember(team["bob"], NEW, **SHARED)
    assert (written["neighbours"], heard(team["alice"])) == ([], [("disputed", NEW)])


@pytest.mark.parametrize(
    "fields",
    [
        {"summary": NEW},
        {"summary": NEW, "allowed_peers": ["carol"]},
        {"summary": NEW, "scope": "env=test"} | SHARED,
        {"summary": "Orion deadline -> 4 March"} | SHARED,
        {"summary": "Heron budget -> 4k"} | SHARED,
    ],
)
def test_what_is_hidden_or_about_something_else_disputes_nothing(team, fields):
    remember(team["alice"], OLD, **SHARED)
    remember(team["bob"], **fields)
    assert heard(team["alice"]) == []
