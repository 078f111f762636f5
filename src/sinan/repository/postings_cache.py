"""Each term's postings as arrays, hidden records included. They are read from the database once,
and extended as records arrive."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from sinan.repository.catalog import SECTION, Catalog, Columns
from sinan.store import fulltext
from sinan.store.changes import Head
from sinan.store.places import BREAK, OFFSET_BITS, Places, numbers_of
from sinan.text.caching import Cache

# The cache's bound grows with the largest workspace, whose terms have the most postings.
_BYTES, _BYTES_A_RECORD, _MOST_BYTES = 64 * 2**20, 256, 2**30
_BYTES_AROUND_A_TERM = 1000
# One request searches several times for much the same words.
_TERMS_IN_A_SNAPSHOT = 2000

#: A column for each passage that holds the term, in order. These name its four rows.
Postings = NDArray[np.int32]
NUMBER, PASSAGE, COUNT, LENGTH = range(4)
#: The passage of a record that has only one, and of what is indexed beside a record's text.
#: The second has no length of its own, which is given as 0.
WHOLE = -1

NO_POSTINGS: Postings = np.zeros((4, 0), np.int32)
_NO_PLACES: Places = np.zeros(0, np.int64)


class _Entry(NamedTuple):
    of_all: Postings
    of_memories: Postings
    #: Kept for `BREAK` alone.
    places: Places
    #: The head of the snapshot that it was read or last extended in.
    last_change: int
    last_record: int

    @property
    def nbytes(self) -> int:
        arrays = self.of_all.nbytes + self.of_memories.nbytes + self.places.nbytes
        return arrays + _BYTES_AROUND_A_TERM


class PostingsCache(Cache[tuple[int, str], _Entry]):
    """By workspace and term."""

    def __init__(self) -> None:
        super().__init__(_BYTES)


class SnapshotPostings:
    """Exactly the postings of one snapshot, except that those of erased records may stay."""

    def __init__(
        self, cache: PostingsCache, db: Connection, catalog: Catalog, head: Head, columns: Columns
    ) -> None:
        cache.bound = max(cache.bound, min(_BYTES_A_RECORD * head.last_record, _MOST_BYTES))
        self._cache, self._db, self._catalog = cache, db, catalog
        self._head, self._columns = head, columns
        self._breaks: Places | None = None
        self._known: dict[str, _Entry] = {}

    def of(self, terms: Collection[str], *, memories: bool = False) -> list[Postings]:
        """Several terms with spaces between them are forms of one word, and count as one term."""
        known = self._known
        if new := [term for term in terms if term not in known]:
            if len(known) > _TERMS_IN_A_SNAPSHOT:
                known.clear()
                new = list(terms)
            self._find(new)
        if memories:
            return [known[term].of_memories for term in terms]
        return [known[term].of_all for term in terms]

    def _find(self, terms: Collection[str]) -> None:
        """Those that are not cached are read in one statement."""
        if self._breaks is None:
            self._breaks = _NO_PLACES
            self._find([BREAK])
            self._breaks = self._known[BREAK].places
        cache, catalog, missing = self._cache, self._catalog, []
        with catalog.lock:
            usable = catalog.has_postings_for(self._head)
            for term in terms:
                if usable and (entry := self._cached(term)):
                    self._known[term] = entry
                else:
                    missing.append(term)
        if missing:
            forms = list({form for term in missing for form in term.split(" ")})
            found = fulltext.occurrences(self._db, catalog.workspace_id, forms)
            places = dict(zip(forms, found, strict=True))
            for term in missing:
                entry = self._known[term] = self._of_places(
                    term, [places[f] for f in term.split(" ")]
                )
                if usable:
                    cache.put((catalog.workspace_id, term), entry, entry.nbytes)

    def _cached(self, term: str) -> _Entry | None:
        """Cut back or extended to this snapshot."""
        catalog, last = self._catalog, self._head.last_record
        entry = self._cache.get(key := (catalog.workspace_id, term))
        # What a later reader cached lacks the records that were erased in between.
        if entry is None or not catalog.last_reindex <= entry.last_change <= self._head.last_change:
            return None
        if entry.last_record > last:
            end = entry.of_all[NUMBER].searchsorted(np.int32(last), side="right")
            breaks = entry.places[: entry.places.searchsorted(_after(last))]
            return self._entry(entry.of_all[:, :end], breaks)
        if entry.last_record == last:
            return entry
        if entry.last_record < catalog.recent_after:
            return None
        after = _after(entry.last_record)
        recent = [
            places[bisect_left(places, after) : bisect_left(places, _after(last))]
            for form in term.split(" ")
            if (places := catalog.recent.get(form)) and places[-1] >= after
        ]
        if not recent:
            return entry
        added = self._of_places(term, [np.array(each, np.int64) for each in recent])
        entry = added._replace(
            of_all=np.concatenate([entry.of_all, added.of_all], axis=1),
            of_memories=np.concatenate([entry.of_memories, added.of_memories], axis=1),
            places=np.concatenate([entry.places, added.places]),
        )
        self._cache.put(key, entry, entry.nbytes)
        return entry

    def _of_places(self, term: str, of_forms: Sequence[Places]) -> _Entry:
        if not (held := [places for places in of_forms if len(places)]):
            return self._entry(NO_POSTINGS)
        breaks = held[0] if term == BREAK else self._breaks
        assert breaks is not None
        forms = [_by_passage(places, breaks, self._columns.term_count) for places in held]
        return self._entry(_any_of(forms), breaks if term == BREAK else _NO_PLACES)

    def _entry(self, postings: Postings, places: Places = _NO_PLACES) -> _Entry:
        of_memories = NO_POSTINGS
        if postings.size:
            of_memories = postings.compress(self._columns.status[postings[NUMBER]] > SECTION, 1)
        return _Entry(postings, of_memories, places, self._head.last_change, self._head.last_record)


def _by_passage(places: Places, breaks: Places, term_counts: NDArray[np.int32]) -> Postings:
    numbers = numbers_of(places)
    passages, lengths = np.full(len(places), WHOLE), term_counts.take(numbers)
    if len(breaks):
        first = breaks.searchsorted(numbers.astype(np.int64) << OFFSET_BITS)
        is_split = numbers_of(breaks.take(first, mode="clip")) == numbers
        before = breaks.searchsorted(places, side="right") - 1
        start, end = breaks.take(before), breaks.take(before + 1, mode="clip")
        inside = (numbers_of(start) == numbers) & (numbers_of(end) == numbers) & (end > start)
        passages = np.where(inside, before - first, WHOLE)
        lengths = np.where(inside, end - start - 1, lengths * ~is_split)
    starts = run_starts(numbers, passages)
    postings = np.empty((4, len(starts)), np.int32)
    postings[NUMBER], postings[PASSAGE] = numbers.take(starts), passages.take(starts)
    postings[COUNT], postings[LENGTH] = len(places) - starts, lengths.take(starts)
    postings[COUNT, :-1] = starts[1:] - starts[:-1]
    return postings


def _any_of(forms: Sequence[Postings]) -> Postings:
    """A word is indexed under several forms at once, so a record's commonest stands for it."""
    if len(forms) == 1:
        return forms[0]
    postings = np.concatenate(forms, axis=1)
    order = postings[NUMBER].argsort(kind="stable")
    form = np.arange(len(forms)).repeat([each.shape[1] for each in forms]).take(order)
    numbers = postings[NUMBER].take(order)
    starts = run_starts(numbers, form)
    counts = np.add.reduceat(postings[COUNT].take(order), starts, dtype=np.int64)
    rank = counts * len(forms) - form.take(starts)  # of equally common forms, the first
    records = run_starts(numbers.take(starts))
    highest = np.maximum.reduceat(rank, records).repeat(np.diff(records, append=len(starts)))
    is_commonest = (rank == highest).repeat(np.diff(starts, append=len(order)))
    chosen: Postings = postings.take(order[is_commonest], 1)
    return chosen


def run_starts(first: NDArray[Any], second: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Where each run of equal values, or of equal pairs of values, starts."""
    is_new = np.ones(len(first), np.bool_)
    np.not_equal(first[1:], first[:-1], out=is_new[1:])
    if second is not None:
        is_new[1:] |= second[1:] != second[:-1]
    return is_new.nonzero()[0]


def _after(number: int) -> int:
    return (number + 1) << OFFSET_BITS
