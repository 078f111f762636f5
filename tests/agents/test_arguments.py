"""Hosts send arguments loosely: a list as JSON text, a number as a string, "" for nothing."""

import json

import pytest

from tests.memory.agents import fetch, ids, remember
from tests.support.tools import data, refusal, use

PORT = "billing port -> 8080"


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("tags", '["ops", "net"]', ["ops", "net"]),
        ("tags", ' [ "ops" ]\n', ["ops"]),
        ("tags", "ops", ["ops"]),
        ("tags", "2024", ["2024"]),
        ("tags", "[wip] ops", ["[wip] ops"]),
        ("tags", "[]", []),
        ("tags", "", []),
        ("tags", "null", []),
        ("tags", None, []),
        ("allowed_peers", '["bob"]', ["bob"]),
        ("allowed_peers", "bob", ["bob"]),
        ("importance", "0.25", 0.25),
        ("kind", "", "semantic"),
        ("visibility", "None", "private"),
        ("expires_at", "", None),
        ("session", "", None),
        ("scope", '{"env": "prod"}', "env=prod"),
        ("scope", {"env": "prod"}, "env=prod"),
        ("detail", '["text", "stays text"]', '["text", "stays text"]'),
        ("detail", "null", "null"),
    ],
)
def test_an_argument_is_read_as_it_was_meant(team, name, sent, meant):
    made = data(use(team["alice"], "memory_remember", summary=PORT, **{name: sent}))
    assert fetch(team["alice"], made)[name] == meant


@pytest.mark.parametrize("send", [str, lambda id_: json.dumps([id_])], ids=["bare", "as JSON"])
def test_every_list_of_ids_may_be_a_string(team, send):
    alice = team["alice"]
    first, second = remember(alice, "Lunch is at noon"), remember(alice, "We skip lunch")
    settled = data(use(alice, "memory_settle", id=second["id"], replaces=send(first["id"])))
    seen = json.dumps({second["id"]: 1})
    third = use(
        alice, "memory_remember", summary=PORT, supersedes=send(second["id"]), if_versions=seen
    )
    assert settled["superseded"] + data(third)["superseded"] == ids([first, second])


@pytest.mark.parametrize("nothing", ["", "[]", "null", "None", []])
def test_a_memory_may_be_said_to_replace_nothing_in_any_form(team, nothing):
    alice = team["alice"]
    old, new = remember(alice, "The web app uses npm"), remember(alice, "The web app uses pnpm")
    use(alice, "memory_settle", id=new["id"], replaces=nothing)
    assert (fetch(alice, old)["state"], fetch(alice, old)["updated_by"]) == ("current", None)


def test_reads_and_maintenance_take_strings_too(team):
    alice = team["alice"]
    made = [remember(alice, text) for text in ("Lin likes tea", "Lin owns a kettle")]
    loose = {"limit": "1", "reinforce": "false", "types": "memory", "entities": '["Lin"]'}
    found = data(use(alice, "memory_recall", query="Lin tea", as_of="", scope="", **loose))
    assert ids(found["hits"]) == ids(made[:1])
    merged = use(
        alice, "memory_maintain", action="merge", ids=json.dumps(ids(made)), dry_run="false"
    )
    assert data(merged)["folded"] == ids(made[1:])


@pytest.mark.parametrize(
    "arguments", [{"tags": '[["ops"]]'}, {"importance": "high"}, {"allowed_peers": '["bob"'}]
)
def test_what_has_no_one_meaning_is_refused(team, arguments):
    assert refusal(team["alice"], "memory_remember", summary=PORT, **arguments).startswith(
        "Invalid"
    )


@pytest.mark.parametrize("name", ["null", "None"])
def test_an_audience_with_a_name_that_looks_like_nothing_still_narrows(team, name):
    team.session(name, "alice", "bob")
    remember(team["alice"], PORT)
    assert "8080" not in use(team["alice"], "memory_recall", query=PORT, audience=name)
