"""Runs the application on a thread of this process, for a client with no server.

As with `sinan mcp`, any number of processes may share the store with one `sinan serve`, and they
leave to it the jobs that follow its settings: forwarding, embedding, webhooks, expiry of events.

The clients of one folder share a store. It opens at a request, and closes with the last client,
at exit, and before a fork: a child that inherited SQLite's files would believe that it held their
locks, and could lose writes.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakSet

import httpx

from sinan.api.read_executor import THREADS
from sinan.api.services import Services
from sinan.app import create_app
from sinan.client.defaults import AgentFiles
from sinan.client.local_keys import ensure_key
from sinan.config import ModelSettings, Settings, load_settings
from sinan.conversations import bulk_work
from sinan.errors import SetupError
from sinan.events.publisher import writer_for
from sinan.repository import idempotency
from sinan.store.opening import plain_faults
from sinan.store.scrub import Scrubber
from sinan.store.sqlite import SqliteDatabase

T = TypeVar("T")

# How long closing waits for erased rows to be removed, and then for their text to be scrubbed.
_FINISH_SECONDS = 5

_lock = threading.RLock()
_stores: dict[Path, "_Store"] = {}


class LocalTransport:
    def __init__(self, data_dir: Path | None, workspace: str) -> None:
        given = load_settings(data_dir=data_dir)
        if given.database_url:
            raise SetupError("The store is in PostgreSQL: name its server with url and key.")
        self._workspace = workspace
        self._settings = Settings(
            data_dir=given.data_dir.resolve(),
            models=ModelSettings(enabled=False),
            audit=given.audit,
            limits=given.limits,
        )

    def submit(self, request: httpx.Request) -> Future[httpx.Response]:
        folder = self._settings.data_dir
        with _lock:
            if folder not in _stores:
                _stores[folder] = _Store(self._settings)
            _stores[folder].clients.add(self)
            return _stores[folder].submit(request, self._workspace)

    def close(self) -> None:
        with _lock:
            if store := _stores.get(self._settings.data_dir):
                store.clients.discard(self)
                if not store.clients:
                    _stores.pop(self._settings.data_dir).close()


class _Store:
    def __init__(self, settings: Settings) -> None:
        self.clients = WeakSet[LocalTransport]()
        self._settings = settings
        self._threads = _DaemonThreads(THREADS + 2)
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(self._threads)
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="sinan-local", daemon=True
        )
        self._thread.start()
        self._held = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._opened: tuple[httpx.ASGITransport, Services] | None = None
        self._keys: dict[str, str] = {}
        self._answering: set[asyncio.Task[httpx.Response]] = set()

    def submit(self, request: httpx.Request, workspace: str) -> Future[httpx.Response]:
        async def answer() -> httpx.Response:
            task = asyncio.create_task(self._answer(request, workspace))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)
            return await asyncio.shield(task)  # as on a server, a write outlasts its caller

        return asyncio.run_coroutine_threadsafe(answer(), self._loop)

    def close(self) -> None:
        """Answers the requests that it has been given."""
        try:
            asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._threads.shutdown()
            self._loop.close()

    async def _answer(self, request: httpx.Request, workspace: str) -> httpx.Response:
        async with self._opening:
            if self._opened is None:
                running = _running(self._settings, self._threads)
                self._opened = await self._held.enter_async_context(running)
            app, services = self._opened
            if workspace not in self._keys:
                place = AgentFiles(self._settings.data_dir)
                job = partial(ensure_key, place=place, workspace=workspace, peer=None)
                with plain_faults(services.database):
                    self._keys[workspace] = await asyncio.wrap_future(services.database.submit(job))
        request.headers["Authorization"] = f"Bearer {self._keys[workspace]}"
        response = await app.handle_async_request(request)
        await response.aread()
        return response

    async def _close(self) -> None:
        while self._answering:
            if self._opened:
                self._opened[1].notifier.close()  # which ends long polls
            await asyncio.wait(self._answering, timeout=0.1)
        await self._held.aclose()


@asynccontextmanager
async def _running(
    settings: Settings, threads: ThreadPoolExecutor
) -> AsyncIterator[tuple[httpx.ASGITransport, Services]]:
    with closing(SqliteDatabase(settings.data_dir)) as database:
        # Its lifespan, which would start the other jobs, is never entered.
        app = create_app(settings, database)
        services: Services = app.state.services
        services.executor.threads = threads
        database.writer.receivers.append(services.notifier.signal)
        database.submit(idempotency.expire_some, chore=True)
        with (
            services.read_audit.running(),
            Scrubber(database).running(finish_seconds=_FINISH_SECONDS),
            bulk_work.running(database, writer_for, finish_seconds=_FINISH_SECONDS),
        ):
            async with services.backlog.running():
                yield httpx.ASGITransport(app), services


class _DaemonThreads(ThreadPoolExecutor):
    """The standard pool refuses work once the main thread has ended, though other threads and
    exit handlers may still have something to store."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._jobs = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()
        self._pool = [
            threading.Thread(target=self._work, name="sinan-reader", daemon=True)
            for _ in range(size)
        ]
        for thread in self._pool:
            thread.start()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        self._jobs.put((future := Future[T](), partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in self._pool:
            self._jobs.put(None)
        for thread in self._pool:
            thread.join()

    def _work(self) -> None:
        while job := self._jobs.get():
            future, run = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(run())
                except BaseException as error:
                    future.set_exception(error)


@atexit.register
def _close_all() -> None:
    with _lock:
        while _stores:
            _stores.popitem()[1].close()


def _before_fork() -> None:
    _lock.acquire()
    _close_all()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release
    )
