"""One past each limit of a request in docs/api.md is refused, with the limit in the message."""

from functools import reduce

import pytest

from tests.support.team import Team, serving


def names(count):
    return [f"n{number}" for number in range(count)]


def nested(levels):
    return reduce(lambda inner, _: {"a": inner}, range(levels), 1)


def message(count=1, **fields):
    said = {"peer_id": "alice", "content": "Hello", **fields}
    return "POST v3 /sessions/room/messages", {"messages": [said] * count}


def memory(**fields):
    return "POST v1 /memories", {"summary": "port -> 80", **fields}


def text(field, limit):
    guard = {"guard_trigger": "open", "guard_action": "ask"}
    return limit, lambda n: memory(**guard | {field: "a" * n})


def query(route):
    return 25_000, lambda n: (route, {"query": "a" * n})


LIMITS = {
    "body levels": (32, lambda n: ("POST v3 /search", nested(n))),
    "body values": (200_000, lambda n: ("POST v3 /search", [0] * n)),
    "peer id": (512, lambda n: ("POST v3 /peers", {"id": "a" * n})),
    "session id": (512, lambda n: ("POST v3 /sessions", {"id": "a" * n})),
    "group id": (512, lambda n: (f"PUT v1 /groups/{'a' * n}", {"members": []})),
    "message": (25_000, lambda n: message(content="a" * n)),
    **{f"query of {path}": query(f"POST v1 /{path}") for path in ("recall", "route", "context")},
    "query of search": query("POST v3 /search"),
    "messages": (100, message),
    "memories": (100, lambda n: ("POST v1 /memories/batch", {"memories": [memory()[1]] * n})),
    "search results": (100, lambda n: ("POST v3 /search", {"query": "a", "limit": n})),
    "recall results": (100, lambda n: ("POST v1 /recall", {"query": "a", "limit": n})),
    "page size": (100, lambda n: (f"GET v1 /records?size={n}", None)),
    **{
        field: text(field, 4000) for field in ("summary", "source", "guard_trigger", "guard_action")
    },
    **{field: text(field, 4000) for field in ("verify_cmd", "verify_expect", "verify_artifact")},
    "detail": text("detail", 25_000),
    "claim": (4000, lambda n: ("POST v1 /verify", {"claim": "a" * n})),
    "tags": (100, lambda n: memory(tags=names(n))),
    "tag": (200, lambda n: memory(tags=["a" * n])),
    "premises": (20, lambda n: memory(scope=dict.fromkeys(names(n), "a"))),
    "scope": (1000, lambda n: memory(scope="k=".ljust(n, "a"))),
    "supersedes": (100, lambda n: memory(supersedes=names(n))),
    "retracts": (100, lambda n: memory(retracts=names(n))),
    "ids to maintain": (100, lambda n: ("POST v1 /maintain/merge", {"ids": names(n)})),
    "digest": (20, lambda n: ("POST v1 /context", {"query": "a", "limit": n})),
    "metadata keys": (100, lambda n: message(metadata=dict.fromkeys(names(n)))),
    "metadata levels": (5, lambda n: message(metadata=nested(n))),
    "metadata": (65_536, lambda n: message(metadata={"a": "a" * (n - len('{"a":""}'))})),
    "peers of a message": (1000, lambda n: message(metadata={"allowed_peers": names(n)})),
    "groups of a message": (1000, lambda n: message(metadata={"allowed_groups": names(n)})),
    "peers of a memory": (1000, lambda n: memory(allowed_peers=names(n))),
    "groups of a memory": (1000, lambda n: memory(allowed_groups=names(n))),
    "group members": (10_000, lambda n: ("PUT v1 /groups/all", {"members": names(n)})),
    "members": (10_000, lambda n: ("PUT v3 /sessions/room/peers", {p: {} for p in names(n)})),
    "entities of a message": (100, lambda n: message(metadata={"entities": names(n)})),
    "entity of a message": (200, lambda n: message(metadata={"entities": ["a" * n]})),
    "entities of a memory": (100, lambda n: memory(entities=names(n))),
    "entity of a memory": (200, lambda n: memory(entities=["a" * n])),
    "aliases": (100, lambda n: ("PUT v1 /entities/Heron", {"aliases": names(n)})),
    "alias": (200, lambda n: ("PUT v1 /entities/Heron", {"aliases": ["a" * n]})),
    "subscribed entities": (100, lambda n: ("POST v1 /subscriptions", {"entities": names(n)})),
    "tokens": (100_000, lambda n: ("POST v1 /context", {"query": "a", "tokens": n})),
}


@pytest.fixture(scope="module")
def app(server):
    team = Team(server.http)
    team.session("room", "alice")
    return team.app


@pytest.mark.parametrize("name", LIMITS)
def test_a_request_past_a_limit_is_told_the_limit(app, name):
    limit, request_of = LIMITS[name]
    route, body = request_of(limit + 1)
    method, api, path = route.split()
    caller = app.naming("alice") if api == "v1" and method == "POST" else app

    response = getattr(caller, api)(method, path, body)

    assert response.status_code == 422, response.text
    assert f" {limit}" in response.text


def test_a_peer_has_at_most_twenty_webhooks(tmp_path):
    """They name the server itself, and none is called, since no record is written."""
    with serving(tmp_path, webhooks={"allowed_hosts": ["127.0.0.1"]}) as server:
        alice = Team(server.http)["alice"]
        *allowed, refused = (
            alice.v1("POST", "/subscriptions", {"entities": [name], "webhook_url": url})
            for name in names(21)
            for url in [f"{server.url}/{name}"]
        )

    assert {response.status_code for response in allowed} == {201}
    assert refused.status_code == 409
    assert "20 webhooks" in refused.text
