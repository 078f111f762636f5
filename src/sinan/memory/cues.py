"""A question, claim or new summary, as the means of finding the memories nearest to it.

Similarity only finds and orders candidates. What they mean for a claim is for `claims` to say.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from sinan import claims
from sinan.memory import facets, loading
from sinan.memory.memory import Memory, State
from sinan.records.record import Record
from sinan.search import bm25
from sinan.search.analysis import analyse, entities_of, names_in, short_term
from sinan.search.catalog import Mask, Standing
from sinan.search.index import View
from sinan.search.wording import bounded
from sinan.store import changes
from sinan.store.columns import among, microseconds
from sinan.store.tables import memories
from sinan.text.entities import identifiers
from sinan.text.similarity import Gist, gist_of, similarity
from sinan.text.terms import entity_key, entity_term, fold, terms

_MEANING = 0.4
_ENTITY = 0.5
_MOST_IDENTIFIERS = 20
# So the default threshold asks of a memory what search asks of a message: see `search.fusion`.
_SIMILARITY_OF_ANSWER = 0.5


@dataclass(frozen=True)
class Cue:
    text: str
    entities: list[str]

    @classmethod
    def read(cls, view: View, text: str) -> "Cue":
        analysis = analyse(text)
        names = names_in(view.db, view.caller.workspace_id, [analysis])
        return cls(text, entities_of(analysis, names))

    @cached_property
    def identifiers(self) -> list[str]:
        return identifiers(self.text)[:_MOST_IDENTIFIERS]

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(entity_key, self.entities))

    @cached_property
    def _gist(self) -> Gist:
        return gist_of(self.text)

    @cached_property
    def _literals(self) -> re.Pattern[str]:
        names = "|".join(re.escape(fold(name)) for name in self.identifiers)
        return re.compile(rf"(?<![a-z0-9_])(?:{names})(?![-.]?[a-z0-9_])")

    def similarity(self, to: Memory | Record) -> float:
        record = to.record if isinstance(to, Memory) else to
        cue, text, also = self._gist, gist_of(record.text), set[str]()
        if isinstance(to, Memory):
            also.update(facets.searchable(to.content), *map(terms, to.content.declared))
        # A name that the two spell differently, being aliases, counts as a shared word.
        for name in record.entities:
            if entity_key(name) in self._keys:
                spelled = terms(name)
                if not cue.terms.issuperset(spelled):
                    cue = gist_of(f"{self.text}\n{name}")
                    also.update(spelled)
                elif not text.terms.issuperset(spelled):
                    also.update(spelled)
        return similarity(cue, text, also)

    def is_literally_in(self, text: str) -> bool:
        """Whether the text holds one of the cue's identifiers, whole."""
        return bool(self.identifiers and self._literals.search(fold(text)))

    def by_words(self, view: View, *, meanings: bool = False) -> "Nearness":
        weights = dict(self._gist.weights)
        for name in self.entities:
            weights[entity_term(name)] = weights[short_term(name)] = _ENTITY
        if meanings:
            weights |= dict.fromkeys(facets.meanings(self.text), _MEANING)
        return Nearness(bm25.match(view, bounded(weights)))

    def by_topic(self, view: View) -> "Nearness":
        """By subject and attribute alone, since a rival statement has another value."""
        return Nearness(bm25.match(view, bounded(dict(gist_of(claims.topic(self.text)).weights))))

    def by_meaning(self, view: View) -> "Nearness":
        """Its scores are similarities, from 0 to 1. Without an embedder it finds nothing."""
        scores, meaning = np.zeros(len(view.visible)), view.meaning(self.text)
        if meaning is None:
            return Nearness(bm25.Matches([], scores, np.zeros(0, np.int32)))
        scores[meaning.numbers] = (meaning.closeness * _SIMILARITY_OF_ANSWER).clip(0, 1).round(4)
        return Nearness(bm25.Matches([], scores, meaning.numbers))

    def by_identifiers(self, view: View) -> "Nearness":
        whole = (terms(name)[-1:] for name in self.identifiers)
        return Nearness(bm25.match(view, {term: 1.0 for last in whole for term in last}))


@dataclass(frozen=True, slots=True)
class Nearness:
    matches: bm25.Matches

    def best(self, within: Mask, count: int) -> list[int]:
        """Record numbers, nearest first. Ties go to the later arrival."""
        numbers = self.matches.numbers
        numbers = numbers[within.take(numbers)]
        return [
            int(n) for n in numbers[bm25.best(self.matches.scores.take(numbers), count, numbers)]
        ]

    def of(self, number: int) -> float:
        return float(self.matches.scores[number])


def holding_at(view: View, moment: datetime | None, *, demoted: bool = False) -> Mask:
    """The versions that hold now, or held then."""
    standing = view.columns.standing
    held: Mask = standing == Standing.CURRENT
    if demoted:
        held |= standing == Standing.DEMOTED
    if moment is not None:
        at = microseconds(moment)
        held |= (standing == Standing.ENDED) & (_ended_at(view) > at)
        held &= view.columns.occurred_at <= at
        held[loading.interrupted(view, moment)] = False
    return held & view.visible


def ended_by(view: View, moment: datetime | None) -> Mask:
    ended: Mask = (view.columns.standing == Standing.ENDED) & view.visible
    return ended if moment is None else ended & (_ended_at(view) <= microseconds(moment))


def _ended_at(view: View) -> NDArray[np.int64]:
    """A retracted memory never held. Nor did a withdrawn one: its end would date its successor."""
    retired = select(*memories.c["record_id", "state", "successor_id"]).where(
        changes.ids_in(view.caller.workspace_id, memories.c.record_id),
        among(memories.c.state, [State.SUPERSEDED, State.RETRACTED]),
    )
    never_held = [
        view.number_of(id_)
        for id_, state, successor in view.db.execute(retired)
        if state == State.RETRACTED or not view.visible[view.number_of(successor)]
    ]
    ended_at = view.columns.ended_at.copy()
    ended_at[never_held] = view.columns.occurred_at[never_held]
    return ended_at


def newest_first(mask: Mask) -> list[int]:
    return [int(number) for number in np.flatnonzero(mask)[::-1]]
