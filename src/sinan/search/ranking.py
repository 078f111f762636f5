"""Ranks the records that a viewer may read.

BM25 picks seeds, and so does the embedder if there is one. They and the records around them are
then scored in full, so that the costly signals take the same time in a store of any size. Scores
are worked out record by record, and ties go to the later arrival: neither depends on a hidden
record.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinan.repository.analysis import Trait
from sinan.repository.models import Mask, Numbers
from sinan.search import bm25
from sinan.search.bm25 import Matches, Scores
from sinan.search.exchanges import Exchanges
from sinan.search.fusion import Fusion
from sinan.search.query import Query, Wording, weigh
from sinan.search.view import View
from sinan.store.columns import microseconds, now
from sinan.text.dates import Period
from sinan.text.terms import entity_term

_SEEDS = 100
_SEEDS_BY_MEANING = 40
_TERMS_SHARED = 16  # how many of a query's terms neighbours may lend each other

# Each of these adds at most so many times a record's score to it.
_SPEAKER = 1.2
_DATE = 3.0
_ASKER = 0.8
_SURROUNDINGS = 1.0
_TELLS_TIME = 0.6
_RECENT = 0.05
_LATEST = 0.5
_ENDS_ASKING = -0.15
# Each further passage is one more chance to match by accident. Up to so many count.
_MOST_CHANCES, _BY_CHANCE = 8, -0.25

# Beside speaking, how much it involves a peer to be named: by a third party, or to its face.
_MENTIONED = 0.9
_ADDRESSED = 0.1
# As shares of the best match: the most for a neighbour alone, and for a speaker or date alone.
_NEIGHBOUR_CEILING = 0.95
_CIRCUMSTANCE_CEILING = 0.15
_OF_A_REPLY = 1.01  # the asker's own match goes just before the long reply to it
_TIE_BREAK = 0.1  # what weak words still count for, among records found by speaker or date


_DAY = 86_400_000_000
_YEAR_DAYS = 365.2425
# Things are announced a little before they happen, and reported for a while after.
_DAYS_BEFORE = 2
_DAYS_AFTER = 10
_JUST_OUTSIDE = 0.7
_OTHER_YEAR = 0.8


class Signal(StrEnum):
    """Why a record is a hit."""

    WORDS = "words"
    NEIGHBOUR = "neighbour"
    SPEAKER = "speaker"
    DATE = "date"
    MEANING = "meaning"


# For each set of them, by a bit for each.
_SIGNALS = [
    tuple(signal for bit, signal in enumerate(Signal) if bits >> bit & 1)
    for bits in range(2 ** len(Signal))
]


class Hit(NamedTuple):
    number: int
    score: float
    signals: tuple[Signal, ...]
    #: If the record has several passages, the score of each.
    passages: tuple[float, ...] = ()

    def scoring(self, score: float) -> "Hit":
        return Hit(self.number, score, self.signals, self.passages)

    @property
    def by_content(self) -> bool:
        """Whether its own words or meaning match."""
        return Signal.WORDS in self.signals or Signal.MEANING in self.signals


@dataclass(frozen=True)
class _Asked:
    query: Query
    wording: Wording
    matches: Matches
    fusion: Fusion | None
    within: Mask | None
    floor: bool

    @cached_property
    def worth_of_meaning(self) -> float:
        """What it adds to a passage that is the nearest of all."""
        best = self.matches.scores.max(initial=0)
        return self.fusion.worth(float(best)) if self.fusion else 0.0


def rank(
    view: View, query: Query, limit: int, within: Mask | None = None, *, floor: bool = True
) -> list[Hit]:
    """The best `limit` records among `within`, best first. Records with no signal are left out.

    With no `floor`, those that are only a little nearer in meaning than most are kept too.
    """
    wording = weigh(query)
    matches = bm25.match(view, wording.weights)
    asked = _Asked(query, wording, matches, Fusion.of(view, query, wording), within, floor)
    hits = _ranked(view, asked, limit)
    if view.passage_count > view.size:
        counts = view.passage_counts(np.array([hit.number for hit in hits], np.int32))
        for place in np.flatnonzero(counts > 1).tolist():
            scores = _passages(asked, hits[place], counts.item(place))
            hits[place] = hits[place]._replace(passages=scores)
    return hits


def _passages(asked: _Asked, hit: Hit, count: int) -> tuple[float, ...]:
    scores = asked.matches.by_passage(hit.number, count)
    if asked.fusion and len(lead := asked.fusion.lead_by_passage(hit.number)) == count:
        scores += lead * asked.worth_of_meaning
    return tuple(scores.tolist())


def _ranked(view: View, asked: _Asked, limit: int) -> list[Hit]:
    query, within, wording = asked.query, asked.within, asked.wording
    if not (query.speakers or query.periods):
        return _by_content(view, asked, limit)
    depth = max(limit, _SEEDS)  # so that a short list is the start of a longer one
    hits = _by_content(view, asked, depth)
    best = hits[0].score if hits else 1.0
    if wording.has_topic:
        alone = best * _CIRCUMSTANCE_CEILING
        if len(hits) >= limit and hits[limit - 1].score >= alone / (1 - _TIE_BREAK):
            return hits[:limit]
    else:  # as in "what did Mei say yesterday?", where speaker and date are the whole question
        alone = best / _CIRCUMSTANCE_CEILING
    lifted = _by_circumstance(view, query, depth, within, alone)
    if not (wording.has_topic or query.periods):
        # For "who is Mei?", what others say of her matters as much as what she says.
        named = _naming(view, query, np.array([hit.number for hit in hits], np.int32))
        lifted += [Hit(hit.number, alone, hit.signals) for hit in compress(hits, named)]
    return _merged(hits, lifted)[:limit]


def _merged(hits: list[Hit], lifted: list[Hit]) -> list[Hit]:
    """A record in both takes the higher score, and a little for its words if they were weaker."""
    by_words = {hit.number: hit for hit in hits}
    found = dict(by_words)
    for hit in lifted:
        known = by_words.get(hit.number, Hit(hit.number, 0.0, ()))
        signals = tuple(s for s in Signal if s in known.signals or s in hit.signals)
        score = max(known.score, hit.score + _TIE_BREAK * known.score)
        found[hit.number] = Hit(hit.number, score, signals)
    return sorted(found.values(), key=lambda hit: (-hit.score, -hit.number))


def _by_content(view: View, asked: _Asked, limit: int) -> list[Hit]:
    query, matches, fusion, within = asked.query, asked.matches, asked.fusion, asked.within
    seeds = _seeds(view, query, matches, max(limit, _SEEDS), within)
    if fusion:
        seeds = np.union1d(seeds, fusion.nearest(_SEEDS_BY_MEANING, within))
    if not len(seeds):
        return []
    exchanges = Exchanges.around(view, seeds)
    numbers = exchanges.numbers
    by_term = matches.by_term(numbers, _TERMS_SHARED)
    own, borrowed = matches.of(numbers), exchanges.borrowed(by_term)
    surroundings = exchanges.surroundings(by_term)
    scores = (own + borrowed) * (1 + _SURROUNDINGS * surroundings / (surroundings.max() or 1.0))
    worded, beside, near = own > 0, borrowed > 0, np.zeros(len(numbers), np.bool_)
    if fusion:
        worth, lead = fusion.worth(float(scores.max())), fusion.lead(numbers)
        meant = worth * np.maximum(lead, fusion.assumed(numbers))
        lent = (worth * exchanges.lent(lead) - meant).clip(0)
        scores, own, borrowed = scores + meant + lent, own + meant, borrowed + lent
        near = fusion.near(numbers)
        beside |= exchanges.lent(lead * near) > lead
    near_date = nearness(query.periods, view.occurred_at.take(numbers))
    scores *= 1 + _SPEAKER * _involvement(view, query, exchanges)
    scores *= 1 + _DATE * near_date
    scores *= _promise(view, query, numbers) * _prior(view, query, numbers)
    if query.asker is not None and not query.asks_for_reply:
        prompted = exchanges.of_long_replies(scores) * (exchanges.owners == query.asker)
        scores = np.maximum(scores, _OF_A_REPLY * prompted * (worded | near))
    leaning = borrowed > own
    best_match = np.where(leaning, own, scores).max()
    scores = np.where(leaning, np.minimum(scores, _NEIGHBOUR_CEILING * best_match), scores)
    if asked.floor:
        scores *= worded | beside | near
    if within is not None:
        scores *= within.take(numbers)
    places = bm25.best(scores, limit, numbers)
    signals = np.stack([worded, beside, _spoken(query, exchanges.owners), near_date > 0, near])
    return _hits(numbers[places], scores[places], signals[:, places])


def _seeds(view: View, query: Query, matches: Matches, count: int, within: Mask | None) -> Numbers:
    numbers = matches.numbers
    if len(numbers) <= count:
        return numbers
    scores = matches.scores * _prior(view, query, numbers)
    if query.speakers:
        spoken = _spoken(query, view.owner.take(numbers))
        scores *= 1 + _SPEAKER * (spoken | _naming(view, query, numbers))
    if query.periods:
        scores *= 1 + _DATE * nearness(query.periods, view.occurred_at.take(numbers))
    places = bm25.best(scores, count, numbers)
    # A match outside `within` stays a seed: its answer may be inside.
    if within is not None and not within.take(numbers[places]).all():
        places = np.union1d(places, bm25.best(scores * within.take(numbers), count, numbers))
    return numbers[places]


def _involvement(view: View, query: Query, exchanges: Exchanges) -> Scores:
    """For how many of the peers that the query names each record speaks, or of whom."""
    total = np.zeros(len(exchanges.numbers))
    for peer_id, name in query.speakers.items():
        named = view.holds(entity_term(name), exchanges.numbers)
        share = named * np.where(exchanges.addressed_to(peer_id), _ADDRESSED, _MENTIONED)
        total += np.where(exchanges.owners == peer_id, 1.0, share)
    return total


def _prior(view: View, query: Query, numbers: Numbers) -> Scores:
    """What a match is worth for who said it, and at what length."""
    prior: Scores = view.passage_counts(numbers).clip(max=_MOST_CHANCES) ** _BY_CHANCE
    if query.asker is not None:
        own = view.owner.take(numbers) == query.asker
        prior *= 1 + _ASKER * (own != query.asks_for_reply)
    return prior


def _promise(view: View, query: Query, numbers: Numbers) -> Scores:
    """How likely each record is to hold an answer, whatever its words."""
    at = view.occurred_at.take(numbers)
    recent = recency(np.where(at > microseconds(now()) + _DAY, at.min(), at))  # a mistaken date
    asking = view.holds(Trait.ENDS_ASKING, numbers) & (view.passage_counts(numbers) == 1)
    promise: Scores = (1 + _ENDS_ASKING * asking) * (
        1 + (_LATEST if query.asks_latest else _RECENT) * recent
    )
    if query.asks_when:
        promise *= 1 + _TELLS_TIME * view.holds(Trait.TELLS_TIME, numbers)
    return promise


def _by_circumstance(
    view: View, query: Query, limit: int, within: Mask | None, score: float
) -> list[Hit]:
    """The latest records that have both the speaker and the date, of those that the query names."""
    fitting = view.visible if within is None else view.visible & within
    signals = []
    if query.speakers:
        fitting = fitting & _spoken(query, view.owner.whole())
        signals.append(Signal.SPEAKER)
    if query.periods:
        fitting = fitting & during(query.periods, view.occurred_at.whole())
        signals.append(Signal.DATE)
    latest = np.flatnonzero(fitting)[::-1][:limit]
    return [Hit(number, score, tuple(signals)) for number in latest.tolist()]


def _naming(view: View, query: Query, numbers: Numbers) -> Mask:
    naming = np.zeros(len(numbers), np.bool_)
    for name in query.speakers.values():
        naming |= view.holds(entity_term(name), numbers)
    return naming


def _spoken(query: Query, owners: Numbers) -> Mask:
    spoken = np.zeros(len(owners), np.bool_)
    for peer_id in query.speakers:
        spoken |= owners == peer_id
    return spoken


def _hits(numbers: Numbers, scores: Scores, signals: Mask) -> list[Hit]:
    held = np.packbits(signals, axis=0, bitorder="little")[0].tolist()
    return list(map(Hit, numbers.tolist(), scores.tolist(), map(_SIGNALS.__getitem__, held)))


def during(periods: Sequence[Period], at: NDArray[np.int64]) -> Mask:
    inside = np.zeros(len(at), np.bool_)
    for period in periods:
        inside |= (at >= microseconds(period.start)) & (at < microseconds(period.end))
    return inside


def nearness(periods: Sequence[Period], at: NDArray[np.int64]) -> Scores:
    """1 within a period, falling to 0 on either side. One with no year recurs every year."""
    near = np.zeros(len(at))
    for period in periods:
        length = (period.end - period.start).days
        days = (at - microseconds(period.start)) / _DAY
        weight: Scores | float = 1.0
        if period.yearless:
            years = np.floor((days + _DAYS_BEFORE) / _YEAR_DAYS)
            days -= np.round(years * _YEAR_DAYS)
            weight = np.where(years == 0, 1.0, _OTHER_YEAR)
        fading = np.minimum(1 + days / _DAYS_BEFORE, 1 - (days - length) / _DAYS_AFTER)
        fit = np.where((days >= 0) & (days < length), 1.0, _JUST_OUTSIDE * fading)
        near = np.maximum(near, weight * fit)
    return near


def recency(at: NDArray[np.int64]) -> Scores:
    """From 0 for the oldest of these times to 1 for the newest, if they span a day.

    It goes by their order, so that one far-off date does not make all the others look alike.
    """
    times, order = np.unique(at, return_inverse=True)
    return order / max(len(times) - 1, 1) * min(float(times[-1] - times[0]) / _DAY, 1.0)
