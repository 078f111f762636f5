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

_BYTES = 64 * 2**20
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
            self._find({form for term in new for form in term.split(" ")})
            for term in (term for term in new if " " in term):
                known[term] = self._entry(_any_of([known[f].of_all for f in term.split(" ")]))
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
            found = fulltext.occurrences(self._db, catalog.workspace_id, missing)
            loaded = {t: self._of_places(t, each) for t, each in zip(missing, found, strict=True)}
            self._known |= loaded
            for term in missing if usable else ():
                cache.put((catalog.workspace_id, term), loaded[term], loaded[term].nbytes)

    def _cached(self, term: str) -> _Entry | None:
        """Cut back or extended to this snapshot."""
        catalog, last = self._catalog, self._head.last_record
        entry = self._cache.get(key := (catalog.workspace_id, term))
        # What a later reader cached lacks the records that were erased in between.
        if entry is None or not catalog.last_reindex <= entry.last_change <= self._head.last_change:
            return None
        if entry.last_record > last:
            end = entry.of_all[NUMBER].searchsorted(np.int32(last), side="right")
            places = entry.places[: entry.places.searchsorted(_after(last))]
            return self._entry(entry.of_all[:, :end], places)
        if entry.last_record == last:
            return entry
        if entry.last_record < catalog.recent_after:
            return None
        recent = catalog.recent.get(term)
        if not recent or recent[-1] < _after(entry.last_record):
            return entry
        start, stop = (bisect_left(recent, _after(each)) for each in (entry.last_record, last))
        added = self._of_places(term, np.array(recent[start:stop], np.int64))
        entry = added._replace(
            of_all=np.concatenate([entry.of_all, added.of_all], axis=1),
            of_memories=np.concatenate([entry.of_memories, added.of_memories], axis=1),
            places=np.concatenate([entry.places, added.places]),
        )
        self._cache.put(key, entry, entry.nbytes)
        return entry

    def _of_places(self, term: str, places: Places) -> _Entry:
        if not len(places):
            return self._entry(NO_POSTINGS)
        breaks = places if term == BREAK else self._breaks
        assert breaks is not None
        postings = _by_passage(places, breaks, self._columns.term_count)
        return self._entry(postings, places if term == BREAK else _NO_PLACES)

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
    if len(held := [form for form in forms if form.size]) < 2:
        return (held or forms)[0]
    postings = np.concatenate(held, axis=1)
    form = np.arange(len(held)).repeat([each.shape[1] for each in held])
    starts = run_starts(postings[NUMBER], form)
    numbers, counts = postings[NUMBER].take(starts), np.add.reduceat(postings[COUNT], starts)
    order = np.lexsort((-counts, numbers))
    is_commonest = np.zeros(len(starts), np.bool_)
    is_commonest[order[run_starts(numbers[order])]] = True
    postings = postings.compress(is_commonest.repeat(np.diff(starts, append=len(form))), 1)
    return postings.take(np.argsort(postings[NUMBER], kind="stable"), 1)


def run_starts(first: NDArray[Any], second: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Where each run of equal values, or of equal pairs of values, starts."""
    is_new = np.ones(len(first), np.bool_)
    np.not_equal(first[1:], first[:-1], out=is_new[1:])
    if second is not None:
        is_new[1:] |= second[1:] != second[:-1]
    return is_new.nonzero()[0]


def _after(number: int) -> int:
    return (number + 1) << OFFSET_BITS
