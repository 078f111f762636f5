"""Loads what the read policy needs to know about a caller: memberships, groups and audiences."""

import json
from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, func, select, true

from sinan.access.callers import Caller
from sinan.access.read_policy import Audience, Principal, Viewer
from sinan.errors import NotFound
from sinan.store.columns import among, now
from sinan.store.tables import group_members, members, peers, sessions


def _joined(ids: ColumnElement[int], *where: ColumnElement[bool]) -> ColumnElement[str]:
    # As one value, since a bot may belong to many thousands of sessions.
    return select(func.aggregate_strings(cast(ids, Text), ",")).where(*where).scalar_subquery()


_PRINCIPALS = select(
    peers.c.id,
    _joined(members.c.session_id, members.c.peer_id == peers.c.id, members.c.present),
    _joined(group_members.c.group_id, group_members.c.peer_id == peers.c.id),
    peers.c.guest,
    peers.c.expires_at,
).where(among(peers.c.id, "ids"))
_SESSION = select(sessions.c.id, sessions.c.metadata, sessions.c.cloned).where(
    sessions.c.workspace_id == bindparam("workspace"), sessions.c.name == bindparam("name")
)
_MEMBERS = (
    select(peers.c.id, peers.c.guest)
    .join_from(members, peers)
    .where(members.c.session_id == bindparam("session"), members.c.present)
)


_QUARANTINED = select(peers.c.id).where(
    peers.c.workspace_id == bindparam("workspace"), peers.c.quarantined == true()
)


def is_closed(session_metadata: dict[str, object]) -> bool:
    return session_metadata.get("closed") is True


def load_principals(db: Connection, peer_ids: Iterable[int]) -> dict[int, Principal]:
    moment = now()
    return {
        id_: Principal(id_, _ids(in_sessions), _ids(in_groups), guest, bool(end and end <= moment))
        for id_, in_sessions, in_groups, guest, end in db.execute(_PRINCIPALS, {"ids": peer_ids})
    }


def load_principal(db: Connection, peer_id: int | None) -> Principal:
    return Principal(None) if peer_id is None else load_principals(db, [peer_id])[peer_id]


def quarantined_in(db: Connection, workspace_id: int) -> frozenset[int]:
    return frozenset(db.scalars(_QUARANTINED, {"workspace": workspace_id}))


def has_guests(db: Connection, workspace_id: int) -> bool:
    guests = select(peers.c.id).filter_by(workspace_id=workspace_id, guest=True)
    return db.scalar(guests.limit(1)) is not None


def viewers_of(db: Connection, workspace_id: int, peer_ids: Collection[int]) -> dict[int, Viewer]:
    """Each of the peers as it reads with no audience."""
    if not peer_ids:
        return {}
    quarantined = quarantined_in(db, workspace_id)
    return {id_: Viewer(each, quarantined) for id_, each in load_principals(db, peer_ids).items()}


def viewer_of(db: Connection, caller: Caller) -> Viewer:
    """Every read of records starts here."""
    caller.require_audience()
    reader = None if caller.peer is None else load_principal(db, caller.peer_id)
    audiences = []
    for name in dict.fromkeys(filter(None, (*caller.audiences, caller.named_session))):
        audience = _audience(db, caller, reader, name)
        # A mistyped name must not pass for an empty room, where the real one may hold a guest.
        if audience.session is None and name != caller.named_session:
            raise NotFound(f"The audience, session {name}, was not found.")
        audiences.append(audience)
    return Viewer(reader, quarantined_in(db, caller.workspace_id), tuple(audiences))


def _audience(db: Connection, caller: Caller, reader: Principal | None, name: str) -> Audience:
    session = db.execute(_SESSION, {"workspace": caller.workspace_id, "name": name}).first()
    if session is None:
        return Audience(None)
    present = db.execute(_MEMBERS, {"session": session.id}).all()
    # To an outsider a closed session is an ordinary one, which admits less and tells it nothing
    # about who is inside.
    inside = reader is None or session.id in reader.sessions
    closed = inside and bool(present) and is_closed(session.metadata)
    needed = [peer.id for peer in present] if closed or session.cloned else []
    return Audience(
        session=session.id,
        closed=closed,
        has_guest=any(peer.guest for peer in present),
        members=frozenset(load_principals(db, needed).values() if needed else ()),
    )


def _ids(joined: str | None) -> frozenset[int]:
    return frozenset(json.loads(f"[{joined}]") if joined else ())
