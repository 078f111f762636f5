"""Who belongs to a session. Joining opens its past `session` records too; leaving shuts all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.errors import TooManyObservers
from sinan.records.notices import reliance
from sinan.records.peers import ensure_peers
from sinan.store.columns import among
from sinan.store.tables import members, peers, sessions

# Honcho's limit. A session past it could not be forwarded.
MAX_OBSERVERS = 10

Configuration = dict[str, Any]


@dataclass(frozen=True, slots=True)
class SessionRef:
    id: int
    name: str


_OF_SESSION = members.c.session_id == bindparam("session")
_PRESENT = (
    select(peers.c.name, members.c.configuration)
    .join_from(members, peers)
    .where(_OF_SESSION, members.c.present)
)
_SOME = select(members.c.peer_id, members.c.present, members.c.configuration).where(
    _OF_SESSION, among(members.c.peer_id, "peers")
)
_NAMED = select(sessions.c.id).where(
    sessions.c.workspace_id == bindparam("workspace"), sessions.c.name == bindparam("name")
)
_UPDATE = update(members).where(_OF_SESSION, members.c.peer_id == bindparam("peer"))


def find_session(db: Connection, workspace_id: int, name: str) -> SessionRef | None:
    id_ = db.scalar(_NAMED, {"workspace": workspace_id, "name": name})
    return None if id_ is None else SessionRef(id_, name)


def members_of(db: Connection, session_id: int) -> dict[str, Configuration]:
    return {row.name: row.configuration for row in db.execute(_PRESENT, {"session": session_id})}


def is_member(db: Connection, session_id: int, peer_id: int | None) -> bool:
    row = db.execute(_SOME, {"session": session_id, "peers": [peer_id]}).first()
    return row is not None and row.present


def absent(db: Connection, session_id: int, peer_ids: Mapping[str, int]) -> list[str]:
    rows = db.execute(_SOME, {"session": session_id, "peers": peer_ids.values()})
    present = {row.peer_id for row in rows if row.present}
    return [name for name, peer_id in peer_ids.items() if peer_id not in present]


def join(
    db: Connection, caller: Caller, session: SessionRef, joining: Mapping[str, Configuration]
) -> dict[str, int]:
    """Adds the peers, and returns their ids. A present member keeps its configuration."""
    ids = ensure_peers(db, caller.workspace_id, joining)
    rows = db.execute(_SOME, {"session": session.id, "peers": ids.values()})
    present = {row.peer_id: row.present for row in rows}
    arrivals = [name for name, peer_id in ids.items() if not present.get(peer_id)]
    if returning := [ids[name] for name in arrivals if ids[name] in present]:
        gone = delete(members).where(_OF_SESSION, among(members.c.peer_id, returning))
        db.execute(gone, {"session": session.id})
    if arrivals:
        db.execute(
            insert(members).values(session_id=session.id, present=True),
            [{"peer_id": ids[name], "configuration": joining[name]} for name in arrivals],
        )
    if any(joining[name].get("observe_others") for name in arrivals):
        _check_observers(db, session)
    subjects = [Subject(peer=name) for name in arrivals]
    audit.note(db, caller, Action.MEMBER_ADDED, subjects, session=session.name)
    return ids


def leave(db: Connection, caller: Caller, session: SessionRef, names: Iterable[str]) -> None:
    leaving = sorted(members_of(db, session.id).keys() & set(names))
    peer_ids = ensure_peers(db, caller.workspace_id, leaving).values()
    for peer_id in peer_ids:
        db.execute(_UPDATE, {"session": session.id, "peer": peer_id, "present": False})
    reliance.after_losing_access(db, peer_ids)
    subjects = [Subject(peer=name) for name in leaving]
    audit.note(db, caller, Action.MEMBER_REMOVED, subjects, session=session.name)


def configure(
    db: Connection, caller: Caller, session: SessionRef, settings: Mapping[str, Configuration]
) -> None:
    """Replaces the configuration of present members."""
    for name, peer_id in ensure_peers(db, caller.workspace_id, settings).items():
        db.execute(
            _UPDATE, {"session": session.id, "peer": peer_id, "configuration": settings[name]}
        )
    _check_observers(db, session)


def _check_observers(db: Connection, session: SessionRef) -> None:
    count = sum(bool(each.get("observe_others")) for each in members_of(db, session.id).values())
    if count > MAX_OBSERVERS:
        raise TooManyObservers(
            f"Session {session.name} would have {count} peers with observe_others; "
            f"the limit is {MAX_OBSERVERS}."
        )
