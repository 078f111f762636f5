"""Links between two memories. A viewer sees a link only if it may read both ends.

A memory's state follows from the links that its viewer sees, so a hidden record changes no visible
one. The exception is a binding link: those who cannot read its target see the memory as withdrawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from sinan.repository.models import Content, State


class LinkKind(StrEnum):
    """How a memory stands to the link's target."""

    SUPERSEDED = "superseded"
    RETRACTED = "retracted"
    #: A duplicate, which is erased and narrowed with its survivor.
    MERGED = "merged"
    #: An episode under a summary. It is current again for whoever loses the summary.
    COMPRESSED = "compressed"
    #: Replaced, says a teammate who may not correct it. It stays current, and is served as updated.
    UPDATED = "updated"
    #: The same in the LLM's judgement, until the target's writer has answered.
    JUDGED_UPDATED = "judged_updated"
    #: Both hold, in the LLM's judgement.
    JUDGED_COMPATIBLE = "judged_compatible"
    #: A retraction that was undone. It only keeps the reason in the memory's lineage.
    RESTORED = "restored"
    #: It shows some of the target's fields as its own.
    INHERITS = "inherits"


class Inherited(StrEnum):
    TAGS = "tags"
    ENTITIES = "entities"
    GUARD = "guard"
    #: How the evidence was checked. The result is the heir's own.
    CHECK = "check"
    #: A scope is copied, and the link only says where from: see `write_policy.keeps_scope`.
    SCOPE = "scope"


CORRECTIONS = (LinkKind.SUPERSEDED, LinkKind.RETRACTED)
FOLDS = (LinkKind.MERGED, LinkKind.COMPRESSED)
UPDATES = (LinkKind.UPDATED, LinkKind.JUDGED_UPDATED)
JUDGED = (LinkKind.JUDGED_UPDATED, LinkKind.JUDGED_COMPATIBLE)
PRECEDENCE = {state: place for place, state in enumerate(State)}
#: The kinds that have an `at`.
DATED = (*CORRECTIONS, LinkKind.UPDATED, *JUDGED)


@dataclass(frozen=True, slots=True)
class Link:
    record_id: int
    kind: LinkKind
    #: May have been erased since, if the link is binding.
    target_id: int
    binding: bool = False
    #: For a correction, until when the memory held. For an update, when that was said.
    at: datetime | None = None
    fields: Sequence[Inherited] = ()


def state_from(kind: LinkKind, *, seen: bool, binding: bool) -> State:
    """What one link makes of a memory, for a viewer that may or may not read its target."""
    if kind in FOLDS and (seen or binding):
        return State.FOLDED
    if kind in CORRECTIONS and (seen or binding):
        return State(kind) if seen else State.WITHDRAWN
    return State.CURRENT


def turn_of(link: Link) -> int:
    """A key to sort a memory's links by. Each origin's tags and entities go before those that the
    heir has so far, so the latest origin is taken first. Other links keep their order."""
    return -link.target_id if link.kind is LinkKind.INHERITS else 0


def inherit(heir: Content, origin: Content, fields: Sequence[Inherited]) -> Content:
    if Inherited.TAGS in fields:
        heir = replace(heir, tags=tuple(dict.fromkeys(origin.tags + heir.tags)))
    if Inherited.ENTITIES in fields:
        heir = replace(heir, declared=tuple(dict.fromkeys(origin.declared + heir.declared)))
    if Inherited.GUARD in fields:
        heir = replace(heir, guard=heir.guard or origin.guard)
    if Inherited.CHECK in fields and not heir.evidence.says_how:
        own = heir.evidence
        heir = replace(heir, evidence=replace(origin.evidence, result=own.result, at=own.at))
    return heir
