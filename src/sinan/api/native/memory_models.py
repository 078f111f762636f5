"""A memory as /v1 takes and shows it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from sinan.access.rules import Visibility
from sinan.api.fields import LastTime, Name, Time
from sinan.api.native.base import Body
from sinan.api.native.record_models import Readers, Record, sharing_stated
from sinan.memory.drafts import Draft
from sinan.memory.revisions import MAX_DETAIL_LENGTH, MAX_TAGS
from sinan.memory.updates import Updates
from sinan.repository import models, quotes
from sinan.repository.metadata import MAX_ENTITIES, MAX_ENTITY_LENGTH
from sinan.repository.models import Confidence, Editors, Evidence, Guard, Kind, State
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.view import Index
from sinan.store.columns import now
from sinan.text.sanitise import sanitise
from sinan.text.scope import Scope, parse_scope

MAX_SUMMARY_LENGTH = 4000
MAX_IDS = 100
# How far ahead of the server a client's clock may be.
_CLOCK_SKEW = timedelta(seconds=60)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Sentence = Annotated[str, Field(max_length=MAX_SUMMARY_LENGTH), AfterValidator(_not_blank)]
Remark = Annotated[str, Field(max_length=MAX_SUMMARY_LENGTH)]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ENTITY_LENGTH)
]
Entities = Annotated[list[Label], Field(max_length=MAX_ENTITIES)]
RecordId = Annotated[str, Field(max_length=100)]
Ids = Annotated[list[RecordId], Field(max_length=MAX_IDS)]
OneOrMoreIds = Annotated[Ids, BeforeValidator(_as_list, json_schema_input_type=RecordId | Ids)]
SeenVersions = Annotated[
    dict[RecordId, int],
    Field(
        max_length=2 * MAX_IDS,
        description="By id, the version that was read. It is a 409 if one has changed.",
    ),
]
StatedScope = Annotated[
    Remark | Annotated[dict[Remark, Remark | int | float | bool], Field(max_length=100)],
    Field(description="`key=value; key=value`, or an object. Empty means no premises."),
]
#: A peer, or nobody if it is empty.
About = Name | Literal[""]


def scope_of(stated: str | Mapping[str, object] | None) -> Scope | None:
    return None if stated is None else parse_scope(stated)


class NewMemory(Body):
    summary: Sentence = Field(description="One sentence, ideally `subject -> value`.")
    kind: Kind | None = None
    detail: str | None = Field(None, max_length=MAX_DETAIL_LENGTH)
    entities: Entities | None = None
    tags: list[Label] | None = Field(None, max_length=MAX_TAGS)
    scope: StatedScope | None = None
    source: Remark | None = None
    confidence: Confidence | None = None
    importance: float | None = Field(None, ge=0, le=1)
    occurred_at: Time | None = Field(None, description="A time in the future counts as now.")
    expires_at: LastTime | None = Field(
        None, description="After this it is history.", exclude_if=lambda time: time is None
    )
    about: About | None = Field(
        None,
        description="The peer that it concerns, or empty for none. By default, in a closed session "
        "of two, the other member.",
        exclude_if=lambda peer: peer is None,
    )
    pinned: bool | None = Field(
        None, description="It is in every context of its readers.", exclude_if=lambda p: p is None
    )
    session: Name | None = None
    visibility: Visibility | None = None
    allowed_peers: Readers | None = None
    allowed_groups: Readers | None = None
    editable_by: Editors | None = None
    supersedes: OneOrMoreIds | None = Field(None, description="Memories that this one replaces.")
    retracts: OneOrMoreIds | None = Field(None, description="Memories that were never true.")
    if_versions: SeenVersions | None = Field(None, exclude_if=lambda seen: seen is None)
    verify_cmd: Remark | None = Field(None, description="Stored, and never run.")
    verify_expect: Remark | None = None
    verify_artifact: Remark | None = None
    verify_result: Literal["pass", "fail"] | None = None
    verified_at: Time | None = None
    guard_trigger: Sentence | None = None
    guard_action: Sentence | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.guard_trigger is None) != (self.guard_action is None):
            raise ValueError("a guard needs both guard_trigger and guard_action")
        if self.verified_at and self.verified_at > now() + _CLOCK_SKEW:
            raise ValueError("verified_at is in the future")
        if self.expires_at and self.expires_at <= min(self.occurred_at or now(), now()):
            raise ValueError("expires_at must be after occurred_at, which by default is now")
        if self.verified_at and not self.verify_result:
            raise ValueError("verified_at needs a verify_result")
        return self

    def draft(self) -> Draft:
        checked_at = min(self.verified_at or now(), now()) if self.verify_result else None
        trigger, action = self.guard_trigger, self.guard_action
        return Draft(
            summary=self.summary,
            kind=self.kind,
            scope=scope_of(self.scope),
            detail=self.detail or None,
            entities=None if self.entities is None else _distinct(self.entities),
            tags=None if self.tags is None else _distinct(self.tags),
            source=self.source,
            confidence=self.confidence,
            importance=self.importance,
            editable_by=self.editable_by,
            evidence=Evidence(
                self.verify_cmd,
                self.verify_expect,
                self.verify_artifact,
                self.verify_result,
                checked_at,
            ),
            guard=Guard(trigger, action) if trigger and action else None,
            occurred_at=self.occurred_at,
            expires_at=self.expires_at,
            about=self.about,
            pinned=self.pinned,
            session=self.session,
            sharing=sharing_stated(self.visibility, self.allowed_peers, self.allowed_groups),
            supersedes=_distinct(self.supersedes),
            retracts=_distinct(self.retracts),
            if_versions=self.if_versions or {},
        )


def _distinct(items: list[str] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items or ()))


class Memory(Record):
    """`text` is its summary, and `created_at` when this version was written."""

    summary: str
    version: int = Field(description="0 for an old value that arrived after a newer one.")
    state: State
    successor: str | None = Field(description="What superseded, retracted or absorbed it.")
    retraction_reason: str | None
    updated_by: str | None = Field(None, description="A later memory that replaces it, or may.")
    retraction_author: str | None = Field(
        None, description="Who wrote that reason, if not this memory's owner."
    )
    kind: Kind
    scope: str | None
    about: str | None = Field(None, description="The peer that it concerns.")
    pinned: bool = False
    learned: bool = Field(False, description="The LLM made it from its owner's messages.")
    quote: str | None = Field(None, description="If it was learned, the words that say it.")
    sources: list[str] = Field(
        [], description="If it was learned, from which messages, with the quoted one first."
    )
    detail: str | None
    tags: list[str]
    source: str | None
    author: str | None = Field(
        description="Who wrote the text: its owner, a teammate who corrected it, `(operator)` "
        "for a correction that a workspace key made in the owner's name, or `(llm)` for what was "
        "learned. Null once erased."
    )
    editable_by: Editors
    confidence: Confidence
    importance: float
    strength: float = Field(description="Earned by the caller's own use of it.")
    occurred_at: datetime
    expires_at: datetime | None = None
    verify_cmd: str | None
    verify_expect: str | None
    verify_artifact: str | None
    verify_result: Literal["pass", "fail"] | None
    verified_at: datetime | None
    evidence_fresh: bool
    guard_trigger: str | None
    guard_action: str | None
    suspicious: bool = Field(description="Its wording tries to instruct a reader.")

    @classmethod
    def each(
        cls,
        reader: Reader,
        group: Sequence[models.Memory],
        extras: Sequence[Mapping[str, Any]] = (),
    ) -> list[Self]:
        """`extras` holds each one's values for the fields that a subclass adds."""
        uses, origins = reader.uses_of(group), quotes.origins_of(reader, (m.record for m in group))
        return [
            cls.showing(
                reader,
                one.record,
                **{**_fields(one, uses[one.first_id], origins.get(one.record.id)), **extra},
            )
            for one, extra in zip(group, extras or [{}] * len(group), strict=True)
        ]

    @classmethod
    def marked(cls, reader: Reader, index: Index, group: Sequence[models.Memory]) -> list[Self]:
        """Each with its `updated_by`."""
        updates = Updates(index.view(reader, MEMORIES)) if group else None
        marks = [{"updated_by": updates.id_for(one)} for one in group] if updates else []
        return cls.each(reader, group, marks)


def _fields(one: models.Memory, use: models.Use, origin: quotes.Origin | None) -> dict[str, Any]:
    content, evidence, guard, successor = (
        one.content,
        one.evidence,
        one.content.guard,
        one.successor,
    )
    reason = successor if one.state is State.RETRACTED else None
    by_another = reason and reason.author != one.owner
    return {
        "id": one.id,
        "created_at": one.written_at,
        "summary": one.summary,
        "version": one.version,
        "state": one.state,
        "successor": successor and successor.public_id,
        "retraction_reason": reason and reason.text,
        "retraction_author": (reason.author or "(erased)") if reason and by_another else None,
        "kind": content.kind,
        "scope": content.scope.text or None,
        "about": content.about,
        "pinned": content.pinned,
        "learned": one.is_learned,
        "quote": origin.words or None if origin else None,
        "sources": [message.public_id for message in origin.messages] if origin else [],
        "detail": content.detail,
        "tags": content.tags,
        "source": content.source,
        "author": one.record.author,
        "editable_by": content.editable_by,
        "confidence": content.confidence,
        "importance": content.importance,
        "strength": round(use.strength - use.decay, 4),
        "occurred_at": one.record.occurred_at,
        "expires_at": content.expires_at,
        "verify_cmd": evidence.cmd,
        "verify_expect": evidence.expect,
        "verify_artifact": evidence.artifact,
        "verify_result": evidence.result,
        "verified_at": evidence.at,
        "evidence_fresh": evidence.is_fresh,
        "guard_trigger": guard and guard.trigger,
        "guard_action": guard and guard.action,
        "suspicious": bool(sanitise(one.wording).findings),
    }
