"""Orders waiting jobs by workspace and then by key, so that each gets an equal share of time.

This is start-time fair queueing, charged with the time that each job really took. An account that
has been idle starts level with those that are waiting, so it can neither save up nor fall behind.

Order alone does not protect a small request from long jobs, because a job cannot be interrupted
and slows every other thread while it runs. So a workspace that keeps running long jobs is *heavy*,
and while other workspaces are in use, heavy ones rest after each for about as long as it took.
"""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

T = TypeVar("T", bound=Hashable)

#: A job is long if it takes more processor time than this. Only the excess counts as load.
LONG_SECONDS = 0.02
# A second of load wears off in four, so a workspace turns heavy when its load exceeds a quarter.
_WEARING_OFF = 4
# It is heavy while its load needs more than the first to wear off. It never needs over the second.
_HEAVY_SECONDS, _HEAVIEST_SECONDS = 0.5, 5.0
_LONGEST_REST_SECONDS = 1.0
# A workspace is in use for this long after it has asked for something.
_IN_USE_SECONDS = 10.0


class Account(NamedTuple):
    """Whom a job's time is charged to."""

    workspace: str
    key: str
    #: Whether heavy workspaces rest for its sake.
    protected: bool = True


def background(kind: str = "") -> Account:
    """All work that no request waits for has the share of one workspace."""
    return Account("(background)", kind, protected=False)


class Cost(NamedTuple):
    seconds: float = 0.0
    processor_seconds: float = 0.0


class Stopwatch:
    """Start it and read it on the thread that does the work."""

    def __init__(self) -> None:
        self._began = time.perf_counter(), time.thread_time()

    def cost(self) -> Cost:
        return Cost(time.perf_counter() - self._began[0], time.thread_time() - self._began[1])


@dataclass(slots=True)
class _Share:
    """That of a key, of a workspace with its keys, or of the whole queue with its workspaces."""

    waiting: int = 0
    running: int = 0
    #: The seconds that it has been charged.
    spent: float = 0.0
    #: The same, raised to its parent's `clock` when it begins to wait. The lowest goes first.
    position: float = 0.0
    clock: float = 0.0
    parts: dict[str, "_Share"] = field(default_factory=dict)
    #: A key's waiting jobs, oldest first, each with what the key had spent when it came.
    jobs: dict[Any, float] = field(default_factory=dict)

    def part(self, name: str) -> "_Share":
        return self.parts.get(name) or self.parts.setdefault(name, _Share())

    def waiting_parts(self) -> list[tuple[str, "_Share"]]:
        """In the order of their turns."""
        found = [each for each in self.parts.items() if each[1].waiting]
        if found:
            found.sort(key=lambda each: (each[1].position, each[1].running))
            self.clock = max(self.clock, found[0][1].position)
        return found

    def forget_idle_parts(self) -> None:
        """A part that is ahead of the clock is kept for as long as any other waits."""
        for name, part in list(self.parts.items()):
            if not (part.waiting or part.running or (self.waiting and part.position > self.clock)):
                del self.parts[name]


class FairQueue(Generic[T]):
    """One key's jobs leave in the order in which they came. It is not thread-safe."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now, self._all = now, _Share()
        #: For each workspace, when its load will have worn off.
        self._loaded_until: LRUCache[str, float] = LRUCache(10_000)
        #: The last two workspaces to ask for something while not heavy, and when they did.
        self._in_use: dict[str, float] = {}
        self._rest_until = 0.0

    def __len__(self) -> int:
        return self._all.waiting

    def put(self, account: Account, job: T) -> None:
        _, workspace, key = shares = self._shares(account)
        for parent, part in ((self._all, workspace), (workspace, key)):
            if not part.waiting:
                part.position = max(part.position, parent.clock)
        for share in shares:
            share.waiting += 1
        key.jobs[job] = key.spent
        if account.protected and not self.is_heavy(account.workspace):
            self._in_use.pop(account.workspace, None)
            self._in_use[account.workspace] = self._now()
            if len(self._in_use) > 2:
                del self._in_use[next(iter(self._in_use))]

    def take(self, may_start: Callable[[T], bool] = lambda job: True) -> T | None:
        """The next job that may start, of those that are first in their keys. `finish` it later."""
        resting = self.rest_left() > 0
        for name, workspace in self._all.waiting_parts():
            if resting and self.is_heavy(name):
                continue
            for _, key in workspace.waiting_parts():
                job: T = next(iter(key.jobs))
                if may_start(job):
                    del key.jobs[job]
                    for share in (self._all, workspace, key):
                        share.waiting -= 1
                        share.running += 1
                    return job
        return None

    def remove(self, account: Account, job: T) -> None:
        """Takes out a job that is still waiting."""
        _, workspace, key = shares = self._shares(account)
        del key.jobs[job]
        for share in shares:
            share.waiting -= 1
        workspace.forget_idle_parts()
        self._all.forget_idle_parts()

    def finish(self, account: Account, cost: Cost) -> None:
        _, workspace, _ = shares = self._shares(account)
        for share in shares:
            share.running -= 1
            share.spent += cost.seconds
            share.position += cost.seconds
        workspace.forget_idle_parts()
        self._all.forget_idle_parts()
        if (load := cost.processor_seconds - LONG_SECONDS) > 0:
            self._add_load(account.workspace, load, cost.seconds)

    def running(self, account: Account) -> tuple[int, int]:
        """How many jobs its workspace has taken and not finished, and how many its key has."""
        _, workspace, key = self._shares(account)
        return workspace.running, key.running

    def own_delay(self, account: Account) -> float:
        """The seconds of the key's own work that its oldest waiting job has waited for."""
        workspace = self._all.parts.get(account.workspace)
        key = workspace.parts.get(account.key) if workspace else None
        return key.spent - next(iter(key.jobs.values())) if key and key.jobs else 0.0

    def is_heavy(self, workspace: str) -> bool:
        return self._loaded_until.get(workspace, 0.0) > self._now() + _HEAVY_SECONDS

    def others_in_use(self, workspace: str) -> bool:
        since = self._now() - _IN_USE_SECONDS
        return any(name != workspace and at > since for name, at in self._in_use.items())

    def rest_left(self) -> float:
        """The seconds until heavy workspaces may go on."""
        return max(self._rest_until - self._now(), 0.0)

    def _shares(self, account: Account) -> tuple[_Share, _Share, _Share]:
        workspace = self._all.part(account.workspace)
        return self._all, workspace, workspace.part(account.key)

    def _add_load(self, workspace: str, load: float, took: float) -> None:
        now, until = self._now(), self._loaded_until.get(workspace, 0.0)
        # One long job, such as filling a cache, is not followed by a rest.
        if until > now - took + _HEAVY_SECONDS and self.others_in_use(workspace):
            self._rest_until = max(self._rest_until, now + min(load, _LONGEST_REST_SECONDS))
        until = max(until, now) + _WEARING_OFF * load
        self._loaded_until[workspace] = min(until, now + _HEAVIEST_SECONDS)
