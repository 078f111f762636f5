"""The background work of propagation: posting to webhooks, and dropping old events."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from sinan.config import EventSettings, Settings
from sinan.propagation import retention
from sinan.propagation.bell import Bell
from sinan.propagation.courier import Courier
from sinan.store.database import Database

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 600


@asynccontextmanager
async def propagating(database: Database, bell: Bell, settings: Settings) -> AsyncIterator[None]:
    database.writer.receivers.append(bell.signal)
    tasks = [
        asyncio.create_task(Courier(database, bell, settings.webhooks).run()),
        asyncio.create_task(_sweep_forever(database, settings.events)),
    ]
    try:
        yield
    finally:
        bell.close()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def sweep(database: Database, settings: EventSettings) -> None:
    while True:
        with database.read() as db:
            overdue = retention.overdue(db, settings)
        if not overdue:
            break
        for peer_id, through in overdue.items():
            database.write(partial(retention.drop, peer_id=peer_id, through=through))
    database.write(partial(retention.forget_conversations, settings=settings))


async def _sweep_forever(database: Database, settings: EventSettings) -> None:
    retention_seconds = settings.retention_days * 86_400
    while True:
        try:
            await asyncio.to_thread(sweep, database, settings)
        except Exception:
            log.exception("Dropping old events failed, and will be tried again")
        await asyncio.sleep(min(_SWEEP_SECONDS, max(retention_seconds, 1)))
