"""The memories that lead a context: pins, the guards that a query trips, and the best matches."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count

from cachetools import LRUCache

from sinan.memory import shares
from sinan.memory.memory_query import (
    MemoryQuery,
    about_others,
    conflicting,
    newest_first,
    not_meant,
)
from sinan.memory.recall import Hit, rank_memories
from sinan.memory.updates import Update, Updates
from sinan.memory.verify import disagree
from sinan.repository import analysis
from sinan.repository.models import (
    Guard,
    Mask,
    Memory,
    Record,
)
from sinan.repository.reader import Reader
from sinan.search.view import View
from sinan.text.scope import Scope
from sinan.text.similarity import gist_of
from sinan.text.terms import segments, terms

# How much of a trigger a query must hold.
_TRIPPED = 0.6
_GUARDS_TRIED = 100
_SHORTEST_ABBREVIATION = 4  # prod, auth, repo
_FURTHER = 0.2
# A trigger names an act with any of many verbs.
_DOING, _DOING_SHARE = frozenset(terms("run do perform execute apply start")), 0.3
_NEAR = 0.1
_RIVALS = 8
_MOST_PINNED = 50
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
    update: Update | None = None

    @staticmethod
    def updating(later: Memory) -> "Entry":
        return Entry(later, Standing.ASSERTED, 0.0, "may update a memory that matches")


@dataclass(frozen=True, slots=True)
class Digest:
    entries: list[Entry]
    #: With no entries, the nearest memory under the threshold. Its score is its similarity.
    nearest: Entry | None = None


class Applying:
    """The memories that hold within one context's scope and `about`. `view` is of all memories."""

    def __init__(self, view: View, scope: Scope, about: str | None) -> None:
        self._view, self._scope, self.updates = view, scope, Updates(view)
        self.mask = view.holding_at(None) & ~conflicting(view, scope) & ~not_meant(view, about)

    def digest(self, text: str, limit: int, threshold: float) -> Digest:
        view, within = self._view, self.mask
        if not within.any():
            return Digest([])
        query = MemoryQuery.read(view, text)
        guards = _guards(view, query, within)
        shown = {entry.memory.id for entry in guards}
        found = [(h.memory, h) for h in rank_memories(view, query, within, limit) if h.memory]
        passing = [
            Entry(memory, Standing.ASSERTED, hit.score, _why(hit))
            for memory, hit in found
            if hit.passes(threshold) and memory.id not in shown
        ]
        if entries := share_out(guards + passing, limit):
            entries = self._after_their_updates(entries, guards + passing, limit)
            return Digest(self.marked(entries, at_hand=[memory for memory, _ in found]))
        if not found:
            return Digest([])
        memory, hit = max(found, key=lambda pair: pair[1].similarity)
        if hit.similarity < _NEAR:
            return Digest([])
        latest, why = self.updates.chain(memory)[0], "the nearest, under the threshold"
        return Digest([], Entry(latest, Standing.ASSERTED, hit.similarity, why))

    def pinned(self) -> list[Entry]:
        """First those whose premises the scope states, then the more important, then the later.
        Each author's latest comes before any author's second, so that none crowds out the rest."""
        view, premises = self._view, self._scope.premises
        turns: dict[int, Iterator[int]] = defaultdict(count)
        numbers = newest_first(self.mask & view.holding(analysis.PINNED))
        numbers.sort(key=lambda number: next(turns[view.author[number]]))
        pins = view.load_memories(numbers[:_MOST_PINNED])
        pins.sort(key=lambda m: (m.scope.premises <= premises, m.content.importance), reverse=True)
        entries = [Entry(memory, Standing.ASSERTED, 1.0, "is pinned") for memory in pins]
        return self.marked(self._after_their_updates(entries, entries, 2 * _MOST_PINNED))

    def marked(
        self, entries: list[Entry], ahead: Collection[str] = (), at_hand: Sequence[Memory] = ()
    ) -> list[Entry]:
        """Each with its standing, and with what updates it among those before it and `ahead`."""
        marked, ids = [], set(ahead)
        for entry in entries:
            marked.append(replace(entry, update=self.updates.among(entry.memory, ids)))
            ids.add(entry.memory.id)
        return _with_standings(self._view, marked, at_hand, self.mask, self._scope)

    def _after_their_updates(
        self, entries: list[Entry], at_hand: list[Entry], limit: int
    ) -> list[Entry]:
        known = {entry.memory.id: entry for entry in at_hand}

        def entry_for(later: Memory, updated: Entry) -> Entry:
            return replace(known.get(later.id) or Entry.updating(later), score=updated.score)

        return self.updates.ahead(entries, lambda entry: entry.memory, entry_for, limit)


def share_out(entries: Sequence[Entry], limit: int, given: Sequence[Record] = ()) -> list[Entry]:
    """Those that get the places that `given` leaves, in their order."""
    ranked = [
        each._replace(is_guard=entry.standing is Standing.GUARD)
        for each, entry in zip(
            shares.candidates_of([e.memory for e in entries]), entries, strict=True
        )
    ]
    chosen = shares.choose(ranked, limit, [record.author_id for record in given], halves=True)
    return [entries[position] for position in chosen]


def _why(hit: Hit) -> str:
    why = "holds an identifier in the query" if hit.literal_match else "is like the query"
    return f"{why} (similarity {hit.similarity:.2f})"


def _guards(view: View, query: MemoryQuery, within: Mask) -> list[Entry]:
    # The trigger of a guard that not every reader inherits is not indexed, so all those are tried.
    numbers = newest_first(within & view.holding(analysis.PARTLY_GUARDED))
    if (guards := within & view.holding(analysis.GUARD)).any():
        numbers = query.by_words(view).among(guards).best_of_all_authors(_GUARDS_TRIED) + numbers
    tripped = [
        (met, memory)
        for memory in view.load_memories(numbers)
        if memory.content.guard
        and (met := _met(memory, memory.content.guard, query))[0] >= _TRIPPED
    ]
    tripped.sort(key=lambda pair: (pair[0], pair[1].content.importance), reverse=True)
    # Every author's best guard comes before any author's second.
    turns: dict[int, Iterator[int]] = defaultdict(count)
    tripped.sort(key=lambda pair: next(turns[pair[1].record.author_id]))
    return [
        Entry(memory, Standing.GUARD, round(share, 4), "the query meets its trigger")
        for (share, _), memory in tripped
    ]


def _met(memory: Memory, guard: Guard, query: MemoryQuery) -> tuple[float, int]:
    """How much of the trigger the query holds, whole or abbreviated, and how many terms it has.

    Where it holds a good part, a word that it shares with the rest of the guard makes up for one.
    """
    asked, words = set(gist_of(query.text).found_by), set(segments(query.text))
    for word in segments(guard.trigger):
        starts = (word[:end] for end in range(_SHORTEST_ABBREVIATION, len(word) - 2))
        if any(start in words for start in starts):
            asked.update(terms(word))
    rest = gist_of(f"{memory.summary}\n{guard.action}").weights.keys() - terms(guard.trigger)
    further = any(gist_of(query.text).topical.get(term, 0) > 0.5 for term in rest)
    best = 0.0, 0
    for part in map(gist_of, _ALTERNATIVES.split(guard.trigger)):
        weights = {t: w * (_DOING_SHARE if t in _DOING else 1) for t, w in part.topical.items()}
        held = [weight for term, weight in weights.items() if part.forms.is_among(term, asked)]
        share = sum(held) / sum(weights.values()) if held else 0.0
        best = max(best, (min(share + _FURTHER * (further and len(held) > 1), 1.0), len(weights)))
    return best


def _with_standings(
    view: View, entries: list[Entry], at_hand: Sequence[Memory], within: Mask, scope: Scope
) -> list[Entry]:
    facts = [entry.memory for entry in entries if entry.standing is not Standing.GUARD]
    near = {memory.id: _on_its_topic(view, memory, within, scope) for memory in facts}
    loaded = {memory.record.id: memory for memory in at_hand}
    unloaded = {id_ for ids in near.values() for id_ in ids} - loaded.keys()
    loaded |= {memory.record.id: memory for memory in view.reader.load_memories(unloaded)}
    standings = {
        memory.id: _standing(memory, [loaded[i] for i in near[memory.id] if i in loaded], scope)
        for memory in facts
    }
    return [replace(e, standing=standings.get(e.memory.id, e.standing)) for e in entries]


def _on_its_topic(view: View, memory: Memory, within: Mask, scope: Scope) -> set[int]:
    """The record ids of other authors' memories."""
    others = (
        within & ~view.author.equals(memory.record.author_id) & ~about_others(view, memory.about)
    )
    if not others.any():
        return set()
    topic = MemoryQuery(memory.summary, memory.record.entities).by_topic(view)
    topic = topic.among(others)
    alike = topic.where(view.holds(analysis.scope_term(memory.scope), topic.numbers))
    near = alike.best(_RIVALS)
    if len(near) == _RIVALS:  # they may all be copies of it
        near += alike.best_unlike([memory], _RIVALS // 2)
    if scope:
        near += topic.best(_RIVALS)
    return set(map(view.record_id, near))


def _standing(memory: Memory, rivals: list[Memory], scope: Scope) -> Standing:
    """As in verify, a rival has the same premises, or the query meets the premises of both."""
    for rival in rivals:
        both_apply = rival.scope.premises | memory.scope.premises <= scope.premises
        competes = both_apply or rival.scope == memory.scope
        settled = rival.is_settled_with(memory)
        if competes and not (settled or rival.evidence.has_failed) and disagree(rival, memory):
            return Standing.DISPUTED
    return Standing.VERIFIED if memory.evidence.is_fresh else Standing.ASSERTED


class DigestCounts:
    """How often each caller's digest came up empty since the server started.

    It is kept apart for each audience, since what one hides must not show in another's count.
    It goes by ids, so that a namesake inherits nothing, and a peer that has none is not counted.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: LRUCache[object, Counter[bool]] = LRUCache(10_000)

    def note(self, reader: Reader, *, empty: bool) -> None:
        if reader.caller.peer is None or reader.caller.peer_id is not None:
            with self._lock:
                self._counts.setdefault(self._key(reader), Counter())[empty] += 1

    def of(self, reader: Reader) -> tuple[int, int]:
        """How many digests it was given, and how many held no memory."""
        with self._lock:
            counts = self._counts.get(self._key(reader), Counter())
            return counts.total(), counts[True]

    @staticmethod
    def _key(reader: Reader) -> object:
        sessions = frozenset(audience.session for audience in reader.viewer.audiences)
        return reader.workspace_id, reader.caller.peer, reader.caller.peer_id, sessions
