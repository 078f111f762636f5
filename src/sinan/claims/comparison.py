"""Decides whether a stored statement supports a claim, contradicts it, or leaves it open."""

from sinan.claims.alignment import Alignment, align
from sinan.claims.clauses import read_both
from sinan.claims.model import (
    OBJECT,
    TIME,
    VERB,
    Clause,
    Finding,
    Frame,
    Relation,
    Statement,
)
from sinan.claims.qualifier_checks import qualifier_mismatch, qualifiers, quoted
from sinan.claims.swaps import swapped
from sinan.claims.values import rivalry
from sinan.claims.vocabulary import RESTRICTIVE, RESULTING, key_of
from sinan.text.caching import text_cache

_UNRELATED = Finding(Relation.UNRELATED, "the subject differs")
_AGREES = Finding(Relation.SUPPORTS, "subject, attribute and value agree")
_SWAPPED = Finding(Relation.RELATED, "the same things are named, but in other roles")
_STRENGTH = {
    Relation.UNRELATED: 0,
    Relation.RELATED: 1,
    Relation.CONTRADICTS: 3,
    Relation.SUPPORTS: 4,
}
_MOODS = {
    "hedge": "hedged",
    "condition": "conditional",
    "report": "reported speech",
    "plan": "a plan",
    "former": "about the past",
    "almost": "about what did not happen",
    "advice": "advice",
    "question": "a question",
    "either": "a choice",
    "limit": "about some cases only",
}
_USUALLY, _PEOPLE = key_of("usually"), key_of("people")


@text_cache(4_000_000)
def check(stored: str, claim: str) -> Finding:
    """How `stored` bears on `claim`. It supports the claim only if it supports every clause."""
    record, claimed = read_both(stored, claim)
    if record.spelling == claimed.spelling:
        return Finding(Relation.SUPPORTS, "the same words are on record")
    if record.keys.isdisjoint(claimed.keys):
        return _UNRELATED
    findings = [_best(record, theirs) for theirs in claimed.clauses]
    for finding in findings:
        if finding.relation is Relation.CONTRADICTS:
            return finding
    open_ones = [finding for finding in findings if finding.relation is not Relation.SUPPORTS]
    if not open_ones:
        return _AGREES
    if all(finding.qualified for finding in open_ones):
        return open_ones[0]
    if len(open_ones) < len(findings):
        return Finding(Relation.RELATED, "only part of the claim is on record")
    return max((finding for finding in open_ones if not finding.qualified), key=_strength)


def _best(record: Statement, claim: Clause) -> Finding:
    findings: list[Finding] = []
    for ours in _readings(record, claim):
        finding = compare(ours, claim)
        if ours.changed and finding.relation is Relation.CONTRADICTS:
            findings.clear()  # "The port is 80. The port is now 90."
        findings.append(finding)
    findings += (compare(ours, claim) for ours in record.implied)
    return max(findings, key=_strength)


def _readings(record: Statement, claim: Clause) -> list[Clause]:
    if "kind" in claim.marks:
        return [clause.as_written or clause for clause in record.clauses]
    written = (clause.as_written for clause in record.clauses if claim.frame is Frame.PASSIVE)
    return [*record.clauses, *filter(None, written)]


def _strength(finding: Finding) -> int:
    return _STRENGTH[finding.relation] + finding.qualified


def compare(stored: Clause, claim: Clause) -> Finding:
    """How one clause bears on another."""
    if stored.keys.isdisjoint(claim.keys):
        return _UNRELATED
    shares_a_subject = any(term.topical and term.key in stored.keys for term in claim.terms)
    if not shares_a_subject and len(stored.keys & claim.keys) < 2:
        return _UNRELATED
    found = align(stored, claim)
    if not found.pairs:
        return _UNRELATED
    if stored.moods != claim.moods:
        mood = min(stored.moods ^ claim.moods)
        side = "record" if mood in stored.moods else "claim"
        return _open(found, f"the {side} is {_MOODS[mood]}")
    if swapped(found):
        return _SWAPPED
    if stored.former and not claim.negated and _claims_the_former(found):
        if claim.former and not stored.changed:
            return _SWAPPED
        return Finding(Relation.CONTRADICTS, f"{quoted(stored.former)} has since been changed")
    if stored.negated != claim.negated:
        return _of_opposite_polarity(found)
    if not found.missing:
        if reason := qualifier_mismatch(found):
            return _open(found, reason)
        if left := qualifiers(found):
            note = f"the record is limited to {quoted(left)}"
            return Finding(Relation.RELATED, note, qualified=True)
        return _AGREES
    if found.extra and not stored.negated and not stored.moods and rivalry(found):
        return Finding(
            Relation.CONTRADICTS,
            "subject and attribute agree; the value differs: "
            f"{quoted(found.extra)} on record, {quoted(found.missing)} claimed",
        )
    return _open(found, f"{quoted(found.missing)} is not on record")


def _claims_the_former(found: Alignment) -> bool:
    former = {term.key for term in found.stored.former}
    rest = [term for term in found.missing if term.key not in former]
    return (
        len(rest) < len(found.missing)
        and all(term.role == VERB and term.key in RESULTING for term in rest)
        and not any(term.topical for term in found.extra)
        and "past" not in found.claim.marks
    )


def _of_opposite_polarity(found: Alignment) -> Finding:
    """A denial contradicts whatever says at least as much as it denies."""
    stored, claim = found.stored, found.claim
    denied, affirmed = (found.extra, found.missing)
    if claim.negated:
        denied, affirmed = affirmed, denied
    lexical = any(ours.negative != theirs.negative for ours, theirs in found.pairs)
    if stored.negated and (lexical or stored.changed):
        denied = [term for term in denied if term.topical or term.role == OBJECT]
    verb_differs = any(term.role == VERB for term in (*denied, *affirmed))
    verbs = {term.key for term in (*denied, *affirmed) if term.role == VERB}
    denial = stored if stored.negated else claim
    if denial.changed and verbs <= RESULTING and all(term.role == VERB for term in denied):
        denied, verb_differs = [], False  # 不再使用 ends whatever way of using was on record
    if "none" in denial.marks:  # what holds of no one holds of no one in particular
        denied = [term for term in denied if term.key != _PEOPLE]
        affirmed = [term for term in affirmed if not term.topical]
    narrowed = any(
        (term.topical and not term.aside and term.role != TIME)
        or (term.key in RESTRICTIVE and term.key != _USUALLY)
        for term in affirmed
    )
    if denied or narrowed or verb_differs or stored.moods & {"hedge", "question", "either"}:
        return _open(found, "the record is about something else")
    side = "record" if stored.negated else "claim"
    return Finding(Relation.CONTRADICTS, f"subject and attribute agree; only the {side} denies it")


def _open(found: Alignment, note: str) -> Finding:
    subject = [term for term in found.claim.terms if term.topical]
    owners = [term for term in subject if term.owner] or subject[:1]
    if any(term in found.missing for term in owners[:8]):
        return _UNRELATED
    return Finding(Relation.RELATED, note)
