"""One peer of the soak test: what it asks, and what it checks in every answer."""

import json
import random
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import aiohttp

from benchmarks.latency import words
from benchmarks.servers import V1, V3

_TICKETS = 500
_ATTRIBUTES = ["status", "owner", "port", "region", "budget", "deadline", "vendor", "version"]
# No request but a write holds a marker, so an answer that has one took it from a record.
_MARKER = re.compile(rb"only([a-z]+\d+)x")
_PRIVATE = {"visibility": "private"}


class Timing(NamedTuple):
    kind: str
    seconds: float


@dataclass
class DigestCounts:
    timings: list[Timing] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    leaks: Counter[str] = field(default_factory=Counter)
    #: Markers that reached a rightful reader, which shows that a leak would be noticed.
    markers_seen: int = 0
    records: int = 0
    events: int = 0


@dataclass
class Client:
    name: str
    key: str
    rooms: list[str]
    urls: Sequence[str]
    http: aiohttp.ClientSession
    tally: DigestCounts
    chance: random.Random
    #: Another client, which tries to fetch what this one has just withdrawn.
    neighbour: "Client" = field(init=False)
    _own: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    _cursor: str | None = None

    async def act(self, *, writing: bool) -> None:
        mix = _READS | _WRITES if writing else _READS
        [action] = self.chance.choices(list(mix), list(mix.values()))
        await action(self)

    async def subscribe(self) -> None:
        tickets = [self._ticket() for _ in range(5)]
        await self._ask("subscribe", "POST", f"{V1}/subscriptions", {"entities": tickets}, 201)

    async def listen(self) -> None:
        """Until it is cancelled."""
        url = f"{self.chance.choice(self.urls)}{V1}/inbox/stream"
        timeout = aiohttp.ClientTimeout(sock_read=60)
        try:
            async with self.http.get(url, headers=self._headers, timeout=timeout) as response:
                async for line in response.content:
                    self._inspect("stream", line)
                    self.tally.events += line.startswith(b"data:")
            self.tally.errors[f"stream: ended, with status {response.status}"] += 1
        except (aiohttp.ClientError, TimeoutError) as error:
            self.tally.errors[f"stream: {type(error).__name__}"] += 1

    async def _post(self, kind: str = "post", size: int = 1) -> None:
        room = self.chance.choice(self.rooms)
        drafts = [self._rule(room) for _ in range(size)]
        messages = [
            {
                "peer_id": self.name,
                "content": f"{self._ticket()} {self._words(4, 20)} {marker}",
                "metadata": rule,
            }
            for rule, marker in drafts
        ]
        path = f"{V3}/sessions/{room}/messages"
        if stored := await self._ask(kind, "POST", path, {"messages": messages}, 201):
            for message, (rule, _) in zip(json.loads(stored), drafts, strict=True):
                self._keep(message["id"], rule)

    async def _post_ten(self) -> None:
        await self._post("post ten", 10)

    async def _remember(self) -> None:
        room = self.chance.choice(self.rooms)
        rule, marker = self._rule(room)
        body = {"summary": f"{self._subject()} -> {self._words(1, 3)} {marker}", "session": room}
        if answer := await self._ask("remember", "POST", f"{V1}/memories", body | rule):
            written = json.loads(answer)
            if written["outcome"] == "new":
                self._keep(written["id"], rule)

    async def _change_access(self) -> None:
        """Makes a record private, and half of the time shares it again."""
        if not self._own:
            return
        id_, rule = self.chance.choice(self._own)
        path = f"{V1}/records/{id_}/access"
        if await self._ask("change access", "PUT", path, _PRIVATE):
            await self.neighbour._miss(id_)
        if self.chance.random() < 0.5:
            await self._ask("change access", "PUT", path, rule)

    async def _delete(self) -> None:
        if not self._own:
            return
        id_, _ = self._own.pop(self.chance.randrange(len(self._own)))
        if await self._ask("delete", "DELETE", f"{V1}/records/{id_}", None, 204) is not None:
            self.tally.records -= 1
            await self.neighbour._miss(id_)

    async def _miss(self, id_: str) -> None:
        await self._ask("fetch, withdrawn", "GET", f"{V1}/records/{id_}", None, 404)

    async def _search(self) -> None:
        await self._ask("search", "POST", f"{V3}/search", self._query())

    async def _context(self) -> None:
        await self._ask("context", "POST", f"{V1}/context", self._query())

    async def _recall(self) -> None:
        await self._ask("recall", "POST", f"{V1}/recall", {"query": self._subject()})

    async def _verify(self) -> None:
        claim = f"{self._subject()} -> {self._words(1, 3)}"
        await self._ask("verify", "POST", f"{V1}/verify", {"claim": claim})

    async def _inbox(self) -> None:
        path = f"{V1}/inbox" + (f"?after={self._cursor}" if self._cursor else "")
        if page := await self._ask("inbox", "GET", path, None):
            self._cursor = json.loads(page)["cursor"]

    async def _ask(
        self, kind: str, method: str, path: str, body: Any, expected: int = 200
    ) -> bytes | None:
        """The answer of any one replica, or None after an error."""
        url, started = self.chance.choice(self.urls) + path, time.monotonic()
        try:
            async with self.http.request(method, url, json=body, headers=self._headers) as response:
                answer = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.tally.errors[f"{kind}: {type(error).__name__}"] += 1
            return None
        self.tally.timings.append(Timing(kind, time.monotonic() - started))
        self._inspect(kind, answer)
        if response.status == expected:
            return answer
        if response.ok and expected == 404:
            self.tally.leaks[kind] += 1
        else:
            self.tally.errors[f"{kind}: {response.status} {answer[:100].decode()}"] += 1
        return None

    def _inspect(self, kind: str, answer: bytes) -> None:
        for meant_for in map(bytes.decode, _MARKER.findall(answer)):
            if meant_for != self.name and meant_for not in self.rooms:
                self.tally.leaks[kind] += 1
            elif not kind.startswith("post"):
                self.tally.markers_seen += 1

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def _keep(self, id_: str, rule: dict[str, str]) -> None:
        self._own.append((id_, rule))
        self.tally.records += 1

    def _rule(self, room: str) -> tuple[dict[str, str], str]:
        """An access rule, and the marker that says whom it admits."""
        markers = {"session": f"only{room}x", "private": f"only{self.name}x", "workspace": ""}
        [visibility] = self.chance.choices(list(markers), [6, 2, 2])
        return {"visibility": visibility}, markers[visibility]

    def _query(self) -> dict[str, str]:
        return {"query": f"{self._ticket()} {self._words(1, 4)}"}

    def _subject(self) -> str:
        return f"{self._ticket()} {self.chance.choice(_ATTRIBUTES)}"

    def _ticket(self) -> str:
        return f"OPS-{self.chance.randrange(_TICKETS)}"

    def _words(self, least: int, most: int) -> str:
        return words(self.chance, self.chance.randint(least, most))


Mix = dict[Callable[[Client], Awaitable[None]], int]

_WRITES: Mix = {
    Client._post: 24,
    Client._post_ten: 2,
    Client._remember: 10,
    Client._change_access: 2,
    Client._delete: 2,
}
_READS: Mix = {
    Client._search: 18,
    Client._context: 14,
    Client._recall: 12,
    Client._verify: 6,
    Client._inbox: 10,
}
