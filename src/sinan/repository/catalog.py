"""A workspace's records as arrays, indexed by record number: all that ranking needs but terms.

It is a cache. It catches up from the change log before each read, and gives each reader exactly
the state of that reader's own database snapshot.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    bindparam,
    case,
    func,
    select,
    type_coerce,
)

from sinan.access.rules import decode_rule
from sinan.repository.links import CORRECTIONS, FOLDS, PRECEDENCE, state_from
from sinan.repository.models import Mask
from sinan.repository.rule_index import RuleIndex
from sinan.repository.tables import links, memories, records, rules
from sinan.store import changes
from sinan.store.changes import Head
from sinan.store.columns import among
from sinan.store.places import OFFSET_BITS
from sinan.store.prepared import Prepared

# The terms of up to this many new records are kept, to extend postings that are already loaded.
_RECENT_RECORDS = 10_000
_RECENT_TERMS = 1_000_000
_ROWS_AT_ONCE = 20_000
_BYTES_AROUND_A_CATALOG, _BYTES_A_RECORD, _BYTES_A_PLACE, _BYTES_A_TERM = 5000, 53, 40, 200


#: A record's status as a number. A memory's follows the order of `State`, and 0 is hidden.
MESSAGE, SECTION = 1, 2
STATUS = {state: SECTION + 1 + place for state, place in PRECEDENCE.items()}
_KINDS = [*CORRECTIONS, *FOLDS]
# By kind, then by whether the link is seen, then by whether it is binding.
_STATUS_FROM_LINK = np.array(
    [
        [
            [STATUS[state_from(kind, seen=s, binding=b)] for b in (False, True)]
            for s in (False, True)
        ]
        for kind in _KINDS
    ],
    np.int8,
)


class Links(NamedTuple):
    """The corrections and folds. A link whose target has been erased leads to a row with rule 0."""

    number: NDArray[np.int64]
    target: NDArray[np.int64]
    kind: NDArray[np.int64]
    binding: NDArray[np.int64]
    at: NDArray[np.int64]

    def where(self, chosen: Mask) -> "Links":
        return Links(*(column[chosen] for column in self))

    @property
    def is_fold(self) -> Mask:
        return self.kind >= len(CORRECTIONS)

    def statuses(self, seen: Mask) -> NDArray[np.int8]:
        """What each makes of its memory: see `links.state_from`."""
        found: NDArray[np.int8] = _STATUS_FROM_LINK[self.kind, seen.astype(np.intp), self.binding]
        return found


@dataclass(frozen=True, slots=True)
class Columns:
    """Row 0 and the rows of erased records have rule 0, which nobody may read."""

    rule: NDArray[np.int32]
    owner: NDArray[np.int32]
    author: NDArray[np.int32]
    session: NDArray[np.int32]  # 0 unless it is a message, and so part of an exchange
    occurred_at: NDArray[np.int64]  # microseconds
    token_count: NDArray[np.int32]
    term_count: NDArray[np.int32]
    fingerprint: NDArray[np.int32]
    status: NDArray[np.int8]  # whatever its links
    ended_at: NDArray[np.int64]  # of an earlier version, or when a memory expires; or 0
    links: Links


def _of_memory(column: ColumnElement[Any], otherwise: Any) -> ColumnElement[Any]:
    stored = select(column).where(memories.c.record_id == records.c.id).scalar_subquery()
    return case((records.c.type != "memory", otherwise), else_=stored)


_SOURCES: dict[str, Any] = {
    "rule": records.c.rule,
    "owner": records.c.owner_id,
    "author": _of_memory(memories.c.author_id, records.c.owner_id),
    "session": case((records.c.type == "message", records.c.session_id), else_=0),
    "occurred_at": type_coerce(records.c.occurred_at, BigInteger),
    "token_count": records.c.token_count,
    "term_count": records.c.term_count,
    "fingerprint": records.c.fingerprint,
    "status": _of_memory(
        case({s.value: n for s, n in STATUS.items()}, value=memories.c.state),
        case((records.c.type == "message", MESSAGE), else_=SECTION),
    ),
    "ended_at": func.coalesce(
        type_coerce(records.c.ended_at, BigInteger),
        _of_memory(type_coerce(memories.c.expires_at, BigInteger), None),
        0,
    ),
}
_TYPES = {"occurred_at": np.int64, "ended_at": np.int64, "status": np.int8}
_CHANGING = ("rule", "owner", "status", "ended_at", "term_count")
_ROWS = select(records.c.id, *_SOURCES.values())
_IN_RANGE = records.c.id.between(bindparam("first"), bindparam("last"))
_NEW_ROWS = Prepared(_ROWS.where(_IN_RANGE))
_NEW_TERMS = Prepared(select(records.c.id, records.c.terms).where(_IN_RANGE).order_by(records.c.id))
_CHANGED_ROWS = _ROWS.where(among(records.c.id, "ids"))
_LINKS = select(
    links.c.record_id,
    links.c.target_id,
    case({kind.value: place for place, kind in enumerate(_KINDS)}, value=links.c.kind),
    case((links.c.binding, 1), else_=0),
    func.coalesce(type_coerce(links.c.at, BigInteger), 0),
).where(among(links.c.kind, _KINDS))
_NEW_LINKS = Prepared(
    _LINKS.where(links.c.record_id.between(bindparam("first"), bindparam("last")))
)
_CHANGED_LINKS = _LINKS.where(among(links.c.record_id, "ids"))
_NEW_RULES = (
    select(rules.c.definition)
    .where(rules.c.workspace_id == bindparam("workspace"), rules.c.number > bindparam("after"))
    .order_by(rules.c.number)
)


class Catalog:
    """Hold `lock` around any use but `is_unchanged`. What it returns never changes."""

    def __init__(self, workspace_id: int, first_change: int) -> None:
        self.workspace_id, self.lock = workspace_id, threading.Lock()
        self._base = changes.base_id(workspace_id)
        self._first_change = first_change
        self._head = Head(0, 0, first_change)
        self._arrays: dict[str, NDArray[Any]] = {
            name: np.zeros(1, _TYPES.get(name, np.int32)) for name in _SOURCES
        }
        self._links = Links(*np.zeros((len(Links._fields), 0), np.int64))
        self._last_changed = np.zeros(1, np.int64)
        self.rules = RuleIndex()
        #: The last change to the terms of an existing record. Postings from before it are stale.
        self.last_reindex = first_change
        #: The places of each term in the records numbered above `recent_after`.
        self.recent: dict[str, list[int]] = defaultdict(list)
        self.recent_after = 0
        self._recent_terms = 0
        # The last change at which some new records were found to be erased already.
        self._last_gap = 0

    @property
    def nbytes(self) -> int:
        """Roughly. It needs no lock."""
        arrays = (
            _BYTES_A_RECORD * len(self._last_changed) + len(Links._fields) * self._links.at.nbytes
        )
        recent = _BYTES_A_PLACE * self._recent_terms + _BYTES_A_TERM * len(self.recent)
        return _BYTES_AROUND_A_CATALOG + arrays + recent + self.rules.nbytes

    def can_serve(self, head: Head) -> bool:
        return (
            self._first_change <= head.last_change <= self._head.last_change + changes.CHANGES_KEPT
        )

    def columns_at(self, db: Connection, head: Head) -> Columns:
        """The records as they are in the snapshot that `db` is reading, whose head this is."""
        self._catch_up(db, head)
        size = head.last_record + 1
        arrays = {name: array[:size] for name, array in self._arrays.items()}
        links = self._links
        if head != self._head:
            links = links.where(links.number < size)
        if head.last_change < self._head.last_change:  # a later reader has been here first
            numbers = np.flatnonzero(self._last_changed[:size] > head.last_change)
            arrays, links = self._reloaded(db, arrays, links, numbers.tolist())
        return Columns(**arrays, links=links)

    def has_postings_for(self, head: Head) -> bool:
        """False for a reader so far behind that `recent` is not what its own snapshot holds."""
        return max(self.last_reindex, self._last_gap) <= head.last_change

    def is_unchanged(self, number: int, loaded_at: int, head: Head) -> bool:
        """Whether a record that was loaded after that change is the same at this head."""
        return (
            0 < number <= head.last_record
            and self._first_change <= loaded_at <= self._head.last_change
            and self._last_changed.item(number) <= min(loaded_at, head.last_change)
        )

    def _catch_up(self, db: Connection, head: Head) -> None:
        if head == self._head:
            return
        if head.last_rule > len(self.rules):
            asked = {"workspace": self.workspace_id, "after": len(self.rules)}
            self.rules.extend(map(decode_rule, db.scalars(_NEW_RULES, asked)))
        if head.last_record > self._head.last_record:
            first = self._head.last_record + 1
            self._append(db, first, head.last_record)
            if not self._arrays["rule"][first : head.last_record + 1].all():
                self._last_gap = head.last_change
        if head.last_change > self._head.last_change:
            missed = changes.since(db, self.workspace_id, self._head.last_change)
            numbers = [change.record_id - self._base for change in missed]
            self._arrays, self._links = self._reloaded(db, self._arrays, self._links, numbers)
            self._last_changed[numbers] = [change.number for change in missed]
            if reindexed := [change.number for change in missed if change.reindexed]:
                self.last_reindex = reindexed[-1]
                self._forget_recent(head.last_record)
        self._head = Head(*map(max, head, self._head))

    def _append(self, db: Connection, first: int, last: int) -> None:
        if last >= len(self._last_changed):
            room = (0, last + last // 4 + 1 - len(self._last_changed))
            self._arrays = {name: np.pad(array, room) for name, array in self._arrays.items()}
            self._last_changed = np.pad(self._last_changed, room)
        span = {"first": self._base + first, "last": self._base + last}
        for start in range(span["first"], span["last"] + 1, _ROWS_AT_ONCE):
            part = {"first": start, "last": min(start + _ROWS_AT_ONCE - 1, span["last"])}
            self._fill(self._arrays, _NEW_ROWS.all(db, part))
        self._links = self._joined(self._links, _NEW_LINKS.all(db, span))
        if first == 1 or last - self.recent_after > _RECENT_RECORDS:
            self._forget_recent(last)
            return
        recent = [(id_ - self._base, terms) for id_, terms in _NEW_TERMS.all(db, span)]
        for number, terms in recent:
            if number > self.recent_after:
                for place, term in enumerate(held := terms.split(), number << OFFSET_BITS):
                    self.recent[term].append(place)
                self._recent_terms += len(held)
                if self._recent_terms > _RECENT_TERMS:
                    self._forget_recent(last)
        self._head = self._head._replace(last_record=last)

    def _forget_recent(self, last_record: int) -> None:
        self.recent.clear()
        self.recent_after, self._recent_terms = last_record, 0

    def _reloaded(
        self, db: Connection, arrays: dict[str, NDArray[Any]], links: Links, numbers: list[int]
    ) -> tuple[dict[str, NDArray[Any]], Links]:
        """The columns that can change are changed in a copy, as others are reading."""
        arrays = arrays | {name: arrays[name].copy() for name in _CHANGING}
        arrays["rule"][numbers] = 0
        ids = [self._base + number for number in numbers]
        self._fill(arrays, db.execute(_CHANGED_ROWS, {"ids": ids}).all())
        kept = links.where(~np.isin(links.number, numbers))
        return arrays, self._joined(kept, db.execute(_CHANGED_LINKS, {"ids": ids}).all())

    def _joined(self, links: Links, rows: Sequence[Sequence[int]]) -> Links:
        if not rows:
            return links
        new = np.array([tuple(row) for row in rows], np.int64).T
        new[:2] = (new[:2] - self._base).clip(0)
        return Links(*map(np.concatenate, zip(links, new, strict=True)))

    def _fill(self, arrays: dict[str, NDArray[Any]], rows: Sequence[Sequence[int]]) -> None:
        if rows:
            ids, *columns = zip(*rows, strict=True)
            numbers = np.array(ids) - self._base
            for array, values in zip(arrays.values(), columns, strict=True):
                array[numbers] = values
