"""What a write did to records. A `Writer` reports each to `sinan.events`, within its commit."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from sinan.access.rules import Rule
from sinan.repository.links import Link
from sinan.repository.models import Record
from sinan.text.scope import Scope


@dataclass(frozen=True, slots=True)
class Posted:
    messages: Sequence[Record]


@dataclass(frozen=True, slots=True)
class Published:
    """A document is new, or has replaced another."""

    sections: Sequence[Record]


@dataclass(frozen=True, slots=True)
class Asserted:
    """A memory is new, has a new version, or holds again."""

    record: Record
    scope: Scope
    #: False for what only corrects, such as the reason for a retraction.
    is_news: bool
    #: The links to it from the memories that it supersedes or retracts.
    corrections: Sequence[Link] = ()
    #: The records of its earlier versions. The last is the one that it replaces.
    earlier: Sequence[int] = ()
    #: Records that may say the same or the opposite, whoever may read them.
    similar: Collection[int] = ()


@dataclass(frozen=True, slots=True)
class Shared:
    record: Record
    before: Rule


@dataclass(frozen=True, slots=True)
class Narrowed:
    """These records may have lost readers."""

    record_ids: Collection[int]


@dataclass(frozen=True, slots=True)
class AccessLost:
    """These peers have left a session or a group, or become guests."""

    peer_ids: Collection[int]


@dataclass(frozen=True, slots=True)
class Erasing:
    """Reported just before the records go."""

    record_ids: Collection[int]


@dataclass(frozen=True, slots=True)
class Merged:
    duplicate_ids: Collection[int]
    survivor: Record


@dataclass(frozen=True, slots=True)
class Unfolded:
    record: Record


@dataclass(frozen=True, slots=True)
class NeedsEarlierReads:
    """The write is about to use what reads leave in the journal, such as strengths."""


Effect = (
    NeedsEarlierReads
    | Posted
    | Published
    | Asserted
    | Shared
    | Narrowed
    | AccessLost
    | Erasing
    | Merged
    | Unfolded
)
Report = Callable[[Effect], None]
