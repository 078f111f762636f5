"""Works off, in short writes, what requests have left for later: the journal of reads, and the
events of large writes.

It is all in the store, so any process can do it, and several at once. A process starts on what
it left itself at once, and looks for what others left at its start and every few seconds.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from enum import Enum, auto
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.errors import SinanError
from sinan.events import fanout, reads
from sinan.repository.reader import Reader
from sinan.store import journal, signals
from sinan.store.database import Database

log = logging.getLogger(__name__)

T = TypeVar("T")

# Journal entries that arrive within this time are applied in one commit.
_GATHER_SECONDS = 0.2
_POLL_SECONDS = 5.0


class Needs(Enum):
    """Which of the caller's events an answer depends on."""

    CORRECTIONS = auto()
    EVENTS = auto()


def is_behind(reader: Reader, needs: Needs) -> bool:
    """Whether the snapshot may lack such events of a write that has been acknowledged."""
    if reader.caller.peer is None:
        return False
    return reads.has_missed_a_change(reader) or (
        needs is Needs.EVENTS and fanout.waits_for(reader.db, _own(reader.caller))
    )


def _own(caller: Caller) -> list[int]:
    return [caller.peer_id] if caller.peer_id else []


class _Chore:
    """Runs a job in the background for each workspace that asks, one at a time for each."""

    def __init__(self, job: Callable[[int], Awaitable[object]], name: str) -> None:
        self._job, self._name = job, name
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self._asked: set[int] = set()
        self._failing = False

    def start(self, workspace_ids: Iterable[int]) -> None:
        for id_ in workspace_ids:
            self._asked.add(id_)
            if id_ not in self.tasks:
                self.tasks[id_] = asyncio.create_task(self._run(id_))

    async def _run(self, workspace_id: int) -> None:
        try:
            while workspace_id in self._asked:
                self._asked.remove(workspace_id)
                await self._job(workspace_id)
            self._failing = False
        except Exception:
            if not self._failing:
                log.exception("%s failed, and will be tried again", self._name)
            self._failing = True
        finally:
            del self.tasks[workspace_id]


class Backlog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop: asyncio.AbstractEventLoop | None = None
        self._applying = _Chore(
            partial(self.apply_journal, chore=True), "Applying the journal of reads"
        )
        self._fanning_out = _Chore(self._fan_out, "Sending the events of a large write")
        self._woken = asyncio.Event()
        self._journaled: set[int] = set()
        self._lock = threading.Lock()

    def journaled(self, workspace_id: int) -> None:
        """From any thread: a read has appended an entry."""
        with self._lock:
            if not self._journaled and (loop := self._loop):
                loop.call_soon_threadsafe(loop.call_later, _GATHER_SECONDS, self._apply_gathered)
            self._journaled.add(workspace_id)

    async def catch_up(self, caller: Caller) -> None:
        """Returns once the caller's events of every write and read so far are stored."""
        await self.apply_journal(caller.workspace_id)
        job = partial(fanout.finish_for, peer_ids=_own(caller))
        await self._write(job, caller.workspace_id, chore=False)

    async def apply_journal(self, workspace_id: int, *, chore: bool = False) -> None:
        job = partial(reads.apply_some, workspace_id=workspace_id)
        while await self._write(job, workspace_id, chore=chore):
            pass

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        self._database.writer.receivers.append(self._receive)
        polling = asyncio.create_task(self._poll())
        try:
            yield
        finally:
            with self._lock:
                self._loop, unapplied = None, self._journaled | self._applying.tasks.keys()
            tasks = [polling, *self._applying.tasks.values(), *self._fanning_out.tasks.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            # Closing the database finishes these, so that a stopped store's own file has them.
            for id_ in unapplied:
                with suppress(SinanError):
                    job = partial(reads.apply_all, workspace_id=id_)
                    self._database.submit(job, workspace=id_, chore=True)

    def _receive(self, topics: set[str]) -> None:
        with self._lock:
            if self._loop and signals.FANOUT in topics:
                self._loop.call_soon_threadsafe(self._woken.set)

    async def _fan_out(self, workspace_id: int) -> None:
        job = partial(fanout.finish_some, workspace_id=workspace_id)
        while await self._write(job, workspace_id, chore=True):
            pass

    def _apply_gathered(self) -> None:
        with self._lock:
            gathered, self._journaled = self._journaled, set()
        if self._loop:
            self._applying.start(gathered)

    async def _poll(self) -> None:
        failing = False
        while True:
            self._woken.clear()
            try:
                self._fanning_out.start(await self._read(fanout.workspaces_waiting))
                self._applying.start(await self._read(journal.workspaces_waiting))
                await self._read(journal.tidy)
                failing = False
            except Exception:
                if not failing:
                    log.exception("Looking for unfinished work failed, and will be tried again")
                failing = True
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()

    async def _read(self, job: Callable[[Connection], T]) -> T:
        reading = asyncio.ensure_future(asyncio.to_thread(self._database.in_snapshot, job))
        try:
            return await asyncio.shield(reading)
        except asyncio.CancelledError:
            # A thread cannot be stopped, and would open the store again after it is closed.
            await asyncio.gather(reading, return_exceptions=True)
            raise

    async def _write(self, job: Callable[[Connection], T], workspace_id: int, *, chore: bool) -> T:
        return await asyncio.wrap_future(
            self._database.submit(job, workspace=workspace_id, chore=chore)
        )
