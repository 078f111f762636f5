"""The corrections and withdrawals that a conversation's digest has not yet told."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import (
    Connection,
    bindparam,
    delete,
    func,
    insert,
    select,
)

from sinan.events.delivery import STORED, Event, judge
from sinan.events.storage import EventType
from sinan.repository.models import (
    State,
)
from sinan.repository.reader import Reader
from sinan.store.columns import (
    now,
    to_json,
)
from sinan.store.prepared import Prepared
from sinan.store.tables import IS_CORRECTION, conversations, events

#: A conversation that is named for the first time is told what happened within this time.
LOOK_BACK = timedelta(days=1)
_AT_ONCE = 200
# A bookmark is written again this often, or one that is in use but has no news would be forgotten.
_RENEWAL = timedelta(days=1)

_OF_PEER = events.c.peer_id == bindparam("peer")
_AFTER = Prepared(
    STORED.where(_OF_PEER, IS_CORRECTION, events.c.id > bindparam("after"))
    .order_by(events.c.id)
    .limit(_AT_ONCE)
)
_LAST_BEFORE = select(func.max(events.c.id)).where(
    _OF_PEER, IS_CORRECTION, events.c.at < bindparam("moment")
)
_LAST = select(func.max(events.c.id))
_THIS = (conversations.c.peer_id == bindparam("peer"), conversations.c.digest == bindparam("name"))
_TOLD = Prepared(select(conversations.c.told_through, conversations.c.at).where(*_THIS))
_TAKE = delete(conversations).where(*_THIS).returning(conversations.c.told_through)


class Bookmark(NamedTuple):
    conversation: str
    #: The number of the last event that it needs no telling of.
    through: int


@dataclass(frozen=True, slots=True)
class Unseen:
    #: Oldest first.
    events: list[Event]
    _conversation: str = ""
    _stored: int | None = None
    _first: int = 0
    _last: int = 0

    def after_telling(self, count: int) -> Bookmark | None:
        """What to `keep` once the first `count` have been told. None if nothing has changed."""
        told = self.events[:count]
        through = self._last if told == self.events else told[-1].number if told else self._first
        changed = self._conversation and through != self._stored
        return Bookmark(self._conversation, through) if changed else None


def find(reader: Reader, conversation: str | None) -> Unseen:
    """An audience is a conversation too. Of a chain of corrections only the last is told."""
    db, caller = reader.db, reader.caller
    if caller.peer is None:
        return Unseen([])
    named = sorted(set(caller.audiences)), conversation
    asked = {"peer": caller.peer_id, "name": hashlib.sha256(to_json(named).encode()).hexdigest()}
    first, kept_at = _TOLD.first(db, asked) or (None, now())
    for entry in reader.waiting_entries():
        if entry.bookmark and entry.bookmark[0] == asked["name"]:
            first, kept_at = max(first or 0, entry.bookmark[1]), now()
    stored = first if now() - kept_at < _RENEWAL else None
    if first is None and any(named):
        first = db.scalar(_LAST_BEFORE, asked | {"moment": now() - LOOK_BACK})
    first = last = first or 0
    found: dict[str, Event] = {}
    while len(found) < _AT_ONCE and (rows := _AFTER.all(db, asked | {"after": last})):
        last = rows[-1].id
        for event in judge(reader, rows):
            if told := _as_told(event):
                for id_ in (told.record_id, *told.about):
                    found.pop(id_, None)
                found[told.record_id] = told
    news = _with_those_back(reader, found)
    return Unseen(news, str(asked["name"]), stored, first, last)


def _as_told(event: Event) -> Event | None:
    if event.type is EventType.WITHDRAWN or (
        event.type is EventType.CORRECTED and event.is_current and not event.unrelated
    ):
        return event
    # Later events may name only the successor, of which this conversation has never heard. And
    # a successor on another subject must not lead a digest just because it names a predecessor.
    replaced = [id_ for id_ in event.about if id_ != event.record_id]
    if event.type is not EventType.CORRECTED or not replaced:
        return None
    first, *further = replaced
    return Event(event.number, event.id, EventType.WITHDRAWN, event.at, first, about=further)


def _with_those_back(reader: Reader, found: dict[str, Event]) -> list[Event]:
    """A withdrawn memory that may be read again is told as it stands now."""
    gone = [id_ for id_, event in found.items() if not (event.record or event.about)]
    back = {
        memory.id: replace(
            found[memory.id],
            type=EventType.CORRECTED,
            record=memory.record,
            memory=memory,
            about=[memory.id],
        )
        for memory in (reader.find_memories(gone) if gone else ())
        if memory.state is State.CURRENT
    }
    return list((found | back).values())


def keep(db: Connection, bookmarks: Sequence[tuple[int, Bookmark]]) -> None:
    """Each with its peer. A bookmark never moves back."""
    if not bookmarks:
        return
    # The journal may outlast a store that is restored, which then gives out the same numbers again.
    last = db.scalar(_LAST) or 0
    furthest = {
        (peer_id, name): min(through, last) for peer_id, (name, through) in sorted(bookmarks)
    }
    rows = []
    for (peer_id, name), through in furthest.items():
        stored = db.scalar(_TAKE, {"peer": peer_id, "name": name}) or 0
        row = {"peer_id": peer_id, "digest": name, "told_through": max(through, stored)}
        rows.append(row | {"at": now()})
    db.execute(insert(conversations), rows)
