"""The background work of events: posting to webhooks, and dropping old events."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection, delete, func, select, update

from sinan.config import EventSettings, Settings
from sinan.events.notifier import Notifier
from sinan.events.webhook_sender import WebhookSender
from sinan.repository import idempotency
from sinan.store.columns import now
from sinan.store.database import Database
from sinan.store.tables import conversations, events, peers

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 600
_PEERS_AT_ONCE = 100


@asynccontextmanager
async def running(
    database: Database, notifier: Notifier, settings: Settings
) -> AsyncIterator[None]:
    database.writer.receivers.append(notifier.signal)
    tasks = [
        asyncio.create_task(WebhookSender(database, notifier, settings.webhooks).run()),
        asyncio.create_task(_sweep_forever(database, settings.events)),
    ]
    try:
        yield
    finally:
        notifier.close()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def sweep(database: Database, settings: EventSettings) -> None:
    while True:
        with database.read() as db:
            overdue = _overdue(db, settings)
        if not overdue:
            break
        for peer_id, through in overdue.items():
            database.write(partial(_drop, peer_id=peer_id, through=through))
    database.write(partial(_forget_conversations, settings=settings))
    while database.submit(idempotency.expire_some, chore=True).result():
        pass


async def _sweep_forever(database: Database, settings: EventSettings) -> None:
    retention_seconds = settings.retention_days * 86_400
    while True:
        try:
            await asyncio.to_thread(sweep, database, settings)
        except Exception:
            log.exception("Dropping old events failed, and will be tried again")
        await asyncio.sleep(min(_SWEEP_SECONDS, max(retention_seconds, 1)))


def _overdue(db: Connection, settings: EventSettings) -> dict[int, int]:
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


def _drop(db: Connection, peer_id: int, through: int) -> None:
    """The last one's id is kept: a cursor that stands on it has missed nothing."""
    dropped = (events.c.peer_id == peer_id, events.c.id <= through)
    told = select(events.c.public_id).where(*dropped, events.c.type.is_not(None))
    if last := db.scalar(told.order_by(events.c.id.desc()).limit(1)):
        db.execute(update(peers).where(peers.c.id == peer_id).values(last_expired_event=last))
    db.execute(delete(events).where(*dropped))


def _forget_conversations(db: Connection, settings: EventSettings) -> None:
    """Whatever these were told has been dropped by now."""
    old = conversations.c.at < now() - timedelta(days=settings.retention_days + 1)
    db.execute(delete(conversations).where(old))
