"""The route plan: what a query mentions, where that was discussed, and who knows about it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table, select

from sinan.access.callers import Caller
from sinan.memory.settings import read_settings
from sinan.routing.entities import Mention, mentions_in
from sinan.search.catalog import Mask
from sinan.search.index import Index, View
from sinan.search.query import Query, read_query
from sinan.search.ranking import Hit, Signal, rank
from sinan.store import tables
from sinan.store.columns import among, moment_at, now

CANDIDATES = 200
# A record is relevant if it scores at least this share of the best one.
_RELEVANT = 0.2
# Each further record in one place counts for this much of the one before, so that one good
# record outweighs many poor ones.
_DIMINISHING = 0.6
_KNOWING = frozenset({Signal.WORDS, Signal.MEANING, Signal.SPEAKER})
_NAMES = {
    table: select(table.c.id, table.c.name).where(among(table.c.id, "ids"))
    for table in (tables.sessions, tables.peers)
}


@dataclass(frozen=True, slots=True)
class Lead:
    """A session to look in, or a peer to ask."""

    id: str
    score: float
    records: int
    entities: list[str]
    last_at: datetime


@dataclass(frozen=True, slots=True)
class Plan:
    query: Query
    mentions: list[Mention]
    hits: list[Hit]
    sessions: list[Lead]
    peers: list[Lead]


def route(db: Connection, caller: Caller, index: Index, text: str, limit: int) -> Plan:
    plan = make_plan(index.view(db, caller, read_settings(db, caller).shelf), text)
    return replace(plan, sessions=plan.sessions[:limit], peers=plan.peers[:limit])


def make_plan(view: View, text: str) -> Plan:
    """Made from the index: the text of the records that it points to is not yet needed."""
    query = read_query(view.db, view.caller.workspace_id, text, now())
    mentions = mentions_in(view, query)
    query = replace(
        query, entities=list(dict.fromkeys(query.entities + [m.name for m in mentions]))
    )
    hits = relevant_hits(view, query)
    # Saying "ok" beside something relevant does not make a peer know about it.
    knowing = [hit for hit in hits if not _KNOWING.isdisjoint(hit.signals)]
    return Plan(
        query,
        mentions,
        hits,
        _leads(view, tables.sessions, view.columns.session, hits, mentions),
        _leads(view, tables.peers, view.columns.owner, knowing, mentions),
    )


def relevant_hits(view: View, query: Query, within: Mask | None = None) -> list[Hit]:
    hits = rank(view, query, CANDIDATES, within)
    return [hit for hit in hits if hit.score >= _RELEVANT * hits[0].score]


def _leads(
    view: View, table: Table, place_of: NDArray[np.int32], hits: list[Hit], mentions: list[Mention]
) -> list[Lead]:
    by_place = defaultdict(list)
    for hit in hits:
        by_place[int(place_of[hit.number])].append(hit)
    discussed = {m.name: set(np.unique(place_of[m.numbers]).tolist()) for m in mentions}
    leads = []
    for place, name in view.db.execute(_NAMES[table], {"ids": by_place}).all():
        found = by_place[place]
        score = sum(hit.score * _DIMINISHING**position for position, hit in enumerate(found))
        last_at = max(int(view.columns.occurred_at[hit.number]) for hit in found)
        entities = [entity for entity, places in discussed.items() if place in places]
        leads.append(Lead(name, round(score, 4), len(found), entities, moment_at(last_at)))
    return sorted(leads, key=lambda lead: (-lead.score, lead.id))
