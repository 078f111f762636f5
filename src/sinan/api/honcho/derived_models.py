"""The bodies of the operations that need Honcho's LLM."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Query
from pydantic import AliasChoices, BaseModel, Field

from sinan.api.fields import Name, QueryText
from sinan.api.honcho.models import Body, Listing, Message
from sinan.errors import Invalid
from sinan.forwarding.derived.criteria import listed
from sinan.forwarding.derived.service import MAX_QUESTION_LENGTH
from sinan.upstream.derived import Focus, Summaries, Summary, Work

Count = Annotated[int, Field(ge=1, le=100)]
Distance = Annotated[float, Field(ge=0, le=1)]


class Scoped(Listing):
    session_id: Name | None = None
    target: Name | None = None

    def only(self) -> list[str] | None:
        """The sessions that `filters` holds the answer to."""
        if self.filters is None:
            return None
        if self.filters.keys() != {"session_id"}:
            raise Invalid("Here `filters` takes session_id, and nothing else.")
        names = listed("session_id", self.filters["session_id"])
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


class SessionWork(Work):
    session_id: str


class QueueStatus(Work):
    sessions: dict[str, SessionWork] | None = None


async def _focus(
    search_query: QueryText | None = None,
    search_top_k: Annotated[int | None, Query(ge=1, le=100)] = None,
    search_max_distance: Annotated[float | None, Query(ge=0, le=1)] = None,
    include_most_frequent: bool | None = None,
    max_conclusions: Annotated[int | None, Query(ge=1, le=100)] = None,
) -> Focus:
    return Focus(
        search_query=search_query,
        search_top_k=search_top_k,
        search_max_distance=search_max_distance,
        include_most_frequent=include_most_frequent,
        max_conclusions=max_conclusions,
    )


FocusInQuery = Annotated[Focus, Depends(_focus)]
