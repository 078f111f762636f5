"""Leases as advisory locks, each held by a connection of its own for as long as that lives."""

import psycopg
from sqlalchemy import Connection, text

from sinan.errors import SetupError, Unavailable
from sinan.store.database import Lease
from sinan.store.postgres import connecting, poolers

# A holder that has not been heard from for this long has hung, and loses its connection.
_SILENCE_SECONDS = 60
_IS_HELD = text(
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid = :holder"
    " AND (classid::bigint << 32 | objid::bigint) = :lock"
)


class AdvisoryLease(Lease):
    """Call `hold` at least every few seconds."""

    def __init__(self, address: connecting.Address, job: str) -> None:
        self._address, self._lock = address, address.lock(job)
        self._connection: poolers.Connection | None = None
        self._holder: int | None = None

    def hold(self) -> bool:
        try:
            if self._connection is None:
                self._connection = self._address.session()
                self._connection.execute(f"SET idle_session_timeout = '{_SILENCE_SECONDS}s'")
            if self._holder is None:
                taking = "SELECT pg_backend_pid() WHERE pg_try_advisory_lock(%s)"
                taken = self._connection.execute(taking, (self._lock,)).fetchone()
                self._holder = taken[0] if taken else None
            else:
                self._connection.execute("SELECT")
        except (psycopg.Error, SetupError):
            self.release()
        return self._holder is not None

    def require(self, db: Connection) -> None:
        if not db.scalar(_IS_HELD, {"holder": self._holder or 0, "lock": self._lock}):
            raise Unavailable("This work has passed to another replica.")

    def release(self) -> None:
        connection, self._connection, self._holder = self._connection, None, None
        if connection is not None:
            connection.close()
