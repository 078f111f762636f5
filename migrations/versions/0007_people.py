"""Whom a memory is about, whether it is pinned or learned, and what a profile leaves out.

A memory that was written in a closed session of two becomes about the member who does not own it,
as it would be if it were written now. So erasing that member erases it.
"""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_SET_ABOUT = sa.text(
    "UPDATE memories SET about = :about WHERE record_id IN"
    " (SELECT id FROM records WHERE session_id = :session AND owner_id = :owner)"
)


def upgrade() -> None:
    op.add_column("memories", sa.Column("about", TEXT))
    for name in ("pinned", "learned"):
        column = sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        op.add_column("memories", column)
    op.create_table(
        "omissions",
        sa.Column("record_id", ID, nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_omissions_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", "start", "stop", name=op.f("pk_omissions")),
    )
    _set_about(op.get_bind())


def _set_about(db: sa.Connection) -> None:
    sessions = db.execute(sa.text("SELECT id, metadata FROM sessions").columns(metadata=sa.JSON))
    closed = {id_ for id_, metadata in sessions if metadata.get("closed") is True}
    members = defaultdict(list)  # those who have left too
    for session, *peer in db.execute(
        sa.text("SELECT session_id, id, name FROM members JOIN peers ON id = peer_id")
    ):
        if session in closed:
            members[session].append(peer)
    changes = [
        {"session": session, "owner": owner, "about": about}
        for session, pair in members.items()
        if len(pair) == 2
        for (owner, _), (_, about) in (pair, pair[::-1])
    ]
    if changes:
        db.execute(_SET_ABOUT, changes)
