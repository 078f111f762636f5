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
    """Entries go into the newer of two dicts, and the older is dropped when that is half the bound.

    So an entry that is in use stays. Threads need no lock: a race can only drop an entry, or
    miscount its size for a while.
    """

    def __init__(self, bound: int) -> None:
        self._half, self._size = bound // 2, 0
        self.newer: dict[K, tuple[V, int]] = {}
        self._older: dict[K, tuple[V, int]] = {}

    def get(self, key: K) -> V | None:
        if found := self.newer.get(key):
            return found[0]
        if found := self._older.pop(key, None):
            self.put(key, *found)
            return found[0]
        return None

    def put(self, key: K, value: V, size: int) -> None:
        if self._size + size > self._half:
            if size > self._half:
                self.newer.pop(key, None)
                self._older.pop(key, None)
                return
            self._older, self.newer, self._size = self.newer, {}, 0
        self.newer[key] = value, size
        self._size += size

    def clear(self) -> None:
        self.newer, self._older, self._size = {}, {}, 0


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
