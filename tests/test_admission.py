"""Bounds on open requests and their bodies, and clients that leave."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import pytest

from sinan.api.read_executor import ReadExecutor
from tests.support.honcho_view import eventually
from tests.support.team import ADMIN_KEY, Team, ok, serving

LIMITS = {"open_requests": 16, "open_body_bytes": 800_000}  # a key: 2, and 100,000
SAID = {"messages": [{"peer_id": "alice", "content": "Heron is late."}]}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("small"), limits=LIMITS) as running:
        yield running


def services(server):
    return server._app.state.services


def metric(server, name, **labels):
    return services(server).metrics.registry.get_sample_value(name, labels) or 0


@pytest.fixture(autouse=True)
def settled(small):
    eventually(lambda: not metric(small, "sinan_open_requests"))


def send(client, path, body=b"", *headers, method="POST", surface="v3"):
    """A connection on which a request has been sent."""
    url = client.http.base_url
    connection = socket.create_connection((url.host, url.port), timeout=60)
    head = [f"{method} /{surface}/workspaces/{client.workspace}{path} HTTP/1.1", "Host: test"]
    head += [f"Authorization: Bearer {client.key}", *(headers or [f"Content-Length: {len(body)}"])]
    connection.sendall("\r\n".join([*head, "", ""]).encode() + body)
    return connection


def unfinished(client, length=100):
    """A request that has been admitted, and whose body has not come."""
    connection = send(client, "/peers", b"", f"Content-Length: {length}", "Expect: 100-continue")
    assert connection.recv(100).startswith(b"HTTP/1.1 100")
    return connection


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read().decode()


def assert_refused(response, status, *words):
    assert response.status_code == status, response.text
    assert int(response.headers["Retry-After"]) >= 1
    assert all(each in response.text for each in words), response.text


def test_a_key_then_its_workspace_then_the_server_is_refused_and_nothing_is_stored(small):
    teams = [Team(small.http) for _ in range(5)]
    first, last = teams[0], teams[-1]
    for team in teams:
        for peer in ("alice", "bob"):
            ok(team[peer].v1("GET", "/memories"))
    before = metric(small, "sinan_refused_requests_total", limit="open_requests")

    def post(client):
        return client.v3("POST", "/sessions/s/messages", SAID)

    with ExitStack() as stack:
        held = [stack.enter_context(unfinished(first["alice"])) for _ in range(2)]
        assert_refused(post(first["alice"]), 429, "This key", "limits.open_requests")
        held += [stack.enter_context(unfinished(first["bob"])) for _ in range(2)]
        assert_refused(post(first.app), 429, "This workspace")
        assert_refused(post(first.admin), 429, "This workspace")
        assert last.app.search("Heron") == []
        for team in teams[1:4]:
            held += [stack.enter_context(unfinished(team[peer])) for peer in ("alice", "bob") * 2]
        assert_refused(post(last.app), 503, "The server")
        ok(small.http.get("/health"))

        held[0].sendall(b'{"id": "alice"}'.ljust(100))
        assert answer(held[0])[0] == 200  # what was admitted is served
        assert first["alice"].search("Heron") == []
    assert metric(small, "sinan_refused_requests_total", limit="open_requests") == before + 4


def test_the_bytes_of_bodies_held_are_bounded_and_small_requests_still_pass(small):
    team, large = Team(small.http), b'{"id": "alice"}'.ljust(30_000)
    with unfinished(team.app, 80_000):
        for content in (large, iter([large])):  # with a length, and in chunks
            refused = team.app.v3("POST", "/peers", content=content)
            assert_refused(refused, 429, "This key", "limits.open_body_bytes")
        ok(team.app.v3("POST", "/peers", {"id": "bob"}))
        ok(team.admin.v3("POST", "/peers", content=large))
    eventually(lambda: team.app.v3("POST", "/peers", content=large).is_success)
    ok(team.app.v3("POST", "/peers", content=large.ljust(900_000)))  # alone, any size will do


def test_long_polls_and_streams_do_not_count_while_they_wait(small):
    bob, notifier = Team(small.http)["bob"], services(small).notifier
    with ExitStack() as stack:
        for number, path in enumerate(["/inbox?wait=60", "/inbox/stream"] * 4, 1):
            stack.enter_context(send(bob, path, method="GET", surface="v1"))
            eventually(lambda n=number: notifier.listeners(f"key:{bob.key_id}") == n)
        ok(bob.v1("GET", "/memories"))
    ok(Team(small.http, bob.workspace).app.v1("DELETE", f"/keys/{bob.key_id}"))  # ends the polls


def test_a_body_that_stops_coming_is_a_408_that_closes_the_connection(tmp_path):
    with serving(tmp_path, limits={"body_seconds": 0.05}) as server:
        for header, start in [
            ("Content-Length: 9", b"{"),
            ("Transfer-Encoding: chunked", b"1\r\n{"),
        ]:
            with send(Team(server.http).app, "/peers", start, header) as connection:
                status, text = answer(connection)
                assert (status, "limits.body_seconds" in text) == (408, True)
                assert connection.recv(1) == b""


class Gate:
    """Holds each job that passes it until it is let through."""

    def __init__(self):
        self.arrived, self._permits = 0, threading.Semaphore(0)

    def __call__(self, *_, **__):
        self.arrived += 1
        assert self._permits.acquire(timeout=60)
        return []

    def let_through(self, count=1):
        self._permits.release(count)


@contextmanager
def one_reader(folder, monkeypatch, **limits):
    """A server that runs one of a workspace's reads at a time, and whose lists of keys wait."""
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 3600)
    monkeypatch.setattr("sinan.app.ReadExecutor", lambda _: ReadExecutor(1))
    monkeypatch.setattr("sinan.access.keys.keys_of", gate := Gate())
    with serving(folder, limits=limits) as server:
        try:
            yield server, gate
        finally:
            gate.let_through(1000)


def list_keys(client):
    return send(client, "/keys", method="GET", surface="v1")


def test_reads_whose_clients_have_left_are_not_run(tmp_path, monkeypatch):
    with one_reader(tmp_path, monkeypatch) as (server, gate):
        team, other, executor = Team(server.http), Team(server.http), services(server).executor
        ok(team.app.request("GET", "/v1/me"))
        with list_keys(team.app) as running:
            eventually(lambda: gate.arrived)
            with ExitStack() as leaving:
                for _ in range(200):
                    leaving.enter_context(list_keys(team.app))
                eventually(lambda: executor.queued == 200)
                assert other.app.search("Heron") == []  # another workspace is not held up
                scraped = server.http.get(
                    "/metrics", headers={"Authorization": f"Bearer {ADMIN_KEY}"}
                )
                assert "sinan_queued_reads 200.0" in scraped.text
            eventually(lambda: not executor.queued)
            gate.let_through()
            assert answer(running)[0] == 200
        assert team.app.search("Heron") == []
        assert gate.arrived == 1


def test_a_key_is_refused_while_its_own_work_keeps_its_requests_waiting(tmp_path, monkeypatch):
    with one_reader(tmp_path, monkeypatch, queue_seconds=1e-9) as (server, gate):
        team, executor = Team(server.http), services(server).executor
        ok(team.app.v3("POST", "/peers", {"id": "alice"}))
        with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
            admitted = [stack.enter_context(list_keys(team.app)) for _ in range(3)]
            eventually(lambda: executor.queued == 2)
            gate.let_through()
            eventually(lambda: gate.arrived == 2)

            assert_refused(team.app.v1("GET", "/memories"), 429, "limits.queue_seconds")
            another_key = pool.submit(team.admin.search, "Heron")
            eventually(lambda: executor.queued == 2)
            gate.let_through()
            assert another_key.result() == []  # ahead of the third, which is still held
            gate.let_through()
            assert [answer(each)[0] for each in admitted] == [200] * 3
        ok(team.app.v1("GET", "/memories"))


def test_a_large_body_is_not_parsed_before_its_key_s_turn(tmp_path, monkeypatch):
    with one_reader(tmp_path, monkeypatch) as (server, gate):
        team, executor = Team(server.http), services(server).executor
        with list_keys(team.app):
            eventually(lambda: gate.arrived)
            with send(team.app, "/peers", b"not JSON".ljust(20_000)) as large:
                eventually(lambda: executor.queued == 1)
                gate.let_through()
                assert answer(large)[0] == 422


def test_a_write_that_is_queued_is_stored_though_its_client_leaves(small):
    team, gate, database = Team(small.http), Gate(), small.database
    with database.read() as db:
        id_ = db.exec_driver_sql(
            f"SELECT id FROM workspaces WHERE name = '{team.workspace}'"
        ).scalar()
    database.submit(gate, workspace=id_)
    eventually(lambda: gate.arrived)
    with send(team.app, "/sessions/s/messages", json.dumps(SAID).encode()):
        eventually(lambda: database.writer.queued)
    gate.let_through()

    assert eventually(lambda: team.admin.search("Heron")) == ["Heron is late."]


@pytest.fixture
def untimed(tmp_path):
    """The default limits, but for `queue_seconds`, which a slow machine would reach."""
    with serving(tmp_path, limits={"queue_seconds": 300}) as running:
        yield running


@pytest.mark.slow
def test_ordinary_clients_and_hundreds_of_long_polls_fit_in_one_keys_open_requests(untimed):
    team = Team(untimed.http)
    team.session("s", "alice", "bob")
    bob = team["bob"]
    with ExitStack() as stack, ThreadPoolExecutor(50) as pool:
        polls = [
            stack.enter_context(send(bob, "/inbox?wait=1", method="GET", surface="v1"))
            for _ in range(250)
        ]
        list(pool.map(lambda n: (bob.say("s", f"note {n}"), bob.search("note")), range(100)))
        assert {answer(each)[0] for each in polls} == {200}
