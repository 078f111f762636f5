from dataclasses import asdict
from typing import Self

from pydantic import BaseModel, Field

from sinan.api.bulk import wait_for_steps
from sinan.api.calls import ETAG, AnyCall, AnyWriteCall, Call, IfMatch
from sinan.api.fields import MAX_MEMBERS, Name, Page, Paging, PathName, Time
from sinan.api.native.base import Body, workspace_router
from sinan.conversations import groups, peer_erasure, peers

router = workspace_router("people")


class GroupMembers(Body):
    members: list[Name] = Field(max_length=MAX_MEMBERS)


class Group(BaseModel):
    id: str
    members: list[str]

    @classmethod
    def of(cls, group: groups.Group) -> Self:
        return cls(id=group.name, members=group.members)


class PeerAccess(Body):
    guest: bool = Field(
        # A published default would be sent by generated clients, and end a guest's limits unasked.
        default_factory=bool,
        description="A guest does not get `workspace` records.",
    )
    expires_at: Time | None = Field(None, description="After this, nothing is read as this peer.")
    quarantined: bool = Field(
        default_factory=bool, description="Its records and corrections are hidden from all others."
    )


class Erasure(Body):
    mentions: bool = Field(False, description="Also erase every record that names the peer.")
    transfer_to: Name | None = Field(None, description="The heir of what it shared.")
    dry_run: bool = Field(True, description="Only count. Send false to erase.")


class Erased(BaseModel):
    dry_run: bool
    names: list[str] = Field(description="Its id and aliases: what `mentions` looks for.")
    messages: int
    memories: int
    documents: int
    memories_about: int = Field(description="Other peers' memories that are about it.")
    records_of_others: int = Field(description="Mentions, and what was made from the rest.")
    transferred: int
    keys: int
    sessions: int = Field(description="Memberships. Only a client user's chats are deleted.")
    groups: int
    aliases: int
    subscriptions: int
    cards_and_conclusions: int = Field(description="Those that clients wrote, by or about it.")
    honcho_sessions: int = Field(description="Sessions in Honcho that it was in, to be purged.")


@router.put("/groups/{group}", responses=ETAG)
async def set_group(
    call: AnyWriteCall, group: PathName, body: GroupMembers, if_match: IfMatch = None
) -> Group:
    """Creates the group, or replaces its members."""
    return _tagged(call, await call.create(groups.set_group, group, body.members, if_match))


@router.get("/groups/{group}", responses=ETAG)
async def get_group(call: AnyCall, group: PathName) -> Group:
    return _tagged(call, await call.read(groups.get_group, group))


def _tagged(call: Call, group: groups.Group) -> Group:
    call.response.headers["ETag"] = group.etag
    return Group.of(group)


@router.get("/groups")
async def list_groups(call: AnyCall, paging: Paging) -> Page[Group]:
    return Page[Group].of(await call.read(groups.list_groups, paging), Group.of)


@router.delete("/groups/{group}", status_code=204)
async def delete_group(call: AnyWriteCall, group: PathName, if_match: IfMatch = None) -> None:
    await call.write(groups.delete_group, group, if_match)
    await wait_for_steps(call)


@router.get("/peers/{peer}/access")
async def get_peer_access(call: AnyCall, peer: PathName) -> PeerAccess:
    return PeerAccess(**asdict(await call.read(peers.get_access, peer)))


@router.put("/peers/{peer}/access")
async def set_peer_access(call: AnyWriteCall, peer: PathName, body: PeerAccess) -> PeerAccess:
    """A field that is left out stays as it is. `expires_at: null` lifts the end date."""
    access = await call.create(peers.set_access, peer, body.model_dump(exclude_unset=True))
    return PeerAccess(**asdict(access))


@router.post("/peers/{peer}/erase")
async def erase_peer(call: AnyWriteCall, peer: PathName, body: Erasure | None = None) -> Erased:
    """Erases a person, from every answer at once. By default it only previews."""
    body = body or Erasure()
    request = peer_erasure.Request(peer, body.mentions, body.transfer_to)
    if body.dry_run:
        counts = await call.read(peer_erasure.preview, request)
    else:
        prepared = await call.read(peer_erasure.prepare, request) if body.mentions else None
        counts = await call.write(peer_erasure.erase_person, request, prepared)
        await wait_for_steps(call)
    return Erased(dry_run=body.dry_run, **asdict(counts))
