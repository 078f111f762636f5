"""Turns texts into vectors, with a model here or behind an OpenAI-compatible API."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

import httpx
import numpy as np
from numpy.typing import NDArray

from sinan.config import ModelSettings
from sinan.inference import waiting
from sinan.inference.cache import MAX_TOKENS, ModelCache, Task
from sinan.inference.endpoints import endpoint
from sinan.inference.failures import ModelError, RateLimited, TextRefused
from sinan.text import retry_after

Vectors = NDArray[np.float32]

# After a query's timeout, search goes on by keyword. Embedding in the background can wait longer.
_QUERY_SECONDS = 3
_DOCUMENT_SECONDS = 60
# A firewall answers 403 to a text that looks like an attack, and some servers 500 to a long one.
_TEXT_ERROR_STATUSES = (400, 403, 413, 422, 500)
_PAUSE_STATUSES = (429, 503)
_PAUSED = "its API asked for a pause, with Retry-After"
_TEXTS_A_REQUEST = 8  # some APIs take no more than ten
_MAX_RESPONSE_BYTES = 16 * 2**20
_NOT_EMBEDDINGS = "its API answered with something other than embeddings"


class Encoder(Protocol):
    """Thread-safe. A text's vector depends on that text alone. Its methods raise ModelError."""

    #: Vectors can be compared only if this is the same.
    identity: str
    max_tokens: int

    def query(self, text: str) -> Vectors: ...

    def queries(self, texts: Sequence[str]) -> Vectors:
        """A vector for each of at most eight parts of one query. An API gets one request."""

    def documents(self, texts: Sequence[str]) -> Vectors:
        """A vector for each text. Pass only the parts of one record: an API may batch them."""


def load_encoder(settings: ModelSettings, cache: ModelCache) -> Encoder:
    """Downloads and converts the model if need be. Raises ModelError."""
    return RemoteEncoder(settings) if settings.embedder_url else LocalEncoder(settings, cache)


class LocalEncoder:
    def __init__(self, settings: ModelSettings, cache: ModelCache) -> None:
        from sinan.inference.runtime import Runtime  # needs the models extra

        self._runtime = Runtime(cache.converted(settings.embedder, Task.EMBED), settings.threads)
        card = self._runtime.card
        query, document = settings.query_prefix, settings.document_prefix
        self._query_prefix = card.query_prompt if query is None else query
        self._document_prefix = card.document_prompt if document is None else document
        self.identity = f"{card.identity} {self._document_prefix}"
        self.max_tokens = card.max_tokens

    def query(self, text: str) -> Vectors:
        return self._runtime.run(self._query_prefix + text)

    def queries(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self.query(text) for text in texts])

    def documents(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self._runtime.run(self._document_prefix + text) for text in texts])


class RemoteEncoder:
    def __init__(self, settings: ModelSettings) -> None:
        key = settings.embedder_api_key
        self._url = endpoint(str(settings.embedder_url), "/embeddings")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            trust_env=False,  # private text goes to the configured address and through no proxy
        )
        self._model = settings.embedder
        self._query_prefix = settings.query_prefix or ""
        self._document_prefix = settings.document_prefix or ""
        self.identity = f"remote {self._model} {self._document_prefix}"
        self.max_tokens = MAX_TOKENS
        self._resume_at = 0.0

    def query(self, text: str) -> Vectors:
        vector: Vectors = self.queries([text])[0]
        return vector

    def queries(self, texts: Sequence[str]) -> Vectors:
        return self._ask([self._query_prefix + text for text in texts], _QUERY_SECONDS)

    def documents(self, texts: Sequence[str]) -> Vectors:
        texts = [self._document_prefix + text for text in texts]
        answers = [
            self._ask(texts[start : start + _TEXTS_A_REQUEST], _DOCUMENT_SECONDS)
            for start in range(0, len(texts), _TEXTS_A_REQUEST)
        ]
        if len({answer.shape[1] for answer in answers}) > 1:
            raise ModelError("its vectors have changed in size")
        return np.concatenate(answers)

    def _ask(self, texts: list[str], seconds: float) -> Vectors:
        """Posts on a thread, since HTTPX's timeouts bound neither the total time nor DNS."""
        if (left := self._resume_at - time.monotonic()) > 0:
            raise RateLimited(_PAUSED, left)
        waiting.require_allowed()
        answer: Future[bytes] = Future()

        def post() -> None:
            try:
                answer.set_result(self._post(texts, seconds))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=post, name="sinan-embeddings-api", daemon=True).start()
        try:
            return _vectors_in(answer.result(seconds), len(texts))
        except (TimeoutError, httpx.TimeoutException):
            raise ModelError(f"its API did not answer within {seconds} seconds") from None
        except httpx.HTTPError as error:
            raise ModelError(f"its API did not answer ({type(error).__name__})") from None

    def _post(self, texts: list[str], seconds: float) -> bytes:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        until, content = time.monotonic() + seconds, bytearray()
        with self._http.stream("POST", self._url, json=body, timeout=seconds) as answer:
            pause = retry_after.seconds_in(answer.headers.get("Retry-After"))
            if pause and answer.status_code in _PAUSE_STATUSES:
                self._resume_at = max(self._resume_at, time.monotonic() + pause)
                raise RateLimited(_PAUSED, pause)
            if not answer.is_success:  # its body may quote the text, so it is never passed on
                raise _refusal(answer)
            for chunk in answer.iter_bytes():
                content += chunk
                if time.monotonic() > until:
                    raise TimeoutError
                if len(content) > _MAX_RESPONSE_BYTES:
                    raise TextRefused(_NOT_EMBEDDINGS)
        return bytes(content)


def _refusal(answer: httpx.Response) -> ModelError:
    status, reason = answer.status_code, f"its API answered {answer.status_code}"
    if status in (401, 403):
        reason += ". Check models.embedder_api_key"
    elif status in (400, 404, 405) or answer.is_redirect:
        reason += ". Check models.embedder_url and models.embedder"
    return TextRefused(reason) if status in _TEXT_ERROR_STATUSES else ModelError(reason)


def _vectors_in(content: bytes, count: int) -> Vectors:
    """Parses an API's answer. A bad one is TextRefused: some models overflow on certain texts."""
    try:
        items = sorted(json.loads(content)["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], np.float32)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise TextRefused(_NOT_EMBEDDINGS) from None
    whole = vectors.ndim == 2 and len(vectors) == count and vectors.size > 0
    if not (whole and np.isfinite(vectors).all()):
        raise TextRefused(_NOT_EMBEDDINGS)
    return vectors
