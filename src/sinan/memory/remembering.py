"""Remember. Candidates are found before the write lock is taken, and judged under it.

Whatever was written or changed in between is a candidate too, so writers that race, and the
memories of one batch, see each other.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, bindparam, select

from sinan import claims
from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.access.rules import Rule, Sharing, Visibility
from sinan.access.viewers import viewer_of
from sinan.claims import Succession
from sinan.errors import SinanError
from sinan.memory import correcting, echoes, facets, loading, revising, telling
from sinan.memory.cues import Cue, holding_at
from sinan.memory.drafts import Draft, destination, scope_for
from sinan.memory.memory import Memory, State
from sinan.memory.outcomes import Nearby, Outcome, Remembered
from sinan.memory.settings import MemorySettings, read_settings
from sinan.memory.storing import NewMemory, Placement
from sinan.records import idempotency, reading, rulebook
from sinan.records.idempotency import Attempt
from sinan.records.peers import ensure_peer
from sinan.records.record import RecordType
from sinan.search.catalog import MEMORIES
from sinan.search.index import Index, Unchecked, View
from sinan.store import changes
from sinan.store.changes import Head
from sinan.store.columns import now
from sinan.store.tables import records
from sinan.text.sanitise import sanitise
from sinan.text.scope import Scope
from sinan.text.similarity import gist_of

NEIGHBOURS = 3
_CANDIDATES = 6  # from each search, and then by each measure
_MEMORIES_BETWEEN = select(records.c.id).where(
    records.c.id.between(bindparam("first"), bindparam("last")),
    records.c.type == RecordType.MEMORY.value,
)


@dataclass(frozen=True, slots=True)
class Candidates:
    cue: Cue
    #: The ids of the readable records nearest to the draft.
    nearest: Sequence[int] = ()
    #: See `memory.echoes`.
    echoing: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class Prepared:
    head: Head
    #: For each draft.
    candidates: list[Candidates]

    @classmethod
    def of_nothing(cls, drafts: Sequence[Draft]) -> "Prepared":
        """As if the workspace had been empty, so that whatever it holds counts as recent."""
        return cls(Head(0, 0, 0), [Candidates(Cue(draft.summary, [])) for draft in drafts])


def prepare(db: Connection, caller: Caller, index: Index, drafts: Sequence[Draft]) -> Prepared:
    caller.require_peer("remember")
    settings = read_settings(db, caller)
    settings.require_enabled()
    view = index.view(db, caller, MEMORIES)
    everything = index.unchecked(db, caller.workspace_id)
    found = [_candidates(view, everything, settings, draft) for draft in drafts]
    return Prepared(changes.head(db, caller.workspace_id), found)


def remember(
    db: Connection,
    caller: Caller,
    drafts: Sequence[Draft],
    prepared: Prepared,
    attempt: Attempt | None,
) -> list[Remembered]:
    """All of the drafts, in order, or none."""
    if attempt and (earlier := idempotency.earlier_result(db, caller, attempt)):
        viewer = viewer_of(db, caller)
        return [_still_readable(db, viewer, _from_json(result)) for result in earlier]
    peer = caller.require_peer("remember")
    settings = read_settings(db, caller)
    settings.require_enabled()
    caller = replace(caller, peer_id=ensure_peer(db, caller.workspace_id, peer))
    recent = _Recent(db, viewer_of(db, caller), caller.workspace_id, prepared.head)
    results: list[Remembered] = []
    for position, (draft, found) in enumerate(zip(drafts, prepared.candidates, strict=True)):
        if results:
            recent.refresh(results[-1])
        try:
            near = recent.near(found.cue, found.nearest)
            results.append(_write(db, caller, settings, draft, found.cue, near))
        except SinanError as error:
            if len(drafts) == 1:
                raise
            raise type(error)(f"memories[{position}]: {error}") from None
        telling.tell(db, caller, results[-1], [*found.echoing, *recent.arrivals])
    if attempt:
        idempotency.keep(db, caller, attempt, [asdict(result) for result in results])
    return results


def _candidates(
    view: View, everything: Unchecked, settings: MemorySettings, draft: Draft
) -> Candidates:
    """Those that the write may change are looked for apart, so that no others crowd them out."""
    cue = Cue.read(view, draft.summary)
    current, scope = holding_at(view, None), scope_for(view.caller, draft.scope)
    alike = current & facets.holding(view, facets.scope_term(scope))
    own = alike & (view.columns.owner == (view.caller.peer_id or 0))
    searched, alone = [current, alike, own], False
    try:
        sharing, session = destination(view.db, view.caller, settings, draft)
    except SinanError:
        pass  # it is raised under the lock, if it matters there
    else:
        number = rulebook.known_number(
            view.db, view.caller, session.id if session else None, sharing
        )
        searched.append(own & (view.columns.rule == number))
        alone = sharing == Sharing(Visibility.PRIVATE) and not (draft.supersedes or draft.retracts)
    numbers = [
        number
        for nearness in (cue.by_words(view, meanings=True), cue.by_topic(view))
        for within in searched
        for number in nearness.best(within, _CANDIDATES)
    ]
    nearest = [view.record_id(number) for number in dict.fromkeys(numbers)]
    echoing = () if alone else echoes.candidates(view.db, everything, cue, scope)
    return Candidates(cue, nearest, echoing)


class _Recent:
    """The readable memories that were written or changed after the candidates were found."""

    def __init__(self, db: Connection, viewer: Viewer, workspace_id: int, head: Head) -> None:
        self._db, self._viewer, self._workspace_id, self._head = db, viewer, workspace_id, head
        self._held: dict[int, Memory] = {}
        #: The ids of those written or changed before the lock was taken, readable or not.
        self.arrivals = self._catch_up([])

    def near(self, cue: Cue, ids: Sequence[int]) -> list[Memory]:
        """The current memories among these candidates and the recent ones."""
        terms = gist_of(cue.text).terms
        recent = [m for m in self._held.values() if not terms.isdisjoint(gist_of(m.summary).terms)]
        older = loading.load(self._db, self._viewer, [i for i in ids if i not in self._held])
        return [memory for memory in recent + older if memory.state is State.CURRENT]

    def refresh(self, written: Remembered) -> None:
        # A restatement changes a memory without an entry in the change log.
        self._catch_up([id_ for id_, memory in self._held.items() if memory.id == written.id])

    def _catch_up(self, ids: list[int]) -> list[int]:
        db, before = self._db, self._head
        self._head = changes.head(db, self._workspace_id)
        if self._head.last_change > before.last_change:
            ids += [c.record_id for c in changes.since(db, self._workspace_id, before.last_change)]
        if self._head.last_record > before.last_record:
            base = changes.base_id(self._workspace_id)
            span = {"first": base + before.last_record + 1, "last": base + self._head.last_record}
            ids += db.scalars(_MEMORIES_BETWEEN, span)
        self._held |= {m.record.id: m for m in loading.load(db, self._viewer, dict.fromkeys(ids))}
        return ids


def _write(
    db: Connection,
    caller: Caller,
    settings: MemorySettings,
    draft: Draft,
    cue: Cue,
    near: list[Memory],
) -> Remembered:
    moment = now()
    at = min(draft.occurred_at or moment, moment)
    scores = {memory.record.id: cue.similarity(memory) for memory in near}
    near.sort(key=lambda memory: (-scores[memory.record.id], -memory.record.id))
    content = draft.content(caller)
    if draft.supersedes or draft.retracts:
        placed = draft.sharing is not None or bool(caller.audiences)
        own = _placement(db, caller, settings, draft) if placed else None
        result = correcting.correct(db, caller, draft, own, at)
        near = _shortlist(cue, near)
    else:
        new = NewMemory(draft.summary, content, _placement(db, caller, settings, draft), at)
        alike = [memory for memory in near if memory.scope == content.scope]
        owned = [memory for memory in alike if memory.owner == caller.peer]
        changeable = [memory for memory in owned if memory.record.rule == new.placement.rule]
        near = _shortlist(cue, near, alike, owned, changeable)
        result = revising.revise(db, caller, draft, new, near)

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


def _shortlist(cue: Cue, near: list[Memory], *subsets: list[Memory]) -> list[Memory]:
    """Those worth a full comparison: of each set the nearest, in words and in topic."""
    topic = gist_of(claims.topic(cue.text))
    on_topic = {m.record.id: topic.share_in(gist_of(m.summary).terms) for m in near}
    kept: set[int] = set()
    for group in (near, *subsets):
        by_topic = sorted(group, key=lambda memory: -on_topic[memory.record.id])
        kept.update(memory.record.id for memory in group[:_CANDIDATES] + by_topic[:_CANDIDATES])
    return [memory for memory in near if memory.record.id in kept]


def _placement(db: Connection, caller: Caller, settings: MemorySettings, draft: Draft) -> Placement:
    sharing, session = destination(db, caller, settings, draft)
    session_id = session.id if session else None
    grant = rulebook.memory_grant(db, caller.workspace_id, caller.peer_id or 0, session_id, sharing)
    return Placement(caller.peer or "", Rule(grant), session)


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


def _still_readable(db: Connection, viewer: Viewer, result: Remembered) -> Remembered:
    """Without the warnings about memories that have since been hidden or erased."""
    readable = {record.id for record in reading.load(db, viewer, list(result.warned_of.values()))}
    lost = [id_ for id_, record_id in result.warned_of.items() if record_id not in readable]
    return replace(result, warnings=[w for w in result.warnings if not any(i in w for i in lost)])


def _from_json(stored: dict[str, Any]) -> Remembered:
    result = Remembered(**stored)
    return replace(
        result,
        outcome=Outcome(result.outcome),
        neighbours=[Nearby(*each) for each in result.neighbours],
        scope_only_matches=[Nearby(*each) for each in result.scope_only_matches],
    )
