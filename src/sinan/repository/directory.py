"""Peers and sessions, as far as storing and reading records needs them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlalchemy import Connection, Table, bindparam, insert, select, update

from sinan.access.callers import Caller, is_closed
from sinan.access.rules import Grant, Rule, Sharing
from sinan.repository import known_names, name_changes, rule_store
from sinan.repository.models import Record, SessionRef
from sinan.store.columns import among, now
from sinan.store.prepared import Prepared
from sinan.store.tables import members, peers, sessions
from sinan.text.entities import is_ordinary
from sinan.text.scope import SESSION_SCOPE

_BY_NAMES = Prepared(
    select(peers.c.name, peers.c.id, peers.c.listed).where(
        peers.c.workspace_id == bindparam("workspace"), among(peers.c.name, "names")
    )
)
_NAMED = sessions.c.workspace_id == bindparam("workspace"), sessions.c.name == bindparam("name")
_SESSION = Prepared(select(sessions.c.id).where(*_NAMED))
_SESSION_METADATA = Prepared(select(sessions.c.id, sessions.c.metadata).where(*_NAMED))
_MEMBER_NAMES = Prepared(
    select(peers.c.name).join(members).filter_by(session_id=bindparam("session"), present=True)
)
_PRESENT = Prepared(
    select(members.c.peer_id).where(
        members.c.session_id == bindparam("session"),
        among(members.c.peer_id, "peers"),
        members.c.present,
    )
)
_NAMES = {
    table: Prepared(select(table.c.id, table.c.name).where(among(table.c.id, "ids")))
    for table in (sessions, peers)
}


def ensure_peers(
    db: Connection, workspace_id: int, names: Iterable[str], *, listed: bool = True
) -> dict[str, int]:
    """The peers' ids, creating those that are new. One that is not `listed` only holds an id."""
    wanted = list(dict.fromkeys(names))
    if not wanted:
        return {}
    rows = _BY_NAMES.all(db, {"workspace": workspace_id, "names": wanted})
    ids = {row.name: row.id for row in rows}
    settled = {row.name for row in rows if row.listed or not listed}
    arrivals = [name for name in wanted if name not in settled]
    values = {"listed": listed, "created_at": now()}
    if unlisted := [ids[name] for name in arrivals if name in ids]:
        db.execute(update(peers).where(among(peers.c.id, unlisted)), values)
    if new := [name for name in arrivals if name not in ids]:
        db.execute(
            insert(peers), [{"workspace_id": workspace_id, "name": n, **values} for n in new]
        )
        rows = _BY_NAMES.all(db, {"workspace": workspace_id, "names": new})
        ids.update((row.name, row.id) for row in rows)
    if listed and arrivals:
        add_peer_names(db, workspace_id, {name: ids[name] for name in arrivals})
    return {name: ids[name] for name in wanted}


def ensure_peer(db: Connection, workspace_id: int, name: str) -> int:
    return ensure_peers(db, workspace_id, [name])[name]


def own_id(db: Connection, caller: Caller) -> int:
    """A workspace key may read as a peer that does not exist yet, which reading must not list."""
    name = caller.require_peer("do this")
    return caller.peer_id or ensure_peers(db, caller.workspace_id, [name], listed=False)[name]


def peer_id_of(db: Connection, workspace_id: int, name: str) -> int | None:
    row = _BY_NAMES.first(db, {"workspace": workspace_id, "names": [name]})
    return row.id if row and row.listed else None


def peer_ids_of(db: Connection, workspace_id: int, names: Iterable[str]) -> dict[str, int]:
    """For those that exist, listed or not."""
    rows = _BY_NAMES.all(db, {"workspace": workspace_id, "names": names})
    return {row.name: row.id for row in rows}


def names_of(db: Connection, table: Table, ids: Iterable[int]) -> dict[int, str]:
    """Of peers or of sessions."""
    return dict(_NAMES[table].all(db, {"ids": ids}))


def grant_for(
    db: Connection, workspace_id: int, owner_id: int, session_id: int | None, sharing: Sharing
) -> Grant:
    """A peer may be named before it exists, and is given an id here."""
    ensure_peers(db, workspace_id, sharing.allowed_peers, listed=False)
    grant = rule_store.grant_for(db, workspace_id, owner_id, session_id, sharing)
    assert grant is not None
    return grant


def find_session(db: Connection, workspace_id: int, name: str) -> SessionRef | None:
    id_ = _SESSION.scalar(db, {"workspace": workspace_id, "name": name})
    return None if id_ is None else SessionRef(id_, name)


def present_among(db: Connection, session_id: int, peer_ids: Iterable[int | None]) -> set[int]:
    return set(_PRESENT.scalars(db, {"session": session_id, "peers": peer_ids}))


def closed_members(db: Connection, workspace_id: int, session: str) -> set[str]:
    """The names of a closed session's members. Any other session has listeners unknown."""
    found = _SESSION_METADATA.first(db, {"workspace": workspace_id, "name": session})
    if found is None or not is_closed(found.metadata):
        return set()
    return set(_MEMBER_NAMES.scalars(db, {"session": found.id}))


def reaches(db: Connection, later: Record, earlier: Record) -> bool:
    """Whether all who read the earlier also read the later, as in two closed sessions that have
    the same members."""
    if later.rule.covers(earlier.rule):
        return True
    moved = replace(later.rule.grant, session=earlier.rule.grant.session)
    if not (later.session and earlier.session and Rule(moved).covers(earlier.rule)):
        return False
    ours, theirs = (
        closed_members(db, later.workspace_id, r.session or "") for r in (later, earlier)
    )
    return not later.rule.limits and bool(ours) and ours == theirs


def session_scopes(db: Connection, peer_id: int | None) -> dict[int, str]:
    """What the metadata of the peer's sessions states as their scope, by session id."""
    stated = sessions.c.metadata[SESSION_SCOPE].as_string()
    own = select(sessions.c.id, stated).join(members).filter_by(peer_id=peer_id, present=True)
    return {id_: str(text) for id_, text in db.execute(own.where(stated.is_not(None)))}


def is_member(db: Connection, session_id: int, peer_id: int | None) -> bool:
    return bool(present_among(db, session_id, [peer_id]))


def add_peer_names(db: Connection, workspace_id: int, peer_ids: Mapping[str, int]) -> None:
    # A peer called `me` or `7` is not what every `me` or `7` refers to.
    names = [name for name in peer_ids if not is_ordinary(name) and not name.isdigit()]
    if names:
        known_names.add(db, workspace_id, [(name, name, peer_ids[name]) for name in names])
        name_changes.follow(db, workspace_id, names, awaited=False)
