"""The index as one viewer sees it. Nothing that leaves a `View` depends on a hidden record."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.access.viewers import viewer_of
from sinan.search.catalog import MESSAGES, Catalog, Columns, Mask, Shelf
from sinan.search.embedder import Embedder
from sinan.search.sight import Sight
from sinan.search.space import Meaning
from sinan.store import changes, fulltext
from sinan.store.changes import Head
from sinan.store.fulltext import Numbers

_WORKSPACES_KEPT = 1000
_POSTINGS_BYTES = 128 * 2**20
# Short lists are many, and quick to read again. Counting each as this much keeps 8,192 at most.
_LEAST_POSTINGS_BYTES = 16 * 2**10
_SIGHTS_BYTES = 128 * 2**20
_BYTES_AROUND_SIGHT = 4000
# One request searches several times for much the same words.
_TERMS_IN_VIEW = 200


class Postings(NamedTuple):
    """The records that hold a term, in ascending order, and how often each does."""

    numbers: Numbers
    counts: Numbers


class _Cached(NamedTuple):
    postings: Postings
    last_record: int


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    catalog: Catalog | None = None


class Index:
    """Bounded caches, shared by every request. Use it only on committed snapshots."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        #: None when models are off.
        self.embedder = embedder
        self._lock = threading.Lock()
        self._slots: LRUCache[int, _Slot] = LRUCache(_WORKSPACES_KEPT)
        self._postings: LRUCache[tuple[int, int, str], _Cached] = LRUCache(
            _POSTINGS_BYTES,
            lambda held: max(2 * held.postings.numbers.nbytes, _LEAST_POSTINGS_BYTES),
        )
        self._sights: LRUCache[tuple[int, Viewer, Shelf], Sight] = LRUCache(
            _SIGHTS_BYTES, lambda sight: min(sight.nbytes + _BYTES_AROUND_SIGHT, _SIGHTS_BYTES)
        )

    def view(self, db: Connection, caller: Caller, shelf: Shelf = MESSAGES) -> "View":
        viewer = viewer_of(db, caller)
        columns, source = self._snapshot(db, caller.workspace_id)
        return View(db, caller, viewer, columns, source.sight(viewer, columns, shelf), source)

    def unchecked(self, db: Connection, workspace_id: int) -> "Unchecked":
        return Unchecked(*self._snapshot(db, workspace_id))

    def _snapshot(self, db: Connection, workspace_id: int) -> tuple[Columns, "_Source"]:
        head = changes.head(db, workspace_id)
        with self._lock:
            slot = self._slots.setdefault(workspace_id, _Slot())
        with slot.lock:
            if slot.catalog is None or not slot.catalog.can_serve(head):
                slot.catalog = Catalog(workspace_id, head.last_change)
            return slot.catalog.columns_at(db, head), _Source(self, slot.lock, slot.catalog, head)

    def _recall(self, key: tuple[int, int, str]) -> _Cached | None:
        with self._lock:
            return self._postings.get(key)

    def _keep(self, key: tuple[int, int, str], cached: _Cached) -> None:
        with self._lock:
            self._postings[key] = cached


@dataclass(frozen=True)
class _Source:
    """The caches as of one snapshot, hidden records included."""

    index: Index
    lock: threading.Lock
    catalog: Catalog
    head: Head

    def sight(self, viewer: Viewer, columns: Columns, shelf: Shelf) -> Sight:
        index, key = self.index, (self.catalog.workspace_id, viewer, shelf)
        with index._lock:
            known = index._sights.get(key)
        with self.lock:
            allowed = self.catalog.allowed_rules(viewer)
        sight = Sight.at(self.head, columns, allowed, shelf, known)
        if sight is not known:
            with index._lock:
                index._sights[key] = sight
        return sight

    def postings(self, db: Connection, terms: Iterable[str]) -> dict[str, Postings]:
        """Those that are not cached are read in one statement."""
        with self.lock:
            workspace_id, version = self.catalog.workspace_id, self.catalog.last_reindex
            current = version <= self.head.last_change
            known = {term: self._cached(term) if current else None for term in terms}
        found = {term: postings for term, postings in known.items() if postings is not None}
        if missing := [term for term in known if term not in found]:
            loaded = fulltext.occurrences(db, workspace_id, missing)
            for term, occurrences in zip(missing, loaded, strict=True):
                found[term] = _counted(occurrences)
                if current:
                    cached = _Cached(found[term], self.head.last_record)
                    self.index._keep((workspace_id, version, term), cached)
        return found

    def _cached(self, term: str) -> Postings | None:
        """Cut back or extended to this snapshot."""
        catalog, last = self.catalog, self.head.last_record
        key = (catalog.workspace_id, catalog.last_reindex, term)
        if (cached := self.index._recall(key)) is None:
            return None
        postings = cached.postings
        if cached.last_record == last:
            return postings
        if cached.last_record > last:
            end = postings.numbers.searchsorted(np.int32(last), side="right")
            return Postings(postings.numbers[:end], postings.counts[:end])
        if cached.last_record < catalog.recent_after:
            return None
        recent = catalog.recent.get(term, [])
        if new := recent[bisect_right(recent, cached.last_record) : bisect_right(recent, last)]:
            added = _counted(np.array(new, np.int32))
            postings = Postings(*map(np.concatenate, zip(postings, added, strict=True)))
        self.index._keep(key, _Cached(postings, last))
        return postings


def _counted(occurrences: Numbers) -> Postings:
    if (occurrences[1:] > occurrences[:-1]).all():
        return Postings(occurrences, np.ones(len(occurrences), np.int32))
    numbers, counts = np.unique(occurrences, return_counts=True)
    return Postings(numbers, counts.astype(np.int32))


@dataclass(frozen=True)
class Unchecked:
    """Every record, for working out who gets an event. Nothing from it may reach the caller."""

    columns: Columns
    _source: _Source

    def holding(self, db: Connection, term: str) -> Mask:
        mask = np.zeros(len(self.columns.rule), np.bool_)
        mask[self._source.postings(db, [term])[term].numbers] = True
        return mask

    def record_id(self, number: int) -> int:
        return changes.base_id(self._source.catalog.workspace_id) + int(number)


@dataclass(frozen=True)
class View:
    """Valid while its transaction is open. Record numbers are internal: never show them."""

    db: Connection
    caller: Caller
    viewer: Viewer
    #: Every record of the workspace. Read these only at rows where `visible` is true.
    columns: Columns
    _sight: Sight
    _source: _Source
    _read: dict[str, Postings] = field(default_factory=dict)

    def on(self, shelf: Shelf) -> "View":
        """Other records, for the same viewer in the same snapshot."""
        sight = self._source.sight(self.viewer, self.columns, shelf)
        return View(self.db, self.caller, self.viewer, self.columns, sight, self._source)

    @property
    def visible(self) -> Mask:
        """Read-only."""
        return self._sight.visible

    @property
    def size(self) -> int:
        return len(self._sight.timeline)

    @property
    def mean_term_count(self) -> float:
        return max(self._sight.total_terms / max(self.size, 1), 1.0)

    def postings(self, term: str) -> Postings:
        return self.postings_of([term])[0]

    def postings_of(self, terms: Collection[str]) -> list[Postings]:
        if len(self._read) > _TERMS_IN_VIEW:
            self._read.clear()
        if new := [term for term in terms if term not in self._read]:
            for term, (numbers, counts) in self._source.postings(self.db, new).items():
                (seen,) = self.visible.take(numbers).nonzero()
                self._read[term] = Postings(numbers.take(seen), counts.take(seen))
        return [self._read[term] for term in terms]

    def holds(self, term: str, numbers: Numbers) -> Mask:
        """Whether each of these visible records holds the term."""
        holders = self._source.postings(self.db, [term])[term].numbers
        if not len(holders):
            return np.zeros(len(numbers), np.bool_)
        held: Mask = holders.take(holders.searchsorted(numbers), mode="clip") == numbers
        return held

    def meaning(self, query: str) -> Meaning | None:
        """None if there is no working embedder, or no visible record has a vector yet."""
        if (embedder := self._source.index.embedder) is None:
            return None
        workspace_id, head = self.caller.workspace_id, self._source.head
        return embedder.compare(self.db, workspace_id, head, self.visible, query)

    def around(self, numbers: Numbers, reach: int) -> tuple[Numbers, Numbers]:
        """See `Sight.around`."""
        return self._sight.around(self.columns, numbers, reach)

    def record_id(self, number: int) -> int:
        return changes.base_id(self.caller.workspace_id) + int(number)

    def number_of(self, record_id: int) -> int:
        return record_id - changes.base_id(self.caller.workspace_id)
