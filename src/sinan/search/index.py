"""The index as one viewer sees it. Nothing that leaves a `View` depends on a hidden record."""

import threading
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.access.viewers import viewer_of
from sinan.search.catalog import Catalog, Columns, Mask
from sinan.store import changes, fulltext
from sinan.store.changes import Head
from sinan.store.fulltext import Numbers

_WORKSPACES_KEPT = 1000
_POSTINGS_BYTES = 128 * 2**20
_BYTES_AROUND_POSTINGS = 600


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

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: LRUCache[int, _Slot] = LRUCache(_WORKSPACES_KEPT)
        self._postings: LRUCache[tuple[int, int, str], _Cached] = LRUCache(
            _POSTINGS_BYTES, lambda held: 2 * held.postings.numbers.nbytes + _BYTES_AROUND_POSTINGS
        )

    def view(self, db: Connection, caller: Caller) -> "View":
        viewer = viewer_of(db, caller)
        head = changes.head(db, caller.workspace_id)
        with self._lock:
            slot = self._slots.setdefault(caller.workspace_id, _Slot())
        with slot.lock:
            if slot.catalog is None or not slot.catalog.can_serve(head):
                slot.catalog = Catalog(caller.workspace_id, head.last_change)
            catalog = slot.catalog
            columns = catalog.columns_at(db, head)
            allowed = catalog.allowed_rules(viewer)
        source = _Source(self, slot.lock, catalog, head)
        return View(db, caller, viewer, columns, allowed.take(columns.rule), source)

    def _recall(self, key: tuple[int, int, str]) -> _Cached | None:
        with self._lock:
            return self._postings.get(key)

    def _keep(self, key: tuple[int, int, str], cached: _Cached) -> None:
        with self._lock:
            self._postings[key] = cached


@dataclass(frozen=True)
class _Source:
    """Postings for one snapshot, hidden records included."""

    index: Index
    lock: threading.Lock
    catalog: Catalog
    head: Head

    def postings(self, db: Connection, term: str) -> Postings:
        catalog, last = self.catalog, self.head.last_record
        with self.lock:
            key = (catalog.workspace_id, catalog.last_reindex, term)
            current = catalog.last_reindex <= self.head.last_change
            cached = self.index._recall(key) if current else None
            if cached and cached.last_record >= last:
                end = np.searchsorted(cached.postings.numbers, np.int32(last), side="right")
                return Postings(*(array[:end] for array in cached.postings))
            if cached and cached.last_record >= catalog.recent_after:
                recent = catalog.recent.get(term, [])
                new = recent[bisect_right(recent, cached.last_record) : bisect_right(recent, last)]
            else:
                cached = None
        if cached is None:
            postings = _counted(fulltext.occurrences(db, catalog.workspace_id, term))
        elif new:
            added = _counted(np.array(new, np.int32))
            postings = Postings(*map(np.concatenate, zip(cached.postings, added, strict=True)))
        else:
            postings = cached.postings
        if current:
            self.index._keep(key, _Cached(postings, last))
        return postings


def _counted(occurrences: Numbers) -> Postings:
    if not len(occurrences):
        return Postings(occurrences, occurrences)
    numbers, counts = np.unique(occurrences, return_counts=True)
    return Postings(numbers, counts.astype(np.int32))


@dataclass(frozen=True)
class View:
    """Valid while its transaction is open. Record numbers are internal: never show them."""

    db: Connection
    caller: Caller
    viewer: Viewer
    #: Every record of the workspace. Read these only at rows where `visible` is true.
    columns: Columns
    visible: Mask
    _source: _Source

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.visible))

    @cached_property
    def mean_term_count(self) -> float:
        total = int((self.columns.term_count * self.visible).sum(dtype=np.int64))
        return max(total / max(self.size, 1), 1.0)

    def postings(self, term: str) -> Postings:
        numbers, counts = self._source.postings(self.db, term)
        seen = self.visible.take(numbers)
        return Postings(numbers[seen], counts[seen])

    def record_id(self, number: int) -> int:
        return changes.base_id(self.caller.workspace_id) + int(number)

    def number_of(self, record_id: int) -> int:
        return record_id - changes.base_id(self.caller.workspace_id)
