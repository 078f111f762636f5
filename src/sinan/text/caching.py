"""Caches that are bounded by what they hold, and cost little more to read than a dict."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
P = ParamSpec("P")

# What an entry costs beside its text, as so many characters.
_AROUND_AN_ENTRY = 50


class Cache(Generic[K, V]):
    """Entries go into the newer of two dicts, or move there when they are used. When that holds
    half of the bound, its entries join the older, whose oldest are dropped to make room.

    So an entry that is in use stays. Threads need no lock: a race can only drop an entry, or
    miscount its size for a while.
    """

    def __init__(self, bound: int) -> None:
        self.bound = bound
        self.clear()

    def get(self, key: K) -> V | None:
        if found := self.newer.get(key):
            return found[0]
        if found := self._older.get(key):
            self.put(key, *found)
            return found[0]
        return None

    def put(self, key: K, value: V, size: int) -> None:
        if old := self.newer.pop(key, None):
            self._newer_size -= old[1]
        if old := self._older.pop(key, None):
            self._older_size -= old[1]
        if size > self.bound // 2:
            return
        if self._newer_size + size > self.bound // 2:
            self._age()
        while self._newer_size + self._older_size + size > self.bound:
            try:
                _, (_, freed) = self._older.popitem()
            except KeyError:  # another thread has emptied it
                break
            self._older_size -= freed
        self.newer[key] = value, size
        self._newer_size += size

    def clear(self) -> None:
        self.newer: dict[K, tuple[V, int]] = {}
        self._older: dict[K, tuple[V, int]] = {}
        self._newer_size = self._older_size = 0

    def _age(self) -> None:
        """The oldest go last, where `popitem` takes from. Only copies are safe to iterate over."""
        newer, self.newer, self._newer_size = self.newer.copy(), {}, 0
        entries = dict(reversed(newer.items()))
        entries |= {key: each for key, each in self._older.copy().items() if key not in newer}
        self._older_size, self._older = sum(size for _, size in entries.values()), entries


#: Those that `text_cache` has made.
TEXT_CACHES: list[Cache[Hashable, Any]] = []


def text_cache(characters: int) -> Callable[[Callable[P, V]], Callable[P, V]]:
    """For a pure function of texts. It keeps the results for that many characters of arguments.

    Callers share the results, and must not change them.
    """

    def decorate(function: Callable[P, V]) -> Callable[P, V]:
        cache = Cache[Hashable, V](characters)
        TEXT_CACHES.append(cache)

        @wraps(function)
        def cached(*args: P.args, **kwargs: P.kwargs) -> V:
            key = (*args, *kwargs.items()) if kwargs else args
            if recent := cache.newer.get(key):  # as `get` would, and most calls end here
                return recent[0]
            if (found := cache.get(key)) is None:
                size = sum([len(each) for each in args if isinstance(each, str)])
                cache.put(key, found := function(*args, **kwargs), size + _AROUND_AN_ENTRY)
            return found

        return cached

    return decorate
