"""Connections to one store in PostgreSQL, and the names of its locks."""

import hashlib
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from sinan.errors import SetupError
from sinan.store.database import LOCK_WAIT_SECONDS

Connection = psycopg.Connection[Any]

_STRAY_AT = re.compile(r"[^@/]*[@/][^?]*@")

# The URL may override these. Either side notices within half a minute that the other is gone.
_CLIENT = {
    "application_name": "sinan",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_SERVER = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    # Every statement here is short and has an index, also while the planner thinks a table empty.
    "enable_seqscan": "off",
    "jit": "off",
}
_SLOW_SECONDS = 1.0


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    schema: str

    @property
    def where(self) -> str:
        parts = self._parameters()
        place = f"{parts.get('host', 'localhost')}:{parts.get('port', 5432)}"
        return f"PostgreSQL at {place}/{parts.get('dbname', '')}, schema {self.schema}"

    def lock(self, job: str) -> int:
        """The key of an advisory lock. Those are shared by a database's schemas."""
        return int.from_bytes(hashlib.sha256(f"{self.schema} {job}".encode()).digest()[:7])

    def connect(self) -> Connection:
        """It leaves BEGIN and COMMIT to its user."""
        connection = psycopg.connect(**self._parameters(), autocommit=True)
        settings = _SERVER | {"search_path": sql.Identifier(self.schema).as_string()}
        connection.execute(
            "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[])"
            " AS wanted(name, value)",
            (list(settings), list(settings.values())),
        )
        connection.execute(  # acknowledged means kept, whatever the server's default
            "SELECT set_config('synchronous_commit', 'on', false)"
            " WHERE current_setting('synchronous_commit') = 'off'"
        )
        return connection

    def _parameters(self) -> dict[str, Any]:
        # Honcho's own setting names SQLAlchemy's driver, as in postgresql+psycopg://.
        _, _, rest = self.url.partition("://")
        with suppress(psycopg.ProgrammingError):  # its message would repeat the password
            given = conninfo_to_dict(f"postgresql://{rest}", client_encoding="utf8")
            # After a bare @ or / the rest of a password is read as the place, which is shown.
            if not _STRAY_AT.match(rest):
                return _CLIENT | given
        raise SetupError(
            "Setting database_url is not a valid PostgreSQL URL. "
            "Percent-encode any special character in its password."
        )


class Connector:
    """Makes a pool's connections. After a slow failure, it fails at once for a moment.

    Otherwise every queued request would wait out its own timeout, one after another.
    """

    def __init__(self, address: Address) -> None:
        self._address, self._next_attempt = address, 0.0

    def connect(self) -> Connection:
        began = time.monotonic()
        if began < self._next_attempt:
            raise psycopg.OperationalError("it did not answer a moment ago")
        try:
            return self._address.connect()
        except psycopg.OperationalError:
            if (ended := time.monotonic()) - began > _SLOW_SECONDS:
                self._next_attempt = ended + _SLOW_SECONDS
            raise
