"""The store as one SQLite file, which any number of processes on one machine may share."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from sinan.errors import SetupError, Unavailable
from sinan.store import documents, sqlite_file
from sinan.store.damage import Damaged
from sinan.store.database import ENGINE_OPTIONS, LOCK_WAIT_SECONDS, Database, Lease, Writer
from sinan.store.migrate import migrate
from sinan.store.pipe_relay import PipeRelay
from sinan.store.prepared import AS_ERROR
from sinan.store.write_turns import write_turn

# A signal between processes: someone waits, or has just waited, for a write that is no chore.
_ASKED = "asked"


class SqliteDatabase(Database):
    def __init__(self, folder: Path) -> None:
        """Raises SetupError if the folder has held a store that is now lost or cut short."""
        self.path = folder / sqlite_file.FILE_NAME
        self._processes = folder / "processes"
        self._relay = PipeRelay(self._processes)
        try:
            sqlite_file.create_if_new(self.path, _build)
            self._inode = self.path.stat().st_ino
            self._open()
        except (OSError, sqlite3.Error, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            if damage := sqlite_file.corruption(cause):
                raise sqlite_file.refusal(self.path, damage) from None
            said = getattr(cause, "strerror", None) or cause
            raise SetupError(f"Cannot open the store at {self.path}: {said}.") from None
        sqlite_file.mark(self.path)
        engine = _engine(self.path, self.connect, pool_size=16, max_overflow=-1)
        event.listen(engine, "handle_error", lambda met: self._as_damage(met.original_exception))
        engine.update_execution_options(**{AS_ERROR: self._as_error})
        super().__init__(engine, Writer(engine, lambda db, _: _begin_writing(db)), str(self.path))
        self._told_of_asking = self.writer.last_asked
        self.writer.turn, self.writer.committed = self._own_turn, self._tell_others
        self._relay.start(self._hear)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        if self.damage.total:
            self.require_file()
        with self.engine.connect() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    def lease(self, job: str) -> Lease:
        return _FileLease(self.path.with_name(f"{job}.lock"))

    def close(self) -> None:
        with suppress(Damaged, OSError):
            self.require_file()  # which saves the WAL of a file that has just been lost
        super().close()
        self._relay.stop()

    def connect(self, *, prepare: bool = True) -> sqlite3.Connection:
        """A connection outside the pool."""
        self.require_file()
        return _connect(self.path, prepare=prepare)

    def turn(self) -> AbstractContextManager[None]:
        """For work that takes SQLite's write lock on a connection of its own."""
        return write_turn(self._processes)

    def require_file(self) -> None:
        """Open connections would go on writing to a file that is gone, and acknowledging it."""
        known = self.damage.cause if self.damage.total else None
        if cause := known or sqlite_file.loss(self.path, self._inode):
            raise self.lost(cause)

    def lost(self, cause: str) -> Damaged:
        if not self.damage.total:
            sqlite_file.save_wal(self.path)
        return self.damage.found(cause, total=True)

    def _open(self) -> None:
        """Checks that the file is whole, and migrates it."""
        with closing(_connect(self.path, prepare=False)) as connection:
            if cause := sqlite_file.shortfall(self.path, connection):
                sqlite_file.save_wal(self.path)
                raise sqlite_file.refusal(self.path, cause)
            with write_turn(self._processes):
                _prepare(connection)
                _migrate(self.path, connection)

    def _as_error(self, error: sqlite3.Error, sql: str) -> Exception:
        """What SQLAlchemy would have raised."""
        return self._as_damage(error) or DBAPIError.instance(sql, None, error, sqlite3.Error)

    def _as_damage(self, error: BaseException) -> Damaged | None:
        cause = sqlite_file.corruption(error)
        if cause is None:
            return None
        try:
            self.require_file()
        except Damaged as lost:
            return lost
        return self.damage.found(cause)

    def _own_turn(self) -> AbstractContextManager[None]:
        self.require_file()
        return nullcontext() if self._relay.alone else write_turn(self._processes, self._remind)

    def _remind(self) -> None:
        """While another process has the turn: its VACUUM gives way to a write that is no chore."""
        if self.writer.last_asked != self._told_of_asking:
            self._tell_others(set())

    def _tell_others(self, topics: set[str]) -> None:
        asked, self._told_of_asking = self._told_of_asking, self.writer.last_asked
        self._relay.send(topics if asked == self._told_of_asking else {_ASKED, *topics})

    def _hear(self, topics: set[str]) -> None:
        if _ASKED in topics:
            self._told_of_asking = self.writer.last_asked = time.monotonic()
        self.writer.notify(topics - {_ASKED})


class _FileLease(Lease):
    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path, blocking=False, thread_local=False)

    def hold(self) -> bool:
        if not self._lock.is_locked:
            with suppress(Timeout):
                self._lock.acquire()
        return self._lock.is_locked

    def require(self, db: Connection) -> None:
        if not self._lock.is_locked:
            raise Unavailable("This work has passed to another process.")

    def release(self) -> None:
        self._lock.release()


def _begin_writing(db: Connection) -> None:
    db.exec_driver_sql("BEGIN IMMEDIATE")


def _engine(path: Path, connect: Callable[[], sqlite3.Connection], **pool: int) -> Engine:
    url = URL.create("sqlite", database=str(path))
    return create_engine(url, creator=connect, **pool, **ENGINE_OPTIONS)


def _migrate(path: Path, connection: sqlite3.Connection) -> None:
    with _engine(path, lambda: connection).connect() as db:
        _begin_writing(db)
        migrate(db)
        db.commit()


def _build(draft: Path) -> None:
    with closing(_connect(draft, prepare=False)) as connection:
        documents.register(connection)
        _migrate(draft, connection)
        connection.execute("PRAGMA journal_mode=WAL")  # last, so that the file alone holds it all


def _connect(path: Path, *, prepare: bool = True) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=rw",  # which never creates the file
        uri=True,
        isolation_level=None,  # the driver leaves BEGIN to us
        timeout=LOCK_WAIT_SECONDS,
        check_same_thread=False,
    )
    if prepare:
        _prepare(connection)
    return connection


def _prepare(connection: sqlite3.Connection) -> None:
    for pragma in (
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "secure_delete=ON",
        "journal_size_limit=67108864",
    ):
        connection.execute(f"PRAGMA {pragma}")
    documents.register(connection)
