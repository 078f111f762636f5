"""Entities as one caller knows them: named, spelled and counted from the records it may read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sinan.access.callers import Caller
from sinan.access.readers import every_viewer
from sinan.repository.analysis import analyse, short_term
from sinan.repository.models import (
    Numbers,
)
from sinan.repository.reader import Reader
from sinan.search.query import Query
from sinan.search.view import Index, View
from sinan.store.paging import Page, Paging, slice_of
from sinan.text.entities import is_ordinary, short_forms
from sinan.text.terms import entity_key, entity_term, phrases

_LONGEST_NAME = 8  # in words, or Chinese characters
_WORDS_SEARCHED = 120
_MOST_MENTIONS = 20
MOST_HOLDERS = 20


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
    reader: Reader, index: Index, paging: Paging, search: str | None = None
) -> Page[EntityCount]:
    """The most often mentioned first. `search` is a part of a name, or a whole alias."""
    view = index.view(reader)
    counted = [(t, len(seen), int(seen.max())) for t, seen in view.terms_starting(entity_term(""))]
    if search:
        part, whole = entity_key(search), entity_term(_named(reader, search))
        counted = [each for each in counted if (part and part in each[0]) or each[0] == whole]
    counted.sort(key=lambda entry: -entry[1])
    page = slice_of(counted, paging)
    names = _spellings(view, [(term, latest) for term, _, latest in page.items])
    aliases = reader.aliases_of(names)
    items = [
        EntityCount(name, count, aliases.get(entity_key(name), []))
        for name, (_, count, _) in zip(names, page.items, strict=True)
    ]
    return Page(items, page.total, paging)


def _named(reader: Reader, name_or_alias: str) -> str:
    return reader.names_in(analyse(name_or_alias)).entity_for(name_or_alias)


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
    for term, numbers in view.terms_in_use(probes).items():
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
    records = view.load([number for _, number in uses])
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


@dataclass(frozen=True, slots=True)
class Holder:
    """A peer or a session, and how many of its records mention the entity."""

    id: str
    records: int


@dataclass(frozen=True, slots=True)
class Knowledge:
    name: str
    count: int
    aliases: list[str]
    peers: list[Holder]
    sessions: list[Holder]


def who_knows(
    reader: Reader, index: Index, paging: Paging, search: str | None = None
) -> Page[Knowledge]:
    """For each entity, who wrote most of it and where. The most often mentioned first."""
    view, page = index.view(reader), list_entities(reader, index, paging, search)
    return Page([_knowledge(view, each, MOST_HOLDERS) for each in page.items], page.total, paging)


def all_who_know(reader: Reader, index: Index, name: str) -> Knowledge:
    """Of one entity. One that no readable record mentions has a count of 0."""
    view = index.view(reader)
    term = entity_term(_named(reader, name))
    if not len(numbers := view.holders(term)):
        return Knowledge(name, 0, [], [], [])
    (name,) = _spellings(view, [(term, int(numbers[-1]))])
    aliases = reader.aliases_of([name]).get(entity_key(name), [])
    return _knowledge(view, EntityCount(name, len(numbers), aliases), None)


def who_may_read(manager: Caller, reader: Reader, index: Index, name: str) -> list[Holder]:
    """Of the entity's records that `reader` may read, how many each peer may."""
    view = index.view(reader)
    numbers = view.holders(entity_term(_named(reader, name)))
    return _most_first(
        Holder(peer, count)
        for peer, viewer in every_viewer(reader.db, manager)
        if (count := view.count_readable_by(viewer, numbers))
    )


def _knowledge(view: View, entity: EntityCount, most: int | None) -> Knowledge:
    numbers = view.holders(entity_term(entity.name))
    peers = _holders(view.reader.peer_names, view.author.take(numbers))
    sessions = _holders(view.reader.session_names, view.session.take(numbers))
    return Knowledge(entity.name, entity.count, entity.aliases, peers[:most], sessions[:most])


def _holders(
    names_of: Callable[[Iterable[int]], dict[int, str]], places: NDArray[np.int32]
) -> list[Holder]:
    ids, counts = np.unique(places, return_counts=True)
    count_of = dict(zip(ids.tolist(), counts.tolist(), strict=True))
    return _most_first(Holder(name, count_of[id_]) for id_, name in names_of(count_of).items())


def _most_first(holders: Iterable[Holder]) -> list[Holder]:
    """Ties go by name, since the order of internal ids can depend on hidden records."""
    return sorted(holders, key=lambda holder: (-holder.records, holder.id))
