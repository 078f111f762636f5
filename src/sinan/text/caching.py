"""A cache for functions of text that is bounded in memory, however long the texts are."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")

_SHORT_FOR_A_LONG = 32


def text_cache(entries: int, short: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Caches `entries` results for texts of up to `short` characters, and few for longer ones."""

    def decorate(function: Callable[[str], T]) -> Callable[[str], T]:
        many = lru_cache(entries)(function)
        few = lru_cache(entries // _SHORT_FOR_A_LONG)(function)

        @wraps(function)
        def cached(text: str) -> T:
            return many(text) if len(text) <= short else few(text)

        return cached

    return decorate
