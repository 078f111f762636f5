"""A natural language inference model: whether one text follows from another, or is ruled out."""

import hashlib
import json
import threading
from collections import OrderedDict
from dataclasses import dataclass

import regex

from sinan.inference.cache import ModelCache
from sinan.inference.failures import ModelError
from sinan.inference.pairs import PairClassifier

_LABELS = ("entailment", "neutral", "contradiction")
_REMEMBERED = 20_000
_HAN = regex.compile(r"\p{Han}")
# An English model answers Chinese too, confidently and at random. It fails one of these.
_CHINESE_EXAM = (
    ("张伟已经把烟戒了。", "张伟还在抽烟。", "contradiction"),
    ("刘洋从小在青岛长大。", "刘洋的童年是在青岛度过的。", "entailment"),
    ("日志满30天就会被清理。", "日志30天后删除。", "entailment"),
    ("供应商回绝了我们的报价。", "供应商接受了我们的报价。", "contradiction"),
)


@dataclass(frozen=True, slots=True)
class Odds:
    """What is left to 1 is for neither."""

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
            for premise, claim, label in _CHINESE_EXAM
        )
        self._known: OrderedDict[bytes, Odds | None] = OrderedDict()
        self._lock = threading.Lock()

    def weigh(self, premise: str, claim: str) -> Odds | None:
        """None if the model cannot read both to the end, where a denial may stand."""
        if not self._reads_chinese and _HAN.search(premise + claim):
            return None
        key = hashlib.sha256(json.dumps([premise, claim]).encode()).digest()
        with self._lock:
            if key in self._known:
                self._known.move_to_end(key)
                return self._known[key]
        odds = None
        if self._classifier.fits(premise, claim):
            shares = self._classifier.probabilities(premise, claim)
            odds = Odds(shares["entailment"], shares["contradiction"])
        with self._lock:
            self._known[key] = odds
            if len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return odds
