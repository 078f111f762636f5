"""Which records one viewer may read in one snapshot, and in what order each session has them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sinan.search.catalog import Columns, Mask, Shelf, Standing
from sinan.store.changes import Head
from sinan.store.fulltext import Numbers

_NUMBER_BITS = 32


@dataclass(frozen=True, slots=True)
class Sight:
    """Shared between requests, so its arrays are never written to."""

    head: Head
    visible: Mask
    total_terms: int
    #: One key for each visible record, ascending: by session, then by order of arrival.
    timeline: NDArray[np.int64]

    @staticmethod
    def at(
        head: Head, columns: Columns, allowed: Mask, shelf: Shelf, known: "Sight | None"
    ) -> "Sight":
        """Builds on `known`, the same viewer's sight, if records were only added since."""
        if known is not None and known.head == head:
            return known
        if (
            known is None
            or known.head.last_change != head.last_change
            or known.head.last_record > head.last_record
        ):
            known = Sight(head, np.zeros(0, np.bool_), 0, np.zeros(0, np.int64))
        seen = allowed.take(columns.rule[len(known.visible) :])
        seen &= np.array([s in shelf for s in Standing]).take(
            columns.standing[len(known.visible) :]
        )
        numbers = np.flatnonzero(seen) + len(known.visible)
        timeline = np.sort(_keys(columns, numbers))
        if len(known.timeline):
            timeline = np.insert(known.timeline, known.timeline.searchsorted(timeline), timeline)
        visible = np.concatenate([known.visible, seen])
        visible.flags.writeable = False
        added_terms = int(columns.term_count.take(numbers).sum(dtype=np.int64))
        return Sight(head, visible, known.total_terms + added_terms, timeline)

    @property
    def nbytes(self) -> int:
        return self.visible.nbytes + self.timeline.nbytes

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
