"""Makes Honcho forget withdrawn text, and what it derived from it.

An upstream session goes from marked (its session sends nothing more) through `deleting` and
`clearing`; then its row goes, and its remaining messages wait to be replayed. Each stage is stored
and can be repeated, so a purge resumes after a crash. Nothing else is sent to the workspace while
one runs, so that Honcho's queue can come to rest.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from enum import StrEnum
from functools import partial

from sqlalchemy import Connection, delete, func, select, update

from sinan.access.rules import Visibility
from sinan.forwarding import departed, written
from sinan.forwarding.link import Link
from sinan.forwarding.placement import Place, holds_message, places
from sinan.forwarding.queue import State
from sinan.store.columns import among
from sinan.store.tables import (
    outbox,
    upstream_members,
    upstream_pairs,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)
from sinan.upstream.failures import HonchoError
from sinan.upstream.honcho import EXPLICIT

_POLLS = 60
_POLLS_A_PATIENCE = 10


class Stage(StrEnum):
    DELETING = "deleting"
    CLEARING = "clearing"


class Stalled(HonchoError):
    """Honcho answers, but has not done its part yet."""


_UPSTREAM = upstream_sessions.c
# A write that landed after the deletion would bring the upstream session back.
_IN_DOUBT = select(_UPSTREAM.session_id).where(
    _UPSTREAM.in_flight | _UPSTREAM.recount_at.is_not(None)
)
_READY = _UPSTREAM.withdrawn_at.is_not(None) & _UPSTREAM.session_id.not_in(
    _IN_DOUBT.correlate(None)
)
_ABANDONED = select(upstream_workspaces.c.id, upstream_workspaces.c.name).where(
    upstream_workspaces.c.id.not_in(select(workspaces.c.id)),
    upstream_workspaces.c.id.not_in(select(_UPSTREAM.workspace_id)),
)


def due(db: Connection, marked_before: datetime) -> set[int]:
    """The workspaces that have a purge to start or resume."""
    marked = select(_UPSTREAM.workspace_id).where(_READY, _UPSTREAM.withdrawn_at <= marked_before)
    return {*db.scalars(marked), *db.scalars(departed.DUE), *db.scalars(_ABANDONED)}


async def run(link: Link, workspace_id: int) -> None:
    """Purges all that is marked in the workspace, and the workspace itself if it was deleted."""
    inside = _UPSTREAM.workspace_id == workspace_id
    await link.write(_begin, workspace_id)
    if doomed := await link.read(places, inside, _UPSTREAM.purge_stage == Stage.DELETING):
        await _delete(link, doomed)
        await link.write(_advance, doomed)
    if deleted := await link.read(places, inside, _UPSTREAM.purge_stage == Stage.CLEARING):
        await _clear(link, deleted)
        await link.write(_finish, deleted)
    if erased := await link.read(departed.ready, workspace_id):
        await _await_rest(link, erased[0].workspace)
        await _wait_out(link, partial(departed.clear, link.honcho, erased), "forget a peer.")
        await link.write(departed.finish, erased)
    await _delete_if_abandoned(link, workspace_id)


def _begin(db: Connection, workspace_id: int) -> None:
    earliest = db.execute(
        select(_UPSTREAM.session_id, func.min(_UPSTREAM.id), func.min(_UPSTREAM.withdrawn_at))
        .where(_UPSTREAM.workspace_id == workspace_id, _READY)
        .group_by(_UPSTREAM.session_id)
    )
    for session_id, first, since in earliest.all():
        # Later ones go too, and earlier ones take no more, or the replay would be out of order.
        of_session = update(upstream_sessions).where(_UPSTREAM.session_id == session_id)
        if not _concerns_guests(db, session_id, first):
            of_session = of_session.where(~_UPSTREAM.for_guests)
        db.execute(of_session.values(sealed=True))
        db.execute(
            of_session.where(_UPSTREAM.id >= first, _UPSTREAM.purge_stage.is_(None)).values(
                purge_stage=Stage.DELETING, withdrawn_at=since
            )
        )


def _concerns_guests(db: Connection, session_id: int, first: int) -> bool:
    """If not, their upstream sessions are left alone, and they see nothing of the purge."""
    theirs = _UPSTREAM.for_guests & _UPSTREAM.withdrawn_at.is_not(None)
    replayed_to_them = ~_UPSTREAM.for_guests & holds_message(Visibility.SESSION)
    from_first = _UPSTREAM.session_id == session_id, _UPSTREAM.id >= first
    return db.scalar(select(_UPSTREAM.id).where(*from_first, theirs | replayed_to_them)) is not None


async def _delete(link: Link, doomed: Sequence[Place]) -> None:
    # Deleting a session drops its entries from the queue, and would hide work still running.
    await _await_rest(link, doomed[0].workspace)
    for place in doomed:
        await link.honcho.delete_session(place.workspace, place.session)
    for place in doomed:
        remains = partial(link.honcho.count_messages, place.workspace, place.session)
        await _wait_out(link, remains, "delete a session; is its deriver running?")


def _advance(db: Connection, doomed: Sequence[Place]) -> None:
    chosen = among(_UPSTREAM.id, (place.id for place in doomed))
    db.execute(update(upstream_sessions).where(chosen).values(purge_stage=Stage.CLEARING))


async def _clear(link: Link, deleted: Sequence[Place]) -> None:
    """Ends only when a pass that began with Honcho at rest finds nothing.

    Work that is queued but not running is harmless: by the time it starts, nothing is left to read.
    """
    honcho, workspace = link.honcho, deleted[0].workspace
    spoiled = {None, *(place.session for place in deleted)}
    companions = await link.read(_companions, deleted)

    async def clear_once() -> bool:
        await _await_rest(link, workspace)
        found = False
        for observer, targets in companions.items():
            for conclusion in await honcho.conclusions_of(workspace, observer):
                targets.add(conclusion.observed_id)
                if conclusion.level != EXPLICIT or conclusion.session_id in spoiled:
                    await honcho.delete_conclusion(workspace, conclusion.id)
                    found = True
            for target in targets:
                if await honcho.has_card(workspace, observer, target):
                    await honcho.put_card(workspace, observer, target, [])
                    found = True
        return found

    await _wait_out(link, clear_once, "stop deriving from withdrawn text.")


def _companions(db: Connection, deleted: Sequence[Place]) -> dict[str, set[str]]:
    """Everyone ever in those sessions, each with the peers that it may hold a card about."""
    here, anywhere, other = (upstream_members.alias() for _ in range(3))
    pairs = db.execute(
        select(here.c.name, other.c.name)
        .join(anywhere, (anywhere.c.peer_id == here.c.peer_id) & (anywhere.c.name == here.c.name))
        .join(other, other.c.upstream_session_id == anywhere.c.upstream_session_id)
        .where(among(here.c.upstream_session_id, (place.id for place in deleted)))
        .distinct()
    )
    found = defaultdict(set)
    for observer, target in pairs:
        found[observer].add(target)
    inside = upstream_pairs.c.upstream_workspace_id == deleted[0].workspace_id
    for pair in db.execute(select(upstream_pairs).where(inside)):
        if pair.observer in found:
            found[pair.observer].add(pair.observed)
    return found


def _finish(db: Connection, deleted: Sequence[Place]) -> None:
    ids = [place.id for place in deleted]
    written.after_purge(db, deleted)
    db.execute(
        update(outbox)
        .where(among(outbox.c.upstream_session_id, ids), outbox.c.upstream_session_id.is_not(None))
        .values(state=State.WAITING, upstream_session_id=None, cause=None)
    )
    db.execute(delete(upstream_sessions).where(among(_UPSTREAM.id, ids)))


async def _delete_if_abandoned(link: Link, workspace_id: int) -> None:
    here = upstream_workspaces.c.id == workspace_id
    if row := await link.read(lambda db: db.execute(_ABANDONED.where(here)).first()):
        await link.honcho.delete_workspace(row.name)
        remains = partial(link.honcho.intact_workspaces, [row.name])
        await _wait_out(link, remains, "delete a workspace; is its deriver running?")
        await link.write(lambda db: db.execute(delete(upstream_workspaces).where(here)).close())


async def _await_rest(link: Link, workspace: str) -> None:
    await _wait_out(link, partial(link.honcho.is_deriving, workspace), "finish deriving.")


async def _wait_out(link: Link, remains: Callable[[], Awaitable[object]], what: str) -> None:
    for _ in range(_POLLS):
        if not await remains():
            return
        await asyncio.sleep(link.patience / _POLLS_A_PATIENCE)
    raise Stalled(f"A purge is waiting for Honcho to {what}")
