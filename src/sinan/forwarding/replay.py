"""Brings Honcho in step with the cards and conclusions that clients wrote, each exactly once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select, update

from sinan.forwarding import placement, switches, written
from sinan.forwarding.delivery import CRASHES_TO_PARK
from sinan.forwarding.link import Link
from sinan.forwarding.queue import State
from sinan.forwarding.written import IS_CARD, IS_DELETED, PURGING, SENDABLE
from sinan.store.columns import among
from sinan.store.tables import peers, upstream_sessions, upstream_workspaces
from sinan.store.tables import written as table
from sinan.upstream.failures import Crashed, HonchoError, Refused, Unusable
from sinan.upstream.honcho import MAX_BATCH, NewConclusion

log = logging.getLogger(__name__)

_Row = Row[*tuple[Any, ...]]
_OBSERVER, _OBSERVED = peers.alias(), peers.alias()
_ROWS = (
    select(
        table,
        _OBSERVER.c.name.label("observer"),
        _OBSERVED.c.name.label("observed"),
        upstream_workspaces.c.name.label("workspace"),
        upstream_sessions.c.name.label("session"),
    )
    .join(_OBSERVER, _OBSERVER.c.id == table.c.observer_id)
    .join(_OBSERVED, _OBSERVED.c.id == table.c.observed_id)
    .join(upstream_workspaces, upstream_workspaces.c.id == table.c.workspace_id)
    .outerjoin(upstream_sessions, upstream_sessions.c.id == table.c.upstream_session_id)
    .order_by(table.c.id)
    .limit(MAX_BATCH)
)
_WAITING = table.c.state == State.WAITING


class Replay:
    """One turn at those tied to a session, or to none. It may be cut off anywhere."""

    def __init__(
        self,
        link: Link,
        workspace_id: int,
        session_id: int | None,
        tell: Callable[[int], Awaitable[None]],
    ) -> None:
        self._link, self._workspace_id, self._session_id = link, workspace_id, session_id
        self._tell = tell
        self._here = (table.c.workspace_id == workspace_id) & (table.c.session_id == session_id)

    async def run(self) -> None:
        link = self._link
        if not await link.read(self._rows, written.UNSETTLED):
            return
        await self._tell(self._workspace_id)
        for row in await link.read(self._rows, _WAITING, IS_CARD):
            await self._put_card(row)
        if doubted := await link.read(self._rows, table.c.state == State.SENDING):
            await self._settle(doubted)
        for row in await link.read(self._rows, _WAITING, IS_DELETED):
            if row.upstream_id:
                await link.honcho.delete_conclusion(row.workspace, row.upstream_id)
            await link.write(written.drop, self._workspace_id, table.c.id == row.id)
        if rows := await link.write(self._claim):
            await self._post(rows)
        elif self._session_id is not None:
            await switches.tell_session(link, self._session_id)

    def _rows(self, db: Connection, *where: ColumnElement[bool]) -> Sequence[_Row]:
        return db.execute(_ROWS.where(self._here, ~PURGING.correlate(table), *where)).all()

    def _claim(self, db: Connection) -> Sequence[_Row]:
        """None are claimed until Honcho has been told of their session."""
        rows, place = self._rows(db, SENDABLE, ~IS_CARD, ~IS_DELETED), None
        if rows and self._session_id is not None:
            readers = placement.present_members(db, self._session_id)
            place = placement.place_for(db, self._session_id, readers)
            placement.seat(db, place, readers, {})
            if not switches.is_ready(db, place):
                return []
        _set(db, rows, state=State.SENDING, upstream_session_id=place.id if place else None)
        return self._rows(db, among(table.c.id, (row.id for row in rows)))

    async def _put_card(self, row: _Row, attempt: int = 1) -> None:
        link = self._link
        try:
            await link.honcho.put_card(row.workspace, row.observer, row.observed, row.content)
        except Refused as refusal:
            await self._isolate([row], refusal)
        except Crashed as crash:
            await link.honcho.prove_writable()
            if attempt < CRASHES_TO_PARK:
                await asyncio.sleep(link.patience / 10)
                await self._put_card(row, attempt + 1)
            else:
                await self._isolate([row], crash)
        else:
            await link.write(_set, [row], state=State.SENT)

    async def _post(self, rows: Sequence[_Row], attempt: int = 1) -> None:
        link = self._link
        new = [NewConclusion(row.content, row.observer, row.observed, row.session) for row in rows]
        try:
            ids = await link.honcho.conclude(rows[0].workspace, new)
        except Unusable:
            await link.write(_set, rows, state=State.WAITING)
            raise
        except Refused as refusal:
            await self._isolate(rows, refusal)
        except Crashed as crash:
            if await self._find(rows):
                await self._settle(rows)
                return
            await link.honcho.prove_concluding()
            if len(rows) == 1 and attempt < CRASHES_TO_PARK:
                await asyncio.sleep(link.patience / 10)
                await self._post(rows, attempt + 1)
            else:
                await self._isolate(rows, crash)
        else:
            await link.write(_landed, dict(zip((row.id for row in rows), ids, strict=True)))

    async def _isolate(self, rows: Sequence[_Row], failure: HonchoError) -> None:
        """Halves a batch until the one at fault stands alone, and parks that."""
        if rows[1:]:
            await self._post(rows[: len(rows) // 2])
            await self._post(rows[len(rows) // 2 :])
            return
        await self._link.honcho.check()  # a server that refuses everything is an outage
        await self._link.write(_park, rows[0])
        log.warning("Parked a card or conclusion that Honcho does not take: %s", failure)

    async def _settle(self, rows: Sequence[_Row]) -> None:
        """A conclusion can carry no tag, so one whose answer was lost is known by its text."""
        link = self._link
        deadline = time.monotonic() + link.patience
        while not (found := await self._find(rows)):
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(link.patience / 10)
        await link.write(_landed, found)
        await link.write(_set, [row for row in rows if row.id not in found], state=State.WAITING)

    async def _find(self, rows: Sequence[_Row]) -> dict[int, str]:
        link, found = self._link, {}
        known = select(table.c.upstream_id).where(self._here)
        taken = await link.read(lambda db: set(db.scalars(known)))
        for observer in {row.observer for row in rows}:
            for each in await link.honcho.conclusions_of(rows[0].workspace, observer):
                looks = (observer, each.observed_id, each.session_id)
                digest = written.digest_of(each.content)
                for row in rows:
                    same = (row.observer, row.observed, row.session) == looks
                    if same and row.digest == digest and row.id not in found:
                        if each.id not in taken:
                            found[row.id] = each.id
                        break
        return found


def _set(db: Connection, rows: Sequence[_Row], /, **values: object) -> None:
    if rows:
        db.execute(update(table).where(among(table.c.id, (row.id for row in rows))).values(values))


def _park(db: Connection, row: _Row) -> None:
    _set(db, [row], state=State.WAITING)
    db.execute(update(table).where(table.c.id == row.id, ~IS_DELETED).values(state=State.PARKED))


def _landed(db: Connection, upstream_ids: dict[int, str]) -> None:
    for id_, upstream_id in upstream_ids.items():
        this = update(table).where(table.c.id == id_)
        db.execute(this.values(state=State.SENT, upstream_id=upstream_id))
        db.execute(this.where(IS_DELETED).values(state=State.WAITING))
