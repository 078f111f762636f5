"""What Honcho's LLM makes from one peer's perspective."""

from fastapi import APIRouter

from sinan.api.fields import Name, PathName
from sinan.api.honcho.derived_models import (
    Card,
    CardUpdate,
    ChatAnswer,
    ChatRequest,
    DreamRequest,
    FocusInQuery,
    PeerContext,
    Representation,
    RepresentationRequest,
)
from sinan.api.honcho.errands import AnyDesk
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.api.honcho.streams import ChatStream
from sinan.forwarding.derived import chat, writing
from sinan.forwarding.derived.outlook import Stance
from sinan.forwarding.derived.portraits import portray
from sinan.upstream.derived import Focus, Question

router = APIRouter(prefix="/v3/workspaces/{workspace}", tags=["derived"], route_class=HonchoRoute)


_ANSWER = {
    "description": (
        "With `stream`, server-sent events whose data is `{delta: {content}, done}`. The last has "
        "`done: true`, or else `error`."
    ),
    "content": {"text/event-stream": {"schema": {"type": "string"}}},
}


@router.post("/peers/{peer}/chat", response_model=ChatAnswer, responses={200: _ANSWER})
async def chat_as_peer(desk: AnyDesk, peer: PathName, body: ChatRequest) -> ChatAnswer | ChatStream:
    stance = Stance(peer, body.session_id, body.only())
    question = Question.model_validate(body, from_attributes=True)
    errand = await desk.caught_up(body.session_id)
    if not body.stream:
        return ChatAnswer(content=await chat.whole_answer(errand, stance, question))
    pieces = chat.answer(errand, stance, question, stream=True)
    return ChatStream(await anext(pieces), pieces)  # so that an early failure has a status


@router.post("/peers/{peer}/representation")
async def get_representation(
    desk: AnyDesk, peer: PathName, body: RepresentationRequest
) -> Representation:
    only = body.only()
    stance = Stance(peer, body.session_id, [body.session_id] if body.session_id else only)
    focus = Focus.model_validate(body, from_attributes=True)
    errand = await desk.caught_up(body.session_id)
    found = await portray(errand, stance, body.target or peer, focus, card=False)
    return Representation(representation=found.representation or "")


@router.get("/peers/{peer}/card")
async def get_card(
    desk: AnyDesk, peer: PathName, target: Name | None = None, session_id: Name | None = None
) -> Card:
    """`session_id` only names an audience: a card mixes sessions."""
    errand = await desk.caught_up(session_id)
    found = await portray(errand, Stance(peer, session_id), target or peer, None, card=True)
    return Card(peer_card=found.card)


@router.put("/peers/{peer}/card")
async def set_card(
    desk: AnyDesk, peer: PathName, body: CardUpdate, target: Name | None = None
) -> Card:
    await desk.errand.write(writing.set_card, peer, target or peer, body.peer_card)
    await desk.caught_up()
    return Card(peer_card=body.peer_card)


@router.get("/peers/{peer}/context")
async def get_peer_context(
    desk: AnyDesk,
    peer: PathName,
    focus: FocusInQuery,
    target: Name | None = None,
    session_id: Name | None = None,
) -> PeerContext:
    """`session_id` only names an audience."""
    if focus.include_most_frequent is None:
        focus.include_most_frequent = True  # Honcho's default, on this operation alone
    errand, target = await desk.caught_up(session_id), target or peer
    found = await portray(errand, Stance(peer, session_id), target, focus, card=True)
    return PeerContext(
        peer_id=peer, target_id=target, representation=found.representation, peer_card=found.card
    )


@router.post("/schedule_dream", status_code=204)
async def schedule_dream(desk: AnyDesk, body: DreamRequest) -> None:
    errand, stance = await desk.caught_up(body.session_id), Stance(body.observer, body.session_id)
    observed = body.observed or body.observer
    await chat.dream(errand, stance, observed, body.dream_type, rebuild=body.rebuild)
