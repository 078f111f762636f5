"""Gives out and revokes a workspace's keys."""

from sinan.access import audit, keys
from sinan.access.audit import Action, Subject
from sinan.access.keys import Key, Rights
from sinan.access.write_policy import Change
from sinan.errors import Invalid
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, slice_of


def create_key(writer: Writer, rights: Rights, name: str | None = None) -> tuple[str, str]:
    """The key's id and secret. The peers that it names are created."""
    writer.authorize(Change.CREATE_KEY)
    if rights.expires_at is not None and rights.expires_at <= now():
        raise Invalid("expires_at is in the past.")
    if rights.peer is None and rights.speaks_for:
        raise Invalid("speaks_for needs a peer: a key without one may post as anyone.")
    if rights.peer is not None and rights.require_audience not in (None, rights.peer):
        raise Invalid(f"require_audience names the peer that the key answers as: {rights.peer}.")
    named = filter(None, (rights.peer, *rights.speaks_for, rights.require_audience))
    ids = writer.ensure_peers(named)
    peer_id = ids[rights.peer] if rights.peer else None
    key_id, secret = keys.issue(writer.db, writer.workspace_id, peer_id, rights, name)
    audit.note(
        writer.db,
        writer.caller,
        Action.KEY_CREATED,
        [Subject(peer=rights.peer)],
        key=key_id,
        speaks_for=rights.speaks_for,
        create_sessions=rights.create_sessions,
        require_audience=rights.require_audience,
        read_only=rights.read_only,
    )
    return key_id, secret


def list_keys(reader: Reader, paging: Paging) -> Page[Key]:
    reader.caller.require_manager("list keys")
    return slice_of(keys.keys_of(reader.db, reader.workspace_id), paging)


def revoke_key(writer: Writer, key_id: str) -> None:
    writer.authorize(Change.REVOKE_KEY)
    peer = keys.revoke(writer.db, writer.workspace_id, key_id).rights.peer
    audit.note(writer.db, writer.caller, Action.KEY_REVOKED, [Subject(peer=peer)], key=key_id)
