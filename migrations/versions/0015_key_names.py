"""A key's name, and when it was last used."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("keys", sa.Column("name", TEXT))
    op.add_column("keys", sa.Column("last_used_at", sa.BigInteger()))
