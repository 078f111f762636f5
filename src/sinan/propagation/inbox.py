"""A peer's events, in order. Reading consumes nothing.

A cursor is the random id of the last event that the caller was shown, so it moves only with what
the caller sees, and means nothing to another peer.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.errors import Gone
from sinan.propagation.judging import STORED, Event, judge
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


def read(db: Connection, caller: Caller, after: str | None, limit: int) -> Page:
    """With no cursor, from the oldest event that is kept."""
    caller.require_peer("read an inbox")
    cursor, number = _place(db, caller, after)
    found: list[Event] = []
    for event in _following(db, caller, number, limit + 1):
        if len(found) == limit:
            return Page(found, found[-1].id, more=True)
        found.append(event)
    return Page(found, found[-1].id if found else cursor, more=False)


def _following(db: Connection, caller: Caller, number: int, count: int) -> Iterator[Event]:
    viewer = viewer_of(db, caller)
    while True:
        stored = db.execute(_AFTER, {"peer": caller.peer_id, "after": number, "count": count}).all()
        yield from judge(db, caller, viewer, stored)
        if len(stored) < count:
            return
        number, count = stored[-1].id, max(count, 200)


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
