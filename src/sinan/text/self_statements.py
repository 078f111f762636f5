"""Which of a person's own words say something lasting about them, in English and Chinese.

This finds the sentences that are the writer's own, and the clauses of each to keep. How lasting a
clause is, `english_statements` and `chinese_statements` judge from its grammar.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sinan.text import chinese_statements, english_statements
from sinan.text.topics import topics_of

__all__ = ["STRONG", "Statement", "self_statements", "topics_of"]

#: From this strength, a statement is plainly lasting.
STRONG = 0.6
_WEAKEST = 0.3

_LONGEST = 300
# A sentence of more characters is a log or a dump. Of a longer text, the middle is pasted.
_LONGEST_SENTENCE, _READ_AT_EACH_END = 1000, 1200

_HAN = re.compile("[\u4e00-\u9fff]")
# Code, quoted lines, and quotations too long to be a title. A fence may be left open.
_NOT_THEIRS = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]+`|^(?:>|    |\t)[^\n]*"
    r"|\"[^\"]*\"|“[^“”]*”|「[^「」]*」|『[^『』]*』",
    re.DOTALL | re.MULTILINE,
)
_MAY_QUOTE = re.compile(r"[`>\t\"“「『]|    ")
_SPEAKS = re.compile(r"(?i:\b(?:i|we|my|our|me|always|never)\b)|[我咱俺]|以后")
# What follows these words and a colon is a text to work on.
_HANDS_OVER = re.compile(
    r"(?:\b(?:translate|proofread|rewrite|rephrase|summari[sz]e|polish|edit|draft|wrote|writes|says"
    r"|said|sent|reads|email|message|letter|review|post|essay|paragraph|sentence|text|bio|lyrics)\b"
    r"|翻译|润色|改写|改一?[下改]|总结|原文|如下|写道|[他她]说|发来|这[段句封篇])[^:：\n.。]{0,60}[:：](?!\d|//)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    r"[^\s.!?。！？…](?:[^\n.!?。！？…]++|[.!?](?=[a-zA-Z0-9,])|(?<=\b(?:Dr|Mr|Ms|St|vs|\.g|\.e))\.)*+"
    r"[.!?。！？…]*+"
)
_CLAUSE = re.compile(r"(?:[^,;:，；：—–]++|(?<=\d)[,:–](?=\d))++")


class Statement(NamedTuple):
    start: int
    end: int
    #: From 0 to 1: how surely it is lasting, and about the speaker.
    strength: float


def self_statements(text: str) -> tuple[Statement, ...]:
    """In order, and none overlapping. Each keeps the negations and conditions that govern it."""
    found: list[Statement] = []
    own = _own_words(text)
    for sentence in _sentences(own):
        said = sentence[0]
        is_chinese = not said.isascii() and _HAN.search(said)
        language = chinese_statements if is_chinese else english_statements
        if len(said) > _LONGEST_SENTENCE or not language.may_state(said):
            continue
        clauses = list(_CLAUSE.finditer(own, *sentence.span()))
        strengths = language.strengths([clause[0] for clause in clauses])
        if (strength := max(strengths, default=0)) < _WEAKEST:
            continue
        kept = [place for place, each in enumerate(strengths) if each >= _WEAKEST]
        first, last = 0, len(clauses) - 1
        while first < kept[0] and language.is_aside(clauses[first][0]):
            first += 1
        while last > kept[-1] and language.is_aside(clauses[last][0]):
            last -= 1
        if clauses[last].end() - clauses[first].start() > _LONGEST:
            bound = [place for place, each in enumerate(clauses) if language.qualifies(each[0])]
            first, last = min(kept + bound), max(kept + bound)
        start, end = clauses[first].start(), clauses[last].end()
        start = end - len(text[start:end].lstrip())
        end = start + len(text[start:end].rstrip())
        if end - start <= _LONGEST:
            found.append(Statement(start, end, round(min(strength, 1), 2)))
    return tuple(found)


def _own_words(text: str) -> str:
    """The text, with what others wrote blotted out. Nothing moves."""
    if _MAY_QUOTE.search(text):
        text = _NOT_THEIRS.sub(_blotted, text)
    head = text[:_READ_AT_EACH_END]
    if (":" in head or "：" in head) and (handed := _HANDS_OVER.search(head)):
        text = text[: handed.end()]
    return text.replace("’", "'")


def _blotted(quoted: re.Match[str]) -> str:
    said = quoted[0]
    if said[0] in "> \t" or "\n" in said:
        return "\n" * len(said)
    return "_" * len(said) if _SPEAKS.search(said) else said


def _sentences(text: str) -> Iterator[re.Match[str]]:
    for sentence in _SENTENCE.finditer(text):
        if sentence.start() < _READ_AT_EACH_END or len(text) - sentence.end() < _READ_AT_EACH_END:
            yield sentence
