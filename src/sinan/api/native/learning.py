from dataclasses import asdict

from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.fields import Name, Time
from sinan.api.native.base import Body, workspace_router
from sinan.learning import backfill
from sinan.learning.progress import progress

router = workspace_router("memory")


class Learning(BaseModel):
    enabled: bool = Field(description="The setting `learning`.")
    waiting: int = Field(description="Messages in the queue.")
    done: int = Field(description="Messages that have been learned from, and never are again.")
    failed: int = Field(description="Messages that were given up. A backfill queues them again.")
    memories: int = Field(description="Learned memories, with those since replaced.")
    tokens_today: int = Field(description="What this workspace has used since midnight UTC.")
    daily_tokens: int | None = Field(description="Null when no LLM is set.")
    blocked_by: str | None = Field(description="Why nothing is being learned, if so.")


class Backfill(Body):
    session: Name | None = None
    peer: Name | None = Field(None, description="Whose messages.")
    since: Time | None = None
    dry_run: bool = False


class Backfilled(BaseModel):
    messages: int
    estimated_tokens: int = Field(description="For reading them. Answers and updates add to it.")
    dry_run: bool


@router.get("/learning")
async def get_learning(call: AnyCall) -> Learning:
    return Learning(**asdict(await call.read(progress, call.services.judge)))


@router.post("/learning/backfill")
async def backfill_learning(call: AnyWriteCall, body: Backfill | None = None) -> Backfilled:
    """Queues the past messages that have not been learned from. New messages go before them."""
    body = body or Backfill()
    chosen = backfill.Selection(body.session, body.peer, body.since)
    past, steps = await call.read(backfill.plan, chosen, dry_run=body.dry_run)
    messages = tokens = 0
    for step in steps:
        found = await call.read(backfill.measure, past, step)
        if found.messages and not body.dry_run:
            found = await call.write(backfill.queue, past, step)
        messages, tokens = messages + found.messages, tokens + found.tokens
    return Backfilled(messages=messages, estimated_tokens=tokens, dry_run=body.dry_run)
