"""Ranks the records that a viewer may read: BM25, then neighbours, speaker and dates."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from sinan.search.catalog import Mask
from sinan.search.index import View
from sinan.search.query import Query
from sinan.store.columns import microseconds
from sinan.text.terms import entity_term

Scores = NDArray[np.float64]

_K1, _B = 1.2, 0.6
_ENTITY_WEIGHT = 0.3
_NEIGHBOUR_WEIGHT = 0.4
_SPEAKER_BOOST = 1.5
_DATE_BOOST = 2.0


class Signal(StrEnum):
    """Why a record is a hit."""

    WORDS = "words"
    NEIGHBOUR = "neighbour"
    SPEAKER = "speaker"
    DATE = "date"


@dataclass(frozen=True, slots=True)
class Hit:
    number: int
    score: float
    signals: tuple[Signal, ...]


def rank(view: View, query: Query, limit: int, within: Mask | None = None) -> list[Hit]:
    """The best `limit` records among `within`, best first. Records with no signal are left out."""
    own = _bm25(view, query)
    eligible = view.visible if within is None else view.visible & within
    numbers = np.flatnonzero(view.visible)
    numbers = numbers[np.argsort(view.columns.session[numbers], kind="stable")]
    session, words = view.columns.session[numbers], own[numbers]
    adjacent = session[1:] == session[:-1]
    near = np.zeros(len(numbers))
    near[1:] += words[:-1] * adjacent
    near[:-1] += words[1:] * adjacent
    spoken = np.isin(view.columns.owner[numbers], list(query.speakers))
    dated = np.zeros(len(numbers), np.bool_)
    for period in query.periods:
        at = view.columns.occurred_at[numbers]
        dated |= (at >= microseconds(period.start)) & (at < microseconds(period.end))
    scores = (words + _NEIGHBOUR_WEIGHT * near + 0.01 * (spoken | dated)) * eligible[numbers]
    scores *= np.where(spoken, _SPEAKER_BOOST, 1) * np.where(dated, _DATE_BOOST, 1)
    best = np.lexsort((-numbers, -scores))[:limit]
    signals = (words > 0, near > 0, spoken, dated)
    return [
        Hit(
            int(numbers[i]),
            float(scores[i]),
            tuple(signal for signal, held in zip(Signal, signals, strict=True) if held[i]),
        )
        for i in best
        if scores[i] > 0
    ]


def _bm25(view: View, query: Query) -> Scores:
    weights = dict.fromkeys(query.terms, 1.0)
    weights.update(dict.fromkeys(map(entity_term, query.entities), _ENTITY_WEIGHT))
    scores = np.zeros(len(view.visible))
    for term, weight in weights.items():
        numbers, counts = view.postings(term)
        rarity = np.log(1 + (view.size - len(numbers) + 0.5) / (len(numbers) + 0.5))
        length = view.columns.term_count[numbers] / view.mean_term_count
        scores[numbers] += weight * rarity * counts / (counts + _K1 * (1 - _B + _B * length))
    return scores
