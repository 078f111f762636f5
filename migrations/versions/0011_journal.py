"""The journal of reads, and what large writes have yet to announce."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "journal",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("entry", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_journal")),
    )
    op.create_index(op.f("ix_journal_workspace_id_peer_id"), "journal", ["workspace_id", "peer_id"])
    op.create_table(
        "journal_progress",
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("applied", ID, nullable=False),
        sa.Column("revision", ID, nullable=False),
        _part_of("journal_progress", "workspace"),
        sa.PrimaryKeyConstraint("workspace_id", name=op.f("pk_journal_progress")),
    )
    op.create_table(
        "fanouts",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("announcements", sa.JSON(), nullable=False),
        _part_of("fanouts", "workspace"),
        _part_of("fanouts", "peer"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_fanouts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_fanouts_workspace_id_id"), "fanouts", ["workspace_id", "id"])
    op.create_index(op.f("ix_fanouts_peer_id"), "fanouts", ["peer_id"])


def _part_of(table: str, whole: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{whole}_id")
    return sa.ForeignKeyConstraint([f"{whole}_id"], [f"{whole}s.id"], name=name, ondelete="CASCADE")
