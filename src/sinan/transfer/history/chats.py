"""Gives each conversation of a history a session, whose members are those who could read it.

A conversation goes only into a session that an import made for it. Any other session's members
would read it, and its members would read that session.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from sinan.access.rules import Sharing, Visibility
from sinan.conversations import membership, sessions
from sinan.conversations.profiles import Edit
from sinan.errors import Conflict
from sinan.repository import directory, messages
from sinan.repository.models import SessionRef
from sinan.repository.writer import Writer
from sinan.store import tables
from sinan.store.columns import batches, microseconds
from sinan.text.scope import SESSION_SCOPE
from sinan.transfer.chat_file import session_id
from sinan.transfer.history.choices import Choices
from sinan.transfer.history.ledger import Key, Ledger
from sinan.transfer.history.model import History
from sinan.transfer.history.people import Peer
from sinan.transfer.history.screening import Screen

_STAY_OUT = "{} membership(s) that ended here after an earlier import stay ended."
_LEFT = "{} membership(s) were ended, since the export no longer lists them."
_NARROWED = "{} message(s) of channels that have become private are now for their members only."
_OLDER = "{} session(s) keep their members, since a more recent export has been imported."


class Room(NamedTuple):
    session: SessionRef
    public: bool


class _Earlier(NamedTuple):
    """A ledger entry each, which is None before a conversation's first import."""

    session: int | None
    owner: int | None
    as_of: int | None
    private: int | None


@dataclass(frozen=True, slots=True)
class Chats:
    history: History
    choices: Choices

    def check(
        self, db: Connection, workspace_id: int, chosen: Mapping[str, str], chats: Sequence[str]
    ) -> None:
        """Raises Conflict unless each may be imported, for these peers."""
        for id_, earlier in self._earlier(db, workspace_id, chats).items():
            name, owner = self._name(id_), self.history.chats[id_].owner or ""
            if earlier.session is None and directory.find_session(db, workspace_id, name):
                raise Conflict(
                    f"Session {name} exists, and was not made by an import into this store. Its "
                    "members would read the history. Nothing was imported. Give the history "
                    "sessions of its own with --prefix."
                )
            was = directory.names_of(db, tables.peers, [earlier.owner or 0]).get(earlier.owner or 0)
            if was and owner in chosen and chosen[owner] != was:
                raise Conflict(
                    f"This history was imported for {was}, and is not handed to {chosen[owner]}. "
                    f"Nothing was imported. Name {was} again, add a reader with --reader, or make "
                    "a second copy with --prefix."
                )

    def known(self, db: Connection, workspace_id: int) -> set[str]:
        """Those that an earlier import brought."""
        keys = {self._key("session", id_): id_ for id_ in self.history.chats}
        return {keys[key] for key in Ledger(db, workspace_id).get(keys)}

    def add(
        self, db: Connection, peers: Mapping[str, Peer], chats: Sequence[str], screen: Screen
    ) -> tuple[dict[str, Room], Counter[str]]:
        """Returns their rooms, and notes. One whose session or owner is gone has no room."""
        writer = self.choices.writer(db)
        rooms, notes, entries = {}, Counter[str](), dict[Key, int]()
        as_of = microseconds(self.history.as_of) if self.history.as_of else 0
        for id_, earlier in self._earlier(db, writer.workspace_id, chats).items():
            chat = self.history.chats[id_]
            owner = peers.get(chat.owner or "")
            if chat.owner and not (owner and earlier.owner in (None, owner.id)):
                continue
            if earlier.session is None:
                session = self._create(writer, id_, screen)
                entries[self._key("session", id_)] = session.id
                entries |= {self._key("owner", id_): owner.id} if owner else {}
            elif name := directory.names_of(db, tables.sessions, [earlier.session]):
                session = SessionRef(earlier.session, name[earlier.session])
            else:
                continue
            if is_latest := as_of >= (earlier.as_of or 0):
                entries[self._key("as_of", id_)] = as_of
            notes[_OLDER] += not is_latest
            listed = [peers[key] for key in chat.members if key in peers]
            # An archived channel may be listed with no members.
            current = listed if is_latest and chat.members else None
            notes += self._set_members(writer, id_, session, current)
            if is_latest and not (chat.owner or chat.public or earlier.private):
                notes[_NARROWED] += _narrow(writer, session) if earlier.session else 0
                entries[self._key("private", id_)] = 1
            rooms[id_] = Room(session, self.choices.shared or (chat.public and not earlier.private))
        Ledger(db, writer.workspace_id).put(entries)
        return rooms, notes

    def _create(self, writer: Writer, id_: str, screen: Screen) -> SessionRef:
        if sessions.find(writer, name := self._name(id_)):
            raise Conflict(f"Session {name} was made meanwhile. Run the import again.")
        stated = self.history.chats[id_].metadata
        metadata = {key: screen.label(text) for key, text in stated.items() if text}
        if scope := self.choices.scopes.get(stated.get("folder", "")):
            metadata[SESSION_SCOPE] = scope
        edit = Edit(metadata={"imported_from": self.history.product, **metadata})
        return sessions.apply(writer, sessions.create(writer, name, {}), edit).ref

    def _set_members(
        self, writer: Writer, id_: str, session: SessionRef, listed: Sequence[Peer] | None
    ) -> Counter[str]:
        """Nobody who has left is brought back, and only those whom an export added are removed."""
        query = select(tables.peers.c.name, tables.peers.c.id, tables.members.c.present)
        query = query.join(tables.members).where(tables.members.c.session_id == session.id)
        ever = {row.name: row for row in writer.db.execute(query)}
        ledger = Ledger(writer.db, writer.workspace_id)
        wanted = {*(peer.name for peer in listed or ()), *self.choices.readers}
        if arrivals := sorted(wanted - ever.keys()):
            membership.join(writer, session, {name: {} for name in arrivals})
        added = [peer.id for peer in listed or () if peer.name not in ever]
        ledger.put({self._key("member", id_, str(peer_id)): 1 for peer_id in added})
        unlisted = {
            self._key("member", id_, str(row.id)): name
            for name, row in ever.items()
            if listed is not None and row.present and name not in wanted
        }
        leaving = (
            [key for key, by_export in ledger.get(unlisted).items() if by_export]
            if unlisted
            else []
        )
        if leaving:
            membership.leave(writer, session, [unlisted[key] for key in leaving])
            ledger.put(dict.fromkeys(leaving, 0))
        absent = sum(not ever[name].present for name in wanted & ever.keys())
        return Counter({_STAY_OUT: absent, _LEFT: len(leaving)})

    def _earlier(
        self, db: Connection, workspace_id: int, chats: Sequence[str]
    ) -> dict[str, _Earlier]:
        keys = {id_: [self._key(what, id_) for what in _Earlier._fields] for id_ in chats}
        found = Ledger(db, workspace_id).get(key for some in keys.values() for key in some)
        return {id_: _Earlier(*map(found.get, some)) for id_, some in keys.items()}

    def _name(self, id_: str) -> str:
        return session_id(self.choices.prefix + self.history.chats[id_].session)

    def _key(self, what: str, *ids: str) -> Key:
        return what, self.history.product, self.choices.prefix, *ids


def _narrow(writer: Writer, session: SessionRef) -> int:
    count = 0
    for ids in batches(list(messages.sizes_in(writer, session.name, None, 2**31))):
        for message in writer.load(ids):
            if message.rule.grant.visibility is Visibility.WORKSPACE and "ts" in message.metadata:
                writer.change_access(message.public_id, Sharing(Visibility.SESSION))
                count += 1
    return count
