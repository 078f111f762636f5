"""The memories that a new one repeats or conflicts with, whoever may read them.

They decide which other peers get an event, and must never reach the writer's own answer. They are
chosen within each access rule and without word statistics, so that what one recipient is told
does not turn on records hidden from it.
"""

from collections.abc import Collection

import numpy as np

from sinan import claims
from sinan.claims import Relation, Succession
from sinan.memory.memory_query import MemoryQuery
from sinan.repository import analysis
from sinan.repository.models import Record
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import UnfilteredIndex, UnfilteredRecords
from sinan.search.view import Index
from sinan.text.scope import Scope, parse_scope
from sinan.text.terms import terms

# The share of the new memory's subject and attribute that another must have.
_ON_TOPIC = 0.6
_FOR_EACH_RULE = 4
_MOST_WORDS = 12


def find(reader: Reader, index: Index, query: MemoryQuery, scope: Scope) -> list[int]:
    everything = UnfilteredIndex(index.cache, reader)
    within = everything.holding(analysis.scope_term(scope)) & everything.current
    names = {term for name in query.entities for term in terms(name)}
    words = [word for word in claims.topic(query.text).split() if terms(word)][:_MOST_WORDS]
    coverage = np.zeros(len(within), np.float32)
    for word in words:
        parts = set(terms(word))
        held = sum((everything.holding(term) for term in parts), np.float32(0)) / len(parts)
        for meaning in claims.index_words(word):
            held = np.maximum(held, everything.holding(analysis.MEANING + meaning))
        if parts <= names:
            within &= held > 0.5
        coverage += held / len(words)
    numbers = np.flatnonzero(within & (coverage >= _ON_TOPIC))
    numbers = numbers[np.lexsort((-numbers, -coverage[numbers], everything.rule[numbers]))]
    rules = everything.rule[numbers]
    place_in_rule = np.arange(len(rules)) - rules.searchsorted(rules)
    return [everything.record_id(number) for number in numbers[place_in_rule < _FOR_EACH_RULE]]


def compare(
    store: UnfilteredRecords, new: Record, scope: Scope, ids: Collection[int]
) -> tuple[set[int], set[int]]:
    """Of these records, the current memories that say the same, and those that say otherwise."""
    same, rivals, summary = set(), set(), new.text
    found = store.current_statements([new.id, *ids]) if ids else []
    about = next((peer for id_, _, _, peer in found if id_ == new.id), None)
    for id_, text, held_where, peer in found:
        if id_ != new.id and parse_scope(held_where) == scope and peer in (None, about or peer):
            if claims.check(text, summary).relation is Relation.CONTRADICTS:
                rivals.add(id_)
            elif claims.succession(text, summary) is Succession.RESTATES:
                same.add(id_)
    return same, rivals
