from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sinan.errors import SetupError
from sinan.store.sqlite import SqliteDatabase
from sinan.store.tables import metadata
from tests.support.stores import database_in
from tests.support.team import Team, serving


def test_the_migrations_make_the_tables_that_the_code_declares(tmp_path):
    def is_ours(name, kind, _parents):
        return kind != "table" or not name.startswith(("postings", "occurrences"))

    with closing(database_in(tmp_path)) as database, database.read() as db:
        context = MigrationContext.configure(db, opts={"include_name": is_ours})
        assert compare_metadata(context, metadata) == []


def test_commits_are_durable(tmp_path):
    with closing(SqliteDatabase(tmp_path)) as database:
        pragmas = database.write(
            lambda db: [
                db.exec_driver_sql(f"PRAGMA {name}").scalar()
                for name in ("journal_mode", "synchronous")
            ]
        )

    assert pragmas == ["wal", 2]


def migrate_as_a_newer_release(folder):
    with closing(database_in(folder)) as database:
        database.write(
            lambda db: db.exec_driver_sql("UPDATE alembic_version SET version_num='9999'")
        )


def test_a_server_that_a_newer_release_overtakes_reads_and_writes_no_more(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        team.app.say("room", "Heron is late", by="alice")

        migrate_as_a_newer_release(tmp_path)

        for answer in (
            team.app.v3("POST", "/search", {"query": "Heron"}),
            team.app.v3("POST", "/sessions", {"id": "other"}),
            team.app.v1("GET", "/no-such-route"),
        ):
            assert answer.status_code == 503
            assert "format 9999, from a newer release" in answer.json()["detail"]


def test_a_store_from_a_newer_release_is_refused(tmp_path):
    migrate_as_a_newer_release(tmp_path)

    with pytest.raises(SetupError, match="format 9999, from a newer release"):
        database_in(tmp_path)


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (tmp_path / "sinan.db").write_text("someone's notes " * 100)

    with pytest.raises(SetupError, match="file is not a database"):
        SqliteDatabase(tmp_path)
    assert (tmp_path / "sinan.db").read_text() == "someone's notes " * 100


def test_the_folder_may_have_any_name(tmp_path):
    with closing(SqliteDatabase(tmp_path / "100% 数据?#")) as database:
        assert database.path.stat().st_size > 0
