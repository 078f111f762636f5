"""Transactions on the store, whichever database holds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

from sinan.store.columns import to_json
from sinan.store.damage import Damage
from sinan.store.fair_queue import Account
from sinan.store.writer import Workspace as Workspace
from sinan.store.writer import Writer as Writer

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
    """A workspace's writes take turns, across all processes, so each sees all that came before."""

    def __init__(self, engine: Engine, writer: Writer, where: str) -> None:
        self.engine, self.writer = engine, writer
        #: For people. It holds no password.
        self.where = where
        self.damage = Damage()

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot, which holds every write acknowledged before it began."""

    @abstractmethod
    def lease(self, job: str) -> Lease: ...

    def submit(
        self,
        job: Callable[[Connection], T],
        *,
        workspace: Workspace = None,
        account: Account | None = None,
        chore: bool = False,
    ) -> Future[T]:
        """Runs `job` atomically. The future resolves once its changes are on disk.

        A job that names its `workspace` must change nothing of another, since on PostgreSQL it
        may run beside their jobs. One that names none runs alone, and so holds up all of them.

        Its time is charged to `account`, or else to the background. Only the jobs of one account,
        or the background's for one workspace, are sure to run in the order of their submission.

        Nobody waits for a `chore`, so work that gives way to writers need not give way to it.
        """
        return self.writer.submit(job, workspace=workspace, account=account, chore=chore)

    def in_snapshot(self, job: Callable[[Connection], T]) -> T:
        with self.read() as db:
            return job(db)

    def write(self, job: Callable[[Connection], T], *, workspace: Workspace = None) -> T:
        return self.submit(job, workspace=workspace).result()

    def close(self) -> None:
        self.writer.close()
        self.engine.dispose()
