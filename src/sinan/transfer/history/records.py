"""Stores the items of a history that are new: messages, memories and documents."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from sinan.access.callers import caller_for
from sinan.access.rules import Sharing, Visibility
from sinan.conversations import messages, sessions
from sinan.conversations.membership import Configuration
from sinan.conversations.profiles import Edit
from sinan.errors import Conflict
from sinan.repository import directory, documents
from sinan.repository.documents import NewDocument
from sinan.repository.metadata import MAX_ENTITY_LENGTH
from sinan.repository.models import Confidence, Editors, Kind
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.repository.writer import NewMessage, Writer
from sinan.store import tables
from sinan.store.columns import now, random_id
from sinan.store.database import Database
from sinan.text.documents import split
from sinan.text.scope import SESSION_SCOPE
from sinan.text.sections import document_name
from sinan.transfer import lines, record_import
from sinan.transfer.history.chats import Room
from sinan.transfer.history.choices import Choices
from sinan.transfer.history.ledger import Key, Ledger
from sinan.transfer.history.model import Document, Fact, History, Item, Message, author_of
from sinan.transfer.history.people import Peer
from sinan.transfer.history.screening import Screen
from sinan.transfer.import_support import import_writer, operator
from sinan.transfer.record_import import Analysed, Ids

ADDED, THERE = "added", "there"
_LONGEST_MEMORY = 4000  # as in the API
_GONE = "Left out {} record(s) whose session was deleted, or whose author was erased, here."
_SPLIT = "{} long text(s) were split into several records."
_REPLACED = "{} document(s) had changed, and were replaced."
_KEPT = "{} document(s) have changed, and stay as they are here, where they were edited or deleted."


class _New(NamedTuple):
    """Analysed, which is done before the write lock is taken. It is one of the three kinds."""

    item: Item
    #: What the ledger had for it when it was found to be new.
    before: int | None
    messages: Sequence[NewMessage] = ()
    memories: Sequence[Analysed] = ()
    document: NewDocument | None = None


def key_of(item: Item, author: str, history: History, choices: Choices) -> Key:
    if isinstance(item, Message):
        return "message", history.product, choices.prefix, item.id
    if isinstance(item, Fact):
        return "memory", choices.prefix, author, item.text
    return "document", author, choices.prefix + item.name


@dataclass(frozen=True, slots=True)
class Records:
    history: History
    choices: Choices
    peers: Mapping[str, Peer]
    rooms: Mapping[str, Room]
    screen: Screen

    def add(self, database: Database, items: Sequence[Item]) -> Counter[str]:
        """In one commit. Counts ADDED, THERE, and how often each note applies."""
        placed, keyed = [item for item in items if self._has_place(item)], dict[Key, Item]()
        for item in placed:
            keyed.setdefault(
                key_of(item, self._author(item).name, self.history, self.choices), item
            )
        tally = Counter({_GONE: len(items) - len(placed), THERE: len(placed) - len(keyed)})
        with database.read() as db:
            held = Ledger(db, operator(db, self.choices.workspace).workspace_id).get(keyed)
        new = {}
        for key, item in keyed.items():
            before = held.get(key)
            if before is not None and not isinstance(item, Document):
                tally[THERE] += before
            elif isinstance(item, Document) and before == _number(_sha256(item)):
                tally[THERE] += 1
            elif (text := self.screen.text(item.text)) is not None:
                new[key] = self._analysed(item, text, before)
        return tally + database.write(lambda db: self._store(db, new)) if new else tally

    def _author(self, item: Item) -> Peer:
        return self.peers[author_of(item)]

    def _has_place(self, item: Item) -> bool:
        in_room = not isinstance(item, Message) or item.chat in self.rooms
        return in_room and author_of(item) in self.peers

    def _sharing(self) -> Sharing:
        visibility = Visibility.WORKSPACE if self.choices.shared else Visibility.PRIVATE
        return Sharing(visibility, self.choices.readers)

    def _analysed(self, item: Item, text: str, before: int | None) -> _New:
        author = self._author(item).name
        if isinstance(item, Message):
            metadata = {key: value for key, value in item.metadata.items() if value}
            metadata |= {"visibility": "workspace"} if self.rooms[item.chat].public else {}
            pieces = split(text, messages.MAX_MESSAGE_LENGTH)
            drafts = [messages.draft(author, piece, metadata, None, item.at) for piece in pieces]
            return _New(item, before, messages=drafts)
        if isinstance(item, Fact):
            memories = [self._memory(item, piece) for piece in split(text, _LONGEST_MEMORY)]
            return _New(item, before, memories=memories)
        name = document_name(self.screen.label(self.choices.prefix + item.name))
        return _New(item, before, document=NewDocument.of(name, text, _sha256(item)))

    def _memory(self, fact: Fact, text: str) -> Analysed:
        def labels(names: Sequence[str]) -> tuple[str, ...]:
            kept = (self.screen.label(name)[:MAX_ENTITY_LENGTH] for name in names if name)
            return tuple(dict.fromkeys(kept))

        owner, sharing, moment = self._author(fact).name, self._sharing(), now()
        readers = tuple(name for name in sharing.allowed_peers if name != owner)
        line = lines.Memory(
            type="memory",
            id=random_id(),
            version=1,
            state="current",
            text=text,
            occurred_at=moment,
            asserted_at=moment,
            written_at=moment,
            settled_at=moment if fact.settled else None,
            access=lines.Access(owner=owner, visibility=sharing.visibility, allowed_peers=readers),
            author=owner,
            kind=Kind.SEMANTIC,
            confidence=Confidence.HIGH,
            importance=Confidence.HIGH.importance,
            editable_by=Editors.READERS if readers or self.choices.shared else Editors.OWNER,
            entities=labels(fact.entities),
            tags=labels(fact.tags),
            source=self.history.product,
        )
        return Analysed.of(line)

    def _store(self, db: Connection, found: Mapping[Key, _New]) -> Counter[str]:
        writer = self.choices.writer(db)
        ledger = Ledger(db, writer.workspace_id)
        held = ledger.get(found)
        new = {key: each for key, each in found.items() if held.get(key) == each.before}
        tally, entries = Counter({THERE: len(found) - len(new)}), dict[Key, int]()
        self._require_places(db, [each.item for each in new.values()])
        said = [(e.item.chat, e.messages) for e in new.values() if isinstance(e.item, Message)]
        for chat, run in groupby(said, lambda pair: pair[0]):
            writer.post(self.rooms[chat].session, [one for _, some in run for one in some])
        if memories := [one for each in new.values() for one in each.memories]:
            directory.ensure_peers(db, writer.workspace_id, self.choices.readers, listed=False)
            store = UnfilteredRecords(db, writer.workspace_id)
            placing = record_import.placing_next(store, memories)
            record_import.add_records(store, Ids(db, writer.workspace_id), placing, memories)
        for key, each in new.items():
            if each.document is None:
                entries[key] = count = len(each.messages) + len(each.memories)
                tally += Counter({ADDED: count, _SPLIT: count > 1})
            elif self._put(writer, each, each.document):
                entries[key] = _number(each.document.sha256)
                tally += Counter({ADDED: 1, _REPLACED: each.before is not None})
            else:
                tally[_KEPT] += 1
        ledger.put(entries)
        return tally

    def _require_places(self, db: Connection, items: Sequence[Item]) -> None:
        """Writing would make an erased peer anew."""
        authors = {self._author(item).id for item in items}
        rooms = {self.rooms[item.chat].session.id for item in items if isinstance(item, Message)}
        for table, ids in ((tables.peers, authors), (tables.sessions, rooms)):
            if len(directory.names_of(db, table, ids)) < len(ids):
                raise Conflict(
                    "A session or a peer was deleted during the import. Run it again for the rest."
                )

    def _put(self, operating: Writer, new: _New, document: NewDocument) -> bool:
        """Takes the place only of the document that the last import left, and keeps its readers."""
        db, owner = operating.db, self._author(new.item).name
        caller = caller_for(db, operating.caller.key, self.choices.workspace, owner, ())
        writer = import_writer(db, caller)
        held = documents.named(writer, document.name, documents.Filter(owner))
        if [_number(each.sha256) for each in held] != ([] if new.before is None else [new.before]):
            return False
        if held:
            documents.put(writer, document, None, None, None)
        else:
            session = self._session_for(operating, new.item)
            documents.put(writer, document, self._sharing(), session, None)
        return True

    def _session_for(self, writer: Writer, item: Item) -> str | None:
        """A document has no scope but its session's, whose members it gives no access."""
        scope = self.choices.scopes.get(item.folder) if isinstance(item, Document) else None
        if scope is None:
            return None
        owner = self._author(item).name
        name = "notes-" + hashlib.sha256(f"{owner} {scope}".encode()).hexdigest()[:16]
        members: dict[str, Configuration] = {each: {} for each in (owner, *self.choices.readers)}
        sessions.get_or_create(writer, name, Edit(metadata={SESSION_SCOPE: scope}), members)
        return name


def _sha256(document: Document) -> str:
    return hashlib.sha256(document.text.encode()).hexdigest()


def _number(sha256: str) -> int:
    """As much of it as the ledger holds."""
    return int(sha256[:15], 16)
