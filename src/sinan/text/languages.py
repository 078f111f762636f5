"""Which languages a text's words may be in, judged from those words alone.

The evidence is a word's script and letters, and whether it is a function word or an English word. A
few words often leave several languages open. All of those are given, and none is guessed at.
"""

import sys
import threading
import tomllib
import unicodedata
from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from importlib.resources import files
from itertools import compress
from string import ascii_lowercase, punctuation
from typing import NamedTuple

import regex
import Stemmer

from sinan.text.lexicon import STOP_WORDS, is_ordinary, words
from sinan.text.terms import fold

LATIN = "LATIN"

#: Function words of some language that are more often a person, if they have a capital.
_NAMES = words("""
ada ali ami amit anda ani bao ben cho chun dai dan dara dina don ed ella elle hal han hana hans hari
ima ina jan jo jon jos jose kai kami kim kimi len lena li lia mara mei meg mia min mina mo nam nem
nia noi nora ole oleh pat sam sana sean sina sue tam tan van yang zara
""")
#: And those that English text uses too, though no dictionary has them.
_ALSO_ENGLISH = _NAMES | words("""
ai al aux bi bio ca ci co col com du eng eu io ma nas nic op os oss pre sed seo sig su ui var vi
""")

# What a word counts for a language: as its function word or with its letters, and as any other.
_CLUE, _POSSIBLE = 3, 1

# Accents that the lists leave out, as writers often do: Greek ones, and Hebrew and Arabic vowels.
_OPTIONAL_MARKS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u0652]")
_UNACCENTED = str.maketrans("ёάέήίόύώϊϋΐΰ", "еαεηιουωιυιυ")
_SHORTEST_UNACCENTED = 4
_ONLY_LETTERS = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))

_stemmers = threading.local()  # a Stemmer is not safe to share between threads


@dataclass(frozen=True, eq=False, slots=True)
class Language:
    name: str
    letters: frozenset[str]
    function_words: frozenset[str]
    stemmer: str | None = None
    respelling: tuple[str, str] = ("", "")
    syllables: bool = False

    def stem(self, word: str) -> str:
        """Of a word as `spelling` gives it."""
        if self.stemmer is None:
            return word
        if not hasattr(_stemmers, self.stemmer):
            setattr(_stemmers, self.stemmer, Stemmer.Stemmer(self.stemmer, 0))
        respelled = word.translate(str.maketrans(*self.respelling))
        return str(getattr(_stemmers, self.stemmer).stemWord(respelled))


def spelling(word: str) -> str:
    """In lower case, with the accents that tell words or languages apart."""
    if word.isascii():
        return word.lower()
    composed = unicodedata.normalize("NFC", word.casefold())
    return _OPTIONAL_MARKS.sub("", composed).translate(_UNACCENTED)


def script_of(word: str) -> str:
    return LATIN if word[0] < "\u02b0" else unicodedata.name(word[0], "").partition(" ")[0]


@cache
def _by_script() -> dict[str, tuple[Language, ...]]:
    listed = tomllib.loads((files("sinan.text") / "data" / "languages.toml").read_text("utf-8"))
    found: dict[str, tuple[Language, ...]] = {}
    for name, entry in listed.items():
        letters = entry.pop("letters")
        script = script_of(letters)
        written = set(map(spelling, entry.pop("function_words").split()))
        if script == LATIN:
            letters += ascii_lowercase
            written |= {fold(word) for word in written if len(word) >= _SHORTEST_UNACCENTED}
        language = Language(name, frozenset(letters), frozenset(written), **entry)
        found[script] = (*found.get(script, ()), language)
    return found


@cache
def _any_function_word() -> frozenset[str]:
    languages = (language for group in _by_script().values() for language in group)
    return frozenset().union(*(language.function_words for language in languages))


def _as_listed(word: str) -> str | None:
    """None for a word that its capitals show to be a name or an abbreviation."""
    lower = spelling(word)
    if word[0].isupper() and (lower in _NAMES or (len(word) > 1 and word.isupper())):
        return None
    return lower


def may_be_function_word(word: str) -> bool:
    """In any language but English."""
    return _as_listed(word) in _any_function_word()


class _Kind(Enum):
    ENGLISH_FUNCTION_WORD = auto()
    #: A function word in English and in another language.
    SHARED_FUNCTION_WORD = auto()
    #: A function word in another language, and a word or a name in English: `die`, `war`.
    AMBIGUOUS = auto()
    FOREIGN_FUNCTION_WORD = auto()
    ENGLISH = auto()
    #: A name, or a word of another language.
    UNKNOWN = auto()


class _Evidence(NamedTuple):
    kind: _Kind
    for_english: int
    #: For each language of its script, in 32 bits of one number, so that they add up at once.
    for_others: int


def _packed(counts: Iterable[int]) -> int:
    return int.from_bytes(array("I", counts), sys.byteorder)


@lru_cache(maxsize=20_000)
def _evidence(word: str) -> _Evidence:
    lower, listed = spelling(word), _as_listed(word)
    languages = _by_script().get(script_of(word), ())
    if lower in STOP_WORDS or listed in _any_function_word():
        if lower in STOP_WORDS:
            shared = lower in _any_function_word()
            kind = _Kind.SHARED_FUNCTION_WORD if shared else _Kind.ENGLISH_FUNCTION_WORD
        elif lower.isascii() and (len(lower) == 1 or lower in _ALSO_ENGLISH or is_ordinary(lower)):
            kind = _Kind.AMBIGUOUS
        else:
            kind = _Kind.FOREIGN_FUNCTION_WORD
        counts = _packed(_CLUE * (lower in each.function_words) for each in languages)
        return _Evidence(kind, _CLUE * (kind is not _Kind.FOREIGN_FUNCTION_WORD), counts)
    if lower.isascii() and is_ordinary(lower):
        return _Evidence(_Kind.ENGLISH, _POSSIBLE, 0)
    letters = set(filter(str.isalpha, lower))
    count = _POSSIBLE if lower.isascii() else _CLUE
    return _Evidence(_Kind.UNKNOWN, 0, _packed(count * (letters <= e.letters) for e in languages))


@dataclass(frozen=True, eq=False, slots=True)
class Detected:
    """For the words of one script in one text."""

    #: The languages that they may be in. None is known for some scripts.
    possible: tuple[Language, ...]
    #: The likeliest of those. Empty if the words may as well be English.
    likeliest: tuple[Language, ...]

    def is_function_word(self, word: str) -> bool:
        listed = _as_listed(word)
        return any(listed in language.function_words for language in self.likeliest)

    def may_be_foreign(self, word: str) -> bool:
        return bool(self.likeliest) or _evidence(word).kind is _Kind.UNKNOWN


# One object for each, which is quick to look up by.
_detected = lru_cache(maxsize=2000)(Detected)


def detect(distinct: Collection[str], script: str) -> Detected | None:
    """Of words as they are written, all in one script. None if they are English."""
    kinds, for_english, for_others = zip(*map(_evidence, distinct), strict=True)
    clues, unknown = kinds.count(_Kind.FOREIGN_FUNCTION_WORD), kinds.count(_Kind.UNKNOWN)
    if script == LATIN and not clues and (not unknown or _Kind.ENGLISH_FUNCTION_WORD in kinds):
        return None
    languages = _by_script().get(script, ())
    scores = array("I", sum(for_others).to_bytes(4 * len(languages), sys.byteorder))
    best, english = max(scores, default=0), sum(for_english)
    likeliest = tuple(compress(languages, [score == best for score in scores]))
    # One clue may mislead: a word is missing from a list, or is a name from elsewhere.
    least = min(scores, default=0)
    near = tuple(compress(languages, [least < s >= best - _CLUE for s in scores])) or likeliest
    if script != LATIN:
        return _detected(near, likeliest)
    listed = clues + kinds.count(_Kind.AMBIGUOUS) + kinds.count(_Kind.SHARED_FUNCTION_WORD)
    accented = not all(map(str.isascii, distinct))
    if best > english and (listed > 1 or (clues and unknown) or (listed and accented)):
        return _detected(near, likeliest)
    if best >= english and not (accented or clues):
        return _detected(languages, ())
    # English with a sentence of another language in it, or too few words to tell.
    return _detected(near, ()) if best >= english or _has_foreign_sentence(distinct) else None


def is_foreign_function_word(word: str) -> bool:
    """Whether it is one in some language, and in English is neither a word nor a usual name."""
    return may_be_function_word(word) and _evidence(word).kind is _Kind.FOREIGN_FUNCTION_WORD


def _has_foreign_sentence(distinct: Collection[str]) -> bool:
    return sum(word.islower() and is_foreign_function_word(word) for word in distinct) > 1


def is_plainly_english(text: str) -> bool:
    """A quick test, which most English passes and which spares it `detect`."""
    if not (text := text.replace("’", "'")).isascii():
        return False
    found = text.lower().encode().translate(_ONLY_LETTERS).decode().split()
    only_english, only_foreign = _unshared_function_words()
    return not only_english.isdisjoint(found) and only_foreign.isdisjoint(found)


@cache
def _unshared_function_words() -> tuple[frozenset[str], frozenset[str]]:
    listed = _any_function_word()
    return STOP_WORDS - listed, frozenset(
        filter(is_foreign_function_word, filter(str.isascii, listed))
    )
