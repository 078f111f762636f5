"""The embedder as searches see it. When it cannot answer, they go by keyword alone."""

import logging
import threading
from dataclasses import dataclass
from enum import StrEnum

from sinan.config import ModelSettings
from sinan.inference.cache import models_on
from sinan.inference.failures import ModelError, TextRefused
from sinan.repository import vectors
from sinan.repository.index import MaskedIndex
from sinan.repository.reader import Reader
from sinan.search.space import Meaning, Space

log = logging.getLogger(__name__)


class State(StrEnum):
    LOADING = "loading"
    READY = "ready"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Report:
    model: str
    state: State
    pending: int
    problem: str | None
    replaced_another: bool


class Embedder:
    """`search.embedding` loads it, and brings it back after a failure."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        #: None until it has loaded.
        self.space: Space | None = None
        #: Why it failed. It holds no text of a user.
        self.failure: str | None = None
        #: By workspace, why embedding has stopped there though the model answers.
        self.stalled: dict[int, str] = {}
        #: Whether it took the place of another, whose vectors are being replaced.
        self.replaced_another = False
        #: Whether it has been used, and whether it has refused a query, since it was last checked.
        self.used = self.doubted = False
        #: Set when there may be something for the worker to do.
        self.wanted = threading.Event()

    @property
    def state(self) -> State:
        if self.failure:
            return State.FAILED
        return State.READY if self.space else State.LOADING

    def compare(self, view: MaskedIndex, query: str) -> Meaning | None:
        space = self.space
        if space is None or self.failure:
            return None
        self.used = True
        try:
            return space.compare(view, query)
        except TextRefused:
            self.doubted = True
            return None
        except ModelError as error:
            self.fail(error)
            return None

    def report(self, reader: Reader) -> Report:
        """Its count includes private records, so it is for the workspace's manager."""
        db, caller = reader.db, reader.caller
        caller.require_manager("read the status")
        failure, space, state = self.failure, self.space, self.state
        generation = space.generation if space else vectors.present_generation(db)
        pending = vectors.pending(db, caller.workspace_id, generation or "")
        problem = self.stalled.get(caller.workspace_id)
        if failure:
            problem = f"{failure} Search is by keyword only."
        return Report(self.settings.embedder, state, pending, problem, self.replaced_another)

    def fail(self, error: ModelError) -> None:
        failure = f"The embedder {self.settings.embedder} failed: {str(error).rstrip('.')}."
        if failure != self.failure:
            log.warning("%s Search is by keyword only.", failure)
        self.failure = failure


def embedder_for(settings: ModelSettings) -> Embedder | None:
    return Embedder(settings) if models_on(settings) else None
