"""Gives peers their events: at once if they are few, and otherwise in steps after the commit.

A hundred messages to a group of a thousand are 100,000 events. That write only queues one row for
each peer. A peer's rows become events before it is sent anything else and before its inbox is read,
so it gets the same events in the same order either way.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from sinan.errors import TooMany
from sinan.events import storage
from sinan.events.storage import EventType, Notice, Reading
from sinan.store import signals
from sinan.store.columns import among
from sinan.store.tables import fanouts

_EVENTS_AT_ONCE = 300
# A write that finds so many rows of its workspace waiting is refused, if it would add more.
_MOST_ROWS = 20_000

_ROWS = select(fanouts).order_by(fanouts.c.id)
_OF_PEERS = _ROWS.where(among(fanouts.c.peer_id, "peers"))
_OLDEST = _ROWS.where(fanouts.c.workspace_id == bindparam("workspace")).limit(_EVENTS_AT_ONCE)
_ANY = select(fanouts.c.id).where(among(fanouts.c.peer_id, "peers")).limit(1)


class Announcement(NamedTuple):
    """That a record was shared with a peer, or matches its subscriptions."""

    record_id: int
    type: EventType
    webhook_ids: Sequence[int | None] = ()

    def to(self, peer_id: int) -> Notice:
        return Notice(peer_id, self.record_id, [Reading(EventType(self.type))], self.webhook_ids)


def send(db: Connection, notices: Sequence[Notice]) -> None:
    if notices:
        finish_for(db, {notice.peer_id for notice in notices})
        storage.add(db, notices)


def announce(db: Connection, workspace_id: int, news: Iterable[Mapping[int, Announcement]]) -> None:
    """`news` has each record's announcements, by peer id."""
    by_peer: dict[int, list[Announcement]] = {}
    for recipients in news:
        for peer_id, each in recipients.items():
            by_peer.setdefault(peer_id, []).append(each)
    if sum(map(len, by_peer.values())) > _EVENTS_AT_ONCE or waits_for(db, by_peer):
        if db.scalar(_OLDEST.offset(_MOST_ROWS).limit(1), {"workspace": workspace_id}):
            raise TooMany(
                "The events of this workspace's earlier messages are still being made. "
                "Nothing was stored.",
                seconds=5,
            )
        rows = [
            {"workspace_id": workspace_id, "peer_id": peer_id, "announcements": own}
            for peer_id, own in by_peer.items()
        ]
        db.execute(insert(fanouts), rows)
        signals.send(db, [signals.FANOUT])
    else:
        storage.add(db, [each.to(peer_id) for peer_id, own in by_peer.items() for each in own])


def waits_for(db: Connection, peer_ids: Collection[int]) -> bool:
    return bool(peer_ids) and db.scalar(_ANY, {"peers": list(peer_ids)}) is not None


def finish_for(db: Connection, peer_ids: Collection[int]) -> None:
    _finish(db, db.execute(_OF_PEERS, {"peers": peer_ids}).all())


def finish_some(db: Connection, workspace_id: int) -> bool:
    """The oldest rows. Returns whether there may be more."""
    rows, count = [], 0
    with db.execute(_OLDEST, {"workspace": workspace_id}) as oldest:
        while count < _EVENTS_AT_ONCE and (row := oldest.fetchone()):
            rows.append(row)
            count += len(row.announcements)
    _finish(db, rows)
    return count >= _EVENTS_AT_ONCE


def workspaces_waiting(db: Connection) -> Sequence[int]:
    return db.scalars(select(fanouts.c.workspace_id).distinct()).all()


def _finish(db: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> None:
    if rows:
        db.execute(delete(fanouts).where(among(fanouts.c.id, [row.id for row in rows])))
        storage.add(
            db, [Announcement(*a).to(row.peer_id) for row in rows for a in row.announcements]
        )
