"""Lets the processes that write to one SQLite store take turns.

SQLite's own lock keeps writes apart, but a process that finds it taken sleeps for up to 100 ms and
tries again, so a busy one can keep it for ever. Here a process waits in the kernel, and holds a
second lock meanwhile, which stops the one that has just written from going again first.
"""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import OperationalError

from sinan.store.database import LOCK_WAIT_SECONDS

_REMIND_SECONDS = 0.05


@contextmanager
def write_turn(folder: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Calls `waiting` now and then while another process has the turn."""
    try:
        try:
            turn = _take(folder, block=False)
        except BlockingIOError:
            turn = _wait(folder, waiting)
    except OSError:  # with no lock files, SQLite's own lock still keeps writes apart
        turn = None
    try:
        yield
    finally:
        if turn is not None:
            os.close(turn)


def _wait(folder: Path, waiting: Callable[[], None]) -> int:
    """The wait is on another thread, since flock has no time limit."""
    taken, deadline = Future[int](), time.monotonic() + LOCK_WAIT_SECONDS

    def take() -> None:
        try:
            taken.set_result(_take(folder, block=True))
        except OSError as error:
            taken.set_exception(error)

    threading.Thread(target=take, name="sinan-write-turn", daemon=True).start()
    while not wait([taken], _REMIND_SECONDS).done:
        if time.monotonic() > deadline:
            taken.add_done_callback(_give_back)
            raise OperationalError(None, None, sqlite3.OperationalError("database is locked"))
        waiting()
    return taken.result()


def _give_back(taken: Future[int]) -> None:
    if not taken.exception():
        os.close(taken.result())


def _take(folder: Path, *, block: bool) -> int:
    next_in_line = _lock(folder / "next-writer.lock", block=block)
    try:
        return _lock(folder / "writer.lock", block=block)
    finally:
        os.close(next_in_line)


def _lock(path: Path, *, block: bool) -> int:
    """The descriptor holds the lock until it is closed, or its process dies."""
    if sys.platform == "win32":
        raise OSError("Windows has no flock")
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if block else fcntl.LOCK_NB))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
