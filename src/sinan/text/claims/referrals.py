"""What a model may decide about a pair that structure left open.

A model is good at wording, and bad at who, how many and whether. It takes one name for another, a
plan for a fact and a second hobby for a denial of the first. So these stay with the structure.
"""

from enum import Flag, auto
from itertools import groupby, pairwise

import regex

from sinan.text.claims.alignment import Alignment, align, excludes, gives
from sinan.text.claims.clauses import read_both
from sinan.text.claims.model import OBJECT, TIME, VERB, Clause, Frame, Statement, Tag, Token
from sinan.text.claims.reservations import dropped_head, other_standing
from sinan.text.claims.swaps import swapped
from sinan.text.claims.values import holds_several
from sinan.text.claims.vocabulary import PEOPLE, RESTRICTIVE, TRIAL_SETTINGS

_PLAIN_TERMS = 12  # in a longer record, the parser often cannot tell where the subject ends
_MOST_TERMS = 120
_FOR_WHOM = ("for", "towards")
# In these, no name, hedge or denial would be noticed.
_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Han}\p{Common}]]", regex.V1)


class Referral(Flag):
    """The answers that would be believed."""

    NONE = 0
    YES = auto()
    NO = auto()
    EITHER = YES | NO


def referral(stored: str, claim: str) -> Referral:
    """For a pair that `check` neither supports nor contradicts."""
    if _OTHER_SCRIPT.search(claim):
        return Referral.NONE
    record, claimed = read_both(stored, claim)
    size = len(_terms(record))
    if record.keys.isdisjoint(claimed.keys) or size + len(_terms(claimed)) > _MOST_TERMS:
        return Referral.NONE
    allowed = Referral.EITHER
    for clause in claimed.clauses:
        if not _has_subject(record, clause):
            return Referral.NONE
        if not all(_has(record, term) for term in _exact_terms(clause)):
            allowed &= ~Referral.YES
        if not all(_has(record, term) for term in _subject(clause)):
            allowed &= ~Referral.NO
        most = max(len(ours.keys & clause.keys) for ours in record.clauses)
        for ours in record.clauses:
            if len(ours.keys & clause.keys) == most:
                if (ours.as_written or clause.as_written) and swapped(align(ours, clause)):
                    return Referral.NONE
                found = align(ours.as_written or ours, clause.as_written or clause)
                allowed &= _left_open(found, plain=size <= _PLAIN_TERMS)
    return allowed


def leaning(stored: str, claim: str) -> Referral:
    """The answer that the words alone point to, however they are put together."""
    record, claimed = read_both(stored, claim)
    if len(_terms(record)) + len(_terms(claimed)) > _MOST_TERMS:
        return Referral.NONE
    missing = [term for term in _terms(claimed) if not _has(record, term)]
    if any(clause.negated for clause in (*record.clauses, *claimed.clauses)):
        return Referral.NONE
    if not missing:
        return Referral.YES
    rival = any(
        term.tag is Tag.NAME or any(excludes(ours, term) for ours in _terms(record))
        for term in missing
    )
    return Referral.NO if rival else Referral.NONE


def _terms(statement: Statement) -> list[Token]:
    return [term for clause in statement.clauses for term in clause.terms]


def _has(record: Statement, term: Token) -> bool:
    terms = _terms(record)
    if term.measure:
        return any(ours.key == term.key or (ours.measure and gives(ours, term)) for ours in terms)
    if term.chinese:
        return term.key in record.keys or term.text in "".join(ours.text for ours in terms)
    if term.tag is Tag.NAME:  # names are not stemmed
        return any(ours.text.casefold() == term.text.casefold() for ours in terms)
    return term.key in record.keys


def _subject(clause: Clause) -> list[Token]:
    terms = (clause.as_written or clause).terms
    return [term for term in terms if term.topical and term.role != TIME and not term.aside]


def _exact_terms(clause: Clause) -> list[Token]:
    """Names, identifiers and figures, which no other wording can stand for."""
    terms = [*clause.terms, *clause.former]
    return [term for term in terms if term.tag is not Tag.WORD] + _unknown_names(terms)


def _unknown_names(terms: list[Token]) -> list[Token]:
    """The segmenter cuts a Chinese name that it does not know into single characters."""
    names = []
    for (_, single), run in groupby(terms, lambda t: (t.phrase, t.chinese and len(t.text) == 1)):
        if single and len(text := "".join(term.text for term in run)) > 1:
            names.append(Token(Tag.NAME, text, text, chinese=True))
    return names


def _has_subject(record: Statement, claim: Clause) -> bool:
    subject = _subject(claim)
    names = [term for term in subject if term.tag is not Tag.WORD] + _unknown_names(subject)
    return bool(subject) and all(_has(record, term) for term in names or subject)


def _left_open(found: Alignment, *, plain: bool) -> Referral:
    stored, claim = found.stored, found.claim
    if stored.moods != claim.moods or other_standing(stored, claim) or swapped(found):
        return Referral.NONE
    if (plain and not found.missing) or _is_narrower(found, plain=plain):
        return Referral.NONE  # the words agree, and it is something else that does not
    allowed = Referral.EITHER
    if stored.negated != claim.negated:
        if not (found.missing and found.extra):
            allowed &= ~Referral.YES
    elif _may_both_hold(found, plain=plain):
        allowed &= ~Referral.NO
    return allowed


def _is_narrower(found: Alignment, *, plain: bool) -> bool:
    """Whether the record is about a part, a relative or a special case of the claim's subject."""
    stored = found.stored
    extra = [term for term in found.extra if not term.aside]
    kept = {ours for ours, _ in found.pairs}
    near = {term.phrase + step for term in kept for step in (-1, 0, 1)}
    if any(term.key in RESTRICTIVE and (plain or term.phrase in near) for term in extra):
        return True
    if any(term.text.lower() in TRIAL_SETTINGS for term in extra):
        return True
    limited = stored.negated or stored.marks & {"can", "only"}
    if limited and any(not t.topical and t.role not in (VERB, OBJECT) for t in extra):
        return True  # what is denied or allowed at night says nothing of the day
    if plain and any(term.role in _FOR_WHOM for term in extra):
        return True
    named = any(term.tag is Tag.NAME for term in _subject(found.claim))
    if not named or (plain and stored.frame is not Frame.FRAGMENT):
        return any(t.topical and t.role != TIME for t in extra) or bool(
            plain and dropped_head(found)
        )
    return any(
        term.topical
        and term in kept
        and following in extra
        and (following.key in PEOPLE or (term.owner and not following.owner))
        for term, following in pairwise(stored.terms)
    )


def _may_both_hold(found: Alignment, *, plain: bool) -> bool:
    # Something else, at a time that the record does not give.
    another_occasion = len({term.role == TIME for term in found.missing}) == 2
    # Being in Rome this week is no denial of living in Oslo.
    dated = [any(term.role == TIME for term in side) for side in (found.extra, found.claim.terms)]
    one_occasion = dated == [True, False]
    # With one verb, structure has already judged that the two values are no rivals.
    one_verb = any(ours.role == theirs.role == VERB for ours, theirs in found.pairs)
    return holds_several(found) or another_occasion or (plain and (one_occasion or one_verb))
