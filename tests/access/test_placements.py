"""Runs the cases in `placements.yaml`: whose a memory is, who wrote it and who reads it."""

import uuid
from pathlib import Path

import pytest
import yaml

from tests.memory.agents import fetch, remember
from tests.support.team import Team, ok
from tests.support.tools import as_response

TABLE = yaml.safe_load(Path(__file__).with_name("placements.yaml").read_text(encoding="utf-8"))
WAYS = [
    ("supersedes", lambda client, body: client.v1("POST", "/memories", body)),
    ("retracts", lambda client, body: client.v1("POST", "/memories", body)),
    ("supersedes", lambda client, body: client.v1("POST", "/memories/batch", {"memories": [body]})),
    ("supersedes", lambda client, body: as_response(client, "memory_remember", body)),
]


@pytest.fixture(scope="module")
def caller(server):
    team = Team(server.http)
    for name, members in TABLE["sessions"].items():
        team.session(name, *members)
    for name, members in TABLE["groups"].items():
        team.group(name, *members)
    for peer, limits in TABLE["limits"].items():
        ok(team.app.v1("PUT", f"/peers/{peer}/access", limits))
    keys = {"app": team.app} | {name: team.key(**rights) for name, rights in TABLE["keys"].items()}

    def client(description):
        key, _, audience = description.partition(" in ")
        key, _, peer = key.partition(" as ")
        found = keys[key].naming(peer) if peer else keys.get(key) or team[key]
        return found.heard_in(audience) if audience else found

    return client


def write_old(caller, by="alice", **fields):
    return remember(caller(by), uuid.uuid4().hex, **{"editable_by": "readers"} | fields)


@pytest.mark.parametrize(
    "ways", [WAYS[:1], pytest.param(WAYS[1:], marks=pytest.mark.slow)], ids=["alone", "otherwise"]
)
@pytest.mark.parametrize("name", TABLE["cases"])
def test_placement(caller, name, ways):
    case, app, old = TABLE["cases"][name], caller("app"), []
    for field, send in ways:
        old = old or [write_old(caller, **each) for each in case.get("old", [])]
        corrects = {field: [each["id"] for each in old]} if old else {}
        body = {"summary": uuid.uuid4().hex} | corrects | case.get("states", {})
        answer = send(caller(case["by"]), body)
        if not answer.is_success:
            assert answer.status_code == case["then"], answer.text
            continue

        (new,) = answer.json().get("items", [answer.json()])
        readers = ok(app.v1("GET", f"/records/{new['id']}/readers"))["items"]
        readers = sorted(each["peer"] for each in readers)
        shown = fetch(app.naming(readers[0]), new)
        found = [shown["owner_peer"], shown["author"], readers]
        ok(app.v1("DELETE", f"/records/{new['id']}"))
        if old:  # only a binding correction outlasts its erasure
            (state,) = {fetch(caller("alice"), each)["state"] for each in old}
            found.append({"withdrawn": True, "current": False}[state])
            old = [] if state == "withdrawn" else old
        assert found == case["then"], field
