"""BM25 over passages, with every statistic taken from the records that the viewer may read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinan.repository.index import WHOLE, PassagePostings
from sinan.repository.models import Mask, Numbers
from sinan.search.view import View

Scores = NDArray[np.float64]

_K1 = 0.9
_B = 0.35
_ELSEWHERE = 0.4  # what a term still earns a record from outside its best passage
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
    #: By id, the score of each passage of a longer record. It ends with the last that scores.
    by_passage: Scores = field(default_factory=lambda: np.zeros(0))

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
    """A record scores as its best passage does, and a little for the terms in its others."""
    size, mean_length = view.passage_count + _UNSEEN_RECORDS, view.mean_passage_length
    held, terms = [], []
    for weight, postings in zip(weights.values(), view.passage_postings(weights), strict=True):
        numbers, _, counts, lengths = postings
        if len(numbers):
            rarity = math.log(size / (len(numbers) + 0.5))
            shares = counts / (lengths * (_K1 * _B / mean_length) + _K1 * (1 - _B) + counts)
            held.append(postings)
            terms.append(TermMatch(weight * rarity, numbers, shares))
    by_passage, is_best = _best_passages(held, terms)
    if len(by_passage):
        counted = (np.where(is_best[each.passages], 1.0, _ELSEWHERE) for each in held)
        terms = list(map(_by_record, terms, counted))
    scores = np.zeros(len(view.visible))
    for term in terms:
        np.add.at(scores, term.numbers, term.worth * term.shares)
    return Matches(terms, scores, np.flatnonzero(scores > 0).astype(np.int32), by_passage)


def _best_passages(held: list[PassagePostings], terms: list[TermMatch]) -> tuple[Scores, Mask]:
    """By id, their scores, and whether each is the first of its record's best, as `WHOLE` is."""
    size = max((int(each.passages.max()) for each in held), default=WHOLE) + 1
    scores, numbers = np.zeros(size + 1), np.zeros(size + 1, np.int32)
    for postings, term in zip(held if size else (), terms, strict=False):
        np.add.at(scores, postings.passages, term.worth * term.shares)
        numbers[postings.passages] = postings.numbers
    ids = np.flatnonzero(scores[:size] > 0)
    ids = ids[np.lexsort((-scores[ids], numbers[ids]))]
    is_best = np.zeros(size + 1, np.bool_)
    is_best[ids[np.diff(numbers[ids], prepend=0) > 0]] = is_best[WHOLE] = True
    return scores[:size], is_best


def _by_record(term: TermMatch, counted: Scores) -> TermMatch:
    starts = np.flatnonzero(np.diff(term.numbers, prepend=0))
    shares = np.maximum.reduceat(term.shares * counted, starts)
    return TermMatch(term.worth, term.numbers.take(starts), shares)


def best(scores: Scores, count: int, numbers: Numbers) -> Numbers:
    """The places of the highest scores above zero, best first."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else 0.0
    places = np.flatnonzero(scores >= least if least > 0 else scores > 0)
    order = np.lexsort((-numbers[places], -scores[places]))
    return places[order[:count]].astype(np.int32)
