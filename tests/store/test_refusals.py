"""PostgreSQL is there, and will not do the work."""

import uuid
from pkgutil import resolve_name

import pytest
from sqlalchemy import make_url
from typer.testing import CliRunner

from sinan.cli.main import app
from sinan.errors import SetupError
from tests.memory.agents import SHARED, fetch, recall, remember
from tests.support.honcho_view import eventually
from tests.support.stores import POSTGRES, postgres_only
from tests.support.team import Team, ok, serving
from tests.support.tools import refusal

pytestmark = postgres_only


class Account:
    """A role with a database of its own, so that what is done to it reaches no other test."""

    def __init__(self, admin):
        self.admin, self.name = admin, f"test_{uuid.uuid4().hex}"
        admin.execute(f"CREATE ROLE {self.name} LOGIN PASSWORD '{self.name}'")
        admin.execute(f"CREATE DATABASE {self.name} OWNER {self.name}")
        url = make_url(POSTGRES).set(username=self.name, password=self.name, database=self.name)
        self.url = url.render_as_string(hide_password=False)

    def alter(self, how):
        self.admin.execute(f"ALTER ROLE {self.name} {how}")

    def disconnect(self):
        ending = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = %s"
        self.admin.execute(ending, [self.name])


@pytest.fixture
def account():
    import psycopg

    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        yield Account(admin)


@pytest.fixture
def team(account, tmp_path):
    with serving(tmp_path, database_url=account.url) as server:
        team = Team(server.http)
        team.session("room", "alice")
        team["alice"].say("room", "Heron is late")
        yield team


def post(team):
    body = {"messages": [{"peer_id": "alice", "content": "Heron is lost"}]}
    return team["alice"].v3("POST", "/sessions/room/messages", body)


def cause_of(answer):
    assert (answer.status_code, answer.headers.get("Retry-After")) == (503, "5")
    return answer.json()["detail"].removeprefix("The database failed: ")


def recovers(team):
    ok(post(team))
    assert sorted(team["alice"].search("Heron")) == ["Heron is late", "Heron is lost"]


def test_while_it_is_read_only_writes_get_503_and_reads_go_on(account, team):
    account.alter("SET default_transaction_read_only = on")
    account.disconnect()

    assert "read-only" in cause_of(post(team))
    assert "read-only" in refusal(team["alice"], "memory_remember", summary="Heron port -> 80")
    assert team["alice"].search("Heron") == ["Heron is late"]

    account.alter("RESET default_transaction_read_only")
    eventually(lambda: team.admin.v1("POST", "/keys", {}).is_success)
    recovers(team)


def test_while_it_is_read_only_a_peer_recalls_what_it_has_had_before(account, team):
    alice, bob = team["alice"], team["bob"]
    fetch(bob, remember(alice, "Heron port -> 80", **SHARED))
    fetch(bob, remember(alice, "Heron port -> 81", **SHARED))
    account.alter("SET default_transaction_read_only = on")
    account.disconnect()

    assert [hit["text"] for hit in recall(bob, "Heron port")["hits"]] == ["Heron port -> 81"]
    for _ in range(2):  # that it was told could not be noted
        assert "[CORRECTED]" in bob.context("Heron port")["text"]


def test_with_too_many_connections_requests_get_503(account, team):
    account.alter("CONNECTION LIMIT 0")
    account.disconnect()

    assert cause_of(post(team)) == "it has too many connections."
    assert cause_of(team.app.v1("GET", "/status")) == "it has too many connections."

    account.alter("CONNECTION LIMIT -1")
    recovers(team)


def hang(account, db):
    db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 1")
    alive = "SELECT FROM pg_stat_activity WHERE pid = %s"
    pid = db.connection.driver_connection.info.backend_pid
    eventually(lambda: not account.admin.execute(alive, [pid]).rowcount)


def fill_the_disk(account, db):
    db.exec_driver_sql("DO $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left'; END $$")


@pytest.mark.parametrize("fault", [hang, fill_the_disk])
@pytest.mark.parametrize("step", ["sinan.store.changes.take", "sinan.store.signals.collect"])
def test_a_writer_that_is_stopped_midway_gives_503(account, team, monkeypatch, fault, step):
    real = resolve_name(step)

    def faulty(db, *arguments, **options):
        fault(account, db)
        return real(db, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(step, faulty)
        assert cause_of(post(team))

    recovers(team)


@pytest.mark.parametrize("command", [["move-to-postgres"], ["keys", "reset-admin", "--yes"]])
def test_a_command_says_in_one_line_that_it_is_read_only(account, tmp_path, command):
    for url in (None, account.url):
        with serving(tmp_path, database_url=url, database_schema="sinan"):
            pass
    account.alter("SET default_transaction_read_only = on")
    settings = {"SINAN_DATABASE_URL": account.url, "SINAN_DATABASE_SCHEMA": "sinan"}

    result = CliRunner().invoke(app, [*command, "--data-dir", str(tmp_path)], env=settings)

    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert "read-only" in line


def test_while_it_is_read_only_a_server_starts_unless_its_admin_key_is_new(
    account, tmp_path, monkeypatch
):
    with serving(tmp_path, database_url=account.url) as server:
        team = Team(server.http)
    account.alter("SET default_transaction_read_only = on")

    with serving(tmp_path, database_url=account.url) as server:
        ok(team.admin.on(server).v1("GET", "/status"))
    monkeypatch.setattr("tests.support.team.ADMIN_KEY", "another-admin-key")
    with pytest.raises(SetupError, match="read-only"), serving(tmp_path, database_url=account.url):
        pass
