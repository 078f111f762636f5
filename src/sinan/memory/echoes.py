"""The memories that a new one repeats or conflicts with, whoever may read them.

They decide which other peers get an event, and must never reach the writer's own answer. They are
chosen within each access rule and without word statistics, so that what one recipient is told
does not turn on records hidden from it.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from sinan import claims
from sinan.claims import Relation, Succession
from sinan.memory import facets
from sinan.memory.cues import Cue
from sinan.memory.memory import State
from sinan.search.catalog import Standing
from sinan.search.index import Unchecked
from sinan.store.columns import among
from sinan.store.tables import memories, records
from sinan.text.scope import Scope, parse_scope
from sinan.text.terms import terms

# The share of the new memory's subject and attribute that another must have.
_ON_TOPIC = 0.6
_FOR_EACH_RULE = 4
_MOST_WORDS = 12

_STATEMENTS = (
    select(records.c.id, records.c.text, memories.c.scope)
    .join_from(records, memories)
    .where(among(records.c.id, "ids"), memories.c.state == State.CURRENT.value)
)


@dataclass(frozen=True, slots=True)
class Echoes:
    """Record ids."""

    same: frozenset[int] = frozenset()
    rivals: frozenset[int] = frozenset()


def candidates(db: Connection, everything: Unchecked, cue: Cue, scope: Scope) -> list[int]:
    columns = everything.columns
    within = everything.holding(db, facets.scope_term(scope))
    within &= (columns.standing == Standing.CURRENT) & (columns.rule > 0)
    names = {term for name in cue.entities for term in terms(name)}
    words = [word for word in claims.topic(cue.text).split() if terms(word)][:_MOST_WORDS]
    coverage = np.zeros(len(within), np.float32)
    for word in words:
        parts = set(terms(word))
        held = sum((everything.holding(db, term) for term in parts), np.float32(0)) / len(parts)
        for meaning in facets.meanings(word):
            held = np.maximum(held, everything.holding(db, meaning))
        if parts <= names:
            within &= held > 0.5
        coverage += held / len(words)
    numbers = np.flatnonzero(within & (coverage >= _ON_TOPIC))
    numbers = numbers[np.lexsort((-numbers, -coverage[numbers], columns.rule[numbers]))]
    rules = columns.rule[numbers]
    place_in_rule = np.arange(len(rules)) - rules.searchsorted(rules)
    return [everything.record_id(number) for number in numbers[place_in_rule < _FOR_EACH_RULE]]


def among_current(db: Connection, summary: str, scope: Scope, ids: Collection[int]) -> Echoes:
    same, rivals = set(), set()
    for id_, text, held_where in db.execute(_STATEMENTS, {"ids": ids}) if ids else ():
        if parse_scope(held_where) == scope:
            if claims.check(text, summary).relation is Relation.CONTRADICTS:
                rivals.add(id_)
            elif claims.succession(text, summary) is Succession.RESTATES:
                same.add(id_)
    return Echoes(frozenset(same), frozenset(rivals))
