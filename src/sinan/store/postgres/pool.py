"""A process's connections for transactions.

After a slow failure the next attempts fail at once for a moment. Otherwise every queued request
would wait out its own timeout, one after another.
"""

import time
from typing import Any

import psycopg
import sqlalchemy.exc
from psycopg.errors import TooManyConnections
from sqlalchemy import PoolProxiedConnection, QueuePool

from sinan.store.postgres.connecting import Address
from sinan.store.postgres.poolers import WAIT_SECONDS, Connection

_SLOW_SECONDS = 1.0


def pool_options(address: Address, size: int) -> dict[str, Any]:
    """For `create_engine`. A third of the connections stay open while idle."""
    kept = max(size // 3, 2)
    return {
        "poolclass": _Pool,
        "creator": _Connector(address).connect,
        "pool_size": kept,
        "max_overflow": size - kept,
        "pool_timeout": WAIT_SECONDS,
    }


class _Pool(QueuePool):
    """Reports exhaustion as the driver reports any other outage, which all callers expect."""

    __module__ = QueuePool.__module__  # which names its logger, and so keeps that a library's
    _next_wait = 0.0

    def connect(self) -> PoolProxiedConnection:
        if self.checkedin() or time.monotonic() >= self._next_wait:
            try:
                return super().connect()
            except sqlalchemy.exc.TimeoutError:
                self._next_wait = time.monotonic() + _SLOW_SECONDS
        raise TooManyConnections("every connection to it is in use (database_pool_size)")


class _Connector:
    def __init__(self, address: Address) -> None:
        self._address, self._next_attempt = address, 0.0
        self._failure = psycopg.OperationalError()

    def connect(self) -> Connection:
        began = time.monotonic()
        if began < self._next_attempt:
            raise type(self._failure)(str(self._failure))
        try:
            return self._address.connect()
        except psycopg.OperationalError as error:
            if (ended := time.monotonic()) - began > _SLOW_SECONDS:
                self._failure, self._next_attempt = error, ended + _SLOW_SECONDS
            raise
