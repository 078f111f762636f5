"""Marks the upstream sessions that need a purge, and says whose derived data is withheld.

A session needs a purge, and data derived from it is withheld, from the commit that withdraws the
text until the purge has finished.
"""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, exists, select, update

from sinan.access.rules import Visibility
from sinan.conversations import scopes
from sinan.conversations.membership import Configuration, members_of
from sinan.conversations.profiles import Profile
from sinan.conversations.sessions import get as get_session
from sinan.conversations.sessions import remove_members, set_members
from sinan.honcho import client_writes
from sinan.honcho.client import SCOPE_PREFIX
from sinan.repository.outbox import holds_message
from sinan.repository.writer import Writer
from sinan.store.columns import among, now
from sinan.store.tables import (
    peers,
    sessions,
    upstream_members,
    upstream_observers,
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

NEEDS_PURGE: ColumnElement[bool] = (
    _MARKED
    | ~exists().where(sessions.c.id == upstream_sessions.c.session_id)
    # A member was made a guest, or a message's visibility was changed to `workspace`.
    | (_HAS_GUEST & holds_message(Visibility.WORKSPACE))
)


def session_is_withheld(db: Connection, session_id: int, *parts: ColumnElement[bool]) -> bool:
    """Whether summaries and conclusions are withheld for the upstream sessions in `parts`."""
    return _any_needs_purge(db, *parts, upstream_sessions.c.session_id == session_id)


def peer_is_withheld(db: Connection, peer_id: int) -> bool:
    """Whether what Honcho derived from this peer's perspective must not be served now."""
    memberships = upstream_members.alias()
    ever_in = select(memberships.c.upstream_session_id).filter_by(peer_id=peer_id, stand_in=False)
    named = (
        select(upstream_observers.c.upstream_session_id)
        .join(peers, peers.c.name == upstream_observers.c.name)
        .join(
            elsewhere := upstream_sessions.alias(), elsewhere.c.workspace_id == peers.c.workspace_id
        )
        .where(peers.c.id == peer_id, elsewhere.c.id == upstream_observers.c.upstream_session_id)
        .correlate(None)
    )
    return _any_needs_purge(db, upstream_sessions.c.id.in_(ever_in.union(named)))


def workspace_is_withheld(db: Connection, workspace_id: int) -> bool:
    return _any_needs_purge(db, upstream_sessions.c.workspace_id == workspace_id)


def _any_needs_purge(db: Connection, *where: ColumnElement[bool]) -> bool:
    return db.scalar(select(upstream_sessions.c.id).where(NEEDS_PURGE, *where)) is not None


def _mark_sessions_of(db: Connection, session_id: int, names: Collection[str]) -> None:
    """Marks the session's upstream sessions that these peers were ever in, so that Honcho forgets
    their membership and what they learnt there."""
    memberships = select(upstream_sessions.c.id).join_from(upstream_members, upstream_sessions)
    theirs = upstream_sessions.c.session_id == session_id, among(upstream_members.c.name, names)
    mark(db, db.scalars(memberships.where(*theirs, ~upstream_members.c.stand_in)).all())


def unmarked(db: Connection) -> list[int]:
    """The upstream sessions that need a purge but that the write path does not mark itself."""
    return list(db.scalars(select(upstream_sessions.c.id).where(~_MARKED, NEEDS_PURGE)))


def mark(db: Connection, ids: Collection[int]) -> None:
    chosen = among(upstream_sessions.c.id, ids)
    db.execute(update(upstream_sessions).where(chosen, ~_MARKED).values(withdrawn_at=now()))


def synced_workspaces(db: Connection) -> dict[str, int]:
    """The ids of the workspaces that are known to have reached Honcho, by upstream name."""
    rows = db.execute(select(upstream_workspaces).where(upstream_workspaces.c.told.is_not(None)))
    return {row.name: row.id for row in rows}


def reset_workspace(db: Connection, workspace_id: int) -> None:
    """Purges what is left of a workspace that Honcho has lost, and queues all of it again."""
    inside = upstream_sessions.c.workspace_id == workspace_id
    mark(db, db.scalars(select(upstream_sessions.c.id).where(inside)).all())
    client_writes.requeue(db, workspace_id)
    db.execute(update(upstream_workspaces).filter_by(id=workspace_id), {"told": None})
    db.execute(update(upstream_peers).filter_by(upstream_workspace_id=workspace_id), {"told": None})


def remove_members_and_purge(writer: Writer, name: str, names: Sequence[str]) -> Profile:
    """Removes the members, and purges what Honcho derived for them in the session.

    Also works for a peer that has already left the session.
    """
    profile = remove_members(writer, name, names)
    _mark_sessions_of(writer.db, profile.id, names)
    return profile


def set_members_and_purge(
    writer: Writer, name: str, wanted: Mapping[str, Configuration]
) -> Profile:
    before = members_of(writer.db, get_session(writer, name).profile.id)
    profile = set_members(writer, name, wanted)
    _mark_sessions_of(writer.db, profile.id, before.keys() - wanted.keys())
    return profile


def remove_from_scope_and_purge(writer: Writer, scope: str, name: str) -> None:
    """Also works for a session that was removed earlier."""
    scopes.remove_session(writer, scope, name)
    observed = (
        select(upstream_sessions.c.id)
        .join(upstream_observers)
        .where(upstream_observers.c.name == SCOPE_PREFIX + scope)
    )
    here = upstream_sessions.c.session_id == get_session(writer, name).profile.id
    mark(writer.db, writer.db.scalars(observed.where(here)).all())
