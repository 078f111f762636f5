"""The reason for a retraction is a note on what it retracts, and no fact of its own."""

import pytest

from tests.memory.agents import SHARED, ago, current, fetch, maintain, recalled, remember, verify
from tests.support.events import heard, subscribe
from tests.support.marks import slow
from tests.support.team import ok
from tests.support.tools import data, use

FACT = "billing port -> 8080"
REASONS = [
    "Wrong, see the other one",
    "That was a typo",
    "The billing port is not 8080",
    "The billing port is 8080",
    "billing port -> 8080",
    "billing port -> 8080 was wrong",
    "billing port -> wrong, ignore this",
    "billing port -> (retracted)",
    "retracted -> I mixed it up with Project Heron",
    "Mei said that Project Heron never used it",
    "记错了，以另一条为准",
    "billing port -> 记错了",
]


@pytest.mark.parametrize("reason", [REASONS[0], *slow(*REASONS[1:-1]), REASONS[-1]])
def test_a_reason_is_shown_only_on_what_it_retracts(team, alice, bob, reason):
    fact = remember(alice, FACT, allowed_peers=["bob"])
    subscribe(bob, "Project Heron", "billing")
    before = heard(bob)

    note = remember(alice, reason, retracts=[fact["id"]])

    assert fetch(bob, note)["state"] == "note"
    assert fetch(bob, fact)["retraction_reason"] == reason
    assert current(bob) == recalled(bob, reason, include_demoted=True) == []
    assert recalled(bob, reason, as_of=ago(0)) == []
    assert [block["text"] for block in bob.context(reason)["blocks"]] == [""]  # the withdrawal
    checked = verify(bob, reason)
    assert (checked["verdict"], checked["closest"]) == ("unsubstantiated", None)
    assert note["id"] not in [each["id"] for each in checked["superseded_matches"]]
    assert maintain(bob, "stats")["total"] == 0
    assert [text for _, text in heard(bob)[len(before) :] if text] == []
    assert remember(bob, reason)["neighbours"] == []


def test_a_note_is_in_no_count_or_route(team, alice, bob):
    fact = remember(alice, FACT, **SHARED)
    reads = ["/entities", "/knowledge"]

    use(alice, "memory_remember", summary="I mixed up Project Heron", retracts=[fact["id"]])

    assert [path for path in reads if "Heron" in bob.v1("GET", path).text] == []
    assert ok(bob.v1("POST", "/route", {"query": "Project Heron"}))["peers"] == []
    assert ok(bob.v1("GET", "/records"))["total"] == 0
    assert data(use(bob, "memory_maintain", action="stats"))["total"] == 0


def test_sharing_a_note_raises_no_event(alice, bob):
    subscribe(bob, "Project Heron")
    fact = remember(alice, FACT)
    note = remember(alice, "I mixed up Project Heron", retracts=[fact["id"]])

    rule = SHARED | {"allowed_peers": ["bob"]}
    ok(alice.v1("PUT", f"/records/{note['id']}/access", rule))

    assert heard(bob) == []


def test_a_note_stays_one_whatever_becomes_of_the_memory(alice):
    fact, other = remember(alice, FACT), remember(alice, "mail port -> 25")
    notes = [remember(alice, "That was a typo", retracts=[each["id"]]) for each in (fact, other)]

    ok(alice.v1("POST", f"/memories/{fact['id']}/restore"))
    ok(alice.v1("DELETE", f"/records/{other['id']}"))
    maintain(alice, "undemote", ids=[note["id"] for note in notes])

    assert current(alice) == [FACT]


def test_a_guard_on_a_note_guards_nothing(alice):
    fact = remember(alice, FACT)

    remember(alice, "Wrong", retracts=[fact["id"]], guard_trigger="deploy", guard_action="Stop")

    assert alice.context("deploy")["text"] == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FACT, "billing port -> 9090"),
        (FACT, "billing port -> 9090 (8080 was a typo)"),
        ("计费负责人 -> 张三", "计费负责人 -> 李四"),
        ("build status -> right", "build status -> failing"),
    ],
)
def test_another_value_for_the_same_subject_is_a_fact(alice, old, new):
    fact = remember(alice, old)

    remember(alice, new, retracts=[fact["id"]])

    assert current(alice) == [new]
