"""Verify: what the readable memories say of a claim. In doubt, the answer is "no record"."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from sinan import claims
from sinan.claims import Finding, Relation
from sinan.memory.entailment import Entailer, ModelCheck
from sinan.memory.likeness import doubt
from sinan.memory.memory_query import (
    Candidates,
    MemoryQuery,
    conflicting,
    not_meant,
    said_within,
    scope_for,
)
from sinan.memory.recall import Hit, rank_memories, rank_messages
from sinan.memory.updates import Updates
from sinan.repository import analysis
from sinan.repository.models import (
    Mask,
    Memory,
    State,
)
from sinan.repository.visibility_mask import TEXTS
from sinan.search.view import View
from sinan.store.columns import microseconds
from sinan.text.sanitise import quote, quote_name, sanitise
from sinan.text.scope import Scope

_CANDIDATES = 20  # from each search
_OTHER_CANDIDATES = 8
_ROUNDS_OF_VALUES = 4
_LISTED = 10
_MENTIONS = 3
_MODEL_CURRENT, _MODEL_OUTDATED = 3, 2  # how many of each kind of memory the model is asked about
MOST_EVIDENCE = 6
_BEARING = 0.15  # of the nearest memory's score


class Verdict(StrEnum):
    SUBSTANTIATED = "substantiated"
    CONTRADICTED = "contradicted"
    OUT_OF_SCOPE = "out_of_scope"
    UNSUBSTANTIATED = "unsubstantiated"


@dataclass(frozen=True, slots=True)
class Evidence:
    """A memory, and what it says of the claim."""

    memory: Memory
    similarity: float
    finding: Finding

    @property
    def supports(self) -> bool:
        return self.finding.relation is Relation.SUPPORTS

    @property
    def matches(self) -> bool:
        """Whether the claim could have come from it, perhaps by dropping a qualifier."""
        return self.supports or self.finding.qualified

    @property
    def contradicts(self) -> bool:
        return self.finding.relation is Relation.CONTRADICTS


@dataclass(frozen=True, slots=True)
class Verification:
    verdict: Verdict
    note: str
    disputed: bool = False
    support: Evidence | None = None
    closest: Evidence | None = None
    contradicting: list[Evidence] = field(default_factory=list)
    newer_related: list[Evidence] = field(default_factory=list)
    superseded_matches: list[Evidence] = field(default_factory=list)
    stale_support: bool = False
    mentioned_in: list[Hit] = field(default_factory=list)
    #: What bears on the claim, whatever the verdict, oldest first.
    evidence: list[Evidence] = field(default_factory=list)


def verify(
    view: View,
    updates: Updates,
    claim: str,
    scope: Scope | None,
    as_of: datetime | None,
    entailer: Entailer | None = None,
    about: str | None = None,
) -> Verification:
    """`view` is of all memories, and `updates` of that view at `as_of`."""
    reader, settings = view.reader, view.reader.settings
    settings.require_enabled()
    query, scope = MemoryQuery.read(view, claim), scope_for(reader.caller, scope)
    evaluator = ClaimEvaluator(view, updates, query, scope, as_of, ~not_meant(view, about))
    found = evaluator.decide(settings.threshold)
    if entailer and entailer.ready:
        model = ModelCheck(entailer, claim, evaluator.summaries())
        found = evaluator.consult(found, model, settings.threshold)

    messages = said_within(view.on(TEXTS), scope)
    within = None if as_of is None else messages.occurred_at.whole() <= microseconds(as_of)
    mentions = rank_messages(messages, evaluator.query, within, _LISTED)
    return replace(
        found,
        note=sanitise(found.note).text,  # it quotes stored text, and goes into prompts
        closest=found.closest or evaluator.closest(),
        evidence=evaluator.evidence(found),
        superseded_matches=evaluator.past_matches[:_LISTED],
        mentioned_in=[hit for hit in mentions if hit.similarity >= settings.threshold][:_MENTIONS],
    )


class ClaimEvaluator:
    def __init__(
        self,
        view: View,
        updates: Updates,
        query: MemoryQuery,
        scope: Scope,
        as_of: datetime | None,
        meant: Mask,
    ) -> None:
        self.query, self._view, self._scope, self._as_of = query, view, scope, as_of
        self._updates = updates
        holding, elsewhere = view.holding_at(as_of) & meant, conflicting(view, scope)
        self._by_meaning = query.by_meaning(view)
        searches = query.by_words(view, meanings=True), query.by_topic(view), self._by_meaning
        same_scope = view.holding(analysis.scope_term(scope))

        def nearest(count: int, *masks: Mask) -> list[Evidence]:
            numbers = (
                number
                for near in searches
                for mask in masks
                for number in near.among(mask).best_of_all_authors(count)
            )
            return self._compared(view.load_memories(dict.fromkeys(numbers)))

        self._current = nearest(_CANDIDATES, holding & ~elsewhere, holding & same_scope)
        self._applying = holding & ~elsewhere
        self._find_other_values(searches[1], self._applying)
        self._elsewhere = nearest(_OTHER_CANDIDATES, holding & elsewhere) if scope else []
        self._past = nearest(_OTHER_CANDIDATES, view.ended_by(as_of) & meant & ~elsewhere)

    @property
    def past_matches(self) -> list[Evidence]:
        return sorted((e for e in self._past if e.matches), key=self._time, reverse=True)

    def _find_other_values(self, by_topic: Candidates, within: Mask) -> None:
        """Copies of one value must not take every place, so this looks past those already found."""
        view, found, decisive = self._view, self._current, list[Memory]()
        for _ in range(_ROUNDS_OF_VALUES):
            new = [e.memory for e in found if e.supports or e.contradicts]
            if len(new) < _OTHER_CANDIDATES:
                return
            decisive += new
            unknown = within & ~view.mask_of(e.memory.record.id for e in self._current)
            numbers = by_topic.among(unknown).best_unlike(decisive, _OTHER_CANDIDATES)
            found = self._compared(view.load_memories(numbers))
            self._current += found

    def decide(self, threshold: float) -> Verification:
        # A retraction often repeats what it takes back, and is no support for that.
        retractions = {
            (e.memory.successor.id, e.memory.scope)
            for e in self.past_matches
            if e.memory.state is State.RETRACTED and e.memory.successor
        }
        decisive = [e for e in self._current if e.matches or e.contradicts]
        replaced = [e for e in decisive if self._updates.settled(e.memory)]
        credible = [e for e in decisive if not (e.memory.evidence.has_failed or e in replaced)]
        credible.sort(key=self._precedence, reverse=True)
        against = [e for e in credible if e.contradicts]
        backing = [
            e
            for e in credible
            if e.supports and (e.memory.record.id, e.memory.scope) not in retractions
        ]
        for support in backing:
            rivals = [e for e in against if self._competes(e, support)]
            outranks = all(self._precedence(support) > self._precedence(each) for each in rivals)
            if outranks and not self._is_in_question(support):
                return self._substantiated(support, rivals, threshold)
        while against and self._is_in_question(against[0]):
            del against[0]
        if against:
            return self._contradicted(against, backing)
        return (
            self._in_question(backing)
            or self._replaced([e for e in replaced if e.matches])
            or self._out_of_scope()
            or self._unsubstantiated()
        )

    def _is_in_question(self, item: Evidence) -> bool:
        """Whether it decides nothing alone. Fresh evidence stands against a later word without."""
        update = self._updates.of(item.memory)
        if update is None:
            return False
        return update.by.evidence.is_fresh or not item.memory.evidence.is_fresh

    def _in_question(self, backing: list[Evidence]) -> Verification | None:
        for item in backing:
            if update := self._updates.of(item.memory):
                earlier, later = item.memory.record.shown_author, update.by.record.shown_author
                return Verification(
                    Verdict.UNSUBSTANTIATED,
                    f"A memory of {earlier}'s says this, but a later one of {later}'s may replace "
                    "it. Judge by the two, in `evidence`.",
                    closest=item,
                    newer_related=self._compared([update.by]),
                )
        return None

    def evidence(self, found: Verification) -> list[Evidence]:
        """What decided, and then the nearest, each with what updates it."""
        deciding = [e.memory for e in (found.support, *found.contradicting[:2]) if e]
        hits = rank_memories(self._view, self.query, self._applying, MOST_EVIDENCE)
        near = [h.memory for h in hits if h.memory and h.score >= _BEARING * hits[0].score]
        chosen = self._updates.ahead(deciding + near, lambda m: m, lambda m, _: m, MOST_EVIDENCE)
        judged = {item.memory.record.id: item for item in self._current}
        items = [judged.get(m.record.id) or self._compared([m])[0] for m in chosen]
        return sorted(items, key=self._time)

    def consult(self, found: Verification, model: ModelCheck, threshold: float) -> Verification:
        """The verdict once the model has been asked. It cannot undo what structure has refused."""
        if found.verdict is Verdict.CONTRADICTED or self.past_matches:
            return found
        replaced = [e for e in self._current if self._updates.settled(e.memory)]
        standing = self._undecided([e for e in self._current if e not in replaced], model)
        if found.support:
            self._ask_rivals(found.support, standing[:_MODEL_CURRENT], model)
            return self.decide(threshold)
        outdated = self._undecided(replaced + self._past, model)[:_MODEL_OUTDATED]
        # A correction is often too terse to be near the claim, but what it replaced is near.
        near = [e for e in replaced + self._past if e.contradicts][:_MODEL_OUTDATED] + outdated
        earlier = {new.id: old for old in near[::-1] for new in self._successor(old.memory)}
        nearest = standing[:_MODEL_CURRENT]
        nearest += [e for e in standing[_MODEL_CURRENT:] if e.memory.id in earlier]
        for item in nearest:
            old = earlier.get(item.memory.id)
            finding = model.confirms(item.memory.summary, old.memory.summary if old else None)
            if finding and not self._is_disowned(item):
                self._revise(item, finding)
                if support := self.decide(threshold).support:
                    self._ask_rivals(support, nearest, model)
                    return self.decide(threshold)
        self._ask_for_a_denial(nearest, outdated, model)
        return self.decide(threshold)

    def _undecided(self, items: list[Evidence], model: ModelCheck) -> list[Evidence]:
        """Those that structure left open, nearest first."""
        open_ones = (
            e for e in items if not (e.supports or e.contradicts or e.memory.evidence.has_failed)
        )
        return sorted(
            open_ones, key=lambda e: model.share(e.memory.summary) + e.similarity, reverse=True
        )

    def _ask_rivals(self, support: Evidence, nearest: list[Evidence], model: ModelCheck) -> None:
        for item in nearest:
            stronger = self._precedence(item) > self._precedence(support)
            on_its_subject = stronger and doubt(support.memory.summary, item.memory.summary)
            if on_its_subject and self._competes(item, support):
                self._revise(item, model.denies(item.memory.summary, against_support=True))

    def _ask_for_a_denial(
        self, nearest: list[Evidence], outdated: list[Evidence], model: ModelCheck
    ) -> None:
        """A replaced memory may say the claim, or the nearest that is not in question deny it."""
        best = next((e for e in nearest if not self._is_in_question(e)), None)
        if best and model.leans_to_yes(best.memory.summary):
            return
        for item in outdated:
            later = [memory.summary for memory in self._successor(item.memory)]
            if finding := model.once_said(item.memory.summary, *later):
                self._revise(item, finding)
                return
        if best:
            self._revise(best, model.denies(best.memory.summary))

    def _is_disowned(self, item: Evidence) -> bool:
        """Whether it only repeats what it retracts, or a stronger memory contradicts it."""
        memory = item.memory
        retracted = (e.memory.successor for e in self._past if e.memory.state is State.RETRACTED)
        return any(each and each.id == memory.record.id for each in retracted) or any(
            self._precedence(other) > self._precedence(item)
            and not other.memory.evidence.has_failed
            and self._competes(other, item)
            and disagree(other.memory, memory)
            for other in self._current
        )

    def _revise(self, item: Evidence, finding: Finding | None) -> None:
        if finding:
            for items in (self._current, self._past):
                items[:] = [replace(e, finding=finding) if e is item else e for e in items]

    def summaries(self) -> list[str]:
        return [item.memory.summary for item in self._current + self._elsewhere]

    def closest(self) -> Evidence | None:
        near = (e for e in self._current + self._elsewhere if e.similarity > 0)
        return max(
            near,
            key=lambda e: (e.finding.relation is not Relation.UNRELATED, e.similarity),
            default=None,
        )

    def _compared(self, memories: list[Memory]) -> list[Evidence]:
        query, numbers = self.query, [self._view.number_of(each.record.id) for each in memories]
        return [
            Evidence(
                each, max(query.similarity(each), meant), claims.check(each.summary, query.text)
            )
            for each, meant in zip(memories, self._by_meaning.of(numbers), strict=True)
        ]

    def _time(self, item: Evidence) -> tuple[datetime, int]:
        return item.memory.asserted_by(self._as_of), item.memory.record.id

    def _fit(self, item: Evidence) -> tuple[int, bool]:
        """How many of the claim's premises it shares, and whether it needs no others."""
        premises = item.memory.scope.premises
        return len(premises & self._scope.premises), premises <= self._scope.premises

    def _precedence(self, item: Evidence) -> tuple[object, ...]:
        memory = item.memory
        return self._fit(item), memory.evidence.is_fresh, not memory.is_learned, self._time(item)

    def _competes(self, rival: Evidence, support: Evidence) -> bool:
        """An exception under other premises stands beside a memory, and does not unseat it."""
        if rival.memory.is_about_another(support.memory):
            return False
        if rival.memory.scope == support.memory.scope:
            return True
        (shared, applies), (support_shared, support_applies) = self._fit(rival), self._fit(support)
        return shared > support_shared or (applies and support_applies)

    def _substantiated(
        self, support: Evidence, rivals: list[Evidence], threshold: float
    ) -> Verification:
        memory = support.memory
        notes = [f"On record from {memory.record.shown_author}: {support.finding.note}."]
        if memory.about:
            notes.append(f"It is about {quote_name(memory.about).text}.")
        if not self._fit(support)[1]:
            notes.append(f"CONDITIONAL SCOPE: it holds where {quote(memory.scope.text).text}.")
        newer = [
            e
            for e in sorted(self._current, key=self._time, reverse=True)
            if self._time(e) > self._time(support)
            and not (e.memory.scope.conflict(memory.scope) or e.memory.is_about_another(memory))
            and (
                e in rivals
                or (e.finding.relation is Relation.RELATED and e.similarity >= threshold)
            )
        ]
        lapsed = memory.evidence.result == "pass" and not memory.evidence.is_fresh
        if newer:
            notes.append("A newer memory on the same subject is in newer_related.")
        if lapsed:
            notes.append("Its evidence is no longer fresh.")
        disputed = self._dispute(support, rivals, notes)
        return Verification(
            Verdict.SUBSTANTIATED,
            " ".join(notes),
            disputed,
            support=support,
            closest=support,
            contradicting=_listed(rivals),
            newer_related=_listed(newer),
            stale_support=bool(newer) or lapsed,
        )

    def _contradicted(self, against: list[Evidence], backing: list[Evidence]) -> Verification:
        winner = next(
            (e for e in against if any(self._competes(e, s) for s in backing)), against[0]
        )
        notes = [f"{winner.memory.record.shown_author} has it otherwise: {winner.finding.note}."]
        if not self._fit(winner)[1]:
            notes.append(f"That holds where {quote(winner.memory.scope.text).text}.")
        if self.past_matches:
            notes.append("The claim matches a memory that no longer holds.")
        overruled = [e for e in backing if self._competes(winner, e)]
        dissenting = [
            e
            for e in against
            if e.memory.scope == winner.memory.scope and disagree(e.memory, winner.memory)
        ]
        disputed = self._dispute(winner, overruled + dissenting, notes)
        listed = [winner, *overruled, *(e for e in against if e is not winner)]
        return Verification(
            Verdict.CONTRADICTED,
            " ".join(notes),
            disputed,
            closest=winner,
            contradicting=_listed(listed),
        )

    def _dispute(self, winner: Evidence, losers: list[Evidence], notes: list[str]) -> bool:
        author, author_id = winner.memory.record.shown_author, winner.memory.record.author_id
        others = sorted(
            {
                e.memory.record.shown_author
                for e in losers
                if e.memory.record.author_id != author_id
                or e.memory.is_learned != winner.memory.is_learned
            }
        )
        if others:
            best = max(losers, key=self._precedence)
            if self._fit(winner) > self._fit(best):
                why = "fits the scope better"
            elif winner.memory.evidence.is_fresh and not best.memory.evidence.is_fresh:
                why = "has fresh evidence"
            elif best.memory.is_learned and not winner.memory.is_learned:
                why = "was asserted, and the other only learned"
            else:
                why = "is later"
            notes.append(f"DISPUTED between {author} and {', '.join(others)}: {author}'s {why}.")
        return bool(others)

    def _replaced(self, updated: list[Evidence]) -> Verification | None:
        for match in updated + self.past_matches:
            if match in updated or match.memory.state in (State.OVERRIDDEN, State.SUPERSEDED):
                return Verification(
                    Verdict.CONTRADICTED,
                    f"The claim matches a memory of {match.memory.record.shown_author}'s "
                    "that has been replaced.",
                    contradicting=self._compared(self._successor(match.memory)),
                )
        return None

    def _successor(self, memory: Memory) -> list[Memory]:
        """What holds now in its place, however many corrections later."""
        if update := self._updates.settled(memory) if memory.state.holds else None:
            return [update.by]
        held = self._view.reader.what_holds_for(memory)
        if held is None or held.state is not State.CURRENT:
            return []
        return [held] if self._as_of is None or held.record.occurred_at <= self._as_of else []

    def _out_of_scope(self) -> Verification | None:
        about = [e for e in self._elsewhere if e.supports or e.contradicts]
        if not about:
            return None
        item = max(about, key=lambda e: (e.supports, e.similarity))
        held = item.memory.scope
        return Verification(
            Verdict.OUT_OF_SCOPE,
            f"The memory about this holds where {quote(held.text).text}, and the claim has another "
            f"{quote(held.conflict(self._scope) or '').text}. There, {item.finding.note}.",
            closest=item,
        )

    def _unsubstantiated(self) -> Verification:
        closest = self.closest()
        if self.past_matches:
            memory = self.past_matches[0].memory
            reason = "."
            if by := memory.successor:
                who = "" if by.author == memory.owner else f" by {by.shown_author}"
                reason = f"{who}: {quote(by.text).text}"
            verb = "has" if memory.state is State.EXPIRED else "was"
            note = f"A memory that said this {verb} {memory.state}{reason}"
        elif any(e.supports and e.memory.evidence.has_failed for e in self._current):
            note = "A memory says this, but its check failed."
        elif closest:
            note = f"No record of this. In the closest memory, {closest.finding.note}."
        else:
            note = "No record of this."
        return Verification(Verdict.UNSUBSTANTIATED, note)


def disagree(one: Memory, other: Memory) -> bool:
    if one.is_about_another(other):
        return False
    return claims.check(one.summary, other.summary).relation is Relation.CONTRADICTS


def _listed(items: list[Evidence]) -> list[Evidence]:
    """The first few, in their order. Each author, and then each wording, gets a place first."""
    authors, wordings, ranks = set(), set(), []
    for item in items:
        author, wording = item.memory.record.author_id, item.memory.summary
        ranks.append((wording in wordings) + (author in authors))
        authors.add(author)
        wordings.add(wording)
    places = sorted(range(len(items)), key=ranks.__getitem__)[:_LISTED]
    return [items[place] for place in sorted(places)]
