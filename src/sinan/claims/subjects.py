"""The subject that a clause omits, or replaces by a pronoun. In doubt, none is supplied."""

import re
from copy import copy

from sinan.claims.model import OBJECT, TIME, Clause, Frame, Tag, Token
from sinan.claims.pivots import OPENS_A_PREDICATE, pivot_of
from sinan.claims.vocabulary import PEOPLE, PRONOUNS, is_personal

_MOST_TERMS = 12
_ENDS_IN_S = re.compile(r"\w*(?<![su])s\b")
_SETTINGS = ("at", "from", TIME)


def completed(part: list[Token], before: Clause) -> list[Token]:
    if not part or not before.terms:
        return part
    first = part[0]
    if first.tag is Tag.RELATIVE:
        describes = _describes(part, before)
        noun = _subject(before.as_written or before) if describes else _nearest(before)
        return _copies(noun) + part[1:]
    if first.key in PRONOUNS and first.is_content:
        return _resolved(first, before.as_written or before) + part[1:]
    subject = _subject(before)
    opening = next((token for token in part if token.tag is not Tag.FILLER), first)
    if opening.tag is Tag.NOT and not any(t.verbal or t.tag is Tag.COPULA for t in part):
        link = copy(before.verb) if before.verb else Token(Tag.COPULA, "is", "is")
        return [*_copies(subject), part[0], link, *part[1:]]  # "..., not coffee"
    if opening.verbal or opening.tag in (*OPENS_A_PREDICATE, Tag.PREPOSITION):
        return _copies(subject) + part
    named = opening.tag is Tag.NAME or (
        opening.text in "小老" and part[1:2] and part[1].tag is Tag.NAME
    )
    if opening.chinese and not named and pivot_of(part) in (None, 1):
        own = before.frame is Frame.ACTIVE or _is_someone(subject)
        return _copies(subject if own else _owners(subject) or subject) + part
    return part


def singles_out(joint: Token, part: list[Token], before: Clause) -> bool:
    """Whether a clause only says which are meant, as in "We reject files that contain macros"."""
    common = bool(before.terms) and before.terms[-1].tag is Tag.WORD
    return joint.tag is Tag.RELATIVE and common and not _describes(part, before)


def _describes(part: list[Token], before: Clause) -> bool:
    """Whether "that" goes on about the subject: after "is a tool", but not "is in the team"."""
    written = before.as_written or before
    said = written.said
    if written.frame is not Frame.COPULA or not said:
        return False
    noun = said[-1]
    is_one = bool(before.marks & {"kind", "inverted"}) or said[0].phrase == noun.phrase
    # "...is an app for engineers that was": the verb is not the engineers'.
    disagree = all(_ENDS_IN_S.match(word.text) for word in (noun, *part[1:2]))
    heads = noun.role == OBJECT and not noun.owner
    return is_one and noun.tag is Tag.WORD and (heads or disagree)


def _resolved(pronoun: Token, before: Clause) -> list[Token]:
    subject = _subject(before)
    human = pronoun.text.lower() not in ("it", "its", "they", "their")
    another = any(
        term.tag is Tag.NAME and (is_personal([term.text]) or not human)
        for term in before.terms
        if not (term.topical or term.owner or term.role in _SETTINGS)
    )
    if another and not before.equates:
        return [pronoun]  # "Mei hired Ben. He..."
    if pronoun.text.lower() not in ("his", "her", "its", "their", "其"):
        return _copies(subject)
    if _owners(subject) and (another or _is_someone(subject)):
        return [pronoun]  # "Mei's son is five. His..."
    return [*_copies(_owners(subject) or subject), Token(Tag.POSSESSIVE, "'s", "'s")]


def _subject(clause: Clause) -> list[Token]:
    return [term for term in clause.terms if term.topical and not term.aside][:_MOST_TERMS]


def _nearest(clause: Clause) -> list[Token]:
    return [term for term in clause.terms if term.phrase == clause.terms[-1].phrase][:_MOST_TERMS]


def _owners(subject: list[Token]) -> list[Token]:
    return [term for term in subject if term.owner]


def _is_someone(subject: list[Token]) -> bool:
    return any(term.key in PEOPLE and not term.owner for term in subject)


def _copies(terms: list[Token]) -> list[Token]:
    copies: list[Token] = []
    for index, term in enumerate(terms):
        copies.append(Token(term.tag, term.key, term.text, term.measure, term.chinese))
        if term.owner and index + 1 < len(terms) and not terms[index + 1].owner:
            copies.append(Token(Tag.POSSESSIVE, "'s", "'s"))
    return copies
