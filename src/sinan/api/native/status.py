from pydantic import BaseModel, Field

from sinan.api import worker_state
from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.native.base import workspace_router
from sinan.conversations import workspace_stats
from sinan.events import webhooks
from sinan.honcho import backlog
from sinan.learning import progress
from sinan.repository import llm_queue
from sinan.search.embedder import State

router = workspace_router("operating")


class Pending(BaseModel):
    embeddings: int = Field(description="Records that are so far found by keyword only.")
    erasures: int = Field(
        description="Deleted records that are not yet removed and scrubbed from the files."
    )
    honcho: int = Field(description="Unsent messages and unfinished purges.")
    index: int = Field(
        description="Records that wait to be indexed again, for a new release or a new name."
    )
    webhooks: int = Field(description="Events that wait to be posted.")
    llm: int = Field(description="Memories with open questions, and messages to learn from.")


class Counts(BaseModel):
    peers: int
    sessions: int
    messages: int
    memories: int
    documents: int


class Parked(BaseModel):
    cause: str
    messages: int


class Forwarding(BaseModel):
    unsent: int
    purges: int
    parked: list[Parked] = Field(description="Messages that Honcho refuses. They are not pending.")


class Embedding(BaseModel):
    model: str
    state: State
    changed: bool = Field(description="Whether it replaced another model when this server started.")


class Entailment(BaseModel):
    model: str
    state: State


class Llm(BaseModel):
    model: str
    state: State = Field(description="`ready` once it has passed its test questions.")
    tokens_today: int = Field(description="What this workspace has used since midnight UTC.")
    daily_tokens: int


class Status(BaseModel):
    health: str = Field(description="`ok`, or one line on what is wrong.")
    pending: Pending
    counts: Counts
    failed_deliveries: int = Field(description="Events that a webhook did not take.")
    disabled_webhooks: int = Field(description="Webhooks that answered 410, and are sent nothing.")
    honcho: Forwarding | None = Field(description="Null when standalone.")
    honcho_problem: str | None = Field(
        None,
        description="What holds forwarding up. Messages are kept meanwhile, and Sinan retries.",
    )
    embedder: Embedding | None = Field(description="Null when models are off.")
    entailer: Entailment | None = Field(description="Null when verify uses no model.")
    llm: Llm | None = Field(description="Null when no LLM is set.")


class Retried(BaseModel):
    messages: int


@router.get("/status")
async def get_status(call: AnyCall) -> Status:
    counted = await call.read(workspace_stats.count)
    unposted, failed = await call.read(webhooks.backlog)
    workspace_id = await call.read(lambda reader: reader.workspace_id)
    problem = await worker_state.first(call.services, worker_state.problem, workspace_id)
    honcho, held_up, behind = None, None, await call.read(backlog.measure)
    if call.services.forwarder:
        held_up = await worker_state.first(
            call.services, worker_state.forwarding_problem, workspace_id
        )
        parked = [Parked(cause=cause, messages=count) for cause, count in behind.parked.items()]
        honcho = Forwarding(unsent=behind.unsent, purges=behind.purges, parked=parked)
        if parked and not problem:
            problem = f"Honcho refused {sum(behind.parked.values())} message(s), which are parked."
    elif behind.purges and not problem:
        problem = (
            f"{behind.purges} purge(s) are waiting, but honcho.url is not set. "
            "Honcho keeps what was withdrawn until it is set again."
        )
    embedder, unembedded = None, 0
    if call.services.index.embedder:
        report = await call.read(call.services.index.embedder.report)
        embedder = Embedding(
            model=report.model, state=report.state, changed=report.replaced_another
        )
        problem, unembedded = problem or report.problem, report.pending
    entailment = None
    if entailer := call.services.entailer:
        entailment = Entailment(model=entailer.settings.entailer, state=entailer.state)
        problem = problem or entailer.problem
    llm, unjudged = None, 0
    if judge := call.services.judge:
        unjudged = await call.read(lambda r: llm_queue.pending(r.db, r.workspace_id))
        unjudged += await call.read(progress.pending)
        spent = await call.read(lambda r: llm_queue.spent_today(r.db, r.workspace_id))
        model, budget = judge.settings.model or "", judge.settings.daily_tokens
        llm = Llm(model=model, state=judge.state, tokens_today=spent, daily_tokens=budget)
        problem = problem or judge.problem
        if spent >= budget and not problem:
            problem = "Today's llm.daily_tokens are used up. Sinan goes on without the LLM."
    elif await call.read(lambda reader: reader.settings.learns):
        problem = problem or f"The setting `learning` is on. {progress.NO_LLM}"
    return Status(
        health=problem or "ok",
        pending=Pending(
            embeddings=unembedded,
            index=counted.stale,
            webhooks=unposted,
            llm=unjudged,
            erasures=counted.unscrubbed,
            honcho=behind.purges + (honcho.unsent if honcho else 0),
        ),
        counts=Counts(
            peers=counted.peers,
            sessions=counted.sessions,
            messages=counted.messages,
            memories=counted.memories,
            documents=counted.documents,
        ),
        failed_deliveries=failed,
        disabled_webhooks=await call.read(webhooks.count_disabled),
        honcho=honcho,
        honcho_problem=held_up,
        embedder=embedder,
        entailer=entailment,
        llm=llm,
    )


@router.post("/honcho/retry")
async def retry_parked(call: AnyWriteCall) -> Retried:
    """Puts the parked messages back in the queue for Honcho."""
    return Retried(messages=await call.write(backlog.retry_parked))
