"""Every route is a read surface, or has a row in `routes.yaml` that says who may use it."""

import re
from pathlib import Path

import pytest
import yaml
from fastapi.routing import iter_route_contexts

from tests.access.mcp_surfaces import BEHIND, UNPROBED
from tests.access.surfaces import SURFACES, TOOL, V1, V3
from tests.access.world import World
from tests.support.team import Team, ok
from tests.support.tools import rpc

_TEXT = Path(__file__).with_name("routes.yaml").read_text(encoding="utf-8")
TABLE = yaml.safe_load(_TEXT)


def in_full(route):
    return route.replace(" V1", f" {V1}").replace(" V3", f" {V3}")


ROUTES = {in_full(route): row for route, row in TABLE["routes"].items()}
DERIVED = {in_full(route): row for route, row in TABLE["derived"].items()}
NOT_SERVED = [*DERIVED, *map(in_full, TABLE["not_served"])]
GUARDED = sorted(r for r in {*SURFACES, *ROUTES, *NOT_SERVED} if not r.startswith(TOOL))


def test_every_route_of_the_application_is_covered(server):
    served = {
        f"{method} {route.path}"
        for route in iter_route_contexts(server.config.app.routes)
        for method in route.methods or ["ANY"]  # a mount or a WebSocket has none
    }
    assert served == {*GUARDED, *TABLE["apart"], *TABLE["keyless"], "POST /mcp"}


def test_every_tool_is_covered(team):
    listed = {tool["name"] for tool in ok(rpc(team.app, "tools/list"))["result"]["tools"]}
    assert listed == {tool for tool, _ in BEHIND.values()} | UNPROBED


def body_for(path):
    """A valid body for a surface, so that a refusal is of the caller."""
    bodies = {
        "memories": {"summary": "tea"},
        "batch": {"memories": [{"summary": "tea"}]},
        "verify": {"claim": "tea"},
        **{action: {"id": "thing"} for action in ("history", "delete")},
        **{action: {"ids": ["thing"]} for action in ("merge", "undemote")},
    }
    return bodies.get(path.split("/")[-1], {} if "/maintain/" in path else {"query": "tea"})


def send(client, route, **names):
    method, path = route.split()
    row = (ROUTES | DERIVED).get(route, {})
    names = {"workspace": client.workspace, "session": "room", "peer": "alice"} | names
    url = re.sub(r"\{(\w+)[^}]*\}", lambda match: names.get(match[1], "thing"), path)
    if "form" in row:
        files = {"file": ("note.txt", b"hello", "text/plain")}
        return client.request(method, url, data=row["form"], files=files)
    body = row.get("body", body_for(path) if route in SURFACES and method == "POST" else None)
    if route in ("POST /v3/workspaces", f"POST {V3}/sessions", f"POST {V3}/peers"):
        body = {"id": f"{body['id']}-{names.get('fresh', client.workspace)}"}
    return client.request(method, url, body)


@pytest.fixture(scope="module")
def world(server):
    world = World(Team(server.http))
    world.key("shy", require_audience="bot")
    world.key("relay", peer="relay", speaks_for=["alice"])
    for peer in ("maker", "rival"):
        world.key(peer, peer=peer, create_sessions=True)
    return world


def furnish(world, fresh):
    """What the routes act on, anew, so that one caller's change does not decide another's."""
    app, session = world.team.app, f"room-{fresh}"
    members = {peer: {} for peer in ("alice", "bob", "rival", "relay")}
    ok(world.keys["maker"].v3("POST", "/sessions", {"id": session, "peers": members}))
    record = app.say(session, "hello", by="alice")
    return {"session": session, "record": record, "message": record, "fresh": fresh}


def prepare(world, route):
    app = world.team.app
    if route == f"DELETE {V1}/keys/{{key}}":
        return {"key": world.team.key().key_id}
    if route in (f"GET {V1}/groups/{{group}}", f"DELETE {V1}/groups/{{group}}"):
        world.group("thing", [])
    if route == f"DELETE {V1}/entities/{{name:path}}":
        ok(app.v1("PUT", "/entities/thing", {"aliases": []}))
    if route == f"POST {V1}/peers/{{peer}}/erase":
        return {"peer": world.team.key(peer="leaver").peer}
    if route == f"PUT {V3}/peers/{{peer}}":
        ok(app.v3("PUT", "/peers/alice", {"metadata": {}}))
    return {}


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_listed_callers_may_use_a_route(world, route):
    row, number = ROUTES[route], list(ROUTES).index(route)
    clients = {caller: world.caller(caller).client for caller in TABLE["callers"]}
    names = furnish(world, f"{number}") | prepare(world, route)
    changes = ok(world.team.app.v1("GET", "/audit"))["total"]
    for caller in clients.keys() - row["may"]:
        hidden = caller == "eve" and re.search("{record}|{message}", route)
        answer = send(clients[caller], route, **names)
        assert answer.status_code == (404 if hidden else 403), f"{caller}: {answer.text}"
    assert ok(world.team.app.v1("GET", "/audit"))["total"] == changes

    for turn, caller in enumerate(row["may"]):
        if turn and not route.startswith("GET"):
            names = furnish(world, f"{number}-{turn}") | prepare(world, route)
        answer = send(clients[caller], route, **names)
        expected = [row["status"]] if "status" in row else range(200, 300)
        assert answer.status_code in expected, f"{caller}: {answer.text}"


def test_routes_that_are_not_served_say_so(world):
    assert {send(world.team.app, route).status_code for route in NOT_SERVED} == {501}


def test_every_route_refuses_a_revoked_key(team):
    client = team.key()
    ok(client.v1("GET", "/status"))
    ok(team.app.v1("DELETE", f"/keys/{client.key_id}"))
    assert [route for route in GUARDED if send(client, route).status_code != 401] == []


def test_every_route_refuses_the_key_of_another_workspace(world, team):
    names = furnish(world, "foreign") | {"workspace": world.team.workspace}
    within = [route for route in GUARDED if "{workspace}" in route]
    assert [route for route in within if send(team.app, route, **names).status_code != 403] == []


def test_every_route_refuses_a_peer_whose_access_has_ended(team):
    clients = team["bob"], team.app.naming("bob")
    ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": "2020-01-01T00:00:00"}))
    routes = [route for route in GUARDED if route != "POST /v3/keys"]
    for client in clients:
        assert [route for route in routes if send(client, route).status_code != 403] == []
