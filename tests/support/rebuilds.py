"""Holds the index rebuild back, and watches it."""

from contextlib import closing, contextmanager

from sinan.conversations.bulk_work import LEASE
from tests.support.stores import database_in
from tests.support.team import ok


@contextmanager
def rebuild_held_back(folder):
    """As if another server had taken the job. Gives the store."""
    with closing(database_in(folder)) as database:
        lease = database.lease(LEASE)
        assert lease.hold()
        try:
            yield database
        finally:
            lease.release()


def stale(manager):
    return ok(manager.v1("GET", "/status"))["pending"]["index"]
