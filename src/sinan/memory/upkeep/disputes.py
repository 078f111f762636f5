"""Finds current memories of different owners that disagree under the same premises."""

from dataclasses import dataclass

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.memory import facets, loading
from sinan.memory.cues import Cue, holding_at, newest_first
from sinan.memory.memory import Memory
from sinan.memory.verifying import disagree
from sinan.search.catalog import MEMORIES
from sinan.search.index import Index

#: From the newest back. Each costs a search, and its rivals may be of any age.
MOST_EXAMINED = 500
_RIVALS = 8


@dataclass(frozen=True, slots=True)
class Disputes:
    #: The earlier to arrive and the later, for the latest dispute first.
    pairs: list[tuple[Memory, Memory]]
    examined: int


def find_disputes(db: Connection, caller: Caller, index: Index) -> Disputes:
    """As in verify, a memory whose check failed disputes nothing."""
    view = index.view(db, caller, MEMORIES)
    earlier = holding_at(view, None)
    examined = loading.load_numbered(view, newest_first(earlier)[:MOST_EXAMINED])
    pairs = []
    for memory in examined:
        earlier[view.number_of(memory.record.id)] = False
        others = earlier & (view.columns.owner != memory.record.rule.grant.owner)
        others &= facets.holding(view, facets.scope_term(memory.scope))
        if memory.evidence.has_failed or not others.any():
            continue
        near = Cue(memory.summary, memory.record.entities).by_topic(view).best(others, _RIVALS)
        pairs += [
            (rival, memory)
            for rival in loading.load_numbered(view, near)
            if not rival.evidence.has_failed and disagree(rival, memory)
        ]
    return Disputes(pairs, len(examined))
