"""A bounded wait for a caller's own writes to reach Honcho."""

import asyncio
from contextlib import suppress

from sqlalchemy import ColumnElement, Connection, func, select

from sinan.access.callers import Caller
from sinan.forwarding.derived.errand import Errand
from sinan.forwarding.queue import State, unsent
from sinan.forwarding.written import UNSETTLED
from sinan.store.tables import outbox, peers, records, sessions, written

_POLL_SECONDS = 0.03


async def for_own_writes(errand: Errand, seconds: float, session: str | None = None) -> None:
    """For those made so far, in `session` if one is given. It does not wait for the deriver.

    Returns at once when Honcho is known to be down.
    """
    if not seconds:
        return
    message, note = await errand.read(_newest_unsent, session)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while (message or note) and not await errand.forwarder.outage():
                await asyncio.sleep(_POLL_SECONDS)
                message, note = await errand.read(_newest_unsent, session, (message, note))


def own_unsent(caller: Caller, session: str | None) -> ColumnElement[bool]:
    """On the outbox. A key that names no peer writes as everyone."""
    inside = select(sessions.c.id).where(sessions.c.workspace_id == caller.workspace_id)
    if session is not None:
        inside = inside.where(sessions.c.name == session)
    waiting = unsent(State.WAITING, State.SENDING) & outbox.c.session_id.in_(inside)
    if caller.peer is None:
        return waiting
    authors = select(peers.c.id).where(
        peers.c.workspace_id == caller.workspace_id,
        peers.c.name.in_([caller.peer, *caller.key.rights.speaks_for]),
    )
    own = select(records.c.id).where(
        records.c.id == outbox.c.record_id, records.c.owner_id.in_(authors)
    )
    return waiting & own.exists()


def _newest_unsent(
    db: Connection, caller: Caller, session: str | None, up_to: tuple[int, int] | None = None
) -> tuple[int, int]:
    """Of its messages, and of its cards and conclusions; 0 for none."""
    messages = select(func.max(outbox.c.record_id)).where(own_unsent(caller, session))
    notes = select(func.max(written.c.id)).where(
        written.c.workspace_id == caller.workspace_id, UNSETTLED
    )
    if caller.peer is not None:
        notes = notes.where(written.c.observer_id == caller.peer_id)
    if up_to:
        messages = messages.where(outbox.c.record_id <= up_to[0])
        notes = notes.where(written.c.id <= up_to[1])
    return db.scalar(messages) or 0, db.scalar(notes) or 0
