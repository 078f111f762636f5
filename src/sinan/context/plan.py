"""The route plan: what a query mentions, where that was discussed, and who knows about it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from sinan.context.entities import Mention, mentions_in
from sinan.repository.index import Column
from sinan.repository.models import (
    Mask,
)
from sinan.repository.reader import Reader
from sinan.search.query import Query, read_query, weigh
from sinan.search.ranking import Hit, Signal, rank
from sinan.search.view import Index, View
from sinan.store.columns import (
    moment_at,
    now,
)

CANDIDATES = 200
# A record is relevant if it scores at least this share of the best one. Room to spare in a context
# goes to weaker matches too.
RELEVANT, _WEAKLY_RELEVANT = 0.2, 0.1
# Each further record in one place counts for this much of the one before, so that one good
# record outweighs many poor ones.
_DIMINISHING = 0.6
_KNOWING = frozenset({Signal.WORDS, Signal.MEANING, Signal.SPEAKER})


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
    #: That of the view that it was made from. It holds for any view with the same one.
    stamp: object


def route(reader: Reader, index: Index, text: str, limit: int) -> Plan:
    plan = make_plan(index.view(reader), text)
    return replace(plan, sessions=plan.sessions[:limit], peers=plan.peers[:limit])


def make_plan(view: View, text: str) -> Plan:
    """Made from the index: the text of the records that it points to is not yet needed."""
    query = read_query(view.reader, text, now())
    mentions = mentions_in(view, query)
    query = replace(
        query, entities=list(dict.fromkeys(query.entities + [m.name for m in mentions]))
    )
    hits = relevant_hits(view, query)
    leading = [hit for hit in hits if hit.score >= RELEVANT * hits[0].score]
    # Saying "ok" beside something relevant does not make a peer know about it.
    knowing = [hit for hit in leading if not _KNOWING.isdisjoint(hit.signals)]
    return Plan(
        query,
        mentions,
        hits,
        _leads(view, view.reader.session_names, view.session, leading, mentions),
        _leads(view, view.reader.peer_names, view.author, knowing, mentions),
        view.stamp,
    )


def relevant_hits(view: View, query: Query, within: Mask | None = None) -> list[Hit]:
    hits = rank(view, query, CANDIDATES, within)
    weak = _WEAKLY_RELEVANT if weigh(query).has_topic else RELEVANT
    return [h for h in hits if h.score >= (weak if h.by_content else RELEVANT) * hits[0].score]


def _leads(
    view: View,
    names_of: Callable[[Iterable[int]], dict[int, str]],
    place_of: Column,
    hits: list[Hit],
    mentions: list[Mention],
) -> list[Lead]:
    by_place = defaultdict(list)
    numbers = np.array([hit.number for hit in hits], np.int32)
    places, times = place_of.take(numbers).tolist(), view.occurred_at.take(numbers).tolist()
    for hit, place, at in zip(hits, places, times, strict=True):
        by_place[place].append((hit.score, at))
    discussed = {m.name: set(np.unique(place_of.take(m.numbers)).tolist()) for m in mentions}
    leads = []
    for place, name in names_of(by_place).items():
        scores, times = zip(*by_place[place], strict=True)
        score = sum(each * _DIMINISHING**position for position, each in enumerate(scores))
        entities = [entity for entity, places in discussed.items() if place in places]
        leads.append(Lead(name, round(score, 4), len(scores), entities, moment_at(max(times))))
    return sorted(leads, key=lambda lead: (-lead.score, lead.id))
