"""Who knows what: for each entity, who wrote of it and where, in records the caller may read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table, select

from sinan.access.callers import Caller
from sinan.memory.settings import read_settings
from sinan.routing.entities import list_entities
from sinan.search.index import Index
from sinan.store import tables
from sinan.store.columns import among
from sinan.store.paging import Page, Paging
from sinan.text.terms import entity_term

MOST_HOLDERS = 20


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


def who_knows(db: Connection, caller: Caller, index: Index, paging: Paging) -> Page[Knowledge]:
    """The most often mentioned first."""
    view = index.view(db, caller, read_settings(db, caller).shelf)
    page, items = list_entities(db, caller, index, paging), []
    for entity in page.items:
        numbers = view.postings(entity_term(entity.name)).numbers
        peers = _holders(db, tables.peers, view.columns.owner.take(numbers))
        sessions = _holders(db, tables.sessions, view.columns.session.take(numbers))
        items.append(Knowledge(entity.name, entity.count, entity.aliases, peers, sessions))
    return Page(items, page.total, paging)


def _holders(db: Connection, table: Table, places: NDArray[np.int32]) -> list[Holder]:
    """Ties go by name, since the order of internal ids can depend on hidden records."""
    ids, counts = np.unique(places, return_counts=True)
    count_of = dict(zip(ids.tolist(), counts.tolist(), strict=True))
    named = db.execute(select(table.c.id, table.c.name).where(among(table.c.id, count_of)))
    holders = [Holder(name, count_of[id_]) for id_, name in named]
    return sorted(holders, key=lambda holder: (-holder.records, holder.id))[:MOST_HOLDERS]
