"""Erases a person: its peer, and all that the store holds by or for it.

Its id is never given out again, so a peer made later under its name inherits nothing.
"""

from dataclasses import dataclass

from sqlalchemy import (
    Connection,
    Table,
    delete,
    func,
    select,
    update,
)

from sinan.access import audit, keys
from sinan.access.audit import Action, Subject
from sinan.access.write_policy import Change
from sinan.conversations import aliases, sessions
from sinan.errors import (
    Invalid,
    NotFound,
)
from sinan.repository import directory, peer_records
from sinan.repository.peer_records import ErasurePlan, Mentions
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store import scrub, signals
from sinan.store import tables as t
from sinan.text.assistants import assistant_of


@dataclass(frozen=True, slots=True)
class Request:
    peer: str
    mentions: bool = False
    transfer_to: str | None = None


@dataclass(frozen=True, slots=True)
class ErasureCounts:
    """A memory counts once, however many versions it has."""

    names: list[str]
    messages: int
    memories: int
    documents: int
    memories_about: int
    records_of_others: int
    transferred: int
    keys: int
    sessions: int
    groups: int
    aliases: int
    subscriptions: int
    cards_and_conclusions: int
    honcho_sessions: int


@dataclass(frozen=True, slots=True)
class _Plan:
    records: ErasurePlan
    key_ids: list[str]
    entities: list[str]
    chats: list[str]
    counts: ErasureCounts


def preview(reader: Reader, request: Request) -> ErasureCounts:
    return _plan(reader, request).counts


def prepare(reader: Reader, request: Request) -> Mentions:
    """The slow part of erasing `mentions`, which is done before the write lock is taken."""
    reader.caller.require_manager("erase a person")
    names = _spellings(request.peer, aliases.spelt_as(reader.db, reader.workspace_id, request.peer))
    return peer_records.find_mentions(reader.db, reader.workspace_id, names)


def erase_person(writer: Writer, request: Request, prepared: Mentions | None) -> ErasureCounts:
    writer.authorize(Change.ERASE_PEER)
    writer.apply_earlier_reads()  # the peer may be known from those alone
    plan, workspace_id = _plan(writer, request, prepared), writer.workspace_id
    for key_id in plan.key_ids:
        keys.revoke(writer.db, workspace_id, key_id)
        audit.note(
            writer.db, writer.caller, Action.KEY_REVOKED, [Subject(peer=request.peer)], key=key_id
        )
    for key in keys.keys_of(writer.db, workspace_id):
        if request.peer in key.rights.speaks_for:
            rest = [name for name in key.rights.speaks_for if name != request.peer]
            writer.db.execute(update(t.keys).filter_by(id=key.id).values(speaks_for=rest))

    peer_records.erase(writer, plan.records)
    ids = [each.public_id for each in plan.records.handed_over] + plan.records.documents_handed_over
    handed = [Subject(id_, request.transfer_to) for id_ in ids]
    audit.note(writer.db, writer.caller, Action.TRANSFERRED, handed)
    for chat in plan.chats:
        sessions.delete_session(writer, chat)
    for entity in plan.entities:
        aliases.remove_aliases(writer, entity)
    writer.db.execute(delete(t.peers).filter_by(id=plan.records.peer_id))
    writer.reindex_mentions([request.peer])
    peer_records.scrub_names_afterwards(writer)
    scrub.request(writer.db, workspace_id, records=0)
    signals.send(writer.db, [signals.peer(plan.records.peer_id)])
    asked = {"mentions": request.mentions, "transfer_to": request.transfer_to}
    audit.note(writer.db, writer.caller, Action.PEER_ERASED, [Subject(peer=request.peer)], **asked)
    return plan.counts


def _plan(reader: Reader, request: Request, prepared: Mentions | None = None) -> _Plan:
    reader.caller.require_manager("erase a person")
    workspace_id, name = reader.workspace_id, request.peer
    peer_id = reader.db.scalar(select(t.peers.c.id).filter_by(workspace_id=workspace_id, name=name))
    if peer_id is None:
        raise NotFound(f"Peer {name} not found in workspace {reader.caller.workspace}.")
    heir_id = _heir(reader.db, workspace_id, request)
    entities = aliases.spelt_as(reader.db, workspace_id, name)
    names, mentioning = _spellings(name, entities), set[int]()
    if request.mentions:
        mentioning = peer_records.find_mentions(reader.db, workspace_id, names, prepared).ids
    records = peer_records.plan_erasure(reader.db, workspace_id, peer_id, heir_id, mentioning)

    # A key that answers as it goes too: without that requirement it would read more.
    key_ids = [
        key.id
        for key in keys.keys_of(reader.db, workspace_id)
        if name in (key.rights.peer, key.rights.require_audience)
    ]
    lost, chats = records.counts, _assistant_chats(reader, peer_id, name)
    replies = peer_records.count_replies(reader.db, records, chats.values())
    concerning = (t.written.c.observer_id == peer_id) | (t.written.c.observed_id == peer_id)
    counts = ErasureCounts(
        names=names,
        messages=lost.get(("message", "own"), 0),
        memories=lost.get(("memory", "own"), 0),
        documents=lost.get(("document", "own"), 0),
        memories_about=lost.get(("memory", "about"), 0),
        records_of_others=replies + sum(n for (_, why), n in lost.items() if why == "other"),
        transferred=len(records.handed_over) + len(records.documents_handed_over),
        keys=len(key_ids),
        sessions=_rows(reader.db, t.members, peer_id=peer_id, present=True),
        groups=_rows(reader.db, t.group_members, peer_id=peer_id),
        aliases=len(names) - 1,
        subscriptions=_rows(reader.db, t.subscriptions, peer_id=peer_id),
        cards_and_conclusions=reader.db.execute(
            select(func.count()).where(concerning, t.written.c.content.is_not(None))
        ).scalar_one(),
        honcho_sessions=_rows(reader.db, t.upstream_members, peer_id=peer_id),
    )
    return _Plan(records, key_ids, list(entities), list(chats), counts)


def _assistant_chats(reader: Reader, peer_id: int, name: str) -> dict[str, int]:
    """The ids of the chats that the Python client opened for this user, by name. Their replies
    repeat what the user said, and a later user of that name would be given them."""
    joined = select(t.sessions.c.name, t.sessions.c.id).join(t.members).filter_by(peer_id=peer_id)
    return {
        chat: id_
        for chat, id_ in reader.db.execute(joined).all()
        if chat.startswith(f"{name}-")
        and directory.closed_members(reader.db, reader.workspace_id, chat)
        == {name, assistant_of(chat.removeprefix(f"{name}-"))}
    }


def _spellings(name: str, entities: dict[str, list[str]]) -> list[str]:
    return list(dict.fromkeys([name, *(each for own in entities.values() for each in own)]))


def _heir(db: Connection, workspace_id: int, request: Request) -> int | None:
    if request.transfer_to is None:
        return None
    if request.transfer_to == request.peer:
        raise Invalid("transfer_to names the peer that is being erased.")
    if heir_id := directory.peer_id_of(db, workspace_id, request.transfer_to):
        return heir_id
    raise Invalid(f"transfer_to names a peer that does not exist: {request.transfer_to}.")


def _rows(db: Connection, table: Table, **values: object) -> int:
    return db.execute(select(func.count()).select_from(table).filter_by(**values)).scalar_one()
