"""A workspace notes which version of the analysis made its index, and how much is yet to redo."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("workspaces", sa.Column("index_version", TEXT, nullable=False, server_default=""))
    op.add_column("workspaces", sa.Column("stale_records", ID, nullable=False, server_default="0"))
