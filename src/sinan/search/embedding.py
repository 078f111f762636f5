"""The background job that loads the embedder, and embeds records after their commit.

What is left to do is read from the database, so the job goes on after a crash. Every process
loads the embedder for its queries, and one of them embeds the records. No write waits for it.
"""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.exc import DBAPIError

from sinan.inference.cache import ModelCache
from sinan.inference.encoders import Encoder, load_encoder
from sinan.inference.failures import ModelError, RateLimited, TextRefused
from sinan.repository import vectors
from sinan.repository.vectors import Span
from sinan.search import score_calibration
from sinan.search.embedder import Embedder
from sinan.search.score_calibration import Calibration
from sinan.search.space import Space
from sinan.store import changes
from sinan.store.database import Database

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
# Writes that follow one another closely are embedded together, and share one commit.
_GATHER_SECONDS = 0.02
# A workspace's turn ends after so many records or so long, so that a backlog holds up no other.
_TURN_RECORDS = 128
_TURN_SECONDS = 1.0
_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 30.0
_RELOAD_SECONDS = 600.0  # another try at a local model may mean another download
_STALL_SECONDS = 2.0
# For a record that fails while other texts are answered. It outlasts a rate limit's minute.
_PATIENCE_SECONDS = 300.0
_RECHECK_SECONDS = 60.0  # an API can be given another model at any time
_STOP_SECONDS = 2.0
# Any lower, and a request could wait long for the interpreter's lock while this thread held it.
_NICENESS = 5
_SAME_MODEL = 0.98


@asynccontextmanager
async def embedding(database: Database, embedder: Embedder | None) -> AsyncIterator[None]:
    if embedder is None:
        yield
        return
    worker = _Worker(database, embedder)
    thread = threading.Thread(target=worker.work, name="sinan-embedder", daemon=True)
    database.writer.listeners.append(embedder.wanted.set)
    thread.start()
    try:
        yield
    finally:
        worker.stopping.set()
        embedder.wanted.set()
        # An API that hangs must not hold up the shutdown.
        await asyncio.to_thread(thread.join, _STOP_SECONDS)


class _Worker:
    def __init__(self, database: Database, embedder: Embedder) -> None:
        self._database, self._embedder = database, embedder
        self._lease = database.lease("embedding")
        self._encoder: Encoder | None = None
        self._next_try: dict[int, float] = {}
        #: By workspace, the record that is failing, and since when.
        self._stuck: dict[int, tuple[int, float]] = {}
        self._checked = time.monotonic()
        self.stopping = threading.Event()

    def work(self) -> None:
        try:
            self._work()
        finally:
            self._lease.release()

    def _work(self) -> None:
        retry = _FIRST_RETRY_SECONDS
        while not self.stopping.is_set():
            try:
                busy = self._round(self._working_space())
            except Exception as error:
                if self.stopping.is_set():
                    return
                self._lease.release()  # another process may do better
                self._note(error)
                self._stuck.clear()  # an outage is no record's fault
                asked = error.seconds if isinstance(error, RateLimited) else 0
                self._rest(max(retry, asked) if self._encoder else _RELOAD_SECONDS)
                retry = min(2 * retry, _LAST_RETRY_SECONDS)
                continue
            retry = _FIRST_RETRY_SECONDS
            if not busy:
                self._embedder.wanted.wait(_POLL_SECONDS)
                self.stopping.wait(_GATHER_SECONDS)
                self._embedder.wanted.clear()

    def _note(self, error: Exception) -> None:
        if isinstance(error, ModelError):
            self._embedder.fail(error)
        else:
            log.error("Embedding failed, and will be tried again", exc_info=error)
            if self._embedder.space is None:
                self._embedder.fail(ModelError(f"{type(error).__name__}, which is in the log"))

    def _rest(self, seconds: float) -> None:
        """Erased vectors leave memory even while the model is failing."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            if self.stopping.wait(min(left, _POLL_SECONDS)):
                return
            if space := self._embedder.space:
                with suppress(DBAPIError), self._database.read() as db:
                    space.cache.forget_erased(db)

    def _working_space(self) -> Space:
        embedder, settings = self._embedder, self._embedder.settings
        if self._encoder is None:
            self._encoder = load_encoder(settings, ModelCache(settings.cache_dir, self.stopping))
            _lower_priority()  # only now, or the threads that serve queries would inherit it
        space, failed = embedder.space, embedder.failure
        if space is None or (self._take_check() and not _answers_as_before(space)):
            space = embedder.space = self._adopt(self._encoder)
        with self._database.read() as db:
            if vectors.present_generation(db) != space.generation:
                raise ModelError("another server has since given this store another embedder")
        if failed:  # a failure that a search has met since then has not been checked
            embedder.failure = None
        return space

    def _take_check(self) -> bool:
        """Whether a check is due. An API may charge for each, so an idle server makes none."""
        embedder, now = self._embedder, time.monotonic()
        routine = embedder.used and now > self._checked + _RECHECK_SECONDS
        if not (embedder.failure or embedder.doubted or routine):
            return False
        embedder.used = embedder.doubted = False
        self._checked = now
        return True

    def _adopt(self, encoder: Encoder) -> Space:
        measured = Calibration.of(encoder)
        generation, replaced = self._database.write(
            lambda db: vectors.adopt(
                db,
                encoder.identity,
                measured.probe.astype("<f4").tobytes(),
                lambda known: _alike(np.frombuffer(known, "<f4"), measured.probe),
            )
        )
        if replaced:
            self._embedder.replaced_another = True
            log.warning("The embedder has changed, so every record will be embedded again.")
        log.info("The embedder %s is ready.", self._embedder.settings.embedder)
        return Space(encoder, measured, generation)

    def _round(self, space: Space) -> bool:
        """Gives each workspace that is behind one turn. False if none was."""
        leading = self._lease.hold()
        with self._database.read() as db:
            space.cache.forget_erased(db)
            spans = vectors.behind(db, space.generation) if leading else []
        stalled, now = self._embedder.stalled, time.monotonic()
        for done_or_deleted in self._next_try.keys() - {span.workspace_id for span in spans}:
            del self._next_try[done_or_deleted]
            stalled.pop(done_or_deleted, None)
            self._stuck.pop(done_or_deleted, None)
        spans = [span for span in spans if self._next_try.get(span.workspace_id, now) <= now]
        for span in spans:
            if not self._lease.hold():  # a round over many workspaces could outlast it
                break
            try:
                self._turn(space, span)
            except ModelError as error:
                if not _answers_as_before(space):
                    raise ModelError("it has become another model") from None
                # The cause may be a hidden record, which must not change anyone's searches.
                stalled[span.workspace_id] = f"Embedding is held up: {error}."
                self._next_try[span.workspace_id] = time.monotonic() + _STALL_SECONDS
            else:
                stalled.pop(span.workspace_id, None)
                self._next_try.pop(span.workspace_id, None)
                self._stuck.pop(span.workspace_id, None)
        return bool(spans)

    def _turn(self, space: Space, span: Span) -> None:
        with self._database.read() as db:
            waiting = vectors.texts(db, span, _TURN_RECORDS)
        made: dict[int, bytes] = {}
        until = time.monotonic() + _TURN_SECONDS
        try:
            for id_, text in waiting:
                if self.stopping.is_set() or (made and time.monotonic() > until):
                    break
                made[id_] = self._parts(space, id_, text)
        finally:
            if made and not len(made) == len(waiting) < _TURN_RECORDS:
                span = span._replace(last=max(made) - changes.base_id(span.workspace_id))
            if made or not waiting:
                kept = {id_: parts for id_, parts in made.items() if parts}
                save = partial(vectors.save, generation=space.generation, span=span, made=kept)
                # As a chore, or a backlog would put off the scrubbing of erased text.
                self._database.submit(save, workspace=span.workspace_id, chore=True).result()

    def _parts(self, space: Space, id_: int, text: str) -> bytes:
        """Empty for a record that is given up, since all that follow it are waiting."""
        self._embedder.used = True
        try:
            return _embedded(space, text)
        except ModelError:
            workspace_id, now = changes.workspace_of(id_), time.monotonic()
            stuck = self._stuck.get(workspace_id)
            if stuck is None or stuck[0] != id_:
                stuck = self._stuck[workspace_id] = id_, now
            if now < stuck[1] + _PATIENCE_SECONDS or not _answers_as_before(space):
                raise
        log.warning("The embedder kept failing on a record, which will be found by keyword only.")
        return b""


def _embedded(space: Space, text: str) -> bytes:
    """Empty if the model takes other texts and twice refuses this one, which keeps its keywords."""
    for _ in range(2):
        with suppress(TextRefused):
            return space.embed(text)
        score_calibration.probe(space.encoder)
    log.warning("The embedder refused a record, which will be found by keyword only.")
    return b""


def _answers_as_before(space: Space) -> bool:
    return _alike(score_calibration.probe(space.encoder), space.calibration.probe)


def _alike(one: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    return one.shape == other.shape and bool(one @ other >= _SAME_MODEL)


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere it would apply to the whole process
        with suppress(OSError):
            os.nice(_NICENESS)
