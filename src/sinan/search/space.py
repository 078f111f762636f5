"""A loaded embedder: how records and queries become vectors, and how near they then are."""

import hashlib
import threading
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import Connection

from sinan.inference.encoders import Encoder
from sinan.inference.failures import ModelError
from sinan.search.catalog import Mask
from sinan.search.gauge import Gauge
from sinan.search.vectors import Packed, VectorCache, pack
from sinan.store.changes import Head
from sinan.store.fulltext import Numbers
from sinan.text.documents import split
from sinan.text.tokens import count_tokens

# One vector blurs a long text, so each passage of about this many tokens gets its own.
_PART_TOKENS = 160
_QUERY_TOKENS = 300
_MOST_PARTS = 256
# A model's own tokenizer may count more tokens than ours.
_SAFE_SHARE = 0.7
_QUERIES_KEPT = 1000


@dataclass(frozen=True, slots=True)
class Meaning:
    """How near a query is to each record that is visible and embedded."""

    #: Ascending, and never empty.
    numbers: Numbers
    #: See `Gauge.closeness`.
    closeness: NDArray[np.float64]

    def of(self, numbers: Numbers) -> NDArray[np.float64]:
        """NaN for a record that has no vector yet."""
        places = self.numbers.searchsorted(numbers)
        embedded = self.numbers.take(places, mode="clip") == numbers
        return np.where(embedded, self.closeness.take(places, mode="clip"), np.nan)


class Space:
    """Thread-safe."""

    def __init__(self, encoder: Encoder, gauge: Gauge, generation: str) -> None:
        self.encoder, self.gauge, self.generation = encoder, gauge, generation
        self.cache = VectorCache(generation, len(gauge.probe))
        self._lock = threading.Lock()
        self._queries: LRUCache[tuple[int, bytes], Packed] = LRUCache(_QUERIES_KEPT)

    def embed(self, text: str) -> bytes:
        """A record's vectors, one for each passage. Raises ModelError."""
        length = self._length(text, _PART_TOKENS)
        parts = [part for part in split(text, length) if part.strip()][:_MOST_PARTS]
        return self._packed(self.encoder.documents(parts)).tobytes() if parts else b""

    def compare(
        self, db: Connection, workspace_id: int, head: Head, visible: Mask, query: str
    ) -> Meaning | None:
        """Raises ModelError."""
        rows = self.cache.rows(db, workspace_id, head).among(visible)
        if not (len(rows.places) and query.strip()):
            return None
        numbers, cosines = rows.scan(self._query(workspace_id, query))
        return Meaning(numbers, self.gauge.closeness(cosines))

    def _query(self, workspace_id: int, text: str) -> Packed:
        """One request may ask several times. Of a long query the model reads both ends."""
        key = workspace_id, hashlib.sha256(text.encode(errors="replace")).digest()
        with self._lock:
            known = self._queries.get(key)
        if known is None:
            if len(text) > (length := self._length(text, _QUERY_TOKENS)):
                text = f"{text[: length // 3]} … {text[length // 3 - length :]}"
            known = self._packed(self.encoder.query(text))
            with self._lock:
                self._queries[key] = known
        return known

    def _length(self, text: str, tokens: int) -> int:
        """How many of this text's characters make so many tokens, or as many as the model reads."""
        most = min(tokens, _SAFE_SHARE * self.encoder.max_tokens)
        return max(int(len(text) * most / max(count_tokens(text), 1)), 1)

    def _packed(self, vectors: NDArray[np.float32]) -> Packed:
        if vectors.shape[-1] != len(self.gauge.probe):
            raise ModelError("its vectors have changed in size")
        return pack(vectors)
