"""Asks the LLM about a claim that verify left open. It is shown the caller's own evidence."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from sinan.claims import Finding, Relation
from sinan.judging.judge import Judge, Unanswered
from sinan.judging.questions import ClaimQuestion, Decision, Shown, is_plain
from sinan.memory.updates import Updates
from sinan.memory.verify import Verdict, Verification
from sinan.store.columns import now
from sinan.text.sanitise import quote
from sinan.text.scope import Scope


@dataclass(frozen=True, slots=True)
class Ruling:
    question: ClaimQuestion
    decision: Decision


def open_question(
    found: Verification, updates: Updates, claim: str, scope: Scope, as_of: datetime | None
) -> ClaimQuestion | None:
    """A claim that matches a retracted or an expired memory has had its answer."""
    if found.verdict is not Verdict.UNSUBSTANTIATED or found.superseded_matches:
        return None
    shown = [
        replace(
            Shown.of(item.memory, as_of),
            outdated=bool(updates.settled(item.memory)) or item.memory.evidence.has_failed,
        )
        for item in found.evidence
    ]
    if not (shown and is_plain(claim, scope.text) and all(each.is_plain for each in shown)):
        return None
    return ClaimQuestion(claim, (as_of or now()).date().isoformat(), shown, scope.text)


async def ruling_on(judge: Judge, workspace_id: int, question: ClaimQuestion) -> Ruling | None:
    with suppress(Unanswered):
        if decision := await judge.ask(workspace_id, question, judge.settings.verify_seconds):
            return Ruling(question, decision)
    return None


def decided(found: Verification, decision: Decision, scope: Scope) -> Verification:
    relation = Relation.SUPPORTS if decision.supported else Relation.CONTRADICTS
    evidence, words = list(found.evidence), quote(decision.quote).text
    item = replace(evidence[decision.place], finding=Finding(relation, words))
    evidence[decision.place], memory = item, item.memory
    found = replace(found, closest=item, evidence=evidence, newer_related=[])
    author, where = memory.record.shown_author, quote(memory.scope.text).text
    applies = memory.scope.premises <= scope.premises
    if not decision.supported:
        note = f"{author} has it otherwise, in the LLM's reading: {words}."
        note += "" if applies else f" That holds where {where}."
        return replace(found, verdict=Verdict.CONTRADICTED, note=note, contradicting=[item])
    note = f"On record from {author}, in the LLM's reading: {words}."
    note += "" if applies else f" CONDITIONAL SCOPE: it holds where {where}."
    lapsed = memory.evidence.result == "pass" and not memory.evidence.is_fresh
    note += " Its evidence is no longer fresh." if lapsed else ""
    return replace(
        found, verdict=Verdict.SUBSTANTIATED, note=note, support=item, stale_support=lapsed
    )
