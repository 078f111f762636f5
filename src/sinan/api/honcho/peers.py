from functools import partial

from fastapi import APIRouter, Response

from sinan.api.calls import AnyCall
from sinan.api.fields import Page, Paging, PathName
from sinan.api.honcho.models import Listing, Peer, PeerCreate, PeerUpdate, Session
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.conversations import peers, sessions

router = APIRouter(
    prefix="/v3/workspaces/{workspace}/peers", tags=["peers"], route_class=HonchoRoute
)


@router.post("", responses={201: {"model": Peer}})
async def get_or_create_peer(call: AnyCall, body: PeerCreate, response: Response) -> Peer:
    profile, created = await call.create(peers.get_or_create, body.id, body.edit())
    response.status_code = 201 if created else 200
    return Peer.of(profile, workspace_id=call.workspace)


@router.post("/list")
async def list_peers(call: AnyCall, paging: Paging, body: Listing | None = None) -> Page[Peer]:
    found = await call.read(peers.list_peers, body.filters if body else None, paging)
    return Page[Peer].of(found, partial(Peer.of, workspace_id=call.workspace))


@router.put("/{peer}")
async def update_peer(call: AnyCall, peer: PathName, body: PeerUpdate) -> Peer:
    profile, _ = await call.create(peers.get_or_create, peer, body.edit())
    return Peer.of(profile, workspace_id=call.workspace)


@router.post("/{peer}/sessions")
async def list_sessions_of_peer(
    call: AnyCall, peer: PathName, paging: Paging, body: Listing | None = None
) -> Page[Session]:
    found = await call.read(sessions.list_sessions, body.filters if body else None, paging, peer)
    return Page[Session].of(found, partial(Session.of, workspace_id=call.workspace))
