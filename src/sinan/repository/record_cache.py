"""Records as they were last loaded, kept for as long as the change log does not name them.

So whatever changes a record's row, its memory's row or its links must call `changes.log`. If that
were ever forgotten, `confirm` would still keep an erased or narrowed record from being served.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from sqlalchemy import Connection

from sinan.access.read_policy import Viewer
from sinan.repository import rows
from sinan.repository.catalog import Catalog
from sinan.repository.models import Memory, Record
from sinan.repository.rows import Linked
from sinan.store.changes import Head, base_id, workspace_of
from sinan.text.caching import Cache

_BYTES = 64 * 2**20
_BYTES_AROUND_A_RECORD = 1500

T = TypeVar("T", Record, Linked)


def _size(kept: Record | Linked) -> int:
    """Roughly, and rather too much."""
    record = kept.memory.record if isinstance(kept, Linked) else kept
    characters = len(record.text) + len(str((record.metadata, record.entities)))
    if isinstance(kept, Linked):
        characters += len(str(kept.memory.stated)) + 100 * len(kept.links)
    rule_size = sum(len(g.peers) + len(g.groups) for g in (record.rule.grant, *record.rule.limits))
    return _BYTES_AROUND_A_RECORD + 3 * characters + 100 * rule_size


class RecordCache(Cache[int, tuple[int, Any]]):
    """By id, and negated for a memory: the last change that it was loaded after, and itself."""

    def __init__(self) -> None:
        super().__init__(_BYTES)


class CachedRows(rows.Rows):
    """Those of one committed snapshot."""

    def __init__(self, cache: RecordCache, db: Connection, catalog: Catalog, head: Head) -> None:
        super().__init__(db)
        self._cache, self._catalog, self._head = cache, catalog, head
        self._base = base_id(catalog.workspace_id)
        self._records: dict[int, Record] = {}
        self._memories: dict[int, Linked] = {}
        #: By viewer. None for a record that is no memory, or is hidden.
        self._as_seen: dict[bytes, dict[int, Memory | None]] = {}
        #: The rule's number for each record that came from the cache.
        self._unconfirmed: dict[int, int] = {}

    def records(self, ids: Collection[int]) -> dict[int, Record]:
        return self._load(ids, self._records, 1, super().records)

    def memories(self, ids: Collection[int]) -> dict[int, Linked]:
        return self._load(ids, self._memories, -1, super().memories)

    def memories_for(self, viewer: Viewer, ids: Iterable[int]) -> list[Memory]:
        ids, seen = list(ids), self._as_seen.setdefault(viewer.digest, {})
        if new := [id_ for id_ in ids if id_ not in seen]:
            found = super().memories_for(viewer, new)
            seen |= dict.fromkeys(new) | {memory.record.id: memory for memory in found}
        return [memory for id_ in ids if (memory := seen[id_])]

    def confirm(self) -> None:
        given, self._unconfirmed = self._unconfirmed, {}
        if given and (stored := rows.rule_numbers(self.db, given)) != given:
            self._cache.clear()
            stale = [id_ for id_ in given if stored.get(id_) != given[id_]]
            raise RuntimeError(f"Records {stale} changed with no entry in the change log.")

    def _load(
        self,
        ids: Collection[int],
        loaded: dict[int, T],
        sign: int,
        load: Callable[[Collection[int]], dict[int, T]],
    ) -> dict[int, T]:
        if new := [id_ for id_ in ids if id_ not in loaded]:
            cache, head, missing = self._cache, self._head, []
            for id_ in new:
                entry = cache.get(sign * id_)
                if entry and self._catalog.is_unchanged(id_ - self._base, entry[0], head):
                    loaded[id_] = entry[1]
                    record = entry[1] if sign > 0 else entry[1].memory.record
                    self._unconfirmed[id_] = record.rule_number
                else:
                    missing.append(id_)
            if missing and (fresh := load(missing)):
                loaded |= fresh
                for id_, each in fresh.items():
                    if workspace_of(id_) == self._catalog.workspace_id:
                        cache.put(sign * id_, (head.last_change, each), _size(each))
        return {id_: loaded[id_] for id_ in ids if id_ in loaded}
