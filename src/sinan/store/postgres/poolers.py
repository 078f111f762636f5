"""A connection that may lead to a pooler, such as PgBouncer, and not to the server itself."""

import selectors
import time
from typing import Any

import psycopg
from psycopg.errors import TooManyConnections
from psycopg.pq import ExecStatus

#: How long anything waits for a free connection, in Sinan's pool or in a pooler's.
WAIT_SECONDS = 2.0
_PROBES = 4


class Connection(psycopg.Connection[Any]):
    #: Whether other clients may get its server connection, and with it whatever is left there.
    pooled = False

    def backend(self) -> int:
        """The id of the server's process that answers just now."""
        return int(self.promptly("SELECT pg_backend_pid()") or 0)

    def promptly(self, statement: str) -> bytes | None:
        """Runs a quick statement, and returns its first value. A failure closes the connection.

        A pooler with no server connection to spare is silent for minutes, and no timeout of the
        server's or the driver's covers that.
        """
        wire, until, value = self.pgconn, time.monotonic() + WAIT_SECONDS, None
        try:
            wire.send_query(statement.encode())
            with selectors.DefaultSelector() as selector:
                selector.register(wire.socket, selectors.EVENT_READ)
                while True:
                    while wire.is_busy():
                        if not selector.select(until - time.monotonic()):
                            raise TooManyConnections("it or its pooler has no connection to spare")
                        wire.consume_input()
                    if (result := wire.get_result()) is None:
                        return value
                    if result.status == ExecStatus.FATAL_ERROR:
                        raise psycopg.OperationalError(result.get_error_message())
                    value = result.get_value(0, 0) if result.ntuples else None
        except BaseException:
            self.close()
            raise


def keep_their_sessions(one: Connection, other: Connection) -> bool:
    """False behind a pooler in transaction mode.

    That gives out either the server connection that was freed last, so that both clients get the
    same, or the one that was freed first, so that one client gets several.
    """
    seen = {(each, each.backend()) for each in (one, one, other, other) * _PROBES}
    return len(seen) == len({backend for _, backend in seen}) == 2
