"""The calls that Sinan makes to Honcho. Only the fields named here are ever sent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, RootModel

from sinan.upstream.capabilities import Capabilities
from sinan.upstream.connection import NOT_HONCHO, Connection
from sinan.upstream.failures import Missing, Refused, Unusable

T = TypeVar("T")
Configuration = dict[str, Any]

MAX_BATCH = 100
MAX_NAME = 512
#: The level of a conclusion drawn from its own session alone. Any other is a dream's: filed under
#: one session or none, but drawn from all.
EXPLICIT = "explicit"

_W = "/v3/workspaces"
_NEEDED = (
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
# Any write makes a missing workspace again, so its name alone does not show that it survived.
_OURS = {"managed_by": "sinan"}
_PROBE = "sinan-probe"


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


class Conclusion(BaseModel):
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


class _Card(BaseModel):
    peer_card: list[str] | None


class Honcho:
    """Every call raises a HonchoError when it fails. All names are upstream ones."""

    def __init__(self, connection: Connection) -> None:
        self._send, self._fetch = connection.send, connection.fetch
        #: The fields that each operation takes, as of the last check.
        self.operations: dict[str, frozenset[str]] = {}

    async def check(self) -> None:
        """Passes if the server has every operation used here, and accepts the key."""
        try:
            document = await self._fetch(Capabilities, "GET", "/openapi.json")
            self.operations = served = document.operations()
            if lacking := [operation for operation in _NEEDED if operation not in served]:
                raise Unusable(
                    f"The server at honcho.url is too old, or is not Honcho: it lacks {lacking[0]}."
                )
            # These came in the release that keeps each session's conclusions to that session.
            if "filters" not in served.get(f"POST {_W}/*/peers/*/chat", ()):
                raise Unusable("The server at honcho.url is too old: Sinan needs Honcho v3.0.12.")
            await self._fetch(_Page[_Item], "POST", f"{_W}/list", {}, size=1)
        except Refused as refusal:
            raise Unusable(f"{NOT_HONCHO} ({refusal}).") from None

    async def prove_writable(self) -> None:
        """Posts one fixed word, in a workspace apart, with the LLM turned off."""
        off = {"reasoning": {"enabled": False}, "summary": {"enabled": False}}
        await self.put_session(_PROBE, _PROBE, off)
        body = {"messages": [{"peer_id": _PROBE, "content": "probe"}]}
        await self._send("POST", f"{_W}/{_PROBE}/sessions/{_PROBE}/messages", body)

    async def prove_concluding(self) -> None:
        """The same for a conclusion, which also needs Honcho's embedding provider."""
        await self.prove_writable()
        for id_ in await self.conclude(_PROBE, [NewConclusion("probe", _PROBE, _PROBE, None)]):
            await self.delete_conclusion(_PROBE, id_)

    async def intact_workspaces(self, names: Sequence[str]) -> set[str]:
        """Those of the names that `put_workspace` made, and that still exist."""
        found: set[str] = set()
        for start in range(0, len(names), MAX_BATCH):
            filters = {"id": {"in": names[start : start + MAX_BATCH]}}
            items = await self._all(_Page[_Item], f"{_W}/list", filters)
            found.update(item.id for item in items if _OURS.items() <= item.metadata.items())
        return found

    async def put_workspace(self, name: str, configuration: Configuration) -> None:
        await self._send("POST", _W, {"id": name})
        await self._send("PUT", f"{_W}/{name}", {"metadata": _OURS, "configuration": configuration})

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
        """Honcho stores all of them or none."""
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

    async def is_deriving(self, workspace: str) -> bool:
        queue = await self._fetch(_Queue, "GET", f"{_W}/{workspace}/queue/status")
        return queue.in_progress_work_units > 0

    async def conclusions_of(self, workspace: str, observer: str) -> list[Conclusion]:
        path = f"{_W}/{workspace}/conclusions/list"
        return await self._all(_Page[Conclusion], path, {"observer_id": observer})

    async def conclusions_about(self, workspace: str, observed: str) -> list[Conclusion]:
        path = f"{_W}/{workspace}/conclusions/list"
        return await self._all(_Page[Conclusion], path, {"observed_id": observed})

    async def has_card(self, workspace: str, observer: str, target: str) -> bool:
        try:
            path = f"{_W}/{workspace}/peers/{observer}/card"
            return bool((await self._fetch(_Card, "GET", path, target=target)).peer_card)
        except Missing:
            return False

    async def put_card(self, workspace: str, observer: str, target: str, lines: list[str]) -> None:
        path = f"{_W}/{workspace}/peers/{observer}/card"
        await self._send("PUT", path, {"peer_card": lines}, target=target)

    async def conclude(self, workspace: str, conclusions: Sequence[NewConclusion]) -> list[str]:
        """Their ids, in order. Honcho stores all of them or none."""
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
