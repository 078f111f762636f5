"""Turns texts into vectors, with a model here or behind an OpenAI-compatible API."""

from collections.abc import Sequence
from typing import Protocol

import httpx
import numpy as np
from numpy.typing import NDArray

from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache
from sinan.inference.card import MOST_TOKENS, Task
from sinan.inference.failures import ModelError, TextRefused

Vectors = NDArray[np.float32]

# A search goes on by keyword after the first; embedding in the background can wait longer.
_QUERY_SECONDS = 3
_DOCUMENT_SECONDS = 60
_ABOUT_THE_TEXT = (400, 413, 422, 500)  # some servers answer 500 to a text that is too long


class Encoder(Protocol):
    """Thread-safe. A text's vector depends on that text alone. Both methods raise ModelError."""

    #: Vectors can be compared only if this is the same.
    identity: str
    max_tokens: int

    def query(self, text: str) -> Vectors: ...

    def documents(self, texts: Sequence[str]) -> Vectors:
        """A row each. Pass only the parts of one record: an API may batch them."""


def load_encoder(settings: ModelSettings, cache: ModelCache) -> Encoder:
    """Downloads and converts the model if need be. Raises ModelError."""
    return RemoteEncoder(settings) if settings.embedder_url else LocalEncoder(settings, cache)


class LocalEncoder:
    def __init__(self, settings: ModelSettings, cache: ModelCache) -> None:
        from sinan.inference.runtime import Runtime  # needs the models extra

        self._runtime = Runtime(cache.converted(settings.embedder, Task.EMBED), settings.threads)
        card = self._runtime.card
        self._query_prefix = settings.query_prefix or card.query_prompt
        self._document_prefix = settings.document_prefix or card.document_prompt
        self.identity = f"{card.identity} {self._document_prefix}"
        self.max_tokens = card.max_tokens

    def query(self, text: str) -> Vectors:
        return self._runtime.run(self._query_prefix + text)

    def documents(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self._runtime.run(self._document_prefix + text) for text in texts])


class RemoteEncoder:
    def __init__(self, settings: ModelSettings) -> None:
        key = settings.embedder_api_key
        self._http = httpx.Client(
            base_url=str(settings.embedder_url),
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            trust_env=False,  # private text goes to the configured address and through no proxy
        )
        self._model = settings.embedder
        self._query_prefix = settings.query_prefix or ""
        self._document_prefix = settings.document_prefix or ""
        self.identity = f"remote {self._model} {self._document_prefix}"
        self.max_tokens = MOST_TOKENS

    def query(self, text: str) -> Vectors:
        vector: Vectors = self._ask([self._query_prefix + text], _QUERY_SECONDS)[0]
        return vector

    def documents(self, texts: Sequence[str]) -> Vectors:
        return self._ask([self._document_prefix + text for text in texts], _DOCUMENT_SECONDS)

    def _ask(self, texts: list[str], seconds: float) -> Vectors:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        try:
            answer = self._http.post("embeddings", json=body, timeout=seconds)
        except httpx.HTTPError as error:
            raise ModelError(f"its API did not answer ({type(error).__name__})") from None
        if not answer.is_success:  # its body may quote the text, so it is never passed on
            kind = TextRefused if answer.status_code in _ABOUT_THE_TEXT else ModelError
            raise kind(f"its API answered {answer.status_code}")
        try:
            items = sorted(answer.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            vectors = np.zeros(0, np.float32)
        whole = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not (whole and np.isfinite(vectors).all()):
            raise ModelError("its API answered with something other than embeddings")
        return vectors
