"""0.1.0 did not store whom a memory is about. One from a direct chat goes with the person."""

import pytest

from tests.people.profiles import memories, profile
from tests.released.store import FIRST, imported, not_rebuilt, rebuilt
from tests.support.marks import slow
from tests.support.team import ok

# Alice wrote it in her closed chat with Carol.
BONUS = "martin bonus -> 5"


@pytest.mark.parametrize("start", [not_rebuilt, imported, *slow(rebuilt)])
def test_the_other_members_memories_from_a_closed_chat_are_counted_and_erased(start, tmp_path):
    with start(FIRST, tmp_path) as server:
        app, alice = server.clients["app"], server.clients["alice"]
        before = memories(alice)
        assert {text: peer for text, peer in before.items() if peer} == {BONUS: "carol"}
        if start is not not_rebuilt:
            assert BONUS in profile(alice, "carol")

        assert ok(app.v1("POST", "/peers/carol/erase", {}))["memories_about"] == 1
        assert memories(alice) == before
        assert ok(app.v1("POST", "/peers/carol/erase", {"dry_run": False}))["memories_about"] == 1

        assert BONUS not in app.v1("GET", "/export").text
        assert "osprey agenda -> hiring" in memories(alice)  # from an open session of theirs
