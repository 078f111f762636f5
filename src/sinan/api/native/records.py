from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Reason
from sinan.api.calls import AnyCall
from sinan.api.fields import Name
from sinan.api.native.base import workspace_router
from sinan.api.native.memory_models import Memory
from sinan.api.native.record_models import AccessRule, Record
from sinan.memory import loading
from sinan.records import erasing, reading, sharing
from sinan.records.record import Record as Stored
from sinan.records.record import RecordType

router = workspace_router("records")

Sources = Annotated[list[str], Field(description="The readable records that it was made from.")]


class MessageRecord(Record):
    type: Literal[RecordType.MESSAGE]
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


def _describe(db: Connection, caller: Caller, record: Stored) -> MessageRecord | MemoryRecord:
    sources = reading.source_ids(db, caller, record)
    if record.type is RecordType.MESSAGE:
        return MessageRecord.showing(db, record, metadata=record.metadata, sources=sources)
    memories = loading.get_each(db, caller, [record.public_id])
    return MemoryRecord.each(db, caller, memories, [{"sources": sources}])[0]


@router.get("/records/{record}")
async def get_record(
    call: AnyCall, record: str
) -> Annotated[MessageRecord | MemoryRecord, Field(discriminator="type")]:
    def read(db: Connection, caller: Caller) -> tuple[MessageRecord | MemoryRecord, list[Stored]]:
        found = reading.get(db, caller, record)
        return _describe(db, caller, found), [found]

    return await call.serve(read)


@router.delete("/records/{record}", status_code=204)
async def delete_record(call: AnyCall, record: str) -> None:
    """Erases it for good, with its history and what was made from it."""
    await call.write(erasing.erase_record, record)


@router.put("/records/{record}/access")
async def set_access(call: AnyCall, record: str, body: AccessRule) -> AccessRule:
    """Replaces the rule. It holds from the very next request."""
    return AccessRule.of(await call.write(sharing.change_access, record, body.sharing()))


@router.get("/records/{record}/access")
async def check_access(call: AnyCall, record: str, peer: Name | None = None) -> Decision:
    reason = await call.read(sharing.explain, record, peer)
    return Decision(allowed=reason.allows, reason=reason)


@router.get("/records/{record}/readers")
async def list_readers(call: AnyCall, record: str) -> ReaderList:
    found = await call.read(sharing.readers, record)
    return ReaderList(items=[Reader(peer=peer, reason=reason) for peer, reason in found.items()])
