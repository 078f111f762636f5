"""How much each term of a query counts, judged from the query's wording alone."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from sinan.repository.analysis import short_term
from sinan.search.query import LATEST, Query
from sinan.text import term_weights
from sinan.text.lexicon import is_everyday
from sinan.text.term_weights import PAIR_ACROSS_WORDS, cut, has_content, weighted_parts
from sinan.text.terms import entity_term, terms, unspaced_runs

MAX_TERMS = 200

_FRAMING = 0.3
_LIGHT = 0.25
_EVERYDAY = 0.75
_DATE_WORD = 0.5
_PEER_NAME = 0.1
_ENTITY = 0.3


@dataclass(frozen=True, slots=True)
class Wording:
    #: At most `MAX_TERMS`.
    weights: dict[str, float]
    #: Whether it asks about more than a speaker or a time.
    has_topic: bool
    #: The terms that say what it asks about.
    topic: frozenset[str]


def weigh(query: Query) -> Wording:
    runs = unspaced_runs(query.text)
    weights = _spaced(query, set(terms(" ".join(runs))))
    dated = {term for term in weights if term in term_weights.TEMPORAL or term[0].isdigit()}
    across: dict[str, float] = {}
    for run in runs:
        words = cut(run)
        for word in filter(has_content, words):
            for term, weight in weighted_parts(word):
                weights[term] = max(weight, weights.get(term, 0))
                if term_weights.CHINESE_TIME_CHARACTERS.issuperset(word):
                    dated.add(term)
        for first, second in pairwise(words):
            if has_content(first) and has_content(second):
                across[first[-1] + second[0]] = PAIR_ACROSS_WORDS
    if not weights:  # function words are all that there is to go by
        weights = {term: 1.0 for term in query.terms if len(term) > 1}

    topic = weights.keys() - term_weights.FRAMING - term_weights.LIGHT
    weights = across | weights
    if query.periods:
        topic -= dated
        weights.update({term: weights[term] * _DATE_WORD for term in dated})
    names = set(terms(" ".join([*query.speakers.values(), *query.speaker_spellings])))
    topic -= names
    # With a peer called `user`, "the user table" may still mean the word.
    for name in query.speakers.values():
        if is_everyday(name.lower()) and name.lower() in query.text:
            names.difference_update(terms(name))
    weights.update({term: weights[term] * _PEER_NAME for term in names & weights.keys()})
    for term, count in Counter(query.terms).items():
        if term in weights:
            weights[term] *= 1 + math.log(count) / 2
    for name in query.entities:
        if name in query.speakers.values():
            weights[entity_term(name)] = _PEER_NAME
        else:
            # An alias shares no word with the records that spell the name another way.
            typed = not weights.keys().isdisjoint(terms(name))
            weights[entity_term(name)] = _ENTITY if typed and name not in query.aliased else 1.0
            weights[short_term(name)] = _ENTITY
            if not dated.issuperset(terms(name)) or not typed:
                topic.add(entity_term(name))
    weights = bounded(weights)
    latest = terms(" ".join(LATEST.findall(query.text.lower())))
    return Wording(weights, bool(topic), frozenset(topic.difference(latest) & weights.keys()))


def _spaced(query: Query, unspaced: set[str]) -> dict[str, float]:
    weights = {term: 1.0 for term in query.terms if term not in unspaced}
    everyday = terms(" ".join(word for word in set(query.words) if is_everyday(word)))
    for kind, weight in (
        (everyday, _EVERYDAY),
        (term_weights.LIGHT, _LIGHT),
        (term_weights.FRAMING, _FRAMING),
    ):
        weights.update(dict.fromkeys(weights.keys() & kind, weight))
    return weights


def bounded(weights: dict[str, float]) -> dict[str, float]:
    """Of too many terms keeps the entities, then the weightiest, then those nearest either end."""
    if len(weights) <= MAX_TERMS:
        return weights
    last = len(weights) - 1
    priority = {
        term: (not term.startswith("@"), -min(weight, 1), min(place, last - place))
        for place, (term, weight) in enumerate(weights.items())
    }
    return {term: weights[term] for term in sorted(weights, key=priority.__getitem__)[:MAX_TERMS]}
