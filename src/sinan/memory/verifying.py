"""Verify: what the readable memories say of a claim. In doubt, the answer is "no record"."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection

from sinan import claims
from sinan.access.callers import Caller
from sinan.claims import Finding, Referral, Relation
from sinan.memory import facets, loading
from sinan.memory.cues import Cue, ended_by, holding_at
from sinan.memory.drafts import scope_for
from sinan.memory.entailer import Entailer
from sinan.memory.entailing import Consultation
from sinan.memory.memory import Memory, State
from sinan.memory.recalling import Hit, rank_messages
from sinan.memory.settings import read_settings
from sinan.search.catalog import MEMORIES, MESSAGES, Mask
from sinan.search.index import Index, View
from sinan.store.columns import microseconds
from sinan.text.sanitise import sanitise
from sinan.text.scope import Scope

_CANDIDATES = 20  # from each search
_OTHER_CANDIDATES = 8
_LISTED = 10
_MENTIONS = 3


class Verdict(StrEnum):
    SUBSTANTIATED = "substantiated"
    CONTRADICTED = "contradicted"
    OUT_OF_SCOPE = "out_of_scope"
    UNSUBSTANTIATED = "unsubstantiated"


@dataclass(frozen=True, slots=True)
class Witness:
    """A memory, and what it says of the claim."""

    memory: Memory
    similarity: float
    finding: Finding

    @property
    def supports(self) -> bool:
        return self.finding.relation is Relation.SUPPORTS

    @property
    def contradicts(self) -> bool:
        return self.finding.relation is Relation.CONTRADICTS


@dataclass(frozen=True, slots=True)
class Verification:
    verdict: Verdict
    note: str
    disputed: bool = False
    support: Witness | None = None
    closest: Witness | None = None
    contradicting: list[Witness] = field(default_factory=list)
    newer_related: list[Witness] = field(default_factory=list)
    superseded_matches: list[Witness] = field(default_factory=list)
    stale_support: bool = False
    mentioned_in: list[Hit] = field(default_factory=list)


def verify(
    db: Connection,
    caller: Caller,
    index: Index,
    claim: str,
    scope: Scope | None,
    as_of: datetime | None,
    entailer: Entailer | None = None,
) -> Verification:
    settings = read_settings(db, caller)
    settings.require_enabled()
    view = index.view(db, caller, MEMORIES)
    hearing = _Hearing(view, Cue.read(view, claim), scope_for(caller, scope), as_of)
    found = hearing.decide(settings.threshold)
    if entailer and entailer.ready:
        model = Consultation(entailer, claim, hearing.summaries())
        found = hearing.appeal(found, model, settings.threshold)

    messages = view.on(MESSAGES)
    within = None if as_of is None else messages.columns.occurred_at <= microseconds(as_of)
    mentions = rank_messages(messages, hearing.cue, within, _LISTED)
    return replace(
        found,
        note=sanitise(found.note).text,  # it quotes stored text, and goes into prompts
        closest=found.closest or hearing.closest(),
        superseded_matches=hearing.past_matches[:_LISTED],
        mentioned_in=[hit for hit in mentions if hit.similarity >= settings.threshold][:_MENTIONS],
    )


class _Hearing:
    def __init__(self, view: View, cue: Cue, scope: Scope, as_of: datetime | None) -> None:
        self.cue, self._view, self._scope, self._as_of = cue, view, scope, as_of
        holding, elsewhere = holding_at(view, as_of), facets.conflicting(view, scope)
        self._by_meaning = cue.by_meaning(view)
        searches = cue.by_words(view, meanings=True), cue.by_topic(view), self._by_meaning
        same_scope = facets.holding(view, facets.scope_term(scope))

        def witnesses(count: int, *masks: Mask) -> list[Witness]:
            numbers = (n for near in searches for mask in masks for n in near.best(mask, count))
            return self._heard(loading.load_numbered(view, dict.fromkeys(numbers)))

        self._current = witnesses(_CANDIDATES, holding & ~elsewhere, holding & same_scope)
        self._elsewhere = witnesses(_OTHER_CANDIDATES, holding & elsewhere) if scope else []
        past = witnesses(_OTHER_CANDIDATES, ended_by(view, as_of) & ~elsewhere)
        self.past_matches = sorted(filter(lambda w: w.supports, past), key=self._time, reverse=True)
        self._past = [witness.memory for witness in past]

    def decide(self, threshold: float) -> Verification:
        # A retraction often repeats what it takes back, and is no support for that.
        retractions = {
            (w.memory.successor.id, w.memory.scope)
            for w in self.past_matches
            if w.memory.state is State.RETRACTED and w.memory.successor
        }
        credible = [w for w in self._current if not w.memory.evidence.has_failed]
        credible.sort(key=self._standing, reverse=True)
        against = [w for w in credible if w.contradicts]
        backing = [
            w
            for w in credible
            if w.supports and (w.memory.record.id, w.memory.scope) not in retractions
        ]
        for support in backing:
            rivals = [w for w in against if self._competes(w, support)]
            if all(self._standing(support) > self._standing(rival) for rival in rivals):
                return self._substantiated(support, rivals, threshold)
        if against:
            return self._contradicted(against, backing)
        return self._replaced() or self._out_of_scope() or self._unsubstantiated()

    def appeal(self, found: Verification, model: Consultation, threshold: float) -> Verification:
        """The verdict once the model is heard. It cannot undo what structure has refused."""
        while (support := found.support) and (
            vetoed := model.veto(support.memory.summary, support.finding)
        ):
            self._revise(support, vetoed)
            found = self.decide(threshold)
        if found.verdict is Verdict.CONTRADICTED:
            return found
        for witness in sorted(self._current, key=lambda w: w.similarity, reverse=True):
            wanted = self._wanted_of(witness, found.support)
            finding = model.settle(witness.memory.summary, wanted) if wanted else None
            if finding and not (
                finding.relation is Relation.SUPPORTS and self._is_disowned(witness)
            ):
                self._revise(witness, finding)
        return self.decide(threshold)

    def _wanted_of(self, witness: Witness, support: Witness | None) -> Referral:
        """The answers about this memory that could change the verdict."""
        settled = witness.supports or witness.contradicts or witness.finding.loose
        if settled or witness.memory.evidence.has_failed:
            return Referral.NONE
        if support:
            outranks = self._standing(witness) > self._standing(support)
            return Referral.NO if outranks and self._competes(witness, support) else Referral.NONE
        return Referral.NONE if self.past_matches else Referral.EITHER

    def _is_disowned(self, witness: Witness) -> bool:
        """Whether it only repeats what it retracts, or a stronger memory contradicts it."""
        memory = witness.memory
        retracted = (m.successor for m in self._past if m.state is State.RETRACTED)
        return any(each and each.id == memory.record.id for each in retracted) or any(
            self._standing(other) > self._standing(witness)
            and not other.memory.evidence.has_failed
            and self._competes(other, witness)
            and disagree(other.memory, memory)
            for other in self._current
        )

    def _revise(self, witness: Witness, finding: Finding) -> None:
        self._current = [replace(w, finding=finding) if w is witness else w for w in self._current]

    def summaries(self) -> list[str]:
        return [witness.memory.summary for witness in self._current + self._elsewhere]

    def closest(self) -> Witness | None:
        near = (w for w in self._current + self._elsewhere if w.similarity > 0)
        return max(
            near,
            key=lambda w: (w.finding.relation is not Relation.UNRELATED, w.similarity),
            default=None,
        )

    def _heard(self, memories: list[Memory]) -> list[Witness]:
        return [
            Witness(memory, self._similarity(memory), claims.check(memory.summary, self.cue.text))
            for memory in memories
        ]

    def _similarity(self, memory: Memory) -> float:
        meant = self._by_meaning.of(self._view.number_of(memory.record.id))
        return max(self.cue.similarity(memory), meant)

    def _time(self, witness: Witness) -> tuple[datetime, int]:
        memory = witness.memory
        restated_later = self._as_of is not None and memory.asserted_at > self._as_of
        return memory.record.occurred_at if restated_later else memory.asserted_at, memory.record.id

    def _fit(self, witness: Witness) -> tuple[int, bool]:
        """How many of the claim's premises it shares, and whether it needs no others."""
        premises = witness.memory.scope.premises
        return len(premises & self._scope.premises), premises <= self._scope.premises

    def _standing(self, witness: Witness) -> tuple[object, ...]:
        return self._fit(witness), witness.memory.evidence.is_fresh, self._time(witness)

    def _competes(self, rival: Witness, support: Witness) -> bool:
        """An exception under other premises stands beside a memory, and does not unseat it."""
        if rival.memory.scope == support.memory.scope:
            return True
        (shared, applies), (support_shared, support_applies) = self._fit(rival), self._fit(support)
        return shared > support_shared or (applies and support_applies)

    def _substantiated(
        self, support: Witness, rivals: list[Witness], threshold: float
    ) -> Verification:
        memory = support.memory
        notes = [f"On record from {memory.owner}: {support.finding.note}."]
        if not self._fit(support)[1]:
            notes.append(f"CONDITIONAL SCOPE: it holds where {memory.scope.text}.")
        newer = [
            w
            for w in sorted(self._current, key=self._time, reverse=True)
            if self._time(w) > self._time(support)
            and not w.memory.scope.conflict(memory.scope)
            and (
                w in rivals
                or (w.finding.relation is Relation.RELATED and w.similarity >= threshold)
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
            contradicting=rivals[:_LISTED],
            newer_related=newer[:_LISTED],
            stale_support=bool(newer) or lapsed,
        )

    def _contradicted(self, against: list[Witness], backing: list[Witness]) -> Verification:
        winner = next(
            (w for w in against if any(self._competes(w, s) for s in backing)), against[0]
        )
        notes = [f"{winner.memory.owner} has it otherwise: {winner.finding.note}."]
        if not self._fit(winner)[1]:
            notes.append(f"That holds where {winner.memory.scope.text}.")
        if self.past_matches:
            notes.append("The claim matches a memory that no longer holds.")
        overruled = [w for w in backing if self._competes(winner, w)]
        dissenting = [
            w
            for w in against
            if w.memory.scope == winner.memory.scope and disagree(w.memory, winner.memory)
        ]
        disputed = self._dispute(winner, overruled + dissenting, notes)
        listed = [winner, *overruled, *(w for w in against if w is not winner)]
        return Verification(
            Verdict.CONTRADICTED,
            " ".join(notes),
            disputed,
            closest=winner,
            contradicting=listed[:_LISTED],
        )

    def _dispute(self, winner: Witness, losers: list[Witness], notes: list[str]) -> bool:
        owner = winner.memory.owner
        others = sorted({w.memory.owner for w in losers} - {owner})
        if others:
            best = max(losers, key=self._standing)
            if self._fit(winner) > self._fit(best):
                why = "fits the scope better"
            elif winner.memory.evidence.is_fresh and not best.memory.evidence.is_fresh:
                why = "has fresh evidence"
            else:
                why = "is later"
            notes.append(f"DISPUTED between {owner} and {', '.join(others)}: {owner}'s {why}.")
        return bool(others)

    def _replaced(self) -> Verification | None:
        for match in self.past_matches:
            if match.memory.state in (State.OVERRIDDEN, State.SUPERSEDED):
                return Verification(
                    Verdict.CONTRADICTED,
                    f"The claim matches a memory of {match.memory.owner}'s that has been replaced.",
                    contradicting=self._heard(self._successor(match.memory)),
                )
        return None

    def _successor(self, memory: Memory) -> list[Memory]:
        """What holds now in its place, however many corrections later."""
        db, viewer = self._view.db, self._view.viewer
        while memory.state in (State.OVERRIDDEN, State.SUPERSEDED):
            if memory.successor:
                following = loading.load(db, viewer, [memory.successor.id])
            else:
                following = loading.latest(db, viewer, memory)
            if not following:
                return []
            (memory,) = following
        known = self._as_of is None or memory.record.occurred_at <= self._as_of
        return [memory] if memory.state is State.CURRENT and known else []

    def _out_of_scope(self) -> Verification | None:
        about = [w for w in self._elsewhere if w.supports or w.contradicts]
        if not about:
            return None
        witness = max(about, key=lambda w: (w.supports, w.similarity))
        held = witness.memory.scope
        return Verification(
            Verdict.OUT_OF_SCOPE,
            f"The memory about this holds where {held.text}, and the claim has another "
            f"{held.conflict(self._scope)}. There, {witness.finding.note}.",
            closest=witness,
        )

    def _unsubstantiated(self) -> Verification:
        closest = self.closest()
        if self.past_matches:
            memory = self.past_matches[0].memory
            reason = f': "{memory.successor.text}"' if memory.successor else "."
            note = f"A memory that said this was {memory.state}{reason}"
        elif any(w.supports and w.memory.evidence.has_failed for w in self._current):
            note = "A memory says this, but its check failed."
        elif closest:
            note = f"No record of this. In the closest memory, {closest.finding.note}."
        else:
            note = "No record of this."
        return Verification(Verdict.UNSUBSTANTIATED, note)


def disagree(one: Memory, other: Memory) -> bool:
    return claims.check(one.summary, other.summary).relation is Relation.CONTRADICTS
