"""How much Honcho has yet to derive, counting only sessions that the caller may read."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.errors import Invalid, Unavailable
from sinan.forwarding.derived import outlook
from sinan.forwarding.derived.errand import Errand
from sinan.forwarding.derived.waiting import own_unsent
from sinan.store.columns import among
from sinan.store.tables import outbox, sessions
from sinan.upstream.derived import Deriver, Work

# Each costs a request: Honcho's own breakdown is by ids that it does not reveal.
MAX_SESSIONS = 200
_AT_ONCE = 4


@dataclass(frozen=True, slots=True)
class Progress:
    total: Work
    by_session: dict[str, Work]


@dataclass(frozen=True, slots=True)
class _Scope:
    workspace: str | None
    #: The session of each upstream one to ask about. The name None stands for all of them.
    sessions: dict[str | None, str | None]
    unsent: int


async def measure(
    errand: Errand, session: str | None, observer: str | None, sender: str | None
) -> Progress:
    """Unless narrowed to a peer, the caller's unsent messages count as pending."""
    scope = await errand.read(_scope, session, observer)
    turns = asyncio.Semaphore(_AT_ONCE)

    async def of_one(deriver: Deriver, name: str | None) -> Work:
        async with turns:
            return await deriver.work(session_id=name, observer_id=observer, sender_id=sender)

    works: list[Work] = await errand.ask(
        scope.workspace,
        lambda deriver: asyncio.gather(*(of_one(deriver, name) for name in scope.sessions)),
        [],
    )
    later = await errand.read(_scope, session, observer)
    if not scope.sessions.keys() <= later.sessions.keys():
        raise Unavailable("The sessions changed while Honcho was answering. Ask again.")
    counted = list(zip(scope.sessions.values(), works, strict=False))
    names = {name for name, work in counted if name and work.total_work_units and not session}
    unsent = 0 if observer or sender else scope.unsent
    return Progress(
        _sum([*works, Work(total_work_units=unsent, pending_work_units=unsent)]),
        {name: _sum(work for of, work in counted if of == name) for name in sorted(names)},
    )


def _scope(db: Connection, caller: Caller, session: str | None, observer: str | None) -> _Scope:
    viewer = viewer_of(db, caller)
    if caller.peer is not None and observer not in (None, caller.peer):
        outlook.perspective(db, caller, observer)
    workspace = outlook.upstream_name(db, caller)
    waiting = select(func.count()).select_from(outbox).where(own_unsent(caller, session))
    if caller.is_manager and session is None:
        return _Scope(workspace, {None: None}, db.execute(waiting).scalar_one())

    chosen = select(sessions.c.id, sessions.c.name).where(
        sessions.c.workspace_id == caller.workspace_id
    )
    if session is not None:
        id_ = outlook.joined_session(db, caller, session, caller.peer, caller.peer_id)
        chosen = chosen.where(sessions.c.id == id_)
    if viewer.reader is not None:
        chosen = chosen.where(among(sessions.c.id, viewer.reader.sessions))
    for audience in viewer.audiences:
        chosen = chosen.where(sessions.c.id == audience.session)
    rows = db.execute(chosen.limit(MAX_SESSIONS + 1)).all()
    if len(rows) > MAX_SESSIONS:
        raise Invalid(f"{caller.peer} is in more than {MAX_SESSIONS} sessions: give a session_id.")
    found: dict[str | None, str | None] = {
        place.session: row.name
        for row in rows
        for place in outlook.readable_places(db, caller, viewer, row.id)
    }
    waiting = waiting.where(among(outbox.c.session_id, (row.id for row in rows)))
    return _Scope(workspace, found, db.execute(waiting).scalar_one())


def _sum(works: Iterable[Work]) -> Work:
    counts = [work.model_dump() for work in works]
    return Work(**{field: sum(each[field] for each in counts) for field in Work.model_fields})
