"""Peers' profiles. They are the workspace's directory: every key in it may read them."""

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.conversations import profiles
from sinan.conversations.filters import Filters, compile_filters
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import Forbidden
from sinan.records.peers import ensure_peer, peer_id_of
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import peers

# By time, not id: a peer first named in an access rule has had its id for longer than it is listed.
PEER_ORDER = [peers.c.created_at, peers.c.name]


def get_or_create(db: Connection, caller: Caller, name: str, edit: Edit) -> tuple[Profile, bool]:
    """Also applies the edit. A peer key gets through whenever that changes no other peer."""
    peer_id = peer_id_of(db, caller.workspace_id, name)
    created = peer_id is None
    if peer_id is None:
        if not (caller.has_workspace_key or caller.key.rights.create_sessions):
            raise Forbidden(f"Peer {name} does not exist, and this key may not create peers.")
        peer_id = ensure_peer(db, caller.workspace_id, name)
    before = Profile.of(db.execute(select(peers).where(peers.c.id == peer_id)).one())
    after = edit.applied_to(before, merge_configuration=False)
    if profiles.differs(before, after):
        if not (caller.has_workspace_key or name == caller.peer):
            raise Forbidden(f"This key belongs to {caller.peer}, and may change no other peer.")
        profiles.save(db, peers, after)
    return after, created


def list_peers(
    db: Connection, caller: Caller, filters: Filters | None, paging: Paging
) -> Page[Profile]:
    caller.require_audience()
    query = select(peers).where(
        peers.c.workspace_id == caller.workspace_id,
        peers.c.listed,
        *compile_filters(filters, profiles.filter_fields(peers, caller.workspace)),
    )
    return page_of(db, query, PEER_ORDER, paging, Profile.of)
