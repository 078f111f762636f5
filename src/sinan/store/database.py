"""Transactions on the store, whichever database holds it, and the one thread that writes."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import OperationalError

from sinan.errors import Unavailable
from sinan.store import signals
from sinan.store.columns import to_json

T = TypeVar("T")
#: A workspace's id or its name. None stands for the whole store.
Workspace = int | str | None

# A group takes no further job after this long, so that its first is not kept waiting.
_GROUP_SECONDS = 0.02


@dataclass
class _Job:
    run: Callable[[Connection], Any]
    future: Future[Any] = field(default_factory=Future)
    result: Any = None
    error: Exception | None = None


class Writer:
    """A job that raises leaves nothing behind, and does not affect the others in its commit."""

    def __init__(
        self,
        engine: Engine,
        begin: Callable[[Connection], None],
        relay: Callable[[Connection, set[str]], None] | None = None,
    ) -> None:
        """`begin` starts a transaction with the write lock. `relay` tells other replicas of it."""
        self._engine, self._begin, self._relay = engine, begin, relay
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self._closing = threading.Lock()
        #: Called on some thread after each commit. They must be quick and never raise.
        self.listeners: list[Callable[[], None]] = []
        #: The same, for a commit that sent `store.signals`.
        self.receivers: list[Callable[[set[str]], None]] = []
        #: When a job other than a chore was last submitted, by `time.monotonic`.
        self.last_asked = time.monotonic()
        self._thread = threading.Thread(target=self._work, name="sinan-writer", daemon=True)
        self._thread.start()

    @property
    def queued(self) -> int:
        return self._jobs.qsize()

    def submit(self, run: Callable[[Connection], T], *, chore: bool = False) -> Future[T]:
        job = _Job(run)
        with self._closing:
            if self._closed:
                raise Unavailable("The server is shutting down.")
            if not chore:
                self.last_asked = time.monotonic()
            self._jobs.put(job)
        return job.future

    def notify(self, topics: set[str]) -> None:
        """Of a commit, here or on another replica."""
        for listener in self.listeners:
            listener()
        for receiver in self.receivers if topics else ():
            receiver(topics)

    def close(self) -> None:
        """Finishes the jobs already submitted."""
        with self._closing:
            self._closed = True
            self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while first := self._jobs.get():
            if not first.future.set_running_or_notify_cancel():
                continue
            group = [first]
            try:
                topics = self._commit(group)
            except Exception as error:
                for job in group:
                    job.future.set_exception(error)
                continue
            for job in group:
                if job.error:
                    job.future.set_exception(job.error)
                else:
                    job.future.set_result(job.result)
            self.notify(topics)

    def _commit(self, group: list[_Job]) -> set[str]:
        with self._engine.connect() as db:
            self._begin(db)
            deadline = time.monotonic() + _GROUP_SECONDS
            _attempt(db, group[0])
            while time.monotonic() < deadline and not self._jobs.empty():
                job = self._jobs.get()
                if job is None:
                    self._jobs.put(None)
                    break
                if job.future.set_running_or_notify_cancel():
                    group.append(job)
                    _attempt(db, job)
            topics = signals.collect(db)
            if self._relay:
                self._relay(db, topics)
            db.commit()
            return topics


def _attempt(db: Connection, job: _Job) -> None:
    db.exec_driver_sql("SAVEPOINT job")
    try:
        job.result = job.run(db)
    except OperationalError:
        raise  # after a full disk or a lost connection the whole group may have been rolled back
    except Exception as error:
        job.error = error
        db.exec_driver_sql("ROLLBACK TO job")
    db.exec_driver_sql("RELEASE job")


#: How long a write waits for another process: a replica, or a command run beside the server.
LOCK_WAIT_SECONDS = 60

ENGINE_OPTIONS: dict[str, Any] = {
    "pool_use_lifo": True,
    "json_serializer": to_json,
    "hide_parameters": True,  # or a logged error would hold record text
}


class Lease(ABC):
    """The right to do a job that only one process may do. It ends when its holder dies."""

    @abstractmethod
    def hold(self) -> bool:
        """Takes it if it is free, without waiting. Returns whether this process has it."""

    @abstractmethod
    def require(self, db: Connection) -> None:
        """Within a write: raises Unavailable if it has been lost, so that nothing is stored."""

    @abstractmethod
    def release(self) -> None: ...


class Database(ABC):
    """Writes take turns, across all processes, so each sees every one that came before it."""

    def __init__(self, engine: Engine, writer: Writer, where: str) -> None:
        self.engine, self.writer = engine, writer
        #: For people. It holds no password.
        self.where = where

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot, which holds every write acknowledged before it began."""

    @abstractmethod
    def lease(self, job: str) -> Lease: ...

    def submit(
        self, job: Callable[[Connection], T], *, workspace: Workspace = None, chore: bool = False
    ) -> Future[T]:
        """Runs `job` atomically. The future resolves once its changes are on disk.

        A job that names its `workspace` must change nothing of another, since on PostgreSQL it
        may run beside their jobs. One that names none runs alone, and so holds up all of them.

        Nobody waits for a `chore`, so work that gives way to writers need not give way to it.
        """
        return self.writer.submit(job, chore=chore)

    def write(self, job: Callable[[Connection], T], *, workspace: Workspace = None) -> T:
        return self.submit(job, workspace=workspace).result()

    def close(self) -> None:
        self.writer.close()
        self.engine.dispose()
