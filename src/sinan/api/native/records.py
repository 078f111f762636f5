from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from sinan.access import readers
from sinan.access.read_policy import Reason
from sinan.access.write_policy import owns
from sinan.api.calls import ETAG, WARNING, AnyCall, AnyWriteCall, Call, IfMatch
from sinan.api.fields import Name
from sinan.api.native.base import workspace_router
from sinan.api.native.memory_models import Memory
from sinan.api.native.record_models import AccessRule, Lineage, Text
from sinan.errors import Forbidden, Invalid
from sinan.memory.updates import Updates
from sinan.repository import reader as repository
from sinan.repository.models import Handle, RecordType
from sinan.repository.visibility_mask import MEMORIES

router = workspace_router("records")

Sources = Annotated[list[str], Field(description="The readable records that it was made from.")]

STILL_READABLE = "Sinan-Still-Readable"
_MOST_IN_HEADER = 100
_STAYING = {
    STILL_READABLE: {
        "description": f"Up to {_MOST_IN_HEADER} related memories that the change did not reach.",
        "schema": {"type": "string"},
    }
}
_SCOPE_DROPPED = (
    "scope_dropped: its scope came from a memory that its new readers may not read. "
    "Supersede it with a stated `scope` if it has premises"
)


class MessageRecord(Text):
    metadata: dict[str, Any]
    sources: Sources


class MemoryRecord(Memory):
    type: Literal[RecordType.MEMORY]
    sources: Sources


class Decision(BaseModel):
    allowed: bool
    reason: Reason


class Reader(BaseModel):
    peer: str
    reason: Reason


class ReaderList(BaseModel):
    items: list[Reader]
    groups: list[str] = Field(description="Their members read it too. Only a manager is told who.")


@router.get("/records/{record}", responses=ETAG)
async def get_record(
    call: AnyCall, record: str
) -> Annotated[MessageRecord | MemoryRecord, Field(discriminator="type")]:
    def read(reader: repository.Reader) -> MessageRecord | MemoryRecord:
        found = reader.get(record)
        call.response.headers["ETag"] = reader.tag_of(Handle.of(found))
        sources = list(dict.fromkeys(each.public_id for each in reader.sources_of(found)))
        if found.type is not RecordType.MEMORY:
            metadata = {} if found.citation else found.metadata
            return MessageRecord.showing(reader, found, metadata=metadata, sources=sources)
        (memory,) = reader.load_memories([found.id])
        later = Updates(call.services.index.view(reader, MEMORIES)).id_for(memory)
        extra = {"updated_by": later} | ({} if memory.is_learned else {"sources": sources})
        return MemoryRecord.each(reader, [memory], [extra])[0]

    return await call.serve(read)


@router.delete("/records/{record}", status_code=204, responses={204: {"headers": _STAYING}})
async def delete_record(
    call: AnyWriteCall, record: str, lineage: Lineage = False, if_match: IfMatch = None
) -> None:
    """Erases it for good, with its history, its merged duplicates and what was made from it."""
    staying = await call.write(
        lambda writer: writer.erase(writer.handle(record), lineage=lineage, if_match=if_match)
    )
    _tell_of(call, staying)


@router.put(
    "/records/{record}/access", responses={200: {"headers": ETAG[200]["headers"] | _STAYING}}
)
async def set_access(
    call: AnyWriteCall,
    record: str,
    body: AccessRule,
    lineage: Lineage = False,
    if_match: IfMatch = None,
) -> AccessRule:
    """Replaces the rule. It holds from the very next request. A lineage only narrows."""
    done = await call.write(
        lambda writer: writer.change_access(
            record, body.sharing(), lineage=lineage, if_match=if_match
        )
    )
    call.response.headers["ETag"] = done.etag
    _tell_of(call, done.still_readable)
    if done.lost_scope:
        call.response.headers[WARNING] = _SCOPE_DROPPED
    return AccessRule.of(done.sharing)


def _tell_of(call: Call, still_readable: list[str]) -> None:
    if still_readable:
        call.response.headers[STILL_READABLE] = ", ".join(still_readable[:_MOST_IN_HEADER])


@router.get("/records/{record}/access")
async def check_access(call: AnyCall, record: str, peer: Name | None = None) -> Decision:
    def read(reader: repository.Reader) -> Reason:
        own, asked = _own(reader, record, "ask who reads it"), peer or reader.caller.peer
        if asked is None:
            raise Invalid("Say whose access to explain, with the query parameter `peer`.")
        return readers.explain(reader.db, reader.caller, own.rule, own.author_id, asked)

    reason = await call.read(read)
    return Decision(allowed=reason.allows, reason=reason)


@router.get("/records/{record}/readers")
async def list_readers(call: AnyCall, record: str) -> ReaderList:
    def read(reader: repository.Reader) -> ReaderList:
        own = _own(reader, record, "list its readers")
        found = readers.readers(reader.db, reader.caller, own.rule, own.author_id)
        groups = () if reader.caller.is_manager else reader.sharing_of(own.rule).allowed_groups
        items = [Reader(peer=peer, reason=reason) for peer, reason in found.items()]
        return ReaderList(items=items, groups=list(groups))

    return await call.read(read)


def _own(reader: repository.Reader, public_id: str, action: str) -> Handle:
    handle = reader.handle(public_id)
    if not owns(reader.caller, handle.owner):
        raise Forbidden(f"Only a record's owner or a workspace key may {action}.")
    return handle
