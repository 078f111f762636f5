"""Natural language inference: whether one text follows from another, or contradicts it."""

import hashlib
import json
import threading
from dataclasses import dataclass

import numpy as np
import regex
from cachetools import LRUCache

from sinan.inference.cache import ModelCache, Task
from sinan.inference.failures import ModelError


class PairClassifier:
    """A cross-encoder, which reads two texts together. Thread-safe, and pairs are independent."""

    def __init__(self, cache: ModelCache, model: str, threads: int = 1) -> None:
        """Downloads and converts the model if need be. Raises ModelError."""
        from sinan.inference.runtime import Runtime  # needs the models extra

        self._runtime = Runtime(cache.converted(model, Task.CLASSIFY), threads)
        #: In lower case, such as `entailment`. A reranker has only one.
        self.labels = self._runtime.card.labels

    def fits(self, first: str, second: str) -> bool:
        """Whether the model reads both to the end. If not, it loses the end of the longer."""
        return self._runtime.count_tokens(first, second) < self._runtime.card.max_tokens

    def probabilities(self, first: str, second: str) -> dict[str, float]:
        """The probability of each label. For entailment, the premise comes first."""
        logits = self._runtime.run(first, second).astype(np.float64)
        rivals = logits if len(logits) > 1 else np.append(logits, 0.0)
        shares = np.exp(logits - np.logaddexp.reduce(rivals))
        return dict(zip(self.labels, shares.tolist(), strict=True))


_LABELS = ("entailment", "neutral", "contradiction")
_CACHED_PAIRS = 20_000
_HAN = regex.compile(r"\p{Han}")
# An English model answers Chinese too, confidently and at random. It fails one of these.
_CHINESE_TEST_PAIRS = (
    ("张伟已经把烟戒了。", "张伟还在抽烟。", "contradiction"),
    ("刘洋从小在青岛长大。", "刘洋的童年是在青岛度过的。", "entailment"),
    ("日志满30天就会被清理。", "日志30天后删除。", "entailment"),
    ("供应商回绝了我们的报价。", "供应商接受了我们的报价。", "contradiction"),
)


@dataclass(frozen=True, slots=True)
class Odds:
    """The probabilities of entailment and of contradiction. The remainder is neutral."""

    follows: float
    ruled_out: float


class EntailmentModel:
    """Thread-safe. Each result depends on its own pair alone, and no text is kept."""

    def __init__(self, cache: ModelCache, model: str, threads: int = 1) -> None:
        """Downloads and converts the model if need be. Raises ModelError."""
        self._classifier = PairClassifier(cache, model, threads)
        if sorted(self._classifier.labels) != sorted(_LABELS):
            found = ", ".join(self._classifier.labels[:5])
            raise ModelError(f"its labels must be {', '.join(_LABELS)}, and are {found}")
        self._reads_chinese = all(
            self._classifier.probabilities(premise, claim)[label] > 0.5
            for premise, claim, label in _CHINESE_TEST_PAIRS
        )
        self._known: LRUCache[bytes, Odds | None] = LRUCache(_CACHED_PAIRS)
        self._lock = threading.Lock()

    def weigh(self, premise: str, claim: str) -> Odds | None:
        """None if the model cannot read the language, or to the end, where a denial may stand."""
        if not self._reads_chinese and _HAN.search(premise + claim):
            return None
        key = hashlib.sha256(json.dumps([premise, claim]).encode()).digest()
        with self._lock:
            if key in self._known:
                return self._known[key]
        odds = None
        if self._classifier.fits(premise, claim):
            shares = self._classifier.probabilities(premise, claim)
            odds = Odds(shares["entailment"], shares["contradiction"])
        with self._lock:
            self._known[key] = odds
        return odds
