"""The calls that sync, purge and import make to Honcho. Only the fields named here are sent."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count
from typing import Any, Generic, TypeVar

from pydantic import AwareDatetime, BaseModel, RootModel

from sinan.honcho.connection import NOT_HONCHO, Connection, Missing, Refused, Unanswered, Unusable

T = TypeVar("T")
Configuration = dict[str, Any]

MAX_BATCH = 100
MAX_NAME = 512
#: The level of a conclusion drawn from its own session alone. Any other is a dream's: filed under
#: one session or none, but drawn from all.
EXPLICIT = "explicit"

#: Before a scope's name, it gives the name of the hidden peer that the scope is.
SCOPE_PREFIX = "scope."

_W = "/v3/workspaces"
_REQUIRED_OPERATIONS = (
    f"POST {_W}",
    f"POST {_W}/list",
    f"PUT {_W}/*",
    f"DELETE {_W}/*",
    f"GET {_W}/*/queue/status",
    f"POST {_W}/*/peers",
    f"GET {_W}/*/peers/*/card",
    f"PUT {_W}/*/peers/*/card",
    f"POST {_W}/*/sessions",
    f"DELETE {_W}/*/sessions/*",
    f"PUT {_W}/*/sessions/*/peers",
    f"POST {_W}/*/sessions/*/messages",
    f"POST {_W}/*/sessions/*/messages/list",
    f"POST {_W}/*/conclusions/list",
    f"DELETE {_W}/*/conclusions/*",
)
_SCOPES = f"POST {_W}/*/scopes"
#: Workspace metadata by which the forwarder knows that Honcho has not lost it. The name alone
#: does not show that, because any write creates a missing workspace again.
MANAGED_TAG = {"managed_by": "sinan"}
_PROBE = "sinan-probe"
_MAX_METADATA_KEYS = 100


@dataclass(frozen=True, slots=True)
class Message:
    sinan_id: str
    author: str
    text: str
    created_at: datetime
    configuration: Configuration | None


@dataclass(frozen=True, slots=True)
class NewConclusion:
    content: str
    observer_id: str
    observed_id: str
    session_id: str | None


class ListedConclusion(BaseModel):
    id: str
    content: str
    observed_id: str
    session_id: str | None
    level: str


class _Item(BaseModel):
    id: str
    metadata: dict[str, Any] = {}


class _Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    pages: int


class _Queue(BaseModel):
    in_progress_work_units: int
    #: By an id that no other answer shows.
    sessions: dict[str, "_Queue"] | None = None


class _Card(BaseModel):
    peer_card: list[str] | None


class HonchoClient:
    """Every call raises a HonchoError when it fails. All names are upstream ones."""

    def __init__(self, connection: Connection) -> None:
        self._send, self._fetch = connection.send, connection.fetch
        #: The fields that each operation takes, as of the last check.
        self.operations: dict[str, frozenset[str]] = {}

    async def check(self) -> None:
        """Raises unless the server has every required operation and accepts the key."""
        try:
            document = await self._fetch(_OpenApiDocument, "GET", "/openapi.json")
            self.operations = served = document.operations()
            if lacking := [
                operation for operation in _REQUIRED_OPERATIONS if operation not in served
            ]:
                raise Unusable(
                    f"The server at honcho.url is too old, or is not Honcho: it lacks {lacking[0]}."
                )
            # Chat filters came in the release that keeps each session's conclusions separate.
            if "filters" not in served.get(f"POST {_W}/*/peers/*/chat", ()):
                raise Unusable("The server at honcho.url is too old: Sinan needs Honcho v3.0.12.")
            await self._fetch(_Page[_Item], "POST", f"{_W}/list", {}, size=1)
        except Refused as refusal:
            raise Unusable(f"{NOT_HONCHO} ({refusal}).") from None

    async def probe_messages(self) -> None:
        """Tests writes by posting a fixed word in a separate workspace, with the LLM turned off."""
        off = {"reasoning": {"enabled": False}, "summary": {"enabled": False}}
        await self.put_session(_PROBE, _PROBE, off)
        body = {"messages": [{"peer_id": _PROBE, "content": "probe"}]}
        await self._send("POST", f"{_W}/{_PROBE}/sessions/{_PROBE}/messages", body)

    async def probe_conclusions(self) -> None:
        """Tests writing a conclusion too, which also needs Honcho's embedding provider."""
        await self.probe_messages()
        for id_ in await self.create_conclusions(
            _PROBE, [NewConclusion("probe", _PROBE, _PROBE, None)]
        ):
            await self.delete_conclusion(_PROBE, id_)

    async def intact_workspaces(self, names: Sequence[str]) -> set[str]:
        """The named workspaces that still exist and carry `MANAGED_TAG`."""
        found: set[str] = set()
        for start in range(0, len(names), MAX_BATCH):
            filters = {"id": {"in": names[start : start + MAX_BATCH]}}
            items = await self._all(_Page[_Item], f"{_W}/list", filters)
            found.update(item.id for item in items if MANAGED_TAG.items() <= item.metadata.items())
        return found

    async def put_workspace(self, name: str, configuration: Configuration) -> None:
        await self._send("POST", _W, {"id": name})
        await self._send(
            "PUT", f"{_W}/{name}", {"metadata": MANAGED_TAG, "configuration": configuration}
        )

    async def put_peer(self, workspace: str, name: str, configuration: Configuration) -> None:
        body = {"id": name, "configuration": configuration}
        await self._send("POST", f"{_W}/{workspace}/peers", body)

    async def put_session(self, workspace: str, name: str, configuration: Configuration) -> None:
        body = {"id": name, "configuration": configuration}
        await self._send("POST", f"{_W}/{workspace}/sessions", body)

    async def put_members(
        self, workspace: str, session: str, members: Mapping[str, Configuration]
    ) -> None:
        await self._send("PUT", f"{_W}/{workspace}/sessions/{session}/peers", members)

    async def post(self, workspace: str, session: str, messages: Sequence[Message]) -> None:
        """Posts the messages. Honcho stores all of them or none."""
        body = [
            {
                "peer_id": message.author,
                "content": message.text,
                "created_at": message.created_at.isoformat(),
                "configuration": message.configuration,
                "metadata": {"sinan_id": message.sinan_id},
            }
            for message in messages
        ]
        path = f"{_W}/{workspace}/sessions/{session}/messages"
        await self._fetch(RootModel[list[_Item]], "POST", path, {"messages": body})

    async def latest_ids(self, workspace: str, session: str) -> set[str]:
        """The Sinan ids of the newest messages: enough to hold the last batch."""
        path = f"{_W}/{workspace}/sessions/{session}/messages/list"
        page = await self._fetch(_Page[_Item], "POST", path, {}, size=MAX_BATCH, reverse=True)
        return {str(item.metadata.get("sinan_id")) for item in page.items}

    async def count_messages(self, workspace: str, session: str) -> int:
        """A deleted session's messages count until Honcho's deriver has removed them."""
        path = f"{_W}/{workspace}/sessions/{session}/messages/list"
        return (await self._fetch(_Page[_Item], "POST", path, {}, size=1)).total

    async def is_dreaming(self, workspace: str) -> bool:
        """Dreams are the work that the queue counts under no session."""
        queue = await self._fetch(_Queue, "GET", f"{_W}/{workspace}/queue/status")
        in_sessions = sum(each.in_progress_work_units for each in (queue.sessions or {}).values())
        return queue.in_progress_work_units > in_sessions

    async def is_deriving(self, workspace: str, session: str) -> bool:
        path = f"{_W}/{workspace}/queue/status"
        return (
            await self._fetch(_Queue, "GET", path, session_id=session)
        ).in_progress_work_units > 0

    @property
    def has_scopes(self) -> bool:
        return _SCOPES in self.operations

    async def put_scope(self, workspace: str, scope: str) -> None:
        await self._send("POST", f"{_W}/{workspace}/scopes", {"id": scope})

    async def add_to_scope(self, workspace: str, scope: str, session: str) -> None:
        await self.put_scope(workspace, scope)
        with suppress(Missing):  # the session was given up before Honcho heard of it
            path = f"{_W}/{workspace}/scopes/{scope}/sessions"
            await self._send("POST", path, {"session_ids": [session]})

    async def remove_from_scope(self, workspace: str, scope: str, session: str) -> None:
        await self._delete(f"{_W}/{workspace}/scopes/{scope}/sessions/{session}")

    async def conclusions_of(self, workspace: str, observer: str) -> list[ListedConclusion]:
        path = f"{_W}/{workspace}/conclusions/list"
        return await self._all(_Page[ListedConclusion], path, {"observer_id": observer})

    async def conclusions_about(self, workspace: str, observed: str) -> list[ListedConclusion]:
        path = f"{_W}/{workspace}/conclusions/list"
        return await self._all(_Page[ListedConclusion], path, {"observed_id": observed})

    async def has_card(self, workspace: str, observer: str, target: str) -> bool:
        try:
            path = f"{_W}/{workspace}/peers/{observer}/card"
            return bool((await self._fetch(_Card, "GET", path, target=target)).peer_card)
        except Missing:
            return False

    async def put_card(self, workspace: str, observer: str, target: str, lines: list[str]) -> None:
        path = f"{_W}/{workspace}/peers/{observer}/card"
        await self._send("PUT", path, {"peer_card": lines}, target=target)

    async def create_conclusions(
        self, workspace: str, conclusions: Sequence[NewConclusion]
    ) -> list[str]:
        """Returns the new conclusions' ids, in order. Honcho stores all of them or none."""
        path, body = f"{_W}/{workspace}/conclusions", {"conclusions": [*map(asdict, conclusions)]}
        made = await self._fetch(RootModel[list[_Item]], "POST", path, body)
        return [item.id for item in made.root]

    async def delete_conclusion(self, workspace: str, id_: str) -> None:
        await self._delete(f"{_W}/{workspace}/conclusions/{id_}")

    async def delete_session(self, workspace: str, session: str) -> None:
        await self._delete(f"{_W}/{workspace}/sessions/{session}")

    async def delete_workspace(self, workspace: str) -> None:
        await self._delete(f"{_W}/{workspace}")

    async def _delete(self, path: str) -> None:
        with suppress(Missing):
            await self._send("DELETE", path)

    async def _all(self, shape: type[_Page[T]], path: str, filters: dict[str, Any]) -> list[T]:
        items: list[T] = []
        for number in count(1):
            body = {"filters": filters}
            page = await self._fetch(shape, "POST", path, body, page=number, size=MAX_BATCH)
            items += page.items
            if number >= page.pages:
                break
        return items


class _OpenApiDocument(BaseModel):
    """Honcho's OpenAPI document. Honcho ignores any undeclared field, even a restriction."""

    paths: dict[str, dict[str, Any]]
    components: dict[str, dict[str, Any]] = {}

    def operations(self) -> dict[str, frozenset[str]]:
        """Each operation's query and body fields, keyed like `POST /v3/workspaces/*/peers`."""
        return {
            f"{method.upper()} {re.sub(r'{[^}]*}', '*', path)}": frozenset(self._fields(operation))
            for path, methods in self.paths.items()
            for method, operation in methods.items()
            if isinstance(operation, dict)
        }

    def _fields(self, operation: dict[str, Any]) -> Iterable[str]:
        yield from (each.get("name") for each in operation.get("parameters", ()))
        content = operation.get("requestBody", {}).get("content", {})
        body = content.get("application/json", {}).get("schema", {})
        for choice in body.get("anyOf", [body]):
            name = choice.get("$ref", "").rpartition("/")[2]
            yield from self.components.get("schemas", {}).get(name, choice).get("properties", ())


class Profile(BaseModel):
    """A workspace, peer, session or scope."""

    id: str
    metadata: dict[str, Any]
    configuration: dict[str, Any] = {}
    created_at: AwareDatetime


class ListedMessage(BaseModel):
    id: str
    peer_id: str
    content: str
    metadata: dict[str, Any]
    created_at: AwareDatetime


class _Named(BaseModel):
    id: str


class WorkspaceReader:
    """Reads a whole workspace out of Honcho. Only `claim` creates or changes anything there.

    Every call raises a HonchoError when it fails. `name` must be a valid id.
    """

    def __init__(self, connection: Connection, name: str) -> None:
        self._send, self._fetch = connection.send, connection.fetch
        self.name = name
        self._path = f"{_W}/{name}"

    async def workspace(self) -> Profile | None:
        body = {"filters": {"id": {"in": [self.name]}}}
        page = await self._fetch(_Page[Profile], "POST", f"{_W}/list", body)
        return next((item for item in page.items if item.id == self.name), None)

    async def peers(self) -> list[Profile]:
        return await self._all(_Page[Profile], "POST", "/peers/list")

    async def sessions(self) -> list[Profile]:
        return await self._all(_Page[Profile], "POST", "/sessions/list")

    async def scopes(self) -> list[Profile]:
        with suppress(Missing):  # a release that has none
            return await self._all(_Page[Profile], "POST", "/scopes/list")
        return []

    async def sessions_in_scope(self, scope: str) -> list[str]:
        found = await self._all(_Page[_Named], "POST", f"/scopes/{scope}/sessions/list")
        return [session.id for session in found]

    async def sessions_ever_joined(self, peer: str) -> list[str]:
        """The peer's sessions, including those that it has left, which no other route shows."""
        found = await self._all(_Page[_Named], "POST", f"/peers/{peer}/sessions")
        return [session.id for session in found]

    async def members(self, session: str) -> dict[str, dict[str, Any]]:
        """The session's present members, each with the configuration that is set for it."""
        path, found = f"/sessions/{session}/peers", {}
        for peer in await self._all(_Page[_Named], "GET", path):
            settings = await self._fetch(
                RootModel[dict[str, Any]], "GET", f"{self._path}{path}/{peer.id}/config"
            )
            found[peer.id] = {key: on for key, on in settings.root.items() if on is not None}
        return found

    async def count_messages(self, session: str) -> int:
        path = f"{self._path}/sessions/{session}/messages/list"
        return (await self._fetch(_Page[_Named], "POST", path, {}, size=1)).total

    async def messages(self, session: str, start: int) -> Sequence[ListedMessage]:
        """Up to a page of messages from position `start`, oldest first. Empty only at the end."""
        path = f"{self._path}/sessions/{session}/messages/list"
        before, skipped = divmod(start, MAX_BATCH)
        page = await self._fetch(
            _Page[ListedMessage], "POST", path, {}, page=before + 1, size=MAX_BATCH
        )
        return page.items[skipped:]

    async def message_at(self, session: str, position: int) -> ListedMessage | None:
        path = f"{self._path}/sessions/{session}/messages/list"
        page = await self._fetch(_Page[ListedMessage], "POST", path, {}, page=position + 1, size=1)
        return next(iter(page.items), None)

    async def claim(self, workspace: Profile) -> None:
        """Adds `MANAGED_TAG` to the workspace's metadata, replacing its last key if it is full."""
        own = [item for item in workspace.metadata.items() if item[0] not in MANAGED_TAG]
        metadata = dict(own[: _MAX_METADATA_KEYS - len(MANAGED_TAG)]) | MANAGED_TAG
        await self._send("PUT", self._path, {"metadata": metadata})

    async def _all(self, shape: type[_Page[T]], method: str, path: str) -> list[T]:
        """Reads every page. Raises if the list shifts meanwhile, since that could skip an item."""
        items: list[T] = []
        body: dict[str, Any] | None = {} if method == "POST" else None
        total = 0
        for number in count(1):
            page = await self._fetch(
                shape, method, self._path + path, body, page=number, size=MAX_BATCH
            )
            if page.total < total or any(item in items[-MAX_BATCH:] for item in page.items):
                raise Unanswered("A list in Honcho changed while it was being read.")
            items += page.items
            total = page.total
            if number >= page.pages:
                break
        return items
