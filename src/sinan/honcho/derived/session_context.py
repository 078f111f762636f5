"""A session's summaries, and its context: Sinan's messages plus the permitted derived data.

Each upstream session has summaries of its own, which are joined into one for the session.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.errors import Forbidden, Invalid, NotFound, NotServed, Unavailable
from sinan.honcho.derived.client import (
    MAX_CONTEXT_TOKENS,
    DerivedClient,
    RepresentationOptions,
    Summaries,
    Summary,
)
from sinan.honcho.derived.honcho_request import HonchoRequest, ScopedAnswer, ScopeResolver
from sinan.honcho.derived.peer_representations import PeerRepresentation, fetch_for_context
from sinan.honcho.derived.upstream_scope import (
    RequestedScope,
    UpstreamScope,
    peer_scope,
    require_own_perspective,
    restore_names,
    session_scope,
)
from sinan.repository.messages import latest_in
from sinan.repository.models import Record
from sinan.repository.outbox import was_sent_before
from sinan.repository.reader import Reader

T = TypeVar("T")

#: The part of a context's tokens that Honcho gives to a summary.
SUMMARY_SHARE = 0.4
_NEWEST_PARTS = 8
# Sinan has the messages itself, so they should not wait long for an unresponsive Honcho.
_DEADLINE_SECONDS = 5
_LEFT_NULL = (Forbidden, NotFound, Unavailable, NotServed, Invalid, TimeoutError)


@dataclass(frozen=True, slots=True)
class ContextOptions:
    session: str
    tokens: int
    summary: bool
    target: str | None
    perspective: str | None
    limit_to_session: bool
    options: RepresentationOptions
    #: The only sessions for the representation to draw on. A card cannot be held to them.
    sessions: Sequence[str] | None = None
    scope: str | None = None


@dataclass(frozen=True, slots=True)
class AssembledContext:
    messages: list[Record]
    summary: Summary | None
    representation: PeerRepresentation


@dataclass(frozen=True, slots=True)
class SummaryPart:
    """An upstream session's summary, with Sinan's id for the last message that it covers."""

    session: str
    summary: Summary
    #: The ids of that message and of those that arrived after it. None if too many to fetch.
    rest: frozenset[str] | None = None


async def assemble(request: HonchoRequest, wanted: ContextOptions) -> AssembledContext:
    """Builds the context. A derived part that is forbidden, withheld or unavailable is left null,
    except that a peer which asks for another's perspective is refused."""
    await request.read(require_own_perspective, wanted.perspective)
    parts, representation = await asyncio.gather(
        _summary(request, wanted), _representation(request, wanted)
    )

    def show(db: Connection, caller: Caller) -> AssembledContext:
        shown = _still_permitted(db, caller, representation, PeerRepresentation())
        shown = shown.with_client_names(db, caller)
        tokens = max(wanted.tokens - shown.tokens, 0)
        permitted: list[SummaryPart] = _still_permitted(db, caller, parts, [])
        kept = newest_within(permitted, int(tokens * SUMMARY_SHARE))
        summary = join_summaries(db, caller, kept)
        tokens -= summary.token_count if summary else 0
        latest = _uncovered(db, caller, wanted.session, tokens, kept)
        return AssembledContext(latest, summary, shown)

    return await request.read(show)


async def _summary(
    request: HonchoRequest, wanted: ContextOptions
) -> ScopedAnswer[list[SummaryPart]] | None:
    if not (wanted.summary and wanted.tokens):
        return None
    resolve = partial(session_scope, session=wanted.session)
    ask = partial(fetch_summary_parts, request, tokens=wanted.tokens)
    return await _fetch(request, resolve, ask)


async def _representation(
    request: HonchoRequest, wanted: ContextOptions
) -> ScopedAnswer[PeerRepresentation] | None:
    if wanted.target is None:
        return None
    only = [wanted.session] if wanted.limit_to_session else wanted.sessions
    requested = RequestedScope(
        wanted.perspective, wanted.session, only, wanted.target, wanted.scope
    )
    ask = partial(
        fetch_for_context,
        request,
        target=wanted.target,
        options=wanted.options,
        card=wanted.sessions is None,
    )
    return await _fetch(request, partial(peer_scope, requested=requested), ask)


async def _fetch(
    request: HonchoRequest, resolve: ScopeResolver, ask: Callable[[UpstreamScope], Awaitable[T]]
) -> ScopedAnswer[T] | None:
    try:
        async with asyncio.timeout(_DEADLINE_SECONDS):
            scope = await request.read(resolve)
            return ScopedAnswer(await ask(scope), resolve, scope)
    except _LEFT_NULL as error:
        if isinstance(error, TimeoutError):
            request.forwarder.check_soon()
        return None


def _still_permitted(
    db: Connection, caller: Caller, fetched: ScopedAnswer[T] | None, nothing: T
) -> T:
    if fetched is None:
        return nothing
    try:
        fetched.confirm(db, caller)
    except _LEFT_NULL:
        return nothing
    return fetched.answer


def _uncovered(
    db: Connection, caller: Caller, session: str, tokens: int, parts: Sequence[SummaryPart]
) -> list[Record]:
    """The newest readable messages that fit, less those that the summary was made from."""
    # An older message may have arrived after the summary's end, if it was widened or parked.
    covered = [was_sent_before(p.session, p.summary.message_id, p.rest) for p in parts if p.rest]
    return latest_in(Reader(db, caller), session, tokens, *(~each for each in covered))


async def get_summaries(request: HonchoRequest, session: str) -> Summaries:
    resolve = partial(session_scope, session=session)
    scope = await request.read(resolve)

    async def of_one(client: DerivedClient, name: str) -> list[SummaryPart | None]:
        found = await client.summaries(name)
        kinds = (found.short_summary, found.long_summary)
        return [
            SummaryPart(name, await _with_own_id(client, name, s)) if s else None for s in kinds
        ]

    async def call(client: DerivedClient) -> list[list[SummaryPart | None]]:
        return await asyncio.gather(*(of_one(client, s) for s in scope.named[-_NEWEST_PARTS:]))

    pairs: list[list[SummaryPart | None]] = await request.ask(scope.workspace, call, [])
    return await request.authorize(
        resolve,
        scope,
        lambda db, caller: Summaries(
            short_summary=join_summaries(db, caller, [short for short, _ in pairs if short]),
            long_summary=join_summaries(db, caller, [long for _, long in pairs if long]),
        ),
    )


async def fetch_summary_parts(
    request: HonchoRequest, scope: UpstreamScope, tokens: int
) -> list[SummaryPart]:
    """The summaries that Honcho gives a context of that size, oldest first. Not yet authorized."""

    async def of_one(client: DerivedClient, name: str) -> SummaryPart | None:
        found = await client.context(name, tokens=min(tokens, MAX_CONTEXT_TOKENS), summary=True)
        if found.summary is None:
            return None
        rest = {message.id: message.sinan_id for message in found.messages}
        if last := rest.get(found.summary.message_id):
            summary = found.summary.model_copy(update={"message_id": last})
            return SummaryPart(name, summary, frozenset(rest.values()))
        return SummaryPart(name, await _with_own_id(client, name, found.summary))

    async def call(client: DerivedClient) -> list[SummaryPart]:
        found = await asyncio.gather(*(of_one(client, s) for s in scope.named[-_NEWEST_PARTS:]))
        return [part for part in found if part]

    return await request.ask(scope.workspace, call, [])


def newest_within(parts: Sequence[SummaryPart], tokens: int) -> list[SummaryPart]:
    kept = []
    for part in reversed(parts):
        if part.summary.token_count <= tokens:
            tokens -= part.summary.token_count
            kept.append(part)
    return kept[::-1]


def join_summaries(db: Connection, caller: Caller, parts: Sequence[SummaryPart]) -> Summary | None:
    if not parts:
        return None
    content = restore_names(db, caller, "\n\n".join(part.summary.content for part in parts))
    tokens = sum(part.summary.token_count for part in parts)
    return parts[-1].summary.model_copy(update={"content": content, "token_count": tokens})


async def _with_own_id(client: DerivedClient, session: str, summary: Summary) -> Summary:
    # Honcho gives an empty id for a summary older than the field.
    last = summary.message_id and (await client.message(session, summary.message_id)).sinan_id
    return summary.model_copy(update={"message_id": last})
