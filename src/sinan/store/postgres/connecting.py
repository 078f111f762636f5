"""Connections to one store in PostgreSQL, and the names of its locks.

Behind a pooler a server connection passes to other clients, so settings last for one transaction.
"""

import hashlib
import re
import secrets
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from sinan.config import Settings
from sinan.errors import SetupError
from sinan.store.database import LOCK_WAIT_SECONDS
from sinan.store.postgres.poolers import Connection, keep_their_sessions

_STRAY_AT = re.compile(r"[^@/]*[@/][^?]*@")

# The URL may override these. Either side notices within half a minute that the other is gone.
_CLIENT = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
# The name is not sent on connecting: PgBouncer would leave it to clients that give none.
_FOR_A_SESSION = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
    " SELECT set_config('application_name', 'sinan', false)"
    " WHERE current_setting('application_name') = ''"
)
#: Acknowledged means kept, whatever the server's default.
DURABLY = (
    "SELECT set_config('synchronous_commit', 'on', true)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)


class Misconfigured(SetupError):
    """The URLs lead to PostgreSQL, but not in a way that Sinan can work with."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    schema: str
    direct_url: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        url, direct = settings.database_url, settings.database_direct_url
        assert url is not None
        direct_url = direct.get_secret_value() if direct else None
        return cls(url.get_secret_value(), settings.database_schema, direct_url)

    @property
    def where(self) -> str:
        parts = _parameters(self.url, "database_url")
        place = f"{parts.get('host', 'localhost')}:{parts.get('port', 5432)}"
        return f"PostgreSQL at {place}/{parts.get('dbname', '')}, schema {self.schema}"

    @cached_property
    def local_settings(self) -> str:
        """What every transaction must run first."""
        return (
            f"SET LOCAL search_path = {sql.Identifier(self.schema).as_string()};"
            f" SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
            # Each statement is short and has an index, even if the planner thinks a table empty.
            " SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
        )

    def lock(self, job: str) -> int:
        """The key of an advisory lock. Those are shared by a database's schemas."""
        return int.from_bytes(hashlib.sha256(f"{self.schema} {job}".encode()).digest()[:7])

    def connect(self) -> Connection:
        """For transactions. It leaves BEGIN and COMMIT to its user."""
        return _connect(self.url, "database_url")

    def session(self) -> Connection:
        """For LISTEN, and for locks and settings that outlast a transaction."""
        setting = "database_direct_url" if self.direct_url else "database_url"
        connect = partial(_connect, self.direct_url or self.url, setting)
        with ExitStack() as on_failure:
            connection = on_failure.enter_context(connect())
            if connection.pooled:  # asked each time, since a pooler's mode can change
                with connect() as other:
                    if not keep_their_sessions(connection, other):
                        raise Misconfigured(
                            f"{setting} leads to a pooler in transaction mode, and Sinan needs a "
                            "few sessions for its locks and notifications.",
                            "Set database_direct_url (SINAN_DATABASE_DIRECT_URL) to PostgreSQL "
                            "itself, or to a pool in session mode.",
                        )
                connection.execute(_FOR_A_SESSION)
            on_failure.pop_all()
        return connection

    def check(self) -> None:
        """Raises SetupError or psycopg.Error unless both kinds of connection work together."""
        try:
            session = self.session()
        except psycopg.Error as error:
            if self.direct_url is None:
                raise
            raise Misconfigured(str(error), "Check database_direct_url.") from None
        taking, key = "SELECT pg_try_advisory_xact_lock(%s)", [secrets.randbits(56)]
        with session, session.transaction():
            session.execute(taking, key)
            with self.connect() as connection, connection.transaction():
                if connection.execute(taking, key).fetchall() == [(True,)]:
                    raise Misconfigured(
                        "Two of Sinan's connections led to different databases.",
                        "Set database_url and database_direct_url to one database on one server.",
                    )


def _connect(url: str, setting: str) -> Connection:
    connection = Connection.connect(**_parameters(url, setting), autocommit=True)
    # A pooler greets its client with a process id of its own making.
    connection.pooled = connection.backend() != connection.info.backend_pid
    if connection.pooled:
        connection.prepare_threshold = None
    else:
        connection.promptly(_FOR_A_SESSION)
    return connection


def _parameters(url: str, setting: str) -> dict[str, Any]:
    # Honcho's own setting names SQLAlchemy's driver, as in postgresql+psycopg://.
    _, _, rest = url.partition("://")
    with suppress(psycopg.ProgrammingError):  # its message would repeat the password
        given = conninfo_to_dict(f"postgresql://{rest}", client_encoding="utf8")
        # After a bare @ or / the rest of a password is read as the place, which is shown.
        if not _STRAY_AT.match(rest):
            return _CLIENT | given
    raise SetupError(
        f"Setting {setting} is not a valid PostgreSQL URL. "
        "Percent-encode any special character in its password."
    )
