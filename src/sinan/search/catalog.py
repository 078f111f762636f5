"""A workspace's records as arrays, indexed by record number: all that ranking needs but terms.

It is a cache. It catches up from the change log before each read, and gives each reader exactly
the state of that reader's own database snapshot.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, bindparam, case, func, select, type_coerce

from sinan.access.policy import Viewer, may_read
from sinan.access.rules import Rule, decode_rule
from sinan.store import changes
from sinan.store.changes import Head
from sinan.store.columns import among
from sinan.store.tables import records, rules

Mask = NDArray[np.bool_]

# The terms of up to this many new records are kept, to extend postings that are already loaded.
_RECENT_RECORDS = 10_000
_RECENT_TERMS = 1_000_000
_VIEWERS_KEPT = 256
_ROWS_AT_ONCE = 20_000


class Standing(IntEnum):
    MESSAGE = 0
    # Of a version of a memory:
    CURRENT = 1
    DEMOTED = 2
    ENDED = 3


#: The records that a view covers, and takes its statistics from.
Shelf = frozenset[Standing]
MESSAGES = frozenset({Standing.MESSAGE})
MEMORIES = frozenset(Standing) - MESSAGES
IN_FORCE = frozenset({Standing.MESSAGE, Standing.CURRENT})


@dataclass(frozen=True, slots=True)
class Columns:
    """Row 0 and the rows of erased records have rule 0, which nobody may read."""

    rule: NDArray[np.int32]
    owner: NDArray[np.int32]
    session: NDArray[np.int32]  # 0 for a memory, which is part of no exchange
    occurred_at: NDArray[np.int64]  # microseconds
    token_count: NDArray[np.int32]
    term_count: NDArray[np.int32]
    fingerprint: NDArray[np.int32]
    standing: NDArray[np.int8]
    ended_at: NDArray[np.int64]


_IS_MESSAGE = records.c.type == "message"
_SOURCES: dict[str, Any] = {
    "rule": records.c.rule,
    "owner": records.c.owner_id,
    "session": case((_IS_MESSAGE, records.c.session_id), else_=0),
    "occurred_at": type_coerce(records.c.occurred_at, BigInteger),
    "token_count": records.c.token_count,
    "term_count": records.c.term_count,
    "fingerprint": records.c.fingerprint,
    "standing": case(
        (_IS_MESSAGE, Standing.MESSAGE.value),
        (records.c.ended_at.is_not(None), Standing.ENDED.value),
        (records.c.demoted, Standing.DEMOTED.value),
        else_=Standing.CURRENT.value,
    ),
    "ended_at": func.coalesce(type_coerce(records.c.ended_at, BigInteger), 0),
}
_TYPES = {"occurred_at": np.int64, "ended_at": np.int64, "standing": np.int8}
_CHANGING = ("rule", "owner", "standing", "ended_at")
_ROWS = select(records.c.id, *_SOURCES.values())
_IN_RANGE = records.c.id.between(bindparam("first"), bindparam("last"))
_NEW_ROWS = _ROWS.where(_IN_RANGE)
_NEW_TERMS = select(records.c.id, records.c.terms).where(_IN_RANGE).order_by(records.c.id)
_CHANGED_ROWS = _ROWS.where(among(records.c.id, "ids"))
_NEW_RULES = (
    select(rules.c.definition)
    .where(rules.c.workspace_id == bindparam("workspace"), rules.c.number > bindparam("after"))
    .order_by(rules.c.number)
)


class Catalog:
    """Not thread-safe: `search.index` holds a lock around it. What it returns never changes."""

    def __init__(self, workspace_id: int, first_change: int) -> None:
        self.workspace_id = workspace_id
        self._base = changes.base_id(workspace_id)
        self._first_change = first_change
        self._head = Head(0, 0, first_change)
        self._arrays: dict[str, NDArray[Any]] = {
            name: np.zeros(1, _TYPES.get(name, np.int32)) for name in _SOURCES
        }
        self._last_changed = np.zeros(1, np.int64)
        self._rules: list[Rule] = []
        self._allowed: LRUCache[Viewer, Mask] = LRUCache(_VIEWERS_KEPT)
        #: The last change to the terms of an existing record. Postings from before it are stale.
        self.last_reindex = first_change
        #: Occurrences of each term in the records numbered above `recent_after`.
        self.recent: dict[str, list[int]] = defaultdict(list)
        self.recent_after = 0
        self._recent_terms = 0

    def can_serve(self, head: Head) -> bool:
        return (
            self._first_change <= head.last_change <= self._head.last_change + changes.CHANGES_KEPT
        )

    def columns_at(self, db: Connection, head: Head) -> Columns:
        """The records as they are in the snapshot that `db` is reading, whose head this is."""
        self._catch_up(db, head)
        size = head.last_record + 1
        arrays = {name: array[:size] for name, array in self._arrays.items()}
        if head.last_change < self._head.last_change:  # a later reader has been here first
            numbers = np.flatnonzero(self._last_changed[:size] > head.last_change)
            arrays = self._reloaded(db, arrays, numbers.tolist())
        return Columns(*(arrays[column.name] for column in fields(Columns)))

    def allowed_rules(self, viewer: Viewer) -> Mask:
        """Whether the viewer may read each rule, by number. Rules never change, so this keeps."""
        allowed = self._allowed.get(viewer, np.zeros(1, np.bool_))
        if new := self._rules[len(allowed) - 1 :]:
            allowed = np.concatenate([allowed, [may_read(viewer, rule) for rule in new]])
            self._allowed[viewer] = allowed
        return allowed

    def _catch_up(self, db: Connection, head: Head) -> None:
        if head.last_rule > len(self._rules):
            found = db.execute(
                _NEW_RULES, {"workspace": self.workspace_id, "after": len(self._rules)}
            )
            self._rules += [decode_rule(definition) for definition in found.scalars()]
        if head.last_record > self._head.last_record:
            self._append(db, self._head.last_record + 1, head.last_record)
        if head.last_change > self._head.last_change:
            missed = changes.since(db, self.workspace_id, self._head.last_change)
            numbers = [change.record_id - self._base for change in missed]
            self._arrays = self._reloaded(db, self._arrays, numbers)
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
        for rows in db.execute(_NEW_ROWS, span).partitions(_ROWS_AT_ONCE):
            self._fill(self._arrays, rows)
        if first == 1 or last - self.recent_after > _RECENT_RECORDS:
            self._forget_recent(last)
            return
        recent = [(id_ - self._base, terms) for id_, terms in db.execute(_NEW_TERMS, span)]
        for number, terms in recent:
            if number > self.recent_after:
                for term in (held := terms.split()):
                    self.recent[term].append(number)
                self._recent_terms += len(held)
                if self._recent_terms > _RECENT_TERMS:
                    self._forget_recent(last)
        self._head = self._head._replace(last_record=last)

    def _forget_recent(self, last_record: int) -> None:
        self.recent.clear()
        self.recent_after, self._recent_terms = last_record, 0

    def _reloaded(
        self, db: Connection, arrays: dict[str, NDArray[Any]], numbers: list[int]
    ) -> dict[str, NDArray[Any]]:
        """The columns that can change are changed in a copy, as others are reading."""
        arrays = arrays | {name: arrays[name].copy() for name in _CHANGING}
        arrays["rule"][numbers] = 0
        ids = [self._base + number for number in numbers]
        self._fill(arrays, db.execute(_CHANGED_ROWS, {"ids": ids}).all())
        return arrays

    def _fill(self, arrays: dict[str, NDArray[Any]], rows: Sequence[Sequence[int]]) -> None:
        if rows:
            ids, *columns = zip(*rows, strict=True)
            numbers = np.array(ids) - self._base
            for array, values in zip(arrays.values(), columns, strict=True):
                array[numbers] = values
