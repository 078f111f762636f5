"""Sends one session's messages: in order, one request at a time, each exactly once."""

import asyncio
import logging
import time
from datetime import timedelta

from sinan.forwarding import queue, switches
from sinan.forwarding.link import Link
from sinan.forwarding.placement import Place, places
from sinan.forwarding.queue import Batch
from sinan.store.columns import now
from sinan.store.tables import upstream_sessions
from sinan.upstream.failures import Crashed, Refused, Unusable
from sinan.upstream.honcho import MAX_BATCH

log = logging.getLogger(__name__)

# A turn ends after this many batches, so that a long backlog does not starve other sessions.
_BATCHES_A_TURN = 20
# One message must draw this many 500s, with Honcho taking another after each, to be parked.
CRASHES_TO_PARK = 3
_RECOUNT_AFTER_PATIENCES = 6


class Delivery:
    """One turn at a session. It may be cut off anywhere: the next starts from the store alone."""

    def __init__(self, link: Link, session_id: int, workspace_id: int, telling: asyncio.Lock):
        self._link = link
        self._session_id = session_id
        self._workspace_id = workspace_id
        self._telling = telling
        self._limit = MAX_BATCH
        self._crashes = 0

    async def run(self) -> None:
        link, here = self._link, upstream_sessions.c.session_id == self._session_id
        for place in await link.read(places, here, upstream_sessions.c.in_flight):
            await self._settle(place)
        for place in await link.read(places, here, upstream_sessions.c.recount_at <= now()):
            count = await link.honcho.count_messages(place.workspace, place.session)
            await link.write(queue.recount, place, count)
        for _ in range(_BATCHES_A_TURN):
            batch = await link.write(queue.claim, self._session_id, self._limit)
            if batch is None:
                await self._tell()
                return
            if not batch.claimed:
                await self._prepare(batch)
            elif await self._post(batch) and len(batch.messages) < self._limit == MAX_BATCH:
                return  # caught up: let the next batch gather

    async def _tell(self) -> None:
        async with self._telling:
            await switches.tell_workspace(self._link, self._workspace_id)
        await switches.tell_session(self._link, self._session_id)

    async def _prepare(self, batch: Batch) -> None:
        try:
            await self._tell()
        except Refused as refusal:
            await self._park(batch, f"Honcho refused the members or configuration ({refusal})")

    async def _post(self, batch: Batch) -> bool:
        """Whether it was sent. An unanswered batch stays in flight, for the next turn to settle."""
        link, place = self._link, batch.place
        try:
            await link.honcho.post(place.workspace, place.session, batch.messages)
        except Unusable:
            await link.write(queue.release, place)
            raise
        except Refused as refusal:
            await link.write(queue.release, place)
            await self._isolate(batch, f"Honcho refused the message ({refusal})")
            return False
        except Crashed:
            if not await self._has_landed(place):
                await self._after_crash(batch)
                return False
        await link.write(queue.mark_sent, place)
        self._crashes = 0
        return True

    async def _after_crash(self, batch: Batch) -> None:
        await self._link.write(queue.release, batch.place)
        await self._link.honcho.prove_writable()
        self._crashes += len(batch.messages) == 1
        if len(batch.messages) > 1 or self._crashes == CRASHES_TO_PARK:
            await self._isolate(batch, "Honcho fails on this message (HTTP 500)")
        else:
            await asyncio.sleep(self._link.patience / 10)

    async def _isolate(self, batch: Batch, cause: str) -> None:
        """Halves the batch until the message at fault stands alone."""
        if len(batch.messages) > 1:
            self._limit = len(batch.messages) // 2
        else:
            await self._park(batch, cause)
            self._limit, self._crashes = MAX_BATCH, 0

    async def _park(self, batch: Batch, cause: str) -> None:
        await self._link.honcho.check()  # a server that refuses everything is an outage
        await self._link.write(queue.park, batch.record_ids, cause)
        log.warning("Parked %d message(s): %s.", len(batch.record_ids), cause)

    async def _settle(self, place: Place) -> None:
        patience = self._link.patience
        deadline = time.monotonic() + patience
        while not await self._has_landed(place):
            if time.monotonic() >= deadline:
                later = now() + timedelta(seconds=patience * _RECOUNT_AFTER_PATIENCES)
                await self._link.write(queue.give_up, place, later)
                return
            await asyncio.sleep(patience / 10)
        await self._link.write(queue.mark_sent, place)

    async def _has_landed(self, place: Place) -> bool:
        # A batch is atomic, so one of its messages vouches for all.
        upstream = await self._link.honcho.latest_ids(place.workspace, place.session)
        return not upstream.isdisjoint(await self._link.read(queue.in_flight, place))
