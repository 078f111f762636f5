"""Routes for Honcho's scopes."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.fields import Metadata, Name, Page, Paging, PathName
from sinan.api.honcho.derived_models import DEFAULT_WAIT_SECONDS, Wait, honcho_request_of
from sinan.api.honcho.models import Body, HonchoRoute, ScopeName, Session
from sinan.api.secrets import screen
from sinan.conversations import scopes
from sinan.conversations.profiles import Profile
from sinan.honcho.derived import scope_status
from sinan.honcho.purge_marks import remove_from_scope_and_purge

router = APIRouter(
    prefix="/v3/workspaces/{workspace}/scopes", tags=["scopes"], route_class=HonchoRoute
)


class ScopeCreate(Body):
    id: ScopeName
    metadata: Metadata | None = None


class ScopeSessions(Body):
    session_ids: list[Name] = Field(min_length=1, max_length=100)


class SessionScope(BaseModel):
    id: str
    metadata: dict[str, Any]
    created_at: datetime

    @classmethod
    def of(cls, scope: Profile) -> Self:
        return cls(id=scope.name, metadata=scope.metadata, created_at=scope.created_at)


class SessionBackfill(BaseModel):
    state: str = Field(description="`pending`, `completed` or `failed`.")
    updated_at: datetime
    docs_copied: int | None


class ScopeStatus(BaseModel):
    backfill_status: dict[str, SessionBackfill]


@router.post("", responses={201: {"model": SessionScope}})
async def get_or_create_scope(
    call: AnyWriteCall, body: ScopeCreate, response: Response
) -> SessionScope:
    body, _ = await screen(call, body)
    scope, created = await call.get_or_create(scopes.get_or_create, body.id, body.metadata)
    response.status_code = 201 if created else 200
    return SessionScope.of(scope)


@router.post("/list")
async def list_scopes(call: AnyCall, paging: Paging) -> Page[SessionScope]:
    return Page[SessionScope].of(await call.read(scopes.list_scopes, paging), SessionScope.of)


@router.get("/{scope}")
async def get_scope(call: AnyCall, scope: PathName) -> SessionScope:
    return SessionScope.of(await call.read(scopes.get, scope))


@router.post("/{scope}/sessions", status_code=204)
async def add_to_scope(call: AnyWriteCall, scope: PathName, body: ScopeSessions) -> None:
    await call.write(scopes.add_sessions, scope, body.session_ids)


@router.delete("/{scope}/sessions/{session}", status_code=204)
async def remove_from_scope(
    call: AnyWriteCall,
    scope: PathName,
    session: PathName,
    purge: Annotated[
        bool, Query(description="Also has Honcho forget that the scope observed it.")
    ] = False,
) -> None:
    await call.write(
        remove_from_scope_and_purge if purge else scopes.remove_session, scope, session
    )


@router.post("/{scope}/sessions/list")
async def list_sessions_of_scope(call: AnyCall, scope: PathName, paging: Paging) -> Page[Session]:
    found = await call.read(scopes.list_sessions, scope, paging)
    return Page[Session].of(found, partial(Session.of, workspace_id=call.workspace))


@router.get("/{scope}/status")
async def get_scope_status(
    call: AnyCall, scope: PathName, sinan_wait: Wait = DEFAULT_WAIT_SECONDS
) -> ScopeStatus:
    await call.read(scopes.get, scope)
    if (request := honcho_request_of(call)) is None:
        return ScopeStatus(backfill_status={})
    await scope_status.wait_for_scope(request, sinan_wait, scope)
    found = await scope_status.backfills(request, scope)
    return ScopeStatus(backfill_status={s: SessionBackfill(**dict(b)) for s, b in found.items()})
