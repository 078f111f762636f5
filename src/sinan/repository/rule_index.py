"""A workspace's rules, and which of them a viewer may read. Rules never change, so verdicts keep.

A bot has a rule for each of its chats, and each chat is another audience. So rules are looked up
by whom they admit, and the policy is asked only about those that the narrowest listener might read.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sinan.access.read_policy import Principal, Viewer, may_read
from sinan.access.rules import Grant, Rule, Visibility
from sinan.repository.models import Mask

# Judging this many takes less time than looking them up.
_FEW_RULES = 20
_BYTES_A_RULE, _BYTES_A_READER = 700, 100

_Key = tuple[str, int | None]
_EVERYONE: _Key = ("workspace", None)


class RuleIndex:
    def __init__(self) -> None:
        self._rules: list[Rule] = []
        self._admitting: dict[_Key, list[int]] = defaultdict(list)
        self.nbytes = 0

    def __len__(self) -> int:
        return len(self._rules)

    def extend(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self._rules.append(rule)
            named = sum(len(each.peers) + len(each.groups) for each in (rule.grant, *rule.limits))
            self.nbytes += _BYTES_A_RULE + _BYTES_A_READER * named
            for key in _admitted_by(rule.grant):
                self._admitting[key].append(len(self._rules))

    def allowed(self, viewer: Viewer, known: Mask | None) -> Mask:
        """By number, from 1. `known` is an earlier answer for the same viewer."""
        first = 1 if known is None else len(known)
        if known is not None and first > len(self._rules):
            return known
        allowed = np.zeros(len(self._rules) + 1, np.bool_)
        if known is not None:
            allowed[:first] = known
        for number in self._candidates(viewer, first):
            rule = self._rules[number - 1]
            allowed[number] = may_read(viewer, rule, rule.grant.owner)
        return allowed

    def _candidates(self, viewer: Viewer, first: int) -> Iterable[int]:
        new = range(first, len(self._rules) + 1)
        keys = _narrowest(viewer, len(new)) if len(new) > _FEW_RULES else None
        if keys is None:
            return new
        return {n for key in keys for n in self._admitting.get(key, ()) if n >= first}


def _admitted_by(grant: Grant) -> Iterator[_Key]:
    yield from (("peer", peer) for peer in (grant.owner, *grant.peers))
    yield from (("group", group) for group in grant.groups)
    if grant.visibility is Visibility.SESSION:
        yield "session", grant.session
    elif grant.visibility is Visibility.WORKSPACE:
        yield _EVERYONE


def _narrowest(viewer: Viewer, most: int) -> Sequence[_Key] | None:
    """Keys of which every rule that the viewer may read has one, unless that takes too many."""
    readers = [viewer.principal] if viewer.principal else []
    for audience in viewer.audiences:
        if not audience.closed:
            return [("session", audience.session), _EVERYONE]
        readers += audience.members
    reader = min(readers, key=_memberships, default=None)
    if reader is None or _memberships(reader) > most:
        return None
    sessions = (("session", session) for session in reader.sessions)
    groups = (("group", group) for group in reader.groups)
    return [("peer", reader.peer), _EVERYONE, *sessions, *groups]


def _memberships(reader: Principal) -> int:
    return len(reader.sessions) + len(reader.groups)
