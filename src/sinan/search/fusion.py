"""What a record's meaning adds to the score of its words.

The two are added, and the signals of speaker, date and kind then weigh the sum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sinan.repository.models import Mask, Numbers
from sinan.search import bm25
from sinan.search.bm25 import Scores
from sinan.search.query import Query, Wording, without_speaker
from sinan.search.space import Meaning
from sinan.search.view import View

#: The closeness from which a record is relevant though it shares no word with the query.
NEAR = 0.6

_WEIGHT = 0.6  # what the nearest record gains, as a share of the best score for words
# Each further line of a conversation brings words that match by chance, so meaning counts for more.
_WEIGHT_A_LINE = 0.2
_MOST_WEIGHT = 1.4
# Where words match poorly, it is a share of this much for each of the topic's first two words.
_LEAST_A_WORD = 3.0
_WORDS_COUNTED = 2
_TERMS_COVERED = 16
_STEEPNESS = 6
# In a store of three records, the mean closeness is not yet known to be the usual one.
_UNSEEN_RECORDS = 5


@dataclass(frozen=True)
class Fusion:
    view: View
    wording: Wording
    meaning: Meaning

    @classmethod
    def of(cls, view: View, query: Query, wording: Wording) -> Self | None:
        """None without a model, and for a query that asks only of a speaker or a time."""
        meaning = view.meaning(without_speaker(query)) if wording.has_topic else None
        return cls(view, wording, meaning) if meaning else None

    def nearest(self, count: int, within: Mask | None) -> Numbers:
        numbers, standing = self.meaning.numbers, self.meaning.standing
        if within is not None:
            standing = standing * within.take(numbers)
        return numbers.take(bm25.best(standing, count, numbers))

    def near(self, numbers: Numbers) -> Mask:
        return self.meaning.closeness_of(numbers) >= NEAR

    def lead(self, numbers: Numbers) -> Scores:
        """From 0 for a record as near as most to 1 for the nearest, and 0 if it has no vector."""
        return self._lead(self.meaning.standing_of(numbers))

    def lead_by_passage(self, number: int) -> Scores:
        return self._lead(self.meaning.by_passage(number))

    def _lead(self, standing: Scores) -> Scores:
        usual, top = self._usual_and_top
        above = np.nan_to_num(standing - usual).clip(0)
        lead: Scores = np.square(above / max(top - usual, 1e-9))
        return lead

    def assumed(self, numbers: Numbers) -> Scores:
        """The lead that each record is given for its words alone.

        A model finds a question nearer to itself than to its answer, and cannot tell which of two
        statements is the later. So it does not choose among records that hold the whole topic.
        A record with no vector yet is taken to be as near as its words suggest.
        """
        weights = self.wording.weights
        topic = sorted(self.wording.topic, key=lambda term: (-weights[term], term))
        held, total = np.zeros(len(numbers)), 0.0
        for term in topic[:_TERMS_COVERED]:
            held += weights[term] * self.view.holds(term, numbers)
            total += weights[term]
        share = held / (total or 1.0)
        return np.where(np.isnan(self.meaning.closeness_of(numbers)), share, share**_STEEPNESS)

    def worth(self, best_by_words: float) -> float:
        """What a lead of 1 adds."""
        words = sum(sorted(self.wording.weights[term] for term in self.wording.topic))
        sureness = min(max(float(self.meaning.closeness.max()), 0.0), 1.0)
        least = _LEAST_A_WORD * min(max(words, 1.0), _WORDS_COUNTED) * sureness
        weight = min(_WEIGHT + _WEIGHT_A_LINE * max(self.meaning.lines - 1, 0), _MOST_WEIGHT)
        return weight * max(best_by_words, least)

    @cached_property
    def _usual_and_top(self) -> tuple[float, float]:
        standing = self.meaning.standing
        return float(standing.sum()) / (len(standing) + _UNSEEN_RECORDS), float(standing.max())
