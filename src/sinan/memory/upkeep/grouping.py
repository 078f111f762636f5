"""Finds groups among memories: restatements of one thing, and like episodes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from sinan import claims
from sinan.access.callers import Caller
from sinan.claims import Succession
from sinan.memory import facets, loading
from sinan.memory.cues import holding_at, newest_first
from sinan.memory.memory import Kind, Memory
from sinan.memory.upkeep.inspecting import MOST_EXAMINED
from sinan.search.catalog import MEMORIES, Mask
from sinan.search.index import Index, View
from sinan.text.similarity import gist_of, similarity

SMALLEST_PATTERN = 3
_ALIKE = 0.5
# How many earlier groups a memory is compared with for each key that it shares with them.
_COMPARED = 8


@dataclass(frozen=True, slots=True)
class Groups:
    #: Each group is oldest first.
    groups: list[list[Memory]]
    examined: int


def duplicates(db: Connection, caller: Caller, index: Index) -> Groups:
    view = index.view(db, caller, MEMORIES)
    examined = _examined(view, holding_at(view, None))
    groups: list[list[Memory]] = []
    by_key: dict[frozenset[str], list[list[Memory]]] = defaultdict(list)
    for memory in examined:
        keys = {
            frozenset(gist_of(t).weights) for t in (memory.summary, claims.topic(memory.summary))
        }
        ordered = sorted(keys, key=sorted)
        for group in (group for key in ordered for group in by_key[key][-_COMPARED:]):
            if claims.succession(group[0].summary, memory.summary) is Succession.RESTATES:
                group.append(memory)
                break
        else:
            groups.append([memory])
            for key in keys:
                by_key[key].append(groups[-1])
    return Groups([group for group in groups if len(group) > 1], len(examined))


def like_episodes(db: Connection, caller: Caller, index: Index) -> Groups:
    """The caller's own, in groups that could be folded: one access rule and one scope."""
    caller.require_peer("compress")
    view = index.view(db, caller, MEMORIES)
    examined = _examined(view, _own_episodes(view))
    groups: list[list[Memory]] = []
    by_term: dict[object, list[int]] = defaultdict(list)
    for memory in examined:
        gist = gist_of(memory.summary)
        keys = [(memory.record.rule, memory.scope, term) for term in gist.weights]
        near = sorted({place for key in keys for place in by_term[key][-_COMPARED:]})
        scores = [(similarity(gist, gist_of(groups[place][0].summary)), place) for place in near]
        score, place = max(scores, default=(0.0, 0))
        if score >= _ALIKE:
            groups[place].append(memory)
            continue
        for key in keys:
            by_term[key].append(len(groups))
        groups.append([memory])
    return Groups([group for group in groups if len(group) >= SMALLEST_PATTERN], len(examined))


def _own_episodes(view: View) -> Mask:
    own: Mask = view.columns.owner == (view.caller.peer_id or 0)
    return own & holding_at(view, None) & facets.holding(view, facets.kind_term(Kind.EPISODE))


def mixed_premises(group: Iterable[Memory]) -> bool:
    return len({memory.scope for memory in group}) > 1


def _examined(view: View, within: Mask) -> list[Memory]:
    return loading.load_numbered(view, reversed(newest_first(within)[:MOST_EXAMINED]))
