"""BM25, with every statistic taken from the records that the viewer may read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinan.repository.models import Numbers
from sinan.search.view import View

Scores = NDArray[np.float64]

_K1 = 0.9
_B = 0.35
# In a store of three records, a term that all of them hold is not yet known to be common.
_UNSEEN_RECORDS = 5


class TermMatch(NamedTuple):
    #: The term's weight in the query, times its rarity.
    worth: float
    numbers: Numbers
    #: How much of that worth each record earns, from 0 to 1.
    shares: Scores


@dataclass(frozen=True, slots=True)
class Matches:
    terms: list[TermMatch]
    #: By record number. Never reduce this whole array: its length tells of hidden records.
    scores: Scores
    #: The records that score, in ascending order.
    numbers: Numbers

    def by_term(self, numbers: Numbers, most: int) -> Scores:
        """What these distinct records earn from each of the `most` worthiest terms: a row each."""
        chosen = sorted(self.terms, key=lambda term: -term.worth)[:most]
        column = np.zeros(len(self.scores), np.int32)
        column[numbers] = np.arange(1, len(numbers) + 1)
        table = np.zeros((len(chosen), len(numbers) + 1))
        for row, term in zip(table, chosen, strict=True):
            row[column.take(term.numbers)] = term.worth * term.shares
        return table[:, 1:]


def match(view: View, weights: Mapping[str, float]) -> Matches:
    scores = np.zeros(len(view.visible))
    found = []
    for weight, postings in zip(weights.values(), view.postings_of(weights), strict=True):
        numbers, counts = postings
        if len(numbers):
            rarity = math.log((view.size + _UNSEEN_RECORDS) / (len(numbers) + 0.5))
            length = view.term_counts(postings) * (_K1 * _B / view.mean_term_count)
            shares = counts / (length + _K1 * (1 - _B) + counts)
            found.append(TermMatch(weight * rarity, numbers, shares))
            np.add.at(scores, numbers, weight * rarity * shares)
    return Matches(found, scores, np.flatnonzero(scores > 0).astype(np.int32))


def best(scores: Scores, count: int, numbers: Numbers) -> Numbers:
    """The places of the highest scores above zero, best first."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else 0.0
    places = np.flatnonzero(scores >= least if least > 0 else scores > 0)
    order = np.lexsort((-numbers[places], -scores[places]))
    return places[order[:count]].astype(np.int32)
