"""Peers as readers: making them exist, and limiting what they read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.records.aliases import add_peer_names
from sinan.records.notices import reliance
from sinan.store import signals
from sinan.store.columns import among, now
from sinan.store.tables import peers

_BY_NAMES = select(peers.c.name, peers.c.id, peers.c.listed).where(
    peers.c.workspace_id == bindparam("workspace"), among(peers.c.name, "names")
)


def ensure_peers(
    db: Connection, workspace_id: int, names: Iterable[str], *, listed: bool = True
) -> dict[str, int]:
    """The peers' ids, creating those that are new. One that is not `listed` only holds an id."""
    wanted = list(dict.fromkeys(names))
    if not wanted:
        return {}
    rows = db.execute(_BY_NAMES, {"workspace": workspace_id, "names": wanted}).all()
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
        rows = db.execute(_BY_NAMES, {"workspace": workspace_id, "names": new}).all()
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
    row = db.execute(_BY_NAMES, {"workspace": workspace_id, "names": [name]}).first()
    return row.id if row and row.listed else None


@dataclass(frozen=True, slots=True)
class PeerAccess:
    guest: bool
    expires_at: datetime | None


def set_peer_access(
    db: Connection, caller: Caller, name: str, changed: Mapping[str, Any]
) -> PeerAccess:
    """A limit that is not named stays, so that setting one cannot lift the other."""
    caller.require_manager("change a peer's access")
    peer_id = ensure_peer(db, caller.workspace_id, name)
    this = peers.c.id == peer_id
    if changed:
        db.execute(update(peers).where(this).values(changed))
        reliance.after_losing_access(db, [peer_id])
        signals.send(db, [signals.peer(peer_id)])
    access = PeerAccess(*db.execute(select(peers.c.guest, peers.c.expires_at).where(this)).one())
    audit.note(
        db,
        caller,
        Action.PEER_ACCESS_CHANGED,
        [Subject(peer=name)],
        guest=access.guest,
        expires_at=access.expires_at and access.expires_at.isoformat(),
    )
    return access
