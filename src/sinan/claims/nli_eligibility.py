"""Decides which verdicts of the NLI model to accept, for a pair that the parser left open.

A model is good at wording, and bad at who, how many and whether. It takes one name for another, a
plan for a fact and a second hobby for a denial of the first. So the parser decides those.
"""

from dataclasses import replace
from enum import Enum, Flag, auto
from itertools import groupby

import regex

from sinan.claims.alignment import Alignment, align, excludes, gives
from sinan.claims.clauses import read, read_both
from sinan.claims.comparison import check
from sinan.claims.model import DENIED, TIME, VERB, Clause, Relation, Statement, Tag, Token
from sinan.claims.names import MOST_TERMS, joined
from sinan.claims.qualifier_checks import (
    is_narrower,
    other_standing,
    qualifier_mismatch,
    subject_of,
)
from sinan.claims.swaps import swapped
from sinan.claims.values import holds_several

_PLAIN_TERMS = 12  # in a longer record, the parser often cannot tell where the subject ends
_BRIEF_TERMS = 5  # a record this short holds one fact
_SENTENCE_END = regex.compile(r"(?<!\b\p{Lu}\p{Ll}?)[.!] (?=[\p{Lu}《])|。")
# In these, no name, hedge or denial would be noticed.
_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Han}\p{Common}]]", regex.V1)


class Referral(Flag):
    """The model's answers that may be accepted for a pair."""

    NONE = 0
    YES = auto()
    NO = auto()
    EITHER = YES | NO


class Overlap(Enum):
    """How much of a claim's wording a record has."""

    WHOLE = auto()
    DETAIL = auto()  # it says much, with the claim's verb and more of its words than the subject
    RIVAL = auto()  # the claim has another name or figure
    SLIGHT = auto()


_SETTLED = {Relation.SUPPORTS: Referral.YES, Relation.CONTRADICTS: Referral.NO}


def referral(stored: str, claim: str) -> Referral:
    """For `plain` texts, of which `check` found neither support nor contradiction."""
    if _OTHER_SCRIPT.search(claim):
        return Referral.NONE
    stored, claim = joined(stored, claim)
    record, claimed = read_both(stored, claim)
    if record.keys.isdisjoint(claimed.keys) or _too_long(record, claimed):
        return Referral.NONE
    if settled := _SETTLED.get(check(stored, claim).relation):
        return settled  # only the names stood in the way
    plain = _size(stored, claimed) <= _PLAIN_TERMS
    allowed = Referral.EITHER
    for clause in claimed.clauses:
        if not _has_subject(record, clause):
            return Referral.NONE
        if not all(_has(record, term) for term in _exact_terms(clause)):
            allowed &= ~Referral.YES
        if any(DENIED + key in record.keys for key in clause.keys):
            allowed &= ~Referral.YES
        if not all(_has(record, term) for term in subject_of(clause)):
            allowed &= ~Referral.NO
        most = max(len(ours.keys & clause.keys) for ours in record.clauses)
        for ours in record.clauses:
            if len(ours.keys & clause.keys) == most:
                turned = (ours.as_written or clause.as_written) and "kind" not in clause.marks
                if turned and swapped(align(ours, clause)):
                    return Referral.NONE
                found = align(ours.as_written or ours, clause.as_written or clause)
                allowed &= _left_open(found, plain=plain)
            elif (
                clause.verb and clause.verb.key in ours.keys and holds_several(align(ours, clause))
            ):
                allowed &= ~Referral.NO
    return allowed


def overlap(stored: str, claim: str) -> Overlap:
    """What the words alone say, however they are put together."""
    stored, claim = joined(stored, claim)
    record, claimed = read_both(stored, claim)
    if _too_long(record, claimed):
        return Overlap.SLIGHT
    ours, theirs = _terms(record), _terms(claimed)
    missing = [term for term in theirs if not _has(record, term)]
    denies = any(clause.negated for clause in (*record.clauses, *claimed.clauses))
    if not missing and not denies:
        return Overlap.WHOLE
    subject = {term.key for clause in claimed.clauses for term in subject_of(clause)}
    meets = any(term.key not in subject for term in theirs if term not in missing)
    other_verb = any(term.role == VERB for term in missing)
    if meets and not other_verb and _size(stored, claimed) > _BRIEF_TERMS:
        return Overlap.DETAIL
    rival = any(t.tag is Tag.NAME or any(excludes(each, t) for each in ours) for t in missing)
    return Overlap.RIVAL if rival and not denies else Overlap.SLIGHT


def _too_long(record: Statement, claimed: Statement) -> bool:
    return len(_terms(record)) + len(_terms(claimed)) > MOST_TERMS


def _size(stored: str, claimed: Statement) -> int:
    """The terms in the record's nearest sentence. Other sentences make it no harder to read."""
    sentences = map(read, _SENTENCE_END.split(stored))
    return len(_terms(max(sentences, key=lambda each: len(each.keys & claimed.keys))))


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
    subject = subject_of(claim)
    names = [term for term in subject if term.tag is not Tag.WORD] + _unknown_names(subject)
    return bool(subject) and all(_has(record, term) for term in names or subject)


def _left_open(found: Alignment, *, plain: bool) -> Referral:
    stored, claim = found.stored, found.claim
    if _moods(found) != claim.moods or swapped(found) or is_narrower(found, plain=plain):
        return Referral.NONE
    if other_standing(stored, replace(claim, marks=claim.marks - {"only"})):
        return Referral.NONE
    if plain and not found.missing and qualifier_mismatch(found):
        return Referral.NONE  # the words agree, and it is something else that does not
    allowed = Referral.EITHER
    if "only" in claim.marks - stored.marks or _was_so_then(found):
        allowed &= ~Referral.YES
    if stored.negated != claim.negated:
        if not (found.missing and found.extra):
            allowed &= ~Referral.YES
    elif _may_both_hold(found, plain=plain):
        allowed &= ~Referral.NO
    return allowed


def _was_so_then(found: Alignment) -> bool:
    """An intern in 2019 is not one now."""
    stored, claim = found.stored, found.claim
    dated = "past" in stored.marks and any(term.tag is Tag.MOMENT for term in found.extra)
    standing = claim.equates and "present" in claim.marks
    return dated and standing and bool(found.missing) and not stored.changed


def _moods(found: Alignment) -> frozenset[str]:
    """The record's. "A former pilot from Oslo" is a pilot no more, but still from Oslo."""
    stored = found.stored
    said = stored.said
    if "kind" not in stored.marks or "present" not in stored.marks or not said:
        return stored.moods
    noun = [term for term in said if term.phrase == said[0].phrase][-1]
    return stored.moods - {"former"} if noun in found.extra else stored.moods


def _may_both_hold(found: Alignment, *, plain: bool) -> bool:
    # Something else, at a time that the record does not give.
    another_occasion = len({term.role == TIME for term in found.missing}) == 2
    # Being in Rome this week is no denial of living in Oslo.
    dated = [any(term.role == TIME for term in side) for side in (found.extra, found.claim.terms)]
    one_occasion = dated == [True, False]
    # With one verb, structure has already judged that the two values are no rivals.
    one_verb = any(ours.role == theirs.role == VERB for ours, theirs in found.pairs)
    return holds_several(found) or another_occasion or (plain and (one_occasion or one_verb))
