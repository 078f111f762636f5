"""Finds the forwarding that is due, and runs it in the background. Idle, it writes nothing."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from weakref import WeakValueDictionary

from sinan.config import HonchoSettings
from sinan.forwarding import purge, queue, switches, taint, written
from sinan.forwarding.delivery import Delivery
from sinan.forwarding.link import Link
from sinan.forwarding.replay import Replay
from sinan.store.columns import now
from sinan.store.database import Database
from sinan.upstream.connection import Connection
from sinan.upstream.derived import Deriver
from sinan.upstream.failures import HonchoError, Refused, Unusable
from sinan.upstream.honcho import Honcho

log = logging.getLogger(__name__)

_SESSIONS_AT_ONCE = 8
_MAX_PATIENCE_SECONDS = 10
_GATHER_SECONDS = 0.05
_LONGEST_BURST_SECONDS = 0.5
_FIRST_RETRY_SECONDS = 0.1
_CHECK_EVERY_SECONDS = 30
# Looking for work rests this many times as long as it took, so a large store is not kept busy.
_REST = 10


@dataclass(frozen=True, slots=True)
class _Turn:
    """Work on a session; with none, on the workspace's configuration, or its purge."""

    workspace_id: int
    session_id: int | None = None
    purge: bool = False


@dataclass(frozen=True, slots=True)
class _Setback:
    problem: str
    delay: float
    retry_at: float


class Forwarder:
    """Of those on one store, the one that holds the lease sends. The others wait to take over."""

    def __init__(self, database: Database, settings: HonchoSettings) -> None:
        self._connection = Connection(settings)
        # Apart, so that slow chats cannot take every connection from the outbox.
        self._reading = Connection(settings)
        patience = min(settings.timeout_seconds, _MAX_PATIENCE_SECONDS)
        self.link = Link(database, Honcho(self._connection), patience)
        self._lease = database.lease("forwarding")
        self._leased = replace(self.link, lease=self._lease)
        self._leading = False
        self._wake = asyncio.Event()
        self._checked = asyncio.Event()
        self._outage: _Setback | None = None
        self._check_at = 0.0
        self._changed = True
        self._sweep_at = 0.0
        #: In order of arrival, so that every session gets its turn.
        self._wanted: dict[_Turn, None] = {}
        self._running: dict[_Turn, asyncio.Task[None]] = {}
        self._setbacks: dict[_Turn, _Setback] = {}
        self._locks = WeakValueDictionary[int, asyncio.Lock]()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()

        def on_commit() -> None:
            self._changed = True
            if not self._wake.is_set():
                loop.call_soon_threadsafe(self._wake.set)

        # It stays listed: the writer's thread may be going through the list, and stops first.
        self.link.database.writer.listeners.append(on_commit)
        dispatcher = asyncio.create_task(self._dispatch())
        try:
            yield
        finally:
            tasks = [dispatcher, *self._running.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.to_thread(self._lease.release)
            await self._connection.close()
            await self._reading.close()

    def deriver(self, upstream_workspace: str) -> Deriver:
        return Deriver(self._reading, self.link.honcho, upstream_workspace)

    async def tell(self, workspace_id: int) -> None:
        """Brings Honcho up to date on the workspace and its peers."""
        async with self._telling(workspace_id):
            await switches.tell_workspace(self.link, workspace_id)

    def _telling(self, workspace_id: int) -> asyncio.Lock:
        """It lasts only while someone holds it or may wait for it."""
        return self._locks.setdefault(workspace_id, asyncio.Lock())

    def check_soon(self) -> None:
        self._check_at = 0
        self._wake.set()

    async def outage(self) -> str | None:
        """One line on why Honcho cannot be used at all, if that is known."""
        try:
            await asyncio.wait_for(self._checked.wait(), 1)
        except TimeoutError:
            return "Honcho has not answered yet."
        return self._outage.problem if self._outage else None

    async def problem(self, workspace_id: int) -> str | None:
        """One line on what holds the workspace's forwarding up, if anything does."""
        if outage := await self.outage():
            return outage
        own = (each for turn, each in self._setbacks.items() if turn.workspace_id == workspace_id)
        return next((setback.problem for setback in own), None)

    async def _dispatch(self) -> None:
        while True:
            self._wake.clear()
            rest = _GATHER_SECONDS
            try:
                await self._settle_lease()
                if time.monotonic() >= self._check_at:
                    await self._check()
                if self._leading:
                    rest = max(rest, await self._find_work())
                    self._start_turns()
            except Exception as error:
                self._outage = self._set_back(self._outage, error)
                self._check_at = 0
                rest = self._outage.delay
                self._wake.set()
            self._checked.set()
            await asyncio.sleep(rest)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.link.patience / 10):
                    await self._wake.wait()
            await self._let_writes_pause()

    async def _let_writes_pause(self) -> None:
        """A burst then goes to Honcho in one request, and its writers are not kept waiting."""
        writer, latest = self.link.database.writer, time.monotonic() + _LONGEST_BURST_SECONDS
        while True:
            left = min(writer.last_asked + _GATHER_SECONDS, latest) - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(left)

    async def _settle_lease(self) -> None:
        leading = await asyncio.to_thread(self._lease.hold)
        if leading != self._leading:
            log.info("This server %s to Honcho.", "forwards" if leading else "no longer forwards")
            self._leading, self._changed, self._check_at = leading, True, 0
            for task in (tasks := list(self._running.values())):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for held in (self._wanted, self._running, self._setbacks):
                held.clear()

    async def _check(self) -> None:
        link = self._leased
        await link.honcho.check()
        told = await link.read(taint.told_workspaces) if self._leading else {}
        for name in told.keys() - await link.honcho.intact_workspaces(list(told)):
            log.warning("Honcho does not have workspace %s. It will be sent again.", name)
            await link.write(taint.start_over, told[name])
        if self._outage or not self._checked.is_set():
            log.info("Honcho is reachable, and has what forwarding needs.")
        self._outage = None
        self._check_at = time.monotonic() + _CHECK_EVERY_SECONDS

    async def _find_work(self) -> float:
        """Returns how long to rest before looking again."""
        link = self.link
        if self._changed and time.monotonic() >= self._sweep_at:
            await self._sweep()
        started = time.monotonic()
        gathered = now() - timedelta(seconds=link.patience / 2)
        purges, busy, writing = await link.read(
            lambda db: (purge.due(db, gathered), queue.busy_sessions(db), written.busy(db))
        )
        found = [_Turn(id_, purge=True) for id_ in purges]
        found += [_Turn(workspace, session) for session, workspace in busy.items()]
        found += [_Turn(workspace, session) for workspace, session in writing]
        self._wanted |= {turn: None for turn in found if turn not in self._running}
        return min((time.monotonic() - started) * _REST, link.patience / 10)

    async def _sweep(self) -> None:
        """Finds the changes that no message follows."""
        link, started = self._leased, time.monotonic()
        self._changed = False
        try:
            if tainted := await link.read(taint.unmarked):
                await link.write(taint.mark, tainted)
            for id_ in await link.read(switches.stale_workspaces):
                self._wanted[_Turn(id_)] = None
            for session, workspace in (await link.read(switches.stale_sessions)).items():
                self._wanted[_Turn(workspace, session)] = None
        except Exception:
            self._changed = True
            raise
        ended = time.monotonic()
        self._sweep_at = ended + max(link.patience / 10, (ended - started) * _REST)

    def _start_turns(self) -> None:
        moment = time.monotonic()
        purging = {turn.workspace_id for turn in (*self._wanted, *self._running) if turn.purge}
        occupied = {turn.workspace_id for turn in self._running}
        room = _SESSIONS_AT_ONCE - sum(not turn.purge for turn in self._running)
        for turn in list(self._wanted):
            setback = self._setbacks.get(turn)
            if turn in self._running or (setback and setback.retry_at > moment):
                continue
            if turn.purge:
                if turn.workspace_id in occupied:
                    continue
            elif turn.workspace_id in purging or room <= 0:
                continue
            room -= not turn.purge
            del self._wanted[turn]
            self._running[turn] = asyncio.create_task(self._take(turn))

    async def _take(self, turn: _Turn) -> None:
        link, telling = self._leased, self._telling(turn.workspace_id)
        try:
            if turn.purge:
                await purge.run(link, turn.workspace_id)
            elif turn.session_id is None:
                await self.tell(turn.workspace_id)
            else:
                await Delivery(link, turn.session_id, turn.workspace_id, telling).run()
            if not turn.purge:
                await Replay(link, turn.workspace_id, turn.session_id, self.tell).run()
            self._setbacks.pop(turn, None)
        except Exception as error:
            self._setbacks[turn] = self._set_back(self._setbacks.get(turn), error)
            self._wanted[turn] = None
            if isinstance(error, Unusable):
                self._check_at = 0
        finally:
            del self._running[turn]
            self._wake.set()

    def _set_back(self, last: _Setback | None, error: Exception) -> _Setback:
        """Doubles the delay, and logs the problem if it is a new one."""
        if isinstance(error, Refused):
            problem = f"Honcho refuses a request ({error}); see its log."
        elif isinstance(error, HonchoError):
            problem = str(error)
        else:
            problem = f"Forwarding failed with {type(error).__name__}; see Sinan's log."
        if last is None or last.problem != problem:
            log.warning("%s", problem, exc_info=None if isinstance(error, HonchoError) else error)
        delay = min(last.delay * 2, self.link.patience) if last else _FIRST_RETRY_SECONDS
        return _Setback(problem, delay, time.monotonic() + delay)
