from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.native.base import workspace_router
from sinan.conversations import workspace_stats
from sinan.events import webhooks
from sinan.honcho import backlog
from sinan.search.embedder import State

router = workspace_router("operating")


class Pending(BaseModel):
    embeddings: int = Field(description="Records that are so far found by keyword only.")
    erasures: int = Field(description="Deleted records that are not yet scrubbed from the files.")
    honcho: int = Field(description="Unsent messages and unfinished purges.")
    webhooks: int = Field(description="Events that wait to be posted.")


class Counts(BaseModel):
    peers: int
    sessions: int
    messages: int
    memories: int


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


class Status(BaseModel):
    health: str = Field(description="`ok`, or one line on what is wrong.")
    pending: Pending
    counts: Counts
    failed_deliveries: int = Field(description="Events that a webhook did not take.")
    honcho: Forwarding | None = Field(description="Null when standalone.")
    embedder: Embedding | None = Field(description="Null when models are off.")
    entailer: Entailment | None = Field(description="Null when verify uses no model.")


class Retried(BaseModel):
    messages: int


@router.get("/status")
async def get_status(call: AnyCall) -> Status:
    counted = await call.read(workspace_stats.count)
    unposted, failed = await call.read(webhooks.backlog)
    problem, honcho = None, None
    if forwarder := call.services.forwarder:
        problem = await forwarder.problem(await call.read(lambda reader: reader.workspace_id))
        behind = await call.read(backlog.measure)
        parked = [Parked(cause=cause, messages=count) for cause, count in behind.parked.items()]
        honcho = Forwarding(unsent=behind.unsent, purges=behind.purges, parked=parked)
        if parked and not problem:
            problem = f"Honcho refused {sum(behind.parked.values())} message(s), which are parked."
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
    return Status(
        health=problem or "ok",
        pending=Pending(
            embeddings=unembedded,
            webhooks=unposted,
            erasures=counted.unscrubbed,
            honcho=honcho.unsent + honcho.purges if honcho else 0,
        ),
        counts=Counts(
            peers=counted.peers,
            sessions=counted.sessions,
            messages=counted.messages,
            memories=counted.memories,
        ),
        failed_deliveries=failed,
        honcho=honcho,
        embedder=embedder,
        entailer=entailment,
    )


@router.post("/honcho/retry")
async def retry_parked(call: AnyWriteCall) -> Retried:
    """Puts the parked messages back in the queue for Honcho."""
    return Retried(messages=await call.write(backlog.retry_parked))
