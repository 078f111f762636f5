"""A store that is lost, cut short or corrupt is reported, and never taken for a new one."""

import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from typer.testing import CliRunner

from sinan.cli.main import app
from sinan.errors import SetupError
from sinan.store import integrity
from sinan.store.damage import Damaged
from sinan.store.sqlite import SqliteDatabase
from tests.support.honcho_view import eventually
from tests.support.stores import postgres_only, sqlite_only
from tests.support.team import Team, ok, serving


@pytest.fixture(autouse=True)
def prompt_checks(monkeypatch):
    monkeypatch.setattr(integrity, "_POLL_SECONDS", 0.02)
    monkeypatch.setattr(integrity, "_REST", 0)


def filled(folder):
    """A closed store with a message, and a table that no request reads."""
    with serving(folder) as server:
        team = Team(server.http)
        team.app.say("room", "Heron is late.", by="alice")
        server.database.write(lambda db: db.exec_driver_sql("CREATE TABLE unread AS SELECT 1"))
    return folder / "sinan.db", team.workspace


def corrupt(path, table):
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name=?", [table]).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("sinan.db*")}


def metrics(server):
    return server.http.get("/metrics", headers={"Authorization": "Bearer for-metrics"}).text


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("sound"))


@pytest.fixture
def path(sound, tmp_path):
    shutil.copytree(sound[0].parent, tmp_path, dirs_exist_ok=True)
    return tmp_path / "sinan.db"


def emptied_by_another_program(path):
    os.truncate(path, 0)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode=WAL")


LOSSES = {
    "cut to 0 bytes": lambda path: os.truncate(path, 0),
    "cut to 1 bytes": lambda path: os.truncate(path, 1),
    "cut short": lambda path: os.truncate(path, 8192),
    r"cut to \d+ of": lambda path: os.truncate(path, path.stat().st_size - 100),
    "is gone": lambda path: path.unlink(),
    "has no tables": emptied_by_another_program,
}


@sqlite_only
@pytest.mark.parametrize("cause", LOSSES)
def test_a_lost_store_is_refused_by_every_command_and_left_as_it_is(path, cause):
    LOSSES[cause](path)
    before, place = contents(path.parent), ["--data-dir", str(path.parent)]

    with pytest.raises(SetupError, match=cause):
        SqliteDatabase(path.parent)
    for command in (["keys", "reset-admin", "--yes"], ["export", "-", "--workspace", "team"]):
        result = CliRunner().invoke(app, [*command, *place])
        assert (result.exit_code, "restore a backup" in result.stderr) == (1, True), result.stderr
    assert CliRunner().invoke(app, ["backup", str(path.with_name("copy")), *place]).exit_code == 1
    assert contents(path.parent) == before


@sqlite_only
@pytest.mark.parametrize("loss", ["cut to 0 bytes", "is gone"])
def test_the_wal_of_a_lost_store_is_kept_also_with_no_marker(path, loss):
    from sinan.cli.doctor import _check_sqlite
    from sinan.config import Settings

    path.with_name("sinan.marker").unlink()  # as release 0.1.0 left its folder
    (wal := path.with_name("sinan.db-wal")).write_bytes(b"the last commits")
    LOSSES[loss](path)

    with pytest.raises(SetupError, match=loss):
        SqliteDatabase(path.parent)
    [finding] = _check_sqlite(Settings(data_dir=path.parent))
    assert (finding.result, loss in finding.detail) == ("failed", True)
    assert wal.read_bytes() == b"the last commits"


@sqlite_only
def test_a_first_start_that_broke_off_or_is_one_of_many_gives_a_store(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("sinan.store.sqlite.migrate", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            SqliteDatabase(tmp_path)

    def start(number):
        with closing(SqliteDatabase(tmp_path)) as database:
            database.write(lambda db: db.exec_driver_sql(f"CREATE TABLE made{number} (a)"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start, range(4)))
    with closing(sqlite3.connect(tmp_path / "sinan.db")) as db:
        db.execute("SELECT * FROM made0, made1, made2, made3, workspaces")


def replace(path):
    subprocess.run(["cp", path, path.with_name("copy")], check=True)
    path.with_name("copy").rename(path)


@sqlite_only
@pytest.mark.parametrize("loss", [LOSSES["cut to 0 bytes"], LOSSES["is gone"], replace])
def test_a_store_lost_while_serving_takes_no_more_writes(sound, path, loss, caplog):
    with serving(path.parent, metrics_key="for-metrics") as server:
        team = Team(server.http, sound[1])
        team.app.say("room", "Only in the WAL.", by="alice")
        loss(path)

        with pytest.raises(Damaged):
            server.database.write(lambda _: None)
        for answer in (server.http.get("/ready"), team.app.v3("POST", "/search", {"query": "a"})):
            assert (answer.status_code, "is damaged: its file" in answer.text) == (503, True)
        assert "sinan_store_damaged 1.0" in metrics(server)
        assert "sinan_database_up 0.0" in metrics(server)

    assert "The store is damaged" in caplog.text
    assert b"Only in the WAL." in path.with_name("sinan.db-wal.saved").read_bytes()
    with pytest.raises(SetupError, match="restore a backup"):
        SqliteDatabase(path.parent)


@sqlite_only
@pytest.mark.parametrize("size", [0, 8192])
def test_a_cut_is_noticed_with_no_request(path, size):
    with serving(path.parent) as server:
        ok(server.http.get("/ready"))
        os.truncate(path, size)
        eventually(lambda: "is damaged" in server.http.get("/ready").text)


@sqlite_only
def test_a_corrupt_page_that_no_request_reads_is_found_and_the_rest_is_served(sound, path):
    corrupt(path, "unread")
    with serving(path.parent, metrics_key="for-metrics") as server:
        eventually(lambda: server.http.get("/ready").status_code == 503)

        team = Team(server.http, sound[1])
        assert "a page is corrupt" in server.http.get("/ready").text
        assert "is damaged" in ok(team.app.v1("GET", "/status"))["health"]
        assert "sinan_store_damaged 1.0" in metrics(server)
        assert team.app.search("Heron") == ["Heron is late."]


@sqlite_only
@pytest.mark.parametrize("in_text", [False, True])
def test_a_request_that_meets_a_corrupt_page_is_told_so(sound, path, in_text, monkeypatch, caplog):
    monkeypatch.setattr(integrity, "_POLL_SECONDS", 60)
    if in_text:
        path.write_bytes(path.read_bytes().replace(b"Heron is late.", b"Heron is lat\xff."))
    else:
        corrupt(path, "records")
    with serving(path.parent) as server:
        answer = Team(server.http, sound[1]).app.v3("POST", "/search", {"query": "Heron"})

        assert (answer.status_code, "a page is corrupt" in answer.text) == (503, True)
        assert server.http.get("/ready").status_code == 503
        assert "Heron" not in answer.text + caplog.text


@postgres_only
def test_corruption_that_postgres_reports_is_passed_on(tmp_path):
    fault = "DO $$ BEGIN RAISE EXCEPTION 'invalid page' USING ERRCODE = 'XX001'; END $$"
    with serving(tmp_path, metrics_key="for-metrics") as server:
        with pytest.raises(Damaged), server.database.read() as db:
            db.exec_driver_sql(fault)

        assert "a table is corrupt" in server.http.get("/ready").text
        assert "sinan_store_damaged 1.0" in metrics(server)
