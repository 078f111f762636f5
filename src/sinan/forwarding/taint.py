"""Which upstream sessions hold what they no longer may, and whose derived data that spoils.

These are true from the commit that withdraws the text until its purge has finished.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, exists, select, update

from sinan.access.rules import Visibility
from sinan.forwarding import written
from sinan.forwarding.placement import holds_message
from sinan.store.columns import among, now
from sinan.store.tables import (
    peers,
    sessions,
    upstream_members,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
)

_HAS_GUEST = exists().where(
    upstream_members.c.upstream_session_id == upstream_sessions.c.id,
    ~upstream_members.c.stand_in,
    peers.c.id == upstream_members.c.peer_id,
    peers.c.guest,
)
_MARKED = upstream_sessions.c.withdrawn_at.is_not(None)

TAINTED: ColumnElement[bool] = (
    _MARKED
    | ~exists().where(sessions.c.id == upstream_sessions.c.session_id)
    # A member was made a guest, or a message's visibility was changed to `workspace`.
    | (_HAS_GUEST & holds_message(Visibility.WORKSPACE))
)


def session_is_withheld(db: Connection, session_id: int, *parts: ColumnElement[bool]) -> bool:
    """Whether the summaries and conclusions of those parts of it must not be served now."""
    tainted = select(upstream_sessions.c.id).where(TAINTED, *parts)
    return db.scalar(tainted.where(upstream_sessions.c.session_id == session_id)) is not None


def peer_is_withheld(db: Connection, peer_id: int) -> bool:
    """Whether what Honcho derived from this peer's perspective must not be served now."""
    seats = upstream_members.alias()
    ever_in = select(seats.c.upstream_session_id).filter_by(peer_id=peer_id, stand_in=False)
    tainted = select(upstream_sessions.c.id).where(TAINTED)
    return db.scalar(tainted.where(upstream_sessions.c.id.in_(ever_in))) is not None


def workspace_is_withheld(db: Connection, workspace_id: int) -> bool:
    tainted = select(upstream_sessions.c.id).where(TAINTED)
    return db.scalar(tainted.where(upstream_sessions.c.workspace_id == workspace_id)) is not None


def mark_seats(db: Connection, session_id: int, names: Collection[str]) -> None:
    """Has Honcho forget that these peers were ever in the session, and what they learnt there."""
    seats = select(upstream_sessions.c.id).join_from(upstream_members, upstream_sessions)
    theirs = upstream_sessions.c.session_id == session_id, among(upstream_members.c.name, names)
    mark(db, db.scalars(seats.where(*theirs, ~upstream_members.c.stand_in)).all())


def unmarked(db: Connection) -> list[int]:
    """The tainted upstream sessions that the write path does not mark itself."""
    return list(db.scalars(select(upstream_sessions.c.id).where(~_MARKED, TAINTED)))


def mark(db: Connection, ids: Collection[int]) -> None:
    chosen = among(upstream_sessions.c.id, ids)
    db.execute(update(upstream_sessions).where(chosen, ~_MARKED).values(withdrawn_at=now()))


def told_workspaces(db: Connection) -> dict[str, int]:
    """The workspaces that Honcho is known to have been given, by upstream name."""
    rows = db.execute(select(upstream_workspaces).where(upstream_workspaces.c.told.is_not(None)))
    return {row.name: row.id for row in rows}


def start_over(db: Connection, workspace_id: int) -> None:
    """For a workspace that Honcho has lost: whatever is left is purged, and all is replayed."""
    inside = upstream_sessions.c.workspace_id == workspace_id
    mark(db, db.scalars(select(upstream_sessions.c.id).where(inside)).all())
    written.requeue(db, workspace_id)
    db.execute(
        update(upstream_workspaces).where(upstream_workspaces.c.id == workspace_id), {"told": None}
    )
    db.execute(
        update(upstream_peers).where(upstream_peers.c.upstream_workspace_id == workspace_id),
        {"told": None},
    )
