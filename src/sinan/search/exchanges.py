"""Where neighbouring messages continue each other, and what each then gains from the others.

A reply seldom repeats the words of what it answers. But notes that are merely adjacent, and the
crossing threads of a busy channel, have nothing to lend each other.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinan.repository.analysis import Trait
from sinan.repository.models import Mask, Numbers
from sinan.search.bm25 import Scores
from sinan.search.view import View

#: How many messages on either side make up a record's surroundings.
REACH = 7

_TURNS_CHECKED = 3
_PAUSE = 3 * 3_600_000_000  # a gap that halves a link, in microseconds

# The share of a term's score that a message takes from:
_QUESTION = 0.8  # the question that it answers
_OPEN_QUESTION = 0.55  # a question just before it, among more than two people
_REFERENT = 0.4  # the message that its first word points back to
_TURN_BEFORE = 0.35
_TURN_AFTER = 0.5
_OWN_TURN_BEFORE = 0.65
_OWN_TURN_AFTER = 0.35


@dataclass(frozen=True)
class Exchanges:
    """Visible records in the order of their sessions. Every array has an entry for each."""

    numbers: Numbers
    owners: Numbers
    #: Shared by records that follow one another in a session.
    runs: Numbers
    #: From 0 to 1: whether it follows the record before without a pause.
    follows: Scores
    #: Whether at most two people are speaking around it.
    two_party: Mask
    asks: Mask
    refers_back: Mask
    #: One over its number of passages. A long message says for itself what it is about.
    brevity: Scores

    @staticmethod
    def around(view: View, seeds: Numbers) -> "Exchanges":
        numbers, runs = view.around(seeds, REACH)
        owners, at = view.owner.take(numbers), view.occurred_at.take(numbers)
        pause = (at - _shifted(at, 1)) / _PAUSE
        follows = (runs == _shifted(runs, 1, -1)) / (1 + pause * pause)
        asks = view.holds(Trait.ASKS, numbers)
        refers_back = view.holds(Trait.REFERS_BACK, numbers)
        two_party, brevity = _two_party(owners, runs), 1 / view.passage_counts(numbers)
        return Exchanges(numbers, owners, runs, follows, two_party, asks, refers_back, brevity)

    @cached_property
    def turns(self) -> Scores:
        """From 0 to 1: whether it is a turn taken after the other person's, in a dialogue."""
        change = self.follows * (self.owners != _shifted(self.owners, 1)) * self.two_party
        # One change of speaker is no dialogue yet: the word has to come back.
        back = np.maximum.reduce([_shifted(change, distance) for distance in (-2, -1, 1, 2)])
        turns: Scores = np.minimum(change, back)
        return turns

    @cached_property
    def _links(self) -> list[tuple[int, Scores]]:
        """For each distance back, the share that each record takes from the one there."""
        turns = self.turns
        answers = self.follows * (self.owners != _shifted(self.owners, 1)) * _shifted(self.asks, 1)
        from_before = np.maximum.reduce(
            [
                answers * np.where(self.two_party, _QUESTION, _OPEN_QUESTION),
                self.follows * self.refers_back * self.two_party * _REFERENT,
                turns * _TURN_BEFORE,
            ]
        )
        own_turn = turns * _shifted(turns, 1)
        links = [
            (1, from_before),
            (-1, _shifted(turns, -1) * _TURN_AFTER),
            (2, own_turn * _OWN_TURN_BEFORE),
            (-2, _shifted(own_turn, -2) * _OWN_TURN_AFTER),
        ]
        return [(far, link * self.brevity * _shifted(self.brevity, far)) for far, link in links]

    def lent(self, scores: Scores) -> Scores:
        """The most that any neighbour lends each record, for one row of scores or several."""
        best = np.zeros_like(scores)
        for distance, link in self._links:
            np.maximum(best, _shifted(scores, distance) * link, out=best)
        return best

    def borrowed(self, by_term: Scores) -> Scores:
        """What each record gains from its neighbours, on the terms where they outscore it."""
        gains: Scores = sum((self.lent(by_term) - by_term).clip(0), np.zeros(len(self.numbers)))
        return gains

    def surroundings(self, by_term: Scores) -> Scores:
        """The score of the dialogue around each record, were that one text. Elsewhere, its own."""
        turns = self.turns > 0.5
        in_dialogue = turns | _shifted(turns, -1)
        stretch = np.cumsum((self.follows < 0.5) | ~in_dialogue | ~_shifted(in_dialogue, 1))
        best = by_term * self.brevity
        for step in (1, 2, 4):  # together, REACH
            for distance in (step, -step):
                together = stretch == _shifted(stretch, distance, -1)
                best = np.maximum(best, _shifted(best, distance) * together)
        total: Scores = sum(np.maximum(best, by_term), np.zeros(len(self.numbers)))
        return total

    def of_long_replies(self, scores: Scores) -> Scores:
        """For each record, the score of another person's long message that directly follows it."""
        replies = (self.owners != _shifted(self.owners, 1)) & self.two_party & (self.brevity < 1)
        return _shifted(scores * replies * self.follows, -1)

    def addressed_to(self, peer_id: int) -> Mask:
        """Whether each record is a turn in a dialogue with this peer."""
        turns, spoke = self.turns > 0, self.owners == peer_id
        addressed: Mask = (turns & _shifted(spoke, 1)) | _shifted(turns & spoke, -1)
        return addressed


def _two_party(owners: Numbers, runs: Numbers) -> Mask:
    other, two_party = owners, np.ones(len(owners), np.bool_)
    for distance in range(-_TURNS_CHECKED, _TURNS_CHECKED + 1):
        near = np.where(runs == _shifted(runs, distance, -1), _shifted(owners, distance), owners)
        other = np.where(other == owners, near, other)
        two_party &= (near == owners) | (near == other)
    return two_party


def _shifted(values: NDArray[Any], distance: int, edge: int = 0) -> NDArray[Any]:
    """For each record, the value of the one `distance` before it."""
    moved = np.empty_like(values)
    if distance > 0:
        moved[..., :distance], moved[..., distance:] = edge, values[..., :-distance]
    elif distance < 0:
        moved[..., distance:], moved[..., :distance] = edge, values[..., -distance:]
    else:
        return values
    return moved
