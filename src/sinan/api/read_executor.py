"""Runs reads and other blocking work on threads, a few jobs at a time.

Threads that share the GIL hand it over at every row that they fetch, so eight busy readers get
less done than two. Having only two would let long jobs, such as uploads, hold up all the rest.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

THREADS = 8
_SLOT_SECONDS = 0.25


class ReadExecutor:
    """Has `at_once` slots. A slow job gives up its slot to the next, and goes on running."""

    def __init__(self, at_once: int) -> None:
        self.threads = ThreadPoolExecutor(THREADS, thread_name_prefix="sinan-reader")
        self._free = asyncio.Semaphore(at_once)

    async def run(self, job: Callable[[], T]) -> T:
        async with self._free:
            running = asyncio.get_running_loop().run_in_executor(self.threads, job)
            try:
                await asyncio.wait([running], timeout=_SLOT_SECONDS)
            except asyncio.CancelledError:
                running.cancel()
                raise
        return await running
