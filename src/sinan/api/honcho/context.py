"""Routes for a session's context and summaries, and for the status of Honcho's queue."""

from typing import Annotated

from fastapi import Query

from sinan.api.calls import AnyCall, AuditedRouter
from sinan.api.fields import Name, PathName
from sinan.api.honcho.derived_models import (
    DEFAULT_WAIT_SECONDS,
    AnyHonchoCall,
    HonchoCall,
    OptionsInQuery,
    QueueStatus,
    SessionContext,
    SessionSummaries,
    SessionWork,
    Wait,
    honcho_request_of,
)
from sinan.api.honcho.models import HonchoRoute, Message
from sinan.conversations import scopes
from sinan.conversations.messages import MAX_CONTEXT_TOKENS
from sinan.errors import Invalid
from sinan.honcho.derived import queue_status, session_context
from sinan.honcho.derived.client import MAX_ALLOWLIST
from sinan.honcho.derived.honcho_request import wait_for_own_writes
from sinan.honcho.derived.scope_status import wait_for_scope
from sinan.repository.messages import latest_in

router = AuditedRouter(
    prefix="/v3/workspaces/{workspace}", tags=["derived"], route_class=HonchoRoute
)


@router.get("/sessions/{session}/context")
async def get_session_context(
    call: AnyCall,
    session: PathName,
    options: OptionsInQuery,
    tokens: Annotated[int, Query(ge=0, le=MAX_CONTEXT_TOKENS)] = MAX_CONTEXT_TOKENS,
    summary: bool = True,
    peer_target: Name | None = None,
    peer_perspective: Name | None = None,
    limit_to_session: bool = False,
    sessions: Annotated[list[Name] | None, Query(max_length=MAX_ALLOWLIST)] = None,
    scope: Name | None = None,
    sinan_wait: Wait = DEFAULT_WAIT_SECONDS,
) -> SessionContext:
    if (peer_perspective or sessions or scope) and not peer_target:
        raise Invalid("peer_perspective, sessions and scope each need a peer_target.")
    if (scope and peer_perspective) or sum(map(bool, (limit_to_session, sessions, scope))) > 1:
        raise Invalid(
            "Give at most one of limit_to_session, sessions and scope, and no peer_perspective "
            "with a scope."
        )
    if sessions and session not in sessions:
        raise Invalid(f"sessions must include this session, {session}.")
    if scope:
        await call.read(scopes.get, scope)
    request = honcho_request_of(call)
    if request is None or not (summary or peer_target):
        latest = await call.read(latest_in, session, tokens)
        return SessionContext(id=session, messages=Message.each(latest, call.workspace))
    await wait_for_own_writes(request, sinan_wait, session)
    if scope:
        await wait_for_scope(request, sinan_wait, scope)
    wanted = session_context.ContextOptions(
        *(session, tokens, summary, peer_target, peer_perspective, limit_to_session),
        *(options, sessions, scope),
    )
    found = await session_context.assemble(request, wanted)
    return SessionContext(
        id=session,
        messages=Message.each(found.messages, call.workspace),
        summary=found.summary,
        peer_representation=found.representation.text,
        peer_card=found.representation.card,
    )


@router.get("/sessions/{session}/summaries")
async def get_summaries(honcho: AnyHonchoCall, session: PathName) -> SessionSummaries:
    await wait_for_own_writes(honcho.request, honcho.wait, session)
    found = await session_context.get_summaries(honcho.request, session)
    return SessionSummaries(id=session, **dict(found))


@router.get("/queue/status")
async def get_queue_status(
    call: AnyCall,
    observer_id: Name | None = None,
    sender_id: Name | None = None,
    session_id: Name | None = None,
    sinan_wait: Wait = DEFAULT_WAIT_SECONDS,
) -> QueueStatus:
    """Standalone, there is never any work."""
    request = honcho_request_of(call)
    if request is None:
        await call.read(lambda reader: None)
        return QueueStatus()
    request = await HonchoCall(call, sinan_wait).after_own_writes(session_id)
    found = await queue_status.measure(request, session_id, observer_id, sender_id)
    each = {name: SessionWork(session_id=name, **dict(w)) for name, w in found.by_session.items()}
    return QueueStatus(**dict(found.total), sessions=each or None)
