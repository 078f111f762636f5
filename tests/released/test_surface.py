import json
from typing import Unpack

import pytest

from sinan import AsyncSinan, Sinan, errors
from sinan.client import results
from sinan.client.fields import ForVerify
from tests.openapi import snapshot
from tests.released import coverage
from tests.released.client_surface import python_client
from tests.released.store import FIRST, LATER
from tests.released.surface import RECORDED, breaks, surface
from tests.support.team import Team, serving

RELEASES = sorted(file.stem for file in RECORDED.glob("*.json"))


def recorded(release):
    return json.loads((RECORDED / f"{release}.json").read_bytes())


@pytest.fixture(scope="module")
def today(server):
    return surface(server)


@pytest.mark.parametrize("release", RELEASES)
def test_nothing_breaks_a_user_of_a_release(release, today):
    found = breaks(recorded(release), today)
    assert not found, "\n".join(found)


def test_every_release_has_all_its_pins():
    assert [str(release) for release in (FIRST, *LATER)] == RELEASES
    assert sorted(file.stem for file in snapshot.RELEASED.iterdir()) == RELEASES


def test_the_recorder_finds_what_an_export_or_a_store_leaves_unused(tmp_path):
    lacking = coverage.unused_in_export(FIRST.lines("export"))
    assert {"SessionScope.id", "Memory.pinned", "link updated"} <= set(lacking)
    assert "Memory.text" not in lacking

    with serving(tmp_path) as server:
        Team(server.http).session("room", "alice")
        unused = set(coverage.unused_in_store(coverage.rows_of(server.database)))
    assert {"links", "peers.quarantined", "keys.name"} <= unused
    assert "peers.name" not in unused


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("tool memory_recall", {"required": ["query", "scope"]}),
        ("tool memory_recall query", {"types": ["array"]}),
        ("tool memory_recall query", {"enum": ["port"]}),
        ("tool memory_maintain action", {"enum": ["status"]}),
        ("sinan recall", {"required": ["argument 1", "--scope"]}),
        ("sinan recall --key", {"variables": ["SINAN_KEY"]}),
        ("sinan recall --limit", {"flags": ["-n"]}),
        ("sinan hook --tokens", {"default": 1000}),
        ("exit when contradicted", {"code": 1}),
        ("setting port", {"default": 8701}),
        ("setting port", {"minimum": 1}),
        ("setting honcho.url", {"default": "http://honcho"}),
    ],
)
def test_a_change_or_a_removal_is_found(name, change):
    old = recorded("0.1.0")
    (found,) = breaks(old, old | {name: old[name] | change})
    assert found.startswith(f"{name}: {next(iter(change))} was")

    renamed = {f"{each}s" if each == name else each: facts for each, facts in old.items()}
    assert breaks(old, renamed) == [f"{name} is removed"]


def another_signature(self, query: str, user: str = "", **options: Unpack[ForVerify]) -> str: ...


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda patch: patch.delattr(Sinan, "settle"), "python Sinan.settle is removed"),
        (
            lambda patch: patch.setattr(AsyncSinan, "recall", another_signature),
            "python AsyncSinan.recall: awaited was True, and is False",
        ),
        (
            lambda patch: patch.setattr(Sinan, "recall", another_signature),
            "python Sinan.recall(limit) is removed",
        ),
        (
            lambda patch: patch.setitem(Sinan.__init__.__kwdefaults__, "retries", 0),
            "python Sinan.__init__(retries): default was '3', and is '0'",
        ),
        (
            lambda patch: patch.setitem(results.Hit.__annotations__, "score", float | None),
            "python results.Hit.score: gives was ['float'], and is ['NoneType', 'float']",
        ),
        (
            lambda patch: patch.setattr(errors, "TooLarge", errors.Conflict),
            "python errors.TooLarge: bases was ['Invalid', 'SinanError', ",
        ),
    ],
)
def test_a_change_to_the_python_client_is_found(change, found, monkeypatch):
    old = dict(python_client())
    change(monkeypatch)

    assert any(each.startswith(found) for each in breaks(old, dict(python_client())))


def test_additions_and_wider_limits_pass():
    old, new = recorded("0.1.0"), recorded("0.1.0")
    new["sinan recall --colour"] = {"type": "boolean", "default": False}
    new["sinan recall --key"]["flags"].append("-k")
    new["tool memory_maintain action"]["enum"].append("tidy")
    new["tool memory_recall"]["required"] = []
    new["setting models.threads"]["maximum"] *= 2
    assert breaks(old, new) == []
