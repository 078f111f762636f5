"""On PostgreSQL, a posting says which passage of its record it is in. FTS5 has always kept that."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.add_column("postings", sa.Column("start", sa.Integer(), server_default="0"))
        op.execute(
            "ALTER TABLE postings DROP CONSTRAINT postings_pkey,"
            " ADD PRIMARY KEY (workspace_id, term, number, start) INCLUDE (count)"
        )
