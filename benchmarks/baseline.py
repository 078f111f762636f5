"""Plain BM25 over a message's text: stems, stop words and Chinese character pairs, no more."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

import Stemmer

from benchmarks.cases import Message
from sinan.text.lexicon import STOP_WORDS

_K1, _B = 1.2, 0.75
_STEMMER = Stemmer.Stemmer("english")


def english_terms(text: str) -> list[str]:
    words = [word for word in re.findall(r"[a-z0-9]+", text.lower()) if word not in STOP_WORDS]
    runs = re.findall(r"[\u4e00-\u9fff]+", text)
    return [*_STEMMER.stemWords(words), *(a + b for run in runs for a, b in pairwise(run))]


class Baseline:
    def __init__(
        self, messages: Sequence[Message], terms_of: Callable[[str], list[str]] = english_terms
    ) -> None:
        self._terms_of = terms_of
        self._lengths: dict[str, int] = {}
        self._postings: dict[str, dict[str, int]] = defaultdict(dict)
        for message in messages:
            terms = terms_of(message.text)
            self._lengths[message.id] = len(terms)
            for term, count in Counter(terms).items():
                self._postings[term][message.id] = count
        self._mean_length = sum(self._lengths.values()) / len(messages)

    def search(self, query: str, limit: int) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        for term in dict.fromkeys(self._terms_of(query)):
            holders = self._postings[term]
            rarity = math.log(1 + (len(self._lengths) - len(holders) + 0.5) / (len(holders) + 0.5))
            for id_, count in holders.items():
                length = self._lengths[id_] / self._mean_length
                scores[id_] += rarity * count / (count + _K1 * (1 - _B + _B * length))
        return sorted(scores, key=lambda id_: -scores[id_])[:limit]
