"""What a write did. It holds ids only, so that a retry can be answered from it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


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
