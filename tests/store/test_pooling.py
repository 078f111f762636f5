"""PostgreSQL behind PgBouncer, and pools that have no connection left."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import make_url, text

from sinan.cli.doctor import Result, run_checks
from sinan.config import Settings
from sinan.errors import SetupError
from sinan.store.opening import open_database
from tests.memory.agents import SHARED, fetch, remember
from tests.support.events import stream
from tests.support.honcho_view import eventually
from tests.support.pgbouncer import needs_pgbouncer, pgbouncer
from tests.support.stores import POSTGRES, postgres_only, store_settings
from tests.support.team import Team, serving

pytestmark = postgres_only
psycopg = pytest.importorskip("psycopg")


def through(url):
    return {"database_url": url, "database_direct_url": POSTGRES}


def client_of(url):
    return psycopg.connect(url, autocommit=True, prepare_threshold=None)


def take_all(stack, url, count):
    """Other clients of the pooler, each in a transaction, so on a server connection of its own."""
    clients = [stack.enter_context(client_of(url)) for _ in range(count)]
    for client in clients:
        client.execute("BEGIN")
    return clients


def states(url, count):
    """All that a client could find on the pool's server connections."""
    queries = (
        "SELECT name, setting FROM pg_settings WHERE source != 'default'",
        "SELECT name FROM pg_prepared_statements",
        "SELECT pg_listening_channels()",
        "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()",
    )
    with ExitStack() as stack:
        clients = take_all(stack, url, count)
        return {row for client in clients for query in queries for row in client.execute(query)}


def work_on(*servers):
    """Writes, reads that journal, and a correction that a stream on the last server hears."""
    team = Team(servers[0].http)
    team.session("room", "alice", "bob")
    alices, bob = [team["alice"].on(server) for server in servers], team["bob"].on(servers[-1])

    def work(turn):
        alices[turn % len(alices)].say("room", f"Heron {turn}")
        return f"Heron {turn}" in bob.search("Heron", limit=100)

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(work, range(32)))
    fetch(bob, remember(alices[0], "Orion port -> 80", **SHARED))
    with stream(bob) as events:
        remember(alices[0], "Orion port -> 81", **SHARED)
        assert next(events)["type"] == "corrected"


def refusal_of(folder, monkeypatch, **urls):
    """What the start says, which the doctor must say too."""
    with pytest.raises(SetupError) as refusal, serving(folder, **urls):
        pass
    for name, url in urls.items():
        monkeypatch.setenv(f"SINAN_{name.upper()}", url)
    checks = run_checks(None, folder, None, None, None)
    finding = next(each for each in checks if each.check == "database")
    assert finding.result is Result.FAILED
    assert finding.detail in " ".join(str(refusal.value).split())
    return str(refusal.value)


@needs_pgbouncer
def test_two_replicas_work_in_transaction_mode_and_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("sinan.api.native.inbox._KEEPALIVE_SECONDS", 600)
    with pgbouncer("transaction", default_pool_size=3, server_round_robin=1) as url:
        before = states(url, 3)
        with serving(tmp_path, **through(url)) as one, serving(tmp_path, **through(url)) as other:
            work_on(one, other)
            with ExitStack() as stack:
                first, second = one.database.lease("job"), other.database.lease("job")
                stack.callback(first.release)
                stack.callback(second.release)
                assert (first.hold(), second.hold()) == (True, False)
                one.database.write(first.require)
        assert states(url, 3) - before == set()


@needs_pgbouncer
def test_session_mode_needs_no_direct_url(tmp_path):
    with pgbouncer("session") as url, serving(tmp_path, database_url=url) as server:
        work_on(server)


@needs_pgbouncer
@pytest.mark.parametrize(("servers", "round_robin"), [(1, 0), (3, 0), (2, 1), (4, 1)])
def test_transaction_mode_alone_is_refused(tmp_path, monkeypatch, servers, round_robin):
    with pgbouncer("transaction", default_pool_size=servers, server_round_robin=round_robin) as url:
        before = states(url, servers)
        assert "Set database_direct_url" in refusal_of(tmp_path, monkeypatch, database_url=url)
        both = refusal_of(tmp_path, monkeypatch, database_url=url, database_direct_url=url)
        assert "database_direct_url leads to a pooler in transaction mode" in both
        assert states(url, servers) == before


@needs_pgbouncer
def test_statement_mode_is_refused(tmp_path, monkeypatch):
    with pgbouncer("statement") as url:
        assert "statement pooling" in refusal_of(tmp_path, monkeypatch, **through(url))


@pytest.mark.parametrize(("exists", "cause"), [(True, "different databases"), (False, "not exist")])
def test_a_direct_url_that_leads_elsewhere_is_refused(tmp_path, monkeypatch, exists, cause):
    database = store_settings(tmp_path)["database_schema"]
    if exists:
        with client_of(POSTGRES) as admin:
            admin.execute(f"CREATE DATABASE {database}")
    url = make_url(POSTGRES).set(database=database).render_as_string(hide_password=False)
    said = refusal_of(tmp_path, monkeypatch, database_url=POSTGRES, database_direct_url=url)
    assert cause in said
    assert "database_direct_url" in said


def refused_then_served(team, exhaustion, cause):
    """More requests than there are threads, and each gets its answer while the pool is empty."""
    body = {"messages": [{"peer_id": "alice", "content": "Heron"}]}
    calls = [("/sessions/room/messages", body), ("/search", {"query": "Heron"})] * 20
    alice = team["alice"]
    with exhaustion, ThreadPoolExecutor(len(calls)) as threads:
        answers = list(threads.map(lambda call: alice.v3("POST", *call), calls))
    assert {(each.status_code, each.headers["Retry-After"]) for each in answers} == {(503, "5")}
    assert all(cause in each.json()["detail"] for each in answers)
    eventually(lambda: alice.v3("POST", *calls[0]).is_success)
    assert alice.search("Heron") == ["Heron"]


def test_an_exhausted_pool_gives_503(tmp_path):
    with serving(tmp_path, database_pool_size=2) as server, ExitStack() as taken:
        work_on(server)
        team = Team(server.http)
        team.session("room", "alice")
        team["alice"].search("Heron")
        for _ in range(2):
            taken.enter_context(server.database.read())
        refused_then_served(team, taken, "database_pool_size")


@needs_pgbouncer
def test_an_exhausted_pooler_gives_503(tmp_path):
    with (
        pgbouncer("transaction", default_pool_size=2, query_wait_timeout=0) as url,
        serving(tmp_path, **through(url)) as server,
        ExitStack() as taken,
    ):
        team = Team(server.http)
        team.session("room", "alice")
        team["alice"].search("Heron")
        take_all(taken, url, 2)
        refused_then_served(team, taken, "pooler has no connection to spare")


def test_a_write_is_durable_whatever_the_servers_default(tmp_path):
    place = store_settings(tmp_path)
    place["database_url"] += "&options=-csynchronous_commit%3Doff"
    with closing(open_database(Settings(**place))) as database:
        assert database.write(lambda db: db.scalar(text("SHOW synchronous_commit"))) == "on"
