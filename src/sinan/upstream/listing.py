"""Reads a whole workspace out of Honcho. Nothing here makes or changes anything but `claim`."""

from collections.abc import Sequence
from itertools import count
from typing import Any, Generic, TypeVar

from pydantic import AwareDatetime, BaseModel, RootModel

from sinan.upstream.connection import Connection
from sinan.upstream.failures import Unanswered

T = TypeVar("T")

_PAGE = 100
_MAX_METADATA_KEYS = 100
#: By this the forwarder knows that Honcho has not lost a workspace.
CLAIM = {"managed_by": "sinan"}


class Profile(BaseModel):
    """A workspace, peer or session."""

    id: str
    metadata: dict[str, Any]
    configuration: dict[str, Any]
    created_at: AwareDatetime


class Message(BaseModel):
    id: str
    peer_id: str
    content: str
    metadata: dict[str, Any]
    created_at: AwareDatetime


class _Named(BaseModel):
    id: str


class _Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    pages: int


class Listing:
    """Every call raises a HonchoError when it fails. `name` must be a valid id."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._send, self._fetch = connection.send, connection.fetch
        self.name = name
        self._path = f"/v3/workspaces/{name}"

    async def workspace(self) -> Profile | None:
        body = {"filters": {"id": {"in": [self.name]}}}
        page = await self._fetch(_Page[Profile], "POST", "/v3/workspaces/list", body)
        return next((item for item in page.items if item.id == self.name), None)

    async def peers(self) -> list[Profile]:
        return await self._all(_Page[Profile], "POST", "/peers/list")

    async def sessions(self) -> list[Profile]:
        return await self._all(_Page[Profile], "POST", "/sessions/list")

    async def sessions_ever_joined(self, peer: str) -> list[str]:
        """Those that the peer has left too: no other route shows them."""
        found = await self._all(_Page[_Named], "POST", f"/peers/{peer}/sessions")
        return [session.id for session in found]

    async def members(self, session: str) -> dict[str, dict[str, Any]]:
        """The present ones, each with the switches that are set for it."""
        path, found = f"/sessions/{session}/peers", {}
        for peer in await self._all(_Page[_Named], "GET", path):
            switches = await self._fetch(
                RootModel[dict[str, Any]], "GET", f"{self._path}{path}/{peer.id}/config"
            )
            found[peer.id] = {key: on for key, on in switches.root.items() if on is not None}
        return found

    async def count_messages(self, session: str) -> int:
        path = f"{self._path}/sessions/{session}/messages/list"
        return (await self._fetch(_Page[_Named], "POST", path, {}, size=1)).total

    async def messages(self, session: str, start: int) -> Sequence[Message]:
        """Some of those from position `start` on, oldest first; none only if there are no more."""
        path = f"{self._path}/sessions/{session}/messages/list"
        before, skipped = divmod(start, _PAGE)
        page = await self._fetch(_Page[Message], "POST", path, {}, page=before + 1, size=_PAGE)
        return page.items[skipped:]

    async def message_at(self, session: str, position: int) -> Message | None:
        path = f"{self._path}/sessions/{session}/messages/list"
        page = await self._fetch(_Page[Message], "POST", path, {}, page=position + 1, size=1)
        return next(iter(page.items), None)

    async def claim(self, workspace: Profile) -> None:
        """Adds `CLAIM` to the workspace's metadata, in place of its last key if it is full."""
        own = [item for item in workspace.metadata.items() if item[0] not in CLAIM]
        metadata = dict(own[: _MAX_METADATA_KEYS - len(CLAIM)]) | CLAIM
        await self._send("PUT", self._path, {"metadata": metadata})

    async def _all(self, shape: type[_Page[T]], method: str, path: str) -> list[T]:
        """Pages are counted from the start, so a list that shrinks meanwhile would lose an item."""
        items: list[T] = []
        body: dict[str, Any] | None = {} if method == "POST" else None
        total = 0
        for number in count(1):
            page = await self._fetch(
                shape, method, self._path + path, body, page=number, size=_PAGE
            )
            if page.total < total or any(item in items[-_PAGE:] for item in page.items):
                raise Unanswered("A list in Honcho changed while it was being read.")
            items += page.items
            total = page.total
            if number >= page.pages:
                break
        return items
