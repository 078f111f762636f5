from importlib.util import find_spec

from sinan.cli.checks.database import CHECK, of_format
from sinan.cli.checks.finding import Finding
from sinan.errors import SetupError


def examine(url: str, schema: str) -> Finding:
    if not find_spec("psycopg"):
        return CHECK.failed(
            "database_url is set, but the postgres extra is not installed.",
            "In Sinan's folder, run pip install '.[postgres]'.",
        )
    import psycopg

    from sinan.store.postgres.connecting import Address

    address = Address(url, schema)
    try:
        with address.connect() as connection:
            revision = connection.execute("SELECT max(version_num) FROM alembic_version").fetchall()
    except psycopg.errors.UndefinedTable:
        return CHECK.warning(f"There is no store in {address.where}.", "`sinan serve` makes one.")
    except (psycopg.Error, SetupError) as error:
        return CHECK.failed(
            " ".join(str(error).split()), "Check database_url, and that PostgreSQL is running."
        )
    return of_format(revision[0][0], f"{address.where} can be read")
