"""Transactions on PostgreSQL.

A writer holds advisory locks until its commit is visible: its workspace's, and a share in that of
the whole store. So, as in SQLite, a workspace's numbers commit in the order in which they were
taken, and no check can be overtaken by a write on another replica.

A job that names no workspace takes the store's lock for itself. So do migrations, the creation of
a workspace, and every write of release 0.1.0. The store's lock is always taken first, and nobody
holds two workspaces' locks, so writers cannot deadlock over them.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import cast

import psycopg
from cachetools import LRUCache
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.schema import CreateSchema

from sinan.errors import NotFound, SetupError
from sinan.store import journal
from sinan.store.database import ENGINE_OPTIONS, LOCK_WAIT_SECONDS, Database, Lease
from sinan.store.migrate import migrate
from sinan.store.postgres import poolers
from sinan.store.postgres.connecting import DURABLY, Address
from sinan.store.postgres.leases import AdvisoryLease
from sinan.store.postgres.pool import pool_options
from sinan.store.postgres.relay import Relay
from sinan.store.writer import Workspace, Writer

_HAS_SCHEMA = text("SELECT count(*) FROM pg_namespace WHERE nspname = :name")
_HAS_STORE = text("SELECT to_regclass(quote_ident(:name) || '.alembic_version') IS NOT NULL")
_WORKSPACE = text("SELECT id FROM workspaces WHERE name = :name")
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_WRITERS = 4
_READ_ONLY = "25006"
_CORRUPT = {"XX001": "a table", "XX002": "an index"}


class PostgresDatabase(Database):
    def __init__(self, address: Address, pool_size: int, *, create: bool = True) -> None:
        self._address = address
        self._for_writing = f"{address.local_settings}; {DURABLY}"
        #: The id that each name had when it was last looked up.
        self._ids: LRUCache[str, int] = LRUCache(10_000)
        self._ids_lock = Lock()
        engine = create_engine(
            "postgresql+psycopg://",
            isolation_level="AUTOCOMMIT",
            execution_options={journal.BEGIN_WRITING: f"{_BEGIN_WRITING}; {self._for_writing}"},
            **pool_options(address, pool_size),
            **ENGINE_OPTIONS,
        )
        event.listen(engine, "handle_error", _as_outage)
        try:
            address.check()
            with engine.connect() as db:
                if not (create or db.scalar(_HAS_STORE, {"name": address.schema})):
                    raise NotFound(
                        f"There is no store in {address.where}. "
                        "Check database_url and database_schema."
                    )
                self._migrate(db)
        except NotFound:
            engine.dispose()
            raise
        except (DBAPIError, psycopg.Error, SetupError) as error:
            engine.dispose()
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise SetupError(f"Cannot open the store in {address.where}: {cause}") from None
        self._relay = Relay(address)
        writer = Writer(engine, self._begin_writing, self._relay.send, _WRITERS)
        super().__init__(engine, writer, address.where)
        event.listen(engine, "handle_error", self._as_damage)
        self._relay.start(self.writer.notify)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as db:
            _begin(db, _BEGIN_READING, self._address.local_settings)
            yield db
            db.commit()  # a rollback would make the driver forget its prepared statements

    def lease(self, job: str) -> Lease:
        return AdvisoryLease(self._address, job)

    def close(self) -> None:
        self._relay.stop()
        super().close()

    def _begin_writing(self, db: Connection, workspace: Workspace) -> None:
        if not isinstance(workspace, str):
            return self._lock(db, workspace)
        with self._ids_lock:
            id_: int | None = self._ids.get(workspace, 0)  # no workspace has the id 0
        # Only under a workspace's lock is it certain that the name still stands for it.
        while True:
            self._lock(db, id_)
            if id_ is None or id_ == (found := db.scalar(_WORKSPACE, {"name": workspace})):
                return None
            db.commit()
            id_ = found
            if found is not None:
                with self._ids_lock:
                    self._ids[workspace] = found

    def _lock(self, db: Connection, workspace_id: int | None) -> None:
        """Begins a transaction."""
        store = self._address.lock("writing")
        locks = f"SELECT pg_advisory_xact_lock({store})"
        if workspace_id is not None:
            own = self._address.lock(f"writing {workspace_id}")
            locks = f"SELECT pg_advisory_xact_lock_shared({store});"
            locks += f" SELECT pg_advisory_xact_lock({own})"
        # A replica that hangs while it has a lock is cut off, so that the others can go on.
        _begin(
            db,
            _BEGIN_WRITING,
            f"{self._for_writing};"
            f" SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS // 2}s';"
            f" {locks}",
        )

    def _as_damage(self, context: ExceptionContext) -> OperationalError | None:
        what = _CORRUPT.get(getattr(context.original_exception, "sqlstate", ""))
        return self.damage.found(f"{what} is corrupt, says PostgreSQL") if what else None

    def _migrate(self, db: Connection) -> None:
        if (encoding := db.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
            raise SetupError(f"its encoding is {encoding}. Create it with ENCODING 'UTF8'.")
        self._lock(db, None)
        # Asked first, since only creating it needs a right on the whole database.
        if not db.scalar(_HAS_SCHEMA, {"name": self._address.schema}):
            db.execute(CreateSchema(self._address.schema))
        migrate(db)
        db.commit()


def _as_outage(context: ExceptionContext) -> OperationalError | None:
    """The driver calls a read-only server, and some ways of being cut off, internal errors."""
    error = context.sqlalchemy_exception
    if not isinstance(error, DBAPIError) or isinstance(error, OperationalError):
        return None
    if getattr(error.orig, "sqlstate", None) == _READ_ONLY:
        # Its connections would stay read-only after a failover, or once the setting is lifted.
        context.is_disconnect = True
    if not context.is_disconnect:
        return None
    cause = context.original_exception
    return OperationalError(error.statement, None, cause, connection_invalidated=True)


def _begin(db: Connection, begin: str, first: str) -> None:
    """A pooled connection may have died with an earlier run of the server. Nothing is lost yet."""
    try:
        _begin_once(db, begin, first)
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
        db.rollback()
        _begin_once(db, begin, first)


def _begin_once(db: Connection, begin: str, first: str) -> None:
    connection = cast(poolers.Connection, db.connection.driver_connection)
    if connection.pooled:
        with suppress(psycopg.OperationalError):  # it is closed then, as the next line reports
            connection.promptly(begin)
        db.exec_driver_sql(first)
    else:
        db.exec_driver_sql(f"{begin}; {first}")
