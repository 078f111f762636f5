"""The requests that are being answered: how many there may be, and whether their clients remain.

A request is refused only before its work begins. After that, nothing that it queues is refused.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from starlette.types import Message

from sinan.config import LimitSettings
from sinan.errors import Abandoned, Overloaded, TooMany
from sinan.store.fair_queue import Account

#: A body up to this size does not count as held: the number of requests bounds those.
SMALL_BODY_BYTES = 16_384
# A key may hold an eighth of each limit, and a workspace a quarter.
_KEY_DIVISOR, _WORKSPACE_DIVISOR = 8, 4


class Allowance:
    """How much of something each key, each workspace and the whole server hold."""

    def __init__(self, setting: str, most: int, what: str) -> None:
        self._setting, self._most, self._what = setting, most, what
        self._held: Counter[Hashable] = Counter()
        self.total = 0

    def take(self, account: Account, amount: int, own: int = 0) -> None:
        """For a request that has `own` already. Whoever holds nothing else may take any amount."""
        for holder, held, most in (
            ("This key", self._held[account], self._most // _KEY_DIVISOR),
            ("This workspace", self._held[account.workspace], self._most // _WORKSPACE_DIVISOR),
            (None, self.total, self._most),
        ):
            if held > own and held + amount > most:
                limit = f"{most} {self._what} at once (limits.{self._setting})."
                if holder is None:
                    raise Overloaded(f"The server takes at most {limit}", limit=self._setting)
                raise TooMany(f"{holder} may have at most {limit}", limit=self._setting)
        self._add(account, amount)

    def give_back(self, account: Account, amount: int) -> None:
        self._add(account, -amount)

    def _add(self, account: Account, amount: int) -> None:
        self.total += amount
        for holder in (account, account.workspace):
            self._held[holder] += amount
            if not self._held[holder]:
                del self._held[holder]


class Capacity:
    def __init__(self, limits: LimitSettings) -> None:
        self.requests = Allowance("open_requests", limits.open_requests, "requests open")
        self.body_bytes = Allowance("open_body_bytes", limits.open_body_bytes, "bytes of bodies")


class OpenRequest:
    """Within `with`, it counts against the capacity and is the `current_request`."""

    def __init__(self, capacity: Capacity, account: Account, workspace_id: int | None) -> None:
        self.account = account
        #: The only workspace that its key can change. None for the admin key.
        self.workspace_id = workspace_id
        #: Once it has asked for a write, it is carried through even if its client leaves.
        self.has_written = False
        self.ended = False
        self._capacity, self._counted, self._body_bytes = capacity, False, 0
        self._receive: Callable[[], Awaitable[Message]] | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._client_left = False
        self._on_leaving: set[Callable[[Exception], None]] = set()

    def __enter__(self) -> "OpenRequest":
        self._capacity.requests.take(self.account, 1)
        self._counted, self._token = True, _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        self.ended, self._receive = True, None
        self.stop_counting()
        if self._body_bytes:
            self._capacity.body_bytes.give_back(self.account, self._body_bytes)
        if self._watcher:
            self._watcher.cancel()

    def stop_counting(self) -> None:
        """For a stream or a long poll, which mostly waits and has a limit of its own."""
        if self._counted:
            self._counted = False
            self._capacity.requests.give_back(self.account, 1)

    def hold_body(self, size: int) -> None:
        """`size` is that of the whole body, as far as it is known."""
        if size > max(self._body_bytes, SMALL_BODY_BYTES):
            self._capacity.body_bytes.take(self.account, size - self._body_bytes, self._body_bytes)
            self._body_bytes = size

    def body_has_arrived(self, receive: Callable[[], Awaitable[Message]]) -> None:
        """From now on, `receive` has nothing to tell but that the client has left."""
        self._receive = receive

    def require_client(self) -> None:
        if self._client_left and not self.has_written:
            raise Abandoned

    @contextmanager
    def on_leaving(self, drop: Callable[[Exception], None]) -> Iterator[None]:
        """The connection is watched only from here on, so an idle server never pays for that."""
        if self._receive and not self._watcher:
            self._watcher = asyncio.create_task(self._watch(self._receive))
        self._on_leaving.add(drop)
        try:
            yield
        finally:
            self._on_leaving.remove(drop)

    async def _watch(self, receive: Callable[[], Awaitable[Message]]) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._client_left = True
        for drop in () if self.has_written else self._on_leaving:
            drop(Abandoned())


_current: ContextVar[OpenRequest | None] = ContextVar("request", default=None)


def current_request() -> OpenRequest | None:
    """A task may outlive the request that started it, and is then on its own."""
    request = _current.get()
    return None if request is None or request.ended else request
