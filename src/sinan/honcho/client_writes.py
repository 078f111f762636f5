"""Syncs the cards and conclusions that clients wrote to Honcho, each exactly once.

Sinan keeps them in the `written` table, because a purge clears Honcho's copies. A row goes through
the same states as an outbox row. A deleted conclusion keeps its row, without its text, until Honcho
has deleted it too.
"""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    delete,
    exists,
    insert,
    select,
    update,
)

from sinan.honcho import config_sync, scope_sync, session_mapping
from sinan.honcho.client import MAX_BATCH, NewConclusion
from sinan.honcho.connection import Crashed, HonchoError, Refused, Unusable
from sinan.honcho.message_sync import CRASHES_TO_PARK, SyncState
from sinan.honcho.session_mapping import UpstreamSession
from sinan.honcho.sync_io import SyncIO
from sinan.store import scrub
from sinan.store.columns import Moment, among, now
from sinan.store.tables import (
    members,
    peers,
    upstream_members,
    upstream_observers,
    upstream_pairs,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    written,
)

log = logging.getLogger(__name__)

IS_CARD = written.c.public_id.is_(None)
IS_DELETED = written.c.content.is_(None)
# A row tied to a session is held back once its observer has left that session, or lost access.
_HAS_LEFT = exists().where(
    members.c.session_id == written.c.session_id,
    members.c.peer_id == written.c.observer_id,
    ~members.c.present,
)
_HAS_EXPIRED = exists().where(
    peers.c.id == written.c.observer_id,
    peers.c.expires_at <= bindparam(None, callable_=now, type_=Moment),
)
_MAY_SEND = written.c.session_id.is_(None) | ~(_HAS_LEFT | _HAS_EXPIRED)
_SENDABLE = (written.c.state == SyncState.WAITING) & _MAY_SEND
PENDING = written.c.state.in_([SyncState.WAITING, SyncState.SENDING]) & (
    (written.c.state == SyncState.SENDING) | IS_DELETED | _MAY_SEND
)
_PURGING = exists().where(
    upstream_sessions.c.session_id == written.c.session_id,
    upstream_sessions.c.withdrawn_at.is_not(None),
)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def pending_targets(db: Connection) -> list[tuple[int, int | None]]:
    """The (workspace id, session id or None) pairs that have a row to send or delete."""
    query = select(written.c.workspace_id, written.c.session_id).where(PENDING, ~_PURGING)
    return [(workspace, session) for workspace, session in db.execute(query.distinct())]


def is_outdated_upstream(db: Connection, workspace_id: int, observer_id: int | None) -> bool:
    """Whether Honcho may still have a card that was replaced, or a conclusion that was deleted."""
    query = select(written.c.id).where(
        written.c.state.in_([SyncState.WAITING, SyncState.SENDING, SyncState.PARKED]),
        written.c.workspace_id == workspace_id,
        IS_CARD | IS_DELETED,
    )
    if observer_id is not None:
        query = query.where(written.c.observer_id == observer_id)
    return db.scalar(query.limit(1)) is not None


def register_pair(db: Connection, workspace_id: int, observer: str, observed: str) -> None:
    """Records the pair so that a purge clears its card, even if the two never shared a session."""
    pair = {"upstream_workspace_id": workspace_id, "observer": observer, "observed": observed}
    if db.execute(select(upstream_pairs).filter_by(**pair)).first() is None:
        db.execute(insert(upstream_pairs).values(pair))


def count_withdrawal(
    db: Connection, workspace_id: int, whose: ColumnElement[bool], by: int = 1
) -> None:
    """Invalidates the answers in progress from these upstream peers' perspectives."""
    db.execute(
        update(upstream_peers)
        .where(upstream_peers.c.upstream_workspace_id == workspace_id, whose)
        .values(withdrawals=upstream_peers.c.withdrawals + by)
    )


def drop(db: Connection, workspace_id: int, *where: ColumnElement[bool]) -> None:
    chosen = delete(written).where(written.c.workspace_id == workspace_id, *where)
    if count := db.execute(chosen).rowcount:
        scrub.request(db, workspace_id, records=count)


def requeue_after_purge(db: Connection, deleted: Sequence[UpstreamSession]) -> None:
    """Queues again whatever the purge of these upstream sessions cleared."""
    workspace_id, ids = deleted[0].workspace_id, [upstream.id for upstream in deleted]
    registered = among(upstream_members.c.upstream_session_id, ids)
    others = select(upstream_observers.c.name).where(
        among(upstream_observers.c.upstream_session_id, ids)
    )
    cleared = upstream_peers.c.name.in_(
        others.union(select(upstream_members.c.name).where(registered))
    )
    count_withdrawal(db, workspace_id, cleared)
    observers = (
        select(upstream_members.c.peer_id)
        .where(registered, ~upstream_members.c.stand_in)
        .union(
            select(peers.c.id).where(peers.c.workspace_id == workspace_id, peers.c.name.in_(others))
        )
    )
    loose = written.c.session_id.is_(None) & written.c.observer_id.in_(observers)
    requeue(db, workspace_id, loose | among(written.c.upstream_session_id, ids))


def requeue(db: Connection, workspace_id: int, *where: ColumnElement[bool]) -> None:
    """Queues rows again that Honcho no longer has, and drops the deleted ones among them."""
    drop(db, workspace_id, IS_DELETED, *where)
    db.execute(
        update(written)
        .where(written.c.workspace_id == workspace_id, *where)
        .values(state=SyncState.WAITING, upstream_id=None, upstream_session_id=None)
    )


_Row = Row[*tuple[Any, ...]]
_OBSERVER, _OBSERVED = peers.alias(), peers.alias()
_ROWS = (
    select(
        written,
        _OBSERVER.c.name.label("observer"),
        _OBSERVED.c.name.label("observed"),
        upstream_workspaces.c.name.label("workspace"),
        upstream_sessions.c.name.label("session"),
    )
    .join(_OBSERVER, _OBSERVER.c.id == written.c.observer_id)
    .join(_OBSERVED, _OBSERVED.c.id == written.c.observed_id)
    .join(upstream_workspaces, upstream_workspaces.c.id == written.c.workspace_id)
    .outerjoin(upstream_sessions, upstream_sessions.c.id == written.c.upstream_session_id)
    .order_by(written.c.id)
    .limit(MAX_BATCH)
)
_WAITING = written.c.state == SyncState.WAITING


class ClientWriteSync:
    """One run of sending the rows tied to a session, or to none. Safe to cancel at any point."""

    def __init__(
        self,
        io: SyncIO,
        workspace_id: int,
        session_id: int | None,
        sync_config: Callable[[int], Awaitable[None]],
    ) -> None:
        self._io, self._workspace_id, self._session_id = io, workspace_id, session_id
        self._sync_config = sync_config
        self._here = (written.c.workspace_id == workspace_id) & (written.c.session_id == session_id)

    async def run(self) -> None:
        io = self._io
        if not await io.read(self._rows, PENDING):
            return
        await self._sync_config(self._workspace_id)
        for row in await io.read(self._rows, _WAITING, IS_CARD):
            await self._put_card(row)
        if unconfirmed := await io.read(self._rows, written.c.state == SyncState.SENDING):
            await self._reconcile(unconfirmed)
        for row in await io.read(self._rows, _WAITING, IS_DELETED):
            if row.upstream_id:
                await io.honcho.delete_conclusion(row.workspace, row.upstream_id)
            await io.write(drop, self._workspace_id, written.c.id == row.id)
        rows = await io.write(self._claim)
        if not rows and self._session_id is not None:
            await self._sync_config(self._workspace_id)
            await config_sync.sync_session(io, self._session_id)
            rows = await io.write(self._claim)
        if rows:
            await self._post(rows)

    def _rows(self, db: Connection, *where: ColumnElement[bool]) -> Sequence[_Row]:
        return db.execute(_ROWS.where(self._here, ~_PURGING.correlate(written), *where)).all()

    def _claim(self, db: Connection) -> Sequence[_Row]:
        """Marks waiting conclusions as in flight. Claims none until their session is synced."""
        rows, upstream = self._rows(db, _SENDABLE, ~IS_CARD, ~IS_DELETED), None
        if rows and self._session_id is not None:
            readers = session_mapping.present_members(db, self._session_id)
            inside = {reader.id for reader in readers}
            by_members = rows[0].observer_id in inside
            rows = [row for row in rows if (row.observer_id in inside) == by_members]
            if by_members:
                upstream = session_mapping.choose_session(db, self._session_id, readers)
                session_mapping.register_members(db, upstream, readers, {})
            else:
                upstream = session_mapping.annex_of(db, self._session_id)
                observers = sorted({row.observer for row in rows})
                scope_sync.note_observers(db, upstream.id, observers, False)
            if not config_sync.is_synced(db, upstream):
                return []
        _update(
            db, rows, state=SyncState.SENDING, upstream_session_id=upstream.id if upstream else None
        )
        return self._rows(db, among(written.c.id, (row.id for row in rows)))

    async def _put_card(self, row: _Row, attempt: int = 1) -> None:
        io = self._io
        try:
            await io.honcho.put_card(row.workspace, row.observer, row.observed, row.content)
        except Refused as refusal:
            await self._bisect([row], refusal)
        except Crashed as crash:
            await io.honcho.probe_messages()
            if attempt < CRASHES_TO_PARK:
                await asyncio.sleep(io.patience / 10)
                await self._put_card(row, attempt + 1)
            else:
                await self._bisect([row], crash)
        else:
            await io.write(_update, [row], state=SyncState.SENT)

    async def _post(self, rows: Sequence[_Row], attempt: int = 1) -> None:
        io = self._io
        new = [NewConclusion(row.content, row.observer, row.observed, row.session) for row in rows]
        try:
            ids = await io.honcho.create_conclusions(rows[0].workspace, new)
        except Unusable:
            await io.write(_update, rows, state=SyncState.WAITING)
            raise
        except Refused as refusal:
            await self._bisect(rows, refusal)
        except Crashed as crash:
            if await self._find(rows):
                await self._reconcile(rows)
                return
            await io.honcho.probe_conclusions()
            if len(rows) == 1 and attempt < CRASHES_TO_PARK:
                await asyncio.sleep(io.patience / 10)
                await self._post(rows, attempt + 1)
            else:
                await self._bisect(rows, crash)
        else:
            await io.write(_mark_sent, dict(zip((row.id for row in rows), ids, strict=True)))

    async def _bisect(self, rows: Sequence[_Row], failure: HonchoError) -> None:
        """Halves a batch until the failing row is alone, then parks that row."""
        if rows[1:]:
            await self._post(rows[: len(rows) // 2])
            await self._post(rows[len(rows) // 2 :])
            return
        await self._io.honcho.check()  # a server that refuses everything is an outage
        await self._io.write(_park, rows[0])
        log.warning("Parked a card or conclusion that Honcho does not take: %s", failure)

    async def _reconcile(self, rows: Sequence[_Row]) -> None:
        """Finds conclusions whose answer was lost by their text, since they can carry no tag."""
        io = self._io
        deadline = time.monotonic() + io.patience
        while not (found := await self._find(rows)):
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(io.patience / 10)
        await io.write(_mark_sent, found)
        await io.write(
            _update, [row for row in rows if row.id not in found], state=SyncState.WAITING
        )

    async def _find(self, rows: Sequence[_Row]) -> dict[int, str]:
        io, found = self._io, {}
        known = select(written.c.upstream_id).where(self._here)
        taken = await io.read(lambda db: set(db.scalars(known)))
        for observer in {row.observer for row in rows}:
            for each in await io.honcho.conclusions_of(rows[0].workspace, observer):
                key = (observer, each.observed_id, each.session_id)
                digest = digest_of(each.content)
                for row in rows:
                    same = (row.observer, row.observed, row.session) == key
                    if same and row.digest == digest and row.id not in found:
                        if each.id not in taken:
                            found[row.id] = each.id
                        break
        return found


def _update(db: Connection, rows: Sequence[_Row], /, **values: object) -> None:
    if rows:
        db.execute(
            update(written).where(among(written.c.id, (row.id for row in rows))).values(values)
        )


def _park(db: Connection, row: _Row) -> None:
    _update(db, [row], state=SyncState.WAITING)
    db.execute(
        update(written).where(written.c.id == row.id, ~IS_DELETED).values(state=SyncState.PARKED)
    )


def _mark_sent(db: Connection, upstream_ids: dict[int, str]) -> None:
    for id_, upstream_id in upstream_ids.items():
        this = update(written).where(written.c.id == id_)
        db.execute(this.values(state=SyncState.SENT, upstream_id=upstream_id))
        db.execute(this.where(IS_DELETED).values(state=SyncState.WAITING))
