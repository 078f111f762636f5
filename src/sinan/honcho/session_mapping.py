"""Chooses the upstream session that a message is sent to, and the author name that it carries.

Honcho never forgets a member, and posting makes the author a member. So a message goes only to an
upstream session whose every member, past or present, may read it now. An author who is not such a
member is replaced by a stand-in: a peer name that no client can act as.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, insert, or_, select, update

from sinan.access.rules import Visibility
from sinan.honcho.client import MAX_NAME
from sinan.repository.outbox import holds_message
from sinan.store.columns import among, now, random_id
from sinan.store.tables import (
    members,
    peers,
    sessions,
    upstream_members,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)

_SUFFIX = 12

#: An annex is an upstream session that never has a member or a message. See `annex_of`.
IS_ANNEX = upstream_sessions.c.sealed & ~exists().where(
    upstream_members.c.upstream_session_id == upstream_sessions.c.id
).correlate(upstream_sessions)


@dataclass(frozen=True, slots=True)
class UpstreamSession:
    """An upstream session, with its names in Honcho."""

    id: int
    workspace_id: int
    workspace: str
    session: str


@dataclass(frozen=True, slots=True)
class Member:
    id: int
    name: str
    guest: bool


_UPSTREAM_SESSIONS = (
    select(
        upstream_sessions.c.id,
        upstream_sessions.c.workspace_id,
        upstream_workspaces.c.name,
        upstream_sessions.c.name,
    )
    .join(upstream_workspaces, upstream_workspaces.c.id == upstream_sessions.c.workspace_id)
    .order_by(upstream_sessions.c.id)
)


def find_sessions(db: Connection, *where: ColumnElement[bool]) -> list[UpstreamSession]:
    return [UpstreamSession(*row) for row in db.execute(_UPSTREAM_SESSIONS.where(*where))]


def present_members(db: Connection, session_id: int) -> list[Member]:
    """The session's present members. A peer whose access has expired counts as having left."""
    rows = db.execute(
        select(peers.c.id, peers.c.name, peers.c.guest)
        .join_from(members, peers)
        .where(
            members.c.session_id == session_id,
            members.c.present,
            or_(peers.c.expires_at.is_(None), peers.c.expires_at > now()),
        )
    )
    return [Member(*row) for row in rows]


def choose_session(db: Connection, session_id: int, readers: Collection[Member]) -> UpstreamSession:
    """The open upstream session whose members are all among the readers, or else a new one.

    A session may have two open, one with guests and one without, so that keeping guests apart does
    not need a new one at every other message.
    """
    for_guests = any(reader.guest for reader in readers)
    is_open = (
        upstream_sessions.c.session_id == session_id,
        upstream_sessions.c.for_guests == for_guests,
        ~upstream_sessions.c.sealed,
    )
    # A guest is served any earlier upstream session that it may read in full, so a message that is
    # hidden from guests must not be added to one of those.
    kept_out = not for_guests and any(member.guest for member in present_members(db, session_id))
    unmixed = [~holds_message(Visibility.SESSION)] if kept_out else []
    for upstream in find_sessions(db, *is_open, *unmixed):
        ever = db.scalars(
            select(upstream_members.c.peer_id).where(
                upstream_members.c.upstream_session_id == upstream.id, ~upstream_members.c.stand_in
            )
        )
        if set(ever) <= {reader.id for reader in readers}:
            return upstream
    db.execute(update(upstream_sessions).where(*is_open).values(sealed=True))
    _add_session(db, session_id, for_guests=for_guests)
    return find_sessions(db, *is_open)[0]


def annex_of(db: Connection, session_id: int) -> UpstreamSession:
    """Where a conclusion goes whose observer is not in the session that it is filed under.

    A dream that Honcho starts by itself reads the session of the newest conclusion, whether or not
    the observer is a member. So that session must have nothing to read.
    """
    here = upstream_sessions.c.session_id == session_id, IS_ANNEX
    if not find_sessions(db, *here):
        _add_session(db, session_id, for_guests=False, sealed=True)
    return find_sessions(db, *here)[0]


def _add_session(db: Connection, session_id: int, **values: bool) -> None:
    session = db.execute(select(sessions).where(sessions.c.id == session_id)).one()
    _ensure_workspace(db, session.workspace_id)
    db.execute(
        insert(upstream_sessions).values(
            workspace_id=session.workspace_id,
            session_id=session_id,
            name=_fresh_name(session.name),
            **values,
        )
    )


def register_members(
    db: Connection,
    upstream: UpstreamSession,
    readers: Collection[Member],
    authors: Mapping[int, str],
) -> dict[int, str]:
    """Records the readers and authors as members, and returns their upstream names by peer id."""
    own = {reader.id: reader.name for reader in readers}
    names = {
        id_: own.get(id_) or _stand_in_name(db, upstream, id_, name)
        for id_, name in authors.items()
    }
    names |= own
    registered = set(
        db.scalars(
            select(upstream_members.c.name).where(
                upstream_members.c.upstream_session_id == upstream.id
            )
        )
    )
    if new_members := {name: id_ for id_, name in names.items() if name not in registered}:
        db.execute(
            insert(upstream_members).values(upstream_session_id=upstream.id),
            [
                {"name": name, "peer_id": id_, "stand_in": id_ not in own}
                for name, id_ in new_members.items()
            ],
        )
        register_peers(db, upstream.workspace_id, new_members)
    return names


def register_peers(db: Connection, workspace_id: int, ids: Mapping[str, int]) -> None:
    """Records that the workspace and these peers (ids by upstream name) must be sent to Honcho."""
    _ensure_workspace(db, workspace_id)
    known = db.scalars(
        select(upstream_peers.c.name).where(
            upstream_peers.c.upstream_workspace_id == workspace_id,
            among(upstream_peers.c.name, list(ids)),
        )
    )
    if new := ids.keys() - set(known):
        db.execute(
            insert(upstream_peers).values(upstream_workspace_id=workspace_id),
            [{"name": name, "peer_id": ids[name]} for name in new],
        )


def _ensure_workspace(db: Connection, id_: int) -> None:
    if db.scalar(select(upstream_workspaces.c.id).where(upstream_workspaces.c.id == id_)) is None:
        name = db.execute(select(workspaces.c.name).where(workspaces.c.id == id_)).scalar_one()
        db.execute(insert(upstream_workspaces).values(id=id_, name=_fresh_name(name)))


def _fresh_name(name: str) -> str:
    return f"{name[: MAX_NAME - _SUFFIX - 1]}-{random_id()[:_SUFFIX]}"


def _stand_in_name(db: Connection, upstream: UpstreamSession, peer_id: int, name: str) -> str:
    # Random, and never shown to clients, so that no peer can be given this name.
    earlier = select(upstream_peers.c.name).where(
        upstream_peers.c.upstream_workspace_id == upstream.workspace_id,
        upstream_peers.c.peer_id == peer_id,
        upstream_peers.c.name != name,
    )
    return db.scalar(earlier) or _fresh_name(name)
