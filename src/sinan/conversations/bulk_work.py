"""The background job that finishes bulk changes, and rebuilds an index that another version made.

It works in short steps, each committed with the note of how far it has got, so it goes on after a
crash. Workspaces take turns, and so do the kinds of work within one. Of the servers that share a
store, one works at a time.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy import Connection

from sinan import claims
from sinan.access.callers import Caller
from sinan.repository import bulk, index_version, stale_records
from sinan.repository.bulk import Kind
from sinan.repository.steps import Step, Turn
from sinan.repository.writer import Writer
from sinan.store import signals
from sinan.store.database import Database

log = logging.getLogger(__name__)

LEASE = "index"

_POLL_SECONDS = 5.0
# How soon it looks again at work that another server has the right to do.
_LEASE_POLL_SECONDS = 0.25
_TURN_SECONDS = 0.02
# After a turn the job rests this many times as long as it worked: longer if others are writing,
# unless a request waits for it.
_REST, _REST_AMONG_WRITES = 1.0, 4.0
_LONGEST_REST_SECONDS = 2.0
_LATELY_SECONDS = 1.0

#: Gives a writer whose changes raise their events.
WriterFor = Callable[[Connection, Caller], Writer]


@contextmanager
def running(database: Database, writer_for: WriterFor, finish_seconds: float = 0) -> Iterator[None]:
    """At the end it goes on for up to `finish_seconds`, while bulk changes are unfinished."""
    worker = _Worker(database, writer_for)
    thread = threading.Thread(target=worker.work, name="sinan-bulk-work", daemon=True)
    database.writer.receivers.append(worker.receive)
    thread.start()
    try:
        yield
    finally:
        deadline = time.monotonic() + finish_seconds
        with suppress(Exception):  # the worker logs what is wrong with the store
            while time.monotonic() < deadline and database.in_snapshot(bulk.behind):
                time.sleep(_TURN_SECONDS)
        worker.stop()
        thread.join()


def is_unfinished(database: Database, workspace_id: int, *, removal: bool) -> bool:
    """Whether a request that made a bulk change has anything to wait for. With `removal`, that
    includes the rows of what it erased."""
    with database.read() as db:
        return bulk.is_awaited(db, workspace_id) or (
            removal and bulk.count_erasures(db, workspace_id) > 0
        )


class _Worker:
    def __init__(self, database: Database, writer_for: WriterFor) -> None:
        self._database, self._lease = database, database.lease(LEASE)
        self._writer_for = writer_for
        # Looked for only at the start. Replicas whose libraries differ would otherwise take each
        # workspace from one another without end.
        self._to_adopt: set[int] | None = None
        self._retry_at: dict[tuple[int, Kind], float] = {}
        self._stopping, self._woken = threading.Event(), threading.Event()

    def receive(self, topics: set[str]) -> None:
        if signals.BULK_WORK in topics or signals.ANYTHING in topics:
            self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def work(self) -> None:
        while not self._stopping.is_set():
            try:
                pause = self._round()
            except Exception:
                log.exception("Looking for bulk work failed, and will be tried again")
                pause = _POLL_SECONDS
            if pause:
                self._lease.release()
                self._woken.wait(pause)
                self._woken.clear()
        self._lease.release()

    def _round(self) -> float:
        """Gives all the work that is due one turn each. Returns how long to wait after that."""
        with self._database.read() as db:
            if self._to_adopt is None:
                self._to_adopt = set(stale_records.of_other_versions(db))
            stale = sorted(self._to_adopt.union(stale_records.unfinished(db)))
            behind = [*bulk.behind(db), *((id_, self._rebuild_step) for id_ in stale)]
        self._retry_at = {k: at for k, at in self._retry_at.items() if at > time.monotonic()}
        due = [work for work in behind if work not in self._retry_at]
        for work in due:
            if self._stopping.is_set() or not self._lease.hold():
                return _LEASE_POLL_SECONDS
            try:
                self._take_turn(*work)
                if work[1] == self._rebuild_step:
                    self._to_adopt.discard(work[0])
            except Exception:
                log.exception("A step of bulk work failed, and will be tried again")
                self._retry_at[work] = time.monotonic() + _POLL_SECONDS
        return 0 if due else _POLL_SECONDS

    def _take_turn(self, workspace_id: int, kind: Kind) -> None:
        began = time.monotonic()
        with self._database.read() as db:
            step, awaited = kind(db, workspace_id), bulk.is_awaited(db, workspace_id)
        if step is None:
            return
        worked = time.monotonic() - began
        # As a chore, or it would put off the scrubbing of erased text.
        job = partial(self._apply, step)
        worked += self._database.submit(job, chore=True, workspace=workspace_id).result()
        among_writes = time.monotonic() - self._database.writer.last_asked < _LATELY_SECONDS
        rest = worked * (_REST_AMONG_WRITES if among_writes and not awaited else _REST)
        self._stopping.wait(min(rest, _LONGEST_REST_SECONDS))

    def _apply(self, step: Step, db: Connection) -> float:
        """Returns the seconds that it took, which leaves out its wait for the writer."""
        began = time.monotonic()
        step(
            Turn(
                db,
                has_time=lambda: time.monotonic() < began + _TURN_SECONDS,
                report_for=lambda caller: self._writer_for(db, caller).report,
            )
        )
        return time.monotonic() - began

    def _rebuild_step(self, _: Connection, workspace_id: int) -> Step:
        adopt = workspace_id in (self._to_adopt or ())

        def step(turn: Turn) -> None:
            if adopt:
                index_version.adopt(turn.db, workspace_id)
            while stale_records.reindex_some(turn.db, workspace_id, claims.index_words):
                if not turn.has_time():
                    break

        return step
