"""Tokens as clauses: where one fact ends and the next begins, and what the next leaves unsaid."""

import re
from copy import copy
from dataclasses import replace

from sinan.text.caching import text_cache
from sinan.text.claims.consequences import consequences
from sinan.text.claims.markup import beside, plain
from sinan.text.claims.model import Clause, Frame, Statement, Tag, Token
from sinan.text.claims.pivots import pivot_of
from sinan.text.claims.roles import clause_of
from sinan.text.claims.scanning import scan, spelling
from sinan.text.claims.vocabulary import PRONOUNS, key_of

MAX_CLAUSES = 12  # the rest is read as one, which bounds the work of comparing

_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”')
_TRUTH = frozenset(map(key_of, ("true", "correct", "confirm", "case", "属实", "真的")))
_GRAMMAR = (Tag.PREPOSITION, Tag.AND, Tag.STOP, Tag.RELATIVE, Tag.COMMA)
_OPENS_A_PREDICATE = (Tag.COPULA, Tag.AUXILIARY, Tag.NOT, Tag.MARK, Tag.MOOD)
# These govern the whole sentence, wherever they stand.
_WIDE_MOODS = frozenset({"condition", "question"})
_UNDONE = frozenset({"future", "duty", "can"})


@text_cache(2048, short=500)
def read(text: str) -> Statement:
    """The statement that a text makes. Never raises."""
    text = plain(text)
    said = _statement(text)
    if not all(map(_reports_a_fact, said.clauses)):
        return said
    follows = [
        (c, each.certain) for each in consequences(text) for c in _statement(each.text).clauses
    ]
    return replace(
        said,
        implied=tuple(clause for clause, certain in follows if certain),
        suggested=tuple(clause for clause, certain in follows if not certain),
    )


def read_both(one: str, other: str) -> tuple[Statement, Statement]:
    """Two statements that are to be compared."""
    return read(beside(one, other)), read(beside(other, one))


def _reports_a_fact(clause: Clause) -> bool:
    denied = clause.negated and not any(term.negative for term in clause.terms)
    return not (denied or clause.moods or clause.marks & _UNDONE)


def _statement(text: str) -> Statement:
    tokens = scan(text)
    while tokens and tokens[-1].tag is Tag.STOP:
        tokens.pop()
    grammar = tuple(token.key for token in tokens if token.tag in _GRAMMAR)
    wording = frozenset(
        token.text.lower()
        for token in tokens
        if token.tag in (Tag.FILLER, Tag.NOT, Tag.PREPOSITION, Tag.STOP)
        and token.key not in ("of", "by")
    )
    wording |= {token.text.lower() for token in tokens if token.key in PRONOUNS}
    wording |= set(_QUOTED.findall(text))
    whole = any(token.tag is Tag.MOOD and token.key in _WIDE_MOODS for token in tokens)
    clauses: list[Clause] = []
    for part in [tokens] if whole else _parts(tokens):
        clause = clause_of(_completed(part, clauses[-1]) if clauses else part)
        if clauses:
            clause.moods |= clauses[-1].moods & {"report", "hedge", "plan"}
        if clause.terms or clause.moods:
            clauses.append(clause)
    for clause in clauses[1:]:
        if all(term.topical for term in clause.terms):  # "..., but that is unconfirmed"
            clauses[0].moods |= clause.moods
        elif clause.negated and clause.terms[-1].key in _TRUTH:  # "..., but that is wrong"
            clauses[0].moods |= {"report"}
    for clause in clauses:
        if clause.as_written:
            clause.as_written.moods = clause.moods
    keys = frozenset().union(*(clause.keys for clause in clauses))
    return Statement(spelling(text), tuple(clauses), keys, grammar, wording)


def _parts(tokens: list[Token]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    arrows = sum(token.tag is Tag.ARROW for token in tokens)
    chinese = any(token.chinese for token in tokens)
    for index, token in enumerate(tokens):
        ends = False
        if token.tag in _GRAMMAR[1:] and len(parts) < MAX_CLAUSES and parts[-1]:
            ahead = _stretch(tokens, index + 1)
            if arrows:
                ends = token.tag is not Tag.AND and arrows > 1 and _holds_arrow(ahead)
                ends = ends or token.text in (";", "。", ".") or _is_a_sentence(token, ahead)
                ends = ends and _holds_arrow(parts[-1])
            else:
                ends = token.tag is Tag.STOP or _starts_clause(token, parts[-1], ahead, chinese)
                rest = tokens[index : index + 40]
                ends = ends and not _interrupts_the_subject(parts[-1][:40], rest)
        if ends:
            parts.append([token] if token.tag is Tag.RELATIVE else [])
        else:
            parts[-1].append(token)
    return parts


def _interrupts_the_subject(behind: list[Token], ahead: list[Token]) -> bool:
    """Whether this is inside a bracket that stands before the verb: "Mei (ops; Oslo) is away"."""
    before, after = ([t.text for t in side if t.text in ("(", ")")] for side in (behind, ahead))
    return before[-1:] == ["("] and after[:1] == [")"] and pivot_of(behind) is None


def _is_a_sentence(joint: Token, ahead: list[Token]) -> bool:
    """After an arrow, a comma usually goes on with the value."""
    return joint.text not in "()" and any(token.tag is Tag.COPULA for token in ahead)


def _holds_arrow(tokens: list[Token]) -> bool:
    return any(token.tag is Tag.ARROW for token in tokens)


def _stretch(tokens: list[Token], start: int) -> list[Token]:
    ahead = tokens[start : start + 16]
    return ahead[: next((i for i, t in enumerate(ahead) if t.tag in _GRAMMAR[1:]), len(ahead))]


def _starts_clause(joint: Token, behind: list[Token], ahead: list[Token], chinese: bool) -> bool:
    if not ahead or joint.text in ("(", ")", "、"):
        return False
    if _is_parallel(joint, behind[:40], ahead):
        return True
    if pivot_of(behind[:40]) is None:
        return False
    if chinese:
        return joint.tag is Tag.COMMA
    first = ahead[0]
    if joint.tag is Tag.RELATIVE:
        return joint.text != "that" or first.verbal or first.tag in _OPENS_A_PREDICATE
    if first.tag in _OPENS_A_PREDICATE:
        return True
    if joint.tag is Tag.AND and first.verbal and len(ahead) > 1:
        return not (behind[-1].verbal and behind[-1].past and first.past)
    pivot = pivot_of(ahead)
    return (
        pivot is not None
        and pivot + 1 < len(ahead)
        and not (
            joint.tag is Tag.COMMA and ahead[pivot].past and ahead[pivot + 1].tag is Tag.PREPOSITION
        )
    )


def _is_parallel(joint: Token, behind: list[Token], ahead: list[Token]) -> bool:
    """Whether another subject shares the verb: "Mei is in Oslo, Lin in Bern"; 梅25岁,林30岁."""

    def turn(tokens: list[Token]) -> int | None:
        opens = (i for i, t in enumerate(tokens) if t.key == "at" or t.tag is Tag.AMOUNT)
        return next(opens, None)

    first, second = turn(behind), turn(ahead)
    if joint.tag is Tag.RELATIVE or not first or not second or second > 3:
        return False
    if behind[first].tag is not ahead[second].tag or not ahead[second - 1].is_content:
        return False
    pivot = pivot_of(behind)
    if behind[0].chinese:
        return joint.tag is Tag.COMMA and pivot is None and behind[0].is_content
    return pivot == first - 1


def _completed(part: list[Token], before: Clause) -> list[Token]:
    """The part, with the subject that it omits or replaces by a pronoun."""
    if not part or not before.terms:
        return part
    subject = [term for term in before.terms if term.topical and not term.aside][:12]
    first = part[0]
    if first.tag is Tag.RELATIVE:
        last = before.terms[-1].phrase
        nearest = [term for term in before.terms if term.phrase == last][:12]
        describes = before.frame is Frame.COPULA and all(t.tag is Tag.WORD for t in nearest[-1:])
        return _copies(subject if describes else nearest) + part[1:]
    if first.key in PRONOUNS and first.is_content:
        owners = [term for term in subject if term.owner]
        if first.text.lower() in ("his", "her", "its", "their", "其"):
            return [*_copies(owners or subject), Token(Tag.POSSESSIVE, "'s", "'s"), *part[1:]]
        return _copies(subject) + part[1:]
    opening = next((token for token in part if token.tag is not Tag.FILLER), first)
    if opening.tag is Tag.NOT and not any(t.verbal or t.tag is Tag.COPULA for t in part):
        link = copy(before.verb) if before.verb else Token(Tag.COPULA, "is", "is")
        return [*_copies(subject), part[0], link, *part[1:]]  # "..., not coffee"
    if opening.verbal or opening.tag in (*_OPENS_A_PREDICATE, Tag.PREPOSITION):
        return _copies(subject) + part
    named = opening.tag is Tag.NAME or (
        opening.text in "小老" and part[1:2] and part[1].tag is Tag.NAME
    )
    if opening.chinese and not named and pivot_of(part) in (None, 1):
        owners = [term for term in subject if term.owner and before.frame is not Frame.ACTIVE]
        return _copies(owners or subject) + part
    return part


def _copies(terms: list[Token]) -> list[Token]:
    copies: list[Token] = []
    for index, term in enumerate(terms):
        copies.append(Token(term.tag, term.key, term.text, term.measure, term.chinese))
        if term.owner and index + 1 < len(terms) and not terms[index + 1].owner:
            copies.append(Token(Tag.POSSESSIVE, "'s", "'s"))
    return copies
