"""Erasing or narrowing a memory reaches its duplicates, and with `lineage` its whole chain."""

import subprocess
import time

import pytest

from tests.memory.agents import PROVEN, SHARED, current, maintain, remember, verify
from tests.support.marks import slow
from tests.support.stores import sqlite_only
from tests.support.team import Team, ok, serving
from tests.support.tools import data, use
from tests.support.traces import export, showing

OPEN = SHARED | {"editable_by": "readers"}
PRIVATE = {"visibility": "private"}


def erase(client, memory, **params):
    return staying(client.v1("DELETE", f"/records/{memory['id']}", params=params))


def narrow(client, memory, **params):
    return staying(client.v1("PUT", f"/records/{memory['id']}/access", PRIVATE, params=params))


def staying(answer):
    ok(answer)
    return set(filter(None, answer.headers.get("Sinan-Still-Readable", "").split(", ")))


def ids_of(*memories):
    return {memory["id"] for memory in memories}


def merged(alice):
    one = remember(alice, "The vault code is Heron-1", **SHARED)
    other = remember(alice, "Heron-1 opens the vault", **SHARED)
    maintain(alice, "merge", ids=[one["id"], other["id"]], into=one["id"], dry_run=False)
    return one


def merged_twice(alice):
    first, last = merged(alice), remember(alice, "保险柜密码是 Heron-1", **SHARED)
    plan = {"ids": [first["id"], last["id"]], "into": last["id"], "dry_run": False}
    use(alice, "memory_maintain", action="merge", **plan)
    return last


def merged_then_overridden(alice):
    one = remember(alice, "vault code -> Heron-1", **SHARED)
    other = remember(alice, "Heron-1 opens the vault", **SHARED)
    maintain(alice, "merge", ids=[one["id"], other["id"]], into=one["id"], dry_run=False)
    return remember(alice, "vault code -> Heron-2", **SHARED)


def folded_by_sinan(alice):
    remember(alice, "vault code -> Crane-1", **SHARED, **PROVEN)
    remember(alice, "vault code -> Heron-1", **SHARED)
    return remember(alice, "vault code -> Heron-1", **SHARED, **PROVEN)


@pytest.mark.parametrize("take_back", [erase, narrow])
@pytest.mark.parametrize(
    "make", [folded_by_sinan, *slow(merged, merged_twice, merged_then_overridden)]
)
def test_a_duplicate_goes_with_its_survivor(team, make, take_back):
    survivor = make(team["alice"])
    assert maintain(team["bob"], "stats")["by_state"]["folded"]

    left = take_back(team["alice"], survivor)

    assert showing(team["bob"], "Heron") == []
    assert ("Heron" in export(team)) == (take_back is narrow)
    assert left == set()


def chain(alice):
    """Two memories, what replaced both, its successor, and why that was retracted."""
    first = remember(alice, "The passphrase is Heron-1", entities=["Heron Vault"], **SHARED)
    second = remember(alice, "口令写在 Heron 便签上", **SHARED)
    third = remember(alice, "passphrase -> Heron-2", supersedes=[first["id"], second["id"]])
    remember(alice, "passphrase -> Heron-3", **SHARED)
    fourth = remember(alice, "We now use Heron-4", supersedes=[third["id"]])
    return [first, second, third, fourth, remember(alice, "No Heron", retracts=[fourth["id"]])]


@pytest.mark.parametrize("take_back", [erase, narrow])
@pytest.mark.parametrize("start", [2, *slow(0, 4)])
def test_lineage_reaches_the_whole_chain_from_any_link(team, start, take_back):
    links = chain(team["alice"])
    assert verify(team["bob"], "The passphrase is Heron-1")["superseded_matches"]

    left = take_back(team["alice"], links[start], lineage=True)

    assert showing(team["bob"], "Heron", "The passphrase is Heron-1") == []
    assert ("heron" in export(team).lower()) == (take_back is narrow)
    assert left == set()


@pytest.mark.parametrize("take_back", [erase, narrow])
def test_without_lineage_the_caller_is_told_what_stays(team, take_back):
    first, second, third, fourth, reason = chain(team["alice"])

    assert take_back(team["alice"], fourth) == ids_of(first, second, third, reason)


def test_lineage_over_mcp(team):
    alice, links = team["alice"], chain(team["alice"])

    told = use(alice, "memory_share", id=links[3]["id"], **PRIVATE)
    assert all(link["id"] in told for link in links[:3])
    use(alice, "memory_share", id=links[3]["id"], lineage=True, **PRIVATE)
    assert showing(team["bob"], "Heron") == []

    told = use(alice, "memory_maintain", action="delete", id=links[0]["id"], lineage=True)
    assert "still_readable" not in data(told)
    assert "Heron" not in export(team)


@pytest.mark.parametrize("take_back", [erase, narrow])
def test_a_peer_reaches_its_own_and_a_workspace_key_all(team, take_back):
    team.session("chat", "alice", "bob", closed=True)
    first = remember(team["alice"], "passphrase -> Heron-1", **OPEN)
    second = remember(team["bob"], "passphrase -> Heron-2", supersedes=[first["id"]])
    bobs = remember(team["bob"].heard_in("chat"), "It is Crane-3", supersedes=[second["id"]])

    assert take_back(team["alice"], first, lineage=True) == ids_of(bobs)
    assert showing(team["bob"], "Heron") == []
    assert current(team["bob"]) == ["It is Crane-3"]

    take_back(team.app, bobs, lineage=True)
    assert showing(team["alice"], "Crane") == []


def test_a_hidden_link_is_not_named_as_staying(team):
    team.session("chat", "bob", "eve", closed=True)
    fact = remember(team["alice"], "passphrase -> Heron-1", **OPEN)
    remember(team["bob"].heard_in("chat"), "It is Crane-3", supersedes=[fact["id"]])

    assert erase(team["alice"], fact, lineage=True) == set()


def test_lineage_never_widens(team):
    first = remember(team["alice"], "passphrase -> Heron-1")
    second = remember(team["alice"], "passphrase -> Crane-2", supersedes=[first["id"]])

    ok(team["alice"].v1("PUT", f"/records/{second['id']}/access?lineage=true", SHARED))

    assert showing(team["bob"], "Heron") == []


def test_a_restored_retractions_reason_is_in_the_lineage(team):
    alice = team["alice"]
    fact = remember(alice, "passphrase -> Heron-1", **SHARED)
    remember(alice, "Heron-1 was a typo", retracts=[fact["id"]])
    ok(alice.v1("POST", f"/memories/{fact['id']}/restore"))

    erase(alice, fact, lineage=True)

    assert "Heron" not in export(team)


@pytest.mark.parametrize("keep_successor", [False, True])
def test_a_successor_that_was_undone_is_in_the_lineage(team, keep_successor):
    alice = team["alice"]
    fact = remember(alice, "passphrase -> Heron-1", **SHARED)
    remember(alice, "It is now Heron-2", supersedes=[fact["id"]])
    ok(alice.v1("POST", f"/memories/{fact['id']}/restore", {"keep_successor": keep_successor}))

    erase(alice, fact, lineage=True)

    assert ("Heron" in export(team)) == keep_successor


@sqlite_only
@pytest.mark.slow
def test_an_erased_lineage_leaves_every_file_of_the_store(tmp_path):
    def on_disk():
        # Read by another process: closing the file in this one would drop SQLite's locks on it.
        return subprocess.run(["cat", *tmp_path.iterdir()], capture_output=True).stdout.lower()

    with serving(tmp_path) as server:
        team = Team(server.http)
        alice = team["alice"]
        fields = {"tags": ["herontag"], "entities": ["Heron Vault"], "detail": "heron detail"}
        fields |= {"guard_trigger": "heron door", "guard_action": "ask heron", "source": "heron"}
        origin = remember(alice, "door code -> 1", **fields, verify_cmd="heron check", **SHARED)
        remember(alice, "The door has a keypad", supersedes=[origin["id"]])
        links = chain(alice)
        team["bob"].context("passphrase door")
        assert b"heron" in on_disk()

        erase(alice, origin)
        erase(alice, links[2], lineage=True)
        for _ in range(600):
            if not ok(team.app.v1("GET", "/status"))["pending"]["erasures"]:
                break
            time.sleep(0.05)

        assert b"heron" not in on_disk()
        assert current(alice) == ["The door has a keypad"]


def test_a_retired_memory_that_was_narrowed_with_its_lineage_can_be_shared_again(team):
    team.session("hall", "ann", "bob")
    ann = team["ann"]
    old = remember(ann, "deploy day -> Monday", visibility="session", session="hall")["id"]
    new = remember(ann, "deploy day -> Friday", supersedes=old)["id"]
    for_cat = {"visibility": "private", "allowed_peers": ["cat"]}
    ok(ann.v1("PUT", f"/records/{new}/access?lineage=true", for_cat))
    assert team["bob"].v1("GET", f"/records/{old}").status_code == 404
    ok(ann.v1("PUT", f"/records/{old}/access", {"visibility": "workspace"}))
    assert team["bob"].v1("GET", f"/records/{old}").status_code == 200
