"""Normalises text, and splits it into index terms.

Terms are English stems, whole compounds, and character n-grams for unspaced scripts. Records and
queries go through the same functions, so nothing in a query is ever syntax. The forms of
words in other languages are in `text.word_forms`.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import islice, pairwise, repeat
from typing import Literal

import regex
import Stemmer

from sinan.text.caching import text_cache
from sinan.text.lexicon import BASE_FORMS, STOP_WORDS

# Sorting a run of combining marks is quadratic. No script needs over 30 in a row (UAX #15).
# The three Tibetan vowels and two half-width kana marks become such marks when decomposed.
_MARKS = regex.compile(r"([\P{ccc=0}\u0f73\u0f75\u0f81\uff9e\uff9f]{30})")
_QUICK_ANYWAY = 200


def normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """`unicodedata.normalize` in linear time: a long text's marks are sorted 30 at a time."""
    if len(text) <= _QUICK_ANYWAY or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _MARKS.split(text))


MAX_TERM_LENGTH = 80

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_WORD = rf"{_LETTER}++(?:'{_LETTER}++)*+(?:(?:\+\+|\#)(?!{_LETTER}))?"
_SEGMENT = regex.compile(rf"[{UNSPACED}]|{_WORD}", regex.V1)
_RUN = regex.compile(rf"([{UNSPACED}]++)|({_WORD}(?:[-_./:@]{_WORD})*+)", regex.V1)
# The same for ASCII text, at a third of the cost.
_ASCII_WORD = r"[a-z0-9]++(?:'[a-z0-9]++)*+(?:(?:\+\+|\#)(?![a-z0-9]))?"
_ASCII_SEGMENT = re.compile(_ASCII_WORD)
_ASCII_TOKEN = re.compile(rf"{_ASCII_WORD}(?:[-_./:@]{_ASCII_WORD})*+")
_JOINER = re.compile(r"[-_./:@]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_IGNORED = regex.compile(r"[\u0300-\u036f\ufe00-\ufe0f\p{Cf}]")
_NOT_IN_KEY = regex.compile(r"[\s\p{Cc}[\p{ASCII}--[a-z0-9+\#]]]+", regex.V1)
_NOT_IN_ASCII_KEY = re.compile(r"[^a-z0-9+#]+")

_stemmers = threading.local()  # a Stemmer is not safe to share between threads


def fold(text: str) -> str:
    """Text without differences of case, width, accents or invisible characters."""
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", normalised("NFKD", text).casefold())
    return normalised("NFC", bare).replace("’", "'")


def segments(text: str) -> list[str]:
    """Folded words in order; each character of an unspaced script is a word of its own."""
    words: list[str] = (_ASCII_SEGMENT if text.isascii() else _SEGMENT).findall(fold(text))
    if "'" in text or not text.isascii():
        return [_bare(word) if "'" in word else word for word in words]
    return words


def phrases(text: str, longest: int, most_words: int) -> list[str]:
    """Each folded run of up to `longest` segments, among the text's first `most_words`."""
    folded = fold(text)
    spans = [match.span() for match in islice(_SEGMENT.finditer(folded), most_words)]
    return [
        _CLITIC.sub("", folded[start:end])
        for position, (start, _) in enumerate(spans)
        for _, end in reversed(spans[position : position + longest])
    ]


def terms(text: str, *, compounds: bool = True) -> list[str]:
    """The terms of a text, with repeats. `docker-compose` gives both parts and the whole.

    A word's term is the same in any text, so these are what texts are compared by. To index a
    passage, or to look for a query's terms in one, use `word_forms.all_terms`. It adds the stems
    of other languages, which it detects for each passage on its own.
    """
    found: list[str] = []
    folded = fold(text)
    runs = zip(repeat(""), _ASCII_TOKEN.findall(folded)) if text.isascii() else _RUN.findall(folded)
    for characters, token in runs:
        if characters:
            found += characters
            found += map("".join, pairwise(characters))
        elif token.isalnum():
            if term := _stem(token[:MAX_TERM_LENGTH]):  # `term_of`, less a call
                found.append(term)
        else:
            parts = _JOINER.split(token)
            found += filter(None, map(term_of, parts))
            if compounds and len(parts) > 1:
                found.append(_bare(token)[:MAX_TERM_LENGTH])
    return found


@text_cache(2_000_000)
def distinct_terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def unspaced_runs(text: str) -> list[str]:
    """The folded stretches that are written without spaces, as Chinese is."""
    if text.isascii():
        return []
    return [characters for characters, _ in _RUN.findall(fold(text)) if characters]


def entity_key(name: str) -> str:
    """What two spellings of one name have in common: `Ops-Bot` and `ops bot` give `ops_bot`."""
    if name.isascii():
        return _NOT_IN_ASCII_KEY.sub("_", name.lower()).strip("_")
    return _NOT_IN_KEY.sub("_", fold(name)).strip("_")


def entity_term(name: str) -> str:
    """The index term for an entity. No word can collide with it."""
    return "@" + entity_key(name)


def _bare(word: str) -> str:
    return _CLITIC.sub("", word).replace("'", "") if "'" in word else word


def term_of(word: str) -> str:
    """Of one folded word in a spaced script. A function word's is empty."""
    return _stem(word[:MAX_TERM_LENGTH])


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if word.endswith("n't") or (word := _bare(word)) in STOP_WORDS:
        return ""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    return str(_stemmers.english.stemWord(BASE_FORMS.get(word, word)))
