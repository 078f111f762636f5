"""Keeps a store's writer busy, so that a test can show what goes on without it."""

import threading
from contextlib import contextmanager


@contextmanager
def writer_blocked(database):
    """Holds the write lock. Writes that are submitted meanwhile run afterwards, in order."""
    entered, gate = threading.Event(), threading.Event()

    def hold(db):
        entered.set()
        gate.wait()

    held = database.submit(hold)
    try:
        assert entered.wait(60)
        yield
    finally:
        gate.set()
        held.result()
