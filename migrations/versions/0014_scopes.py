"""Honcho's scopes, and who holds conclusions from an upstream session without being its member."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _part_of(table: str, whole: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [f"{whole}_id"], [f"{whole}s.id"], name=op.f(f"fk_{table}_{whole}_id"), ondelete="CASCADE"
    )


def upgrade() -> None:
    op.create_table(
        "scopes",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        _part_of("scopes", "workspace"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scopes")),
        sa.UniqueConstraint("workspace_id", "name", name=op.f("uq_scopes_workspace_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "scope_sessions",
        sa.Column("id", ID, nullable=False),
        sa.Column("scope_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        _part_of("scope_sessions", "scope"),
        _part_of("scope_sessions", "session"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scope_sessions")),
        sa.UniqueConstraint(
            "scope_id", "session_id", name=op.f("uq_scope_sessions_scope_id_session_id")
        ),
    )
    op.create_index(op.f("ix_scope_sessions_session_id"), "scope_sessions", ["session_id"])
    op.create_table(
        "upstream_observers",
        sa.Column("upstream_session_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("observing", sa.Boolean(), nullable=True),
        _part_of("upstream_observers", "upstream_session"),
        sa.PrimaryKeyConstraint("upstream_session_id", "name", name=op.f("pk_upstream_observers")),
    )
    op.create_index(op.f("ix_upstream_observers_name"), "upstream_observers", ["name"])
