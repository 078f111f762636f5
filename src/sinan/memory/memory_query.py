"""A question, claim or new summary, as the means of finding the memories nearest to it.

Similarity only finds and orders candidates. `sinan.claims` says what they mean for a claim.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sinan import claims
from sinan.access.callers import Caller
from sinan.errors import Invalid
from sinan.repository import analysis
from sinan.repository.analysis import short_term
from sinan.repository.models import (
    Content,
    Mask,
    Memory,
    Numbers,
    Record,
)
from sinan.search import bm25
from sinan.search.query import bounded
from sinan.search.view import View
from sinan.text.entities import identifiers
from sinan.text.scope import Scope, parse_scope
from sinan.text.similarity import Gist, gist_of, similarity
from sinan.text.terms import distinct_terms, entity_key, entity_term, fold, terms

_MEANING = 0.4
_ENTITY = 0.5
_MOST_IDENTIFIERS = 20
_VALUE_TERMS = 6
# Past an author who has a quarter of the best places, so many more are taken, so many times.
_OF_OTHER_AUTHORS = 4
_ROUNDS_OF_AUTHORS = 4
_FURTHER_RANKED = 60  # at once, which mostly serves for all of those rounds
# So the default threshold asks of a memory what search asks of a message: see `search.fusion`.
_SIMILARITY_OF_ANSWER = 0.5


@dataclass(frozen=True)
class MemoryQuery:
    text: str
    entities: list[str]

    @classmethod
    def read(cls, view: View, text: str) -> "MemoryQuery":
        return cls(text, view.reader.entities_in(text))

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

    @cached_property
    def _similarities(self) -> dict[tuple[str, tuple[str, ...], Content | None], float]:
        return {}

    def similarity(self, to: Memory | Record) -> float:
        record = to.record if isinstance(to, Memory) else to
        key = record.text, tuple(record.entities), to.content if isinstance(to, Memory) else None
        if key not in self._similarities:
            self._similarities[key] = self._similarity(to, record)
        return self._similarities[key]

    def _similarity(self, to: Memory | Record, record: Record) -> float:
        query, text, also = self._gist, gist_of(record.text), set[str]()
        if isinstance(to, Memory):
            also.update(analysis.searchable(to.content), *map(terms, to.content.declared))
        # A name that the two spell differently, being aliases, counts as a shared word.
        for name in record.entities if self.entities else ():
            if entity_key(name) in self._keys:
                spelled = distinct_terms(name)
                if not query.terms.issuperset(spelled):
                    query = gist_of(f"{self.text}\n{name}")
                    also.update(spelled)
                elif not text.terms.issuperset(spelled):
                    also.update(spelled)
        return similarity(query, text, also)

    def is_literally_in(self, text: str) -> bool:
        """Whether the text holds one of the query's identifiers, whole."""
        return bool(self.identifiers and self._literals.search(fold(text)))

    def by_words(self, view: View, *, meanings: bool = False) -> "Candidates":
        weights = self._gist.forms.widen(self._gist.topical)
        for name in self.entities:
            weights[entity_term(name)] = weights[short_term(name)] = _ENTITY
        if meanings:
            weights |= dict.fromkeys(
                (analysis.MEANING + word for word in claims.index_words(self.text)), _MEANING
            )
        return Candidates.matching(view, bounded(weights))

    def by_topic(self, view: View) -> "Candidates":
        """By subject and attribute alone, since a rival statement has another value."""
        topic = gist_of(claims.topic(self.text))
        return Candidates.matching(view, bounded(topic.forms.widen(topic.topical)))

    def by_meaning(self, view: View) -> "Candidates":
        """Its scores are similarities, from 0 to 1. Without an embedder it finds nothing."""
        if (meaning := view.meaning(self.text)) is None:
            return Candidates(view, np.zeros(0, np.int32), np.zeros(0))
        scores = (meaning.closeness * _SIMILARITY_OF_ANSWER).clip(0, 1).round(4)
        return Candidates(view, meaning.numbers, scores)

    def by_identifiers(self, view: View) -> "Candidates":
        whole = (terms(name)[-1:] for name in self.identifiers)
        return Candidates.matching(view, {term: 1.0 for last in whole for term in last})


class Candidates(NamedTuple):
    """Records with their scores. Working with them takes no longer in a larger workspace."""

    view: View
    #: In ascending order.
    numbers: Numbers
    scores: bm25.Scores

    @classmethod
    def matching(cls, view: View, weights: Mapping[str, float]) -> "Candidates":
        matches = bm25.match(view, weights)
        return cls(view, matches.numbers, matches.scores)

    def where(self, chosen: Mask) -> "Candidates":
        """`chosen` has an entry for each candidate."""
        return Candidates(self.view, self.numbers[chosen], self.scores[chosen])

    def among(self, within: Mask) -> "Candidates":
        """`within` has an entry for each record."""
        return self.where(within.take(self.numbers)) if len(self.numbers) else self

    def has_all(self, numbers: Sequence[int]) -> bool:
        """Whether they were compared. By meaning, a record is not until it has been embedded."""
        return len(numbers) <= len(self.numbers) and bool(np.isin(numbers, self.numbers).all())

    def of(self, numbers: Sequence[int]) -> list[float]:
        """The scores of any records."""
        if not len(self.numbers):
            return [0.0] * len(numbers)
        scores: list[float] = (
            bm25.Matches(self.numbers, self.scores).of(np.array(numbers, np.int32)).tolist()
        )
        return scores

    def best(self, count: int) -> list[int]:
        """Record numbers, nearest first. Ties go to the later arrival."""
        best: list[int] = self._best(count).tolist()
        return best

    def best_of_all_authors(self, count: int) -> list[int]:
        """The same, and then a few by the authors whom the most prolific would crowd out."""
        ranked, is_all = self._with_authors(count + _FURTHER_RANKED)
        best, left, found = ranked[:count], ranked[count:], list[int]()
        prolific = set[int]()
        for _ in range(_ROUNDS_OF_AUTHORS):
            found += [number for number, _ in best]
            authors = [author for _, author in best]
            if not (new := {a for a in set(authors) if 4 * authors.count(a) >= len(authors)}):
                return found
            prolific |= new
            left = [each for each in left if each[1] not in prolific]
            if len(left) < _OF_OTHER_AUTHORS and not is_all:
                rest = self._without(prolific, found)
                left, is_all = rest._with_authors(_FURTHER_RANKED)
            best, left = left[:_OF_OTHER_AUTHORS], left[_OF_OTHER_AUTHORS:]
        return found + [number for number, _ in best]

    def best_unlike(self, copies: Sequence[Memory], count: int) -> list[int]:
        """The nearest that are no copies of these: some with another value, and some with the same
        value in another wording, as a denial has."""
        rest = self.where(~self.view.saying({memory.summary for memory in copies}, self.numbers))
        same_value = _has_a_value_of(self.view, copies, rest.numbers)
        return rest.where(~same_value).best(count) + rest.where(same_value).best(count)

    def _best(self, count: int) -> Numbers:
        if not len(self.numbers):
            return self.numbers
        return self.numbers.take(bm25.best(self.scores, count, self.numbers))

    def _with_authors(self, count: int) -> tuple[list[tuple[int, int]], bool]:
        """The best with their authors, and whether there are no more."""
        best = self._best(count)
        authors = self.view.author.take(best)
        return list(zip(best.tolist(), authors.tolist(), strict=True)), len(self.numbers) <= count

    def _without(self, authors: Iterable[int], candidates: list[int]) -> "Candidates":
        own, kept = self.view.author.take(self.numbers), np.ones(len(self.numbers), np.bool_)
        for author in authors:
            kept &= own != author
        kept[self.numbers.searchsorted(np.array(candidates, np.int32))] = False
        return self.where(kept)


def conflicting(view: View, scope: Scope) -> Mask:
    """The memories whose scope conflicts with this one."""
    mask = np.zeros(len(view.visible), np.bool_)
    for key, value in scope.premises:
        mask |= view.holding(analysis.premise_term(key)) & ~view.holding(
            analysis.premise_term(key, value)
        )
    return mask


def said_within(view: View, scope: Scope) -> View:
    """The view without the messages and documents of sessions whose scope conflicts with this."""
    elsewhere = []
    for id_, stated in (view.reader.session_scopes() if scope else {}).items():
        with suppress(Invalid):  # metadata is free-form
            elsewhere += [id_] if parse_scope(stated).conflict(scope) else []
    return view.without_sessions(elsewhere) if elsewhere else view


def about_others(view: View, peer: str | None) -> Mask:
    """The memories about other peers than this one. With no peer, none."""
    if peer is None:
        return np.zeros(len(view.visible), np.bool_)
    return view.holding(analysis.ABOUT) & ~view.holding(analysis.about_term(peer))


def not_meant(view: View, about: str | None) -> Mask:
    """The memories that a read leaves out: if it states `about`, those about other peers.

    In a closed session of two it is by default about the other member. A team's facts may have
    been written in anyone's chat, so then it leaves out only what would pass for that member's,
    such as "The user lives in Oslo".
    """
    if about is not None:
        return about_others(view, about or None)
    others = about_others(view, view.reader.other_member())
    return others & view.holding(analysis.ABOUT_UNNAMED) if others.any() else others


def _has_a_value_of(view: View, group: Iterable[Memory], numbers: Numbers) -> Mask:
    """Whether each record holds all the words of the value of one of these memories."""
    has_one = np.zeros(len(numbers), np.bool_)
    for value in {
        distinct_terms(m.summary) - distinct_terms(claims.topic(m.summary)) for m in group
    }:
        if value:
            has_one |= view.holds_all(sorted(value)[:_VALUE_TERMS], numbers)
    return has_one


def scope_for(caller: Caller, stated: Scope | None) -> Scope:
    """The key's default, unless the call states a scope, even an empty one."""
    return parse_scope(caller.key.rights.defaults.get("scope", "")) if stated is None else stated


def newest_first(mask: Mask) -> list[int]:
    return [int(number) for number in np.flatnonzero(mask)[::-1]]
