"""Which of a person's own words say something lasting about them, in English and Chinese.

This finds the sentences that are the writer's own, and the clauses of each to keep. How lasting a
clause is, `english_statements` and `chinese_statements` judge from its grammar.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sinan.text import chinese_statements as chinese
from sinan.text import english_statements as english
from sinan.text.caching import text_cache
from sinan.text.lexicon import is_ordinary
from sinan.text.statement_cues import Clause
from sinan.text.topics import topics_of
from sinan.text.word_forms import word_forms

__all__ = ["STRONG", "Statement", "self_statements", "topics_of"]

#: From this strength, a statement is plainly lasting.
STRONG = 0.6
_WEAKEST = 0.3

_LONGEST = 300
# A statement takes in the clauses beside it up to this size. In UTF-8, since so many bytes say
# about as much in either language.
_ENOUGH_BYTES = 100
# A longer text is prose, in which only a sentence that names its writer or gives an order counts.
_LONGEST_CHAT = 400
_LONGEST_REQUEST = 200
# Between the ends of a longer text is what was pasted.
_READ_AT_EACH_END = 600

_HAN = re.compile("[\u4e00-\u9fff]")
# Code, quoted lines and quotations. A fence may be left open.
_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]+`|(?<![^\n])(?:>|    |\t)[^\n]*|(?<!\S)(?://|#)[^\n]*"
    r"|(?<!\d)\"[^\"]*\"|“[^“”]*”|「[^「」]*」|『[^『』]*』|(?<!\S)'(?:I|My|We)\b[^\n]{0,300}?'(?!\w)",
    re.DOTALL,
)
_QUOTE_MARKS = ("`", ">", "\t", "    ", '"', "“", "「", "『", "//", "# ", " 'I", " 'My", " 'We")
_LONGEST_TITLE = 40
_SPEAKS = re.compile(r"(?i:\b(?:i|we|my|our|me|always|never)\b)|[我咱俺，。]|本人|以后")
# After these words, a colon introduces a text to work on.
_HANDS_OVER = re.compile(
    r"\b(?:translat|proofread|rewr[io]t|reword|rephras|summari[sz]|polish|edit|fix|draft|wr[io]te|says"
    r"|said|sent|reads|email|message|letter|review|post|essay|paragraph|sentence|text|bio|lyric|begin"
    r"|story|this|following)|翻译|润色|改|顺|总结|原文|如下|写|说$|发|这[段句封篇]|开头|启事|私信|台词"
)
_MEANT_TO_LAST = re.compile(r"(?i)remember|always|never|now on|forward|future|rule|记住|以后|今后")
_TAKEN_BACK = ("just kidding", "only joking", "开玩笑的", "骗你的")
_SENTENCE = re.compile(
    r"[^\s.!?。！？…](?:[^\n.!?。！？…]++|[.!?](?=[a-zA-Z0-9,])|(?<=\b(?:Dr|Mr|Ms|St|vs|\.g|\.e))\.)*+"
    r"[.!?。！？…]*+"
)


class Statement(NamedTuple):
    start: int
    end: int
    #: From 0 to 1: how surely it is lasting, and about the speaker.
    strength: float


@text_cache(2_000_000)
def self_statements(text: str) -> tuple[Statement, ...]:
    """In order, and none overlapping. Each keeps the negations and conditions that govern it."""
    found: list[Statement] = []
    own, is_prose = _own_words(text), len(text) > _LONGEST_CHAT
    # What is said beside a short request is often its background.
    asks = len(text) <= _LONGEST_REQUEST and english.asks(own)
    for sentence in _sentences(own):
        said = sentence[0]
        language = chinese if not said.isascii() and _HAN.search(said) else english
        if not language.may_state(said, is_prose, asks):
            continue
        edges = [0, *(edge for gap in language.BREAK.finditer(said) for edge in gap.span())]
        edges.append(len(said))
        spans = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
        clauses = language.judge([said[a:b] for a, b in spans], asks)
        strength = max((clause.strength for clause in clauses), default=0)
        if strength < _WEAKEST or _is_taken_back(own[sentence.start() : sentence.end() + 20]):
            continue
        if language is english and _is_foreign(said):
            continue
        if span := _span(said, spans, clauses):
            start, end = (sentence.start() + edge for edge in span)
            found.append(Statement(start, end, round(strength, 2)))
    return tuple(found)


def _span(
    sentence: str, spans: Sequence[tuple[int, int]], clauses: Sequence[Clause]
) -> tuple[int, int] | None:
    """From the strongest clause, over whatever qualifies it, and then over its neighbours."""
    best = max(range(len(clauses)), key=lambda place: clauses[place].strength)
    bound = [best, *(place for place, clause in enumerate(clauses) if clause.qualifies)]
    bound += (place for place in range(best) if clauses[place].denies)
    first, last = min(bound), max(bound)
    if spans[last][1] - spans[first][0] > _LONGEST:
        return None
    others = (place for place, clause in enumerate(clauses) if not clause.is_aside)
    for place in sorted(others, key=lambda p: (clauses[p].strength < _WEAKEST, abs(p - best), -p)):
        wider = sentence[spans[min(first, place)][0] : spans[max(last, place)][1]]
        if clauses[place].strength >= _WEAKEST:
            fits = len(wider) <= _LONGEST
        else:
            is_next = first - 1 <= place <= last + 1
            fits = is_next and len(wider.encode(errors="replace")) <= _ENOUGH_BYTES
        if fits:
            first, last = min(first, place), max(last, place)
    while first and clauses[first].continues and spans[last][1] - spans[first - 1][0] <= _LONGEST:
        first -= 1
    return spans[first][0], len(sentence[: spans[last][1]].rstrip())


def _is_foreign(sentence: str) -> bool:
    """The "I" of "I gatti dormono" is Italian. Names make an English sentence look foreign too."""
    if not word_forms(sentence).is_foreign:
        return False
    words = [word for word in sentence.rstrip(".!?").split() if word.islower() and len(word) > 2]
    return 2 * sum(map(is_ordinary, words)) < len(words)


def _is_taken_back(said: str) -> bool:
    return any(map(said.lower().__contains__, _TAKEN_BACK))


def _own_words(text: str) -> str:
    """The text, with what others wrote blotted out. Nothing moves."""
    if any(map(text.__contains__, _QUOTE_MARKS)):
        text = _QUOTED.sub(_blotted, text)
    for colon in ":：":
        place = text.find(colon, 0, _READ_AT_EACH_END)
        if place > 0 and not text[place + 1 : place + 2].isdigit():
            opening = re.split("[.。?？!！\n]", text[max(place - 60, 0) : place])[-1]
            if _HANDS_OVER.search(opening.lower()) and not _MEANT_TO_LAST.search(opening):
                text = text[:place]
    return text.replace("’", "'")


def _blotted(quoted: re.Match[str]) -> str:
    said = quoted[0]
    if said[0] in "> \t/#" or "\n" in said:
        return "\n" * len(said)
    return "_" * len(said) if len(said) > _LONGEST_TITLE or _SPEAKS.search(said) else said


def _sentences(text: str) -> Iterator[re.Match[str]]:
    """The whole ones near either end."""
    middle = _READ_AT_EACH_END + _LONGEST
    if len(text) <= 2 * middle:
        yield from _SENTENCE.finditer(text)
        return
    yield from list(_SENTENCE.finditer(text, 0, middle))[:-1]
    yield from list(_SENTENCE.finditer(text, len(text) - _READ_AT_EACH_END))[1:]
