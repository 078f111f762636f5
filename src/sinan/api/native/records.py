from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Reason
from sinan.access.rules import Sharing, Visibility
from sinan.api.calls import AnyCall
from sinan.api.fields import Name
from sinan.api.native.base import Body, workspace_router
from sinan.records import erasing, reading, rulebook, sharing
from sinan.records.metadata import MAX_NAMED_READERS
from sinan.records.record import RecordType

router = workspace_router("records")

Readers = Annotated[list[Name], Field(max_length=MAX_NAMED_READERS)]


class AccessRule(Body):
    visibility: Visibility
    allowed_peers: Readers = Field([])
    allowed_groups: Readers = Field([])

    @classmethod
    def of(cls, rule: Sharing, **rest: Any) -> Self:
        return cls(
            visibility=rule.visibility,
            allowed_peers=list(rule.allowed_peers),
            allowed_groups=list(rule.allowed_groups),
            **rest,
        )

    def sharing(self) -> Sharing:
        peers, groups = dict.fromkeys(self.allowed_peers), dict.fromkeys(self.allowed_groups)
        return Sharing(self.visibility, tuple(peers), tuple(groups))


class Record(AccessRule, extra="ignore"):
    id: str
    type: RecordType
    text: str
    owner_peer: str
    session: str | None
    created_at: datetime
    entities: list[str]
    metadata: dict[str, Any]
    sources: list[str] = Field(description="The readable records that this one was made from.")


class Decision(BaseModel):
    allowed: bool
    reason: Reason


class Reader(BaseModel):
    peer: str
    reason: Reason


class ReaderList(BaseModel):
    items: list[Reader]


def _describe(db: Connection, caller: Caller, public_id: str) -> Record:
    record = reading.get(db, caller, public_id)
    return Record.of(
        rulebook.sharing_of(db, record.rule.grant),
        id=record.public_id,
        type=record.type,
        text=record.text,
        owner_peer=record.owner,
        session=record.session,
        created_at=record.occurred_at,
        entities=record.entities,
        metadata=record.metadata,
        sources=reading.source_ids(db, caller, record),
    )


@router.get("/records/{record}")
async def get_record(call: AnyCall, record: str) -> Record:
    return await call.read(_describe, record)


@router.delete("/records/{record}", status_code=204)
async def delete_record(call: AnyCall, record: str) -> None:
    """Erases it for good, with its clones."""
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
