"""The work that bulk changes leave to be done in steps."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create_jobs(
        "erasures",
        sa.Column("key_id", TEXT, nullable=False),
        sa.Column("actor", TEXT),
        sa.Column("session_id", ID),
        sa.Column("peer_id", ID),
        sa.Column("peer", TEXT),
        sa.Column("records", ID, nullable=False),
        sa.Column("has_memories", sa.Boolean(), nullable=False),
        sa.Column("done", ID, nullable=False),
    )
    op.create_table(
        "erased_records",
        sa.Column("record_id", ID, nullable=False, autoincrement=False),
        sa.Column("erasure_id", ID, nullable=False),
        _part_of("erased_records", "record"),
        sa.PrimaryKeyConstraint("record_id", name=op.f("pk_erased_records")),
    )
    _create_jobs(
        "strikes",
        sa.Column("key_id", TEXT, nullable=False),
        sa.Column("actor", TEXT),
        sa.Column("peer_id", ID),
        sa.Column("group_id", ID),
        sa.Column("done", ID, nullable=False),
        _part_of("strikes", "workspace"),
    )
    _create_jobs(
        "name_changes",
        sa.Column("names", sa.JSON(), nullable=False),
        sa.Column("last_record", ID, nullable=False),
        sa.Column("awaited", sa.Boolean(), nullable=False),
        sa.Column("scrub", sa.Boolean(), nullable=False),
        _part_of("name_changes", "workspace"),
    )


def _create_jobs(name: str, *rest: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        *rest,
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
        sqlite_autoincrement=True,
    )


def _part_of(table: str, whole: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{whole}_id")
    return sa.ForeignKeyConstraint([f"{whole}_id"], [f"{whole}s.id"], name=name, ondelete="CASCADE")
