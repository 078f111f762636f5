"""A memory's text is never put in the name of someone who did not write it."""

import json

import pytest

from tests.memory.agents import (
    PROVEN,
    SHARED,
    current,
    fetch,
    history,
    maintain,
    recall,
    remember,
    verify,
)
from tests.support.events import inbox, subscribe
from tests.support.team import ok
from tests.support.tools import data, use
from tests.support.traces import export, showing

OPEN = {"visibility": "workspace", "allowed_peers": ["temp"], "editable_by": "readers"}
MARCH, JUNE = "salary review month -> March", "salary review month -> June"
LUNCH = "lunch place -> canteen"


@pytest.fixture
def temp(team):
    client = team["temp"]
    ok(team.app.v1("PUT", "/peers/temp/access", {"guest": True}))
    return client


def forge(team, temp, text=JUNE, **fields):
    """The guest's correction of HR's note on another subject."""
    lunch = remember(team["hr"], LUNCH, **OPEN)
    return remember(temp, text, supersedes=[lunch["id"]], **PROVEN, **fields)


def erase(team, peer, **fields):
    ok(team.app.v1("POST", f"/peers/{peer}/erase", {"dry_run": False, **fields}))


@pytest.mark.parametrize(
    ("true", "false"), [(MARCH, JUNE), ("调薪月份 -> 三月", "调薪月份 -> 六月")]
)
def test_a_correction_disputes_its_owner_and_goes_with_its_author(team, temp, true, false):
    bob = team["bob"]
    remember(team["hr"], true, **SHARED)
    forge(team, temp, false)

    (line,) = (line for line in bob.context(true)["text"].splitlines() if false in line)
    assert line.startswith("- [DISPUTED] semantic of hr, written by temp,")
    checked = verify(bob, true)
    assert checked["disputed"]
    assert "DISPUTED between temp and hr" in checked["note"]
    (dispute,) = ok(bob.v1("GET", "/disputes"))["items"]
    assert (dispute["earlier"]["author"], dispute["later"]["author"]) == ("hr", "temp")

    erase(team, "temp")
    assert current(bob) == sorted([true, LUNCH])
    assert false not in export(team)


def test_every_surface_names_the_author(team, temp):
    bob = team["bob"]
    subscribe(bob, "salary")
    forged = forge(team, temp)

    shown = {
        "record": fetch(bob, forged),
        "memories": ok(bob.v1("GET", "/memories"))["items"][0],
        "records": ok(bob.v1("GET", "/records"))["items"][0],
        "chain": ok(bob.v1("GET", f"/records/{forged['id']}/chain"))["items"][-1],
        "hit": recall(bob, JUNE)["hits"][0],
        "block": bob.context(JUNE)["blocks"][0],
        "support": verify(bob, JUNE)["support"],
        "contradicting": verify(bob, MARCH)["contradicting"][0],
        "matched": inbox(bob)["events"][0],
        "corrected": inbox(team["hr"])["events"][0],
        "neighbour": remember(bob, MARCH)["neighbours"][0],
        "memory_get": data(use(bob, "memory_get", id=forged["id"])),
        "memory_recall": data(use(team["eve"], "memory_recall", query=JUNE))["hits"][0],
        "memory_verify": data(use(team["eve"], "memory_verify", claim=JUNE))["support"],
        "memory_inbox": data(use(bob, "memory_inbox"))["events"][0],
        "memory_remember": data(use(team["eve"], "memory_remember", summary=MARCH))["neighbours"][
            0
        ],
    }

    for name, each in shown.items():
        assert (each["text"], each["owner_peer"], each["author"]) == (JUNE, "hr", "temp"), name
    assert "On record from temp" in verify(team["ann"], JUNE)["note"]
    assert "written by temp" in use(team["ann"], "memory_context", query=JUNE)
    (line,) = (json.loads(line) for line in export(team).splitlines() if JUNE in line)
    assert '"author": "temp"' in json.dumps(line)


def test_who_knows_about_it_is_its_author(team, temp):
    forge(team, temp, "Project Heron budget -> cancelled", entities=["Project Heron"])

    route = ok(team["bob"].v1("POST", "/route", {"query": "Project Heron budget"}))
    known = ok(team["bob"].v1("GET", "/knowledge"))["items"]

    assert [peer["id"] for peer in route["peers"]] == ["temp"]
    assert {peer["id"] for entity in known for peer in entity["peers"]} == {"temp"}


def test_the_reason_for_a_retraction_names_its_author(team):
    fact = remember(team["hr"], MARCH, **OPEN)
    remember(team["bob"], "There are no raises this year", retracts=[fact["id"]])

    assert 'by bob: "There are no raises this year"' in verify(team["eve"], MARCH)["note"]
    assert fetch(team["eve"], fact)["retraction_author"] == "bob"
    (shown,) = data(use(team["eve"], "memory_verify", claim=MARCH))["superseded_matches"]
    assert shown["retraction_author"] == "bob"


def test_a_consolidated_copy_keeps_the_author_and_goes_with_it(team, temp):
    hr = team["hr"]
    forge(team, temp, kind="episode")
    recall(hr, JUNE)

    maintain(hr, "consolidate", min_uses=1)

    hits = recall(team["bob"], JUNE)["hits"]
    assert sorted((h["kind"], h["author"]) for h in hits) == [
        ("episode", "temp"),
        ("semantic", "temp"),
    ]
    erase(team, "temp")
    assert showing(hr, "June") == []


def test_an_owners_later_value_is_its_own_and_outlives_the_author(team, temp):
    hr = team["hr"]
    forged = forge(team, temp)
    later = remember(hr, MARCH, **OPEN, **PROVEN)
    assert (later["id"], fetch(hr, later)["author"]) == (forged["id"], "hr")

    erase(team, "temp")

    assert history(hr, later) == [MARCH]
    assert MARCH in current(team["bob"])
    assert "June" not in export(team)


@pytest.mark.parametrize("how", ["restated", "merged", "merged into it"])
def test_what_the_owner_said_too_outlives_the_author(team, temp, how):
    hr = team["hr"]
    own = None if how == "restated" else remember(hr, "Salaries are reviewed in June", **OPEN)
    forged = forge(team, temp, tags=["zebra"])
    if own:
        into = own if how == "merged" else forged
        maintain(hr, "merge", ids=[own["id"], forged["id"]], into=into["id"], dry_run=False)
    else:
        remember(hr, JUNE, detail="Confirmed by the board", **OPEN)
    said = "Salaries are reviewed" if own else "Confirmed by the board"
    listed = maintain(hr, "list")["items"]
    assert [m["author"] for m in listed if said in json.dumps(m)] == ["hr"]

    erase(team, "temp")

    assert "memories" in showing(hr, said)
    assert "zebra" not in export(team)


def test_a_restored_version_keeps_its_author_and_goes_with_it(team, temp):
    hr = team["hr"]
    forged = forge(team, temp)
    remember(hr, MARCH, **OPEN, **PROVEN)

    ok(hr.v1("POST", f"/memories/{forged['id']}/restore"))
    assert fetch(hr, forged)["author"] == "temp"

    erase(team, "temp")
    assert "June" not in export(team)


def test_an_erased_authors_text_does_not_become_the_owners(team, temp):
    bob = team["bob"]
    forged = forge(team, temp)

    erase(team, "temp", transfer_to="bob")

    assert fetch(bob, forged)["author"] is None
    assert bob.context(JUNE)["blocks"][0]["author"] == "(erased)"
    assert "written by a peer since erased" in bob.context(JUNE)["text"]


def test_a_workspace_keys_correction_is_the_operators(team):
    fact = remember(team["hr"], MARCH, **SHARED)

    edit = remember(team.app.naming("hr"), JUNE, supersedes=[fact["id"]])

    assert fetch(team["bob"], edit)["author"] == "(operator)"
    assert "written by the operator" in team["bob"].context(JUNE)["text"]
