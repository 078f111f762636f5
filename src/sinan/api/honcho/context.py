"""What Honcho makes of a session, and how far it has got."""

from typing import Annotated

from fastapi import Query

from sinan.api.calls import AnyCall
from sinan.api.fields import Name, PathName
from sinan.api.honcho.derived_models import (
    FocusInQuery,
    QueueStatus,
    SessionContext,
    SessionSummaries,
    SessionWork,
)
from sinan.api.honcho.errands import DEFAULT_WAIT_SECONDS, AnyDesk, Desk, Wait, errand_of
from sinan.api.honcho.models import Message
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.api.trailing import TrailedRouter
from sinan.conversations import messages
from sinan.conversations.messages import MAX_CONTEXT_TOKENS
from sinan.errors import Invalid
from sinan.forwarding.derived import progress, session_context, summaries, waiting

router = TrailedRouter(
    prefix="/v3/workspaces/{workspace}", tags=["derived"], route_class=HonchoRoute
)


@router.get("/sessions/{session}/context")
async def get_session_context(
    call: AnyCall,
    session: PathName,
    focus: FocusInQuery,
    tokens: Annotated[int, Query(ge=0, le=MAX_CONTEXT_TOKENS)] = MAX_CONTEXT_TOKENS,
    summary: bool = True,
    peer_target: Name | None = None,
    peer_perspective: Name | None = None,
    limit_to_session: bool = False,
    sinan_wait: Wait = DEFAULT_WAIT_SECONDS,
) -> SessionContext:
    if peer_perspective and not peer_target:
        raise Invalid("peer_perspective needs a peer_target.")
    errand = errand_of(call)
    if errand is None or not (summary or peer_target):
        latest = await call.read(messages.latest, session, tokens)
        return SessionContext(id=session, messages=Message.each(latest, call.workspace))
    await waiting.for_own_writes(errand, sinan_wait, session)
    request = session_context.Request(
        session, tokens, summary, peer_target, peer_perspective, limit_to_session, focus
    )
    found = await session_context.assemble(errand, request)
    return SessionContext(
        id=session,
        messages=Message.each(found.messages, call.workspace),
        summary=found.summary,
        peer_representation=found.portrait.representation,
        peer_card=found.portrait.card,
    )


@router.get("/sessions/{session}/summaries")
async def get_summaries(desk: AnyDesk, session: PathName) -> SessionSummaries:
    await waiting.for_own_writes(desk.errand, desk.wait, session)
    return SessionSummaries(id=session, **dict(await summaries.both(desk.errand, session)))


@router.get("/queue/status")
async def get_queue_status(
    call: AnyCall,
    observer_id: Name | None = None,
    sender_id: Name | None = None,
    session_id: Name | None = None,
    sinan_wait: Wait = DEFAULT_WAIT_SECONDS,
) -> QueueStatus:
    """Standalone, there is never any work."""
    errand = errand_of(call)
    if errand is None:
        await call.read(lambda db, caller: None)
        return QueueStatus()
    errand = await Desk(call, sinan_wait).caught_up(session_id)
    found = await progress.measure(errand, session_id, observer_id, sender_id)
    each = {name: SessionWork(session_id=name, **dict(w)) for name, w in found.by_session.items()}
    return QueueStatus(**dict(found.total), sessions=each or None)
