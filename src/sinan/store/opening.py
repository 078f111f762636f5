"""Opens the store that the settings name, creating or migrating it first."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from sqlalchemy.exc import OperationalError

from sinan.config import Settings
from sinan.errors import NotFound, SetupError
from sinan.store.damage import Damaged
from sinan.store.database import Database
from sinan.store.sqlite import SqliteDatabase
from sinan.store.sqlite_file import FILE_NAME, holds_store


def place_of(settings: Settings) -> str:
    if settings.database_url is None:
        return str(settings.data_dir / FILE_NAME)
    return f"PostgreSQL's schema {settings.database_schema}"


def open_database(settings: Settings, *, create: bool = True) -> Database:
    """Without `create`, a store that is not there raises NotFound."""
    if settings.database_url is None:
        if not (create or holds_store(settings.data_dir)):
            raise NotFound(
                f"There is no store at {place_of(settings)}. Give its folder with --data-dir."
            )
        return SqliteDatabase(settings.data_dir)
    if not find_spec("psycopg"):
        raise SetupError(
            "Setting database_url needs the postgres extra: in Sinan's folder, "
            "run pip install '.[postgres]'."
        )
    from sinan.store.postgres import Address, PostgresDatabase

    return PostgresDatabase(Address.of(settings), settings.database_pool_size, create=create)


@contextmanager
def plain_faults(database: Database) -> Iterator[None]:
    """For a command: a database that is full, read-only, damaged or lost raises SetupError."""
    try:
        yield
    except Damaged as error:
        raise SetupError(
            f"The store in {database.where} is damaged: {error.cause}. Restore a backup."
        ) from None
    except OperationalError as error:
        cause = str(error.orig).partition("\n")[0]  # further lines may quote a row
        raise SetupError(f"Cannot write to the store in {database.where}: {cause}") from None
