"""Sends each session's outbox to Honcho: in order, one request at a time, each message once.

An outbox row goes from waiting to sending, then to sent or parked. Each function here that changes
rows is run as one transaction.
"""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile

from sqlalchemy import ColumnElement, Connection, func, literal_column, select, update

from sinan.access.rules import Visibility
from sinan.honcho import config_sync, scope_sync, session_mapping
from sinan.honcho.client import MAX_BATCH, Message
from sinan.honcho.connection import Crashed, Refused, Unusable
from sinan.honcho.session_mapping import UpstreamSession, find_sessions
from sinan.honcho.sync_io import SyncIO
from sinan.repository.outbox import Queued, queued
from sinan.store.columns import among, now
from sinan.store.tables import outbox, sessions, upstream_sessions

log = logging.getLogger(__name__)

# A run ends after this many batches, so that a long backlog does not starve other sessions.
_BATCHES_PER_RUN = 20
#: A message is parked after this many 500s, provided that Honcho accepts a probe after each.
CRASHES_TO_PARK = 3
_RECOUNT_AFTER_PATIENCES = 6


class SyncState(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    PARKED = "parked"


@dataclass(frozen=True, slots=True)
class _Batch:
    upstream: UpstreamSession
    record_ids: Sequence[int]
    messages: Sequence[Message]
    #: False when Honcho must first be sent members or configuration, so nothing was claimed.
    claimed: bool


def unsent(*states: SyncState) -> ColumnElement[bool]:
    # The first half is spelled as the partial index has it, so that the index is used.
    return (outbox.c.state != literal_column("'sent'")) & outbox.c.state.in_(states)


_TO_PURGE = select(upstream_sessions.c.session_id).where(
    upstream_sessions.c.withdrawn_at.is_not(None)
)


def busy_sessions(db: Connection) -> dict[int, int]:
    """Maps each session with messages to send, reconcile or recount to its workspace's id."""
    waiting = select(outbox.c.session_id).where(unsent(SyncState.WAITING))
    unconfirmed = select(upstream_sessions.c.session_id, upstream_sessions.c.workspace_id)
    queries = (
        select(sessions.c.id, sessions.c.workspace_id).where(
            sessions.c.id.in_(waiting), sessions.c.id.not_in(_TO_PURGE)
        ),
        unconfirmed.where(upstream_sessions.c.in_flight),
        unconfirmed.where(upstream_sessions.c.recount_at <= now()),
    )
    return {session: workspace for query in queries for session, workspace in db.execute(query)}


def _claim(db: Connection, session_id: int, limit: int) -> _Batch | None:
    """Chooses an upstream session for the oldest waiting messages, and marks them as in flight."""
    if db.scalar(_TO_PURGE.where(upstream_sessions.c.session_id == session_id)):
        return None
    rows = queued(db, unsent(SyncState.WAITING), outbox.c.session_id == session_id, most=limit)
    if not rows:
        return None
    readers = session_mapping.present_members(db, session_id)
    if any(reader.guest for reader in readers):
        barred = _bars_guests(rows[0])
        rows = list(takewhile(lambda row: _bars_guests(row) == barred, rows))
        readers = [reader for reader in readers if not (barred and reader.guest)]
    upstream = session_mapping.choose_session(db, session_id, readers)
    authors = {row.owner_id: row.author for row in rows}
    names = session_mapping.register_members(db, upstream, readers, authors)
    ids = [row.id for row in rows]
    if not config_sync.is_synced(db, upstream):
        return _Batch(upstream, ids, (), claimed=False)
    db.execute(
        update(outbox)
        .where(among(outbox.c.record_id, ids))
        .values(state=SyncState.SENDING, upstream_session_id=upstream.id)
    )
    _update_session(db, upstream, in_flight=True)
    messages = [
        Message(row.public_id, names[row.owner_id], row.text, row.occurred_at, row.configuration)
        for row in rows
    ]
    return _Batch(upstream, ids, messages, claimed=True)


def _ids_in_flight(db: Connection, upstream: UpstreamSession) -> set[str]:
    """The public ids of the batch in flight, except those withdrawn since it was claimed."""
    return {message.public_id for message in queued(db, _is_in_flight(upstream))}


def _mark_sent(db: Connection, upstream: UpstreamSession) -> None:
    _end_batch(db, upstream, state=SyncState.SENT)


def _release(db: Connection, upstream: UpstreamSession) -> None:
    """Queues a batch again that Honcho certainly did not store."""
    _end_batch(db, upstream, state=SyncState.WAITING, upstream_session_id=None)


def _give_up(db: Connection, upstream: UpstreamSession, recount_at: datetime) -> None:
    """Queues a batch again that never appeared. Its rows keep where it went, in case it does."""
    _end_batch(db, upstream, state=SyncState.WAITING)
    _update_session(db, upstream, recount_at=recount_at)


def _park(db: Connection, record_ids: Collection[int], cause: str) -> None:
    waiting = among(outbox.c.record_id, record_ids), outbox.c.state == SyncState.WAITING
    db.execute(update(outbox).where(*waiting).values(state=SyncState.PARKED, cause=cause))


def _recount(db: Connection, upstream: UpstreamSession, upstream_count: int) -> None:
    """Marks the session for a purge if the counts differ, as when a batch that was given up arrived
    after all and Honcho has it twice."""
    sent = outbox.c.upstream_session_id == upstream.id, outbox.c.state == SyncState.SENT
    _update_session(db, upstream, recount_at=None)
    if upstream_count != db.scalar(select(func.count()).where(*sent)):
        _update_session(db, upstream, withdrawn_at=now())


def _bars_guests(message: Queued) -> bool:
    return message.visibility is Visibility.WORKSPACE


def _is_in_flight(upstream: UpstreamSession) -> ColumnElement[bool]:
    # A session has only one batch in flight, and selecting by session avoids reading sent rows.
    session = select(upstream_sessions.c.session_id).where(upstream_sessions.c.id == upstream.id)
    return unsent(SyncState.SENDING) & (outbox.c.session_id == session.scalar_subquery())


def _end_batch(db: Connection, upstream: UpstreamSession, **values: object) -> None:
    db.execute(update(outbox).where(_is_in_flight(upstream)).values(**values))
    _update_session(db, upstream, in_flight=False)


def _update_session(db: Connection, upstream: UpstreamSession, **values: object) -> None:
    db.execute(update(upstream_sessions).filter_by(id=upstream.id).values(**values))


class MessageSync:
    """One run of sending for a session. Safe to cancel: the next run needs only the store."""

    def __init__(self, io: SyncIO, session_id: int, workspace_id: int, config_lock: asyncio.Lock):
        self._io = io
        self._session_id = session_id
        self._workspace_id = workspace_id
        self._config_lock = config_lock
        self._limit = MAX_BATCH
        self._crashes = 0

    async def run(self) -> None:
        io, here = self._io, upstream_sessions.c.session_id == self._session_id
        for upstream in await io.read(find_sessions, here, upstream_sessions.c.in_flight):
            await self._reconcile(upstream)
        for upstream in await io.read(find_sessions, here, upstream_sessions.c.recount_at <= now()):
            count = await io.honcho.count_messages(upstream.workspace, upstream.session)
            await io.write(_recount, upstream, count)
        for _ in range(_BATCHES_PER_RUN):
            # A scope misses what Honcho has been sent but has yet to derive when it is added.
            with suppress(Refused):  # which is reported after this run, and holds no message up
                await scope_sync.sync_session(io, self._session_id)
            batch = await io.write(_claim, self._session_id, self._limit)
            if batch is None:
                await self._sync_config()
                return
            if not batch.claimed:
                await self._prepare(batch)
            elif await self._post(batch) and len(batch.messages) < self._limit == MAX_BATCH:
                return  # caught up: let the next batch gather

    async def _sync_config(self) -> None:
        async with self._config_lock:
            await config_sync.sync_workspace(self._io, self._workspace_id)
        await config_sync.sync_session(self._io, self._session_id)

    async def _prepare(self, batch: _Batch) -> None:
        try:
            await self._sync_config()
        except Refused as refusal:
            await self._park(batch, f"Honcho refused the members or configuration ({refusal})")

    async def _post(self, batch: _Batch) -> bool:
        """Returns whether the batch was sent. An unanswered one stays in flight, to reconcile."""
        io, upstream = self._io, batch.upstream
        try:
            await io.honcho.post(upstream.workspace, upstream.session, batch.messages)
        except Unusable:
            await io.write(_release, upstream)
            raise
        except Refused as refusal:
            await io.write(_release, upstream)
            await self._bisect(batch, f"Honcho refused the message ({refusal})")
            return False
        except Crashed:
            if not await self._is_stored(upstream):
                await self._after_crash(batch)
                return False
        await io.write(_mark_sent, upstream)
        self._crashes = 0
        return True

    async def _after_crash(self, batch: _Batch) -> None:
        await self._io.write(_release, batch.upstream)
        await self._io.honcho.probe_messages()
        self._crashes += len(batch.messages) == 1
        if len(batch.messages) > 1 or self._crashes == CRASHES_TO_PARK:
            await self._bisect(batch, "Honcho fails on this message (HTTP 500)")
        else:
            await asyncio.sleep(self._io.patience / 10)

    async def _bisect(self, batch: _Batch, cause: str) -> None:
        """Halves the batch size until the failing message is alone, then parks that message."""
        if len(batch.messages) > 1:
            self._limit = len(batch.messages) // 2
        else:
            await self._park(batch, cause)
            self._limit, self._crashes = MAX_BATCH, 0

    async def _park(self, batch: _Batch, cause: str) -> None:
        await self._io.honcho.check()  # a server that refuses everything is an outage
        await self._io.write(_park, batch.record_ids, cause)
        log.warning("Parked %d message(s): %s.", len(batch.record_ids), cause)

    async def _reconcile(self, upstream: UpstreamSession) -> None:
        patience = self._io.patience
        deadline = time.monotonic() + patience
        while not await self._is_stored(upstream):
            if time.monotonic() >= deadline:
                later = now() + timedelta(seconds=patience * _RECOUNT_AFTER_PATIENCES)
                await self._io.write(_give_up, upstream, later)
                return
            await asyncio.sleep(patience / 10)
        await self._io.write(_mark_sent, upstream)

    async def _is_stored(self, upstream: UpstreamSession) -> bool:
        # A batch is atomic, so if one of its messages is stored, all are.
        stored = await self._io.honcho.latest_ids(upstream.workspace, upstream.session)
        return not stored.isdisjoint(await self._io.read(_ids_in_flight, upstream))
