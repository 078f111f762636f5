"""Which messages wait to be learned from, and what each learned memory quotes."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "learning_queue",
        sa.Column("record_id", ID, nullable=False, autoincrement=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("queued_at", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        *_part_of_a_record("learning_queue"),
    )
    op.create_index(
        op.f("ix_learning_queue_state_record_id"), "learning_queue", ["state", "record_id"]
    )
    op.create_table(
        "quotes",
        sa.Column("record_id", ID, nullable=False, autoincrement=False),
        sa.Column("message_id", ID, nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        *_part_of_a_record("quotes"),
    )


def _part_of_a_record(table: str) -> list[sa.Constraint]:
    return [
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f(f"fk_{table}_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", name=op.f(f"pk_{table}")),
    ]
