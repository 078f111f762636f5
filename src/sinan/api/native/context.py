from dataclasses import asdict
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from sinan.access.read_policy import Reason
from sinan.api.calls import AnyCall, Call
from sinan.api.fields import Name, QueryText
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memory_models import About, StatedScope, scope_of
from sinan.context import blocks, builder, honcho_fetch, plan
from sinan.context.blocks import BlockType
from sinan.context.honcho_fetch import FetchResult, FetchTargets
from sinan.conversations.messages import MAX_CONTEXT_TOKENS
from sinan.events.backlog import Needs
from sinan.events.reads import Traces
from sinan.repository.reader import Reader
from sinan.repository.settings import MAX_DIGEST_LIMIT
from sinan.text.sanitise import sanitise

router = workspace_router("routing")

_DERIVED_SECONDS = 1.5
_CHAT_SECONDS = 30


class Question(Body):
    query: QueryText
    audience: Name | None = Field(None, description="The session where the answer will be said.")


class RouteRequest(Question):
    limit: int = Field(10, ge=1, le=100, description="The most sessions, and the most peers.")


class Lead(BaseModel):
    id: str
    score: float
    records: int = Field(description="How many of the best matches are here.")
    entities: list[str] = Field(description="Which of the query's entities come up here.")
    last_at: datetime


class Route(BaseModel):
    entities: list[str]
    sessions: list[Lead]
    peers: list[Lead]


class ContextRequest(Question):
    tokens: int = Field(2000, ge=1, le=MAX_CONTEXT_TOKENS, description="Bounds `text`.")
    limit: int | None = Field(None, ge=1, le=MAX_DIGEST_LIMIT, description="The most memories.")
    scope: StatedScope | None = None
    conversation: str | None = Field(
        None, max_length=512, description="Any name. Each conversation is told a correction once."
    )
    about: About | None = Field(
        None,
        description="Whose profile it brings. By default, in a closed audience of two, the other "
        "member, and otherwise the caller. If stated, memories about other peers are left out.",
    )
    profile: bool = Field(True, description="False leaves out the profile.")
    derived: bool = Field(True, description="False leaves out Honcho's summaries and portraits.")
    chat: bool = Field(
        False, description="Adds Honcho's answer to the query, which costs LLM calls."
    )
    deadline: float | None = Field(
        None,
        gt=0,
        le=120,
        description="Seconds to wait for Honcho: by default 1.5, or 30 with chat.",
    )


class Block(BaseModel):
    """The fields from `access` on are null for what is not a record."""

    id: str
    type: BlockType
    text: str = Field(description="As it was written, not sanitised.")
    excerpt: bool = Field(description="Whether `text` is only a part of the whole.")
    reason: str = Field(description="Why it is relevant.")
    score: float
    updated_by: str | None = Field(
        description="A later record that replaces it, or may. That one is served ahead of it."
    )
    in_profile: bool = Field(False, description="It is part of the profile, which is latest first.")
    access: Reason | None = Field(description="Why the caller may read it.")
    owner_peer: str | None
    author: str | None = Field(None, description="Who wrote the text, if that is not its owner.")
    session: str | None
    created_at: datetime | None
    document: str | None = Field(None, description="The name of the document that it is from.")
    heading: str | None = Field(None, description="With those above it: `Runbook > Retries`.")

    @classmethod
    def of(cls, block: blocks.Block) -> Self:
        record = block.record
        return cls(
            id=block.id,
            type=block.type,
            text=block.text,
            excerpt=block.excerpt,
            reason=sanitise(block.reason).text,
            score=block.score,
            updated_by=block.updated_by,
            in_profile=block.in_profile,
            access=block.access,
            owner_peer=record.owner if record else None,
            author=record.other_author if record else None,
            session=record.session if record else None,
            created_at=record.occurred_at if record else None,
            **(record.citation._asdict() if record and record.citation else {}),
        )


class Context(BaseModel):
    text: str = Field(description="Framed and sanitised, ready for a prompt.")
    blocks: list[Block]
    low_confidence: Block | None = Field(description="With no blocks, the nearest memory.")
    tokens: int
    degraded: list[str] = Field(description="What could not be reached.")
    warnings: list[str]


@router.post("/route")
async def route(call: AnyCall, body: RouteRequest) -> Route:
    """What the query mentions, where that was discussed, and who knows about it."""
    found = await call.heard_in(body.audience).read(
        plan.route, call.services.index, body.query, body.limit
    )
    return Route(
        entities=[mention.name for mention in found.mentions],
        sessions=[Lead(**asdict(lead)) for lead in found.sessions],
        peers=[Lead(**asdict(lead)) for lead in found.peers],
    )


@router.post("/context")
async def get_context(call: AnyCall, body: ContextRequest) -> Context:
    """What the caller may read that bears on the query, from any session, within a budget."""
    request = builder.Request(
        body.query,
        body.tokens,
        body.limit,
        scope_of(body.scope),
        body.conversation,
        body.about,
        body.profile,
    )
    call, services = call.heard_in(body.audience), call.services
    picks = FetchTargets([], {})
    if services.derived and body.derived:
        picks = await call.read(honcho_fetch.choose_targets, services.index, body.query)
    honcho = await _consult(call, body, picks)

    failures = [f"honcho: {failure}" for failure in dict.fromkeys(honcho.failures)]

    traces = Traces()

    def read(reader: Reader) -> Context:
        found = builder.build_context(
            reader, services.index, services.digest_counts, request, honcho.notes, picks.plan
        )
        traces.bookmark = found.bookmark
        return Context(
            text=found.text,
            blocks=[Block.of(block) for block in found.blocks],
            low_confidence=Block.of(found.low_confidence) if found.low_confidence else None,
            tokens=found.tokens,
            degraded=["honcho"] if failures else [],
            warnings=[sanitise(each).text for each in found.warnings + honcho.warnings + failures],
        )

    # After Honcho has answered, so that records are judged as of the answer and not the wait.
    return await call.serve(read, traces, needs=Needs.CORRECTIONS)


async def _consult(call: Call, body: ContextRequest, picks: FetchTargets) -> FetchResult:
    derived = call.services.derived
    if derived is None:
        return FetchResult(failures=["there is no upstream to chat with."] if body.chat else [])
    return await honcho_fetch.fetch(
        derived,
        call.credentials,
        call.workspace,
        body.query,
        picks,
        chat=body.chat and bool(body.query.strip()),
        tokens=body.tokens,
        seconds=body.deadline or (_CHAT_SECONDS if body.chat else _DERIVED_SECONDS),
    )
