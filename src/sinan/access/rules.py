"""Access rules: who may read a record, in terms of internal ids."""

import json
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from sinan.store.columns import to_json
from sinan.text.caching import text_cache


class Visibility(StrEnum):
    PRIVATE = "private"
    SESSION = "session"
    WORKSPACE = "workspace"


@dataclass(frozen=True, slots=True)
class Sharing:
    """An access rule as clients state it, by name."""

    visibility: Visibility
    allowed_peers: tuple[str, ...] = ()
    allowed_groups: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Grant:
    owner: int
    session: int | None
    visibility: Visibility
    peers: frozenset[int] = frozenset()
    groups: frozenset[int] = frozenset()

    def covers(self, other: "Grant") -> bool:
        """Whether it admits all whom the other does, whoever joins, leaves or becomes a guest."""
        named = self.owner == other.owner and self.peers >= other.peers
        alike = (self.visibility, self.session) == (other.visibility, other.session)
        unnamed = alike or other.visibility is Visibility.PRIVATE
        return named and self.groups >= other.groups and unnamed


@dataclass(frozen=True, slots=True)
class Rule:
    """A record's own grant, and those of its sources: a reader needs every one of them."""

    grant: Grant
    limits: frozenset[Grant] = frozenset()

    def within(self, *others: "Rule") -> Self:
        """This rule, narrowed so that it admits nobody whom one of the others refuses."""
        grants = {grant for other in others for grant in (other.grant, *other.limits)}
        return replace(self, limits=(self.limits | grants) - {self.grant})

    def narrowed_to(self, grant: Grant) -> Self:
        """This rule, less the readers whom `grant` would not admit. It keeps its owner."""
        grant = replace(grant, owner=self.grant.owner)
        if grant.covers(self.grant):
            return self
        if self.grant.covers(grant):
            return replace(self, grant=grant, limits=self.limits - {grant})
        return self.within(Rule(grant))

    def covers(self, other: "Rule") -> bool:
        """Whether every reader of the other is sure to be one of its own."""
        theirs = (other.grant, *other.limits)
        return all(any(map(grant.covers, theirs)) for grant in (self.grant, *self.limits))

    def reaches(self, other: "Rule") -> bool:
        """As `covers`, but between owners too, while neither leaves or becomes a guest."""
        ours, theirs = self.grant, other.grant
        named = ours.peers | {ours.owner}
        as_theirs = replace(self, grant=replace(ours, owner=theirs.owner, peers=named))
        admits_owner = theirs.owner in named or ours.visibility is not Visibility.PRIVATE
        return admits_owner and as_theirs.covers(other)

    def encode(self) -> str:
        """Equal rules have the same text."""
        return "[" + ",".join([_encode(self.grant), *sorted(map(_encode, self.limits))]) + "]"


def _encode(grant: Grant) -> str:
    return to_json(
        [grant.owner, grant.session, grant.visibility, sorted(grant.peers), sorted(grant.groups)]
    )


@text_cache(1_000_000)
def decode_rule(definition: str) -> Rule:
    own, *limits = (
        Grant(owner, session, Visibility(visibility), _ids(peers), _ids(groups))
        for owner, session, visibility, peers, groups in json.loads(definition)
    )
    return Rule(own, frozenset(limits) if limits else _NO_LIMITS)


# Most sets are empty, and a large workspace keeps many rules in memory.
_NO_IDS = frozenset[int]()
_NO_LIMITS = frozenset[Grant]()


def _ids(values: list[int]) -> frozenset[int]:
    return frozenset(values) if values else _NO_IDS
