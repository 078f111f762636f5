"""Wakes those who wait on the event loop when a commit signals one of their topics."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sinan.store import signals


class Listener:
    def __init__(self) -> None:
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def wait(self, seconds: float) -> bool:
        """Whether it was woken since the last wait. Read the database after this, not before."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        woken = self._woken.is_set()
        self._woken.clear()
        return woken


class Notifier:
    """Only `signal` may be called from another thread."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[Listener]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        #: The server is stopping, and nobody should wait any more.
        self.closed = False

    def signal(self, topics: set[str]) -> None:
        if signals.ANYTHING in topics:
            topics = set(self._listeners.copy())
        if self._loop and not self.closed and any(topic in self._listeners for topic in topics):
            self._loop.call_soon_threadsafe(self._wake, topics)

    def close(self) -> None:
        self.closed = True
        self._wake(self._listeners)

    def listeners(self, topic: str) -> int:
        return len(self._listeners.get(topic, ()))

    @contextmanager
    def listening(self, *topics: str) -> Iterator[Listener]:
        self._loop, listener = asyncio.get_running_loop(), Listener()
        for topic in topics:
            self._listeners.setdefault(topic, set()).add(listener)
        try:
            yield listener
        finally:
            for topic in topics:
                self._listeners[topic].discard(listener)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    def _wake(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for listener in self._listeners.get(topic, ()):
                listener.wake()
