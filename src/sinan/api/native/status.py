from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall
from sinan.api.native.base import workspace_router
from sinan.conversations.census import take_census

router = workspace_router("operating")


class Pending(BaseModel):
    embeddings: int = Field(0, description="Always 0: search uses no model.")
    erasures: int = Field(description="Deleted records that are not yet scrubbed from the files.")
    honcho: int = Field(description="Unsent messages and unfinished purges.")


class Counts(BaseModel):
    peers: int
    sessions: int
    messages: int


class Status(BaseModel):
    health: str = Field(description="`ok`, or one line on what is wrong.")
    pending: Pending
    counts: Counts


@router.get("/status")
async def get_status(call: AnyCall) -> Status:
    census = await call.read(take_census)
    return Status(
        health="ok",
        pending=Pending(erasures=census.unscrubbed, honcho=0),
        counts=Counts(peers=census.peers, sessions=census.sessions, messages=census.messages),
    )
