"""A read-only key still reads. `routes.yaml` has the changes that it is refused."""

import pytest
from honcho import PermissionDeniedError

from tests.memory.agents import SHARED, fetch, maintain, recall, recalled, remember
from tests.support.events import heard
from tests.support.team import ok
from tests.support.tools import data, refusal, use


@pytest.mark.parametrize("peer", [None, "bob"])
def test_the_sdk_reads_what_exists_and_creates_nothing(team, peer):
    team.session("room", "alice", "bob", topic="tea")
    team["alice"].say("room", "The kettle is broken")
    sdk = team.key(peer=peer, read_only=True, create_sessions=bool(peer)).sdk()

    room, bob = sdk.session("room"), sdk.peer("bob")
    for found in (room.messages(), room.context().messages, sdk.search("kettle")):
        assert [message.content for message in found] == ["The kettle is broken"]
    assert {each.id for each in room.peers()} == {"alice", "bob"}
    assert (room.get_metadata(), bob.get_metadata()) == ({"topic": "tea"}, {})
    for change in (
        lambda: room.add_messages(bob.message("hello")),
        lambda: bob.set_metadata({"a": 1}),
        lambda: sdk.peer("newcomer", metadata={}),
        lambda: sdk.session("annex", metadata={}),
    ):
        with pytest.raises(PermissionDeniedError, match="read-only"):
            change()


def test_its_recalls_strengthen_nothing(team):
    made = remember(team["alice"], "billing port -> 8080")
    assert recalled(team.key(peer="alice", read_only=True), "billing port")
    assert fetch(team["alice"], made)["strength"] == 0
    recall(team["alice"], "billing port")
    assert fetch(team["alice"], made)["strength"] > 0


def test_it_is_told_when_what_it_read_is_corrected(team):
    viewer = team.key(peer="bob", read_only=True)
    remember(team["alice"], "billing port -> 8080", **SHARED)
    recall(viewer, "billing port")
    remember(team["alice"], "billing port -> 9090", **SHARED)
    assert heard(viewer) == [("corrected", "billing port -> 9090")]
    assert "[CORRECTED]" in viewer.context("lunch")["text"]
    assert "[CORRECTED]" not in viewer.context("lunch")["text"]


def test_its_dry_run_shows_what_would_happen(team):
    ids = [remember(team["alice"], text)["id"] for text in ("Tea is at four", "Cake is free")]
    preview = maintain(team.key(peer="alice", read_only=True), "merge", ids=ids)
    done = maintain(team["alice"], "merge", ids=ids, dry_run=False)
    assert done["folded"] == ids[1:]
    assert preview == done | {"dry_run": True}


def test_the_tools_read_and_say_why_they_cannot_write(team):
    remember(team["alice"], "billing port -> 8080")
    viewer = team.key(peer="alice", read_only=True)
    assert "8080" in use(viewer, "memory_recall", query="billing port")
    assert "8080" in use(viewer, "memory_context", query="billing port")
    assert data(use(viewer, "memory_maintain", action="stats"))["total"] == 1
    use(viewer, "memory_subscribe")
    assert "read-only" in refusal(viewer, "memory_remember", summary="billing port -> 9090")


def test_the_list_of_keys_shows_it(team):
    viewer = team.key(read_only=True)
    listed = {key["id"]: key["read_only"] for key in ok(viewer.v1("GET", "/keys"))["items"]}
    assert listed == {team.app.key_id: False, viewer.key_id: True}
