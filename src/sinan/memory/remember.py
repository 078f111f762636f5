"""Remember. Candidates are found before the write lock is taken, and judged under it.

Whatever was written or changed in between is a candidate too, so writers that race, and the
memories of one batch, see each other.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sinan import claims
from sinan.access import write_policy
from sinan.access.rules import Sharing, Visibility
from sinan.access.write_policy import Change
from sinan.claims import Succession
from sinan.errors import SinanError
from sinan.memory import corrections, revisions
from sinan.memory.drafts import Draft, Nearby, Remembered, new_memory, require_versions
from sinan.memory.memory_query import MemoryQuery, about_others, scope_for
from sinan.repository import analysis, idempotency
from sinan.repository.idempotency import Attempt
from sinan.repository.memory_writer import MemoryWriter
from sinan.repository.models import (
    Memory,
    State,
)
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.repository.writer import Writer
from sinan.search.view import Index, View
from sinan.store.changes import Head
from sinan.store.columns import now
from sinan.text.sanitise import sanitise
from sinan.text.scope import Scope
from sinan.text.similarity import gist_of

NEIGHBOURS = 3
_CANDIDATES = 6  # from each search, and then by each measure
#: Given a draft's query and scope, the records that may say the same or the opposite, whoever may
#: read them. They decide who gets an event, and are never loaded here.
FindSimilar = Callable[[MemoryQuery, Scope], Sequence[int]]


@dataclass(frozen=True, slots=True)
class Candidates:
    query: MemoryQuery
    #: The ids of the readable records nearest to the draft.
    nearest: Sequence[int] = ()
    similar: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class Prepared:
    head: Head
    #: For each draft.
    candidates: list[Candidates]

    @classmethod
    def of_nothing(cls, drafts: Sequence[Draft]) -> "Prepared":
        """As if the workspace had been empty, so that whatever it holds counts as recent."""
        return cls(Head(0, 0, 0), [Candidates(MemoryQuery(draft.summary, [])) for draft in drafts])


def prepare(
    reader: Reader, index: Index, drafts: Sequence[Draft], find_similar: FindSimilar
) -> Prepared:
    write_policy.authorize(reader.caller, Change.REMEMBER)
    reader.settings.require_enabled()
    view = index.view(reader, MEMORIES)
    return Prepared(reader.head(), [_candidates(view, draft, find_similar) for draft in drafts])


def remember(
    writer: Writer, drafts: Sequence[Draft], prepared: Prepared, attempt: Attempt | None
) -> list[Remembered]:
    """All of the drafts, in order, or none."""
    results = idempotency.once(
        writer.db, writer.caller, attempt, Remembered, lambda: _write_all(writer, drafts, prepared)
    )
    return [_still_readable(writer, result) for result in results]


def _write_all(writer: Writer, drafts: Sequence[Draft], prepared: Prepared) -> list[Remembered]:
    writer.authorize(Change.REMEMBER)
    writer.settings.require_enabled()
    writer.ensure_peers([writer.caller.peer or ""])
    recent = _Recent(writer, prepared.head)
    results: list[Remembered] = []
    for position, (draft, found) in enumerate(zip(drafts, prepared.candidates, strict=True)):
        if results:
            recent.catch_up()
        try:
            require_versions(writer, draft.if_versions)
            near, similar = (
                recent.near(found.query, found.nearest),
                [*found.similar, *recent.arrivals],
            )
            results.append(_write(writer, draft, found.query, near, similar))
        except SinanError as error:
            if len(drafts) == 1:
                raise
            raise type(error)(f"memories[{position}]: {error}") from None
    return results


def _candidates(view: View, draft: Draft, find_similar: FindSimilar) -> Candidates:
    """Those that the write may change are looked for apart, so that no others crowd them out."""
    reader, query = view.reader, MemoryQuery.read(view, draft.summary)
    current, scope = view.holding_at(None), scope_for(reader.caller, draft.scope)
    alike = current & view.holding(analysis.scope_term(scope))
    about = draft.concerns(reader)
    current &= (concerned := ~about_others(view, about))
    alike &= concerned
    own = alike & view.owner.equals(reader.caller.peer_id)
    if about:
        own &= view.holding(analysis.about_term(about))
    searched, alone = [current, alike, own], False
    with suppress(SinanError):  # it is raised under the lock, if it matters there
        placed = write_policy.place(reader.caller, draft.as_write(reader))
        sharing = placed.sharing or Sharing(Visibility.PRIVATE)
        session_id = reader.session_id(placed.session) if placed.session else None
        searched.append(own & view.rule.equals(reader.rule_number_for(sharing, session_id)))
        alone = sharing == Sharing(Visibility.PRIVATE) and not (draft.supersedes or draft.retracts)
    numbers = [
        number
        for found in (query.by_words(view, meanings=True), query.by_topic(view))
        for within in searched
        for number in found.among(within).best(_CANDIDATES)
    ]
    nearest = [view.record_id(number) for number in dict.fromkeys(numbers)]
    similar = () if alone else find_similar(query, scope)
    _compare_ahead(reader, query, nearest, similar)
    return Candidates(query, nearest, similar)


def _compare_ahead(
    reader: Reader, query: MemoryQuery, nearest: Sequence[int], similar: Sequence[int]
) -> None:
    """Comparisons are cached, so these are not made again under the write lock."""
    near = sorted(reader.load_memories(nearest), key=query.similarity, reverse=True)
    own = [memory for memory in near if memory.owner == reader.caller.peer]
    for memory in _shortlist(query, near, own) + reader.load_memories(similar):
        claims.succession(memory.summary, query.text)


class _Recent:
    """The readable memories that were written or changed after the candidates were found."""

    def __init__(self, reader: Reader, head: Head) -> None:
        self._reader, self._head = reader, head
        self._held: dict[int, Memory] = {}
        #: The ids of those written or changed before the lock was taken, readable or not.
        self.arrivals = self.catch_up()

    def near(self, query: MemoryQuery, ids: Sequence[int]) -> list[Memory]:
        """The current memories among these candidates and the recent ones."""
        words = gist_of(query.text).terms
        recent = [m for m in self._held.values() if not words.isdisjoint(gist_of(m.summary).terms)]
        older = self._reader.load_memories(id_ for id_ in ids if id_ not in self._held)
        return [memory for memory in recent + older if memory.state is State.CURRENT]

    def catch_up(self) -> list[int]:
        before, self._head = self._head, self._reader.head()
        ids = self._reader.changed_between(before, self._head)
        self._held |= {m.record.id: m for m in self._reader.load_memories(dict.fromkeys(ids))}
        return ids


def _write(
    writer: Writer, draft: Draft, query: MemoryQuery, near: list[Memory], similar: Sequence[int]
) -> Remembered:
    caller, moment = writer.caller, now()
    at = min(draft.occurred_at or moment, moment)
    scores = {memory.record.id: query.similarity(memory) for memory in near}
    near.sort(key=lambda memory: (-scores[memory.record.id], -memory.record.id))
    content = replace(draft.content(caller), about=draft.concerns(writer))
    near = [memory for memory in near if not content.about or memory.about in (None, content.about)]
    if draft.supersedes or draft.retracts:
        near = _shortlist(query, near)
        result = corrections.correct(writer, draft, at, similar, near)
    else:
        destination = MemoryWriter(writer).place(draft.as_write(writer))
        new = replace(new_memory(draft.summary, content, destination, at), similar=similar)
        alike = [memory for memory in near if memory.scope == content.scope]
        owned = [
            memory
            for memory in alike
            if (memory.owner, memory.about) == (caller.peer, content.about)
        ]
        changeable = [memory for memory in owned if memory.record.rule == destination.rule]
        near = _shortlist(query, near, alike, owned, changeable)
        result = revisions.revise(writer, draft, new, near)

    texts = [
        draft.summary,
        content.scope.text,
        draft.detail or "",
        draft.guard.action if draft.guard else "",
    ]
    if findings := sanitise("\n".join(texts)).findings:
        result.warnings.append(f"injection: {', '.join(findings)}; prompts get it sanitised")
    touched = {result.id, *result.superseded, *result.retracted, *result.folded}
    others = [memory for memory in near if memory.id not in touched]
    neighbours, apart = _neighbours(draft.summary, content.scope, others, scores)
    warned_of = {m.id: m.record.id for m in others if any(m.id in w for w in result.warnings)}
    return replace(result, warned_of=warned_of, neighbours=neighbours, scope_only_matches=apart)


def _shortlist(query: MemoryQuery, near: list[Memory], *subsets: list[Memory]) -> list[Memory]:
    """Those worth a full comparison: of each set the nearest, in words and in topic."""
    topic = gist_of(claims.topic(query.text))
    on_topic = {m.record.id: topic.share_in(gist_of(m.summary).terms) for m in near}
    kept: set[int] = set()
    for group in (near, *subsets):
        by_topic = sorted(group, key=lambda memory: -on_topic[memory.record.id])
        kept.update(memory.record.id for memory in group[:_CANDIDATES] + by_topic[:_CANDIDATES])
    return [memory for memory in near if memory.record.id in kept]


def _neighbours(
    summary: str, scope: Scope, others: list[Memory], scores: dict[int, float]
) -> tuple[list[Nearby], list[Nearby]]:
    """The nearest, with conflicts first; and those that only their scope keeps apart."""
    neighbours, apart = [], []
    for memory in others:
        relation = claims.succession(memory.summary, summary)
        score = scores[memory.record.id]
        if memory.scope != scope and relation is not Succession.APART:
            apart.append(Nearby(memory.record.id, score, False))
        elif score > 0:
            conflict = relation in (Succession.REPLACES, Succession.CONFLICTS)
            neighbours.append(Nearby(memory.record.id, score, conflict))
    neighbours.sort(key=lambda nearby: not nearby.conflict)
    return neighbours[:NEIGHBOURS], apart


def _still_readable(reader: Reader, result: Remembered) -> Remembered:
    """Without the warnings about memories that have since been hidden or erased."""
    readable = {record.id for record in reader.load(result.warned_of.values())}
    lost = [id_ for id_, record_id in result.warned_of.items() if record_id not in readable]
    return replace(result, warnings=[w for w in result.warnings if not any(i in w for i in lost)])
