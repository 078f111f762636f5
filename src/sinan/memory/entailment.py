"""The entailment model, what verify asks it, and how sure it must be.

When it cannot answer, structure decides alone.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from sinan import claims
from sinan.claims import Finding, Overlap, Referral, Relation
from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache, extra_installed, models_on
from sinan.inference.entailment import EntailmentModel, Odds
from sinan.inference.failures import ModelError
from sinan.search.embedder import State

log = logging.getLogger(__name__)

_RELOAD_SECONDS = 600.0  # another try may mean another download
_STOP_SECONDS = 2.0


MOST_MEMORIES = 4  # for one claim

# A likely inference scores almost as high as a rewording does, but seldom both ways.
_YES = {Overlap.WHOLE: 0.9, Overlap.DETAIL: 0.98, Overlap.RIVAL: 0.99, Overlap.SLIGHT: 0.99}
_YES_BOTH_WAYS = 0.95
# A model takes a second fact for a denial of the first, unless it is very sure or the two meet.
_NO = {Overlap.WHOLE: 0.95, Overlap.DETAIL: 0.8, Overlap.RIVAL: 0.8, Overlap.SLIGHT: 0.95}
_NO_AGAINST_SUPPORT = 0.99
_DOUBTED = 0.5

_CONFIRMED = Finding(Relation.SUPPORTS, "the entailment model finds it said in other words")
_REFUTED = Finding(Relation.CONTRADICTS, "the entailment model finds that the record rules it out")
_VETOED = Finding(Relation.RELATED, "the entailment model finds that the verb differs", loose=True)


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


class ModelCheck:
    """Puts to the model what structure left open about one claim.

    Its methods give None to leave the structure's finding as it is.
    """

    def __init__(self, entailer: Entailer, claim: str, memories: Sequence[str]) -> None:
        """`memories` are all that were found for the claim. They show if a surname is shared."""
        self._entailer, self._claim, self._memories = entailer, claims.plain(claim), memories
        self._left = MOST_MEMORIES

    def settle(self, stored: str, wanted: Referral) -> Finding | None:
        """For a memory that structure left open. If another supports, only NO is wanted."""
        if not self._left:
            return None
        stored = claims.plain(stored)
        name = claims.full_name(stored, self._claim, self._memories)
        finding = self._judge(claims.with_name(stored, name) if name else stored, wanted)
        if finding and name:
            return replace(finding, note=f"{finding.note}, if its surname means {name}")
        return finding

    def veto(self, stored: str, support: Finding) -> Finding | None:
        if not self._left or not support.loose:
            return None
        self._left -= 1
        odds = self._entailer.weigh(claims.plain(stored), self._claim)
        return _VETOED if odds and odds.follows < _DOUBTED else None

    def _judge(self, stored: str, wanted: Referral) -> Finding | None:
        if not (allowed := wanted & claims.referral(stored, self._claim)):
            return None
        self._left -= 1
        odds = self._entailer.weigh(stored, self._claim)
        if odds is None:
            return None
        overlap = claims.overlap(stored, self._claim)
        if Referral.YES in allowed and self._is_said(stored, odds.follows, overlap):
            return _CONFIRMED
        least = _NO_AGAINST_SUPPORT if wanted is Referral.NO else _NO[overlap]
        return _REFUTED if Referral.NO in allowed and odds.ruled_out >= least else None

    def _is_said(self, stored: str, follows: float, overlap: Overlap) -> bool:
        if follows >= _YES[overlap]:
            return True
        back = self._entailer.weigh(self._claim, stored) if follows >= _YES_BOTH_WAYS else None
        return back is not None and back.follows >= _YES_BOTH_WAYS
