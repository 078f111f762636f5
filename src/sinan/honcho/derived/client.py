"""Requests for what Honcho's LLM derived. Only the fields named here are sent or read back."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, RootModel

from sinan.honcho.client import HonchoClient
from sinan.honcho.connection import Connection, Missing, Unanswered, Unsupported, parsed

M = TypeVar("M", bound=BaseModel)
Fields = Mapping[str, Any]

MAX_ALLOWLIST = 1000
MAX_CONTEXT_TOKENS = 100_000


class Question(BaseModel):
    query: str
    target: str | None = None
    reasoning_level: Literal["minimal", "low", "medium", "high", "max"] | None = None
    response_format: dict[str, Any] | None = None


class RepresentationOptions(BaseModel):
    """Options that choose which conclusions go into a representation."""

    search_query: str | None = None
    search_top_k: int | None = None
    search_max_distance: float | None = None
    include_most_frequent: bool | None = None
    max_conclusions: int | None = None


class Summary(BaseModel):
    content: str
    message_id: str
    summary_type: str
    created_at: str
    token_count: int


class Summaries(BaseModel):
    short_summary: Summary | None = None
    long_summary: Summary | None = None


class UpstreamMessage(BaseModel):
    id: str
    metadata: dict[str, Any] = {}

    @property
    def sinan_id(self) -> str:
        """The message's id in Sinan. An adopted one has no tag, and the same id on both sides."""
        return str(self.metadata.get("sinan_id", self.id))


class UpstreamContext(BaseModel):
    messages: list[UpstreamMessage] = []
    summary: Summary | None = None
    peer_representation: str | None = None
    peer_card: list[str] | None = None


class Conclusion(BaseModel):
    id: str
    content: str
    observer_id: str
    observed_id: str
    session_id: str | None
    level: str = "explicit"
    created_at: datetime


class Conclusions(BaseModel):
    items: list[Conclusion]
    total: int


class WorkUnits(BaseModel):
    total_work_units: int = 0
    completed_work_units: int = 0
    in_progress_work_units: int = 0
    pending_work_units: int = 0


class Backfill(BaseModel):
    state: str
    updated_at: datetime
    docs_copied: int | None = None


class _Backfills(BaseModel):
    backfill_status: dict[str, Backfill] = {}


class _Text(BaseModel):
    content: str | None = None


class _Event(BaseModel):
    delta: _Text = _Text()
    done: bool


class _Representation(BaseModel):
    representation: str


class DerivedClient:
    """A client for one upstream workspace. Names are upstream ones; failures are HonchoErrors.

    A request that holds a field which the server does not declare is not sent.
    """

    def __init__(self, connection: Connection, honcho: HonchoClient, workspace: str) -> None:
        self._connection, self._honcho, self._workspace = connection, honcho, workspace

    async def chat(
        self,
        observer: str | None,
        question: Question,
        session: str | None,
        allowed: Sequence[str] | None,
        *,
        scope: str | None = None,
        stream: bool,
    ) -> AsyncGenerator[str, None]:
        """Yields the answer, in pieces if streamed. Raises if the answer is incomplete.

        With no observer it is the whole workspace's.
        """
        body = _without_nulls(
            question.model_dump(),
            session_id=session,
            filters=_filter_by(allowed),
            scope=scope,
            stream=stream,
        )
        operation, names = ("POST /peers/*/chat", [observer]) if observer else ("POST /chat", [])
        path = self._path(operation, names, body)
        if scope:  # Honcho has not heard of one that has no session yet
            await self._honcho.put_scope(self._workspace, scope)
        held = b""
        async with aclosing(self._connection.stream_post(path, body)) as chunks:
            async for chunk in chunks:
                held += chunk
                if not stream:
                    continue
                *lines, held = held.split(b"\n")
                events = [parsed(_Event, line[5:]) for line in lines if line.startswith(b"data:")]
                yield "".join(event.delta.content or "" for event in events)
                if any(event.done for event in events):
                    return
        if stream:
            raise Unanswered("Honcho's answer broke off; see its log.")
        yield parsed(_Text, held).content or ""

    async def representation(
        self,
        observer: str,
        target: str,
        options: RepresentationOptions,
        allowed: Sequence[str] | None,
        scope: str | None = None,
    ) -> str:
        if allowed is not None and not allowed:
            return ""
        body = _without_nulls(options.model_dump(), target=target, scope=scope)
        if allowed:
            body |= {"filters": _filter_by(allowed)} if allowed[1:] else {"session_id": allowed[0]}
        operation = "POST /peers/*/representation"
        with suppress(Missing):
            return (await self._ask(_Representation, operation, [observer], body)).representation
        return ""

    async def card(self, observer: str, target: str) -> list[str] | None:
        with suppress(Missing):
            found = await self._ask(UpstreamContext, "GET /peers/*/card", [observer], target=target)
            return found.peer_card
        return None

    async def context(self, session: str, **query: Any) -> UpstreamContext:
        with suppress(Missing):
            return await self._ask(UpstreamContext, "GET /sessions/*/context", [session], **query)
        return UpstreamContext()

    async def summaries(self, session: str) -> Summaries:
        with suppress(Missing):
            return await self._ask(Summaries, "GET /sessions/*/summaries", [session])
        return Summaries()

    async def message(self, session: str, id_: str) -> UpstreamMessage:
        return await self._ask(UpstreamMessage, "GET /sessions/*/messages/*", [session, id_])

    async def conclusions(self, filters: Fields, **paging: Any) -> Conclusions:
        body = {"filters": filters}
        return await self._ask(Conclusions, "POST /conclusions/list", [], body, **paging)

    async def nearest(self, filters: Fields, **search: Any) -> list[Conclusion]:
        body = _without_nulls(search, filters=filters)
        shape = RootModel[list[Conclusion]]
        return (await self._ask(shape, "POST /conclusions/query", [], body)).root

    async def work(self, **query: str | None) -> WorkUnits:
        return await self._ask(WorkUnits, "GET /queue/status", [], None, **query)

    async def backfills(self, scope: str) -> dict[str, Backfill]:
        with suppress(Missing):
            return (await self._ask(_Backfills, "GET /scopes/*/status", [scope])).backfill_status
        return {}

    async def dream(self, **request: Any) -> None:
        body = _without_nulls(request)
        await self._connection.send("POST", self._path("POST /schedule_dream", [], body), body)

    async def _ask(
        self,
        shape: type[M],
        operation: str,
        names: Sequence[str],
        body: Fields | None = None,
        **query: Any,
    ) -> M:
        query = _without_nulls(query)
        path = self._path(operation, names, {**(body or {}), **query})
        return await self._connection.fetch(shape, operation.split()[0], path, body, **query)

    def _path(self, operation: str, names: Sequence[str], fields: Fields) -> str:
        method, below = operation.split()
        template = f"/v3/workspaces/*{below}"
        takes = self._honcho.operations.get(f"{method} {template}")
        if takes is None:
            raise Unsupported(f"This Honcho lacks {operation}; upgrade it.")
        if ignored := sorted(fields.keys() - takes):
            raise Unsupported(
                f"This Honcho would ignore `{ignored[0]}` on {operation}; upgrade it."
            )
        return template.replace("*", "{}").format(self._workspace, *names)


def _filter_by(sessions: Sequence[str] | None) -> Fields | None:
    return None if sessions is None else {"session_id": list(sessions)}


def _without_nulls(fields: Fields, **more: Any) -> dict[str, Any]:
    return {name: value for name, value in {**fields, **more}.items() if value is not None}
