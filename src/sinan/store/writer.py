"""The threads that write. They take jobs in fair order, and commit several of them at once."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from cachetools import TTLCache
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import OperationalError

from sinan.errors import Unavailable
from sinan.store import signals
from sinan.store.fair_queue import LONG_SECONDS, Account, Cost, FairQueue, Stopwatch, background

T = TypeVar("T")
#: A workspace's id or its name. None stands for the whole store.
Workspace = int | str | None

# A group takes no further job after this long, so that its first is not kept waiting.
_GROUP_SECONDS = 0.02
# For this long after a long job, an account's jobs join no group that holds another's.
_APART_SECONDS = 10
_AT_END = "at the end of the job"


@dataclass(eq=False, slots=True)
class _Job:
    run: Callable[[Connection], Any]
    #: What its transaction must have locked.
    workspace: Workspace
    account: Account
    future: Future[Any] = field(default_factory=Future)
    result: Any = None
    error: Exception | None = None
    cost: Cost = field(default_factory=Cost)


class Writer:
    """A job that raises leaves nothing behind, and does not affect the others in its commit."""

    def __init__(
        self,
        engine: Engine,
        begin: Callable[[Connection, Workspace], None],
        relay: Callable[[Connection, set[str]], None] | None = None,
        threads: int = 1,
    ) -> None:
        """`begin` starts a transaction with a write lock. `relay` tells other replicas of it.

        With one thread, every transaction locks the whole store. With more, a transaction locks
        one workspace and holds only that workspace's jobs.
        """
        self._engine, self._begin, self._relay = engine, begin, relay
        self._changed = threading.Condition()
        self._jobs: FairQueue[_Job] = FairQueue()
        self._locked: set[Workspace] = set()
        self._apart: TTLCache[Account, bool] = TTLCache(10_000, _APART_SECONDS)
        self._closed = False
        #: Called on some thread after each commit. They must be quick and never raise.
        self.listeners: list[Callable[[], None]] = []
        #: The same, for a commit that sent `store.signals`.
        self.receivers: list[Callable[[set[str]], None]] = []
        #: Entered around each transaction, and called after it with its signals. For SQLite.
        self.turn: Callable[[], AbstractContextManager[None]] = nullcontext
        self.committed: Callable[[set[str]], None] = lambda _: None
        #: When a job other than a chore was last submitted, by `time.monotonic`.
        self.last_asked = time.monotonic()
        self._threads = [
            threading.Thread(target=self._work, name="sinan-writer", daemon=True)
            for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def queued(self) -> int:
        return len(self._jobs)

    def own_delay(self, account: Account) -> float:
        if not self._jobs:
            return 0.0
        with self._changed:
            return self._jobs.own_delay(account)

    def submit(
        self,
        run: Callable[[Connection], T],
        *,
        workspace: Workspace = None,
        account: Account | None = None,
        chore: bool = False,
    ) -> Future[T]:
        lock = workspace if len(self._threads) > 1 else None
        job = _Job(run, lock, account or background(repr(workspace)))
        with self._changed:
            if self._closed:
                raise Unavailable("The server is shutting down.")
            if not chore:
                self.last_asked = time.monotonic()
            self._jobs.put(job.account, job)
            self._changed.notify()
        return job.future

    def notify(self, topics: set[str]) -> None:
        """Of a commit, here or on another replica."""
        for listener in self.listeners:
            listener()
        for receiver in self.receivers if topics else ():
            receiver(topics)

    def close(self) -> None:
        """Finishes the jobs already submitted."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while first := self._first_of_group():
            group, topics = [first], None
            try:
                topics = self._commit(group)
            except Exception as error:
                for job in group:
                    job.error = error
            self._finish(group)
            for job in group:
                if job.error:
                    job.future.set_exception(job.error)
                else:
                    job.future.set_result(job.result)
            if topics is not None:
                self.committed(topics)
                self.notify(topics)

    def _first_of_group(self) -> _Job | None:
        """None once the writer is closed and has nothing left to do."""
        with self._changed:
            while True:
                # Read first: a rest that ended just after `_take` would leave nobody to wake.
                rest = self._jobs.rest_left()
                if job := self._take(lambda job: job.workspace not in self._locked):
                    self._locked.add(job.workspace)
                    if self._jobs:
                        self._changed.notify()
                    return job
                if self._closed and not self._jobs:
                    self._changed.notify_all()
                    return None
                self._changed.wait(rest or None)

    def _take(self, may_start: Callable[[_Job], bool]) -> _Job | None:
        with self._changed:
            while self._jobs and (job := self._jobs.take(may_start)):
                if job.future.set_running_or_notify_cancel():
                    return job
                self._jobs.finish(job.account, Cost())
            return None

    def _may_join(self, group: list[_Job], job: _Job) -> bool:
        return job.workspace == group[0].workspace and (
            job.account not in self._apart or all(each.account == job.account for each in group)
        )

    def _commit(self, group: list[_Job]) -> set[str] | None:
        """Adds waiting jobs to the group. Returns its signals, or None if nothing was stored."""
        first, may_join = group[0], partial(self._may_join, group)
        with self.turn(), self._engine.connect() as db:
            self._begin(db, first.workspace)
            deadline = time.monotonic() + _GROUP_SECONDS
            # The first needs no savepoint, since nothing would be lost with it.
            if not _attempt(db, first):
                signals.collect(db)
                db.rollback()
                return None
            while time.monotonic() < deadline and (job := self._take(may_join)):
                group.append(job)
                db.exec_driver_sql("SAVEPOINT job")
                if not _attempt(db, job):
                    db.exec_driver_sql("ROLLBACK TO job")
                db.exec_driver_sql("RELEASE job")
            committing = Stopwatch()
            topics = signals.collect(db)
            if self._relay:
                self._relay(db, topics)
            db.commit()
            _share_out(committing.cost(), group)
            return topics

    def _finish(self, group: list[_Job]) -> None:
        with self._changed:
            self._locked.remove(group[0].workspace)
            for job in group:
                self._jobs.finish(job.account, job.cost)
                if job.cost.processor_seconds > LONG_SECONDS:
                    self._apart[job.account] = True


def at_end(db: Connection, act: Callable[[], None]) -> None:
    """Makes it the last part of the job that is running. A dry run never comes to it."""
    db.info.get(_AT_END, []).append(act)


def _attempt(db: Connection, job: _Job) -> bool:
    running, info = Stopwatch(), db.info  # which a lost connection would refuse later
    info[_AT_END] = last_acts = list[Callable[[], None]]()
    try:
        job.result = job.run(db)
        for act in last_acts:
            act()
    except OperationalError:
        raise  # after a full disk or a lost connection the whole group may have been rolled back
    except Exception as error:
        job.error = error
    finally:
        info.pop(_AT_END, None)
        job.cost = running.cost()
    return job.error is None


def _share_out(commit: Cost, group: list[_Job]) -> None:
    """A job that ran longer has probably left more for the commit to do."""
    total = sum(job.cost.seconds for job in group) or 1.0
    for job in group:
        part = job.cost.seconds / total
        job.cost = Cost(
            *(own + part * shared for own, shared in zip(job.cost, commit, strict=True))
        )
