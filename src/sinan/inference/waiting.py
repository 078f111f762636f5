"""Keeps the shared reader threads from blocking on a call to a model's API."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_forbidden = ContextVar("waiting_forbidden", default=False)


class WouldWait(Exception):
    """Nothing was sent. Do the work again on a thread that may wait."""


@contextmanager
def forbidden() -> Iterator[None]:
    token = _forbidden.set(True)
    try:
        yield
    finally:
        _forbidden.reset(token)


def require_allowed() -> None:
    if _forbidden.get():
        raise WouldWait
