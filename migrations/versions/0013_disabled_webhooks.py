"""Since when a webhook has been disabled."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("webhooks", sa.Column("disabled_at", sa.BigInteger()))
