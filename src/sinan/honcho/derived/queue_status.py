"""Counts the work that Honcho has yet to derive, in only the sessions that the caller may read."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from sinan.access.callers import Caller, viewer_of
from sinan.errors import Invalid, Unavailable
from sinan.honcho.derived.client import DerivedClient, WorkUnits
from sinan.honcho.derived.honcho_request import HonchoRequest, own_unsent
from sinan.honcho.derived.upstream_scope import (
    readable_sessions,
    require_membership,
    require_own_perspective,
    upstream_workspace,
)
from sinan.store.columns import among
from sinan.store.tables import outbox, sessions

# Each session costs a request, since Honcho's own breakdown uses ids that it does not reveal.
MAX_SESSIONS = 200
_AT_ONCE = 4


@dataclass(frozen=True, slots=True)
class QueueProgress:
    total: WorkUnits
    by_session: dict[str, WorkUnits]


@dataclass(frozen=True, slots=True)
class _Scope:
    workspace: str | None
    #: The session of each upstream one to ask about. The name None stands for all of them.
    sessions: dict[str | None, str | None]
    unsent: int


async def measure(
    request: HonchoRequest, session: str | None, observer: str | None, sender: str | None
) -> QueueProgress:
    """Counts work units. Unless a peer is named, the caller's unsent messages count as pending."""
    scope = await request.read(_scope, session, observer)
    slots = asyncio.Semaphore(_AT_ONCE)

    async def of_one(client: DerivedClient, name: str | None) -> WorkUnits:
        async with slots:
            return await client.work(session_id=name, observer_id=observer, sender_id=sender)

    works: list[WorkUnits] = await request.ask(
        scope.workspace,
        lambda client: asyncio.gather(*(of_one(client, name) for name in scope.sessions)),
        [],
    )
    later = await request.read(_scope, session, observer)
    if not scope.sessions.keys() <= later.sessions.keys():
        raise Unavailable("The sessions changed while Honcho was answering. Ask again.")
    counted = list(zip(scope.sessions.values(), works, strict=False))
    names = {name for name, work in counted if name and work.total_work_units and not session}
    unsent = 0 if observer or sender else scope.unsent
    return QueueProgress(
        _sum([*works, WorkUnits(total_work_units=unsent, pending_work_units=unsent)]),
        {name: _sum(work for of, work in counted if of == name) for name in sorted(names)},
    )


def _scope(db: Connection, caller: Caller, session: str | None, observer: str | None) -> _Scope:
    viewer = viewer_of(db, caller)
    require_own_perspective(db, caller, observer)
    workspace = upstream_workspace(db, caller)
    waiting = select(func.count()).select_from(outbox).where(own_unsent(caller, session))
    if caller.is_manager and session is None:
        return _Scope(workspace, {None: None}, db.execute(waiting).scalar_one())

    chosen = select(sessions.c.id, sessions.c.name).where(
        sessions.c.workspace_id == caller.workspace_id
    )
    if session is not None:
        id_ = require_membership(db, caller, session, caller.peer, caller.peer_id)
        chosen = chosen.where(sessions.c.id == id_)
    if viewer.principal is not None:
        chosen = chosen.where(among(sessions.c.id, viewer.principal.sessions))
    for audience in viewer.audiences:
        chosen = chosen.where(sessions.c.id == audience.session)
    rows = db.execute(chosen.limit(MAX_SESSIONS + 1)).all()
    if len(rows) > MAX_SESSIONS:
        raise Invalid(f"{caller.peer} is in more than {MAX_SESSIONS} sessions: give a session_id.")
    found: dict[str | None, str | None] = {
        upstream.session: row.name
        for row in rows
        for upstream in readable_sessions(db, caller, viewer, row.id)
    }
    waiting = waiting.where(among(outbox.c.session_id, (row.id for row in rows)))
    return _Scope(workspace, found, db.execute(waiting).scalar_one())


def _sum(works: Iterable[WorkUnits]) -> WorkUnits:
    counts = [work.model_dump() for work in works]
    return WorkUnits(**{key: sum(each[key] for each in counts) for key in WorkUnits.model_fields})
