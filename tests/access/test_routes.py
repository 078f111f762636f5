"""Every route is a read surface, or has a case in `routes.yaml`. One that writes has a case."""

import re
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

import sinan
from sinan.access.write_policy import Change
from sinan.api.calls import AnyWriteCall
from sinan.api.mcp.tool import Effect
from sinan.api.mcp.tools import TOOLS
from tests.access.mcp_surfaces import BEHIND, UNPROBED, as_tool
from tests.access.route_cases import TABLE, Callers, Case, cases, in_full
from tests.access.surfaces import SURFACES, TOOL, V1, Scene, probes
from tests.access.world import TOPIC, World
from tests.support.contents import BOOKKEEPING, unchanged
from tests.support.team import ok, serving
from tests.support.tools import rpc

WRITES, READS = cases("writes"), cases("reads")
DERIVED = cases("derived_writes") + cases("derived_reads")
WRITING = {case.route for case in WRITES + cases("derived_writes")}
BY_TOOL = [case for case in WRITES if case.tool]
NOT_SERVED = [*(case.route for case in DERIVED), *map(in_full, TABLE["not_served"])]
CASE_OF = {case.route: case for case in reversed(WRITES + READS + DERIVED)}
GUARDED = sorted(r for r in {*SURFACES, *CASE_OF, *NOT_SERVED} if not r.startswith(TOOL))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Of its own, since these tests compare the whole store."""
    with serving(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture(scope="module")
def callers(server):
    return Callers(server)


def routes_of(server):
    return {
        f"{method} {route.path}": route
        for route in iter_route_contexts(server.config.app.routes)
        for method in route.methods or ["ANY"]  # a mount or a WebSocket has none
    }


def takes_a_write_call(dependant):
    wanted = AnyWriteCall.__metadata__[0].dependency
    return dependant.call is wanted or any(map(takes_a_write_call, dependant.dependencies))


def test_every_route_of_the_application_is_covered(server):
    assert routes_of(server).keys() == {*GUARDED, *TABLE["apart"], *TABLE["keyless"], "POST /mcp"}


def test_every_route_that_can_write_has_a_case(server):
    routes = routes_of(server)
    able = {name for name in GUARDED if takes_a_write_call(routes[name].dependant)}
    assert able | {"POST /v3/workspaces"} == WRITING


def test_every_tool_is_covered(team):
    listed = {tool["name"] for tool in ok(rpc(team.app, "tools/list"))["result"]["tools"]}
    assert listed == {tool for tool, _ in BEHIND.values()} | UNPROBED


def test_every_tool_and_action_that_can_write_has_a_case():
    able = {name for name, tool in TOOLS.items() if tool.effect is not Effect.READS}
    assert able == {case.tool for case in BY_TOOL}
    actions = TOOLS["memory_maintain"].input_schema["properties"]["action"]["enum"]
    routes = {f"POST {V1}/maintain/{action}" for action in actions}
    assert routes <= set(GUARDED)
    assert routes & WRITING == {case.route for case in BY_TOOL if case.tool == "memory_maintain"}


def test_every_change_that_the_policy_knows_is_asked_for():
    source = "".join(path.read_text("utf-8") for path in Path(sinan.__file__).parent.rglob("*.py"))
    assert set(re.findall(r"\bChange\.([A-Z_]+)", source)) == set(Change.__members__)


def test_a_read_stores_only_its_bookkeeping(server, team):
    world = World(team)
    world.subscribe("bob", TOPIC)
    world.session("room", ["alice", "bob"])
    world.say("said", "alice", "room")
    world.put("filed", "alice", visibility="workspace")
    world.remember("old", "alice", visibility="workspace")
    world.supersede("new", "old", "alice")
    askers = [world.caller(each) for each in ("alice", "bob in room", "app")]
    writing = WRITING | set(map(as_tool, WRITING & BEHIND.keys()))
    every = probes(Scene(list(world.notes.values()), ["room"], [TOPIC]))
    reads = [probe for probe in every if probe.route not in writing]
    with unchanged(server, but=BOOKKEEPING):
        answered = {one.route for one in reads for asker in askers if asker.send(one).is_success}
        ok(askers[0].client.v1("POST", "/recall", {"query": TOPIC}))
    assert answered == SURFACES.keys() - writing


@pytest.mark.parametrize("case", READS, ids=lambda case: case.route)
def test_only_the_listed_callers_may_read(callers, case):
    callers.check(case)


@pytest.mark.parametrize("case", WRITES, ids=lambda case: case.route)
def test_only_the_listed_callers_may_write(callers, case):
    callers.check(case)


@pytest.mark.slow
@pytest.mark.parametrize("case", BY_TOOL, ids=lambda case: case.route)
def test_a_tool_decides_as_its_route_does(callers, case):
    callers.check(case, by_tool=True)


@pytest.mark.slow
@pytest.mark.parametrize("case", [c for c in WRITES if c.acting], ids=lambda case: case.route)
def test_every_listed_caller_may_write(callers, case):
    callers.check_the_rest(case)
    if case.tool:
        callers.check_the_rest(case, by_tool=True)


def send(client, route, workspace=None):
    """With a valid body, so that a refusal is of the caller. What it names need not exist."""
    bodies = {"verify": {"claim": "tea"}, "history": {"id": "thing"}}
    usual = {} if "/maintain/" in route else {"query": "tea"}
    body = bodies.get(route.rpartition("/")[2], usual) if route.startswith("POST") else None
    names = {"{workspace}": workspace or client.workspace, "{episodes}": ["a", "b", "c"]}

    def fill(value):
        if isinstance(value, dict):
            return {name: fill(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(fill, value))
        return names.get(value, value.strip("{}")) if isinstance(value, str) else value

    return CASE_OF.get(route, Case(route, body=body)).prepared(fill)(client)


def test_routes_that_are_not_served_say_so(team):
    assert {send(team.app, route).status_code for route in NOT_SERVED} == {501}


def test_every_route_refuses_a_revoked_key(server, team):
    client = team.key()
    ok(client.v1("GET", "/status"))
    ok(team.app.v1("DELETE", f"/keys/{client.key_id}"))
    with unchanged(server):
        assert [route for route in GUARDED if send(client, route).status_code != 401] == []


def test_every_route_refuses_the_key_of_another_workspace(server, callers, team):
    within, other = [route for route in GUARDED if "{workspace}" in route], callers.team.workspace
    with unchanged(server):
        assert [route for route in within if send(team.app, route, other).status_code != 403] == []


def test_every_route_refuses_a_peer_whose_access_has_ended(server, team):
    clients = team["bob"], team.app.naming("bob")
    ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": "2020-01-01T00:00:00"}))
    routes = [route for route in GUARDED if route != "POST /v3/keys"]
    with unchanged(server):
        for client in clients:
            assert [route for route in routes if send(client, route).status_code != 403] == []
