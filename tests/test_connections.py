"""Stalled connections are closed, and idle ones cannot keep real clients out."""

import socket
import time
from contextlib import ExitStack, suppress

import httpx
import pytest

from sinan.api import connections
from sinan.cli import server as serving_module
from tests.support.events import stream, subscribe
from tests.support.honcho_view import eventually
from tests.support.team import Team, ok, serving

HEALTH = b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n"


def connect(server, sent=b""):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(20)
    connection.connect((server.http.base_url.host, server.http.base_url.port))
    connection.sendall(sent)
    return connection


def until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while piece := connection.recv(2**16):
            received += piece
    return received


def dropped(server, reason):
    registry = server.config.app.state.services.metrics.registry
    return registry.get_sample_value("sinan_dropped_connections_total", {"reason": reason}) or 0


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(serving_module, "_TICKS_A_SECOND", 1)
        with serving(tmp_path_factory.mktemp("store"), limits={"stalled_seconds": 0.3}) as server:
            yield server


def test_only_connections_that_never_finish_their_headers_are_closed(impatient):
    team = Team(impatient.http)
    team.session("room", "alice", "bob")
    subscribe(team["bob"], "Heron")
    with ExitStack() as stack:
        events = stack.enter_context(stream(team["bob"]))
        resting, second, silent, trickling = (
            stack.enter_context(connect(impatient, sent))
            for sent in (HEALTH, HEALTH, b"", HEALTH[:-2] + b"A: ")
        )
        eventually(lambda: b"ok" in second.recv(4096))
        second.sendall(HEALTH[:10])

        def trickle():
            for _ in range(400):
                trickling.sendall(b"a")
                time.sleep(0.05)

        with pytest.raises(ConnectionError):
            trickle()
        assert until_closed(silent) == until_closed(second) == b""

        resting.sendall(HEALTH[:-2] + b"Connection: close\r\n\r\n")
        assert until_closed(resting).count(b"200 OK") == 2
        team["alice"].say("room", "Heron is late.", entities=["Heron"])
        assert next(events)["text"] == "Heron is late."


@pytest.mark.parametrize("closing", [b"", b"Connection: close\r\n"])
def test_a_connection_whose_answer_is_never_read_is_closed(impatient, closing):
    from fastapi import Response

    impatient.config.app.add_api_route("/large", lambda: Response(b"a" * 2**24))
    before = dropped(impatient, "stalled")
    with connect(impatient, b"GET /large HTTP/1.1\r\nHost: a\r\n" + closing + b"\r\n") as stalled:
        port = stalled.getsockname()[1]
        eventually(lambda: dropped(impatient, "stalled") > before)
        held = impatient.server_state.connections
        eventually(lambda: port not in [each.client[1] for each in list(held)])
        assert 0 < len(until_closed(stalled)) < 2**24


def test_headers_without_end_are_refused(server):
    with connect(server, HEALTH[:-2]) as connection:
        connection.sendall(b"A: " + b"a" * (2**20 - len(HEALTH)))
        connection.sendall(b"a" * 100)
        assert until_closed(connection).startswith(b"HTTP/1.1 431")


def test_idle_connections_make_room_and_busy_ones_do_not(tmp_path):
    with serving(tmp_path, limits={"connections": 4}) as server, ExitStack() as stack:
        bob = Team(server.http)["bob"]
        streams = [stack.enter_context(stream(bob))]
        idle = [stack.enter_context(connect(server)) for _ in range(20)]
        assert [until_closed(each) for each in idle[:17]] == [b""] * 17

        ok(httpx.get(f"{server.url}/health", trust_env=False))
        streams += [stack.enter_context(stream(bob)) for _ in range(3)]
        refusal = until_closed(stack.enter_context(connect(server)))
        assert refusal.startswith(b"HTTP/1.1 503")
        assert b"retry-after" in refusal
        assert dropped(server, "refused") == 1


@pytest.mark.parametrize(("descriptors", "most"), [(256, 128), (4096, 3072), (10**6, 10_000)])
def test_connections_leave_descriptors_for_the_store(monkeypatch, descriptors, most):
    monkeypatch.setattr("resource.getrlimit", lambda _: (descriptors, descriptors))
    assert connections.most_connections(10_000) == most
