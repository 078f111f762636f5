"""Routes for workspaces, peers, sessions and their members."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from sinan.api.bulk import wait_for_steps
from sinan.api.calls import AnyCall, AnyVisit, AnyWriteCall, Call
from sinan.api.fields import MAX_MEMBERS, Name, Page, Paging, PathName
from sinan.api.honcho.models import (
    Accepted,
    HonchoRoute,
    Listing,
    MemberConfiguration,
    Members,
    Peer,
    PeerCreate,
    PeerUpdate,
    Session,
    SessionCreate,
    SessionUpdate,
    Workspace,
    WorkspaceCreate,
    WorkspaceUpdate,
    stated_members,
)
from sinan.api.secrets import screen
from sinan.conversations import cloning, peers, scopes, sessions, workspaces
from sinan.conversations.profiles import Profile
from sinan.honcho import purge_marks
from sinan.repository.writer import Writer

_workspaces = APIRouter(prefix="/v3/workspaces", tags=["workspaces"], route_class=HonchoRoute)


@_workspaces.post("", responses={201: {"model": Workspace}})
async def get_or_create_workspace(
    visit: AnyVisit, body: WorkspaceCreate, response: Response
) -> Workspace:
    body, _ = await screen(
        Call(visit.services, visit.credentials, body.id, response=response), body
    )
    profile, created = await visit.services.write(
        lambda db: workspaces.get_or_create(db, visit.credentials, body.id, body.edit()), body.id
    )
    response.status_code = 201 if created else 200
    return Workspace.of(profile)


@_workspaces.post("/list")
async def list_workspaces(
    visit: AnyVisit, paging: Paging, body: Listing | None = None
) -> Page[Workspace]:
    filters = body.filters if body else None
    found = await visit.services.read(
        lambda db: workspaces.list_workspaces(db, visit.credentials, filters, paging)
    )
    return Page[Workspace].of(found, Workspace.of)


@_workspaces.put("/{workspace}")
async def update_workspace(call: AnyWriteCall, body: WorkspaceUpdate) -> Workspace:
    body, _ = await screen(call, body)
    return Workspace.of(await call.create(workspaces.update_workspace, body.edit()))


@_workspaces.delete("/{workspace}", status_code=202)
async def delete_workspace(call: AnyWriteCall) -> Accepted:
    await call.write(workspaces.delete_workspace)
    await wait_for_steps(call, removal=True)  # so that an import can have its records' ids
    return Accepted(message="Workspace deleted.")


_peers = APIRouter(
    prefix="/v3/workspaces/{workspace}/peers", tags=["peers"], route_class=HonchoRoute
)


@_peers.post("", responses={201: {"model": Peer}})
async def get_or_create_peer(call: AnyWriteCall, body: PeerCreate, response: Response) -> Peer:
    body, _ = await screen(call, body)
    profile, created = await call.get_or_create(peers.get_or_create, body.id, body.edit())
    response.status_code = 201 if created else 200
    return Peer.of(profile, workspace_id=call.workspace)


@_peers.post("/list")
async def list_peers(call: AnyCall, paging: Paging, body: Listing | None = None) -> Page[Peer]:
    found = await call.read(peers.list_peers, body.filters if body else None, paging)
    return Page[Peer].of(found, partial(Peer.of, workspace_id=call.workspace))


@_peers.put("/{peer}")
async def update_peer(call: AnyWriteCall, peer: PathName, body: PeerUpdate) -> Peer:
    body, _ = await screen(call, body)
    profile, _ = await call.create(peers.get_or_create, peer, body.edit())
    return Peer.of(profile, workspace_id=call.workspace)


@_peers.post("/{peer}/sessions")
async def list_sessions_of_peer(
    call: AnyCall, peer: PathName, paging: Paging, body: Listing | None = None
) -> Page[Session]:
    found = await call.read(sessions.list_sessions, body.filters if body else None, paging, peer)
    return Page[Session].of(found, partial(Session.of, workspace_id=call.workspace))


Purge = Annotated[
    bool, Query(description="Also has Honcho forget what it derived here for those who leave.")
]

_sessions = APIRouter(
    prefix="/v3/workspaces/{workspace}/sessions", tags=["sessions"], route_class=HonchoRoute
)


@_sessions.post("", responses={201: {"model": Session}})
async def get_or_create_session(
    call: AnyWriteCall, body: SessionCreate, response: Response
) -> Session:
    body, _ = await screen(call, body)

    def write(writer: Writer) -> tuple[Profile, bool]:
        found = sessions.get_or_create(writer, body.id, body.edit(), stated_members(body.peers))
        for scope in body.scopes or ():
            scopes.get_or_create(writer, scope)
            scopes.add_sessions(writer, scope, [body.id])
        return found

    profile, created = await call.get_or_create(write)
    response.status_code = 201 if created else 200
    return Session.of(profile, workspace_id=call.workspace)


@_sessions.post("/list")
async def list_sessions(
    call: AnyCall, paging: Paging, body: Listing | None = None
) -> Page[Session]:
    found = await call.read(sessions.list_sessions, body.filters if body else None, paging)
    return Page[Session].of(found, partial(Session.of, workspace_id=call.workspace))


@_sessions.put("/{session}")
async def update_session(call: AnyWriteCall, session: PathName, body: SessionUpdate) -> Session:
    body, _ = await screen(call, body)
    profile, _ = await call.create(sessions.get_or_create, session, body.edit(), {})
    return Session.of(profile, workspace_id=call.workspace)


@_sessions.delete("/{session}", status_code=202)
async def delete_session(call: AnyWriteCall, session: PathName) -> Accepted:
    await call.write(sessions.delete_session, session)
    await wait_for_steps(call)
    return Accepted(message="Session deleted.")


@_sessions.post("/{session}/clone", status_code=201)
async def clone_session(
    call: AnyWriteCall, session: PathName, message_id: Name | None = None
) -> Session:
    prepared = await call.read(cloning.prepare, session, message_id)
    profile = await call.write(cloning.clone_session, session, message_id, prepared)
    return Session.of(profile, workspace_id=call.workspace)


@_sessions.get("/{session}/peers")
async def list_members(call: AnyCall, session: PathName, paging: Paging) -> Page[Peer]:
    found = await call.read(sessions.list_members, session, paging)
    return Page[Peer].of(found, partial(Peer.of, workspace_id=call.workspace))


@_sessions.post("/{session}/peers")
async def add_members(call: AnyWriteCall, session: PathName, body: Members) -> Session:
    profile = await call.create(sessions.add_members, session, stated_members(body))
    return Session.of(profile, workspace_id=call.workspace)


@_sessions.put("/{session}/peers")
async def set_members(
    call: AnyWriteCall, session: PathName, body: Members, purge: Purge = False
) -> Session:
    change = purge_marks.set_members_and_purge if purge else sessions.set_members
    profile = await call.write(change, session, stated_members(body))
    return Session.of(profile, workspace_id=call.workspace)


@_sessions.delete("/{session}/peers")
async def remove_members(
    call: AnyWriteCall,
    session: PathName,
    body: Annotated[list[Name], Body(max_length=MAX_MEMBERS)],
    purge: Purge = False,
) -> Session:
    remove = purge_marks.remove_members_and_purge if purge else sessions.remove_members
    profile = await call.write(remove, session, body)
    return Session.of(profile, workspace_id=call.workspace)


@_sessions.get("/{session}/peers/{peer}/config")
async def get_member_configuration(
    call: AnyCall, session: PathName, peer: PathName
) -> MemberConfiguration:
    return MemberConfiguration(**await call.read(sessions.get_configuration, session, peer))


@_sessions.put("/{session}/peers/{peer}/config", status_code=204)
async def set_member_configuration(
    call: AnyWriteCall, session: PathName, peer: PathName, body: MemberConfiguration
) -> None:
    await call.write(sessions.update_configuration, session, peer, body.stated())


router = APIRouter()
for _resource in (_workspaces, _peers, _sessions):
    router.include_router(_resource)
