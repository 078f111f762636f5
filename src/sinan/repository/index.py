"""The index as one viewer sees it. Nothing that a `MaskedIndex` gives tells of a hidden record."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import copy
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from sinan.access.read_policy import Viewer
from sinan.repository.catalog import MESSAGE, SECTION, STATUS, Catalog
from sinan.repository.holder_counts import HolderCounts
from sinan.repository.models import Mask, Memory, Numbers, Record, RecordType, State
from sinan.repository.postings_cache import (
    NO_POSTINGS,
    NUMBER,
    PASSAGE,
    WHOLE,
    PostingsCache,
    SnapshotPostings,
    run_starts,
)
from sinan.repository.reader import Reader
from sinan.repository.record_cache import CachedRows, RecordCache
from sinan.repository.rows import fingerprint_of, with_other_versions
from sinan.repository.tables import documents, memories, records
from sinan.repository.vector_cache import Selection, VectorCache
from sinan.repository.visibility_mask import MEMORIES, Access, StatusFilter, VisibilityMask
from sinan.store import changes, fulltext
from sinan.store.columns import microseconds
from sinan.store.places import BREAK

_CATALOGS_BYTES = 256 * 2**20
_VIEWS_BYTES = 64 * 2**20
_BYTES_AROUND_A_VIEW = 1000

T = TypeVar("T")
#: A workspace, a viewer's digest, and which of that viewer's things is kept.
_Key = tuple[int, bytes, StatusFilter | type[HolderCounts] | None]


class PassagePostings(NamedTuple):
    """An entry for each of several terms and each passage that holds it, in that order."""

    #: The term's place among those that were asked for.
    terms: NDArray[np.intp]
    numbers: Numbers
    #: The passage's place in its record, or `WHOLE`.
    passages: Numbers
    counts: Numbers
    #: In terms. 0 for what is indexed beside a text of several passages.
    lengths: Numbers


class IndexCache:
    """Bounded caches, shared by every request. Use it only on committed snapshots."""

    def __init__(self) -> None:
        self.postings, self.records = PostingsCache(), RecordCache()
        self._lock = threading.Lock()
        self._catalogs: LRUCache[int, Catalog] = LRUCache(
            _CATALOGS_BYTES, lambda catalog: min(catalog.nbytes, _CATALOGS_BYTES)
        )
        # For each viewer its masks, its counts and, under None, the rules that it may read.
        self._views: LRUCache[_Key, Any] = LRUCache(
            _VIEWS_BYTES, lambda view: min(view.nbytes + _BYTES_AROUND_A_VIEW, _VIEWS_BYTES)
        )

    def catalog_for(self, workspace_id: int, head: changes.Head) -> Catalog:
        with self._lock:
            catalog = self._catalogs.get(workspace_id)
            if catalog is None or not catalog.can_serve(head):
                catalog = self._catalogs[workspace_id] = Catalog(workspace_id, head.last_change)
            return catalog

    def weigh_again(self, catalog: Catalog) -> None:
        """After it has caught up."""
        with self._lock:
            if self._catalogs.get(catalog.workspace_id) is catalog:
                self._catalogs[catalog.workspace_id] = catalog

    def renewed(self, key: _Key, renew: Callable[[T | None], T]) -> T:
        """`renew` is given the view that is kept under the key, and returns the one to keep."""
        with self._lock:
            known = self._views.get(key)
        if (view := renew(known)) is not known:
            self.keep(key, view)
        return view

    def keep(self, key: _Key, view: object) -> None:
        """Also for one that has grown since it was kept."""
        with self._lock:
            self._views[key] = view


class Snapshot(CachedRows):
    """The caches as of one snapshot, hidden records included."""

    def __init__(self, cache: IndexCache, db: Connection, workspace_id: int) -> None:
        self._index, self.head = cache, changes.head(db, workspace_id)
        catalog = cache.catalog_for(workspace_id, self.head)
        super().__init__(cache.records, db, catalog, self.head)
        with catalog.lock:
            self.columns = catalog.columns_at(db, self.head)
        cache.weigh_again(catalog)
        self.postings = SnapshotPostings(cache.postings, db, catalog, self.head, self.columns)

    @classmethod
    def of(cls, cache: IndexCache, reader: Reader) -> "Snapshot":
        """From now on the reader loads its records through the caches too."""
        if not isinstance(reader.rows, Snapshot):
            reader.rows = cls(cache, reader.db, reader.workspace_id)
        return reader.rows

    def access(self, viewer: Viewer) -> Access:
        catalog = self._catalog

        def judged(known: Mask | None) -> Mask:
            with catalog.lock:
                return catalog.rules.allowed(viewer, known)

        allowed = self._index.renewed((catalog.workspace_id, viewer.digest, None), judged)
        return Access(allowed, viewer.hidden_peers)

    def mask(self, viewer: Viewer, wanted: StatusFilter) -> VisibilityMask:
        mask_at = partial(VisibilityMask.at, self.head, self.columns, self.access(viewer), wanted)
        key = self._catalog.workspace_id, viewer.digest, wanted
        mask: VisibilityMask = self._index.renewed(key, mask_at)
        return mask

    def holder_counts(self, viewer: Viewer, among: Mask) -> HolderCounts:
        with self._catalog.lock:
            is_known = self._catalog.has_postings_for(self.head)
            last_reindex = self._catalog.last_reindex if is_known else -1

        def moved(known: HolderCounts | None) -> HolderCounts:
            if known is None or not is_known:
                return HolderCounts(among, last_reindex)
            return known.moved_to(self.db, self._base, among, last_reindex)

        return self._index.renewed((self._catalog.workspace_id, viewer.digest, HolderCounts), moved)

    def keep_counts(self, viewer: Viewer, counts: HolderCounts) -> None:
        self._index.keep((self._catalog.workspace_id, viewer.digest, HolderCounts), counts)


class Column:
    """One value for each record number. That of a record which is not visible is 0."""

    def __init__(self, values: NDArray[Any], visible: Mask) -> None:
        self._values, self._visible = values, visible
        self._whole: NDArray[Any] | None = None

    def __getitem__(self, number: int) -> int:
        return self._values.item(number) if self._visible.item(number) else 0

    def take(self, numbers: Numbers | NDArray[np.intp]) -> NDArray[Any]:
        taken: NDArray[Any] = self._values.take(numbers) * self._visible.take(numbers)
        return taken

    def whole(self) -> NDArray[Any]:
        """Read-only."""
        if self._whole is None:
            self._whole = self._values * self._visible
            self._whole.flags.writeable = False
        return self._whole

    def equals(self, value: int | None) -> Mask:
        """The visible records that have the value. None matches nothing."""
        equal: Mask = (self._values == (-1 if value is None else value)) & self._visible
        return equal


_late, _earlier = records.alias("late"), records.alias("earlier")


class MaskedIndex:
    """Valid while its transaction is open. Record numbers are internal: never show them."""

    def __init__(self, cache: IndexCache, reader: Reader, wanted: StatusFilter) -> None:
        self.reader, self._base = reader, changes.base_id(reader.workspace_id)
        viewer, self._snapshot = reader.viewer, Snapshot.of(cache, reader)
        self._show(self._snapshot.mask(viewer, wanted), wanted)

    def on(self, wanted: StatusFilter) -> Self:
        """Other records, for the same viewer in the same snapshot."""
        other = copy(self)
        other._show(self._snapshot.mask(self.reader.viewer, wanted), wanted)
        return other

    def without_sessions(self, ids: Collection[int]) -> Self:
        """The same records, except the messages and documents of these sessions."""
        other, columns = copy(self), self._snapshot.columns
        hidden = self.messages & np.isin(columns.session, list(ids))
        if self.sections.any():
            named = select(records.c.id, records.c.session_id).join(documents)
            named = named.where(documents.c.workspace_id == self.reader.workspace_id)
            unwanted, db = set(ids), self.reader.db
            firsts = [id_ for id_, session_id in db.execute(named) if session_id in unwanted]
            hidden |= self.mask_of(with_other_versions(db, firsts))
        other._show(self._mask.without(columns, hidden), self._wanted)
        other.stamp = self.stamp, frozenset(ids)
        return other

    def _show(self, mask: VisibilityMask, wanted: StatusFilter) -> None:
        columns, self._mask, self._wanted = self._snapshot.columns, mask, wanted
        self._of = partial(self._snapshot.postings.of, memories=wanted <= MEMORIES)
        self._holders: dict[str, Numbers] = {}
        self._split: tuple[Numbers, Numbers, int] | None = None
        #: Stays the same while records are only added. Compare it, and never show it.
        self.stamp: object = (
            self.reader.workspace_id,
            self.reader.viewer.digest,
            wanted,
            mask.head.last_change,
        )
        self._counts: HolderCounts | None = None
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
        return self.size + self._split_records()[2]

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
        owners = self.reader.peer_names(self.owner.take(numbers).tolist()).values()
        wanted = [fingerprint_of(owner, text) for owner in owners for text in texts]
        return np.isin(self.fingerprint.take(numbers), wanted, kind="sort")

    def in_state(self, *states: State) -> Mask:
        found: Mask = self._mask.status == STATUS[states[0]]
        for state in states[1:]:
            found |= self._mask.status == STATUS[state]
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

    def holders(self, term: str) -> Numbers:
        """The visible records that hold the term, in ascending order."""
        if term not in self._holders:
            numbers = self._of([term])[0][NUMBER]
            numbers = numbers[self.visible.take(numbers)]
            self._holders[term] = numbers.take(run_starts(numbers))
        return self._holders[term]

    def holding(self, term: str) -> Mask:
        mask = np.zeros(len(self.visible), np.bool_)
        mask[self.holders(term)] = True
        return mask

    def holds_all(self, terms: Collection[str], numbers: Numbers) -> Mask:
        self._of(terms)  # in one statement
        held = self.visible.take(numbers)
        for term in terms:
            if held.any():
                held &= self.holds(term, numbers)
        return held

    def holds(self, term: str, numbers: Numbers) -> Mask:
        """Whether each of these records is visible and holds the term."""
        if not len(holders := self._of([term])[0][NUMBER]):
            return np.zeros(len(numbers), np.bool_)
        held: Mask = holders.take(holders.searchsorted(numbers), mode="clip") == numbers
        return held & self.visible.take(numbers)

    def count_readable_by(self, other: Viewer, numbers: Numbers) -> int:
        """How many of these visible records another viewer may read too."""
        theirs = self._snapshot.access(other).to_records(
            self._snapshot.columns, numbers.astype(np.int64)
        )
        return int(np.count_nonzero(theirs & self.visible.take(numbers)))

    def count_holders(self, terms: Collection[str], among: Mask) -> list[int]:
        """For each term, how many of the visible records in the mask hold it."""
        found = self.postings(terms, among)
        held = found.terms
        if self.passage_count > self.size:
            held = held.take(run_starts(found.numbers, held))
        counts: list[int] = np.bincount(held, minlength=len(terms)).tolist()
        return counts

    def count_current_holders(self, terms: Collection[str]) -> Mapping[str, int]:
        """The same among the memories that hold now, for single terms. It may hold further ones."""
        viewer = self.reader.viewer
        if self._counts is None:
            self._counts = self._snapshot.holder_counts(viewer, self.holding_at(None))
        counts = self._counts.by_term
        if new := [term for term in terms if term not in counts]:
            counts.update(zip(new, self.count_holders(new, self.holding_at(None)), strict=True))
            self._snapshot.keep_counts(viewer, self._counts)
        return counts

    def postings(self, terms: Collection[str], among: Mask | None = None) -> PassagePostings:
        """Several terms with spaces between them are forms of one word, and count as one term."""
        lists = self._of(terms)
        every = np.concatenate(lists or [NO_POSTINGS], axis=1)
        seen = self.visible.take(every[NUMBER])
        if among is not None:
            seen &= among.take(every[NUMBER])
        (places,) = seen.nonzero()
        of_term = np.arange(len(lists)).repeat([each.shape[1] for each in lists])
        return PassagePostings(of_term.take(places), *every.take(places, 1))

    def passage_counts(self, numbers: Numbers) -> Numbers:
        split, counts, _ = self._split_records()
        if not len(split):
            return np.ones(len(numbers), np.int32)
        places = split.searchsorted(numbers)
        is_split = split.take(places, mode="clip") == numbers
        return np.where(is_split, counts.take(places, mode="clip"), 1)

    def _split_records(self) -> tuple[Numbers, Numbers, int]:
        """Those with several passages, how many each has, and how many more that makes in all."""
        if self._split is None:
            (breaks,) = self._of([BREAK])
            last = np.flatnonzero((breaks[PASSAGE] == WHOLE) & self.visible.take(breaks[NUMBER]))
            counts = breaks[PASSAGE].take(last - 1) + 1
            self._split = breaks[NUMBER].take(last), counts, int(counts.sum()) - len(counts)
        return self._split

    def terms_in_use(self, terms: Iterable[str]) -> dict[str, Numbers]:
        """Those of the terms that a visible record holds, in their order, each with its records."""
        existing = fulltext.existing(self.reader.db, self.reader.workspace_id, terms)
        return {term: held for term in existing if len(held := self.holders(term))}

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
        """Asks the policy again, so that a fault in the masks cannot become a leak."""
        return self.reader.load(map(self.record_id, numbers))

    def load_memories(self, numbers: Iterable[int]) -> list[Memory]:
        return self.reader.load_memories(map(self.record_id, numbers))

    def record_id(self, number: int) -> int:
        return self._base + int(number)

    def number_of(self, record_id: int) -> int:
        return record_id - self._base
