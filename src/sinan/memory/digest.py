"""The memories that lead a context: the guards that a query trips, then the best matches."""

import re
import threading
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from cachetools import LRUCache

from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.memory import facets, loading
from sinan.memory.cues import Cue, holding_at
from sinan.memory.memory import Guard, Memory
from sinan.memory.recalling import rank_memories
from sinan.memory.verifying import disagree
from sinan.search.catalog import Mask
from sinan.search.index import View
from sinan.text.scope import Scope
from sinan.text.similarity import gist_of

# How much of a trigger a query must hold.
_TRIPPED = 0.6
_GUARDS_TRIED = 100
_NEAR = 0.1
_RIVALS = 8
_ALTERNATIVES = re.compile(r"[|;；,，、\n]|\bor\b|或者?")


class Standing(StrEnum):
    GUARD = "GUARD"
    DISPUTED = "DISPUTED"
    VERIFIED = "VERIFIED"
    ASSERTED = "ASSERTED"


@dataclass(frozen=True, slots=True)
class Entry:
    memory: Memory
    standing: Standing
    score: float
    reason: str


@dataclass(frozen=True, slots=True)
class Digest:
    entries: list[Entry]
    #: With no entries, the nearest memory under the threshold. Its score is its similarity.
    nearest: Entry | None = None


def make_digest(view: View, query: str, scope: Scope, limit: int, threshold: float) -> Digest:
    within = holding_at(view, None) & ~facets.conflicting(view, scope)
    if not within.any():
        return Digest([])
    cue = Cue.read(view, query)
    entries = _guards(view, cue, within)[:limit]
    shown = {entry.memory.id for entry in entries}
    found = [(hit.memory, hit) for hit in rank_memories(view, cue, within, limit) if hit.memory]
    passing = [(m, hit) for m, hit in found if hit.passes(threshold) and m.id not in shown]
    passing = passing[: limit - len(entries)]
    near = {memory.id: _on_its_topic(view, memory, within, scope) for memory, _ in passing}
    loaded = {memory.record.id: memory for memory, _ in found}
    unloaded = {id_ for ids in near.values() for id_ in ids} - loaded.keys()
    loaded |= {memory.record.id: memory for memory in loading.load(view.db, view.viewer, unloaded)}
    for memory, hit in passing:
        why = "holds an identifier in the query" if hit.literal_match else "is like the query"
        reason = f"{why} (similarity {hit.similarity:.2f})"
        rivals = [loaded[id_] for id_ in near[memory.id] if id_ in loaded]
        entries.append(Entry(memory, _standing(memory, rivals, scope), hit.score, reason))
    if entries or not found:
        return Digest(entries)
    memory, hit = max(found, key=lambda pair: pair[1].similarity)
    nearest = Entry(memory, Standing.ASSERTED, hit.similarity, "the nearest, under the threshold")
    return Digest([], nearest if hit.similarity >= _NEAR else None)


def _guards(view: View, cue: Cue, within: Mask) -> list[Entry]:
    guards = within & facets.holding(view, facets.GUARD)
    if not guards.any():
        return []
    entries = [
        Entry(memory, Standing.GUARD, round(share, 4), "the query meets its trigger")
        for memory in loading.load_numbered(view, cue.by_words(view).best(guards, _GUARDS_TRIED))
        if memory.content.guard and (share := _met(memory.content.guard, cue)) >= _TRIPPED
    ]
    return sorted(entries, key=lambda entry: (-entry.score, -entry.memory.content.importance))


def _met(guard: Guard, cue: Cue) -> float:
    asked = gist_of(cue.text).terms
    return max(gist_of(part).share_in(asked) for part in _ALTERNATIVES.split(guard.trigger))


def _on_its_topic(view: View, memory: Memory, within: Mask, scope: Scope) -> set[int]:
    """The record ids of other owners' memories."""
    others = within & (view.columns.owner != memory.record.rule.grant.owner)
    if not others.any():
        return set()
    topic = Cue(memory.summary, memory.record.entities).by_topic(view)
    near = topic.best(others & facets.holding(view, facets.scope_term(memory.scope)), _RIVALS)
    if scope:
        near += topic.best(others, _RIVALS)
    return set(map(view.record_id, near))


def _standing(memory: Memory, rivals: list[Memory], scope: Scope) -> Standing:
    """As in verify, a rival has the same premises, or the query meets the premises of both."""
    for rival in rivals:
        both_apply = rival.scope.premises | memory.scope.premises <= scope.premises
        competes = both_apply or rival.scope == memory.scope
        if competes and not rival.evidence.has_failed and disagree(rival, memory):
            return Standing.DISPUTED
    return Standing.VERIFIED if memory.evidence.is_fresh else Standing.ASSERTED


class Tally:
    """How often each caller's digest came up empty since the server started.

    It is kept apart for each audience, since what one hides must not show in another's count.
    It goes by ids, so that a namesake inherits nothing, and a peer that has none is not counted.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: LRUCache[object, Counter[bool]] = LRUCache(10_000)

    def note(self, caller: Caller, viewer: Viewer, *, empty: bool) -> None:
        if caller.peer is None or caller.peer_id is not None:
            with self._lock:
                self._counts.setdefault(self._key(caller, viewer), Counter())[empty] += 1

    def of(self, caller: Caller, viewer: Viewer) -> tuple[int, int]:
        """How many digests it was given, and how many held no memory."""
        with self._lock:
            counts = self._counts.get(self._key(caller, viewer), Counter())
            return counts.total(), counts[True]

    @staticmethod
    def _key(caller: Caller, viewer: Viewer) -> object:
        sessions = frozenset(audience.session for audience in viewer.audiences)
        return caller.workspace_id, caller.peer, caller.peer_id, sessions
