from dataclasses import asdict
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from sinan.access import audit
from sinan.api import worker_state
from sinan.api.calls import AnyCall
from sinan.api.fields import Name, Page, Paging, Time
from sinan.api.native.base import workspace_router

router = workspace_router("operating")


class AuditEntry(BaseModel):
    at: datetime
    action: audit.Action
    key_id: str
    actor: str | None = Field(description="The peer that the key acted as.")
    record: str | None
    peer: str | None = Field(description="The record's owner, or the member concerned.")
    detail: dict[str, Any]


@router.get("/audit")
async def read_audit_log(
    call: AnyCall,
    paging: Paging,
    record: Name | None = None,
    peer: Name | None = None,
    since: Time | None = None,
    action: audit.Action | None = None,
) -> Page[AuditEntry]:
    """Oldest first. `peer` matches the actor too."""
    await worker_state.from_all(call.services, worker_state.flush_audit)
    found = await call.read(
        lambda reader: audit.read(reader.db, reader.caller, paging, record, peer, since, action)
    )
    return Page[AuditEntry].of(found, lambda entry: AuditEntry(**asdict(entry)))
