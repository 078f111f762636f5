"""After its `expires_at`, a memory is history."""

from datetime import UTC, datetime, timedelta

import pytest

from sinan.repository import rows, visibility_mask
from tests.memory.agents import (
    ago,
    current,
    fetch,
    maintain,
    recalled,
    remember,
    texts,
    verdict,
    verify,
)
from tests.support.team import ok

FREEZE = "deploy freeze -> on"


@pytest.fixture
def skip_days(monkeypatch):
    def skip(days):
        for module in (rows, visibility_mask):
            monkeypatch.setattr(module, "now", lambda: datetime.now(UTC) + timedelta(days=days))

    return skip


def test_it_leaves_every_surface_with_no_write_in_between(alice, skip_days):
    made = remember(alice, FREEZE, expires_at=ago(-2))
    assert (current(alice), verdict(alice, FREEZE)) == ([FREEZE], "substantiated")
    assert f"until {ago(-2)[:10]}" in alice.context("deploy freeze")["text"]
    skip_days(3)
    assert current(alice) == recalled(alice, "deploy freeze") == []
    assert alice.context("deploy freeze")["blocks"] == []
    checked = verify(alice, FREEZE)
    assert (checked["verdict"], "has expired" in checked["note"]) == ("unsubstantiated", True)
    assert fetch(alice, made)["state"] == "expired"
    assert texts(maintain(alice, "list", include_retired=True)["items"]) == [FREEZE]


def test_as_of_finds_it_only_while_it_held(alice):
    remember(alice, FREEZE, occurred_at=ago(9), expires_at=ago(4))
    remember(alice, "code freeze -> on", expires_at=ago(-2))
    held = [recalled(alice, "freeze", as_of=ago(days)) for days in (10, 6, 2, -1, -3)]
    assert held == [[], [FREEZE], [], ["code freeze -> on"], []]


def test_a_restatement_moves_the_time_and_a_new_value_drops_it(alice, skip_days):
    remember(alice, FREEZE, expires_at=ago(-2))
    assert current(alice) == [FREEZE]
    remember(alice, FREEZE, expires_at=ago(-9))
    skip_days(3)
    assert current(alice) == [FREEZE]
    assert fetch(alice, remember(alice, "deploy freeze -> off"))["expires_at"] is None


def test_it_can_be_restored(alice):
    made = remember(alice, FREEZE, occurred_at=ago(9), expires_at=ago(4))
    assert ok(alice.v1("POST", f"/memories/{made['id']}/restore"))["undone"] == "expired"
    assert (current(alice), fetch(alice, made)["expires_at"]) == ([FREEZE], None)


def test_one_that_is_restored_past_its_end_displaces_nothing(alice):
    made = remember(alice, FREEZE, occurred_at=ago(9), expires_at=ago(4))
    remember(alice, "Deploys are open", supersedes=made["id"])
    assert ok(alice.v1("POST", f"/memories/{made['id']}/restore"))["superseded"] == []
    assert (current(alice), fetch(alice, made)["state"]) == (["Deploys are open"], "expired")


def test_it_absorbs_no_lasting_memory(alice):
    ending, lasting = remember(alice, FREEZE, expires_at=ago(-2)), remember(alice, "No deploys")
    merged = maintain(alice, "merge", ids=[lasting["id"]], into=ending["id"], dry_run=False)
    assert [each["reason"] for each in merged["blocked"]] == ["expiry"]


def test_a_date_is_good_for_its_whole_day_and_a_past_time_is_refused(alice):
    day = ago(-1)[:10]
    assert (
        fetch(alice, remember(alice, FREEZE, expires_at=day))["expires_at"][:16] == f"{day}T23:59"
    )
    refused = alice.v1("POST", "/memories", {"summary": FREEZE, "expires_at": ago(1)})
    assert (refused.status_code, "must be after" in refused.text) == (422, True)
