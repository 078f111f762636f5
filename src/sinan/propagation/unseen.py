"""The corrections and withdrawals that a conversation's digest has not yet told."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.propagation.judging import STORED, Event, judge
from sinan.records.notices.events import EventType
from sinan.records.peers import own_id
from sinan.store.columns import now, to_json
from sinan.store.tables import IS_CORRECTION, conversations, events

#: A conversation that is named for the first time is told what happened within this time.
LOOK_BACK = timedelta(days=1)
_AT_ONCE = 200

_OF_PEER = events.c.peer_id == bindparam("peer")
_AFTER = (
    STORED.where(_OF_PEER, IS_CORRECTION, events.c.id > bindparam("after"))
    .order_by(events.c.id)
    .limit(_AT_ONCE)
)
_LAST_BEFORE = select(func.max(events.c.id)).where(
    _OF_PEER, IS_CORRECTION, events.c.at < bindparam("moment")
)
_THIS = (conversations.c.peer_id == bindparam("peer"), conversations.c.digest == bindparam("name"))
_TOLD = select(conversations.c.told_through).where(*_THIS)


@dataclass(frozen=True, slots=True)
class Bookmark:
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


def find(db: Connection, caller: Caller, viewer: Viewer, conversation: str | None) -> Unseen:
    """An audience is a conversation too. Of a chain of corrections only the last is told."""
    if caller.peer is None:
        return Unseen([])
    named = sorted(set(caller.audiences)), conversation
    asked = {"peer": caller.peer_id, "name": hashlib.sha256(to_json(named).encode()).hexdigest()}
    stored = first = db.scalar(_TOLD, asked)
    if first is None and any(named):
        first = db.scalar(_LAST_BEFORE, asked | {"moment": now() - LOOK_BACK})
    first = last = first or 0
    found: dict[str, Event] = {}
    while len(found) < _AT_ONCE and (rows := db.execute(_AFTER, asked | {"after": last}).all()):
        last = rows[-1].id
        for event in judge(db, caller, viewer, rows):
            corrects = event.type is EventType.CORRECTED and event.is_current
            if corrects or event.type is EventType.WITHDRAWN:
                found.pop(event.record_id, None)
                found[event.record_id] = event
    return Unseen(list(found.values()), str(asked["name"]), stored, first, last)


def keep(db: Connection, caller: Caller, bookmark: Bookmark) -> None:
    peer_id = own_id(db, caller)
    asked = {"peer": peer_id, "name": bookmark.conversation}
    through = max(bookmark.through, db.scalar(_TOLD, asked) or 0)
    db.execute(delete(conversations).where(*_THIS), asked)
    row = {"peer_id": peer_id, "digest": bookmark.conversation, "told_through": through}
    db.execute(insert(conversations), row | {"at": now()})
