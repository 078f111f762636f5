"""Which later memory puts an earlier one out of date, or may.

An answer, the writer's or the LLM's, is stored. An open question is not: it is worked out for each
reader, from what this reader may read, so a hidden memory neither raises nor closes one.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import TypeVar

from sinan.memory.likeness import Doubt, Rarity, doubt, ends
from sinan.memory.memory_query import Candidates, MemoryQuery, about_others
from sinan.repository import analysis
from sinan.repository.models import Kind, Mask, Memory, State
from sinan.search.view import View
from sinan.store.columns import microseconds
from sinan.text.scope import Scope

MOST_OFFERED = 3
_CANDIDATES = 5  # from each search
#: The least `Rarity.likeness` of a memory and one that may replace it.
_ALIKE = 0.3
_WORTH_JUDGING = 0.2
# A later memory is taken to be about the earlier one most like it, and any so nearly as alike.
_OPEN_SHARE, _OFFERED_SHARE = 0.6, 0.4
#: With an embedder, the least similarity in meaning at which a writer is asked.
_ALIKE_IN_MEANING = 0.45
_LONGEST_CHAIN, _MOST_FOLLOWED = 4, 50

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Update:
    by: Memory
    #: Its writer or the LLM said that it replaces the earlier one. Otherwise the question is open.
    settled: bool


class Updates:
    """For one view, among the memories that hold now or held at `as_of`."""

    def __init__(self, view: View, as_of: datetime | None = None) -> None:
        self._view, self._as_of, self._holding = view, as_of, view.holding_at(as_of)
        self._rarity = Rarity(view, as_of)
        self._found: dict[int, Update | None] = {}
        self._by_words = cache(lambda summary: MemoryQuery(summary, []).by_words(view))
        self._with_scope = cache(partial(_with_scope, view))
        self._ended = view.in_state(State.OVERRIDDEN, State.SUPERSEDED)
        self._nearby: dict[int, Candidates] = {}
        self._likest: dict[int, float] = {}

    def of(self, memory: Memory) -> Update | None:
        id_ = memory.record.id
        if id_ not in self._found:
            holds = self._holds(memory) or memory.state.is_demoted
            self._found[id_] = (self.settled(memory) or self._open(memory)) if holds else None
        return self._found[id_]

    def id_for(self, memory: Memory) -> str | None:
        update = self.of(memory)
        return update.by.id if update else None

    def settled(self, memory: Memory) -> Update | None:
        """A teammate's word stands through later versions and corrections, but not a retraction."""
        reader = self._view.reader
        for said in reader.load_memories(memory.updated_by):
            later = said if self._holds(said) else reader.what_holds_for(said)
            if later and later.id != memory.id and self._holds(later):
                return Update(later, settled=True)
        return None

    def chain(self, memory: Memory) -> list[Memory]:
        """What updates it, and what updates that, with the latest first and the memory last.
        Of a long chain, those just before the latest are left out."""
        found = self._succession(memory)
        return found[:1] + found[1:][-_LONGEST_CHAIN:]

    def among(self, memory: Memory, ids: Collection[str]) -> Update | None:
        """What updates it, or failing that what updates that, among the memories with these ids."""
        settled = True
        for earlier in self._succession(memory)[:0:-1]:
            if update := self.of(earlier):
                settled = settled and update.settled
                if update.by.id in ids:
                    return Update(update.by, settled)
        return None

    def _succession(self, memory: Memory) -> list[Memory]:
        found = [memory]
        while len(found) <= _MOST_FOLLOWED and (update := self.of(found[0])):
            if any(update.by.id == each.id for each in found):
                break
            found.insert(0, update.by)
        return found

    def ahead(
        self,
        items: Sequence[T],
        memory_of: Callable[[T], Memory | None],
        item_for: Callable[[Memory, T], T | None],
        limit: int,
    ) -> list[T]:
        """The first `limit`, each after what updates it. `item_for` is given that, and the item."""
        placed: dict[object, T] = {}
        for place, item in enumerate(items[:limit]):
            memory = memory_of(item)
            for later in self.chain(memory)[:-1] if memory else ():
                if later.record.id not in placed and (new := item_for(later, item)):
                    placed[later.record.id] = new
            placed.setdefault(memory.record.id if memory else (place,), item)
        kept = list(placed.values())
        while len(kept) > limit:
            del kept[self._least_needed(list(map(memory_of, kept)), limit)]
        return kept

    def _least_needed(self, placed: Sequence[Memory | None], limit: int) -> int:
        """The last, unless that is its author's only place and another has more than half."""
        authors = [memory and memory.record.author_id for memory in placed]
        if authors.count(authors[-1]) == 1:
            updating = {later.id for m in placed if m for later in self.chain(m)[:-1]}
            for place, memory in reversed(list(enumerate(placed))):
                crowds = 2 * authors.count(authors[place]) > limit
                if memory and crowds and memory.id not in updating:
                    return place
        return -1

    def to_offer(self, later: Memory) -> list[Memory]:
        """The earlier memories that its writer should be asked about, the most alike first."""
        if not self._holds(later):
            return []
        view, earlier = self._view, self._earlier(later)
        least = max(_ALIKE, _OFFERED_SHARE * self._most_alike(later))
        scores = {m.record.id: self._rarity.likeness(m.summary, later.summary) for m in earlier}
        by_meaning = MemoryQuery(later.summary, []).by_meaning(view)
        by_meaning = self._beside(later, by_meaning.where(by_meaning.scores >= _ALIKE_IN_MEANING))
        meant = self._before(later, by_meaning).best(MOST_OFFERED - 1)
        offered = [
            memory
            for memory in sorted(earlier, key=lambda m: -scores[m.record.id])
            if (found := self._doubt(memory, later)) is Doubt.SURE
            or (found and scores[memory.record.id] >= least)
        ]
        offered[MOST_OFFERED - len(meant) : 0] = [
            m for m in self._load(meant) if self._doubt(m, later)
        ]
        return list({memory.id: memory for memory in offered}.values())[:MOST_OFFERED]

    def put_in_doubt_by(self, later: Memory) -> list[Memory]:
        """The earlier memories that are served as updated by it, with the question still open."""
        doubted = (memory for memory in self._earlier(later) if self._doubt(memory, later))
        return [memory for memory in doubted if self.of(memory) == Update(later, settled=False)]

    def to_judge(self, memory: Memory) -> list[tuple[Memory, Memory]]:
        """The pairs, earlier and later, that a new memory gives the LLM to answer for.

        Its wording rules none out, since the LLM reads that better.
        """
        if not self._holds(memory):
            return []
        alike = [
            (self._rarity.likeness(m.summary, memory.summary), m) for m in self._earlier(memory)
        ]
        alike.sort(key=lambda each: -each[0])
        least = max(_WORTH_JUDGING, _OFFERED_SHARE * alike[0][0] if alike else 0)
        nearest = [m for likeness, m in alike[:MOST_OFFERED] if likeness >= least]
        earlier = {m.id: m for m in self.to_offer(memory) + nearest if m.summary != memory.summary}
        pairs = [(each, memory) for each in earlier.values()]
        if update := self._open(memory):  # it may have arrived after what replaces it
            pairs.append((memory, update.by))
        return [pair for pair in pairs if self.may_follow(*pair)]

    def may_follow(self, earlier: Memory, later: Memory) -> bool:
        """Whether one could replace the other, whatever their words, and nobody has answered."""
        checked_at = earlier.evidence.at if earlier.evidence.is_fresh else None
        return not (
            not self._holds(earlier)
            or earlier.is_about_another(later)
            or (checked_at and checked_at > later.written_at)
            or self._time(earlier) >= self._time(later)
            or later.evidence.has_failed
            or later.record.id in earlier.updated_by + earlier.compatible_with
            or earlier.record.id in later.compatible_with
            or self._view.reader.has_settled(later, earlier)
        )

    def _open(self, memory: Memory) -> Update | None:
        others = self._near(memory).among(self._holding)
        after = self._view.occurred_at.take(others.numbers) >= microseconds(memory.asserted_at)
        # One that happened before it may have been said again since.
        numbers = others.where(after).best_of_all_authors(_CANDIDATES) + others.best(2)
        time = self._time(memory)
        laters = [
            later
            for later in self._load(numbers)
            if self._time(later) > time and not later.is_settled_with(memory)
        ]
        self._rarity.prepare(each.summary for each in (memory, *laters))
        ranked = [(self._rarity.likeness(memory.summary, each.summary), each) for each in laters]
        ranked.sort(key=lambda pair: (pair[0], self._time(pair[1])), reverse=True)
        for place, (likeness, later) in enumerate(ranked):
            if likeness < _ALIKE and place >= MOST_OFFERED:
                break
            found = self._doubt(memory, later, is_alike=likeness >= _ALIKE)
            if found is Doubt.SURE or (
                found is Doubt.OPEN and likeness >= _OPEN_SHARE * self._most_alike(later)
            ):
                return Update(later, settled=False)
        return None

    def _doubt(self, earlier: Memory, later: Memory, *, is_alike: bool = True) -> Doubt:
        """Of two that are not alike, only their structure can raise one."""
        if not self.may_follow(earlier, later):
            return Doubt.NONE
        events = Kind.EPISODE is earlier.content.kind
        if is_alike:
            return doubt(earlier.summary, later.summary, events=events)
        return Doubt.SURE if ends(earlier.summary, later.summary, events=events) else Doubt.NONE

    def _earlier(self, later: Memory) -> list[Memory]:
        """The nearest that hold, and the nearest that no longer does."""
        near = self._near(later)
        nearest = self._before(later, near).best_of_all_authors(_CANDIDATES)
        return self._load(nearest + near.among(self._ended).best(1))

    def _most_alike(self, later: Memory) -> float:
        """How alike the earlier memory is that is most like it. Of what no longer holds, only what
        it has itself replaced counts."""
        if later.record.id not in self._likest:
            near = self._near(later)
            numbers = self._before(later, near).best(_CANDIDATES) + near.among(self._ended).best(1)
            texts = [
                memory.summary
                for memory in self._load(numbers)
                if later.id in (memory.id, memory.successor and memory.successor.public_id)
                or (self._holds(memory) and memory.summary != later.summary)
            ]
            self._rarity.prepare([later.summary, *texts])
            alike = (self._rarity.likeness(text, later.summary) for text in texts)
            self._likest[later.record.id] = max(alike, default=0.0)
        return self._likest[later.record.id]

    def _before(self, later: Memory, found: Candidates) -> Candidates:
        """Those that hold, and did not happen after it."""
        at, moment = self._view.occurred_at.take(found.numbers), microseconds(later.asserted_at)
        if later.asserted_at == later.record.occurred_at:
            at += found.numbers > self._view.number_of(later.record.id)  # a tie goes by arrival
        return found.where((at <= moment) & self._holding.take(found.numbers))

    def _near(self, memory: Memory) -> Candidates:
        if (id_ := memory.record.id) not in self._nearby:
            self._nearby[id_] = self._beside(memory, self._by_words(memory.summary))
        return self._nearby[id_]

    def _beside(self, memory: Memory, found: Candidates) -> Candidates:
        """The others with its scope that are about no other peer. An exception under other
        premises replaces nothing."""
        alike = self._with_scope(memory.scope, memory.about).take(found.numbers)
        return found.where(alike & (found.numbers != self._view.number_of(memory.record.id)))

    def _holds(self, memory: Memory) -> bool:
        return bool(self._holding[self._view.number_of(memory.record.id)])

    def _time(self, memory: Memory) -> tuple[datetime, int]:
        return memory.asserted_by(self._as_of), memory.record.id

    def _load(self, numbers: Iterable[int]) -> list[Memory]:
        return self._view.load_memories(dict.fromkeys(numbers))


def _with_scope(view: View, scope: Scope, about: str | None) -> Mask:
    return view.holding(analysis.scope_term(scope)) & ~about_others(view, about)
