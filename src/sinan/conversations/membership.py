"""Who belongs to a session. Joining opens its past `session` records too; leaving shuts all."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import (
    Connection,
    bindparam,
    delete,
    insert,
    select,
    update,
)

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.errors import (
    TooManyObservers,
)
from sinan.repository.models import (
    SessionRef,
)
from sinan.repository.writer import Writer
from sinan.store.columns import (
    among,
)
from sinan.store.tables import members, peers

# Honcho's limit. A session past it could not be forwarded.
MAX_OBSERVERS = 10

Configuration = dict[str, Any]


_OF_SESSION = members.c.session_id == bindparam("session")
_PRESENT = (
    select(peers.c.name, members.c.configuration)
    .join_from(members, peers)
    .where(_OF_SESSION, members.c.present)
)
_SOME = select(members.c.peer_id, members.c.present, members.c.configuration).where(
    _OF_SESSION, among(members.c.peer_id, "peers")
)
_UPDATE = update(members).where(_OF_SESSION, members.c.peer_id == bindparam("peer"))


def members_of(db: Connection, session_id: int) -> dict[str, Configuration]:
    return {row.name: row.configuration for row in db.execute(_PRESENT, {"session": session_id})}


def join(
    writer: Writer, session: SessionRef, joining: Mapping[str, Configuration]
) -> dict[str, int]:
    """Adds the peers, and returns their ids. A present member keeps its configuration."""
    ids = writer.ensure_peers(joining)
    rows = writer.db.execute(_SOME, {"session": session.id, "peers": ids.values()})
    present = {row.peer_id: row.present for row in rows}
    arrivals = [name for name, peer_id in ids.items() if not present.get(peer_id)]
    if returning := [ids[name] for name in arrivals if ids[name] in present]:
        gone = delete(members).where(_OF_SESSION, among(members.c.peer_id, returning))
        writer.db.execute(gone, {"session": session.id})
    if arrivals:
        writer.db.execute(
            insert(members).values(session_id=session.id, present=True),
            [{"peer_id": ids[name], "configuration": joining[name]} for name in arrivals],
        )
    writer.access_changed()
    if any(joining[name].get("observe_others") for name in arrivals):
        _check_observers(writer.db, session)
    subjects = [Subject(peer=name) for name in arrivals]
    audit.note(writer.db, writer.caller, Action.MEMBER_ADDED, subjects, session=session.name)
    return ids


def leave(writer: Writer, session: SessionRef, names: Iterable[str]) -> None:
    leaving = sorted(members_of(writer.db, session.id).keys() & set(names))
    peer_ids = writer.ensure_peers(leaving).values()
    for peer_id in peer_ids:
        writer.db.execute(_UPDATE, {"session": session.id, "peer": peer_id, "present": False})
    writer.access_changed(lost_by=peer_ids)
    subjects = [Subject(peer=name) for name in leaving]
    audit.note(writer.db, writer.caller, Action.MEMBER_REMOVED, subjects, session=session.name)


def configure(writer: Writer, session: SessionRef, settings: Mapping[str, Configuration]) -> None:
    """Replaces the configuration of present members."""
    for name, peer_id in writer.ensure_peers(settings).items():
        writer.db.execute(
            _UPDATE, {"session": session.id, "peer": peer_id, "configuration": settings[name]}
        )
    _check_observers(writer.db, session)


def _check_observers(db: Connection, session: SessionRef) -> None:
    count = sum(bool(each.get("observe_others")) for each in members_of(db, session.id).values())
    if count > MAX_OBSERVERS:
        raise TooManyObservers(
            f"Session {session.name} would have {count} peers with observe_others; "
            f"the limit is {MAX_OBSERVERS}."
        )
