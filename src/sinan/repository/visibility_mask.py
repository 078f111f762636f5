"""Which records one viewer may read in one snapshot, and in what order each session has them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sinan.repository.catalog import MESSAGE, SECTION, STATUS, Columns, Links
from sinan.repository.models import Mask, Numbers, State
from sinan.store.changes import Head
from sinan.store.columns import microseconds, now

_NUMBER_BITS = 32

#: The statuses of the records that a view covers, and takes its statistics from.
StatusFilter = frozenset[int]
MESSAGES = frozenset({MESSAGE})
SECTIONS = frozenset({SECTION})
#: What was said or written, as against what someone concluded.
TEXTS = MESSAGES | SECTIONS
MEMORIES = frozenset(STATUS.values())
IN_FORCE = TEXTS | {STATUS[State.CURRENT]}


@dataclass(frozen=True, slots=True)
class Access:
    """The read policy's verdicts for one viewer."""

    allowed_rules: Mask
    hidden_peers: frozenset[int]

    def to_records(self, columns: Columns, numbers: slice | NDArray[np.int64]) -> Mask:
        readable: Mask = self.allowed_rules.take(columns.rule[numbers])
        if self.hidden_peers:
            readable &= ~np.isin(columns.author[numbers], list(self.hidden_peers))
        return readable

    def to_links(self, columns: Columns) -> tuple[Links, Mask]:
        """The links that count for the viewer, and whether it may read the target of each."""
        links = columns.links
        if self.hidden_peers:
            quarantined = np.isin(columns.author[links.target], list(self.hidden_peers))
            links = links.where(~quarantined | (columns.rule[links.target] == 0))
        return links, self.to_records(columns, links.target)


@dataclass(frozen=True, slots=True)
class VisibilityMask:
    """Shared between requests, so its arrays are never written to."""

    head: Head
    visible: Mask
    #: Of each visible record, after the links that the viewer sees. 0 for any other.
    status: NDArray[np.int8]
    total_terms: int
    #: One key for each visible record, ascending: by session, then by order of arrival.
    timeline: NDArray[np.int64]
    #: When the next memory that the viewer may read expires, in microseconds.
    good_until: float = math.inf

    @staticmethod
    def at(
        head: Head,
        columns: Columns,
        access: Access,
        wanted: StatusFilter,
        known: "VisibilityMask | None",
    ) -> "VisibilityMask":
        """Builds on `known`, the same viewer's mask, if records were only added since."""
        moment = microseconds(now())
        if known is not None and known.good_until <= moment:
            known = None
        if known is not None and known.head == head:
            return known
        if (
            known is None
            or known.head.last_change != head.last_change
            or known.head.last_record > head.last_record
        ):
            none = np.zeros(0, np.int8)
            known = VisibilityMask(head, none > 0, none, 0, none.astype(np.int64))
        start = len(known.visible)
        status = columns.status[start:].copy()
        if wanted & MEMORIES and (columns.links.number >= start).any():
            links, targets_seen = access.to_links(columns)
            new = links.number >= start
            np.maximum.at(status, links.number[new] - start, links.statuses(targets_seen)[new])
        seen = access.to_records(columns, slice(start, None))
        good_until = known.good_until
        if wanted & MEMORIES:
            ends = columns.ended_at[start:]
            expiring = np.flatnonzero(seen & (ends != 0) & (status < STATUS[State.EXPIRED]))
            due = ends[expiring] <= moment
            status[expiring[due]] = STATUS[State.EXPIRED]
            good_until = min([good_until, *ends[expiring[~due]].tolist()])
        seen &= np.array([code in wanted for code in range(max(MEMORIES) + 1)]).take(status)
        numbers = np.flatnonzero(seen) + start
        timeline = np.sort(_keys(columns, numbers))
        if len(known.timeline):
            timeline = np.insert(known.timeline, known.timeline.searchsorted(timeline), timeline)
        visible = np.concatenate([known.visible, seen])
        visible.flags.writeable = False
        terms = known.total_terms + int(columns.term_count.take(numbers).sum(dtype=np.int64))
        status = np.concatenate([known.status, status * seen])
        return VisibilityMask(head, visible, status, terms, timeline, good_until)

    def without(self, columns: Columns, hidden: Mask) -> "VisibilityMask":
        """`hidden` are among the visible records."""
        terms = self.total_terms - int(columns.term_count[hidden].sum(dtype=np.int64))
        timeline = self.timeline[~hidden.take(self.timeline % (1 << _NUMBER_BITS))]
        visible, status = self.visible & ~hidden, self.status * ~hidden
        return VisibilityMask(self.head, visible, status, terms, timeline, self.good_until)

    @property
    def nbytes(self) -> int:
        return self.visible.nbytes + self.status.nbytes + self.timeline.nbytes

    def around(self, columns: Columns, numbers: Numbers, reach: int) -> tuple[Numbers, Numbers]:
        """The visible records within `reach` of these in their own sessions, in timeline order.

        With them comes a label for each, shared by those that follow one another without a break.
        """
        keys = np.sort(_keys(columns, numbers))
        places = self.timeline.searchsorted(keys)[:, None] + np.arange(-reach, reach + 1)
        places = places.clip(0, len(self.timeline) - 1)
        sessions = keys[:, None] >> _NUMBER_BITS
        near = self.timeline.take(places)
        belongs = np.where(sessions > 0, near >> _NUMBER_BITS == sessions, near == keys[:, None])
        places = np.sort(places[belongs])
        places = places[np.diff(places, prepend=-1) > 0]
        found = self.timeline.take(places)
        session = found >> _NUMBER_BITS
        breaks = (np.diff(places, prepend=0) > 1) | (np.diff(session, prepend=0) > 0)
        runs = np.cumsum(breaks | (session == 0), dtype=np.int32)
        return (found - (session << _NUMBER_BITS)).astype(np.int32), runs


def _keys(columns: Columns, numbers: NDArray[np.integer]) -> NDArray[np.int64]:
    return (columns.session.take(numbers).astype(np.int64) << _NUMBER_BITS) + numbers
