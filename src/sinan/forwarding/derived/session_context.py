"""A session's context: Sinan's messages, with whatever Honcho may and can add to them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Text, cast, exists, func, select

from sinan.access.callers import Caller
from sinan.conversations import messages
from sinan.errors import Forbidden, Invalid, NotFound, NotServed, Unavailable
from sinan.forwarding.derived import portraits, summaries
from sinan.forwarding.derived.errand import Errand, Plan
from sinan.forwarding.derived.outlook import Outlook, Stance, of_peer, of_session, perspective
from sinan.forwarding.derived.portraits import Portrait
from sinan.forwarding.queue import State
from sinan.records import reading
from sinan.records.record import Record
from sinan.store.columns import among
from sinan.store.tables import outbox, records, upstream_sessions
from sinan.upstream.derived import Focus, Summary

T = TypeVar("T")

# The messages are at hand, and should not wait long on a Honcho that has stopped answering.
_DEADLINE_SECONDS = 5
_LEFT_NULL = (Forbidden, NotFound, Unavailable, NotServed, Invalid, TimeoutError)


@dataclass(frozen=True, slots=True)
class Request:
    session: str
    tokens: int
    summary: bool
    target: str | None
    perspective: str | None
    limit_to_session: bool
    focus: Focus


@dataclass(frozen=True, slots=True)
class Context:
    messages: list[Record]
    summary: Summary | None
    portrait: Portrait


@dataclass(frozen=True, slots=True)
class _Fetched(Generic[T]):
    plan: Plan
    outlook: Outlook
    answer: T


async def assemble(errand: Errand, request: Request) -> Context:
    """A part that is forbidden, withheld or out of reach is left null. The one exception is a
    peer asking for another's perspective, which is refused."""
    await errand.read(_refuse_foreign_perspective, request.perspective)
    parts, portrait = await asyncio.gather(_summary(errand, request), _portrait(errand, request))

    def show(db: Connection, caller: Caller) -> Context:
        shown = _still_permitted(db, caller, portrait, Portrait()).restored(db, caller)
        tokens = max(request.tokens - shown.tokens, 0)
        permitted: list[summaries.Part] = _still_permitted(db, caller, parts, [])
        kept = summaries.newest_within(permitted, int(tokens * summaries.SHARE))
        summary = summaries.joined(db, caller, kept)
        tokens -= summary.token_count if summary else 0
        return Context(_uncovered(db, caller, request.session, tokens, kept), summary, shown)

    return await errand.read(show)


def _refuse_foreign_perspective(db: Connection, caller: Caller, asked: str | None) -> None:
    if caller.peer is not None and asked not in (None, caller.peer):
        perspective(db, caller, asked)


async def _summary(errand: Errand, request: Request) -> _Fetched[list[summaries.Part]] | None:
    if not (request.summary and request.tokens):
        return None
    plan = partial(of_session, session=request.session)
    return await _fetch(errand, plan, partial(summaries.in_context, errand, tokens=request.tokens))


async def _portrait(errand: Errand, request: Request) -> _Fetched[Portrait] | None:
    if request.target is None:
        return None
    only = [request.session] if request.limit_to_session else None
    stance = Stance(request.perspective, request.session, only, otherwise=request.target)
    ask = partial(portraits.in_context, errand, target=request.target, focus=request.focus)
    return await _fetch(errand, partial(of_peer, stance=stance), ask)


async def _fetch(
    errand: Errand, plan: Plan, ask: Callable[[Outlook], Awaitable[T]]
) -> _Fetched[T] | None:
    try:
        async with asyncio.timeout(_DEADLINE_SECONDS):
            outlook = await errand.read(plan)
            return _Fetched(plan, outlook, await ask(outlook))
    except _LEFT_NULL as error:
        if isinstance(error, TimeoutError):
            errand.forwarder.check_soon()
        return None


def _still_permitted(db: Connection, caller: Caller, fetched: _Fetched[T] | None, nothing: T) -> T:
    if fetched is None:
        return nothing
    try:
        fetched.outlook.confirm(fetched.plan(db, caller))
    except _LEFT_NULL:
        return nothing
    return fetched.answer


def _uncovered(
    db: Connection, caller: Caller, session: str, tokens: int, parts: Sequence[summaries.Part]
) -> list[Record]:
    """The newest readable messages that fit, less those that the summary was made from."""
    covered = [_covered_by(part) for part in parts if part.rest]
    if not covered:
        return messages.latest(db, caller, session, tokens)
    sizes = (
        select(records.c.id, records.c.token_count, func.length(cast(records.c.metadata, Text)))
        .where(*messages.readable_messages(db, caller, session), *(~each for each in covered))
        .order_by(records.c.id.desc())
        .limit(messages.MAX_CONTEXT_MESSAGES)
    )
    ids, room = [], messages.MAX_CONTEXT_METADATA
    for id_, token_count, metadata_length in db.execute(sizes).all():
        tokens, room = tokens - token_count, room - metadata_length
        if tokens < 0 or room < 0:
            break
        ids.append(id_)
    found = reading.load_unchecked(db, ids)
    return [found[id_] for id_ in reversed(ids)]


def _covered_by(part: summaries.Part) -> ColumnElement[bool]:
    # An older message may have arrived after the summary's end, if it was widened or parked.
    last = records.alias()
    end = select(last.c.id).where(last.c.public_id == part.summary.message_id)
    sent_there = exists().where(
        outbox.c.record_id == records.c.id,
        outbox.c.state == State.SENT,
        upstream_sessions.c.id == outbox.c.upstream_session_id,
        upstream_sessions.c.name == part.session,
    )
    before = records.c.id < func.coalesce(end.scalar_subquery(), 0)
    return sent_there & before & ~among(records.c.public_id, part.rest or ())
