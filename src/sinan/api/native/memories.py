from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.api.calls import AnyCall, Call, IdempotencyKey, attempt_of
from sinan.api.fields import Name, Page, Paging
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memory_models import Memory, NewMemory
from sinan.errors import Invalid, NotFound
from sinan.memory import loading, outcomes, remembering
from sinan.memory.memory import Kind
from sinan.memory.outcomes import Nearby, Outcome
from sinan.memory.upkeep import inspecting
from sinan.memory.upkeep.inspecting import Listing
from sinan.records.idempotency import Attempt
from sinan.store import paging as pages

router = workspace_router("memory")


class MemoryBatch(Body):
    memories: list[NewMemory] = Field(min_length=1, max_length=100)


class Neighbour(BaseModel):
    id: str
    text: str
    owner_peer: str
    scope: str | None
    similarity: float
    conflict: bool = Field(description="It seems to disagree with what was written.")


class Remembered(BaseModel):
    outcome: Outcome
    id: str
    version: int
    superseded: list[str]
    retracted: list[str]
    neighbours: list[Neighbour]
    scope_only_matches: list[Neighbour] = Field(description="Kept apart only by their scope.")
    warnings: list[str]


class RememberedBatch(BaseModel):
    items: list[Remembered]


@router.post("/memories")
async def remember(
    call: AnyCall, body: NewMemory, request: Request, idempotency_key: IdempotencyKey = None
) -> Remembered:
    """Stores a conclusion, or strengthens or replaces the caller's own memory of it."""
    return (await _remember(call, [body], attempt_of(call, request, idempotency_key, body)))[0]


@router.post("/memories/batch")
async def remember_batch(
    call: AnyCall, body: MemoryBatch, request: Request, idempotency_key: IdempotencyKey = None
) -> RememberedBatch:
    """As if each were sent in turn, except that if one is refused none is stored."""
    attempt = attempt_of(call, request, idempotency_key, body)
    return RememberedBatch(items=await _remember(call, body.memories, attempt))


async def _listing(
    kind: Kind | None = None,
    owner: Name | None = None,
    include_demoted: bool = False,
    include_retired: bool = False,
) -> Listing:
    return Listing(kind, owner, include_demoted, include_retired)


@router.get("/memories")
async def list_memories(
    call: AnyCall, listing: Annotated[Listing, Depends(_listing)], paging: Paging
) -> Page[Memory]:
    """The current memories that the caller may read, newest first."""
    return await page_of_memories(call, listing, paging)


async def page_of_memories(call: Call, listing: Listing, paging: pages.Paging) -> Page[Memory]:
    def read(db: Connection, caller: Caller) -> Page[Memory]:
        found = inspecting.list_memories(db, caller, call.services.index, listing, paging)
        shown = pages.Page(Memory.each(db, caller, found.items), found.total, paging)
        return Page[Memory].of(shown, lambda memory: memory)

    return await call.read(read)


async def _remember(call: Call, new: list[NewMemory], attempt: Attempt | None) -> list[Remembered]:
    drafts = []
    for position, each in enumerate(new):
        try:
            drafts.append(each.draft())
        except Invalid as error:
            raise Invalid(f"memories[{position}]: {error}") if len(new) > 1 else error from None

    def write(db: Connection, caller: Caller) -> list[Remembered]:
        return _shown(db, caller, remembering.remember(db, caller, drafts, prepared, attempt))

    try:
        prepared = await call.read(remembering.prepare, call.services.index, drafts)
    except NotFound:  # the admin's write makes the workspace; any other cause comes up again
        prepared = remembering.Prepared.of_nothing(drafts)
    return await call.create(write)


def _shown(db: Connection, caller: Caller, results: list[outcomes.Remembered]) -> list[Remembered]:
    ids = {n.record_id for result in results for n in result.neighbours + result.scope_only_matches}
    readable = {m.record.id: m for m in loading.load(db, viewer_of(db, caller), ids)} if ids else {}

    def neighbours(found: list[Nearby]) -> list[Neighbour]:
        return [
            Neighbour(
                id=memory.id,
                text=memory.summary,
                owner_peer=memory.owner,
                scope=memory.scope.text or None,
                similarity=nearby.similarity,
                conflict=nearby.conflict,
            )
            for nearby in found
            if (memory := readable.get(nearby.record_id))
        ]

    return [
        Remembered(
            outcome=result.outcome,
            id=result.id,
            version=result.version,
            superseded=result.superseded,
            retracted=result.retracted,
            neighbours=neighbours(result.neighbours),
            scope_only_matches=neighbours(result.scope_only_matches),
            warnings=result.warnings,
        )
        for result in results
    ]
