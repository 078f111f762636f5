"""Removes deleted text from the database's files: the index, unused parts of pages, and the WAL.

A deletion leaves a row in `scrubs`, so the job survives a crash. Of the processes that share a
store, one does it. It has two stages.

1. Merge the index in small steps between other writes, and empty the WAL. With `secure_delete`
   that removes all but the odd copy left behind where SQLite once moved a row between pages.
2. VACUUM, which removes those too but keeps writers out while it runs. A small store is vacuumed
   at once. A large one is vacuumed when writes pause, and gives way as soon as one arrives.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from sqlalchemy import Connection, delete, func, insert, select

from sinan.store import fts5
from sinan.store.columns import on_sqlite
from sinan.store.sqlite import SqliteDatabase
from sinan.store.tables import scrubs

log = logging.getLogger(__name__)

SMALL_STORE_BYTES = 64 * 2**20
_MERGE_PAGES = 100
_POLL_SECONDS = 1.0
_QUIET_SECONDS = 10.0
# After a scrub the job rests this many times as long as it worked.
_REST = 10


def request(db: Connection, workspace_id: int, records: int) -> None:
    if on_sqlite(db):  # PostgreSQL's files are out of a client's reach
        db.execute(insert(scrubs).values(workspace_id=workspace_id, records=records))


def pending(db: Connection, workspace_id: int) -> int:
    total = select(func.sum(scrubs.c.records)).where(scrubs.c.workspace_id == workspace_id)
    return int(db.scalar(total) or 0)


class Scrubber:
    def __init__(self, database: SqliteDatabase) -> None:
        self._database = database
        self._lease = database.lease("scrubbing")
        self._merged = 0  # the last request that has been through the first stage
        self._ending, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="sinan-scrubber", daemon=True)

    @contextmanager
    def running(self, finish_seconds: float = 0) -> Iterator[None]:
        """At the end it scrubs once more for up to `finish_seconds`, which is for a process that
        may be gone before the next round."""
        self._thread.start()
        try:
            yield
        finally:
            if finish_seconds:
                self._ending.set()
                self._thread.join(finish_seconds)
            self._stopping.set()
            self._ending.set()
            self._thread.join()
            self._lease.release()

    def scrub(self) -> None:
        """Takes the pending requests as far as they can go now."""
        if self._database.damage.cause:  # VACUUM would fail, and what it drops might be needed
            return
        with self._database.read() as db:
            last = db.scalar(select(func.max(scrubs.c.id)))
        if last is None or not self._lease.hold():
            return
        with closing(self._database.connect(prepare=False)) as connection:
            connection.execute("PRAGMA busy_timeout=200")
            if last > self._merged:
                if not (self._merge_index() and self._empty_wal(connection)):
                    return
                self._merged = last
            if self._vacuum(connection) and self._empty_wal(connection):
                self._database.write(
                    lambda db: db.execute(delete(scrubs).where(scrubs.c.id <= last)).rowcount
                )

    def _work(self) -> None:
        pause, last = _POLL_SECONDS, False
        while not last:
            last = self._ending.wait(pause)
            if self._stopping.is_set():
                return
            began = time.monotonic()
            try:
                self.scrub()
            except Exception:
                log.exception("Scrubbing deleted text failed, and will be tried again")
            pause = max(_POLL_SECONDS, _REST * (time.monotonic() - began))

    def _merge_index(self) -> bool:
        step = partial(fts5.merge_some, pages=_MERGE_PAGES)
        more = self._database.write(partial(step, begin=True))
        while more and not self._stopping.is_set():
            more = self._database.write(partial(step, begin=False))
        return not more

    def _vacuum(self, connection: sqlite3.Connection) -> bool:
        writer = self._database.writer
        if self._database.path.stat().st_size > SMALL_STORE_BYTES:
            last_asked = writer.last_asked
            if time.monotonic() - last_asked < _QUIET_SECONDS:
                return False
            connection.set_progress_handler(
                lambda: writer.last_asked != last_asked or self._stopping.is_set(), 1000
            )
        connection.execute("PRAGMA busy_timeout=5000")
        try:
            with self._database.turn():
                connection.execute("VACUUM")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_BUSY):
                return False
            raise
        finally:
            connection.set_progress_handler(None, 0)
        return True

    def _empty_wal(self, connection: sqlite3.Connection) -> bool:
        # The passive pass does the copying, so that the one which keeps writers out is brief.
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        connection.execute("PRAGMA busy_timeout=1000")
        with self._database.turn():
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy
