from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, Field

from sinan.api import secrets
from sinan.api.calls import (
    AnyCall,
    AnyWriteCall,
    Call,
    IdempotencyKey,
    IfMatch,
    WriteCall,
    attempt_of,
)
from sinan.api.fields import Name, Page, Paging
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memory_models import Memory, NewMemory, OneOrMoreIds, SeenVersions
from sinan.errors import Invalid, NotFound, SinanError
from sinan.events import duplicate_candidates
from sinan.memory import corrections, drafts, reports
from sinan.memory import remember as remembering
from sinan.memory.drafts import Nearby, Outcome, require_versions
from sinan.memory.reports import Listing
from sinan.memory.updates import Updates
from sinan.repository import idempotency
from sinan.repository.idempotency import Attempt
from sinan.repository.models import Kind, State
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.repository.writer import Writer
from sinan.search.view import Index
from sinan.store import paging as pages

router = workspace_router("memory")


class MemoryBatch(Body):
    memories: list[NewMemory] = Field(min_length=1, max_length=100)


class Neighbour(BaseModel):
    id: str
    text: str
    owner_peer: str
    author: str | None = Field(None, description="Who wrote the text, if that is not its owner.")
    scope: str | None
    similarity: float
    conflict: bool = Field(description="It seems to disagree with what was written.")


class Earlier(BaseModel):
    id: str
    text: str
    owner_peer: str
    author: str | None = Field(None, description="Who wrote the text, if that is not its owner.")
    occurred_at: datetime


class Remembered(BaseModel):
    outcome: Outcome
    id: str
    version: int
    superseded: list[str]
    retracted: list[str]
    neighbours: list[Neighbour]
    scope_only_matches: list[Neighbour] = Field(description="Kept apart only by their scope.")
    may_replace: list[Earlier] = Field(
        description="Earlier memories that it may put out of date. Answer with `settle`."
    )
    warnings: list[str]


class RememberedBatch(BaseModel):
    items: list[Remembered]


class SettleRequest(Body):
    replaces: OneOrMoreIds = Field(description="What it puts out of date. The others stand.")
    if_versions: SeenVersions | None = None


class SettledMemory(BaseModel):
    id: str
    superseded: list[str]
    updated: list[str] = Field(description="Teammates' memories, now served as updated by it.")
    warnings: list[str]


class RestoreRequest(Body):
    version: int | None = Field(None, ge=1, description="By default, the one before the latest.")
    keep_successor: bool = Field(False, description="What replaced it stays current beside it.")


class RestoredMemory(BaseModel):
    id: str
    version: int
    undone: State = Field(description="The state that the memory, or that version, was in.")
    superseded: list[str] = Field(description="What stood in its place, and no longer holds.")


@router.post("/memories")
async def remember(
    call: AnyWriteCall, body: NewMemory, request: Request, idempotency_key: IdempotencyKey = None
) -> Remembered:
    """Stores a conclusion, or strengthens or replaces the caller's own memory of it."""
    return (await _remember(call, [body], attempt_of(call, request, idempotency_key, body)))[0]


@router.post("/memories/batch")
async def remember_batch(
    call: AnyWriteCall, body: MemoryBatch, request: Request, idempotency_key: IdempotencyKey = None
) -> RememberedBatch:
    """As if each were sent in turn, except that if one is refused none is stored."""
    attempt = attempt_of(call, request, idempotency_key, body)
    return RememberedBatch(items=await _remember(call, body.memories, attempt))


@router.post("/memories/{memory}/settle")
async def settle_memory(call: AnyWriteCall, memory: str, body: SettleRequest) -> SettledMemory:
    """Says which earlier memories one of the caller's replaces, in answer to `may_replace`."""

    def write(writer: Writer) -> corrections.Settled:
        require_versions(writer, body.if_versions or {})
        return corrections.settle(writer, memory, body.replaces)

    return SettledMemory(**asdict(await call.write(write)))


@router.post("/memories/{memory}/restore")
async def restore_memory(
    call: AnyWriteCall,
    memory: str,
    request: Request,
    body: RestoreRequest | None = None,
    if_match: IfMatch = None,
    idempotency_key: IdempotencyKey = None,
) -> RestoredMemory:
    """Undoes the retraction, replacement, override or folding of a memory."""
    asked = body or RestoreRequest()
    attempt = attempt_of(call, request, idempotency_key, asked)

    def write(writer: Writer) -> corrections.Restored:
        def restore() -> list[corrections.Restored]:
            return [
                corrections.restore(writer, memory, asked.version, asked.keep_successor, if_match)
            ]

        return idempotency.once(writer.db, writer.caller, attempt, corrections.Restored, restore)[0]

    return RestoredMemory(**asdict(await call.write(write)))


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
    def read(reader: Reader) -> Page[Memory]:
        found = reports.list_memories(reader, call.services.index, listing, paging)
        shown = Memory.marked(reader, call.services.index, found.items)
        return Page[Memory].of(pages.Page(shown, found.total, paging), lambda memory: memory)

    return await call.read(read)


async def _remember(
    call: WriteCall, new: list[NewMemory], attempt: Attempt | None
) -> list[Remembered]:
    offered, warnings = [], []
    for position, each in enumerate(new):
        try:
            screened, found = await secrets.screen(call, each)
            offered.append(screened.draft())
            warnings.append(found)
        except Invalid as error:
            raise Invalid(f"memories[{position}]: {error}") if len(new) > 1 else error from None
    answers = await remember_drafts(call, offered, attempt)
    for answer, found in zip(answers, warnings, strict=True):
        answer.warnings[:0] = found
    return answers


async def remember_drafts(
    call: WriteCall,
    offered: list[drafts.Draft],
    attempt: Attempt | None,
    first: Callable[[Writer], None] = lambda writer: None,
) -> list[Remembered]:
    """`first` runs in the same commit."""
    index = call.services.index

    def write(writer: Writer) -> list[Remembered]:
        first(writer)
        return _shown(writer, remembering.remember(writer, offered, prepared, attempt))

    def prepare(reader: Reader) -> remembering.Prepared:
        find_similar = partial(duplicate_candidates.find, reader, index)
        return remembering.prepare(reader, index, offered, find_similar)

    try:
        prepared = await call.read(prepare)
    except NotFound:  # the admin's write makes the workspace; any other cause comes up again
        prepared = remembering.Prepared.of_nothing(offered)
    answers = await call.create(write)
    with suppress(SinanError):  # the write is stored, and must be acknowledged
        await call.read(_offer, index, answers)
    return answers


def _offer(reader: Reader, index: Index, answers: list[Remembered]) -> None:
    """After the commit, so that the memories of a batch, and racing writers, see each other."""
    updates = Updates(index.view(reader, MEMORIES))
    written = {memory.id: memory for memory in reader.find_memories(a.id for a in answers)}
    for answer in (each for each in answers if each.id in written):
        answer.may_replace = [
            Earlier(
                id=memory.id,
                text=memory.summary,
                owner_peer=memory.owner,
                author=memory.record.other_author,
                occurred_at=memory.record.occurred_at,
            )
            for memory in updates.to_offer(written[answer.id])
        ]


def _shown(reader: Reader, results: list[drafts.Remembered]) -> list[Remembered]:
    ids = {n.record_id for result in results for n in result.neighbours + result.scope_only_matches}
    readable = {m.record.id: m for m in reader.load_memories(ids)}

    def neighbours(found: list[Nearby]) -> list[Neighbour]:
        return [
            Neighbour(
                id=memory.id,
                text=memory.summary,
                owner_peer=memory.owner,
                author=memory.record.other_author,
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
            may_replace=[],
            warnings=result.warnings,
        )
        for result in results
    ]
