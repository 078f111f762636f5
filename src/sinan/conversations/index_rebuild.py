"""The background job that indexes again what another version of the analysis indexed.

Each record's postings are replaced in one commit with the note of how far the job has got. So a
record is always indexed one way or the other, and the job goes on after a crash. Of the servers
that share a store, one works at a time.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy import Connection

from sinan import claims
from sinan.repository import index_version, stale_records
from sinan.store.database import Database

log = logging.getLogger(__name__)

LEASE = "index"

_POLL_SECONDS = 5.0
_TURN_SECONDS = 0.02
# After a turn the job rests this many times as long as it worked: longer if others are writing.
_REST, _REST_AMONG_WRITES = 1.0, 4.0
_LONGEST_REST_SECONDS = 2.0
_LATELY_SECONDS = 1.0


@contextmanager
def rebuilding(database: Database) -> Iterator[None]:
    worker = _Worker(database)
    thread = threading.Thread(target=worker.work, name="sinan-index-rebuild", daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.stopping.set()
        thread.join()


class _Worker:
    def __init__(self, database: Database) -> None:
        self._database, self._lease = database, database.lease(LEASE)
        # Looked for only at the start. Replicas whose libraries differ would otherwise take each
        # workspace from one another without end.
        self._to_adopt: set[int] | None = None
        self._retry_at: dict[int, float] = {}
        self.stopping = threading.Event()

    def work(self) -> None:
        while not self.stopping.is_set():
            try:
                while self._round():
                    pass
            except Exception:
                log.exception("Looking for stale records failed, and will be tried again")
            self._lease.release()
            self.stopping.wait(_POLL_SECONDS)

    def _round(self) -> bool:
        """Gives each workspace that is behind one turn. False if there is nothing to do now."""
        with self._database.read() as db:
            if self._to_adopt is None:
                self._to_adopt = set(stale_records.of_other_versions(db))
            behind = self._to_adopt.union(stale_records.unfinished(db))
        due = [id_ for id_ in sorted(behind) if self._retry_at.get(id_, 0) <= time.monotonic()]
        for id_ in due:
            if self.stopping.is_set() or not self._lease.hold():
                return False
            try:
                self._in_turn(partial(_rebuild_some, workspace_id=id_, adopt=id_ in self._to_adopt))
                self._to_adopt.discard(id_)
            except Exception:
                log.exception("Rebuilding a workspace's index failed, and will be tried again")
                self._retry_at[id_] = time.monotonic() + _POLL_SECONDS
        return bool(due)

    def _in_turn(self, job: Callable[[Connection], None]) -> None:
        began = time.monotonic()
        # As a chore, or it would put off the scrubbing of erased text.
        self._database.submit(job, chore=True).result()
        ended = time.monotonic()
        among_writes = ended - self._database.writer.last_asked < _LATELY_SECONDS
        rest = (ended - began) * (_REST_AMONG_WRITES if among_writes else _REST)
        self.stopping.wait(min(rest, _LONGEST_REST_SECONDS))


def _rebuild_some(db: Connection, workspace_id: int, adopt: bool) -> None:
    until = time.monotonic() + _TURN_SECONDS
    if adopt:
        index_version.adopt(db, workspace_id)
    while stale_records.reindex_some(db, workspace_id, claims.index_words):
        if time.monotonic() >= until:
            break
