"""The bodies of Honcho's API, and the check for misplaced access restrictions.

Honcho ignores unknown fields. An ignored restriction would fail open, so Sinan refuses it.
"""

from collections.abc import Container, Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import Request, Response
from pydantic import AliasChoices, BaseModel, Field, model_validator

from sinan.api.bodies import CheckedRoute, Handler
from sinan.api.fields import MAX_MEMBERS, Metadata, Name, QueryText, Time
from sinan.conversations.messages import MAX_MESSAGE_LENGTH
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import Invalid
from sinan.honcho.client import MAX_NAME, SCOPE_PREFIX
from sinan.repository.metadata import RULE_KEYS
from sinan.repository.models import Record

_ADVICE = {
    **dict.fromkeys(RULE_KEYS, "put it in a message's metadata"),
    **dict.fromkeys(("scope", "scopes", "sessions"), "use the filter session_id, or an audience"),
    "audience": "send the header Sinan-Audience",
}


def _misplaced_restriction(fields: Mapping[str, Any], heeded: Container[str]) -> str | None:
    """An error message if a field asks for a restriction that would have no effect, else None."""
    for name, advice in _ADVICE.items():
        value = fields.get(name)
        # A session put in no scopes asks for nothing, but a search of no scope asks for no hits.
        if value is not None and name not in heeded and (name, value) != ("scopes", []):
            return f"`{name}` has no effect here: {advice}"
    return None


class HonchoRoute(CheckedRoute):
    """Refuses restrictions in the query. Other unknown parameters are ignored, as in Honcho."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        heeded = {parameter.alias for parameter in self.dependant.query_params}

        async def handle_restricted(request: Request) -> Response:
            if fault := _misplaced_restriction(request.query_params, heeded):
                raise Invalid(f"The query parameter {fault}.")
            if "filters" in request.query_params:
                raise Invalid("`filters` belongs in the body, and has no effect in the query.")
            return await handle(request)

        return handle_restricted


Instructions = Annotated[str, Field(max_length=10_000)]
# Honcho also takes `name` and `peer_names`, though its OpenAPI document does not say so.
OwnName = Annotated[Name, Field(validation_alias=AliasChoices("id", "name"))]
ScopeName = Annotated[Name, Field(max_length=MAX_NAME - len(SCOPE_PREFIX))]


class Body(BaseModel):
    """Other unknown fields are ignored, as Honcho's clients expect."""

    @model_validator(mode="before")
    @classmethod
    def _restrictions_take_effect(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and (
            fault := _misplaced_restriction(fields, cls.__pydantic_fields__)
        ):
            raise ValueError(fault)
        return fields

    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Switch(Body):
    enabled: bool | None = None
    custom_instructions: Instructions | None = None


class PeerCardConfiguration(Body):
    use: bool | None = None
    create: bool | None = None
    custom_instructions: Instructions | None = None


class SummaryConfiguration(Switch):
    messages_per_short_summary: int | None = Field(None, ge=10, le=10**6)
    messages_per_long_summary: int | None = Field(None, ge=20, le=10**6)

    @model_validator(mode="after")
    def _short_is_shorter(self) -> Self:
        short, long = self.messages_per_short_summary, self.messages_per_long_summary
        if short and long and short >= long:
            raise ValueError("messages_per_short_summary must be below messages_per_long_summary")
        return self


class DialecticConfiguration(Body):
    custom_instructions: Instructions | None = None


class Configuration(Body):
    """Switches for Honcho's LLM, on a workspace or a session."""

    custom_instructions: Instructions | None = None
    reasoning: Switch | None = None
    peer_card: PeerCardConfiguration | None = None
    summary: SummaryConfiguration | None = None
    dream: Switch | None = None
    dialectic: DialecticConfiguration | None = None


class MessageConfiguration(Body):
    reasoning: Switch | None = None


class PeerConfiguration(Body):
    observe_me: bool | None = None


class MemberConfiguration(PeerConfiguration):
    observe_others: bool | None = None


Members = Annotated[dict[Name, MemberConfiguration], Field(max_length=MAX_MEMBERS)]


def stated_members(members: dict[str, MemberConfiguration] | None) -> dict[str, dict[str, Any]]:
    return {name: configuration.stated() for name, configuration in (members or {}).items()}


class _Update(Body):
    metadata: Metadata | None = None
    configuration: Body | None = None

    def edit(self) -> Edit:
        configuration = None if self.configuration is None else self.configuration.stated()
        return Edit(self.metadata, configuration)


class WorkspaceUpdate(_Update):
    configuration: Configuration | None = None


class WorkspaceCreate(WorkspaceUpdate):
    id: OwnName


class PeerUpdate(_Update):
    configuration: PeerConfiguration | None = None


class PeerCreate(PeerUpdate):
    id: OwnName


class SessionUpdate(_Update):
    configuration: Configuration | None = None


class SessionCreate(SessionUpdate):
    id: OwnName
    peers: Members | None = Field(None, validation_alias=AliasChoices("peers", "peer_names"))
    scopes: list[ScopeName] | None = Field(None, max_length=100)


class Listing(Body):
    filters: dict[str, Any] | None = None


class SearchRequest(Listing):
    query: QueryText
    limit: int = Field(10, ge=1, le=100)
    scope: Name | None = None


class MessageUpdate(Body):
    metadata: Metadata | None = None


class MessageOptions(MessageUpdate):
    peer_id: Name
    configuration: MessageConfiguration | None = None
    created_at: Time | None = None


class MessageCreate(MessageOptions):
    content: str = Field(max_length=MAX_MESSAGE_LENGTH)


class MessageBatch(Body):
    messages: list[MessageCreate] = Field(min_length=1, max_length=100)


class Workspace(BaseModel):
    id: str
    metadata: dict[str, Any]
    configuration: dict[str, Any]
    created_at: datetime

    @classmethod
    def of(cls, profile: Profile, **rest: Any) -> Self:
        return cls(
            id=profile.name,
            metadata=profile.metadata,
            configuration=profile.configuration,
            created_at=profile.created_at,
            **rest,
        )


class Peer(Workspace):
    workspace_id: str


class Session(Peer):
    is_active: bool = True


class Message(BaseModel):
    id: str
    content: str
    peer_id: str
    session_id: str
    metadata: dict[str, Any]
    created_at: datetime
    workspace_id: str
    token_count: int

    @classmethod
    def of(cls, record: Record, workspace: str) -> Self:
        return cls(
            id=record.public_id,
            content=record.text,
            peer_id=record.owner,
            session_id=record.session or "",
            metadata=record.metadata,
            created_at=record.occurred_at,
            workspace_id=workspace,
            token_count=record.token_count,
        )

    @classmethod
    def each(cls, records: list[Record], workspace: str) -> list[Self]:
        return [cls.of(record, workspace) for record in records]


class Accepted(BaseModel):
    message: str
