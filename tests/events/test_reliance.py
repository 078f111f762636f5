"""What a peer hears about memories that it was served: `corrected`, `withdrawn` and `disputed`."""

import pytest

from sinan.events import reliance
from tests.memory.agents import PROVEN, SHARED, fetch, maintain, recall, remember, verify
from tests.support.events import heard, inbox, subscribe
from tests.support.team import ok

OLD, NEW = "Heron deadline -> 3 March", "Heron deadline -> 4 March"


def set_access(client, made, **rule):
    ok(client.v1("PUT", f"/records/{made['id']}/access", rule))


def withdrawn(client, **params):
    events = inbox(client, **params)["events"]
    assert {event["type"] for event in events} == {"withdrawn"}
    return [id_ for event in events for id_ in (event["record_id"], *event["about"])]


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


@pytest.mark.parametrize("loss", ["deleted", "narrowed"])
def test_a_reader_that_is_behind_another_of_its_peers_still_hears_of_what_it_had(team, loss):
    old = remember(team["alice"], OLD, **SHARED)
    fetch(team["bob"], old)
    new = remember(team["alice"], "Heron is cancelled", supersedes=old["id"])
    ahead = inbox(team["bob"])["cursor"]
    LOSSES[loss](team, new)

    assert withdrawn(team["bob"], after=ahead) == [new["id"]]
    assert withdrawn(team["bob"]) == [old["id"], new["id"]]


@pytest.mark.parametrize("read", [False, True])
def test_each_memory_that_one_successor_replaced_is_withdrawn_with_it(team, read):
    ids = [remember(team["alice"], text, **SHARED)["id"] for text in (OLD, "Heron budget -> 4k")]
    for id_ in ids:
        fetch(team["bob"], {"id": id_})
    new = remember(team["alice"], "Heron is cancelled", supersedes=ids)
    if read:
        fetch(team["bob"], new)
    LOSSES["deleted"](team, new)
    assert withdrawn(team["bob"]) == ids + [new["id"]] * read


def test_an_audience_learns_nothing_of_what_becomes_of_a_successor_hidden_from_it(team):
    team.session("room", "bob", "carol")
    old = remember(team["alice"], "Heron has no date yet", **SHARED)
    fetch(team["bob"], old)
    new = remember(team["alice"], OLD, supersedes=old["id"], allowed_peers=["bob"])
    in_room = team["bob"].heard_in("room")
    before = inbox(in_room)
    assert withdrawn(in_room) == [old["id"]]

    assert remember(team["alice"], NEW, allowed_peers=["bob"])["outcome"] == "override"
    assert inbox(in_room) == before
    LOSSES["deleted"](team, new)
    assert inbox(in_room) == before
    assert withdrawn(team["bob"]) == [old["id"]]


def merged(team, served="before", **fields):
    """A survivor, and its duplicate, which Carol was served."""
    alice = team["alice"]
    kept = remember(alice, OLD, **SHARED, **fields)
    duplicate = remember(alice, OLD, allowed_peers=["bob"], **fields)
    set_access(alice, duplicate, **SHARED)
    if served == "before":
        fetch(team["carol"], duplicate)
    maintain(alice, "merge", ids=[duplicate["id"]], into=kept["id"], dry_run=False)
    if served == "after":
        fetch(team["carol"], duplicate)
    return kept, duplicate


@pytest.mark.parametrize("kind", ["semantic", "episode"])
@pytest.mark.parametrize("served", ["before", "after"])
def test_a_merged_duplicate_is_corrected_with_its_survivor(team, served, kind):
    kept, duplicate = merged(team, served, kind=kind)
    remember(team["alice"], NEW, supersedes=kept["id"])

    (event,) = inbox(team["carol"])["events"]
    assert (event["type"], event["text"], event["about"]) == ("corrected", NEW, [duplicate["id"]])


@pytest.mark.parametrize("readers", [None, [], ["carol"]])
def test_a_duplicate_is_linked_only_through_a_survivor_that_is_in_sight(team, readers):
    team.session("room", "carol", "dave")
    kept, duplicate = merged(team, served="never")
    successor = remember(team["alice"], NEW, supersedes=kept["id"])
    if readers is not None:
        set_access(team["alice"], kept, visibility="private", allowed_peers=readers)
        set_access(team["alice"], duplicate, visibility="private", allowed_peers=["carol"])
    fetch(team["carol"], duplicate)
    cursor = inbox(team["carol"])["cursor"]
    remember(team["alice"], "Heron is cancelled", supersedes=successor["id"])

    told = [("corrected", "Heron is cancelled")]
    assert heard(team["carol"], after=cursor) == ([] if readers == [] else told)
    assert heard(team["carol"].heard_in("room")) == (told if readers is None else [])


def test_a_merged_duplicate_is_withdrawn_once(team):
    _, duplicate = merged(team)
    ok(team.app.v1("PUT", "/peers/carol/access", {"guest": True}))
    assert withdrawn(team["carol"]) == [duplicate["id"]]


@pytest.mark.parametrize("loss", ["deleted", "narrowed"])
@pytest.mark.parametrize("moved", [False, True])
def test_nothing_more_is_heard_of_a_withdrawn_duplicate(team, loss, moved):
    _, duplicate = merged(team)
    if moved:
        remember(team["alice"], "Heron deadline -> 9 May", **SHARED)
    LOSSES[loss](team, duplicate)
    remember(team["alice"], NEW, **SHARED)
    assert [type_ for type_, _ in heard(team["carol"])] == ["corrected"] * moved + ["withdrawn"]


def test_a_duplicate_that_goes_with_its_survivor_is_withdrawn_once(team):
    kept, duplicate = merged(team)
    LOSSES["deleted"](team, kept)
    assert withdrawn(team["carol"]) == [duplicate["id"]]


def test_a_restored_duplicate_does_not_share_the_fate_of_its_survivors_successor(team):
    kept, duplicate = merged(team)
    successor = remember(team["alice"], NEW, supersedes=kept["id"])
    maintain(team["alice"], "undemote", ids=[duplicate["id"]])
    remember(team["alice"], "Heron is cancelled", supersedes=successor["id"])
    assert heard(team["carol"]) == [("corrected", NEW)]


def test_a_restored_duplicate_no_longer_shares_its_survivors_fate(team):
    kept, duplicate = merged(team)
    maintain(team["alice"], "undemote", ids=[duplicate["id"]])
    LOSSES["deleted"](team, kept)
    assert heard(team["carol"]) == []
    LOSSES["deleted"](team, duplicate)
    assert withdrawn(team["carol"]) == [duplicate["id"]]


def test_a_value_that_is_proven_at_last_corrects_only_those_who_had_the_other(team):
    fetch(team["bob"], remember(team["alice"], OLD, **SHARED, **PROVEN))
    unproven = remember(team["alice"], NEW, **SHARED)
    fetch(team["carol"], unproven)
    remember(team["alice"], NEW, **SHARED, **PROVEN)
    assert fetch(team["alice"], unproven)["state"] == "folded"
    assert (heard(team["bob"])[-1], heard(team["carol"])) == (("corrected", NEW), [])


@pytest.mark.parametrize("change", ["replaced in private", "deleted", "narrowed", "overridden"])
def test_a_change_between_a_read_and_its_noting_is_not_missed(team, monkeypatch, change):
    made, unnoted = remember(team["alice"], OLD, **SHARED), reliance.unnoted
    changes = LOSSES | {"overridden": lambda t, _: remember(t["alice"], NEW, **SHARED)}

    def overtaken(*arguments):
        monkeypatch.undo()
        changes[change](team, made)
        return unnoted(*arguments)

    bob = team["bob"]
    monkeypatch.setattr(reliance, "unnoted", overtaken)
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
