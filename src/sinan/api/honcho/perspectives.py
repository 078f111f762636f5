"""Routes for one peer's perspective: chat, representations, cards, dreams and conclusions."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from starlette.types import Send

from sinan.api.calls import AuditedRouter
from sinan.api.fields import Name, Page, Paging, PathName
from sinan.api.honcho.derived_models import (
    AnyHonchoCall,
    AnyHonchoWrite,
    Card,
    CardUpdate,
    ChatAnswer,
    ChatRequest,
    ConclusionBatch,
    ConclusionSearch,
    DreamRequest,
    HonchoCall,
    OptionsInQuery,
    PeerContext,
    Representation,
    RepresentationRequest,
)
from sinan.api.honcho.models import HonchoRoute, Listing
from sinan.api.secrets import screen
from sinan.errors import SinanError
from sinan.honcho.client import NewConclusion
from sinan.honcho.derived import chat, conclusions
from sinan.honcho.derived.client import Conclusion, Question, RepresentationOptions
from sinan.honcho.derived.conclusions import single_id
from sinan.honcho.derived.honcho_request import wait_for_own_writes
from sinan.honcho.derived.peer_representations import fetch_representation
from sinan.honcho.derived.upstream_scope import RequestedScope


class ChatStream(StreamingResponse):
    """A chat answer as Honcho's server-sent events.

    A stream that fails ends with an `error` event and a broken connection, since Honcho's SDK takes
    any stream that closes cleanly for a whole answer.
    """

    def __init__(self, first: str, rest: AsyncGenerator[str, None]) -> None:
        super().__init__(rest, media_type="text/event-stream")
        self._first, self._rest = first, rest

    async def stream_response(self, send: Send) -> None:
        async def emit(*, more: bool = True, **event: object) -> None:
            body = f"data: {json.dumps(event)}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": more})

        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await emit(delta={"content": self._first}, done=False)
            try:
                async for piece in self._rest:
                    await emit(delta={"content": piece}, done=False)
            except SinanError as error:
                await emit(error=str(error), done=False)
            else:
                await emit(done=True, more=False)


router = APIRouter(prefix="/v3/workspaces/{workspace}", tags=["derived"], route_class=HonchoRoute)


_ANSWER = {
    "description": (
        "With `stream`, server-sent events whose data is `{delta: {content}, done}`. The last has "
        "`done: true`, or else `error`."
    ),
    "content": {"text/event-stream": {"schema": {"type": "string"}}},
}


@router.post("/peers/{peer}/chat", response_model=ChatAnswer, responses={200: _ANSWER})
async def chat_as_peer(
    honcho: AnyHonchoCall, peer: PathName, body: ChatRequest
) -> ChatAnswer | ChatStream:
    requested = RequestedScope(peer, body.session_id, body.only(), scopes=body.scope)
    return await _chat(honcho, requested, body)


@router.post("/chat", response_model=ChatAnswer, responses={200: _ANSWER})
async def chat_as_workspace(honcho: AnyHonchoCall, body: ChatRequest) -> ChatAnswer | ChatStream:
    """From every perspective at once, if the upstream has this operation."""
    only = body.only()
    requested = RequestedScope(None, body.session_id, only, scopes=body.scope, whole_workspace=True)
    return await _chat(honcho, requested, body)


async def _chat(
    honcho: HonchoCall, requested: RequestedScope, body: ChatRequest
) -> ChatAnswer | ChatStream:
    question = Question.model_validate(body, from_attributes=True)
    request = await honcho.after_own_writes(body.session_id, body.scope)
    if not body.stream:
        return ChatAnswer(content=await chat.whole_answer(request, requested, question))
    pieces = chat.answer(request, requested, question, stream=True)
    return ChatStream(await anext(pieces), pieces)  # so that an early failure has a status


@router.post("/peers/{peer}/representation")
async def get_representation(
    honcho: AnyHonchoCall, peer: PathName, body: RepresentationRequest
) -> Representation:
    only = body.only()
    requested = RequestedScope(
        peer, body.session_id, [body.session_id] if body.session_id else only, scopes=body.scope
    )
    options = RepresentationOptions.model_validate(body, from_attributes=True)
    request = await honcho.after_own_writes(body.session_id, body.scope)
    found = await fetch_representation(request, requested, body.target or peer, options, card=False)
    return Representation(representation=found.text or "")


@router.get("/peers/{peer}/card")
async def get_card(
    honcho: AnyHonchoCall,
    peer: PathName,
    target: Name | None = None,
    session_id: Name | None = None,
) -> Card:
    """`session_id` only names an audience: a card mixes sessions."""
    request, requested = await honcho.after_own_writes(session_id), RequestedScope(peer, session_id)
    found = await fetch_representation(request, requested, target or peer, None, card=True)
    return Card(peer_card=found.card)


@router.put("/peers/{peer}/card")
async def set_card(
    honcho: AnyHonchoWrite, peer: PathName, body: CardUpdate, target: Name | None = None
) -> Card:
    body, _ = await screen(honcho.call, body)
    await honcho.request.write(conclusions.set_card, peer, target or peer, body.peer_card)
    await honcho.after_own_writes()
    return Card(peer_card=body.peer_card)


@router.get("/peers/{peer}/context")
async def get_peer_context(
    honcho: AnyHonchoCall,
    peer: PathName,
    options: OptionsInQuery,
    target: Name | None = None,
    session_id: Name | None = None,
) -> PeerContext:
    """`session_id` only names an audience."""
    if options.include_most_frequent is None:
        options.include_most_frequent = True  # Honcho's default, on this operation alone
    request, target = await honcho.after_own_writes(session_id), target or peer
    found = await fetch_representation(
        request, RequestedScope(peer, session_id), target, options, card=True
    )
    return PeerContext(
        peer_id=peer, target_id=target, representation=found.text, peer_card=found.card
    )


@router.post("/schedule_dream", status_code=204)
async def schedule_dream(honcho: AnyHonchoWrite, body: DreamRequest) -> None:
    request = await honcho.after_own_writes(body.session_id)
    requested = RequestedScope(body.observer, body.session_id)
    observed = body.observed or body.observer
    await chat.dream(request, requested, observed, body.dream_type, rebuild=body.rebuild)


_conclusions = AuditedRouter(prefix="/conclusions", route_class=HonchoRoute)


@_conclusions.post("", status_code=201)
async def create_conclusions(honcho: AnyHonchoWrite, body: ConclusionBatch) -> list[Conclusion]:
    body, _ = await screen(honcho.call, body)
    batch = [NewConclusion(**each.model_dump()) for each in body.conclusions]
    named = {each.session_id for each in batch}
    request = honcho.for_session(named.pop() if len(named) == 1 else None)
    made = await request.write(conclusions.create, batch)
    await wait_for_own_writes(request, honcho.wait)  # as in Honcho, the next list should have them
    return made


@_conclusions.post("/list")
async def list_conclusions(
    honcho: AnyHonchoCall, paging: Paging, body: Listing | None = None
) -> Page[Conclusion]:
    filters = (body.filters if body else None) or {}
    request = await honcho.after_own_writes(single_id(filters, "session_id"))
    return Page[Conclusion].of(await conclusions.page(request, filters, paging), lambda each: each)


@_conclusions.post("/query")
async def query_conclusions(honcho: AnyHonchoCall, body: ConclusionSearch) -> list[Conclusion]:
    filters = body.filters or {}
    request = await honcho.after_own_writes(single_id(filters, "session_id"))
    return await conclusions.nearest(request, filters, body.query, body.top_k, body.distance)


@_conclusions.get("/{conclusion}")
async def get_conclusion(honcho: AnyHonchoCall, conclusion: PathName) -> Conclusion:
    return await conclusions.get(await honcho.after_own_writes(), conclusion)


@_conclusions.delete("/{conclusion}", status_code=204)
async def delete_conclusion(honcho: AnyHonchoWrite, conclusion: PathName) -> None:
    await conclusions.delete(honcho.request, conclusion)
    await honcho.after_own_writes()


router.include_router(_conclusions)
