"""A peer's events, in order. Reading consumes nothing.

A cursor is the random id of the last event that the caller was shown, so it moves only with what
the caller sees, and means nothing to another peer.
"""

from dataclasses import dataclass

from sqlalchemy import (
    Connection,
    bindparam,
    select,
)

from sinan.access.callers import Caller
from sinan.errors import (
    Gone,
)
from sinan.events.delivery import STORED, Event, judge
from sinan.repository.reader import Reader
from sinan.store.tables import events, peers

#: The cursor of a peer that has had no event yet.
START = "start"

_AFTER = (
    STORED.where(events.c.peer_id == bindparam("peer"), events.c.id > bindparam("after"))
    .order_by(events.c.id)
    .limit(bindparam("count"))
)
_NUMBER = select(events.c.id).where(
    events.c.public_id == bindparam("cursor"), events.c.peer_id == bindparam("peer")
)
_LAST_EXPIRED = select(peers.c.last_expired_event).where(peers.c.id == bindparam("peer"))


@dataclass(frozen=True, slots=True)
class Page:
    events: list[Event]
    cursor: str
    more: bool
    #: The number of the last event that it has dealt with, shown or not. It is never shown.
    judged: int


def read(reader: Reader, after: str | None, limit: int, judged: int = 0) -> Page:
    """With no cursor, from the oldest event that is kept.

    A reader that waits passes its last page's `judged`, so that a tail of hidden events, which
    moves no cursor, is not gone through again each time that it is woken.
    """
    db, caller = reader.db, reader.caller
    caller.require_peer("read an inbox")
    cursor, number = _place(db, caller, after)
    reader.require_viewer()
    number, count = max(number, judged), limit + 1
    found: list[Event] = []
    while True:
        stored = db.execute(_AFTER, {"peer": caller.peer_id, "after": number, "count": count}).all()
        found += judge(reader, stored)
        if len(found) > limit:
            return Page(found[:limit], found[limit - 1].id, True, found[limit - 1].number)
        number = stored[-1].id if stored else number
        if len(stored) < count:
            return Page(found, found[-1].id if found else cursor, False, number)
        count = max(count, 200)


def _place(db: Connection, caller: Caller, after: str | None) -> tuple[str, int]:
    asked = {"peer": caller.peer_id, "cursor": after}
    if after and (number := db.scalar(_NUMBER, asked)):
        return after, number
    beginning = db.scalar(_LAST_EXPIRED, asked) or START
    if after and after != beginning:
        raise Gone(
            "This cursor is older than the events that are kept, or is not this peer's, so events "
            "may have been missed. Recall again what you rely on, and read on with no cursor."
        )
    return beginning, 0
