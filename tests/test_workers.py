"""`sinan serve --workers`: real processes, on either database."""

import os
import signal
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from sinan.access import keys
from tests.support.events import inbox, stream, subscribe
from tests.support.honcho_view import eventually
from tests.support.process import serve
from tests.support.stores import database_in, sqlite_only
from tests.support.team import ADMIN_KEY, Team, ok
from tests.test_stopping import begun

pytestmark = pytest.mark.slow


@contextmanager
def two_workers(folder):
    """`one` and `other` are each a connection to a different worker."""
    with (
        serve(folder, "--workers", "2", SINAN_ADMIN_KEY=ADMIN_KEY) as process,
        ExitStack() as stack,
    ):
        process.one, process.other = (connected(process, stack) for _ in range(2))
        yield process


def connected(process, stack):
    # A stream that is not woken looks again after 15 s, so a test must give up before that.
    limits = httpx.Limits(max_connections=1, keepalive_expiry=None)
    http = httpx.Client(base_url=process.http.base_url, trust_env=False, timeout=12, limits=limits)
    ok(stack.enter_context(http).get("/health"))
    return SimpleNamespace(http=http)


def workers_of(process):
    return set(
        map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
    )


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def by_worker(http, name, **labels):
    text = http.get("/metrics", headers={"Authorization": f"Bearer {ADMIN_KEY}"}).text
    found = Counter()
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            if sample.name == name and labels.items() <= sample.labels.items():
                found[sample.labels.get("worker")] += sample.value
    return found


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    with serve(folder, "--workers", "2", SINAN_ADMIN_KEY=ADMIN_KEY) as process:
        process.folder = folder
        yield process


@pytest.fixture
def pair(shared):
    with ExitStack() as stack:
        yield connected(shared, stack), connected(shared, stack)


def test_connections_are_spread_and_any_worker_gives_the_metrics_of_all(shared, pair):
    one, other = pair
    for server in (one, one, one, other):
        ok(server.http.get("/ready"))

    for server in pair:
        answered = by_worker(server.http, "sinan_requests_total", operation="ready")
        assert (set(answered), sorted(answered.values())) == ({"0", "1"}, [1, 3])
    assert by_worker(one.http, "sinan_database_up") == {None: 1}
    assert shared.banner.count("listening on") == 1


def test_a_stream_hears_of_a_write_and_of_its_revocation_in_another_worker(pair):
    one, other = pair
    team = Team(one.http)
    team.session("room", "alice", "bob")
    subscribe(team["bob"], "Heron")

    with stream(team["bob"].on(other)) as events:
        team["alice"].say("room", "Heron is late.", entities=["Heron"])
        assert next(events)["text"] == "Heron is late."
        ok(team.app.v1("DELETE", f"/keys/{team['bob'].key_id}"))
        assert list(events) == []


def test_the_audit_log_has_what_another_worker_has_just_served(pair):
    one, other = pair
    team = Team(one.http)
    team.session("room", "alice", "bob")
    for number in range(3):  # so that the flush of every second cannot make it pass
        id_ = team["alice"].say("room", f"word{number}")
        ok(team["bob"].on(other).v1("GET", f"/records/{id_}"))
        trail = ok(team.app.v1("GET", "/audit", params={"action": "served", "record": id_}))
        assert "bob" in [entry["peer"] for entry in trail["items"]]


def test_writes_to_all_workers_at_once_are_kept_and_a_deletion_holds_in_each(pair):
    team = Team(pair[0].http)
    team.session("room", "alice")
    clients = [team["alice"].on(server) for server in pair]

    with ThreadPoolExecutor(2) as pool:
        ids = list(pool.map(lambda it: [it.say("room", "heron") for _ in range(15)], clients))
    assert [len(client.search("heron", limit=50)) for client in clients] == [30, 30]
    ok(clients[0].v1("DELETE", f"/records/{ids[1][0]}"))
    assert len(clients[1].search("heron", limit=50)) == 29
    eventually(lambda: not ok(team.app.v1("GET", "/status"))["pending"]["erasures"])


def test_a_stream_hears_of_a_command_beside_the_server(tmp_path):
    with two_workers(tmp_path) as process:
        team = Team(process.one.http)
        team.session("room", "bob")
        inbox(team["bob"])
        with ExitStack() as stack:
            streams = [
                stack.enter_context(stream(team.admin.naming("bob").on(server)))
                for server in (process.one, process.other)
            ]
            database = stack.enter_context(closing(database_in(tmp_path)))
            time.sleep(0.5)  # until both have read their inbox, and wait
            database.write(keys.reset_admin_key)
            assert [list(events) for events in streams] == [[], []]


def test_a_dead_worker_is_replaced_and_none_outlives_a_killed_parent(tmp_path):
    with serve(tmp_path, "--workers", "2") as process:
        assert process.banner.count("export SINAN_ADMIN_KEY") == 1
        first = workers_of(process)
        os.kill(dead := first.pop(), signal.SIGKILL)
        eventually(lambda: len(workers_of(process) - {dead}) == 2)
        with ExitStack() as stack:
            for _ in range(4):
                connected(process, stack)
        workers, url = workers_of(process), process.http.base_url
        assert first < workers

        process.kill()
        process.wait()
        eventually(lambda: not any(map(is_running, workers)))
        socket.create_server((url.host, url.port)).close()
        assert "listening" not in process.stdout.read()


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_every_worker(tmp_path, sent):
    with two_workers(tmp_path) as process:
        team = Team(process.one.http)
        team.session("room", "alice", "bob")
        alice, workers = team["alice"], workers_of(process)
        body = {"messages": [{"peer_id": "alice", "content": "Heron is late."}]}
        with (
            stream(team["bob"]) as events,
            stream(team["bob"].on(process.other)) as others,
            begun(alice, "/sessions/room/messages", body) as post,
            begun(alice, "/sessions/room/messages", body) as other_post,
        ):
            for pid in (process.pid, *(workers if sent == signal.SIGINT else ())):  # as Ctrl-C
                os.kill(pid, sent)
            assert list(events) == list(others) == []
            assert post()[0] == other_post()[0] == 201
        assert process.wait(15) == 0
        assert not any(map(is_running, workers))


@sqlite_only
def test_every_worker_reports_the_damage_that_one_has_found(tmp_path):
    from tests.store.test_damage import corrupt, filled

    corrupt(filled(tmp_path)[0], "unread")
    with two_workers(tmp_path) as process:
        eventually(lambda: process.one.http.get("/ready").status_code == 503)
        assert "a page is corrupt" in process.other.http.get("/ready").text
