"""The background job that looks for damage in a SQLite store before a request meets it."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sinan.store import sqlite_file
from sinan.store.damage import Damaged
from sinan.store.sqlite import SqliteDatabase

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_CHECK_EVERY_SECONDS = 3600.0
# After a table the job rests this many times as long as it worked.
_REST = 20
# SQLite cannot be interrupted within a table, and a shutdown does not wait for a large one.
_STOP_SECONDS = 2.0
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"


@contextmanager
def checking(database: SqliteDatabase, *, pages: bool) -> Iterator[None]:
    """Looks at the file every second. With `pages`, also reads all of it now and then."""
    checker = _Checker(database)
    threads = [
        threading.Thread(target=job, name="sinan-integrity", daemon=True)
        for job in (checker.watch_file, checker.watch_pages)[: 1 + pages]
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        checker.stopping.set()
        for thread in threads:
            thread.join(_STOP_SECONDS)


class _Checker:
    def __init__(self, database: SqliteDatabase) -> None:
        self._database = database
        self._pages_due = -math.inf
        self.stopping = threading.Event()

    def watch_file(self) -> None:
        database = self._database
        size = sqlite_file.size_of(database.path)
        while not (self.stopping.wait(_POLL_SECONDS) or database.damage.total):
            with self._noting_faults():
                database.require_file()
                before, size = size, sqlite_file.size_of(database.path)
                if size < before:  # by VACUUM, or by a cut
                    self._pages_due = -math.inf
                    with closing(database.connect(prepare=False)) as db:
                        if cause := sqlite_file.shortfall(database.path, db):
                            raise database.lost(cause)

    def watch_pages(self) -> None:
        while not (self.stopping.wait(_POLL_SECONDS) or self._database.damage.cause):
            if time.monotonic() >= self._pages_due:
                self._pages_due = time.monotonic() + _CHECK_EVERY_SECONDS
                with self._noting_faults():
                    self._check_pages()

    def _check_pages(self) -> None:
        """One table at a time: a long snapshot would keep the WAL from being emptied."""
        # A new connection, since one from the pool would check its cache instead of the disk.
        with closing(self._database.connect()) as db:
            # The list of free pages is checked with sqlite_master.
            for (table,) in [("sqlite_master",), *db.execute(_TABLES)]:
                began = time.monotonic()
                if db.execute(f'PRAGMA quick_check("{table}")').fetchmany(1) != [("ok",)]:
                    raise self._database.damage.found(f"a page is corrupt (in table {table})")
                if self.stopping.wait(_REST * (time.monotonic() - began)):
                    return

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            with suppress(Damaged):  # it has been reported
                yield
        except (sqlite3.Error, OSError) as error:
            if cause := sqlite_file.corruption(error):
                self._database.damage.found(cause)
            else:
                log.exception("Checking the store failed, and will be tried again")
