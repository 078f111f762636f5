"""Workspaces' vectors in memory: a bounded cache that catches up, and an exact scan of it."""

import threading
from dataclasses import dataclass, field

import numpy as np
import simsimd
from cachetools import Cache, LRUCache
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from sinan.repository import vectors
from sinan.repository.models import Mask, Numbers
from sinan.repository.vectors import Span
from sinan.store import changes
from sinan.store.changes import Head
from sinan.store.columns import among
from sinan.store.tables import workspaces

Packed = NDArray[np.int8]
Cosines = NDArray[np.float32]

_BYTES = 2**30
_BYTES_AROUND_MATRIX = 2000
# Below this share of the rows, copying the wanted ones out is quicker than scanning them all.
_SPARSE = 0.3
_ROWS_AVERAGED = 256


@dataclass(frozen=True, slots=True)
class Rows:
    """A row for each part of each record, in the order of their numbers."""

    numbers: Numbers
    packed: Packed
    #: One over each row's length, or 0 once it is erased.
    scales: NDArray[np.float32]

    def among(self, wanted: Mask) -> "Selection":
        return Selection(self, np.flatnonzero(wanted.take(self.numbers) & (self.scales > 0)))

    def __getitem__(self, span: slice) -> "Rows":
        return Rows(self.numbers[span], self.packed[span], self.scales[span])


@dataclass(frozen=True, slots=True)
class Selection:
    rows: Rows
    places: NDArray[np.intp]

    def centre(self) -> Packed:
        """The mean direction of its own rows, from an even sample. It must have some."""
        count = min(len(self.places), _ROWS_AVERAGED)
        sample = self.places.take(np.arange(count) * len(self.places) // count)
        return pack((self.rows.packed[sample] * self.rows.scales[sample, None]).mean(axis=0))

    def scan(self, queries: Packed) -> tuple[Numbers, Cosines]:
        """Its records, ascending, and a row for each query: the cosine of each one's best part.

        The products are whole numbers, so no result depends on which other rows there are.
        """
        rows, places = self.rows, self.places
        if len(places) < _SPARSE * len(rows.numbers):
            products = _products(queries, rows.packed.take(places, axis=0))
        else:
            products = _products(queries, rows.packed).take(places, axis=1)
        cosines = products * rows.scales.take(places) * _scales(queries)[:, None]
        numbers = rows.numbers.take(places)
        further = numbers[1:] == numbers[:-1]
        if not further.any():
            return numbers, cosines
        starts = np.flatnonzero(np.concatenate([[True], ~further]))
        return numbers.take(starts), np.maximum.reduceat(cosines, starts, axis=1)

    def parts_of(self, number: int, query: Packed) -> Cosines:
        """The cosine of each part of one record, if it is among these."""
        span = self.rows.numbers.searchsorted(np.array([number, number + 1], np.int32))
        first, end = self.places.searchsorted(span)
        places = self.places[first:end]
        products = self.rows.packed[places].astype(np.int32) @ query.astype(np.int32)
        cosines: Cosines = products.astype(np.float32) * self.rows.scales[places]
        return cosines * _scales(query[None])


@dataclass
class _Matrix:
    """One workspace's rows, with room to grow. Readers share the arrays."""

    workspace_id: int
    room: Rows
    last_change: int
    size: int = 0
    last_record: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def extend(self, db: Connection, last: int) -> None:
        base, width = changes.base_id(self.workspace_id), self.room.packed.shape[1]
        for found in vectors.load(db, Span(self.workspace_id, self.last_record, last)):
            ids, blobs = zip(*found, strict=True)
            numbers = np.repeat(np.array(ids) - base, [len(blob) // width for blob in blobs])
            end = self.size + len(numbers)
            if end > len(self.room.numbers):
                expected = end + last - int(numbers[-1])
                self._grow(expected + expected // 4)
            new = self.room[self.size : end]
            new.numbers[:] = numbers
            new.packed[:] = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, width)
            new.scales[:] = _scales(new.packed)
            self.size, self.last_record = end, int(numbers[-1])
        self.last_record = last

    def forget_erased(self, db: Connection, head: Head) -> None:
        held, base = self.room[: self.size], changes.base_id(self.workspace_id)
        if head.last_change > self.last_change + changes.CHANGES_KEPT:
            ids = (np.unique(held.numbers).astype(np.int64) + base).tolist()
        else:
            ids = [c.record_id for c in changes.since(db, self.workspace_id, self.last_change)]
        if erased := set(ids) - vectors.surviving(db, ids):
            places = np.flatnonzero(np.isin(held.numbers, [id_ - base for id_ in erased]))
            held.scales[places] = held.packed[places] = 0
        self.last_change = head.last_change

    def _grow(self, capacity: int) -> None:
        old, self.room = self.room[: self.size], _empty(capacity, self.room.packed.shape[1])
        new = self.room[: self.size]
        new.numbers[:], new.packed[:], new.scales[:] = old.numbers, old.packed, old.scales


class VectorCache:
    """Of one generation. Its rows include hidden records: scan them only through a mask."""

    def __init__(self, generation: str, width: int) -> None:
        self.generation, self._width = generation, width
        self._lock = threading.Lock()
        self._matrices: LRUCache[int, _Matrix] = LRUCache(
            _BYTES, lambda matrix: min(matrix.room.packed.nbytes + _BYTES_AROUND_MATRIX, _BYTES)
        )

    def rows(self, db: Connection, workspace_id: int, head: Head) -> Rows:
        """For the snapshot that `db` is reading, whose head this is."""
        with self._lock:
            matrix = self._matrices.get(workspace_id)
            if matrix is None:
                matrix = _Matrix(workspace_id, _empty(0, self._width), head.last_change)
                self._matrices[workspace_id] = matrix
        with matrix.lock:
            room = matrix.room
            if head.last_change > matrix.last_change:
                matrix.forget_erased(db, head)
            # An older snapshot could bring back what a later one has seen erased.
            if head.last_change == matrix.last_change and head.last_record > matrix.last_record:
                last = vectors.progress(db, workspace_id, self.generation)
                if last > matrix.last_record:
                    matrix.extend(db, last)
            held = matrix.room[: matrix.size]
        if matrix.room is not room:
            with self._lock:
                self._matrices[workspace_id] = matrix  # to be weighed again
        return held[: held.numbers.searchsorted(np.int32(head.last_record), side="right")]

    def forget_erased(self, db: Connection) -> None:
        """For workspaces that nobody is searching, and those that are gone."""
        with self._lock:
            # Through the base class, so that this does not count as use.
            held = {id_: Cache.__getitem__(self._matrices, id_) for id_ in self._matrices}
        if not held:
            return
        latest = select(workspaces.c.id, workspaces.c.last_change)
        for id_, last_change in db.execute(latest.where(among(workspaces.c.id, held))).all():
            matrix = held.pop(id_)
            with matrix.lock:
                if last_change > matrix.last_change:
                    matrix.forget_erased(db, changes.head(db, id_))
        with self._lock:
            for id_ in held:
                self._matrices.pop(id_, None)


def pack(floats: NDArray[np.float32]) -> Packed:
    """Each row's direction, in whole numbers."""
    peaks = np.abs(floats).max(axis=-1, keepdims=True).clip(1e-12)
    packed: Packed = np.rint(floats / peaks * 127).astype(np.int8)
    return packed


def _empty(capacity: int, width: int) -> Rows:
    return Rows(
        np.zeros(capacity, np.int32),
        np.zeros((capacity, width), np.int8),
        np.zeros(capacity, np.float32),
    )


def _products(queries: Packed, rows: Packed) -> Cosines:
    return np.asarray(simsimd.cdist(rows, queries, "dot")).T.astype(np.float32, order="C")


def _scales(rows: Packed) -> NDArray[np.float32]:
    squares = np.einsum("ij,ij->i", rows, rows, dtype=np.int32)
    scales: NDArray[np.float32] = ((squares > 0) / np.sqrt(squares.clip(1))).astype(np.float32)
    return scales
