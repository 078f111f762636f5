"""BM25 over passages, with every statistic taken from the records that the viewer may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sinan.repository.index import PassagePostings
from sinan.repository.models import Numbers
from sinan.repository.postings_cache import WHOLE, run_starts
from sinan.search.view import View

Scores = NDArray[np.float64]

_K1 = 0.9
_B = 0.35
_ELSEWHERE = 0.4  # what a term still earns a record from outside its best passage
# In a store of three records, a term that all of them hold is not yet known to be common.
_UNSEEN_RECORDS = 5


_PASSAGE_BITS = 20


@dataclass(frozen=True, slots=True)
class Matches:
    #: The records that score, in ascending order.
    numbers: Numbers
    #: An entry for each of those.
    scores: Scores
    #: For each term that a record holds, its weight in the query times its rarity. Otherwise -inf.
    worths: Scores = field(default_factory=lambda: np.zeros(0))
    #: An entry for each term and record that holds it: the term, the record's place in `numbers`,
    #: and what it earns.
    earned: tuple[NDArray[np.intp], NDArray[np.intp], Scores] | None = None
    #: The passages of longer records that score, as ascending keys, and their scores.
    passages: tuple[NDArray[np.int64], Scores] | None = None

    def of(self, numbers: Numbers) -> Scores:
        """The scores of any records."""
        places, found = self._places(numbers)
        scores = np.zeros(len(numbers))
        scores[found] = self.scores.take(places)
        return scores

    def by_term(self, numbers: Numbers, most: int) -> Scores:
        """What these distinct records earn from each of the `most` worthiest terms: a row each."""
        held = min(most, int(np.count_nonzero(self.worths > -np.inf)))
        table = np.zeros((held + 1, len(numbers) + 1))
        if self.earned:
            terms, holders, earned = self.earned
            row, column = np.zeros(len(self.worths), np.intp), np.zeros(len(self.numbers), np.int32)
            row[np.argsort(-self.worths, kind="stable")[:held]] = np.arange(1, held + 1)
            places, found = self._places(numbers)
            column[places] = found + 1
            (wanted,) = (columns := column.take(holders)).nonzero()
            table[row.take(terms.take(wanted)), columns.take(wanted)] = earned.take(wanted)
        return table[1:, 1:]

    def by_passage(self, number: int, count: int) -> Scores:
        """The score of each passage of a record that has so many."""
        scores, first = np.zeros(count), number << _PASSAGE_BITS
        if self.passages:
            keys, earned = self.passages
            its_own = slice(*keys.searchsorted([first, first + count]))
            scores[keys[its_own] - first] = earned[its_own]
        return scores

    def _places(self, numbers: Numbers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For those of the records that score: their places here, and among the given ones."""
        places = self.numbers.searchsorted(numbers)
        (found,) = (places < self.numbers.searchsorted(numbers, side="right")).nonzero()
        return places.take(found), found


def match(view: View, weights: Mapping[str, float]) -> Matches:
    """A record scores as its best passage does, and a little for the terms in its others."""
    found, mean_length = view.postings(weights), view.mean_passage_length
    terms, numbers, _, counts, lengths = found
    holders, is_split = np.bincount(terms, minlength=len(weights)), view.passage_count > view.size
    rarities = np.log((view.passage_count + _UNSEEN_RECORDS) / (holders + 0.5))
    worths = np.fromiter(weights.values(), np.float64, len(weights)) * rarities
    sizes = np.where(lengths > 0, lengths, mean_length) if is_split else lengths
    shares = counts / (sizes * (_K1 * _B / mean_length) + _K1 * (1 - _B) + counts)
    passages = None
    if is_split and len(inside := np.flatnonzero(found.passages != WHOLE)):
        earned = worths.take(terms.take(inside)) * shares.take(inside)
        passages, in_the_best = _scored_passages(found, inside, earned)
        shares[inside[~in_the_best]] *= _ELSEWHERE
        starts = run_starts(numbers, terms)
        terms, numbers = terms.take(starts), numbers.take(starts)
        shares = np.maximum.reduceat(shares, starts)
    order = numbers.argsort(kind="stable")  # which only has to merge the terms' runs
    numbers, terms = numbers.take(order), terms.take(order)
    earned, is_new = worths.take(terms) * shares.take(order), np.empty(len(order), np.bool_)
    is_new[:1] = False
    np.not_equal(numbers[1:], numbers[:-1], out=is_new[1:])
    places = is_new.cumsum()
    scores = np.bincount(places, earned).astype(np.float64, copy=False)
    is_new[:1], worths[holders == 0] = True, -np.inf
    return Matches(numbers[is_new], scores, worths, (terms, places, earned), passages)


def _scored_passages(
    found: PassagePostings, inside: NDArray[np.intp], earned: Scores
) -> tuple[tuple[NDArray[np.int64], Scores], NDArray[np.bool_]]:
    """With them, whether each of those postings is in the first of its record's best passages."""
    numbers = found.numbers.take(inside).astype(np.int64)
    keys, passage_of = np.unique(
        (numbers << _PASSAGE_BITS) + found.passages.take(inside), return_inverse=True
    )
    scores, records = np.bincount(passage_of, earned).astype(np.float64), keys >> _PASSAGE_BITS
    order = np.lexsort((-scores, records))
    is_best = np.zeros(len(keys), np.bool_)
    is_best[order[run_starts(records)]] = True
    return (keys, scores), (is_best & (scores > 0)).take(passage_of)


def best(scores: Scores, count: int, numbers: Numbers) -> Numbers:
    """The places of the highest scores above zero, best first."""
    least = 0.0
    if len(scores) > count:
        (parted := scores.copy()).partition(-count)
        least = parted.item(-count)
    (places,) = (scores >= least if least > 0 else scores > 0).nonzero()
    order = np.lexsort((numbers.take(places), scores.take(places)))
    return places.take(order[::-1][:count]).astype(np.int32)
