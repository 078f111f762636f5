"""Drops the hits that repeat another, and puts an update ahead of what it updates."""

from collections.abc import Iterable
from dataclasses import replace

from sinan.claims import Remark
from sinan.repository.models import Record
from sinan.search.ranking import Hit

# Each record is compared with this many others: those that share most of its words.
_COMPARED = 3
# Parsing is what costs, so only so many of the best records get that far.
_BEST = 30


class Deduplicator:
    """Works by record number, on the records that it has been given."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.repeated_by: dict[int, int] = {}
        self.updated_by: dict[int, int] = {}
        self._remarks: dict[int, Remark] = {}

    def add(self, number: int, record: Record, *, stands_alone: bool) -> None:
        """A reply such as "yes" does not stand alone: it means something else each time."""
        self.records[number] = record
        if not stands_alone:
            return
        remark = Remark(record.text, record.owner)
        nearest, for_updates = self._nearest(remark), len(self._remarks) < _BEST
        self._remarks[number] = remark
        for other in nearest:
            earlier, later = sorted((other, number), key=self._time)
            first, second = self._remarks[earlier], self._remarks[later]
            if first.is_repeated_by(second):
                self._drop(earlier, later)
            elif second.is_repeated_by(first) and earlier not in self.updated_by:
                self._drop(later, earlier)
            elif for_updates and first.is_updated_by(second):
                known = self.updated_by.get(earlier, later)
                self.updated_by[earlier] = max(known, later, key=self._time)
            if number not in self._remarks:
                return

    def arrange(self, hits: Iterable[Hit]) -> list[Hit]:
        """Best first. A hit takes the place and score of one that it repeats or updates."""
        by_number = {hit.number: hit for hit in hits}
        arranged: dict[int, Hit] = {}
        for hit in by_number.values():
            chain = [self._kept(hit.number)]
            while (newer := self.newer(chain[-1])) is not None and newer not in chain:
                chain.append(newer)
            for number in reversed(chain):
                arranged.setdefault(number, replace(by_number[number], score=hit.score))
        return list(arranged.values())

    def newer(self, number: int) -> int | None:
        update = self._kept(self.updated_by.get(number, number))
        return update if self._time(update) > self._time(number) else None

    def _kept(self, number: int) -> int:
        while number in self.repeated_by:
            number = self.repeated_by[number]
        return number

    def _drop(self, number: int, kept: int) -> None:
        self.repeated_by[number] = kept
        del self._remarks[number]
        if number in self.updated_by:
            self.updated_by.setdefault(kept, self.updated_by[number])

    def _time(self, number: int) -> tuple[float, int]:
        record = self.records.get(number)
        return record.occurred_at.timestamp() if record else 0, number

    def _nearest(self, remark: Remark) -> list[int]:
        terms = remark.terms
        shared = {n: len(terms & other.terms) for n, other in self._remarks.items()}
        return sorted((n for n in shared if shared[n] > 1), key=lambda n: -shared[n])[:_COMPARED]
