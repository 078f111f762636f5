"""Memories are found by the prompts that agents really send, by date, and not otherwise."""

import pytest

from tests.memory.agents import SHARED, ago, recalled, remember, texts, verify
from tests.support.team import ok

PAYROLL = "The payroll service builds its slow report from a replica, since the primary times out."
OTHERS = [
    "Linting is done with ruff, and mypy runs in strict mode on the core package only.",
    "Secrets live in the vault under the team's prefix; do not put them in files.",
    "The design team reviews every change to the checkout page on Thursdays.",
]
CHATTY = (
    "ok so I was poking around this morning before standup and honestly I am a bit lost, somebody "
    "from finance pinged me again about the payroll service and that slow report they keep waiting "
    "for, and I promised to have a look before lunch, any idea where I should even start digging?"
)


@pytest.fixture
def stocked(alice):
    body = {"memories": [{"summary": text} for text in (PAYROLL, *OTHERS)]}
    ok(alice.v1("POST", "/memories/batch", body))
    return alice


def test_a_chatty_prompt_finds_what_it_shares_rare_words_with(stocked):
    assert texts(stocked.context(CHATTY)["blocks"]) == recalled(stocked, CHATTY) == [PAYROLL]


@pytest.mark.parametrize(
    "prompt", ["add a login page", "book a venue for the team offsite", "go ahead"]
)
def test_a_prompt_that_nothing_bears_on_gets_nothing(stocked, prompt):
    assert stocked.context(prompt)["blocks"] == []


def test_the_threshold_still_decides(team, stocked):
    ok(team.app.v1("PATCH", "/settings", {"threshold": 0.8}))
    assert (recalled(stocked, CHATTY), recalled(stocked, PAYROLL)) == ([], [PAYROLL])


def test_verify_gives_what_it_could_not_judge(stocked):
    checked = verify(stocked, "Payroll reporting avoids the primary database.")
    assert (checked["verdict"], texts(checked["evidence"])) == ("unsubstantiated", [PAYROLL])


@pytest.mark.parametrize(
    ("prompt", "fires"),
    [
        ("write the alembic migration and apply it to prod", True),
        ("migrate the production database", True),
        ("write a migration for my laptop", False),
        ("how is production doing?", False),
    ],
)
def test_a_guard_fires_on_other_wordings(alice, prompt, fires):
    trigger = "running a database migration on production"
    remember(alice, "We lost a day once", guard_trigger=trigger, guard_action="Take a snapshot")
    assert ("[GUARD]" in alice.context(prompt)["text"]) is fires


def test_memories_are_found_by_date(alice):
    remember(alice, "Rotated the certificates", kind="episode", occurred_at="2024-04-16T15:00:00Z")
    remember(alice, "Repainted the shed", kind="episode", occurred_at=ago(1))
    for prompt in ("What did I do yesterday?", "What did I work on yesterday?", "昨天做了什么？"):
        assert texts(alice.context(prompt)["blocks"]) == ["Repainted the shed"]
    assert recalled(alice, "What happened on 16 April 2024?") == ["Rotated the certificates"]
    day = {"since": "2024-04-16", "until": "2024-04-16"}
    assert recalled(alice, "certificates", **day) == ["Rotated the certificates"]
    aside = "Yesterday the invoice exporter crashed on a malformed customer address, please fix it"
    assert alice.context(aside)["blocks"] == []


def test_owner_and_session_narrow_before_the_limit(team, alice, bob):
    team.session("room", "alice", "bob")
    remember(alice, "heron port -> 1", **SHARED)
    remember(bob, "The heron dashboard shows its port in the footer", session="room", **SHARED)
    alice.say("room", "the heron flew by")
    assert recalled(alice, "heron port", owner="bob", limit=1)[0].startswith("The heron dash")
    assert len(recalled(alice, "heron", session="room")) == 2
    assert recalled(alice, "heron", owner="nobody") == recalled(alice, "heron", session="no") == []
