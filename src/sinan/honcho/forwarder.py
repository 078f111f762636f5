"""The background worker that finds and runs sync and purge jobs. It writes nothing while idle."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from weakref import WeakValueDictionary

from sinan.config import HonchoSettings
from sinan.honcho import client_writes, config_sync, message_sync, purge, purge_marks, scope_sync
from sinan.honcho.client import HonchoClient
from sinan.honcho.client_writes import ClientWriteSync
from sinan.honcho.connection import Connection, HonchoError, Refused, Unusable
from sinan.honcho.derived.client import DerivedClient
from sinan.honcho.message_sync import MessageSync
from sinan.honcho.sync_io import SyncIO
from sinan.store.columns import now
from sinan.store.database import Database

log = logging.getLogger(__name__)

_SESSIONS_AT_ONCE = 8
_MAX_PATIENCE_SECONDS = 10
_GATHER_SECONDS = 0.05
_LONGEST_BURST_SECONDS = 0.5
_FIRST_RETRY_SECONDS = 0.1
_CHECK_EVERY_SECONDS = 30
# A search for work is followed by a pause this many times as long, to spare a large store.
_PAUSE_FACTOR = 10


@dataclass(frozen=True, slots=True)
class _Job:
    """The sync of a session. With no session, the workspace's own sync or its purge."""

    workspace_id: int
    session_id: int | None = None
    purge: bool = False


@dataclass(frozen=True, slots=True)
class _Backoff:
    problem: str
    delay: float
    retry_at: float


class Forwarder:
    """Of the forwarders that share a store, only the lease holder sends. The rest stand by."""

    def __init__(self, database: Database, settings: HonchoSettings) -> None:
        self._connection = Connection(settings)
        # A separate pool, so that slow chats cannot take every connection from the outbox.
        self._read_connection = Connection(settings)
        patience = min(settings.timeout_seconds, _MAX_PATIENCE_SECONDS)
        self.io = SyncIO(database, HonchoClient(self._connection), patience)
        self._lease = database.lease("forwarding")
        self._leased = replace(self.io, lease=self._lease)
        self._leading = False
        self._wake = asyncio.Event()
        self._checked = asyncio.Event()
        self._outage: _Backoff | None = None
        self._check_at = 0.0
        self._changed = True
        self._sweep_at = 0.0
        #: In order of arrival, so that every session gets its turn.
        self._queued: dict[_Job, None] = {}
        self._running: dict[_Job, asyncio.Task[None]] = {}
        self._backoffs: dict[_Job, _Backoff] = {}
        self._locks = WeakValueDictionary[int, asyncio.Lock]()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()

        def on_commit() -> None:
            self._changed = True
            if not self._wake.is_set():
                loop.call_soon_threadsafe(self._wake.set)

        # Never removed: the writer's thread may be iterating over the list, and stops first.
        self.io.database.writer.listeners.append(on_commit)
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
            await self._read_connection.close()

    def derived_client(self, upstream_workspace: str) -> DerivedClient:
        return DerivedClient(self._read_connection, self.io.honcho, upstream_workspace)

    async def sync_config(self, workspace_id: int) -> None:
        """Sends any changed configuration of the workspace and its peers to Honcho."""
        async with self._config_lock(workspace_id):
            io = replace(self.io, workspace_id=workspace_id)
            await config_sync.sync_workspace(io, workspace_id)

    def _config_lock(self, workspace_id: int) -> asyncio.Lock:
        """The workspace's lock, which is kept only while a task holds it or may wait for it."""
        return self._locks.setdefault(workspace_id, asyncio.Lock())

    def check_soon(self) -> None:
        self._check_at = 0
        self._wake.set()

    async def outage(self) -> str | None:
        """One line on why Honcho cannot be used at all, if that is known."""
        try:
            async with asyncio.timeout(1):
                await self._checked.wait()
        except TimeoutError:
            return "Honcho has not answered yet."
        return self._outage.problem if self._outage else None

    async def problem(self, workspace_id: int) -> str | None:
        """One line on what holds the workspace's forwarding up, if anything does."""
        if outage := await self.outage():
            return outage
        own = (each for job, each in self._backoffs.items() if job.workspace_id == workspace_id)
        return next((backoff.problem for backoff in own), None)

    async def _dispatch(self) -> None:
        while True:
            self._wake.clear()
            pause = _GATHER_SECONDS
            try:
                await self._update_lease()
                if time.monotonic() >= self._check_at:
                    await self._check()
                if self._leading:
                    pause = max(pause, await self._find_work())
                    self._start_jobs()
            except Exception as error:
                self._outage = self._back_off(self._outage, error)
                self._check_at = 0
                pause = self._outage.delay
                self._wake.set()
            self._checked.set()
            await asyncio.sleep(pause)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.io.patience / 10):
                    await self._wake.wait()
            await self._let_writes_pause()

    async def _let_writes_pause(self) -> None:
        """Waits for writes to pause, so that a burst is one request and its writers do not wait."""
        writer, latest = self.io.database.writer, time.monotonic() + _LONGEST_BURST_SECONDS
        while True:
            left = min(writer.last_asked + _GATHER_SECONDS, latest) - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(left)

    async def _update_lease(self) -> None:
        leading = await asyncio.to_thread(self._lease.hold)
        if leading != self._leading:
            log.info("This server %s to Honcho.", "forwards" if leading else "no longer forwards")
            self._leading, self._changed, self._check_at = leading, True, 0
            for task in (tasks := list(self._running.values())):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for held in (self._queued, self._running, self._backoffs):
                held.clear()

    async def _check(self) -> None:
        io = self._leased
        await io.honcho.check()
        told = await io.read(purge_marks.synced_workspaces) if self._leading else {}
        for name in told.keys() - await io.honcho.intact_workspaces(list(told)):
            log.warning("Honcho does not have workspace %s. It will be sent again.", name)
            await io.write(purge_marks.reset_workspace, told[name])
        if self._outage or not self._checked.is_set():
            log.info("Honcho is reachable, and has what forwarding needs.")
        self._outage = None
        self._check_at = time.monotonic() + _CHECK_EVERY_SECONDS

    async def _find_work(self) -> float:
        """Queues the jobs that are due, and returns how long to pause before looking again."""
        io = self.io
        if self._changed and time.monotonic() >= self._sweep_at:
            await self._sweep()
        started = time.monotonic()
        gathered = now() - timedelta(seconds=io.patience / 2)
        purges, busy, writing = await io.read(
            lambda db: (
                purge.due(db, gathered),
                message_sync.busy_sessions(db),
                client_writes.pending_targets(db),
            )
        )
        found = [_Job(id_, purge=True) for id_ in purges]
        found += [_Job(workspace, session) for session, workspace in busy.items()]
        found += [_Job(workspace, session) for workspace, session in writing]
        self._queued |= {job: None for job in found if job not in self._running}
        return min((time.monotonic() - started) * _PAUSE_FACTOR, io.patience / 10)

    async def _sweep(self) -> None:
        """Finds the purges and configuration changes that no new message would trigger."""
        io, started = self._leased, time.monotonic()
        self._changed = False
        try:
            if affected := await io.read(purge_marks.unmarked):
                await io.write(purge_marks.mark, affected)
            for id_ in await io.read(config_sync.stale_workspaces):
                self._queued[_Job(id_)] = None
            for session, workspace in (await io.read(config_sync.stale_sessions)).items():
                self._queued[_Job(workspace, session)] = None
            for each in await io.read(scope_sync.differences) if io.honcho.has_scopes else ():
                self._queued[_Job(each.workspace_id, each.session_id)] = None
        except Exception:
            self._changed = True
            raise
        ended = time.monotonic()
        self._sweep_at = ended + max(io.patience / 10, (ended - started) * _PAUSE_FACTOR)

    def _start_jobs(self) -> None:
        moment = time.monotonic()
        room = _SESSIONS_AT_ONCE - sum(not job.purge for job in self._running)
        for job in list(self._queued):
            backoff = self._backoffs.get(job)
            if job in self._running or (backoff and backoff.retry_at > moment):
                continue
            # A purge clears the cards and conclusions that the workspace's own sync sends.
            if job.session_id is None and replace(job, purge=not job.purge) in self._running:
                continue
            if room <= 0 and not job.purge:
                continue
            room -= not job.purge
            del self._queued[job]
            self._running[job] = asyncio.create_task(self._run_job(job))

    async def _run_job(self, job: _Job) -> None:
        io = replace(self._leased, workspace_id=job.workspace_id)
        config_lock = self._config_lock(job.workspace_id)
        try:
            if job.purge:
                await purge.run(io, job.workspace_id, lambda: self._syncs_in(job.workspace_id))
            elif job.session_id is None:
                await self.sync_config(job.workspace_id)
            else:
                await MessageSync(io, job.session_id, job.workspace_id, config_lock).run()
            if not job.purge:
                await ClientWriteSync(io, job.workspace_id, job.session_id, self.sync_config).run()
            if job.session_id is not None:
                await scope_sync.sync_session(io, job.session_id)
            self._backoffs.pop(job, None)
        except Exception as error:
            self._backoffs[job] = self._back_off(self._backoffs.get(job), error)
            self._queued[job] = None
            if isinstance(error, Unusable):
                self._check_at = 0
        finally:
            del self._running[job]
            self._wake.set()

    def _syncs_in(self, workspace_id: int) -> dict[int, asyncio.Task[None]]:
        return {
            job.session_id: task
            for job, task in self._running.items()
            if job.workspace_id == workspace_id and job.session_id is not None
        }

    def _back_off(self, last: _Backoff | None, error: Exception) -> _Backoff:
        """Doubles the delay, and logs the problem if it is a new one."""
        if isinstance(error, Refused):
            problem = f"Honcho refuses a request ({error}); see its log."
        elif isinstance(error, HonchoError):
            problem = str(error)
        else:
            problem = f"Forwarding failed with {type(error).__name__}; see Sinan's log."
        if last is None or last.problem != problem:
            log.warning("%s", problem, exc_info=None if isinstance(error, HonchoError) else error)
        delay = min(last.delay * 2, self.io.patience) if last else _FIRST_RETRY_SECONDS
        return _Backoff(problem, delay, time.monotonic() + delay)
