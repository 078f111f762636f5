"""The index as one viewer sees it. Nothing that a `MaskedIndex` gives tells of a hidden record."""

import threading
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from sinan.access.read_policy import Viewer
from sinan.repository.catalog import MESSAGE, SECTION, STATUS, Catalog, Columns
from sinan.repository.models import Mask, Memory, Numbers, Record, RecordType, State
from sinan.repository.reader import Reader
from sinan.repository.rows import fingerprint_of
from sinan.repository.tables import memories, records
from sinan.repository.vector_cache import Selection, VectorCache
from sinan.repository.visibility_mask import Access, StatusFilter, VisibilityMask
from sinan.store import changes, fulltext
from sinan.store.changes import Head
from sinan.store.columns import microseconds
from sinan.store.places import BREAK, OFFSET_BITS, Places, numbers_of

_WORKSPACES_KEPT = 1000
_POSTINGS_BYTES = 128 * 2**20
# Short lists are many, and quick to read again. Counting each as this much keeps 8,192 at most.
_LEAST_POSTINGS_BYTES = 16 * 2**10
_MASKS_BYTES = 128 * 2**20
_BYTES_AROUND_MASK = 4000
# One request searches several times for much the same words.
_TERMS_IN_VIEW = 200


class Postings(NamedTuple):
    """The records that hold a term, in ascending order, and how often each does."""

    numbers: Numbers
    counts: Numbers


class PassagePostings(NamedTuple):
    """The same for passages, each with its record and its length in terms.

    A record of one passage has the passage `WHOLE`. So has what is indexed beside a record's text.
    """

    numbers: Numbers
    #: Ids that ascend with the records. Like record numbers, they are never shown.
    passages: NDArray[np.intp]
    counts: Numbers
    lengths: NDArray[Any]


WHOLE = -1


class _Held(NamedTuple):
    numbers: Numbers
    counts: Numbers
    places: Places

    @classmethod
    def of(cls, places: Places) -> Self:
        numbers = numbers_of(places)
        starts, counts = _runs(numbers)
        return cls(numbers.take(starts), counts, places)


class _Cached(NamedTuple):
    postings: _Held
    last_record: int


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    catalog: Catalog | None = None


class IndexCache:
    """Bounded caches, shared by every request. Use it only on committed snapshots."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: LRUCache[int, _Slot] = LRUCache(_WORKSPACES_KEPT)
        self._postings: LRUCache[tuple[int, int, str], _Cached] = LRUCache(
            _POSTINGS_BYTES,
            lambda held: max(2 * held.postings.places.nbytes, _LEAST_POSTINGS_BYTES),
        )
        self._masks: LRUCache[tuple[int, Viewer, StatusFilter], VisibilityMask] = LRUCache(
            _MASKS_BYTES, lambda mask: min(mask.nbytes + _BYTES_AROUND_MASK, _MASKS_BYTES)
        )

    def _snapshot(self, db: Connection, workspace_id: int) -> "_Snapshot":
        head = changes.head(db, workspace_id)
        with self._lock:
            slot = self._slots.setdefault(workspace_id, _Slot())
        with slot.lock:
            if slot.catalog is None or not slot.catalog.can_serve(head):
                slot.catalog = Catalog(workspace_id, head.last_change)
            columns = slot.catalog.columns_at(db, head)
            return _Snapshot(self, slot.lock, slot.catalog, head, columns)

    def _recall(self, key: tuple[int, int, str]) -> _Cached | None:
        with self._lock:
            return self._postings.get(key)

    def _keep(self, key: tuple[int, int, str], cached: _Cached) -> None:
        with self._lock:
            self._postings[key] = cached


@dataclass(frozen=True)
class _Snapshot:
    """The caches as of one snapshot, hidden records included."""

    index: IndexCache
    lock: threading.Lock
    catalog: Catalog
    head: Head
    columns: Columns

    def access(self, viewer: Viewer) -> Access:
        with self.lock:
            return Access(self.catalog.allowed_rules(viewer), viewer.hidden_peers)

    def mask(self, viewer: Viewer, wanted: StatusFilter) -> VisibilityMask:
        index, key = self.index, (self.catalog.workspace_id, viewer, wanted)
        with index._lock:
            known = index._masks.get(key)
        mask = VisibilityMask.at(self.head, self.columns, self.access(viewer), wanted, known)
        if mask is not known:
            with index._lock:
                index._masks[key] = mask
        return mask

    def postings(self, db: Connection, terms: Iterable[str]) -> dict[str, _Held]:
        """Several terms with spaces between them are forms of one word, and count as one term."""
        forms = {term: term.split(" ") for term in terms}
        found = self._of_each(db, [form for each in forms.values() for form in each])
        return {term: _any_of([found[form] for form in each]) for term, each in forms.items()}

    def _of_each(self, db: Connection, terms: Iterable[str]) -> dict[str, _Held]:
        """Those that are not cached are read in one statement."""
        with self.lock:
            workspace_id, version = self.catalog.workspace_id, self.catalog.last_reindex
            # What a later reader cached lacks the records that were erased in between.
            current = self.catalog.last_change <= self.head.last_change
            known = {term: self._cached(term) if current else None for term in terms}
        found = {term: postings for term, postings in known.items() if postings is not None}
        if missing := [term for term in known if term not in found]:
            loaded = fulltext.occurrences(db, workspace_id, missing)
            for term, occurrences in zip(missing, loaded, strict=True):
                found[term] = _Held.of(occurrences)
                if current:
                    cached = _Cached(found[term], self.head.last_record)
                    self.index._keep((workspace_id, version, term), cached)
        return found

    def _cached(self, term: str) -> _Held | None:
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
            places = postings.places[: postings.places.searchsorted(_after(last))]
            return _Held(postings.numbers[:end], postings.counts[:end], places)
        if cached.last_record < catalog.recent_after:
            return None
        recent = catalog.recent.get(term, [])
        start, stop = (bisect_left(recent, _after(each)) for each in (cached.last_record, last))
        if new := recent[start:stop]:
            added = _Held.of(np.array(new, np.int64))
            columns: Iterable[tuple[Any, Any]] = zip(postings, added, strict=True)
            postings = _Held(*(np.concatenate(column) for column in columns))
        self.index._keep(key, _Cached(postings, last))
        return postings


def _any_of(forms: list[_Held]) -> _Held:
    """A word is indexed under several forms at once, so a record's commonest stands for it."""
    if len(held := [form for form in forms if len(form.numbers)]) < 2:
        return (held or forms)[0]
    numbers, counts, places = map(np.concatenate, zip(*held, strict=True))
    order = np.lexsort((-counts, numbers))
    is_commonest = np.zeros(len(numbers), np.bool_)
    is_commonest[order[np.diff(numbers[order], prepend=0) > 0]] = True
    return _Held.of(np.sort(places[is_commonest.repeat(counts)]))


def _after(number: int) -> int:
    return (number + 1) << OFFSET_BITS


def _runs(values: NDArray[Any]) -> tuple[NDArray[np.intp], Numbers]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.diff(values, prepend=values[:1] - 1))
    return starts, np.diff(starts, append=len(values)).astype(np.int32)


@dataclass(frozen=True)
class Column:
    """One value for each record number. That of a record which is not visible is 0."""

    _values: NDArray[Any]
    _visible: Mask

    def __getitem__(self, number: int) -> int:
        return int(self._values[number]) if self._visible[number] else 0

    def take(self, numbers: Numbers | NDArray[np.intp]) -> NDArray[Any]:
        taken: NDArray[Any] = self._values.take(numbers) * self._visible.take(numbers)
        return taken

    def whole(self) -> NDArray[Any]:
        masked: NDArray[Any] = self._values * self._visible
        return masked

    def equals(self, value: int | None) -> Mask:
        """The visible records that have the value. None matches nothing."""
        equal: Mask = (self._values == (-1 if value is None else value)) & self._visible
        return equal


_late, _earlier = records.alias("late"), records.alias("earlier")


class MaskedIndex:
    """Valid while its transaction is open. Record numbers are internal: never show them."""

    def __init__(self, cache: IndexCache, reader: Reader, wanted: StatusFilter) -> None:
        self.reader, self._base = reader, changes.base_id(reader.workspace_id)
        viewer = reader.viewer
        self._snapshot = cache._snapshot(reader.db, reader.workspace_id)
        self._show(self._snapshot.mask(viewer, wanted))

    def on(self, wanted: StatusFilter) -> Self:
        """Other records, for the same viewer in the same snapshot."""
        other = copy(self)
        other._show(self._snapshot.mask(self.reader.viewer, wanted))
        return other

    def _show(self, mask: VisibilityMask) -> None:
        columns, self._mask = self._snapshot.columns, mask
        self._read: dict[str, Postings] = {}
        #: Read-only.
        self.visible = mask.visible
        self.rule = Column(columns.rule, mask.visible)
        self.owner = Column(columns.owner, mask.visible)
        self.author = Column(columns.author, mask.visible)
        self.session = Column(columns.session, mask.visible)
        self.occurred_at = Column(columns.occurred_at, mask.visible)
        self.token_count = Column(columns.token_count, mask.visible)
        self.fingerprint = Column(columns.fingerprint, mask.visible)

    @property
    def size(self) -> int:
        return len(self._mask.timeline)

    @property
    def passage_count(self) -> int:
        breaks = self.postings(BREAK).counts
        return self.size + int(breaks.sum()) - 2 * len(breaks)

    @property
    def mean_passage_length(self) -> float:
        return max(self._mask.total_terms / max(self.passage_count, 1), 1.0)

    @property
    def messages(self) -> Mask:
        found: Mask = self._mask.status == MESSAGE
        return found

    @property
    def sections(self) -> Mask:
        found: Mask = self._mask.status == SECTION
        return found

    def saying(self, texts: Collection[str], numbers: Numbers) -> Mask:
        """For each of these records, whether it has the fingerprint of one of the texts."""
        owners = self.reader.peer_names(np.unique(self.owner.take(numbers)).tolist()).values()
        wanted = [fingerprint_of(owner, text) for owner in owners for text in texts]
        return np.isin(self.fingerprint.take(numbers), wanted)

    def in_state(self, *states: State) -> Mask:
        found: Mask = np.logical_or.reduce([self._mask.status == STATUS[each] for each in states])
        return found

    def in_session(self, session_id: int | None) -> Mask:
        """Its messages, and the other records that belong to it. None matches nothing."""
        belonging = select(records.c.id).where(
            records.c.session_id == (session_id or 0), records.c.type != RecordType.MESSAGE.value
        )
        return self.session.equals(session_id) | self.mask_of(self.reader.db.scalars(belonging))

    def holding_at(self, moment: datetime | None, *, demoted: bool = False) -> Mask:
        """The versions of memories that hold now, or held then."""
        held = self.in_state(State.CURRENT, *([State.FOLDED, State.FORGOTTEN] if demoted else []))
        if moment is not None:
            at = microseconds(moment)
            expires_at = self._snapshot.columns.ended_at
            held &= (expires_at == 0) | (expires_at > at)
            held |= self.ended_by(None) & (self._ended_at() > at)
            held &= self._snapshot.columns.occurred_at <= at
            held[self._interrupted(moment)] = False
        return held

    def ended_by(self, moment: datetime | None) -> Mask:
        corrected = State.WITHDRAWN, State.SUPERSEDED, State.RETRACTED
        ended = self.in_state(*corrected, State.OVERRIDDEN, State.EXPIRED)
        return ended if moment is None else ended & (self._ended_at() <= microseconds(moment))

    def _ended_at(self) -> NDArray[np.int64]:
        """A retracted memory never held. Nor did a withdrawn one, whose end would date a secret."""
        columns = self._snapshot.columns
        dated = self.in_state(State.OVERRIDDEN, State.EXPIRED)
        ended_at = np.where(dated, columns.ended_at, columns.occurred_at)
        links, seen = self._snapshot.access(self.reader.viewer).to_links(columns)
        superseding = links.statuses(seen) == STATUS[State.SUPERSEDED]
        links = links.where(superseding & self.in_state(State.SUPERSEDED)[links.number])
        expires_at = columns.ended_at[links.number]
        ended_at[links.number] = np.where(expires_at != 0, expires_at, np.iinfo(np.int64).max)
        np.minimum.at(ended_at, links.number, links.at)
        return ended_at

    def _interrupted(self, moment: datetime) -> list[int]:
        """The versions that a late value had replaced then, though they came back."""
        pairs = (
            select(_late.c.id, _earlier.c.id)
            .join_from(memories, _late, _late.c.id == memories.c.record_id)
            .join(_earlier, _earlier.c.first_id == _late.c.first_id)
            .where(
                changes.ids_in(self.reader.workspace_id, memories.c.record_id),
                memories.c.version == 0,
                _earlier.c.occurred_at < _late.c.occurred_at,
                _late.c.occurred_at <= moment,
                _late.c.ended_at > moment,
            )
        )
        found = self.reader.db.execute(pairs)
        return [earlier - self._base for late, earlier in found if self.visible[late - self._base]]

    def postings(self, term: str) -> Postings:
        return self.postings_of([term])[0]

    def postings_of(self, terms: Collection[str]) -> list[Postings]:
        if len(self._read) > _TERMS_IN_VIEW:
            self._read.clear()
        if new := [term for term in terms if term not in self._read]:
            for term, (numbers, counts, _) in self._snapshot.postings(self.reader.db, new).items():
                (seen,) = self.visible.take(numbers).nonzero()
                self._read[term] = Postings(numbers.take(seen), counts.take(seen))
        return [self._read[term] for term in terms]

    def passage_postings(self, terms: Collection[str]) -> list[PassagePostings]:
        lengths = self._snapshot.columns.term_count
        if not len(split := self.postings(BREAK).numbers):
            return [
                PassagePostings(
                    numbers, np.full(len(numbers), WHOLE), counts, lengths.take(numbers)
                )
                for numbers, counts in self.postings_of(terms)
            ]
        held, breaks, found = self._snapshot.postings(self.reader.db, terms), self._breaks, []
        is_split = np.zeros(len(self.visible), np.bool_)
        is_split[split] = True
        for term in terms:
            places = held[term].places
            places = places[self.visible.take(numbers_of(places))]
            numbers = numbers_of(places)
            passages = breaks.searchsorted(places, side="right") - 1
            start, end = breaks.take(passages), breaks.take(passages + 1, mode="clip")
            inside = (numbers_of(start) == numbers) & (numbers_of(end) == numbers) & (end > start)
            firsts, counts = _runs(np.where(inside, start, -numbers))
            whole = np.where(is_split.take(numbers), self.mean_passage_length, lengths[numbers])
            columns = np.where(inside, passages, WHOLE), np.where(inside, end - start - 1, whole)
            passages, length = (column.take(firsts) for column in columns)
            found.append(PassagePostings(numbers.take(firsts), passages, counts, length))
        return found

    @cached_property
    def _breaks(self) -> Places:
        return self._snapshot.postings(self.reader.db, [BREAK])[BREAK].places

    def passage_counts(self, numbers: Numbers) -> Numbers:
        split, breaks = self.postings(BREAK)
        counts = np.ones(len(self.visible), np.int32)
        counts[split] = breaks - 1
        return counts.take(numbers)

    def passages_of(self, number: int) -> range:
        """The ids of a record's passages, if it has several."""
        breaks = self._breaks
        first, end = breaks.searchsorted([_after(number - 1), _after(number)]).tolist()
        return range(first, end - 1) if self.visible[number] else range(0)

    def holding(self, term: str) -> Mask:
        mask = np.zeros(len(self.visible), np.bool_)
        mask[self.postings(term).numbers] = True
        return mask

    def holds(self, term: str, numbers: Numbers) -> Mask:
        """Whether each of these records is visible and holds the term."""
        holders = self._snapshot.postings(self.reader.db, [term])[term].numbers
        if not len(holders):
            return np.zeros(len(numbers), np.bool_)
        held: Mask = holders.take(holders.searchsorted(numbers), mode="clip") == numbers
        return held & self.visible.take(numbers)

    def terms_in_use(self, terms: Iterable[str]) -> dict[str, Numbers]:
        """Those of the terms that a visible record holds, in their order, each with its records."""
        existing = fulltext.existing(self.reader.db, self.reader.workspace_id, terms)
        return {term: held for term in existing if len(held := self.postings(term).numbers)}

    def terms_starting(self, start: str) -> Iterator[tuple[str, Numbers]]:
        """In order, each with its visible occurrences."""
        for term, numbers in fulltext.starting_with(
            self.reader.db, self.reader.workspace_id, start
        ):
            if len(seen := numbers[self.visible.take(numbers)]):
                yield term, seen

    def vectors(self, cache: VectorCache) -> Selection:
        rows = cache.rows(self.reader.db, self.reader.workspace_id, self._snapshot.head)
        return rows.among(self.visible)

    def around(self, numbers: Numbers, reach: int) -> tuple[Numbers, Numbers]:
        """See `VisibilityMask.around`."""
        return self._mask.around(self._snapshot.columns, numbers, reach)

    def mask_of(self, record_ids: Iterable[int]) -> Mask:
        mask = np.zeros(len(self.visible), np.bool_)
        mask[[id_ - self._base for id_ in record_ids]] = True
        return mask & self.visible

    def load(self, numbers: Iterable[int]) -> list[Record]:
        """Asks the policy again, so that a fault in the caches cannot become a leak."""
        return self.reader.load(map(self.record_id, numbers))

    def load_memories(self, numbers: Iterable[int]) -> list[Memory]:
        return self.reader.load_memories(map(self.record_id, numbers))

    def record_id(self, number: int) -> int:
        return self._base + int(number)

    def number_of(self, record_id: int) -> int:
        return record_id - self._base
