"""Parses a text into clauses, each with one fact and its mood, and picks out their keywords."""

import re
from dataclasses import replace
from typing import NamedTuple

from sinan.claims.consequences import consequences, without_reason
from sinan.claims.labels import stretches
from sinan.claims.lexer import scan, spelling
from sinan.claims.markup import beside, plain
from sinan.claims.model import TIME, Clause, Statement, Tag, Token
from sinan.claims.pivots import OPENS_A_PREDICATE, pivot_of
from sinan.claims.roles import clause_of
from sinan.claims.subjects import completed, singles_out
from sinan.claims.vocabulary import CLASSES, LIGHT, PRONOUNS, key_of
from sinan.text.caching import text_cache

MAX_CLAUSES = 12  # the rest is read as one, which bounds the work of comparing

_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”')
_TRUTH = frozenset(map(key_of, ("true", "correct", "confirm", "case", "属实", "真的")))
_GRAMMAR = (Tag.PREPOSITION, Tag.AND, Tag.STOP, Tag.RELATIVE, Tag.COMMA)
# These govern the whole sentence, wherever they stand.
_WIDE_MOODS = frozenset({"condition", "question"})
_UNDONE = frozenset({"future", "duty", "can"})
_SINCE_THEN = frozenset(("目前", "当前", "后来", "已", "已经"))


class _Part(NamedTuple):
    joint: Token | None  # what parts it from the one before
    tokens: list[Token]


@text_cache(500_000)
def read(text: str) -> Statement:
    """The statement that a text makes. Never raises."""
    text = plain(text)
    said = _statement(text)
    if any(clause.moods for clause in said.clauses):
        return said
    follows = [
        clause
        for sentence in dict.fromkeys((text, without_reason(text)))
        for each in consequences(sentence)
        if all(map(_reports_a_fact, _statement(sentence).clauses))
        for clause in _statement(each).clauses
    ]
    return replace(said, implied=tuple(follows))


def read_both(one: str, other: str) -> tuple[Statement, Statement]:
    """Two statements that are to be compared."""
    return read(beside(one, other)), read(beside(other, one))


def is_arrow(text: str) -> bool:
    """Whether a summary has the form `subject -> value`: an arrow with something on each side."""
    return any(token.tag is Tag.ARROW for token in scan(plain(text))[1:-1])


def _reports_a_fact(clause: Clause) -> bool:
    denied = clause.negated and not any(term.negative for term in clause.terms)
    return not (denied or clause.moods or clause.marks & _UNDONE)


def _statement(text: str) -> Statement:
    tokens: list[Token] = []
    for stretch in stretches(text):
        for token in scan(stretch.text):
            token.labels = stretch.moods
            tokens.append(token)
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
    clauses = _clauses(tokens)
    keys = frozenset().union(*(clause.keys for clause in clauses))
    return Statement(spelling(text), tuple(clauses), keys, grammar, wording)


def _clauses(tokens: list[Token]) -> list[Clause]:
    whole = any(token.tag is Tag.MOOD and token.key in _WIDE_MOODS for token in tokens)
    clauses: list[Clause] = []
    for part in [_Part(None, tokens)] if whole else _parts(tokens):
        clause = clause_of(completed(part.tokens, clauses[-1]) if clauses else part.tokens)
        clause.labels = frozenset().union(*(token.labels for token in part.tokens))
        if clauses:
            clause.moods |= _carried(clauses[-1], part, clause)
            clauses[-1].moods |= {"either"} & {token.key for token in part.tokens[:1]}
        if clause.terms or clause.moods:
            clauses.append(clause)
    for clause in clauses[1:]:
        if all(term.topical for term in clause.terms):  # "..., but that is unconfirmed"
            clauses[0].moods |= clause.moods - {"limit"}
        elif clause.negated and clause.terms[-1].key in _TRUTH:  # "..., but that is wrong"
            clauses[0].moods |= {"report"}
    for clause in clauses:
        clause.moods |= clause.labels
        if clause.as_written:
            clause.as_written.moods = clause.moods
    return clauses


def _carried(before: Clause, part: _Part, clause: Clause) -> frozenset[str]:
    """The moods that a clause has from the one before it."""
    moods = before.moods & {"report", "hedge", "plan"}
    if part.joint is None:
        return moods
    if singles_out(part.joint, part.tokens, before):
        return moods | {"limit"}
    # Chinese has no tense: 以前 holds until the sentence ends or names another time.
    if part.joint.tag is Tag.COMMA and any(token.chinese for token in part.tokens):
        later = any(token.role == TIME or token.text in _SINCE_THEN for token in part.tokens)
        if not (later or clause.changed):
            return moods | (before.moods & {"former"})
    return moods


def _parts(tokens: list[Token]) -> list[_Part]:
    parts = [_Part(None, [])]
    arrows = sum(token.tag is Tag.ARROW for token in tokens)
    chinese = any(token.chinese for token in tokens)
    for index, token in enumerate(tokens):
        ends, behind = False, parts[-1].tokens
        if token.tag in _GRAMMAR[1:] and len(parts) < MAX_CLAUSES and behind:
            ahead = _stretch(tokens, index + 1)
            if arrows:
                ends = token.tag is not Tag.AND and arrows > 1 and _holds_arrow(ahead)
                ends = ends or token.text in (";", "。", ".") or _is_a_sentence(token, ahead)
                ends = ends and _holds_arrow(behind)
            else:
                stops = token.tag is Tag.STOP and behind[-1].text != "的"  # not in 的并网
                ends = stops or _starts_clause(token, behind, ahead, chinese)
                rest = tokens[index : index + 40]
                ends = ends and not _interrupts_the_subject(behind[:40], rest)
        if not ends:
            behind.append(token)
        elif token.tag is Tag.RELATIVE:
            parts.append(_Part(behind[-1] if behind[-1].tag is Tag.COMMA else token, [token]))
        else:
            parts.append(_Part(token, []))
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
        if joint.text != "that" or first.verbal or first.tag in OPENS_A_PREDICATE:
            return True
        # "...is a wrapper for the library that Mei wrote"
        tags = [token.tag for token in behind[-6:]]
        return Tag.COPULA in tags and Tag.PREPOSITION in tags[tags.index(Tag.COPULA) :]
    if first.tag in OPENS_A_PREDICATE:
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


MAX_INDEX_WORDS = 8


@text_cache(1_000_000)
def topic(text: str) -> str:
    """The words of the subject and attribute, without the value; the text, if it has no subject."""
    words: list[str] = []
    for clause in read(text).clauses:
        joined = None
        for term in clause.terms:
            if term.topical or term is clause.verb:
                if term.chinese and joined == term.phrase:
                    words[-1] += term.text
                else:
                    words.append(term.text)
                joined = term.phrase if term.chinese else None
    return " ".join(dict.fromkeys(words)) or text


@text_cache(500_000)
def index_words(text: str) -> list[str]:
    """One term for each class of synonyms that the text uses, shared by its paraphrases."""
    keys = (
        term.key
        for clause in read(text).clauses
        for term in clause.terms
        if term.tag is Tag.WORD and term.key in CLASSES and term.key not in LIGHT
    )
    return [f"syn{key.replace(' ', '')}0" for key in dict.fromkeys(keys)][:MAX_INDEX_WORDS]
