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
from sinan.claims import Finding, Pair, Relation
from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache, extra_installed, models_on
from sinan.inference.entailment import EntailmentModel, Odds
from sinan.inference.failures import ModelError
from sinan.search.embedder import State

log = logging.getLogger(__name__)

_RELOAD_SECONDS = 600.0  # another try may mean another download
_STOP_SECONDS = 2.0


MOST_PAIRS = 8  # for one claim

# The model is often sure, and wrong, about a memory that has few of the claim's terms.
_LEAST_SHARE, _LEAST_SHARE_TO_DENY = 0.3, 0.25
# A likely inference scores almost as high as a rewording does. So it takes less where chance is
# unlikely: the claim shares a figure or a denial with the memory, or the memory is a correction.
_YES, _YES_IF_CORROBORATED, _YES_WITH_A_FIGURE = 0.92, 0.8, 0.6
_YES_IF_GUESSABLE, _YES_IF_GUESSABLE_WITH_A_FIGURE = 0.98, 0.85
# A correction that is told what it is about says yes too readily.
_NO_BEFORE, _SHARE_OF_BOTH, _YES_OF_BOTH = 0.8, 0.8, 0.95
# It takes a second fact for a denial of the first, unless it is very sure or the words clash.
_NO = 0.98
_NO_IF_CLASHING = 0.85
_NO_AGAINST_SUPPORT = 0.99
_LIKELY = 0.5

_CONFIRMED = Finding(Relation.SUPPORTS, "the entailment model finds it said in other words")
_ONCE_SAID = Finding(Relation.SUPPORTS, "the entailment model finds that it probably said this")
_REFUTED = Finding(Relation.CONTRADICTS, "the entailment model finds that the record rules it out")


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

    Its methods take a memory's text, and give None to leave the structure's finding as it is.
    """

    def __init__(self, entailer: Entailer, claim: str, memories: Sequence[str]) -> None:
        """`memories` are all that were found for the claim. They show if a surname is shared."""
        self._entailer, self._claim, self._memories = entailer, claims.plain(claim), memories
        self._pairs: dict[tuple[str, str], tuple[Pair, str | None]] = {}
        self._odds: dict[str, Odds | None] = {}

    def share(self, stored: str) -> float:
        """How many of the claim's terms the memory has, from 0 to 1."""
        return self._pair(stored).share

    def confirms(self, stored: str, replaced: str | None = None) -> Finding | None:
        """A correction often leaves out what it is about, so `replaced` may supply that."""
        alone = self._pair(stored)
        if not replaced:
            sure = self._follows(alone, alone)
        elif self._said(before := self._pair(replaced)):
            # "We left Jira" is easily taken to say that we use it, but less surely than before.
            sure = before.share <= alone.share and self._follows(alone, alone)
            sure = sure and self._weigh(alone).follows >= self._weigh(before).follows
        else:
            both = self._pair(stored, replaced)
            allowed = [pair for pair in (both, alone) if self._may_confirm(pair)]
            sure = any(self._follows(alone, pair) for pair in allowed)
            if allowed and not sure and self._weigh(before).ruled_out >= _NO_BEFORE:
                # The claim was false before, so it is about what has changed.
                sure = self._weigh(alone).follows >= _YES
                if not sure and both in allowed and both.share >= _SHARE_OF_BOTH:
                    sure = self._weigh(both).follows >= _YES_OF_BOTH
        return self._noted(_CONFIRMED, stored) if sure else None

    def _may_confirm(self, pair: Pair) -> bool:
        return pair.share >= _LEAST_SHARE and pair.may_confirm

    def _follows(self, read: Pair, guarded: Pair) -> bool:
        """Whether the guards pass one pair, and the model is sure enough of the other."""
        if not self._may_confirm(guarded):
            return False
        if guarded.has_a_figure:
            needed = _YES_IF_GUESSABLE_WITH_A_FIGURE if guarded.guessable else _YES_WITH_A_FIGURE
        else:
            needed = _YES_IF_CORROBORATED if guarded.corroborated else _YES
            needed = _YES_IF_GUESSABLE if guarded.guessable else needed
        return self._weigh(read).follows >= needed

    def once_said(self, outdated: str, current: str | None = None) -> Finding | None:
        """Whether a memory that no longer holds had the claim. That is never a yes, so it takes
        less: it is enough that only the outdated one has the claim's values, or all its words."""
        pair = self._pair(outdated)
        if self._said(pair):
            return _ONCE_SAID
        if not (current and pair.has_the_values and pair.share > _LIKELY):
            return None
        now = self._pair(current)
        lost = not now.has_the_values or pair.share == 1 > now.share
        probable = lost and self._weigh(pair).ruled_out < _LIKELY
        return _ONCE_SAID if probable and not self.leans_to_yes(current) else None

    def denies(self, stored: str, *, against_support: bool = False) -> Finding | None:
        pair = self._pair(stored)
        if not (pair.may_deny and pair.share >= _LEAST_SHARE_TO_DENY):
            return None
        least = _NO_IF_CLASHING if pair.clashes else _NO
        least = _NO_AGAINST_SUPPORT if against_support else least
        return self._noted(_REFUTED, stored) if self._weigh(pair).ruled_out >= least else None

    def leans_to_yes(self, stored: str) -> bool:
        """Whether the claim probably follows, though that is not sure enough to confirm it."""
        pair = self._pair(stored)
        return (
            pair.share > 0 and not pair.has_another_figure and self._weigh(pair).follows > _LIKELY
        )

    def _said(self, pair: Pair) -> bool:
        near = pair.share > 0 and pair.has_the_values
        return near and self._weigh(pair).follows > _LIKELY

    def _pair(self, stored: str, replaced: str = "") -> Pair:
        if (stored, replaced) not in self._pairs:
            text = claims.plain(stored)
            name = claims.full_name(text, self._claim, self._memories)
            text = claims.with_name(text, name) if name else text
            self._pairs[stored, replaced] = Pair(text, self._claim, replaced), name
        return self._pairs[stored, replaced][0]

    def _noted(self, finding: Finding, stored: str) -> Finding:
        name = self._pairs[stored, ""][1]
        if name is None:
            return finding
        return replace(finding, note=f"{finding.note}, if its surname means {name}")

    def _weigh(self, pair: Pair) -> Odds:
        if pair.premise not in self._odds and len(self._odds) < MOST_PAIRS:
            self._odds[pair.premise] = self._entailer.weigh(pair.premise, pair.hypothesis)
        return self._odds.get(pair.premise) or Odds(follows=0, ruled_out=0)
