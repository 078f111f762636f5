from fastapi import APIRouter, Response

from sinan.api.calls import AnyCall, AnyVisit
from sinan.api.fields import Page, Paging
from sinan.api.honcho.models import (
    Accepted,
    Listing,
    Workspace,
    WorkspaceCreate,
    WorkspaceUpdate,
)
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.conversations import workspaces

router = APIRouter(prefix="/v3/workspaces", tags=["workspaces"], route_class=HonchoRoute)


@router.post("", responses={201: {"model": Workspace}})
async def get_or_create_workspace(
    visit: AnyVisit, body: WorkspaceCreate, response: Response
) -> Workspace:
    profile, created = await visit.services.write(
        lambda db: workspaces.get_or_create(db, visit.credentials, body.id, body.edit())
    )
    response.status_code = 201 if created else 200
    return Workspace.of(profile)


@router.post("/list")
async def list_workspaces(
    visit: AnyVisit, paging: Paging, body: Listing | None = None
) -> Page[Workspace]:
    filters = body.filters if body else None
    found = await visit.services.read(
        lambda db: workspaces.list_workspaces(db, visit.credentials, filters, paging)
    )
    return Page[Workspace].of(found, Workspace.of)


@router.put("/{workspace}")
async def update_workspace(call: AnyCall, body: WorkspaceUpdate) -> Workspace:
    return Workspace.of(await call.create(workspaces.update_workspace, body.edit()))


@router.delete("/{workspace}", status_code=202)
async def delete_workspace(call: AnyCall) -> Accepted:
    await call.write(workspaces.delete_workspace)
    return Accepted(message="Workspace deleted.")
