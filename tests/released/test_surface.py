import json

import pytest

from tests.released.surface import RECORDED, breaks, surface


def recorded(release):
    return json.loads((RECORDED / f"{release}.json").read_bytes())


@pytest.mark.parametrize("release", sorted(file.stem for file in RECORDED.glob("*.json")))
def test_nothing_breaks_a_user_of_a_release(release, server):
    found = breaks(recorded(release), surface(server))
    assert not found, "\n".join(found)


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


def test_additions_and_wider_limits_pass():
    old, new = recorded("0.1.0"), recorded("0.1.0")
    new["sinan recall --colour"] = {"type": "boolean", "default": False}
    new["sinan recall --key"]["flags"].append("-k")
    new["tool memory_maintain action"]["enum"].append("tidy")
    new["tool memory_recall"]["required"] = []
    new["setting models.threads"]["maximum"] *= 2
    assert breaks(old, new) == []
