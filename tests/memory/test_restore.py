"""Restoring a memory undoes the last thing that happened to it."""

import pytest

from tests.memory.agents import (
    SHARED,
    age,
    ago,
    current,
    fetch,
    history,
    maintain,
    recall,
    recalled,
    remember,
    verdict,
)
from tests.support.events import heard
from tests.support.team import ok

EDITABLE = SHARED | {"editable_by": "readers"}
A, B, C = (f"billing port -> {port}" for port in (8080, 9090, 7070))


def restoring(client, made, headers=None, **body):
    return client.v1("POST", f"/memories/{made['id']}/restore", body, headers=headers)


def restore(client, made, **options):
    return ok(restoring(client, made, **options))


def chain(client, *summaries, **rule):
    """Each supersedes the one before."""
    made = [remember(client, summaries[0], **rule)]
    for summary in summaries[1:]:
        made.append(remember(client, summary, supersedes=made[-1]["id"]))
    return made


def test_a_retracted_memory_is_current_again(alice):
    made = remember(alice, A)
    reason = remember(alice, "A mistake", retracts=made["id"])
    assert restoring(alice, reason).status_code == 409
    answer = restore(alice, made)
    assert answer == {"id": made["id"], "version": 1, "undone": "retracted", "superseded": []}
    assert (current(alice), verdict(alice, A)) == ([A], "substantiated")
    assert fetch(alice, made)["retraction_reason"] is None
    assert restoring(alice, made).status_code == 409
    assert maintain(alice, "delete", id=made["id"])["still_readable"] == [reason["id"]]


@pytest.mark.parametrize("how", ["supersedes", "retracts"])
def test_it_takes_the_place_of_the_value_that_replaced_it(alice, how):
    old = remember(alice, A)
    new = remember(alice, B, **{how: old["id"]})
    assert restore(alice, old)["superseded"] == [new["id"]]
    assert current(alice) == recalled(alice, "billing port") == [A]
    assert (fetch(alice, new)["successor"], verdict(alice, B)) == (old["id"], "contradicted")


def test_the_successor_stays_on_request(alice):
    old, _ = chain(alice, A, B)
    assert restore(alice, old, keep_successor=True)["superseded"] == []
    assert current(alice) == [A, B]


@pytest.mark.parametrize("steps", [1, 2])
def test_a_successor_that_also_replaced_another_memory_stays(alice, steps):
    made, other = chain(alice, *(A, B)[:steps]), remember(alice, "Billing uses plain HTTP")
    remember(alice, "Billing is behind the gateway", supersedes=[made[-1]["id"], other["id"]])
    assert restore(alice, made[0])["superseded"] == []
    assert current(alice) == ["Billing is behind the gateway", A]


@pytest.mark.parametrize("order", ["010", "012", "120", "121", "0202", "1021"])
def test_whichever_of_a_chain_was_restored_last_holds_alone(alice, order):
    made = chain(alice, A, B, C)
    for place in map(int, order):
        restore(alice, made[place])
        assert current(alice) == [(A, B, C)[place]]
    assert [verdict(alice, each) for each in (A, B, C)].count("contradicted") == 2


def test_it_displaces_the_latest_version_of_its_successor(alice):
    old, new = chain(alice, A, B)
    remember(alice, C)
    assert restore(alice, old)["superseded"] == [new["id"]]
    assert current(alice) == [A]


def test_an_earlier_version_becomes_the_next(alice):
    made = remember(alice, A, detail="From the runbook", tags=["net"])
    remember(alice, B, tags=["web"])
    remember(alice, C)
    answer = restore(alice, made)
    assert (answer["version"], answer["undone"], current(alice)) == (4, "overridden", [B])
    restore(alice, made)
    restore(alice, made, version=1)
    assert history(alice, made) == [A, B, C, B, C, A]
    shown = fetch(alice, made)
    assert (shown["detail"], shown["tags"]) == ("From the runbook", ["net"])
    assert [restoring(alice, made, version=n).status_code for n in (0, 6, 7)] == [422, 409, 409]


def test_a_version_with_fewer_readers_is_not_shown_to_more(alice, bob):
    made = remember(alice, A, editable_by="readers")
    remember(alice, B)
    ok(alice.v1("PUT", f"/records/{made['id']}/access", SHARED))
    assert "fewer readers" in restoring(alice, made).text
    assert "no earlier version" in restoring(bob, made).text
    assert history(bob, made) == [B]


def test_a_retired_memory_is_restored_before_one_of_its_versions(alice):
    made = remember(alice, A)
    remember(alice, B)
    remember(alice, "A mistake", retracts=made["id"])
    assert restoring(alice, made, version=1).status_code == 409
    assert (restore(alice, made)["version"], current(alice)) == (2, [B])


def test_folded_and_forgotten_memories_are_current_again(server, alice):
    texts = ["Tea is at four", "Cake is free", "Lunch is late"]
    kept, folded, faded = (remember(alice, text, importance=0.1) for text in texts)
    maintain(alice, "merge", ids=[folded["id"]], into=kept["id"], dry_run=False)
    age(server, faded, 400)
    maintain(alice, "forget", dry_run=False)
    assert [restore(alice, each)["undone"] for each in (folded, faded)] == ["folded", "forgotten"]
    maintain(alice, "forget", dry_run=False)
    assert current(alice) == sorted(texts)


def test_an_episode_and_its_consolidated_copy_come_back_together(alice):
    episode = remember(alice, A, kind="episode")
    recall(alice, "billing port")
    maintain(alice, "consolidate", min_uses=1)
    remember(alice, B, supersedes=episode["id"])
    restore(alice, episode)
    assert current(alice) == [A, A]


def test_only_its_owner_restores_a_withdrawn_memory(alice, bob):
    old = remember(alice, A, **EDITABLE)
    new = remember(alice, B, supersedes=old["id"], visibility="private")
    assert restoring(bob, old).status_code == 403
    ok(alice.v1("DELETE", f"/records/{new['id']}"))
    assert restore(alice, old)["undone"] == "withdrawn"
    assert current(bob) == [A]


def test_a_teammate_restores_and_the_owner_is_told(team, alice, bob):
    old, _ = chain(alice, A, B, **EDITABLE)
    restore(bob, old)
    assert (current(alice), fetch(alice, old)["author"]) == ([A], "alice")
    assert heard(alice) == [("corrected", A)]
    (entry,) = ok(team.app.v1("GET", "/audit?action=restored"))["items"]
    assert (entry["actor"], entry["record"]) == ("bob", old["id"])
    assert entry["detail"] == {"undone": "superseded"}


def test_an_owner_is_told_when_a_teammate_restores_a_version(alice, bob):
    made = remember(alice, A, **EDITABLE)
    remember(alice, B, **EDITABLE)
    restore(bob, made)
    assert heard(alice) == [("corrected", A)]


def test_a_teammate_does_not_displace_what_it_may_not_correct(alice, bob):
    old = remember(alice, A, **EDITABLE)
    remember(alice, B, supersedes=old["id"], editable_by="owner")
    assert restore(bob, old)["superseded"] == []
    assert current(alice) == [A, B]


def test_a_teammate_takes_nothing_from_those_who_cannot_read_what_it_restores(team, alice, bob):
    old = remember(alice, A, allowed_peers=["bob"], editable_by="readers")
    remember(alice, B, supersedes=old["id"], **SHARED)
    recall(team["carol"], "billing port")
    restore(bob, old)
    assert current(alice) == current(bob) == [A]
    assert (current(team["carol"]), heard(team["carol"])) == ([B], [])


def test_a_restored_version_does_not_change_who_may_correct_the_memory(alice, bob):
    made = remember(alice, A, **EDITABLE)
    remember(alice, B, editable_by="owner", **SHARED)
    assert restoring(bob, made).status_code == 403
    restore(alice, made)
    assert fetch(bob, made)["editable_by"] == "owner"


def test_a_correction_made_in_a_chat_is_undone_only_by_those_who_see_it(team, alice, bob):
    team.session("side", "bob", "carol")
    team.session("other", "bob", "dave")
    old = remember(alice, A, **EDITABLE)
    for session, summary in (("side", B), ("other", C)):
        remember(bob.heard_in(session), summary, supersedes=old["id"])
    assert restoring(alice, old).status_code == 409
    restore(bob.heard_in("side"), old)
    assert [current(team[peer]) for peer in ("alice", "carol", "dave")] == [[A], [A], [C]]


def test_an_audience_is_not_told_of_the_successor_that_it_may_not_hear(team, alice):
    team.session("room", "alice", "bob")
    old = remember(alice, A, **SHARED)
    remember(alice, B, supersedes=old["id"], visibility="private")
    answer = restore(alice.heard_in("room"), old)
    assert (answer["undone"], answer["superseded"]) == ("withdrawn", [])
    assert (current(alice), current(team["bob"])) == ([A, B], [A])


def test_a_retry_with_a_key_does_not_undo_the_first_call(alice):
    made, once = remember(alice, A), {"Idempotency-Key": "k"}
    remember(alice, B)
    assert restore(alice, made, headers=once) == restore(alice, made, headers=once)
    assert history(alice, made) == [A, B, A]
    assert restoring(alice, made, headers=once, version=2).status_code == 409


@pytest.mark.parametrize("superseding", [False, True])
def test_those_who_relied_on_what_it_displaces_are_told(team, alice, bob, superseding):
    old = remember(alice, A, **SHARED)
    remember(alice, B, supersedes=old["id"] if superseding else None, **SHARED)
    recall(bob, "billing port")
    restore(alice, old)
    assert heard(bob) == [("corrected", A)]
    assert f'"{A}"' in bob.context("lunch")["text"]
    assert heard(alice) == heard(team["carol"]) == []


def test_a_withdrawal_that_was_not_yet_told_comes_as_a_correction(alice, bob):
    made = remember(alice, A, **SHARED)
    recall(bob, "billing port")
    remember(alice, "A mistake", retracts=made["id"])
    restore(alice, made)
    assert "[WITHDRAWN]" not in bob.context("lunch")["text"]


@pytest.mark.parametrize(
    ("how", "meanwhile"), [("override", [B]), ("supersedes", [A, B]), ("retracts", [A, B])]
)
def test_the_past_afterwards(alice, how, meanwhile):
    """A correction that is undone never applied. A version stays in history for its time."""
    old = remember(alice, A, occurred_at=ago(30))
    remember(alice, B, occurred_at=ago(20), **({} if how == "override" else {how: old["id"]}))
    restore(alice, old)
    held = [sorted(recalled(alice, "billing port", as_of=ago(days))) for days in (40, 25, 10, 0)]
    assert held == [[], [A], meanwhile, [A]]


def test_a_value_from_before_the_restore_comes_late(alice):
    old = remember(alice, A, occurred_at=ago(30))
    remember(alice, B, occurred_at=ago(20), supersedes=old["id"])
    restore(alice, old)
    assert remember(alice, C, occurred_at=ago(10))["outcome"] == "none"
    assert current(alice) == [A]


def test_a_teammate_in_a_chat_does_not_roll_a_memory_back_for_everyone(team, alice, bob):
    team.session("chat", "bob", "carol")
    made = remember(alice, A, **EDITABLE)
    remember(alice, B, **EDITABLE)
    assert restoring(bob.heard_in("chat"), made).status_code == 403
    assert current(alice) == [B]
    restore(bob, made)
    assert current(alice) == [A]


def test_erasing_the_author_of_a_restored_version_keeps_the_owners_own(team, alice, bob):
    first = remember(alice, A, **EDITABLE)
    made = remember(bob, B, supersedes=first["id"])
    remember(alice, C, **EDITABLE)
    restore(alice, made)
    ok(team.app.v1("POST", "/peers/bob/erase", {"dry_run": False}))
    assert (current(alice), history(alice, made)) == ([], [C])
    restore(alice, made)
    assert current(team["carol"]) == [C]
