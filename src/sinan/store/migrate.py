"""Brings a store up to this release's schema, within its opener's transaction and lock."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from sinan.errors import SetupError

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed; at the top of a checkout.
_IN_WHEEL = _PACKAGE / "migrations"
MIGRATIONS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1] / "migrations"


def migrate(db: Connection) -> None:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(db).get_current_revision()
    if current is not None and current not in known:
        raise SetupError(
            f"The store has format {current}, from a newer release; this one knows up to "
            f"{known[0]}. Upgrade Sinan. The store was not changed."
        )
    if current != known[0]:
        command.upgrade(config, "head")
