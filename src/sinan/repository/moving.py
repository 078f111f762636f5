"""Copies a whole SQLite store into an unused PostgreSQL one: all of it, or nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, Table, create_engine, func, insert, select, text
from sqlalchemy.exc import OperationalError

from sinan.errors import SetupError
from sinan.repository.tables import records
from sinan.store import changes, fulltext, journal, tables
from sinan.store.database import Database
from sinan.store.hiding import with_hidden
from sinan.store.sqlite import SqliteDatabase
from sinan.store.sqlite_file import FILE_NAME, holds_store

_ROWS_AT_ONCE = 2000
_TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.scrubs]
_LAST_ID = text("SELECT seq FROM sqlite_sequence WHERE name = :table")
_SEQUENCE = text("SELECT pg_get_serial_sequence(:table, 'id')")

#: Given the rows copied so far, and how many there are.
Progress = Callable[[int, int], None]


def move(folder: Path, target: Database, progress: Progress) -> int:
    """Returns the number of records. The SQLite file stays as it is."""
    if not holds_store(folder):
        raise SetupError(f"There is no store in {folder}. Name its folder with --data-dir.")
    SqliteDatabase(folder).close()  # which migrates it
    with _alone_in(folder / FILE_NAME) as source:
        target.write(lambda db: _copy(source, db, progress))
        return _count(source, records)


@contextmanager
def _alone_in(path: Path) -> Iterator[Connection]:
    """A server that went on writing to the file would acknowledge what is then left behind."""
    url = URL.create("sqlite", database=str(path))
    arguments = {"isolation_level": None, "timeout": 0, "check_same_thread": False}
    engine = create_engine(url, connect_args=arguments, poolclass=NullPool)
    try:
        with engine.connect() as source:
            try:
                source.exec_driver_sql("PRAGMA locking_mode=EXCLUSIVE")
                source.exec_driver_sql("BEGIN EXCLUSIVE")
            except OperationalError:
                raise SetupError(f"{path} is in use. Stop the server first.") from None
            yield source
    finally:
        engine.dispose()  # which closes the journal's file


def _copy(source: Connection, db: Connection, progress: Progress) -> None:
    if _count(db, tables.workspaces):
        raise SetupError("The PostgreSQL store already has workspaces. Nothing was changed.")
    if deleted := _count(db, tables.upstream_workspaces):  # each stays until Honcho has forgotten
        raise SetupError(
            f"The PostgreSQL store has yet to purge {deleted} deleted workspace(s) from Honcho. "
            "Run a server on it with honcho.url set until that is done, and move to another "
            "database_schema. Nothing was changed."
        )
    # A replica's caches would take a moved workspace for the deleted one that had its id.
    ids = db.scalar(_SEQUENCE, {"table": tables.workspaces.name})
    if db.exec_driver_sql(f"SELECT is_called OR last_value > 1 FROM {ids}").scalar():
        raise SetupError(
            "The PostgreSQL store has had workspaces. Stop its servers and drop its schema, or "
            "move to another database_schema. Nothing was changed."
        )
    for table in reversed(_TABLES):  # a server that was started on it has made an admin key
        db.execute(table.delete())
    done, total = 0, sum(_count(source, table) for table in _TABLES)
    for table in _TABLES:
        for rows in source.execute(select(with_hidden(table))).mappings().partitions(_ROWS_AT_ONCE):
            db.execute(insert(table), [dict(row) for row in rows])
            if table is records:
                for id_ in {row["workspace_id"] for row in rows}:
                    own = (row for row in rows if changes.workspace_of(row["id"]) == id_)
                    fulltext.add(db, id_, [(row["id"], row["terms"]) for row in own])
            progress(done := done + len(rows), total)
        if (column := table.autoincrement_column) is not None:
            # Ids that were once given out stay used: a rule may still name them.
            given = source.scalar(_LAST_ID, {"table": table.name})
            if last := given or source.scalar(select(func.max(column))):
                sequence = db.scalar(_SEQUENCE, {"table": table.name})
                # Unlike setval, this is undone if the move fails.
                db.exec_driver_sql(f"ALTER SEQUENCE {sequence} RESTART WITH {last + 1:d}")
    journal.move(source, db)


def _count(db: Connection, table: Table) -> int:
    return db.execute(select(func.count()).select_from(with_hidden(table))).scalar_one()
