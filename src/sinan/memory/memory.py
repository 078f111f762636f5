"""One version of a memory."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from sinan.records.record import Record
from sinan.store.columns import now
from sinan.text.scope import Scope

EVIDENCE_LIFETIME = timedelta(days=30)


class Kind(StrEnum):
    EPISODE = "episode"
    SEMANTIC = "semantic"
    PROCEDURE = "procedure"


class Confidence(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    SPECULATIVE = "speculative"

    @property
    def importance(self) -> float:
        return {"high": 0.7, "medium": 0.5, "low": 0.35, "speculative": 0.2}[self]


class Editors(StrEnum):
    OWNER = "owner"
    READERS = "readers"


class State(StrEnum):
    CURRENT = "current"
    OVERRIDDEN = "overridden"  # an earlier version
    SUPERSEDED = "superseded"
    RETRACTED = "retracted"
    #: Superseded or retracted, by a memory that this viewer cannot read. It is never stored.
    WITHDRAWN = "withdrawn"
    FOLDED = "folded"
    FORGOTTEN = "forgotten"

    @property
    def is_demoted(self) -> bool:
        return self in (State.FOLDED, State.FORGOTTEN)


@dataclass(frozen=True, slots=True)
class Evidence:
    """How the writer checked it. Sinan stores this, and never runs it."""

    cmd: str | None = None
    expect: str | None = None
    artifact: str | None = None
    result: Literal["pass", "fail"] | None = None
    at: datetime | None = None

    @property
    def is_fresh(self) -> bool:
        return self.result == "pass" and self.at is not None and now() - self.at < EVIDENCE_LIFETIME

    @property
    def has_failed(self) -> bool:
        return self.result == "fail"


@dataclass(frozen=True, slots=True)
class Guard:
    trigger: str
    action: str


@dataclass(frozen=True, slots=True)
class Content:
    """What its writer said of a memory, beside the summary."""

    kind: Kind = Kind.SEMANTIC
    scope: Scope = Scope()  # noqa: RUF009 (it is immutable)
    detail: str | None = None
    declared: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    source: str | None = None
    confidence: Confidence = Confidence.HIGH
    importance: float = Confidence.HIGH.importance
    editable_by: Editors = Editors.OWNER
    evidence: Evidence = Evidence()
    guard: Guard | None = None

    def bequest(self) -> "Content":
        """What a new value starts from. Doubt about the old value does not pass on to it."""
        stated = self.importance != self.confidence.importance
        importance = self.importance if stated else Confidence.HIGH.importance
        return replace(self, confidence=Confidence.HIGH, importance=importance)


@dataclass(frozen=True, slots=True)
class Memory:
    """As one viewer may know it: its version and successor tell of no hidden record."""

    record: Record
    #: Shared by all its versions.
    id: str
    #: The record of the first version, under which uses are counted.
    first_id: int
    #: 0 for an old value that arrived after a newer one.
    version: int
    content: Content
    #: None once that peer has been erased.
    author: str | None
    state: State
    #: What superseded or retracted it, or what it was folded into.
    successor: Record | None
    written_at: datetime
    #: When it was last said to hold: `occurred_at`, or that of its latest restatement.
    asserted_at: datetime

    @property
    def summary(self) -> str:
        return self.record.text

    @property
    def owner(self) -> str:
        return self.record.owner

    @property
    def scope(self) -> Scope:
        return self.content.scope

    @property
    def evidence(self) -> Evidence:
        return self.content.evidence

    @property
    def wording(self) -> str:
        """The stored text that an agent may put into a prompt."""
        guard = self.content.guard
        parts = self.summary, self.scope.text, self.content.detail, guard and guard.action
        return "\n".join(part for part in parts if part)
