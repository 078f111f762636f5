"""Events as they are stored: ids only, for one peer each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from sinan.store import signals
from sinan.store.columns import among, now, random_id
from sinan.store.tables import deliveries, events, webhooks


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
    #: The number of its rule at the time, which says in front of whom it may be mentioned.
    rule: int


@dataclass(frozen=True, slots=True)
class Notice:
    peer_id: int
    type: EventType
    #: The record whose text it carries. A withdrawal has none.
    record_id: int | None
    #: The memories that it corrects, disputes or withdraws.
    about: Sequence[Known] = ()
    #: For a match: the webhooks of the subscriptions that matched. Other events go to all.
    webhook_ids: Collection[int | None] = ()


_ADD = insert(events)
_WEBHOOKS = select(webhooks.c.id, webhooks.c.peer_id).where(among(webhooks.c.peer_id, "peers"))
_IDS = select(events.c.public_id, events.c.id).where(among(events.c.public_id, "ids"))


def send(db: Connection, notices: Sequence[Notice]) -> None:
    if not notices:
        return
    moment, named = now(), {random_id(): notice for notice in notices}
    db.execute(
        _ADD,
        [
            {
                "public_id": public_id,
                "peer_id": notice.peer_id,
                "type": notice.type,
                "at": moment,
                "record_id": notice.record_id,
                "about": notice.about,
            }
            for public_id, notice in named.items()
        ],
    )
    signals.send(db, (signals.peer(notice.peer_id) for notice in notices))
    if any(n.type is not EventType.MATCHED or any(n.webhook_ids) for n in notices):
        _queue_for_webhooks(db, named)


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
        if notice.type is not EventType.MATCHED or webhook_id in notice.webhook_ids
    ]
    if wanted:
        ids = {row.public_id: row.id for row in db.execute(_IDS, {"ids": list(named)})}
        rows = [{"webhook_id": webhook_id, "event_id": ids[id_]} for webhook_id, id_ in wanted]
        db.execute(insert(deliveries), rows)
        wake_webhooks(db, {webhook_id for webhook_id, _ in wanted})
