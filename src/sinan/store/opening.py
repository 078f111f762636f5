"""Opens the store that the settings name, creating or migrating it first."""

from importlib.util import find_spec

from sinan.config import Settings
from sinan.errors import SetupError
from sinan.store.database import Database
from sinan.store.sqlite import SqliteDatabase


def open_database(settings: Settings) -> Database:
    if settings.database_url is None:
        return SqliteDatabase(settings.data_dir)
    if not find_spec("psycopg"):
        raise SetupError(
            "Setting database_url needs the postgres extra: in Sinan's folder, "
            "run pip install '.[postgres]'."
        )
    from sinan.store.postgres import PostgresDatabase

    return PostgresDatabase(settings.database_url.get_secret_value(), settings.database_schema)
