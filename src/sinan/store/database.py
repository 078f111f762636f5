"""The SQLite file, and transactions on it."""

import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from sinan.errors import SetupError
from sinan.store import documents
from sinan.store.columns import to_json
from sinan.store.migrate import migrate
from sinan.store.writer import Writer

T = TypeVar("T")

FILE_NAME = "sinan.db"
# How long a write waits for another process, such as a command run beside the server.
_LOCK_WAIT_SECONDS = 60


class Database:
    """Opens the store in `folder`, creating or migrating it first."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"isolation_level": None, "timeout": _LOCK_WAIT_SECONDS},
            pool_size=16,
            max_overflow=-1,
            pool_use_lifo=True,
            json_serializer=to_json,
            hide_parameters=True,  # or a logged error would hold record text
        )
        event.listen(self.engine, "connect", _prepare)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with self.engine.connect() as db:
                migrate(db)
        except (OSError, DBAPIError) as error:
            self.engine.dispose()
            cause = error.orig if isinstance(error, DBAPIError) else error.strerror
            raise SetupError(f"Cannot open the store at {self.path}: {cause}.") from None
        self.writer = Writer(self.engine)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which holds every write acknowledged before it began."""
        with self.engine.connect() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    def submit(self, job: Callable[[Connection], T]) -> Future[T]:
        """Runs `job` atomically. The future resolves once its changes are on disk."""
        return self.writer.submit(job)

    def write(self, job: Callable[[Connection], T]) -> T:
        return self.submit(job).result()

    def close(self) -> None:
        self.writer.close()
        self.engine.dispose()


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
