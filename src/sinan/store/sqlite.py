"""The store as one SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from sinan.errors import SetupError, Unavailable
from sinan.store import documents
from sinan.store.database import ENGINE_OPTIONS, LOCK_WAIT_SECONDS, Database, Lease, Writer
from sinan.store.migrate import migrate

FILE_NAME = "sinan.db"


class SqliteDatabase(Database):
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            pool_size=16,
            max_overflow=-1,
            **ENGINE_OPTIONS,
        )
        event.listen(engine, "connect", _prepare)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with engine.connect() as db:
                _begin_writing(db)
                migrate(db)
                db.commit()
        except (OSError, DBAPIError) as error:
            engine.dispose()
            cause = error.orig if isinstance(error, DBAPIError) else error.strerror
            raise SetupError(f"Cannot open the store at {self.path}: {cause}.") from None
        super().__init__(engine, Writer(engine, lambda db, _: _begin_writing(db)), str(self.path))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    def lease(self, job: str) -> Lease:
        return _FileLease(self.path.with_name(f"{job}.lock"))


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


def _prepare(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in (
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "secure_delete=ON",
        "journal_size_limit=67108864",
    ):
        connection.execute(f"PRAGMA {pragma}")
    documents.register(connection)
