"""Reads for looking through a workspace. None of them strengthens a memory or counts as serving."""

from dataclasses import asdict
from itertools import chain
from typing import Annotated, Literal

from fastapi import Depends, Path, Query
from pydantic import BaseModel, Field, StringConstraints

from sinan.access.readers import acting_as
from sinan.api.calls import AnyCall
from sinan.api.fields import Name, Page, Paging
from sinan.api.native.base import ONE_LINE, workspace_router
from sinan.api.native.entities import EntityCount
from sinan.api.native.memory_models import Memory
from sinan.api.native.record_models import Text
from sinan.context import entities
from sinan.memory import reports
from sinan.memory.open_questions import find_open_questions
from sinan.repository.metadata import MAX_NAME_LENGTH
from sinan.repository.models import RecordType
from sinan.repository.reader import Reader
from sinan.search import listing

router = workspace_router("records")

#: A peer's name is an entity too, and may be longer than one that is declared.
Mentioned = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH, pattern=ONE_LINE
    ),
]
_FOR_A_MANAGER = "It takes a workspace key that names no peer and no audience."


class ListedMessage(Text):
    pass


class ListedMemory(Memory):
    type: Literal[RecordType.MEMORY]


class RecordPage(Page[ListedMemory | ListedMessage]):
    pass


class Chain(BaseModel):
    items: list[Memory] = Field(description="Oldest memory first, each with its versions in order.")


class Holder(BaseModel):
    id: str
    records: int = Field(description="How many of its readable records mention the entity.")


class Knowledge(EntityCount):
    peers: list[Holder] = Field(description="The 20 who wrote most about it.")
    sessions: list[Holder] = Field(description="The 20 with the most messages about it.")


class WholeKnowledge(EntityCount):
    peers: list[Holder] = Field(description="All who wrote about it.")
    sessions: list[Holder] = Field(description="All with messages about it.")
    readers: list[Holder] | None = Field(
        description="If asked for: each peer that may read any of these records, and how many."
    )


class OpenQuestion(BaseModel):
    later: Memory
    earlier: list[Memory] = Field(description="What it may replace. Answer with `settle`.")


class OpenQuestions(BaseModel):
    items: list[OpenQuestion] = Field(description="The latest 50.")
    total: int
    examined: int = Field(description="How many memories were looked at, from the newest back.")


class Dispute(BaseModel):
    earlier: Memory
    later: Memory


class Disputes(BaseModel):
    items: list[Dispute] = Field(description="The latest 50. Repeats of one give way to others.")
    total: int
    examined: int = Field(description="How many memories were looked at, from the newest back.")


async def _selection(
    type_: Annotated[RecordType | None, Query(alias="type")] = None,
    owner: Name | None = None,
    session: Annotated[Name | None, Query(description="Only its messages.")] = None,
    entity: Mentioned | None = None,
    include_past: Annotated[
        bool,
        Query(description="Adds superseded, retracted, folded and forgotten memories, and notes."),
    ] = False,
    pinned: Annotated[bool, Query(description="Only pinned memories.")] = False,
) -> listing.Selection:
    return listing.Selection(type_, owner, session, entity, include_past, pinned)


@router.get("/records")
async def list_records(
    call: AnyCall, selection: Annotated[listing.Selection, Depends(_selection)], paging: Paging
) -> RecordPage:
    """The messages and memories that the caller may read, latest first.

    The sections of documents come with `type=document`, or with an `entity`.
    """

    def read(reader: Reader) -> RecordPage:
        found = listing.list_records(reader, call.services.index, selection, paging)
        kept = reader.load_memories([record.id for record in found.items])
        marked = ListedMemory.marked(reader, call.services.index, kept)
        shown = dict(zip([each.record.id for each in kept], marked, strict=True))
        return RecordPage.of(
            found, lambda one: shown.get(one.id) or ListedMessage.showing(reader, one)
        )

    return await call.read(read)


@router.get("/records/{record}/chain")
async def get_chain(call: AnyCall, record: str) -> Chain:
    """What a memory replaced and what replaced it, as far as the caller may read."""
    index = call.services.index
    return await call.read(
        lambda reader: Chain(items=Memory.marked(reader, index, reports.chain_of(reader, record)))
    )


@router.get("/knowledge")
async def list_knowledge(
    call: AnyCall,
    paging: Paging,
    search: Annotated[
        Mentioned | None, Query(description="A part of a name, or a whole alias.")
    ] = None,
) -> Page[Knowledge]:
    """Each entity, with who wrote about it and where."""
    found = await call.read(entities.who_knows, call.services.index, paging, search)
    return Page[Knowledge].of(found, lambda entity: Knowledge(**asdict(entity)))


@router.get("/knowledge/{name:path}")
async def get_knowledge(
    call: AnyCall,
    name: Annotated[Mentioned, Path()],
    readers: Annotated[bool, Query(description=_FOR_A_MANAGER)] = False,
    among: Annotated[
        Name | None,
        Query(description=f"Counts among the records that this peer may read. {_FOR_A_MANAGER}"),
    ] = None,
) -> WholeKnowledge:
    """One entity, with everyone who wrote about it. An unknown one has a count of 0."""

    def read(reader: Reader) -> WholeKnowledge:
        index, caller = call.services.index, reader.caller
        counted = Reader(reader.db, acting_as(reader.db, caller, among)) if among else reader
        known = asdict(entities.all_who_know(counted, index, name)) | {"readers": None}
        if readers:
            known["readers"] = map(asdict, entities.who_may_read(caller, counted, index, name))
        counted.rows.confirm()
        return WholeKnowledge(**known)

    return await call.read(read)


@router.get("/questions")
async def list_open_questions(
    call: AnyCall,
    later: Annotated[
        Name | None, Query(description="A memory's id: only its question, however old it is.")
    ] = None,
) -> OpenQuestions:
    """Memories that may replace earlier ones, where nobody has said whether they do."""

    def read(reader: Reader) -> OpenQuestions:
        found, items = find_open_questions(reader, call.services.index, later), []
        for memory, earlier in found.items:
            first, *rest = Memory.marked(reader, call.services.index, [memory, *earlier])
            items.append(OpenQuestion(later=first, earlier=rest))
        return OpenQuestions(items=items, total=found.total, examined=found.examined)

    return await call.read(read)


@router.get("/disputes")
async def list_disputes(call: AnyCall) -> Disputes:
    """Current memories of different authors that disagree under the same scope."""

    def read(reader: Reader) -> Disputes:
        found = reports.find_disputes(reader, call.services.index)
        sides = Memory.marked(reader, call.services.index, list(chain(*found.pairs)))
        pairs = zip(sides[::2], sides[1::2], strict=True)
        items = [Dispute(earlier=earlier, later=later) for earlier, later in pairs]
        return Disputes(items=items, total=found.total, examined=found.examined)

    return await call.read(read)
