"""Drops events that are too old, or too many for one peer."""

from datetime import timedelta

from sqlalchemy import Connection, delete, func, select, update

from sinan.config import EventSettings
from sinan.store.columns import now
from sinan.store.tables import conversations, events, peers

_PEERS_AT_ONCE = 100


def overdue(db: Connection, settings: EventSettings) -> dict[int, int]:
    """For some of the peers that have events to drop, the number of the last such."""
    old = events.c.at < now() - timedelta(days=settings.retention_days)
    by_age = select(events.c.peer_id, func.max(events.c.id)).where(old).group_by(events.c.peer_id)
    through = dict(db.execute(by_age.limit(_PEERS_AT_ONCE)).all())
    crowded = (
        select(events.c.peer_id)
        .group_by(events.c.peer_id)
        .having(func.count() > settings.kept_for_a_peer)
    )
    for peer_id in db.scalars(crowded.limit(_PEERS_AT_ONCE)).all():
        newest_first = select(events.c.id).filter_by(peer_id=peer_id).order_by(events.c.id.desc())
        last = db.execute(newest_first.offset(settings.kept_for_a_peer).limit(1)).scalar_one()
        through[peer_id] = max(last, through.get(peer_id, 0))
    return through


def drop(db: Connection, peer_id: int, through: int) -> None:
    """The last one's id is kept: a cursor that stands on it has missed nothing."""
    dropped = (events.c.peer_id == peer_id, events.c.id <= through)
    told = select(events.c.public_id).where(*dropped, events.c.type.is_not(None))
    if last := db.scalar(told.order_by(events.c.id.desc()).limit(1)):
        db.execute(update(peers).where(peers.c.id == peer_id).values(last_expired_event=last))
    db.execute(delete(events).where(*dropped))


def forget_conversations(db: Connection, settings: EventSettings) -> None:
    """Whatever these were told has been dropped by now."""
    old = conversations.c.at < now() - timedelta(days=settings.retention_days + 1)
    db.execute(delete(conversations).where(old))
