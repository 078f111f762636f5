"""Events as they are stored: ids only, for one peer each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from sinan.store import signals
from sinan.store.columns import among, now, random_id
from sinan.store.tables import IS_CORRECTION, deliveries, events, webhooks


class EventType(StrEnum):
    MATCHED = "matched"
    SHARED = "shared"
    CORRECTED = "corrected"
    DISPUTED = "disputed"
    WITHDRAWN = "withdrawn"


class Known(NamedTuple):
    """A memory as a peer had it. This outlives the memory, and the peer's right to read it."""

    record_id: int
    public_id: str
    #: The numbers of its rule at the time, and of the rules of the corrections that the peer has
    #: not read since. It is mentioned only to an audience that all of them admit.
    rules: list[int]


class Reading(NamedTuple):
    """What a cause means to a peer, given the memories that it has."""

    #: None: nothing, for it has the same statement already or has been told.
    type: EventType | None
    about: Sequence[Known] = ()
    #: Of a correction that is not binding: it counts only for a viewer that may read its record.
    only_if_seen: bool = False
    #: Of a correction: its text has nothing to do with what the peer was given.
    unrelated: bool = False


@dataclass(frozen=True, slots=True)
class Notice:
    peer_id: int
    #: The record whose text it carries.
    record_id: int | None
    #: The first counts. To an audience from which all that it is about is hidden, the next does.
    readings: Sequence[Reading]
    #: The webhooks of the subscriptions that matched. Any other kind of event goes to all.
    webhook_ids: Collection[int | None] = ()
    #: For a correction, the number of its record's rule.
    rule: int | None = None

    @property
    def is_only_a_match(self) -> bool:
        return all(reading.type in (None, EventType.MATCHED) for reading in self.readings)


_ADD = insert(events)
_WEBHOOKS = select(webhooks.c.id, webhooks.c.peer_id).where(among(webhooks.c.peer_id, "peers"))
_IDS = select(events.c.public_id, events.c.id).where(among(events.c.public_id, "ids"))


def add(db: Connection, notices: Sequence[Notice]) -> None:
    """Use `fanout.send`, which keeps each peer's events in order."""
    if not notices:
        return
    moment, named = now(), {random_id(): notice for notice in notices}
    db.execute(
        _ADD,
        [
            {
                "public_id": public_id,
                "peer_id": notice.peer_id,
                "type": notice.readings[0].type,
                "at": moment,
                "record_id": notice.record_id,
                "rule": notice.rule,
                "readings": notice.readings,
            }
            for public_id, notice in named.items()
        ],
    )
    signals.send(db, (signals.peer(notice.peer_id) for notice in notices))
    if any(not notice.is_only_a_match or any(notice.webhook_ids) for notice in notices):
        _queue_for_webhooks(db, named)


def has_correction(db: Connection, peer_id: int, record_id: int, of: int) -> bool:
    """Whether the peer has an event which says that this record corrects that one."""
    stored = select(events.c.readings).filter_by(peer_id=peer_id, record_id=record_id)
    return any(
        Known(*known).record_id == of
        for readings in db.scalars(stored.where(IS_CORRECTION)).all()
        for known in Reading(*readings[0]).about
    )


def mark_as_last(db: Connection, peer_id: int, record_id: int) -> None:
    """The peer has been given a successor, so later events name that and not what it replaced.

    Another of the peer's readers may still be behind. If the successor is gone when that one comes
    to the correction, this makes it a withdrawal instead of nothing.
    """
    correction = select(events.c.id).filter_by(peer_id=peer_id, record_id=record_id)
    if id_ := db.scalar(correction.where(IS_CORRECTION).order_by(events.c.id.desc()).limit(1)):
        db.execute(update(events).where(events.c.id == id_).values(last_word=True))


def wake_webhooks(db: Connection, webhook_ids: Collection[int]) -> None:
    """One that is waiting to try again keeps its time."""
    idle = (among(webhooks.c.id, webhook_ids), webhooks.c.due_at.is_(None))
    db.execute(update(webhooks).where(*idle).values(due_at=now()))
    signals.send(db, [signals.WEBHOOKS])


def _queue_for_webhooks(db: Connection, named: dict[str, Notice]) -> None:
    of_peer: dict[int, list[int]] = {}
    for id_, peer_id in db.execute(_WEBHOOKS, {"peers": {n.peer_id for n in named.values()}}):
        of_peer.setdefault(peer_id, []).append(id_)
    wanted = [
        (webhook_id, public_id)
        for public_id, notice in named.items()
        for webhook_id in of_peer.get(notice.peer_id, ())
        if not notice.is_only_a_match or webhook_id in notice.webhook_ids
    ]
    if wanted:
        ids = {row.public_id: row.id for row in db.execute(_IDS, {"ids": list(named)})}
        rows = [{"webhook_id": webhook_id, "event_id": ids[id_]} for webhook_id, id_ in wanted]
        db.execute(insert(deliveries), rows)
        wake_webhooks(db, {webhook_id for webhook_id, _ in wanted})
