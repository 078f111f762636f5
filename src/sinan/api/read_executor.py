"""Runs reads and other blocking work on threads, a few jobs at a time and in fair order.

Threads that share the GIL hand it over at every row that they fetch, so eight busy readers get
less done than two. Having only two would let long jobs, such as uploads, hold up all the rest.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sinan.api.admission import current_request
from sinan.store.fair_queue import Account, Cost, FairQueue, Stopwatch, background

T = TypeVar("T")

THREADS = 8
_SLOT_SECONDS = 0.25
# The last two threads are for workspaces with no job running, and the one before for such keys.
_KEPT_FOR_WORKSPACES, _KEPT_FOR_KEYS = 2, 3


@dataclass(eq=False, slots=True)
class _Job:
    run: Callable[[], Any]
    account: Account
    future: asyncio.Future[Any]
    began: float | None = None


class ReadExecutor:
    """Has `at_once` slots. A slow job gives up its slot to the next, and goes on running.

    Use it from one event loop. A job is charged to the request that it is run for.
    """

    def __init__(self, at_once: int, name: str = "sinan-reader") -> None:
        self._at_once, self._size = at_once, max(THREADS, at_once + _KEPT_FOR_KEYS)
        self.threads = ThreadPoolExecutor(self._size, thread_name_prefix=name)
        self._waiting: FairQueue[_Job] = FairQueue()
        self._running: set[_Job] = set()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def queued(self) -> int:
        return len(self._waiting)

    def own_delay(self, account: Account) -> float:
        return self._waiting.own_delay(account)

    async def run(self, work: Callable[[], T]) -> T:
        """Raises Abandoned, and does not run it, if the request's client leaves while it waits."""
        request = current_request()
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        job = _Job(work, request.account if request else background(), future)
        if request:
            request.require_client()
        self._waiting.put(job.account, job)
        try:
            self._start_jobs()
            if request and job.began is None:
                with request.on_leaving(partial(_drop, job)):
                    return await future
            return await future
        finally:
            if job.began is None:
                self._waiting.remove(job.account, job)

    def _start_jobs(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._waiting and len(self._running) < self._size:
            now, rest = time.monotonic(), self._waiting.rest_left()
            ends = ((job.began or now) + _SLOT_SECONDS - now for job in self._running)
            slots = [left for left in ends if left > 0]
            if not (job := self._waiting.take(partial(self._may_start, len(slots)))):
                if waits := [*slots, rest] if rest else slots:
                    loop = asyncio.get_running_loop()
                    self._timer = loop.call_later(min(waits), self._start_jobs)
                return
            job.began = now
            if job.future.done():
                self._waiting.finish(job.account, Cost())
            else:
                self._running.add(job)
                self.threads.submit(self._work, job)

    def _may_start(self, slots_taken: int, job: _Job) -> bool:
        if slots_taken > self._at_once:
            return False
        waiting, workspace = self._waiting, job.account.workspace
        of_workspace, of_key = waiting.running(job.account)
        if not of_workspace:  # there is one more slot, so that it need not wait for another's jobs
            return slots_taken < self._at_once or not waiting.is_heavy(workspace)
        kept = _KEPT_FOR_KEYS if of_key else _KEPT_FOR_WORKSPACES
        if slots_taken == self._at_once or len(self._running) >= self._size - kept:
            return False
        if waiting.is_heavy(workspace):
            return of_key < self._at_once and not waiting.others_in_use(workspace)
        return True

    def _work(self, job: _Job) -> None:
        running, result = Stopwatch(), None
        error: BaseException | None = None
        try:
            result = job.run()
        except StopIteration as raised:  # which a future cannot hold
            error = RuntimeError("A job raised StopIteration.")
            error.__cause__ = raised
        except BaseException as raised:
            error = raised
        with suppress(RuntimeError):  # the loop has closed
            job.future.get_loop().call_soon_threadsafe(
                self._finish, job, running.cost(), result, error
            )

    def _finish(self, job: _Job, cost: Cost, result: object, error: BaseException | None) -> None:
        self._running.remove(job)
        self._waiting.finish(job.account, cost)
        if not job.future.done():
            if error is None:
                job.future.set_result(result)
            else:
                job.future.set_exception(error)
        self._start_jobs()


def _drop(job: _Job, reason: Exception) -> None:
    if job.began is None and not job.future.done():
        job.future.set_exception(reason)
