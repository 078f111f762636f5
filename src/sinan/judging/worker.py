"""The loop of a background job that asks the LLM. Workspaces take turns, each within its budget.

Of the servers that share a store, one does the job.
"""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TypeVar

from sqlalchemy import Connection

from sinan.judging.judge import Judge
from sinan.search.view import Index
from sinan.store.database import Database

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60.0


class Worker(ABC):
    #: The name of its lease.
    job: str

    def __init__(self, database: Database, index: Index, judge: Judge) -> None:
        self._database, self._index, self._judge = database, index, judge
        self._lease = database.lease(self.job)

    @abstractmethod
    def _behind(self, db: Connection) -> list[int]:
        """The workspaces that have work."""

    @abstractmethod
    async def _turn(self, workspace_id: int) -> bool:
        """False if it got no further."""

    async def work(self) -> None:
        try:
            while True:
                busy = await self._round()
                await asyncio.sleep(0 if busy else _POLL_SECONDS)
        finally:
            await asyncio.to_thread(self._lease.release)

    async def _round(self) -> bool:
        judge, busy = self._judge, False
        with _logging_faults():
            await judge.test_if_due()
            for workspace_id in await self._read(self._behind) if await self._may_work() else ():
                with _logging_faults():  # one workspace's fault does not hold up the next
                    if await judge.has_budget(workspace_id) and await self._may_work():
                        busy |= await self._turn(workspace_id)
        return busy

    async def _may_work(self) -> bool:
        return self._judge.is_available and await asyncio.to_thread(self._lease.hold)

    async def _recovers_at_once(self) -> bool:
        """Waits until the LLM answers, with nothing from the store in the prompt."""
        pause = _POLL_SECONDS
        while not await self._judge.answers_at_all():
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)
        return pause == _POLL_SECONDS

    async def _read(self, job: Callable[[Connection], T]) -> T:
        return await asyncio.to_thread(self._database.in_snapshot, job)

    async def _write(self, workspace_id: int, job: Callable[[Connection], None]) -> None:
        def leased(db: Connection) -> None:
            self._lease.require(db)
            job(db)

        await asyncio.wrap_future(self._database.submit(leased, workspace=workspace_id, chore=True))


@contextmanager
def _logging_faults() -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("Asking the LLM failed, and will be tried again")


@asynccontextmanager
async def working(
    database: Database, index: Index, judge: Judge | None, *jobs: type[Worker]
) -> AsyncIterator[None]:
    """Runs the jobs, if there is an LLM, and closes the judge after them."""
    if judge is None:
        yield
        return
    tasks = [asyncio.create_task(job(database, index, judge).work()) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await judge.close()
