"""Brings a store up to this release's schema, within its opener's transaction and lock."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Text, column, select, table

from sinan.errors import SetupError, Unavailable

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed; at the top of a checkout.
_IN_WHEEL = _PACKAGE / "migrations"
MIGRATIONS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1] / "migrations"

FORMAT = select(table("alembic_version", column("version_num", Text)).c.version_num)


@cache
def known_formats() -> tuple[str, ...]:
    """Newest first."""
    return tuple(script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions())


def migrate(db: Connection) -> None:
    current = MigrationContext.configure(db).get_current_revision()
    if current is not None and current not in known_formats():
        raise SetupError(f"{_too_new(current)} The store was not changed.")
    if current != known_formats()[0]:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def require_known(format_: str) -> None:
    """For a store that is already open. A newer release may have migrated it since, and stored a
    restriction that this one would not see."""
    if format_ not in known_formats():
        raise Unavailable(_too_new(format_))


def _too_new(format_: str) -> str:
    return (
        f"The store has format {format_}, from a newer release; this one knows up to "
        f"{known_formats()[0]}. Upgrade Sinan."
    )
