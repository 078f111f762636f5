"""Where a read stores what follows from it, without waiting for the write lock.

An entry survives `kill -9` once it is appended, every process sees it at once, and one committed
write takes it exactly once. On PostgreSQL the journal is a table. SQLite has one write lock for a
file, so there it is a second file, which is not synced: the store keeps the number of the last
entry that it took, and `tidy` deletes entries some time after that.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, bindparam, delete, event, func, insert, select, update

from sinan.errors import Unavailable
from sinan.store.columns import among, on_sqlite
from sinan.store.prepared import Prepared
from sinan.store.tables import journal, journal_progress, workspaces

log = logging.getLogger(__name__)

FILE_NAME = "reads.db"
#: The `peer_id` of an entry whose peer had no id yet.
NO_PEER = 0
#: The execution option of a PostgreSQL engine that holds the SQL to begin a write with no lock.
BEGIN_WRITING = "sinan_begin_writing"
# An entry stays in the file this long after it was taken, for reads whose snapshot is older.
_KEPT_SECONDS = 15.0
_LOCK_WAIT_SECONDS = 10

_progress = journal_progress.c
_ITS_PROGRESS = _progress.workspace_id == bindparam("workspace")
_APPLIED = Prepared(select(_progress.applied).where(_ITS_PROGRESS))
_REVISION = Prepared(select(_progress.revision).where(_ITS_PROGRESS))
_ADVANCE = Prepared(
    update(journal_progress).where(_ITS_PROGRESS).values(applied=bindparam("through"))
)
_REVISE = update(journal_progress).where(_ITS_PROGRESS).values(revision=_progress.revision + 1)
_EXISTING = (
    select(workspaces.c.id, func.coalesce(_progress.applied, 0))
    .outerjoin(journal_progress)
    .where(among(workspaces.c.id, "ids"))
)

_OF_WORKSPACE = journal.c.workspace_id == bindparam("workspace")
_ROWS = select(journal.c.id, journal.c.peer_id, journal.c.entry).where(_OF_WORKSPACE)
_OLDEST = _ROWS.order_by(journal.c.id).limit(bindparam("most"))
_OF_PEER = _ROWS.where(
    (journal.c.peer_id == bindparam("peer")) | (journal.c.peer_id == NO_PEER)
).order_by(journal.c.id)
_REMOVE = delete(journal).where(among(journal.c.id, "ids"))
_ADD = insert(journal)
_ADD_UNSYNCED = _ADD.returning(func.set_config("synchronous_commit", "off", True))

_SCHEMA = """
PRAGMA page_size=1024;
PRAGMA journal_mode=WAL;
PRAGMA synchronous=NORMAL;
PRAGMA wal_autocheckpoint=0;
CREATE TABLE IF NOT EXISTS journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL,
    peer_id INTEGER NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_workspace ON journal (workspace_id, id, peer_id);
"""
_AFTER = "SELECT id, peer_id, entry FROM journal WHERE workspace_id = ? AND id > ?"


class Row(NamedTuple):
    id: int
    peer_id: int
    entry: str


def append(db: Connection, workspace_id: int, peer_id: int, entry: str, *, sync: bool) -> None:
    """The last use of a read's snapshot, which it may end. Only PostgreSQL heeds `sync`."""
    if on_sqlite(db):
        _file_of(db).append(db, workspace_id, peer_id, entry)
    else:
        row = {"workspace_id": workspace_id, "peer_id": peer_id, "entry": entry}
        with _after_snapshot(db):
            db.execute(_ADD if sync else _ADD_UNSYNCED, row)


@contextmanager
def _after_snapshot(db: Connection) -> Iterator[None]:
    """Ends a read on PostgreSQL and begins a write in one step, so a pooler keeps its place."""
    db.exec_driver_sql(f"COMMIT; {db.get_execution_options()[BEGIN_WRITING]}")
    yield
    db.commit()


def waiting_for(db: Connection, workspace_id: int, peer_id: int) -> list[Row]:
    """The entries of this peer and of `NO_PEER` that the snapshot has not taken, oldest first."""
    if not on_sqlite(db):
        return [Row(*r) for r in db.execute(_OF_PEER, {"workspace": workspace_id, "peer": peer_id})]
    query = f"{_AFTER} AND peer_id IN (?, ?) ORDER BY id"
    return _file_of(db).untaken(db, workspace_id, query, peer_id, NO_PEER)


def oldest(db: Connection, workspace_id: int, most: int) -> list[Row]:
    """Of the entries that the snapshot has not taken."""
    if not on_sqlite(db):
        return [Row(*r) for r in db.execute(_OLDEST, {"workspace": workspace_id, "most": most})]
    return _file_of(db).untaken(db, workspace_id, f"{_AFTER} ORDER BY id LIMIT ?", most)


def take(db: Connection, workspace_id: int, most: int) -> list[Row]:
    """Within a write: the oldest entries. If it commits, no other write gets them."""
    if rows := oldest(db, workspace_id, most):
        if not on_sqlite(db):
            db.execute(_REMOVE, {"ids": [row.id for row in rows]})
        elif not _ADVANCE.run(db, {"workspace": workspace_id, "through": rows[-1].id}):
            db.execute(
                insert(journal_progress).values(workspace_id=workspace_id, applied=rows[-1].id)
            )
    return rows


def revision(db: Connection, workspace_id: int) -> int:
    """While this stays the same, an entry means what it did when its read was made."""
    return _REVISION.scalar(db, {"workspace": workspace_id}) or 0


def revise(db: Connection, workspace_id: int) -> None:
    if not db.execute(_REVISE, {"workspace": workspace_id}).rowcount:
        db.execute(insert(journal_progress).values(workspace_id=workspace_id, revision=1))


def workspaces_waiting(db: Connection) -> list[int]:
    """Those that have entries to take."""
    if on_sqlite(db):
        last = _file_of(db).last_entries()
        return [id_ for id_, applied in _applied(db, list(last)).items() if last[id_] > applied]
    return list(_applied(db, db.scalars(select(journal.c.workspace_id).distinct()).all()))


def tidy(db: Connection) -> None:
    """Deletes the entries that were taken a while ago, and those of deleted workspaces.

    It must be the only use of a read's snapshot.
    """
    if on_sqlite(db):
        _file_of(db).tidy(db)
        return
    named = db.scalars(select(journal.c.workspace_id).distinct()).all()
    if deleted := set(named) - _applied(db, named).keys():
        with _after_snapshot(db):
            db.execute(delete(journal).where(among(journal.c.workspace_id, deleted)))


def move(source: Connection, target: Connection) -> None:
    """Copies the entries that are waiting in a SQLite store to its copy in PostgreSQL."""
    for id_ in workspaces_waiting(source):
        rows = oldest(source, id_, most=-1)
        target.execute(
            _ADD, [{"workspace_id": id_, "peer_id": r.peer_id, "entry": r.entry} for r in rows]
        )


def _applied(db: Connection, workspace_ids: Sequence[int]) -> dict[int, int]:
    """For those that exist, the number of the last entry taken from the file."""
    return dict(db.execute(_EXISTING, {"ids": workspace_ids}).all()) if workspace_ids else {}


class _File:
    """Only a server makes the file. To a command that finds none, the journal is empty."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._is_numbered = False
        self._taken: dict[int, int] = {}
        self._tidy_at = 0.0

    def append(self, db: Connection, workspace_id: int, peer_id: int, entry: str) -> None:
        with self._opened() as file:
            if not self._is_numbered:
                # After a restore or a power cut, the store has taken higher numbers than these.
                last = db.scalar(select(func.max(_progress.applied))) or 0
                file.execute("INSERT OR IGNORE INTO journal VALUES (?, 0, 0, '')", [last])
                self._is_numbered = True
            file.execute(
                "INSERT INTO journal VALUES (NULL, ?, ?, ?)", [workspace_id, peer_id, entry]
            )

    def untaken(self, db: Connection, workspace_id: int, query: str, *values: int) -> list[Row]:
        if not self._exists():
            return []
        applied = _APPLIED.scalar(db, {"workspace": workspace_id}) or 0
        with self._opened() as file:
            found = file.execute(query, [workspace_id, applied, *values]).fetchall()
        return list(map(Row._make, found))

    def last_entries(self) -> dict[int, int]:
        if not self._exists():
            return {}
        with self._opened() as file:
            return dict(file.execute("SELECT workspace_id, max(id) FROM journal GROUP BY 1"))

    def tidy(self, db: Connection) -> None:
        if time.monotonic() < self._tidy_at:
            return
        with self._opened():  # so that no read has to make the file
            self._tidy_at = time.monotonic() + _KEPT_SECONDS
        # Before the snapshot begins, so that a workspace which it lacks is a deleted one.
        last = self.last_entries()
        applied = _applied(db, list(last))
        done, self._taken = self._taken, last | applied
        # With a connection of its own, so that reads do not wait while it syncs.
        with self._faults(), closing(self._connect()) as file:
            file.execute("PRAGMA secure_delete=ON")
            file.executemany("DELETE FROM journal WHERE workspace_id = ? AND id <= ?", done.items())
            file.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            file.execute("PRAGMA busy_timeout=100")
            file.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()

    def close(self, _engine: Engine) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _exists(self) -> bool:
        return self._connection is not None or self._path.exists()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._faults():
            if self._connection is None:
                if not self._path.exists():
                    self._path.touch(mode=0o600)
                self._connection = self._connect()
            yield self._connection

    def _connect(self) -> sqlite3.Connection:
        file = sqlite3.connect(
            self._path, _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                file.executescript(_SCHEMA)
                return file
            except sqlite3.Error as error:
                # SQLite does not wait for another process that is also changing to WAL mode.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    file.close()
                    raise
            time.sleep(0.01)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            log.error("The journal of reads at %s failed: %s", self._path, cause)
            raise Unavailable(f"The journal of reads, {FILE_NAME}, failed: {cause}.") from None


_files: WeakKeyDictionary[Engine, _File] = WeakKeyDictionary()
_files_lock = threading.Lock()


def _file_of(db: Connection) -> _File:
    with _files_lock:
        if (file := _files.get(db.engine)) is None:
            file = _files[db.engine] = _File(
                Path(db.engine.url.database or "").with_name(FILE_NAME)
            )
            event.listen(db.engine, "engine_disposed", file.close)
        return file
