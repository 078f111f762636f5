"""Records and memories, as the services pass them around."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinan.access.read_policy import Reason, Viewer, decide
from sinan.access.rules import Rule
from sinan.store.changes import workspace_of
from sinan.store.columns import now
from sinan.text.sanitise import quote_name
from sinan.text.scope import Scope

#: One entry for each record number of a workspace, and some of those numbers.
Mask = NDArray[np.bool_]
Numbers = NDArray[np.int32]

EVIDENCE_LIFETIME = timedelta(days=30)
#: The author of a correction that a workspace key made in the owner's name. No peer can have it.
OPERATOR = "(operator)"
#: The author of a memory that the LLM learned from its owner's messages.
LLM = "(llm)"


class RecordType(StrEnum):
    MESSAGE = "message"
    MEMORY = "memory"
    #: A section of one.
    DOCUMENT = "document"


class Citation(NamedTuple):
    """Where a section is."""

    document: str
    heading: str | None


@dataclass(frozen=True, slots=True)
class SessionRef:
    id: int
    name: str


@dataclass(frozen=True, slots=True)
class Record:
    """A message, one version of a memory, or one section of a document."""

    id: int
    #: The id that clients know. All the versions of a memory share it.
    public_id: str
    type: RecordType
    text: str
    owner: str
    session: str | None
    occurred_at: datetime
    token_count: int
    entities: list[str]
    metadata: dict[str, Any]
    rule: Rule
    rule_number: int
    session_id: int | None
    author_id: int
    #: Who wrote the text: a peer, `OPERATOR`, `LLM`, or None once that peer has been erased.
    author: str | None

    @property
    def workspace_id(self) -> int:
        return workspace_of(self.id)

    @property
    def session_ref(self) -> SessionRef | None:
        return SessionRef(self.session_id or 0, self.session) if self.session else None

    @property
    def citation(self) -> Citation | None:
        return Citation(**self.metadata) if self.type is RecordType.DOCUMENT else None

    @property
    def is_learned(self) -> bool:
        return self.author == LLM

    @property
    def other_author(self) -> str | None:
        """Its author, unless that is its owner."""
        return None if self.author == self.owner else self.author or "(erased)"

    @property
    def shown_author(self) -> str:
        """As a prompt may hold it."""
        others = {OPERATOR: "the operator", LLM: "the LLM", None: "a peer since erased"}
        return others.get(self.author) or quote_name(self.author or "").text

    def access(self, viewer: Viewer) -> Reason:
        return decide(viewer, self.rule, self.author_id)

    def is_readable_by(self, viewer: Viewer) -> bool:
        return self.access(viewer).allows

    def is_read_by_all(self, rule: Rule, quarantined: Collection[int]) -> bool:
        """Whether every reader of a record with that rule is sure to be one of its own."""
        by_teammate = self.author_id != self.rule.grant.owner
        return self.rule.covers(rule) and not (by_teammate and self.author_id in quarantined)


@dataclass(frozen=True, slots=True)
class Handle:
    """A record without its text, which a manager of the workspace may not be allowed to read."""

    id: int
    public_id: str
    type: RecordType
    owner: str
    author_id: int
    rule: Rule

    @classmethod
    def of(cls, record: Record) -> "Handle":
        return cls(
            record.id, record.public_id, record.type, record.owner, record.author_id, record.rule
        )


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
    """Where several apply to a memory, the last of them counts."""

    CURRENT = "current"
    FOLDED = "folded"
    FORGOTTEN = "forgotten"
    #: Its `expires_at` has passed.
    EXPIRED = "expired"
    #: The reason for a retraction, which states no fact of its own.
    NOTE = "note"
    #: Superseded or retracted, by a record that this viewer cannot read.
    WITHDRAWN = "withdrawn"
    SUPERSEDED = "superseded"
    RETRACTED = "retracted"
    #: An earlier version.
    OVERRIDDEN = "overridden"

    @property
    def is_demoted(self) -> bool:
        return self in (State.FOLDED, State.FORGOTTEN)

    @property
    def holds(self) -> bool:
        return self is State.CURRENT or self.is_demoted


#: The states of a latest version that does not hold.
RETIRED = (State.EXPIRED, State.NOTE, State.WITHDRAWN, State.SUPERSEDED, State.RETRACTED)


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
    def says_how(self) -> bool:
        return bool(self.cmd or self.expect or self.artifact)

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
    expires_at: datetime | None = None
    #: The peer that it concerns.
    about: str | None = None
    pinned: bool = False

    def for_a_new_value(self) -> "Content":
        """The settings that a new value starts from. Doubt about the old value does not pass on."""
        stated = self.importance != self.confidence.importance
        importance = self.importance if stated else Confidence.HIGH.importance
        kept = Content(self.kind, self.scope, importance=importance, editable_by=self.editable_by)
        return replace(kept, about=self.about, pinned=self.pinned)


@dataclass(frozen=True, slots=True)
class Memory:
    """One version as one viewer may know it: nothing in it tells of a hidden record."""

    record: Record
    #: The record of the first version, under which uses are counted.
    first_id: int
    #: 0 for an old value that arrived after a newer one.
    version: int
    #: What was said of this version, and the same with what it inherits from readable memories.
    stated: Content
    content: Content
    state: State
    #: What superseded or retracted it, or what it was folded into.
    successor: Record | None
    written_at: datetime
    #: When it was last said to hold: `occurred_at`, or that of its latest restatement.
    asserted_at: datetime
    #: When its writer last said which earlier memories it replaces.
    settled_at: datetime | None = None
    #: The records of the memories that replace it, in a teammate's word or the LLM's.
    updated_by: tuple[int, ...] = ()
    #: The records of later memories that leave it standing, in the LLM's word.
    compatible_with: tuple[int, ...] = ()

    def is_settled_with(self, other: "Memory") -> bool:
        """Whether the writer of either has said that it replaces the other."""
        return other.record.id in self.updated_by or self.record.id in other.updated_by

    def is_about_another(self, other: "Memory") -> bool:
        """Whether the two concern different peers, and so say nothing of each other."""
        return bool(self.about and other.about and self.about != other.about)

    def asserted_by(self, moment: datetime | None) -> datetime:
        """`asserted_at`, leaving out a restatement that came after the moment."""
        later = moment is not None and self.asserted_at > moment
        return self.record.occurred_at if later else self.asserted_at

    @property
    def id(self) -> str:
        return self.record.public_id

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
    def about(self) -> str | None:
        return self.content.about

    @property
    def is_learned(self) -> bool:
        return self.record.author == LLM

    @property
    def evidence(self) -> Evidence:
        return self.content.evidence

    @property
    def wording(self) -> str:
        """The stored text that an agent may put into a prompt."""
        guard = self.content.guard
        parts = self.summary, self.scope.text, self.content.detail, guard and guard.action
        return "\n".join(part for part in parts if part)


#: How much of the full gain in strength a use earns.
RESTATED, RECALLED = 1.0, 0.5


@dataclass(frozen=True, slots=True)
class Use:
    """One reader's use of a memory."""

    strength: float = 0.0
    #: What `forget` has taken off while it lay idle. A use gives it back.
    decay: float = 0.0
    count: int = 0
    last_at: datetime | None = None

    def weight(self, memory: Memory) -> float:
        """How much the memory matters to this reader, from 0 to 1."""
        return min(1.0, max(0.0, memory.content.importance + self.strength - self.decay))

    def strengthened(self, share: float, written_at: datetime, at: datetime) -> "Use":
        """After one more use. The longer the gap, the more it teaches."""
        days = max((at - (self.last_at or written_at)) / timedelta(days=1), 0)
        gain = min(0.12, 0.01 + 0.03 * math.log2(1 + days))
        return Use(min(1.0, self.strength + share * gain), 0.0, self.count + 1, at)
