"""A memory as a client offers it, and what came of writing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sinan import claims
from sinan.access.callers import Caller
from sinan.access.rules import Sharing, Visibility
from sinan.access.write_policy import RecordWrite
from sinan.errors import Conflict
from sinan.memory.memory_query import scope_for
from sinan.repository.links import Inherited
from sinan.repository.memory_writer import Destination, NewMemory
from sinan.repository.models import (
    Confidence,
    Content,
    Editors,
    Evidence,
    Guard,
    Kind,
)
from sinan.repository.reader import Reader
from sinan.text.scope import Scope


@dataclass(frozen=True, slots=True)
class Draft:
    """None is a part that was left out."""

    summary: str
    kind: Kind | None = None
    scope: Scope | None = None
    detail: str | None = None
    entities: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    source: str | None = None
    confidence: Confidence | None = None
    importance: float | None = None
    editable_by: Editors | None = None
    evidence: Evidence = Evidence()  # noqa: RUF009 (it is immutable)
    guard: Guard | None = None
    occurred_at: datetime | None = None
    expires_at: datetime | None = None
    #: Empty for nobody.
    about: str | None = None
    pinned: bool | None = None
    session: str | None = None
    sharing: Sharing | None = None
    supersedes: tuple[str, ...] = ()
    retracts: tuple[str, ...] = ()
    #: The versions that its writer saw, by memory id.
    if_versions: Mapping[str, int] = field(default_factory=dict)

    def content(self, caller: Caller, base: Content | None = None) -> Content:
        """With its gaps filled from `base`, or else from the key's defaults."""
        editors = Editors(caller.key.rights.defaults.get("editable_by", Editors.OWNER))
        base = base or Content(scope=scope_for(caller, None), editable_by=editors)
        importance = self.confidence.importance if self.confidence else base.importance
        return Content(
            kind=self.kind or base.kind,
            scope=base.scope if self.scope is None else self.scope,
            detail=self.detail,
            declared=self.entities or (),
            tags=self.tags or (),
            source=self.source or base.source,
            confidence=self.confidence or base.confidence,
            importance=importance if self.importance is None else self.importance,
            editable_by=self.editable_by or base.editable_by,
            evidence=self.evidence,
            guard=self.guard or base.guard,
            expires_at=self.expires_at or base.expires_at,
            about=base.about if self.about is None else self.about or None,
            pinned=base.pinned if self.pinned is None else self.pinned,
        )

    def concerns(self, reader: Reader) -> str | None:
        """Whom it is about: by default the other member of a closed session of two."""
        return reader.other_member(self.session) if self.about is None else self.about or None

    def leaves_out(self, *fields: Inherited) -> list[Inherited]:
        """Those of the fields that it does not state, and so may inherit."""
        stated = {
            Inherited.TAGS: self.tags,
            Inherited.ENTITIES: self.entities,
            Inherited.GUARD: self.guard,
            Inherited.SCOPE: self.scope,
        }
        return [each for each in fields if stated[each] is None]

    def as_write(self, reader: Reader) -> RecordWrite:
        default = Visibility(reader.settings.default_visibility)
        return RecordWrite(self.sharing, self.session, self.editable_by is Editors.OWNER, default)


def new_memory(summary: str, content: Content, destination: Destination, at: datetime) -> NewMemory:
    return NewMemory(summary, content, destination, at, claims.index_words(summary))


def require_versions(reader: Reader, seen: Mapping[str, int]) -> None:
    """Raises Conflict if a memory is no longer as the caller saw it."""
    for memory in reader.get_memories(list(seen)) if seen else ():
        if memory.version != seen[memory.id]:
            raise Conflict(
                f"Memory {memory.id} is now at version {memory.version}, not {seen[memory.id]}. "
                "Read it again."
            )
        if not memory.state.holds:
            raise Conflict(f"Memory {memory.id} has changed: it is {memory.state}. Read it again.")


class Outcome(StrEnum):
    NEW = "new"
    NONE = "none"
    MERGE = "merge"
    OVERRIDE = "override"
    SUPERSEDE = "supersede"


class Nearby(NamedTuple):
    record_id: int
    similarity: float
    conflict: bool


@dataclass(frozen=True, slots=True)
class Remembered:
    """What a write did. It holds ids only, so that a retry can be answered from it."""

    outcome: Outcome
    id: str
    version: int
    superseded: list[str] = field(default_factory=list)
    retracted: list[str] = field(default_factory=list)
    folded: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The record ids of the memories that are named in `warnings` alone, by their public ids.
    warned_of: dict[str, int] = field(default_factory=dict)
    neighbours: list[Nearby] = field(default_factory=list)
    scope_only_matches: list[Nearby] = field(default_factory=list)
