"""The entailment model as verify sees it. When it cannot answer, structure decides alone."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache, extra_installed, models_on
from sinan.inference.entailment import EntailmentModel, Odds
from sinan.inference.failures import ModelError
from sinan.search.embedder import State

log = logging.getLogger(__name__)

_RELOAD_SECONDS = 600.0  # another try may mean another download
_STOP_SECONDS = 2.0


class Entailer:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        #: Why it did not load, or gave no answer the last time. It holds no text of a user.
        self.problem: str | None = None
        self._model: EntailmentModel | None = None

    @property
    def ready(self) -> bool:
        return self._model is not None

    @property
    def state(self) -> State:
        if self.ready:
            return State.READY
        return State.FAILED if self.problem else State.LOADING

    def weigh(self, premise: str, claim: str) -> Odds | None:
        """One pair's failure changes nothing for another, as it may be hidden."""
        if self._model is None:
            return None
        try:
            odds = self._model.weigh(premise, claim)
        except ModelError as error:
            self._note(str(error))
            return None
        self.problem = None
        return odds

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Loads the model in the background."""
        stopping = threading.Event()
        thread = threading.Thread(
            target=self._load, args=[stopping], name="sinan-entailer", daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            await asyncio.to_thread(thread.join, _STOP_SECONDS)

    def _load(self, stopping: threading.Event) -> None:
        settings = self.settings
        cache = ModelCache(settings.cache_dir, stopping)
        while not stopping.is_set():
            try:
                self._model = EntailmentModel(cache, settings.entailer, settings.threads)
            except Exception as error:
                if not stopping.is_set():
                    self._note(str(error) if isinstance(error, ModelError) else repr(error))
                stopping.wait(_RELOAD_SECONDS)
            else:
                self.problem = None
                log.info("The entailment model %s is ready.", settings.entailer)
                return

    def _note(self, reason: str) -> None:
        problem = (
            f"The entailment model {self.settings.entailer} failed: {reason.rstrip('.')}. "
            "Verify goes by structure only."
        )
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def entailer_for(settings: ModelSettings) -> Entailer | None:
    """An embeddings API turns models on without the extra, and then there is none."""
    wanted = settings.entailment and models_on(settings) and extra_installed()
    return Entailer(settings) if wanted else None
