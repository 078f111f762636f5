"""A memory notes when its writer settled what it replaces, and when it expires.

Also adds what is kept of an LLM's work.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# Microseconds since the epoch, as every time is stored.
COLUMNS = ("settled_at", "expires_at")
BY_WORKSPACE = {
    "llm_progress": {"first_record": ID, "last_record": ID},
    "llm_usage": {"day": TEXT, "tokens": ID},
}


def upgrade() -> None:
    for name in COLUMNS:
        op.add_column("memories", sa.Column(name, sa.BigInteger()))
    for table, columns in BY_WORKSPACE.items():
        op.create_table(
            table,
            sa.Column("workspace_id", ID, nullable=False),
            *(sa.Column(name, type_, nullable=False) for name, type_ in columns.items()),
            sa.ForeignKeyConstraint(
                ["workspace_id"],
                ["workspaces.id"],
                name=op.f(f"fk_{table}_workspace_id"),
                ondelete="CASCADE",
            ),
            sa.PrimaryKeyConstraint("workspace_id", name=op.f(f"pk_{table}")),
        )
