"""The bodies and route dependencies of the operations that need Honcho's LLM."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import Depends, Header, Query
from pydantic import AliasChoices, BaseModel, Field

from sinan.access.write_policy import require_writable
from sinan.api.calls import AnyCall, AnyWriteCall, Call
from sinan.api.fields import Name, QueryText
from sinan.api.honcho.models import Body, Listing, Message
from sinan.errors import Invalid, NotServed
from sinan.honcho.derived.chat import MAX_QUESTION_LENGTH
from sinan.honcho.derived.client import RepresentationOptions, Summaries, Summary, WorkUnits
from sinan.honcho.derived.conclusions import filter_ids
from sinan.honcho.derived.honcho_request import HonchoRequest, wait_for_own_writes
from sinan.honcho.derived.scope_status import wait_for_scope

Count = Annotated[int, Field(ge=1, le=100)]
Distance = Annotated[float, Field(ge=0, le=1)]


class Scoped(Listing):
    session_id: Name | None = None
    target: Name | None = None
    scope: Name | Annotated[list[Name], Field(min_length=1, max_length=100)] | None = None

    def only(self) -> list[str] | None:
        """The sessions to which `filters` limits the answer."""
        if self.scope is not None and (self.filters is not None or self.session_id):
            raise Invalid("`scope` cannot be given with `filters` or session_id.")
        if self.filters is None:
            return None
        if self.filters.keys() != {"session_id"}:
            raise Invalid("Here `filters` takes session_id, and nothing else.")
        names = filter_ids("session_id", self.filters["session_id"])
        if self.session_id not in (None, *names):
            raise Invalid("session_id must be among those in `filters`.")
        return names


class ChatRequest(Scoped):
    query: str = Field(min_length=1, max_length=MAX_QUESTION_LENGTH)
    stream: bool = False
    reasoning_level: Literal["minimal", "low", "medium", "high", "max"] = "low"
    response_format: dict[str, Any] | None = None


class ChatAnswer(BaseModel):
    content: str | None


class RepresentationRequest(Scoped):
    search_query: QueryText | None = None
    search_top_k: Count | None = None
    search_max_distance: Distance | None = None
    include_most_frequent: bool | None = None
    max_conclusions: Count | None = None


class Representation(BaseModel):
    representation: str


class CardUpdate(Body):
    peer_card: list[Annotated[str, Field(max_length=10_000)]] = Field(max_length=1000)


class Card(BaseModel):
    peer_card: list[str] | None


class PeerContext(Card):
    peer_id: str
    target_id: str
    representation: str | None


class SessionContext(BaseModel):
    id: str
    messages: list[Message]
    summary: Summary | None = None
    peer_representation: str | None = None
    peer_card: list[str] | None = None


class SessionSummaries(Summaries):
    id: str


class ConclusionCreate(Body):
    content: str = Field(min_length=1, max_length=65_535)
    observer_id: Name
    observed_id: Name
    session_id: Name | None = None


class ConclusionBatch(Body):
    conclusions: list[ConclusionCreate] = Field(
        min_length=1, max_length=100, validation_alias=AliasChoices("conclusions", "observations")
    )


class ConclusionSearch(Listing):
    query: QueryText
    top_k: Count = 10
    distance: Distance | None = None


class DreamRequest(Body):
    observer: Name
    observed: Name | None = None
    dream_type: Literal["omni", "card_refresh"]
    session_id: Name | None = None
    rebuild: bool = False


class SessionWork(WorkUnits):
    session_id: str


class QueueStatus(WorkUnits):
    sessions: dict[str, SessionWork] | None = None


async def _options(
    search_query: QueryText | None = None,
    search_top_k: Annotated[int | None, Query(ge=1, le=100)] = None,
    search_max_distance: Annotated[float | None, Query(ge=0, le=1)] = None,
    include_most_frequent: bool | None = None,
    max_conclusions: Annotated[int | None, Query(ge=1, le=100)] = None,
) -> RepresentationOptions:
    return RepresentationOptions(
        search_query=search_query,
        search_top_k=search_top_k,
        search_max_distance=search_max_distance,
        include_most_frequent=include_most_frequent,
        max_conclusions=max_conclusions,
    )


OptionsInQuery = Annotated[RepresentationOptions, Depends(_options)]


DEFAULT_WAIT_SECONDS = 2
MAX_WAIT_SECONDS = 60

Wait = Annotated[
    float,
    Header(
        ge=0,
        le=MAX_WAIT_SECONDS,
        description="The most seconds to wait for the caller's own writes to reach Honcho.",
    ),
]


@dataclass(frozen=True, slots=True)
class HonchoCall:
    """A call to a route that needs Honcho, with the seconds that its Sinan-Wait header allows."""

    call: Call
    wait: float

    @property
    def request(self) -> HonchoRequest:
        """Raises if standalone. That is checked late, so that bad input is reported either way."""
        if request := honcho_request_of(self.call):
            return request
        raise NotServed(
            "This needs Honcho's LLM, and Sinan is running alone: set honcho.url. "
            "For what is on record, use POST /v1/workspaces/{workspace}/context."
        )

    def for_session(self, session: str | None) -> HonchoRequest:
        """The request, with `session` as the audience if the key requires an audience."""
        if session is None:
            return self.request
        credentials = replace(self.request.credentials, named_session=session)
        return replace(self.request, credentials=credentials)

    async def after_own_writes(
        self, session: str | None = None, scope: str | list[str] | None = None
    ) -> HonchoRequest:
        await wait_for_own_writes(self.request, self.wait)
        if isinstance(scope, str):
            await wait_for_scope(self.request, self.wait, scope)
        return self.for_session(session)


def honcho_request_of(call: Call) -> HonchoRequest | None:
    derived = call.services.derived
    return derived.request(call.credentials, call.workspace) if derived else None


async def _honcho_call(call: AnyCall, sinan_wait: Wait = DEFAULT_WAIT_SECONDS) -> HonchoCall:
    await call.read(lambda reader: None)  # a wrong key is told that first
    return HonchoCall(call, sinan_wait)


AnyHonchoCall = Annotated[HonchoCall, Depends(_honcho_call)]


async def _honcho_write(call: AnyWriteCall, sinan_wait: Wait = DEFAULT_WAIT_SECONDS) -> HonchoCall:
    await call.read(lambda reader: require_writable(reader.caller))
    return HonchoCall(call, sinan_wait)


AnyHonchoWrite = Annotated[HonchoCall, Depends(_honcho_write)]
