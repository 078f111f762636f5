"""Makes requests as an actor. It learns what the key is, and opens users' chats."""

from dataclasses import replace
from typing import Any

from sinan.client import wire
from sinan.client.actors import Actor, User, peer_of
from sinan.client.defaults import DEFAULT_PEER, DEFAULT_WORKSPACE
from sinan.client.options import Options
from sinan.client.results import Identified, part
from sinan.client.transport import Answer, Request, Transport
from sinan.errors import Conflict, Forbidden, Invalid, NotFound

_PAGE_SIZE = 100


class Connection:
    def __init__(self, options: Options, transport: Transport) -> None:
        self._options, self.transport = options, transport
        #: The client's own actor, and whether its key is a peer's.
        self._identity: tuple[Actor, bool] | None = None

    async def actor(self, user: User) -> Actor:
        if user is not ...:
            peer_of(user)  # so that a bad one is refused with no request
        self._identity = own, has_peer_key = self._identity or await self._identify()
        if user is ...:
            return own
        if has_peer_key:
            raise Forbidden(f"Users need a workspace key. This key is the peer {own.peer}'s.")
        if own.audience:
            raise Invalid("A user's audience is their own chat: unset audience (SINAN_AUDIENCE).")
        return own.for_user(user)

    async def send(self, actor: Actor, request: Request) -> Answer:
        return await self.transport.send(
            replace(request, headers=actor.headers | dict(request.headers))
        )

    async def read(self, actor: Actor, request: Request) -> Answer:
        """Also for a change of what is stored already. It opens a user's chat only if something
        is missing, so that it seldom waits for the writer."""
        try:
            return await self.send(actor, request)
        except NotFound:
            if not actor.user:
                raise
        await self._open_chat(actor)
        return await self.send(actor, request)

    async def write(self, actor: Actor, request: Request) -> Answer:
        """For new text. The chat is opened each time, since another process may have forgotten
        the user, and a message would then start a session that is not closed."""
        if actor.user:
            await self._open_chat(actor)
        return await self.send(actor, request)

    async def pages(self, actor: Actor, request: Request) -> list[Any]:
        """The items of every page."""
        items: list[Any] = []
        number, more = 0, True
        while more:
            query = {**request.query, "page": (number := number + 1), "size": _PAGE_SIZE}
            page = (await self.read(actor, replace(request, query=query))).body
            items += part(page, "items")
            more = page["more"] if "more" in page else number < part(page, "pages")
        return items

    async def mcp(self, user: User, method: str, *, repeatable: bool = True, **params: Any) -> Any:
        """The result of one MCP request. A missing chat is no 404 there, so it goes as a write."""
        actor = await self.actor(user)
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"Accept": "application/json", "Sinan-Workspace": actor.workspace}
        request = Request("POST", "/mcp", body, headers=headers, repeatable=repeatable)
        match (await self.write(actor, request)).body:
            case {"result": result}:
                return result
            case {"error": {"message": str(message)}}:
                raise Invalid(message)
        raise wire.not_sinan(self.transport.where)

    async def _open_chat(self, actor: Actor) -> None:
        members, sessions = {actor.peer, actor.assistant}, f"{actor.v3}/sessions"
        chat: dict[str, object] = {
            "id": actor.audience,
            "peers": {member: {} for member in (actor.peer, actor.assistant)},
            "metadata": {"closed": True},
        }
        await self.transport.send(Request("POST", sessions, chat))
        # Whoever made a session of this name first, or was added to it, would read all of it.
        found = await self.transport.send(Request("GET", f"{sessions}/{actor.audience}/peers"))
        if others := {peer.id for peer in Identified.each(part(found.body, "items"))} - members:
            raise Conflict(
                f"This user's chat, session {actor.audience}, has another member: {min(others)}. "
                "Remove that peer from it."
            )

    async def _identify(self) -> tuple[Actor, bool]:
        options = self._options
        me = (await self.transport.send(Request("GET", "/v1/me"))).body
        if not (isinstance(me, dict) and "workspace" in me):
            raise wire.not_sinan(self.transport.where)
        workspace = options.workspace or me["workspace"] or DEFAULT_WORKSPACE
        if me["workspace"] is None:  # the admin key, whose reads would not find a new workspace
            await self.transport.send(Request("POST", "/v3/workspaces", {"id": workspace}))
        peer = options.peer or me.get("peer") or me.get("require_audience") or DEFAULT_PEER
        return Actor(workspace, peer, options.audience), me.get("peer") is not None
