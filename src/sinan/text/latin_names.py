"""Names and identifiers in scripts that have capital letters and spaces."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sinan.text import lexicon
from sinan.text.identifier_shapes import is_identifier
from sinan.text.lexicon import ALSO_NAMES, CALENDAR, CHAT, STOP_WORDS, is_ordinary, words

MAX_LENGTH = 100
_MAX_WORDS = 6

TITLES = words("dr mr mrs ms mx miss prof professor doctor sir madam rev capt aunt uncle")
# Words that say what kind of thing a name stands for.
KINDS = words("""
project team operation program programme initiative mission squad group company corp corporation inc
ltd llc gmbh co labs lab bank university college school institute academy hospital museum library
department ministry bureau office board council committee foundation association society church
lake mount mountain mountains river bay cape fort port gulf island islands isle sea city county
state states republic kingdom park street road avenue square bridge station airport hotel cafe
center centre systems technologies logistics holdings partners service platform app jr sr st saint
""")
# Ordinary words that belong to the name after them even at the start of a sentence.
_OPENERS = KINDS | words("""
new north south east west northern southern eastern western central united general national royal
international golden silver red blue green black white grand los las san santa
""")
_PARTICLES = words("van von der den de del della di da du la le bin ibn al")
_ACRONYMS_THAT_ARE_WORDS = words("us it who un eu la ram rest sap aids cad pin mit led")
_NEVER = STOP_WORDS | CHAT | TITLES | CALENDAR
_ABBREVIATIONS = TITLES | {"st", "mt", "vs", "e.g", "i.e"}

_LETTER = r"[^\W\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uffdc"
_LETTER += r"\U00020000-\U0003ffff]"
_PART = rf"{_LETTER}(?:{_LETTER}|[\u0300-\u036f])*+"
_SUFFIX = rf"(?:(?:\+\+|\#)(?!{_LETTER}))?"
_TOKEN = re.compile(
    # Most words are plain and lower-case: passing over them here is what makes this quick.
    r"(?:[a-z]++[,.!?]? )*+"
    r"(?:(?P<url>[a-zA-Z][a-zA-Z0-9+]{1,15}://[!#-&(-;=?-_a-z~]++)"
    rf"|(?P<token>(?:(?<![a-zA-Z0-9.</])(?:[@#.]|(?:~|\.{{0,2}})/\.?))?{_PART}"
    rf"(?:(?:::|:\\|/\.|[-./\\:@'&+]){_PART})*+{_SUFFIX})|(?s:.)|$)"
)
_WORD = re.compile(rf"{_PART}(?:['-]{_PART})*+{_SUFFIX}")
_DOTTED_OR_JOINED = re.compile(r"[A-Z](?:\.[A-Z])+|[A-Z]{1,3}&[A-Z]{1,3}|Ph\.D")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$", re.IGNORECASE)
_NEXT_WORD = re.compile(r" (?:(?:also|just|now|still|never|already) )?([a-z']{2,20})")
_SHOUT_AFTER = re.compile(r" [A-Z]{2,}\b")
_SHOUT_BEFORE = re.compile(r"\b[A-Z]{2,} $")
_ADDRESSED_OR_PAIRED = re.compile(r"[,:]| and [A-Z]")
_DATE_AFTER = re.compile(r"\.?,? \d")
_TIME_WORD_BEFORE = re.compile(r"\b(?:in|on|by|of|to|until|since|from|last|next|this|for) $", re.I)
_URL_END = ".,;:!?)]*_"
_HOST = re.compile(r"://(?:[^/@]*@)?([^/:?#]+)")
_SAME_LENGTH = {code: code - 0xFEE0 for code in map(ord, "＠＃－＿")} | {0x2019: 39, 0xA0: 32}
for _first, _last in ("０９", "ＡＺ", "ａｚ"):
    _SAME_LENGTH |= {code: code - 0xFEE0 for code in range(ord(_first), ord(_last) + 1)}


class Span(NamedTuple):
    start: int
    end: int
    is_identifier: bool = False


def spans(text: str) -> Iterator[Span]:
    """The spans of the names and identifiers, in order."""
    if not text.isascii():
        text = text.translate(_SAME_LENGTH)
    run: list[Span] = []
    for span, capitalised in _candidates(text):
        if run and not (capitalised and _continues(text, run, span)):
            yield from _name(text, run)
            run = []
        if capitalised:
            run.append(span)
        else:
            yield span
    yield from _name(text, run)


def host(url: str) -> str:
    return found[1] if (found := _HOST.search(url)) else ""


def _candidates(text: str) -> Iterator[tuple[Span, bool]]:
    """Finished entities, and capitalised words (True) that may be part of a name."""
    for found in _TOKEN.finditer(text):
        if not found.lastgroup:
            continue
        start, token = found.start(found.lastgroup), found[found.lastgroup]
        if found.lastgroup == "url":
            end = start + len(token.rstrip(_URL_END))
            if end - start > MAX_LENGTH and (name := _HOST.search(text, start, end)):
                start, end = name.span(1)
            yield Span(start, end, True), False
        elif len(token) <= MAX_LENGTH:
            yield from _in_token(text, start, _CLITIC.sub("", token) if "'" in token else token)


def _in_token(text: str, start: int, token: str) -> Iterator[tuple[Span, bool]]:
    end = start + len(token)
    if token[0] == "@":
        if token[1:] not in ("here", "channel", "everyone", "all") and not token[1].isdigit():
            yield Span(start + 1, end), False
    elif is_identifier(token) or _is_code(text, start, end):
        yield Span(start, end, True), False
    elif token.isalpha() or _DOTTED_OR_JOINED.fullmatch(token):
        if token != token.lower() and _is_name_word(text, start, end):
            yield Span(start, end), True
    elif not token[0].isdigit():
        for found in _WORD.finditer(text, start, end):
            word = _CLITIC.sub("", found[0]).strip("_")
            first = found.start() + found[0].index(word)
            while "-" in word and word.rpartition("-")[2].islower():  # "Berlin-based"
                head, _, tail = word.rpartition("-")
                if not is_ordinary(tail) or (len(tail) < 4 and not is_ordinary(head.lower())):
                    break  # "Ji-woo"
                word = head
            if word != word.lower() and _is_name_word(text, first, first + len(word)):
                yield Span(first, first + len(word)), True


def _is_code(text: str, start: int, end: int) -> bool:
    if text[start - 1 : start] != "`" or text[end : end + 1] != "`":
        return False
    return text[start].isalpha() and not lexicon.is_everyday(text[start:end].lower())


def _is_name_word(text: str, start: int, end: int) -> bool:
    """Whether a word with a capital in it could be a name, wherever in a sentence it stands."""
    word = text[start:end]
    lower = word.lower()
    if len(word) == 1:  # only as an initial
        return text[end : end + 2] == ". " and word != "I"
    if lower.endswith("n't") or any(map(str.isdigit, word)):
        return False
    if word.isupper():
        if not all(map(is_ordinary, lower.split("-"))):
            return True
        shouted = _SHOUT_AFTER.match(text, end) or _SHOUT_BEFORE.search(
            text, max(0, start - 20), start
        )
        return not shouted and (
            lower in _ACRONYMS_THAT_ARE_WORDS
            or (lower not in ALSO_NAMES and lexicon.could_be_name(lower))
        )
    if lower in _NEVER or ("-" in lower and lower.partition("-")[0] in CHAT):
        return lower in ALSO_NAMES and _is_person(text, start, end)
    return True


def _is_person(text: str, start: int, end: int) -> bool:
    """Whether Will, May or June is someone's name here."""
    if text[start:end] == "Will":
        return not _opens_sentence(text, start) or _is_subject(text, end)
    if _DATE_AFTER.match(text, end) or _TIME_WORD_BEFORE.search(text, max(0, start - 7), start):
        return False
    verb = _NEXT_WORD.match(text, end)
    return (
        verb is not None
        and not text[max(0, start - 3) : start].strip()[-1:].isdigit()
        and verb[1] not in STOP_WORDS
        and lexicon.follows_a_subject(verb[1])
    )


def _continues(text: str, run: list[Span], word: Span) -> bool:
    if len(run) >= _MAX_WORDS or word.start - run[-1].end > 10:
        return False
    last, gap = text[run[-1].start : run[-1].end], text[run[-1].end : word.start]
    if gap == " ":
        return True
    if gap == ". ":
        initials = len(last) == 1 or (len(last) == 3 and last[1] == "." and last[0] != "U")
        return last in ("St", "Mt") or (initials and not _is_plain(text, word))
    if gap == "'s ":  # "New Year's Eve", but not "Lin's Project Heron"
        return lexicon.is_everyday(last.lower()) and last.lower() not in ALSO_NAMES and len(run) > 1
    if gap in (" of ", " of the "):  # "Bank of America", but not "Omar of Acme"
        return is_ordinary(last.lower()) and last.lower() not in ALSO_NAMES and last.istitle()
    return gap[:1] == gap[-1:] == " " and not gap.isspace() and _PARTICLES.issuperset(gap.split())


def _name(text: str, run: list[Span]) -> Iterator[Span]:
    while run and run[-1].end - run[-1].start == 1:
        run = run[:-1]
    if run and _opens_sentence(text, run[0].start) and _is_plain(text, run[0]):
        first = text[run[0].start : run[0].end].lower()
        if len(run) > 1:
            belongs = first in _OPENERS or (
                text[run[0].end : run[1].start] == " " and lexicon.could_be_name(first)
            )
        else:
            belongs = lexicon.could_be_name(first) and (
                _is_subject(text, run[0].end)
                or bool(first in ALSO_NAMES and _ADDRESSED_OR_PAIRED.match(text, run[0].end))
            )
        run = run if belongs else run[1:]
    if run:
        yield Span(run[0].start, run[-1].end)


def _is_plain(text: str, span: Span) -> bool:
    """An ordinary word, which only its place in the sentence may have capitalised."""
    word = text[span.start : span.end]
    return word[1:].islower() and all(
        len(part) < 3 or is_ordinary(part) if "-" in word else is_ordinary(part)
        for part in word.lower().split("-")
    )


def _is_subject(text: str, end: int) -> bool:
    if text.startswith("'s ", end):
        return True
    verb = _NEXT_WORD.match(text, end)
    return verb is not None and lexicon.follows_a_subject(verb[1])


def _opens_sentence(text: str, start: int) -> bool:
    before = text[max(0, start - 16) : start].rstrip(" *_`")
    if not before:
        return True
    if before[-1] == ".":
        return before[:-1].rpartition(" ")[2].lower() not in _ABBREVIATIONS
    # Chinese has no capitals, so a Latin word inside it is capitalised on purpose.
    return not (before[-1].isalnum() or before[-1] in ",;&/(，、。《（")
