"""Peers: their profiles, which every key in the workspace may read, and their limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    select,
    update,
)

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.write_policy import Change, Target, authorize
from sinan.conversations import profiles
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import (
    NotFound,
)
from sinan.repository import peer_records
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store import signals
from sinan.store.filters import Filters, compile_filters
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import peers

# By time, not id: a peer first named in an access rule has had its id for longer than it is listed.
PEER_ORDER = [peers.c.created_at, peers.c.name]


def get_or_create(writer: Writer, name: str, edit: Edit) -> tuple[Profile, bool]:
    """Also applies the edit. A peer key gets through whenever that changes no other peer."""
    peer_id = writer.peer_id(name)
    created = peer_id is None
    if peer_id is None:
        writer.authorize(Change.CREATE_PEER)
        peer_id = writer.ensure_peers([name])[name]
    before = Profile.of(writer.db.execute(select(peers).where(peers.c.id == peer_id)).one())
    after = edit.applied_to(before, merge_configuration=False)
    if profiles.differs(before, after):
        authorize(writer.caller, Change.CHANGE_PEER, Target(peers=[name]))
        profiles.save(writer.db, peers, after)
    return after, created


def list_peers(reader: Reader, filters: Filters | None, paging: Paging) -> Page[Profile]:
    reader.caller.require_audience()
    query = select(peers).where(
        peers.c.workspace_id == reader.workspace_id,
        peers.c.listed,
        *compile_filters(filters, profiles.filter_fields(peers, reader.caller.workspace)),
    )
    return page_of(reader.db, query, PEER_ORDER, paging, Profile.of)


@dataclass(frozen=True, slots=True)
class PeerAccess:
    guest: bool
    expires_at: datetime | None
    quarantined: bool


def get_access(reader: Reader, name: str) -> PeerAccess:
    reader.caller.require_manager("read a peer's access")
    limits = select(*peers.c["guest", "expires_at", "quarantined"])
    row = reader.db.execute(limits.where(peers.c.id == reader.peer_id(name))).first()
    if row is None:
        raise NotFound(f"Peer {name} not found in workspace {reader.caller.workspace}.")
    return PeerAccess(*row)


def set_access(writer: Writer, name: str, changed: Mapping[str, Any]) -> PeerAccess:
    """A limit that is not named stays, so that setting one cannot lift another."""
    writer.authorize(Change.SET_PEER_ACCESS)
    db, peer_id = writer.db, writer.ensure_peers([name])[name]
    before = get_access(writer, name)
    if changed:
        db.execute(update(peers).where(peers.c.id == peer_id).values(changed))
        writer.access_changed(lost_by=[peer_id])
        signals.send(db, [signals.peer(peer_id)])
    access = get_access(writer, name)
    if access.quarantined != before.quarantined:
        peer_records.follow_quarantine(writer, peer_id, quarantined=access.quarantined)
    audit.note(
        db,
        writer.caller,
        Action.PEER_ACCESS_CHANGED,
        [Subject(peer=name)],
        guest=access.guest,
        expires_at=access.expires_at and access.expires_at.isoformat(),
        quarantined=access.quarantined,
    )
    return access
