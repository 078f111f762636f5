"""Entities as one caller knows them: named, spelled and counted from the records it may read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.memory.settings import read_settings
from sinan.records import reading
from sinan.records.aliases import aliases_of
from sinan.search.analysis import short_term
from sinan.search.index import Index, View
from sinan.search.query import Query
from sinan.store import fulltext
from sinan.store.fulltext import Numbers
from sinan.store.paging import Page, Paging, slice_of
from sinan.text.entities import short_forms
from sinan.text.names import is_ordinary
from sinan.text.terms import entity_key, entity_term, phrases

_LONGEST_NAME = 8  # in words, or Chinese characters
_WORDS_SEARCHED = 120
_MOST_MENTIONS = 20


@dataclass(frozen=True, slots=True)
class EntityCount:
    name: str
    count: int
    aliases: list[str]


@dataclass(frozen=True, slots=True)
class Mention:
    """An entity that a query mentions, and the readable records that do too."""

    name: str
    numbers: Numbers


def list_entities(
    db: Connection, caller: Caller, index: Index, paging: Paging
) -> Page[EntityCount]:
    """The most often mentioned first."""
    view = index.view(db, caller, read_settings(db, caller).shelf)
    counted = []
    for term, numbers in fulltext.starting_with(db, caller.workspace_id, entity_term("")):
        if len(seen := numbers[view.visible.take(numbers)]):
            counted.append((term, len(seen), int(seen.max())))
    counted.sort(key=lambda entry: -entry[1])
    page = slice_of(counted, paging)
    names = _spellings(view, [(term, latest) for term, _, latest in page.items])
    aliases = aliases_of(db, caller.workspace_id, names)
    items = [
        EntityCount(name, count, aliases.get(entity_key(name), []))
        for name, (_, count, _) in zip(names, page.items, strict=True)
    ]
    return Page(items, page.total, paging)


def mentions_in(view: View, query: Query) -> list[Mention]:
    """What the query's own wording shows to be names, and what readable records use as names.

    The second kind finds `orion` typed in lower case, and `Heron` for `Project Heron`.
    """
    wordings = [*query.entities, *phrases(query.text, _LONGEST_NAME, _WORDS_SEARCHED)]
    probes = {
        term(wording): entity_key(wording)
        for position, wording in enumerate(wordings)
        if position < len(query.entities) or not is_ordinary(wording)
        for term in (entity_term, short_term)
    }
    used: dict[str, dict[str, Numbers]] = {}
    for term in fulltext.existing(view.db, view.caller.workspace_id, probes):
        if len(numbers := view.postings(term).numbers):
            used.setdefault(probes[term], {})[term] = numbers

    stated = {entity_key(name): name for name in query.entities}
    keys = list(stated | used)[:_MOST_MENTIONS]
    found: dict[str, Mention] = {}
    for key in keys:
        if key not in stated and any(_is_part(key, other) for other in keys):
            continue
        mention = Mention(stated.get(key, ""), np.zeros(0, np.int32))
        if postings := used.get(key):
            term, numbers = next(iter(postings.items()))  # the whole name, if any record uses it
            (name,) = _spellings(view, [(term, int(numbers[-1]))])
            mention = Mention(name, np.unique(np.concatenate(list(postings.values()))))
        found.setdefault(entity_key(mention.name), mention)
    return list(found.values())


def _is_part(key: str, other: str) -> bool:
    return key != other and (f"_{key}_" in f"_{other}_" if key.isascii() else key in other)


def _spellings(view: View, uses: Sequence[tuple[str, int]]) -> list[str]:
    """The name behind each term, as the record with the given number writes it."""
    records = reading.load_numbered(view, [number for _, number in uses])
    return [
        next(
            (
                name
                for name in record.entities
                if term in (entity_term(name), *map(short_term, short_forms(name)))
            ),
            term[1:],
        )
        for (term, _), record in zip(uses, records, strict=True)
    ]
