"""How many of a viewer's memories hold each term, kept from one request to the next.

The counts are always those of the mask that they were asked for. Earlier ones only save counting.
"""

from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection, select

from sinan.repository.models import Mask
from sinan.repository.tables import records
from sinan.store.columns import among
from sinan.store.prepared import Prepared

_MOST_TERMS = 20_000
_BYTES_A_TERM = 130
# Past so many records that came or went, counting anew is quicker.
_MOST_CHANGED = 100

_TERMS = Prepared(select(records.c.id, records.c.terms).where(among(records.c.id, "ids")))


@dataclass(frozen=True, slots=True)
class HolderCounts:
    among: Mask
    #: The last change to an existing record's terms, before these were counted.
    last_reindex: int
    #: Requests with the same mask share it, and only add to it.
    by_term: dict[str, int] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return self.among.nbytes + _BYTES_A_TERM * len(self.by_term)

    def moved_to(self, db: Connection, base: int, mask: Mask, last_reindex: int) -> "HolderCounts":
        """The counts among other records. `base` is what a record's id adds to its number."""
        anew, before = HolderCounts(mask, last_reindex), self.among
        if last_reindex != self.last_reindex or len(before) > len(mask):
            return anew
        differs = mask.copy()
        differs[: len(before)] ^= before
        changed = np.flatnonzero(differs)
        if len(changed) > _MOST_CHANGED or len(self.by_term) > _MOST_TERMS:
            return anew
        if not len(changed):
            return self
        rows = _TERMS.all(db, {"ids": [base + number for number in changed.tolist()]})
        if len(rows) < len(changed):  # one was erased, and its terms with it
            return anew
        counts = self.by_term.copy()
        for id_, terms in rows:
            for term in counts.keys() & terms.split():
                counts[term] += 1 if mask[id_ - base] else -1
        return HolderCounts(mask, last_reindex, counts)
