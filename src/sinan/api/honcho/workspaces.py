from fastapi import APIRouter, Response

from sinan.api.calls import AnyCall, AnyVisit
from sinan.api.fields import Page, Paging
from sinan.api.honcho.models import (
    Accepted,
    Listing,
    QueueStatus,
    Workspace,
    WorkspaceCreate,
    WorkspaceUpdate,
)
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.conversations import workspaces
from sinan.errors import NotServed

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


@router.get("/{workspace}/queue/status")
async def get_queue_status(call: AnyCall) -> QueueStatus:
    """With no Honcho behind Sinan nothing is ever queued, so an app that polls this moves on."""
    await call.read(lambda db, caller: None)  # a wrong key is told that first
    if call.services.settings.honcho.url is not None:
        raise NotServed(
            "Honcho's queue is not served. For what is still to be sent to it, "
            "use GET /v1/workspaces/{workspace}/status."
        )
    return QueueStatus()
