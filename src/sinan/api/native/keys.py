from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints

from sinan.access.keys import Key, Rights
from sinan.access.rules import Visibility
from sinan.api import worker_state
from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.fields import MAX_MEMBERS, Name, Page, Paging, Time
from sinan.api.native.base import ONE_LINE, Body, workspace_router
from sinan.api.native.memory_models import StatedScope, scope_of
from sinan.api.native.record_models import Readers
from sinan.api.secrets import screen
from sinan.conversations import api_keys
from sinan.repository.models import Editors
from sinan.store.columns import moment_at

router = workspace_router("keys")

KeyName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=ONE_LINE),
]


class Defaults(Body):
    """What fills in the parts that the key's memory calls leave out."""

    scope: StatedScope | None = None
    visibility: Visibility | None = None
    allowed_groups: Readers | None = None
    editable_by: Editors | None = None


class KeyRequest(Body):
    name: KeyName | None = Field(None, description="To tell it from other keys. It grants nothing.")
    peer: Name | None = Field(None, description="With none, the key is a workspace key.")
    speaks_for: list[Name] = Field([], max_length=MAX_MEMBERS)
    create_sessions: bool = False
    require_audience: Name | None = Field(None, description="The peer that the key answers as.")
    defaults: Defaults = Defaults()
    expires_at: Time | None = None
    read_only: bool = Field(False, description="Every change is refused with 403.")

    def rights(self) -> Rights:
        defaults = self.defaults.model_dump(exclude_none=True)
        if (scope := scope_of(self.defaults.scope)) is not None:
            defaults["scope"] = scope.text
        return Rights(
            peer=self.peer,
            speaks_for=tuple(self.speaks_for),
            create_sessions=self.create_sessions,
            require_audience=self.require_audience,
            defaults=defaults,
            expires_at=self.expires_at,
            read_only=self.read_only,
        )


class NewKey(BaseModel):
    id: str
    key: str = Field(description="Shown this once: only its hash is stored.")


class StoredKey(KeyRequest, extra="ignore"):
    id: str
    created_at: datetime

    @classmethod
    def of(cls, key: Key, **rest: Any) -> Self:
        return cls(
            id=key.id, name=key.name, created_at=key.created_at, **asdict(key.rights), **rest
        )


class KeyInfo(StoredKey):
    last_used_at: datetime | None = Field(
        None, description="To within a minute. Null if no use is on record."
    )


@router.post("/keys", status_code=201)
async def create_key(call: AnyWriteCall, body: KeyRequest) -> NewKey:
    """Creates the peer too, and under the admin key the workspace."""
    body, _ = await screen(call, body)
    key_id, secret = await call.create(api_keys.create_key, body.rights(), body.name)
    return NewKey(id=key_id, key=secret)


@router.get("/keys")
async def list_keys(call: AnyCall, paging: Paging) -> Page[KeyInfo]:
    found = await call.read(api_keys.list_keys, paging)
    ids = [key.id for key in found.items]
    by_worker = await worker_state.from_all(call.services, worker_state.key_uses, ids)

    def shown(key: Key) -> KeyInfo:
        seen = (moment_at(uses[key.id]) for uses in by_worker.values() if key.id in uses)
        last = max(filter(None, (key.last_used_at, *seen)), default=None)
        return KeyInfo.of(key, last_used_at=last)

    return Page[KeyInfo].of(found, shown)


@router.delete("/keys/{key}", status_code=204)
async def revoke_key(call: AnyWriteCall, key: str) -> None:
    await call.write(api_keys.revoke_key, key)
