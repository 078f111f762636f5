"""The copy of a Honcho workspace, while it is unfinished. Each function is one transaction.

It has a name that no request can spell and nothing left to send, so neither clients nor a running
forwarder touch it. Its sessions hold a prefix of Honcho's messages, which is all that a later run
needs in order to resume.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Table, insert, select, update

from sinan.access.callers import Caller, workspace_id_of
from sinan.access.keys import Key, Rights
from sinan.conversations import membership
from sinan.conversations import sessions as conversations
from sinan.conversations.groups import set_group
from sinan.conversations.membership import Configuration
from sinan.conversations.workspaces import delete_workspace
from sinan.errors import Conflict, NotFound
from sinan.honcho.client import MANAGED_TAG, ListedMessage, Profile
from sinan.repository.directory import ensure_peers
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import (
    UnfilteredRecords,
    taken_ids,
)
from sinan.repository.writer import NewMessage
from sinan.store.columns import among, now
from sinan.store.tables import members, outbox, peers, sessions, workspaces
from sinan.transfer.files.source import import_writer

_OVERTAKEN = "Another import of this workspace is running. Let it finish, or run this one again."


@dataclass(frozen=True, slots=True)
class Roster:
    present: Mapping[str, Configuration]
    #: Everyone who was ever a member.
    ever: Collection[str]


def is_staged(db: Connection, source: str) -> bool:
    return workspace_id_of(db, _staged_name(source)) is not None


def importer(db: Connection, source: str) -> Caller:
    """Who writes the copy. The audit log shows it as the key `import`."""
    id_ = workspace_id_of(db, _staged_name(source))
    if id_ is None:
        raise Conflict(_OVERTAKEN)
    key = Key("import", id_, source, now(), Rights())
    return Caller(key, id_, source, peer=None, peer_id=None, audiences=(), named_session=None)


def put_workspace(db: Connection, workspace: Profile) -> None:
    if not is_staged(db, workspace.id):
        db.execute(insert(workspaces).values(name=_staged_name(workspace.id), created_at=now()))
    # A run that was cut off after claiming it has left the claim, which is not the application's.
    if not MANAGED_TAG.items() <= workspace.metadata.items():
        _save(db, workspaces, importer(db, workspace.id).workspace_id, workspace)


def put_peers(db: Connection, caller: Caller, found: Sequence[Profile]) -> None:
    ids = ensure_peers(db, caller.workspace_id, (peer.id for peer in found))
    for peer in found:
        _save(db, peers, ids[peer.id], peer)


def put_session(db: Connection, caller: Caller, profile: Profile, roster: Roster) -> None:
    writer = import_writer(db, caller)
    found = conversations.find(writer, profile.id)
    session = (found or conversations.create(writer, profile.id, {})).ref
    _save(db, sessions, session.id, profile)
    known = db.scalars(
        select(peers.c.name).join_from(members, peers).where(members.c.session_id == session.id)
    )
    unseen = set(roster.ever) - set(known) - roster.present.keys()
    membership.join(writer, session, {name: {} for name in sorted(unseen)})
    here = membership.members_of(db, session.id).keys()
    membership.leave(writer, session, here - roster.present.keys())
    staying = {name: each for name, each in roster.present.items() if name in here}
    membership.configure(writer, session, staying)
    membership.join(writer, session, roster.present)


def message_counts(db: Connection, caller: Caller) -> dict[str, int]:
    """For every session of the copy."""
    counts = UnfilteredRecords(db, caller.workspace_id).messages_by_session()
    own = select(sessions.c.name, sessions.c.id).filter_by(workspace_id=caller.workspace_id)
    return {name: counts.get(id_, 0) for name, id_ in db.execute(own)}


def ends_with(db: Connection, caller: Caller, session: str, message: ListedMessage) -> bool:
    session_id = conversations.get(Reader(db, caller), session).ref.id
    last = UnfilteredRecords(db, caller.workspace_id).last_message(session_id)
    return last is not None and (last.text, last.occurred_at) == (
        message.content,
        message.created_at,
    )


def add_messages(
    db: Connection, caller: Caller, name: str, position: int, drafts: Mapping[str, NewMessage]
) -> int:
    """Appends the messages, given by Honcho's ids. Returns how many of those ids were taken."""
    writer = import_writer(db, caller)
    session = conversations.get(writer, name).ref
    if position != UnfilteredRecords(db, caller.workspace_id).count_messages(session.id):
        raise Conflict(_OVERTAKEN)
    taken = taken_ids(db, drafts)
    for group in {group for each in drafts.values() for group in each.sharing.allowed_groups}:
        set_group(writer, group, [])  # Honcho has no groups, and an empty one admits nobody
    new = [each if id_ in taken else replace(each, public_id=id_) for id_, each in drafts.items()]
    added = writer.post(session, new)
    entries = among(outbox.c.record_id, (record.id for record in added))
    db.execute(update(outbox).where(entries).values(state="sent"))
    return len(taken)


def drop_session(db: Connection, caller: Caller, name: str) -> None:
    """From the copy alone: until the handover, nothing ties it to Honcho's."""
    conversations.delete_session(import_writer(db, caller), name)


def discard(db: Connection, source: str) -> None:
    """Erases the copy, and leaves Honcho as it is."""
    if not is_staged(db, source):
        raise NotFound(f"There is no unfinished import of {source}.")
    caller = importer(db, source)
    for name in message_counts(db, caller):
        drop_session(db, caller, name)
    delete_workspace(import_writer(db, caller))


def _staged_name(source: str) -> str:
    return f"importing:{source}"


def _save(db: Connection, table: Table, id_: int, profile: Profile) -> None:
    values: dict[str, Any] = profile.model_dump(exclude={"id"})
    db.execute(update(table).where(table.c.id == id_), values)
