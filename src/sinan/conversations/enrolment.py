"""Gives out and revokes a workspace's keys."""

from sqlalchemy import Connection

from sinan.access import audit, keys
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.keys import Key, Rights
from sinan.errors import Invalid
from sinan.records.peers import ensure_peers
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, slice_of


def create_key(db: Connection, caller: Caller, rights: Rights) -> tuple[str, str]:
    """The key's id and secret. The peers that it names are created."""
    caller.require_manager("create keys")
    if rights.expires_at is not None and rights.expires_at <= now():
        raise Invalid("expires_at is in the past.")
    if rights.peer is None and rights.speaks_for:
        raise Invalid("speaks_for needs a peer: a key without one may post as anyone.")
    if rights.peer is not None and rights.require_audience not in (None, rights.peer):
        raise Invalid(f"require_audience names the peer that the key answers as: {rights.peer}.")
    named = filter(None, (rights.peer, *rights.speaks_for, rights.require_audience))
    ids = ensure_peers(db, caller.workspace_id, named)
    peer_id = ids[rights.peer] if rights.peer else None
    key_id, secret = keys.issue(db, caller.workspace_id, peer_id, rights)
    audit.note(
        db,
        caller,
        Action.KEY_CREATED,
        [Subject(peer=rights.peer)],
        key=key_id,
        speaks_for=rights.speaks_for,
        create_sessions=rights.create_sessions,
        require_audience=rights.require_audience,
    )
    return key_id, secret


def list_keys(db: Connection, caller: Caller, paging: Paging) -> Page[Key]:
    caller.require_manager("list keys")
    return slice_of(keys.keys_of(db, caller.workspace_id), paging)


def revoke_key(db: Connection, caller: Caller, key_id: str) -> None:
    caller.require_manager("revoke keys")
    peer = keys.revoke(db, caller.workspace_id, key_id).rights.peer
    audit.note(db, caller, Action.KEY_REVOKED, [Subject(peer=peer)], key=key_id)
