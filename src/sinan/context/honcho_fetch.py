"""Fetches derived data for the route plan's sessions and peers, concurrently, with a deadline."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

from sinan.access.callers import Credentials
from sinan.context.blocks import BlockType
from sinan.context.plan import Plan, make_plan
from sinan.errors import Forbidden, Invalid, NotFound, NotServed, Unavailable
from sinan.honcho.derived.chat import MAX_QUESTION_LENGTH, whole_answer
from sinan.honcho.derived.client import Question, RepresentationOptions
from sinan.honcho.derived.honcho_request import DerivedService, HonchoRequest, ScopedAnswer
from sinan.honcho.derived.peer_representations import fetch_for_context
from sinan.honcho.derived.session_context import (
    SUMMARY_SHARE,
    fetch_summary_parts,
    join_summaries,
    newest_within,
)
from sinan.honcho.derived.upstream_scope import RequestedScope, peer_scope, session_scope
from sinan.repository import directory
from sinan.repository.reader import Reader
from sinan.search.view import Index

_SESSIONS = 3
_PEERS = 3
_SEARCH_LENGTH = 2000  # the search query travels in a URL


@dataclass(frozen=True, slots=True)
class FetchTargets:
    sessions: list[str]
    #: Each peer, with the best of those sessions that it is in.
    peers: dict[str, str]
    plan: Plan | None = None


@dataclass(frozen=True, slots=True)
class DerivedText:
    """A text that Honcho's LLM derived about a session or a peer."""

    type: BlockType
    about: str
    text: str


@dataclass(frozen=True, slots=True)
class FetchResult:
    notes: list[DerivedText] = field(default_factory=list)
    #: The reason for each missing part that the caller might have been given.
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


_Reply = ScopedAnswer[list[DerivedText]]


def choose_targets(reader: Reader, index: Index, query: str) -> FetchTargets:
    """Chooses among the caller's own sessions only, even if it may read some records of others."""
    plan, own = make_plan(index.view(reader), query), reader.viewer.principal
    ids: dict[str, int] = {}
    for lead in plan.sessions:
        id_ = reader.session_id(lead.id) if len(ids) < _SESSIONS else None
        if id_ and (own is None or id_ in own.sessions):
            ids[lead.id] = id_
    chosen = list(ids)
    knowing = directory.peer_ids_of(reader.db, reader.workspace_id, (p.id for p in plan.peers))
    wanted = [*plan.query.speakers, *(knowing[lead.id] for lead in plan.peers)]
    names = reader.peer_names(wanted)
    present = {name: directory.present_among(reader.db, id_, wanted) for name, id_ in ids.items()}
    best_sessions: dict[str, str] = {}
    for peer_id in wanted:
        for session in chosen:
            if peer_id in present[session] and len(best_sessions) < _PEERS:
                best_sessions.setdefault(names[peer_id], session)
    return FetchTargets(chosen, best_sessions, plan)


async def fetch(
    derived: DerivedService,
    credentials: Credentials,
    workspace: str,
    query: str,
    targets: FetchTargets,
    *,
    chat: bool,
    tokens: int,
    seconds: float,
) -> FetchResult:
    """Returns what arrived by the deadline and is still permitted then, in the plan's order.

    Does not wait for the caller's pending writes to reach Honcho.
    """
    request, warnings = derived.request(credentials, workspace), []

    async def answer() -> _Reply | None:
        try:
            return await _answer(request, query)
        except Forbidden as refusal:
            warnings.append(f"chat: {refusal}")
            return None

    calls: list[Coroutine[Any, Any, _Reply | None]] = [answer()] if chat else []
    calls += (_summary(request, session, tokens) for session in targets.sessions)
    calls += (_representation(request, *each, query, tokens) for each in targets.peers.items())
    if not calls:
        return FetchResult()
    tasks = [asyncio.create_task(call) for call in calls]
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    replies, failures = [], []
    for result in results:
        if isinstance(result, asyncio.CancelledError):
            failures.append(f"Honcho did not answer within {seconds:g} s.")
        elif isinstance(result, Unavailable):
            failures.append(str(result))
        elif isinstance(result, ScopedAnswer):
            replies.append(result)
        elif result is not None and not isinstance(result, Forbidden | NotFound):
            raise result
    # A quick reply has waited for the slowest, and its source may have been withdrawn meanwhile.
    found = await request.read(lambda db, caller: _still_permitted(Reader(db, caller), replies))
    return FetchResult(found.notes, failures + found.failures, warnings)


async def _answer(request: HonchoRequest, query: str) -> _Reply:
    """A chat answer from the caller's perspective. A manager has none, and is refused."""
    question = Question(query=query[:MAX_QUESTION_LENGTH])
    resolve = partial(peer_scope, requested=RequestedScope())
    scope = await request.read(resolve)
    with _refusals_as_unavailable():
        text = await whole_answer(request, RequestedScope(), question)
    return ScopedAnswer([DerivedText(BlockType.ANSWER, "the query", text or "")], resolve, scope)


async def _summary(request: HonchoRequest, session: str, tokens: int) -> _Reply:
    """The session's summary, of at most `tokens` as Honcho counts them."""
    resolve = partial(session_scope, session=session)
    scope = await request.read(resolve)
    with _refusals_as_unavailable():
        parts = await fetch_summary_parts(request, scope, ceil(tokens / SUMMARY_SHARE))
    show = partial(join_summaries, parts=newest_within(parts, tokens))
    found = await request.authorize(resolve, scope, show)
    summary = DerivedText(BlockType.SUMMARY, session, found.content if found else "")
    return ScopedAnswer([summary], resolve, scope)


async def _representation(
    request: HonchoRequest, peer: str, session: str, query: str, tokens: int
) -> _Reply:
    """The peer from the caller's perspective, cut to `tokens`. A manager gets the peer's own."""
    resolve = partial(peer_scope, requested=RequestedScope(session=session, otherwise=peer))
    scope = await request.read(resolve)
    options = RepresentationOptions(search_query=query[:_SEARCH_LENGTH] or None)
    with _refusals_as_unavailable():
        found = await fetch_for_context(request, scope, peer, options)
    shown = (await request.authorize(resolve, scope, found.with_client_names)).within(tokens)
    card = DerivedText(BlockType.CARD, peer, "; ".join(shown.card or ()))
    rest = DerivedText(BlockType.REPRESENTATION, peer, shown.text or "")
    return ScopedAnswer([card, rest], resolve, scope)


@contextmanager
def _refusals_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (Invalid, NotServed) as error:
        raise Unavailable(str(error)) from None


def _still_permitted(reader: Reader, replies: list[_Reply]) -> FetchResult:
    found = FetchResult()
    for reply in replies:
        try:
            reply.confirm(reader.db, reader.caller)
        except Unavailable as error:
            found.failures.append(str(error))
        except (Forbidden, NotFound):
            continue
        else:
            found.notes.extend(note for note in reply.answer if note.text.strip())
    return found
