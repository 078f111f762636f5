"""Transactions on the store, whichever database holds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

from sinan.store.columns import to_json
from sinan.store.writer import Writer

T = TypeVar("T")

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

    def submit(self, job: Callable[[Connection], T], *, chore: bool = False) -> Future[T]:
        """Runs `job` atomically. The future resolves once its changes are on disk.

        Nobody waits for a `chore`, so work that gives way to writers need not give way to it.
        """
        return self.writer.submit(job, chore=chore)

    def write(self, job: Callable[[Connection], T]) -> T:
        return self.submit(job).result()

    def close(self) -> None:
        self.writer.close()
        self.engine.dispose()
