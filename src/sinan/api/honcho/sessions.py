from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from sinan.api.calls import AnyCall
from sinan.api.fields import MAX_MEMBERS, Name, Page, Paging, PathName
from sinan.api.honcho.models import (
    Accepted,
    Listing,
    MemberConfiguration,
    Members,
    Peer,
    Session,
    SessionCreate,
    SessionUpdate,
    stated_members,
)
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.conversations import cloning, members, sessions
from sinan.forwarding import leaving

Purge = Annotated[
    bool, Query(description="Also has Honcho forget what it derived here for those who leave.")
]

router = APIRouter(
    prefix="/v3/workspaces/{workspace}/sessions", tags=["sessions"], route_class=HonchoRoute
)


@router.post("", responses={201: {"model": Session}})
async def get_or_create_session(call: AnyCall, body: SessionCreate, response: Response) -> Session:
    profile, created = await call.create(
        sessions.get_or_create, body.id, body.edit(), stated_members(body.peers)
    )
    response.status_code = 201 if created else 200
    return Session.of(profile, workspace_id=call.workspace)


@router.post("/list")
async def list_sessions(
    call: AnyCall, paging: Paging, body: Listing | None = None
) -> Page[Session]:
    found = await call.read(sessions.list_sessions, body.filters if body else None, paging)
    return Page[Session].of(found, partial(Session.of, workspace_id=call.workspace))


@router.put("/{session}")
async def update_session(call: AnyCall, session: PathName, body: SessionUpdate) -> Session:
    profile, _ = await call.create(sessions.get_or_create, session, body.edit(), {})
    return Session.of(profile, workspace_id=call.workspace)


@router.delete("/{session}", status_code=202)
async def delete_session(call: AnyCall, session: PathName) -> Accepted:
    await call.write(sessions.delete_session, session)
    return Accepted(message="Session deleted.")


@router.post("/{session}/clone", status_code=201)
async def clone_session(
    call: AnyCall, session: PathName, message_id: Name | None = None
) -> Session:
    prepared = await call.read(cloning.prepare, session, message_id)
    profile = await call.write(cloning.clone_session, session, message_id, prepared)
    return Session.of(profile, workspace_id=call.workspace)


@router.get("/{session}/peers")
async def list_members(call: AnyCall, session: PathName, paging: Paging) -> Page[Peer]:
    found = await call.read(members.list_members, session, paging)
    return Page[Peer].of(found, partial(Peer.of, workspace_id=call.workspace))


@router.post("/{session}/peers")
async def add_members(call: AnyCall, session: PathName, body: Members) -> Session:
    profile = await call.create(members.add_members, session, stated_members(body))
    return Session.of(profile, workspace_id=call.workspace)


@router.put("/{session}/peers")
async def set_members(
    call: AnyCall, session: PathName, body: Members, purge: Purge = False
) -> Session:
    change = leaving.set_members if purge else members.set_members
    profile = await call.write(change, session, stated_members(body))
    return Session.of(profile, workspace_id=call.workspace)


@router.delete("/{session}/peers")
async def remove_members(
    call: AnyCall,
    session: PathName,
    body: Annotated[list[Name], Body(max_length=MAX_MEMBERS)],
    purge: Purge = False,
) -> Session:
    remove = leaving.remove_members if purge else members.remove_members
    profile = await call.write(remove, session, body)
    return Session.of(profile, workspace_id=call.workspace)


@router.get("/{session}/peers/{peer}/config")
async def get_member_configuration(
    call: AnyCall, session: PathName, peer: PathName
) -> MemberConfiguration:
    return MemberConfiguration(**await call.read(members.get_configuration, session, peer))


@router.put("/{session}/peers/{peer}/config", status_code=204)
async def set_member_configuration(
    call: AnyCall, session: PathName, peer: PathName, body: MemberConfiguration
) -> None:
    await call.write(members.update_configuration, session, peer, body.stated())
