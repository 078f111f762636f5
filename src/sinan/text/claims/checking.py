"""Whether a stored statement supports a claim, contradicts it, or leaves it open."""

import re
from itertools import pairwise

from sinan.text.claims.alignment import Alignment, align
from sinan.text.claims.cancellations import called_off
from sinan.text.claims.clauses import read
from sinan.text.claims.model import OBJECT, TIME, VERB, Clause, Frame, Statement, Tag, Token
from sinan.text.claims.outcomes import Finding, Relation
from sinan.text.claims.swaps import swapped
from sinan.text.claims.values import rivalry, works_otherwise
from sinan.text.claims.vocabulary import (
    CLASSIFIERS,
    RESTRICTIVE,
    RESULTING,
    SOLE,
    TRIAL_SETTINGS,
    key_of,
)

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
}
_USUALLY, _PEOPLE = key_of("usually"), key_of("people")
_SPEAKERS = frozenset(map(key_of, ("i", "we")))
_ALLOW = key_of("allow")
_AHEAD = frozenset(("tomorrow", "明天", "后天", "下周", "下个月", "明年"))
_NATIONALITY = re.compile(r"[A-Z][a-z]+(?:ish|ican|ian|ese)")
_LONGEST_QUOTE = 60


def check(stored: str, claim: str) -> Finding:
    """How `stored` bears on `claim`. It supports the claim only if it supports every clause."""
    record, claimed = read(stored), read(claim)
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
        return findings[0]
    if len(open_ones) < len(findings):
        unsettled = all(finding.unsettled for finding in open_ones)
        return Finding(Relation.RELATED, "only part of the claim is on record", unsettled)
    return min(open_ones, key=lambda finding: (finding.unsettled, -_strength(finding)))


def _best(record: Statement, claim: Clause) -> Finding:
    findings = [compare(ours, claim) for ours in (*_readings(record, claim), *record.implied)]
    doubts = (compare(ours, claim) for ours in record.suggested)
    findings += (doubt for doubt in doubts if doubt.relation is Relation.CONTRADICTS)
    return max(findings, key=_strength)


def _readings(record: Statement, claim: Clause) -> list[Clause]:
    if "kind" in claim.marks:
        return [clause.as_written or clause for clause in record.clauses]
    written = (clause.as_written for clause in record.clauses if claim.frame is Frame.PASSIVE)
    return [*record.clauses, *filter(None, written)]


def _strength(finding: Finding) -> int:
    return _STRENGTH[finding.relation] + finding.unsettled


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
    if word := called_off(found):
        return Finding(Relation.CONTRADICTS, f"the record says {_quoted([word])}")
    if swapped(found):
        if stored.frame is claim.frame is Frame.ARROW and _same_topic(found):
            return Finding(Relation.CONTRADICTS, "subject and attribute agree; the value differs")
        return _SWAPPED
    if stored.former and not claim.negated and _claims_the_former(found):
        if claim.former and not stored.changed:
            return _SWAPPED
        return Finding(Relation.CONTRADICTS, f"{_quoted(stored.former)} has since been changed")
    if stored.negated != claim.negated:
        return _of_opposite_polarity(found)
    if not found.missing:
        reason = _reservation(found)
        return _open(found, reason) if reason else _AGREES
    if found.extra and not stored.negated and not stored.moods and rivalry(found):
        return Finding(
            Relation.CONTRADICTS,
            "subject and attribute agree; the value differs: "
            f"{_quoted(found.extra)} on record, {_quoted(found.missing)} claimed",
        )
    return _open(found, f"{_quoted(found.missing)} is not on record", unsettled=_is_wording(found))


def _same_topic(found: Alignment) -> bool:
    ours, theirs = ([t.key for t in c.terms if t.topical] for c in (found.stored, found.claim))
    return ours == theirs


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
    narrowed = narrowed or works_otherwise(found)
    if denied or narrowed or verb_differs or stored.moods & {"hedge", "question", "either"}:
        return _open(found, "the record is about something else")
    side = "record" if stored.negated else "claim"
    return Finding(Relation.CONTRADICTS, f"subject and attribute agree; only the {side} denies it")


def _reservation(found: Alignment) -> str | None:
    """Why a record that has all of the claim's terms still does not say it."""
    stored, claim, extra = found.stored, found.claim, found.extra
    for term in extra:
        if term.aside or _is_middle_name(term, found):
            continue
        if term.key in _SPEAKERS and claim.frame is Frame.PASSIVE and not term.owner:
            continue  # "we keep logs" is "logs are kept"
        if term.topical and not (term.role == TIME and not stored.equates):
            return f"the record is about {_quoted([t for t in stored.terms if t.topical])}"
        if term.role == VERB and not _describes(found):
            return f"the record says {_quoted([term])}"
        # The third album is still an album, but the third largest is not the largest.
        ranks = term.key in ("second", "third") and (
            "kind" in claim.marks or claim.frame is Frame.PASSIVE
        )
        harmless = ranks or term.key == _USUALLY or _only_dates(term, stored)
        if (term.key in RESTRICTIVE and not harmless) or term.text.lower() in TRIAL_SETTINGS:
            return f"the record is limited by {_quoted([term])}"
    if any(theirs is claim.verb and ours.role == "to" for ours, theirs in found.pairs):
        return "the record does not say that it happens"  # "is ready to be deployed"
    if unsaid := [t for t in claim.former if not any(_is(o, t) for o in stored.former)]:
        return f"{_quoted(unsaid)} is not on record"
    narrows = [term for term in extra if not term.aside]
    if narrows and stored.negated and all(not ours.negative for ours, _ in found.pairs):
        return f"the record denies it only for {_quoted(narrows)}"
    if narrows and (stored.moods or "only" in stored.marks & claim.marks):
        return f"the record is limited by {_quoted(narrows)}"
    permits = "can" in stored.marks or (stored.frame is Frame.PASSIVE and _ALLOW in stored.keys)
    if permits and not stored.negated and any(not term.text.endswith("ly") for term in narrows):
        return f"the record allows it only for {_quoted(narrows)}"
    if claim.marks & {"past", "done"} and any(term.text.lower() in _AHEAD for term in narrows):
        return "the record is about the future"
    if _skips_the_object(found):
        return f"the record speaks of {_quoted(narrows)}"
    if "only" in stored.marks and any(term.role not in (OBJECT, VERB) for term in narrows):
        return f"the record is limited by {_quoted(narrows)}"
    purpose = [term for term in narrows if term.role == "for" and term.tag is Tag.WORD]
    if purpose and stored.frame is not Frame.ACTIVE and not stored.marks & {"past", "kind"}:
        return f"the record is limited to {_quoted(purpose)}"
    if stored.moods and [o.key for o, _ in found.pairs] != [t.key for t in stored.terms]:
        return "the same things are named, but in another order"
    if head := _dropped_head(found):
        return f"the record speaks of {_quoted(head)}"
    return _other_standing(stored, claim)


def _is(stored: Token, claimed: Token) -> bool:
    """In "from 30 to 60 seconds", the first figure leaves out its unit."""
    bare = stored.measure and claimed.measure and stored.text.split()[0] == claimed.text.split()[0]
    return stored.key == claimed.key or bool(
        bare and (stored.text.isdecimal() or claimed.text.isdecimal())
    )


def _skips_the_object(found: Alignment) -> bool:
    """Whether the claim has "has a car" for "has access to a car"."""
    return (
        any(ours.role == theirs.role == VERB for ours, theirs in found.pairs)
        and any(ours.role == "to" and theirs.role == OBJECT for ours, theirs in found.pairs)
        and any(term.role == OBJECT for term in found.extra)
        and not any(ours.role == OBJECT for ours, _ in found.pairs)
    )


def _is_middle_name(term: Token, found: Alignment) -> bool:
    terms = found.stored.terms[:5]
    if term.tag is not Tag.NAME or term.chinese or term not in terms[1:-1]:
        return False
    name = [each for each in terms if each.phrase == term.phrase]
    kept = {ours for ours, _ in found.pairs}
    return name[0] in kept and name[-1] in kept and all(each.tag is Tag.NAME for each in name)


def _describes(found: Alignment) -> bool:
    """Whether the record's own verb only leads to the one that the claim uses."""
    return (
        found.claim.verb is not None
        and found.claim.verb.key in found.stored.keys
        and (found.stored.verb is not None and found.stored.verb.key in SOLE)
    )


def _only_dates(term: Token, clause: Clause) -> bool:
    """Whether the word only says when, as in "last year", and so takes nothing back."""
    return term.key in ("last", "after", "befor") and not clause.equates and not clause.negated


def _dropped_head(found: Alignment) -> list[Token]:
    """The phrase whose modifier the claim takes for the whole: "Mei" for "Mei's brother"."""
    extra, terms = set(found.extra), found.stored.terms
    claimed = dict(found.pairs)
    for term, following in pairwise(terms):
        kept, lost = (term, following) if following in extra else (following, term)
        if kept not in claimed or lost not in extra or VERB in (kept.role, lost.role):
            continue
        if (
            claimed[kept].role == VERB
            or kept.topical != lost.topical
            or lost.role == TIME
            or lost.aside
        ):
            continue
        if kept.owner and not lost.owner and kept.role == lost.role and not claimed[kept].owner:
            head_kept = any(
                t in claimed and not t.owner and t.role == kept.role for t in terms[:60]
            )
            if not head_kept:
                return [term, following]
        if kept.phrase != lost.phrase or kept.measure or _is_middle_name(lost, found):
            continue
        names = kept.tag is lost.tag is Tag.NAME and kept.chinese == lost.chinese
        if names and (kept is term or claimed[kept].tag is Tag.NAME):
            return [term, following]
        if (
            kept is term
            and not _NATIONALITY.fullmatch(kept.text)
            and lost.key not in CLASSIFIERS
            and not lost.past
            and not kept.past
        ):
            phrase_goes_on = any(
                t in claimed and t.phrase == kept.phrase for t in terms[terms.index(lost) :][:8]
            )
            adverb = lost.text.endswith(
                ("ly", "ing") if kept.tag is Tag.NAME else "ly"
            ) or lost.key in ("last", "everi", "this")
            if not (phrase_goes_on or adverb or lost.key in RESTRICTIVE or lost.measure):
                return [term, following]
        if kept.chinese and len(kept.text + lost.text) == 2 and Tag.NAME in (kept.tag, lost.tag):
            return [term, following]
    return []


def _other_standing(stored: Clause, claim: Clause) -> str | None:
    for mark, note in (
        ("only", "the record does not say that it is the only one"),
        ("shift", "the record does not speak of a change"),
        ("duty", "the record does not say that it is required"),
    ):
        if mark in claim.marks and mark not in stored.marks:
            return note
    added = stored.marks - claim.marks
    if "member" in added and (claim.frame is Frame.ARROW or "inverted" in claim.marks):
        return "the record gives one of several"
    if "duty" in added or ("can" in added and "past" in claim.marks):
        return "the record does not say that it happens"
    if "underway" in added and ("done" in claim.marks or claim.frame is Frame.PASSIVE):
        return "the record says only that it is under way"
    dated = any(term.tag is Tag.MOMENT or term.role == TIME for term in claim.terms)
    if "future" in added and (
        "past" in claim.marks or not (dated or stored.frame is Frame.PASSIVE)
    ):
        return "the record is about the future"
    if "future" in claim.marks and "past" in added:
        return "the record is about the past"
    if "past" in added and stored.verb and stored.verb.chinese and "done" not in claim.marks:
        return "the record is about the past"  # 养过狗
    if "past" in added and "shift" not in added and stored.frame is claim.frame:
        lasting = stored.verb is not None and stored.verb.key in RESULTING
        if stored.frame is not Frame.PASSIVE and (
            "present" in claim.marks or (lasting and claim.terms[0].chinese)
        ):
            return "the record is about the past"
    return None


def _is_wording(found: Alignment) -> bool:
    """Whether ordinary words of the predicate are all that differs."""
    differing = (*found.missing, *(term for term in found.extra if term.topical))
    return (
        len(found.pairs) >= max(2, len(found.missing))
        and bool(found.extra)
        and all(term.tag is Tag.WORD for term in differing)
        and not (any(t.topical for t in found.missing) and any(t.topical for t in found.extra))
        and not any(term.key in RESTRICTIVE for term in found.extra)
    )


def _open(found: Alignment, note: str, *, unsettled: bool = False) -> Finding:
    subject = [term for term in found.claim.terms if term.topical]
    owners = [term for term in subject if term.owner] or subject[:1]
    if not unsettled and any(term in found.missing for term in owners[:8]):
        return _UNRELATED
    return Finding(Relation.RELATED, note, unsettled)


def _quoted(terms: list[Token]) -> str:
    joint = "" if all(term.chinese for term in terms) else " "
    text = joint.join(term.text for term in terms)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}…"'
