from dataclasses import asdict
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from sinan.access.policy import Reason
from sinan.api.calls import AnyCall
from sinan.api.fields import Name, QueryText
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memory_models import StatedScope, scope_of
from sinan.conversations.messages import MAX_CONTEXT_TOKENS
from sinan.memory.settings import MAX_DIGEST_LIMIT
from sinan.records.record import RecordType
from sinan.routing import context, passages, plan

router = workspace_router("routing")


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


class Block(BaseModel):
    id: str
    type: RecordType
    text: str = Field(description="As it was written, not sanitised.")
    excerpt: bool = Field(description="Whether `text` is only a part of the record.")
    reason: str = Field(description="Why it is relevant.")
    access: Reason = Field(description="Why the caller may read it.")
    score: float
    owner_peer: str
    session: str | None
    created_at: datetime

    @classmethod
    def of(cls, block: passages.Block) -> Self:
        record = block.record
        return cls(
            id=record.public_id,
            type=record.type,
            text=block.text,
            excerpt=block.text != record.text,
            reason=block.reason,
            access=block.access,
            score=block.score,
            owner_peer=record.owner,
            session=record.session,
            created_at=record.occurred_at,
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
    request = context.Request(body.query, body.tokens, body.limit, scope_of(body.scope))
    found = await call.heard_in(body.audience).read(
        context.build_context, call.services.index, call.services.tally, request
    )
    return Context(
        text=found.text,
        blocks=[Block.of(block) for block in found.blocks],
        low_confidence=Block.of(found.low_confidence) if found.low_confidence else None,
        tokens=found.tokens,
        degraded=[],
        warnings=found.warnings,
    )
