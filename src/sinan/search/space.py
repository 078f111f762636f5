"""A loaded embedder: how records and queries become vectors, and how near they then are."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from sinan.inference.encoders import Encoder
from sinan.inference.failures import ModelError
from sinan.repository.index import MaskedIndex
from sinan.repository.models import Numbers
from sinan.repository.vector_cache import Packed, VectorCache, pack
from sinan.search.clipping import Clipper
from sinan.search.score_calibration import Calibration

_QUERY_VECTORS_KEPT = 1000
# A bland record is near to any chat. It loses this share of its nearness to the average record.
_BLANDNESS = 0.4


@dataclass(frozen=True, slots=True)
class Meaning:
    """How near a query is to each record that is visible and embedded."""

    #: Ascending, and never empty.
    numbers: Numbers
    #: See `Calibration.closeness`.
    closeness: NDArray[np.float64]
    #: What to rank by. Unlike closeness, it depends on the other visible records.
    standing: NDArray[np.float64]
    #: How many of the query's lines were compared beside the whole.
    lines: int
    #: Given a record's number, the closeness of each of its passages.
    by_passage: Callable[[int], NDArray[np.float64]]

    def closeness_of(self, numbers: Numbers) -> NDArray[np.float64]:
        """NaN for a record that has no vector yet."""
        return self._of(self.closeness, numbers)

    def standing_of(self, numbers: Numbers) -> NDArray[np.float64]:
        """NaN for a record that has no vector yet."""
        return self._of(self.standing, numbers)

    def _of(self, values: NDArray[np.float64], numbers: Numbers) -> NDArray[np.float64]:
        places = self.numbers.searchsorted(numbers)
        embedded = self.numbers.take(places, mode="clip") == numbers
        return np.where(embedded, values.take(places, mode="clip"), np.nan)


class Space:
    """Thread-safe."""

    def __init__(self, encoder: Encoder, calibration: Calibration, generation: str) -> None:
        self.encoder, self.calibration, self.generation = encoder, calibration, generation
        self.cache = VectorCache(generation, len(calibration.probe))
        self._clipper = Clipper(encoder.max_tokens)
        self._lock = threading.Lock()
        self._queries: LRUCache[tuple[int, bytes], Packed] = LRUCache(_QUERY_VECTORS_KEPT)

    def embed(self, text: str) -> bytes:
        """A record's vectors, one for each passage. Raises ModelError."""
        parts = self._clipper.passages(text)
        return self._packed(self.encoder.documents(parts)).tobytes() if parts else b""

    def compare(self, view: MaskedIndex, query: str) -> Meaning | None:
        """Raises ModelError."""
        rows, workspace_id = view.vectors(self.cache), view.reader.workspace_id
        if not (len(rows.places) and query.strip()):
            return None
        lines = self._clipper.lines(query)
        queries = self._query_vectors(workspace_id, [self._clipper.whole(query), *lines])

        def by_passage(number: int) -> NDArray[np.float64]:
            return self.calibration.closeness(rows.parts_of(number, queries[0]))

        if not lines:
            numbers, cosines = rows.scan(queries)
            closeness = self.calibration.closeness(cosines[0])
            return Meaning(numbers, closeness, closeness, 0, by_passage)
        numbers, cosines = rows.scan(np.vstack([rows.centre(), queries]))
        to_centre, to_whole, to_lines = cosines[0], cosines[1], cosines[2:]
        # One vector blurs a conversation. Its last turn is the one to be answered, though the
        # subject may have been named in any.
        closeness = self.calibration.closeness((to_whole + to_lines[0] + to_lines.max(axis=0)) / 3)
        bland = self.calibration.closeness(to_centre)
        standing = closeness - _BLANDNESS * (bland - bland.mean())
        return Meaning(numbers, closeness, standing, len(lines), by_passage)

    def _query_vectors(self, workspace_id: int, texts: list[str]) -> Packed:
        """One request may ask several times, and an agent's next one repeats most of the lines."""
        keys = [(workspace_id, sha256(text.encode(errors="replace")).digest()) for text in texts]
        with self._lock:
            known = {key: self._queries[key] for key in keys if key in self._queries}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            vectors = self._packed(self.encoder.queries(list(new.values())))
            known.update(zip(new, map(np.copy, vectors), strict=True))
            with self._lock:
                self._queries.update(known)
        return np.stack([known[key] for key in keys])

    def _packed(self, vectors: NDArray[np.float32]) -> Packed:
        if vectors.shape[-1] != len(self.calibration.probe):
            raise ModelError("its vectors have changed in size")
        return pack(vectors)
