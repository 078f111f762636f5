"""A memory notes when its writer settled what it replaces, and when it expires."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# Microseconds since the epoch, as every time is stored.
COLUMNS = ("settled_at", "expires_at")


def upgrade() -> None:
    for name in COLUMNS:
        op.add_column("memories", sa.Column(name, sa.BigInteger()))
