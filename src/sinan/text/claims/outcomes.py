"""What comparing two statements can give."""

from dataclasses import dataclass
from enum import StrEnum


class Relation(StrEnum):
    """How a stored statement bears on a claim."""

    SUPPORTS = "supports"  # it says everything that the claim says
    CONTRADICTS = "contradicts"  # the opposite, or another value where only one can hold
    RELATED = "related"  # the same subject, but it neither says nor excludes the claim
    UNRELATED = "unrelated"


@dataclass(frozen=True)
class Finding:
    """A relation and its reason. If `unsettled`, only wording stands between the two."""

    relation: Relation
    note: str
    unsettled: bool = False
    #: Whether the agreement takes two different verbs, such as "sits" and "runs", for one.
    loose: bool = False


class Succession(StrEnum):
    """What a later statement does to an earlier one."""

    RESTATES = "restates"  # dropping the later one loses nothing
    REPLACES = "replaces"  # retiring the earlier one loses nothing that still holds
    CONFLICTS = "conflicts"  # they disagree, and both are kept
    APART = "apart"
