"""The word lists in `data`: grammar words, synonyms, traits and mutually exclusive values."""

import threading
from dataclasses import dataclass
from importlib.resources import files

import Stemmer

from sinan.claims.model import Tag
from sinan.text.caching import text_cache
from sinan.text.lexicon import ALSO_NAMES, BASE_FORMS, is_ordinary


def rows(name: str) -> list[list[str]]:
    """The words of each row of a list in `data`.

    An indented line continues the row before it, `_` is a space, and `#` starts a comment line.
    """
    text = (files("sinan.claims") / "data" / f"{name}.txt").read_text("utf-8")
    lines = text.replace("\n ", " ").splitlines()
    return [
        [word.replace("_", " ") for word in line.split()]
        for line in lines
        if line and not line.startswith("#")
    ]


_stemmers = threading.local()  # a Stemmer is not safe to share between threads


@dataclass(frozen=True, slots=True)
class Sense:
    tag: Tag
    key: str
    sign: str = ""  # "!", "~" or "@", as in the list of synonyms


@text_cache(600_000)
def stem(word: str) -> str:
    """The stem of a folded English word. Unlike an index term, it exists for `off` and `before`."""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    if word.endswith(("er", "ee", "or", "ism", "ist", "ity", "ive")):
        return word  # an employer is no employee, and a university no universe
    return str(_stemmers.english.stemWord(BASE_FORMS.get(word, word)))


def _stems(phrase: str) -> str:
    return " ".join(map(stem, phrase.split()))


def _synonyms() -> dict[str, Sense]:
    senses: dict[str, Sense] = {}
    for row in rows("synonyms"):
        for entry in row:
            word = entry.lstrip("!~@")
            sense = Sense(Tag.WORD, _stems(row[0]), entry.removesuffix(word))
            # "called" and "closed" have senses that "call" and "close" lack.
            inflected = (
                word.endswith(("ed", "held", "fell", "rose", "kept", "done", "lasts"))
                and " " not in word
            )
            senses.setdefault(word if inflected and word != row[0] else _stems(word), sense)
    return senses


_GRAMMAR = {word: Sense(Tag[row[0]], row[1]) for row in rows("grammar") for word in row[2:]}
_SYNONYMS = _synonyms()
PHRASE_STARTS = frozenset(stem(each.split()[0]) for each in (*_GRAMMAR, *_SYNONYMS) if " " in each)
PHRASE_STARTS |= {each.split()[0] for each in _SYNONYMS if " " in each}
CLASSES = frozenset(sense.key for sense in _SYNONYMS.values())


@text_cache(600_000)
def sense_of(phrase: str) -> Sense | None:
    """The listed sense of a folded word or phrase."""
    return _GRAMMAR.get(phrase) or _SYNONYMS.get(phrase) or _SYNONYMS.get(_stems(phrase))


def key_of(word: str) -> str:
    sense = _SYNONYMS.get(word) or _SYNONYMS.get(_stems(word))
    return sense.key if sense else _stems(word)


_TRAITS = {row[0]: frozenset(map(key_of, row[1:])) for row in rows("traits")}
LIGHT = _TRAITS["light"]
CLASSIFIERS = _TRAITS["classifier"]
SINGLE = _TRAITS["single"]
PLACING = _TRAITS["placing"]
SOLE = _TRAITS["sole"]
AUTHORED = _TRAITS["authored"]
SEVERAL = _TRAITS["several"]
ENTRIES = SEVERAL | _TRAITS["entry"]
RESTRICTIVE = _TRAITS["restrictive"]
RESULTING = _TRAITS["resulting"]
PRONOUNS = _TRAITS["pronoun"]
VERBS = _TRAITS["verb"]
SINGLING = _TRAITS["singling"]
PEOPLE = _TRAITS["person"]
TIMES = _TRAITS["time"]
COLLECTIVES = _TRAITS["collective"]
TITLES = _TRAITS["title"]
SHIFTS = _TRAITS["shift"]
_UNLISTED = {"time", "collective", "entry"}
LISTED = frozenset().union(*(_TRAITS[name] for name in _TRAITS.keys() - _UNLISTED))
FOR_A_WHILE = frozenset(map(key_of, ("until", "temporarily", "暂时", "临时")))
# Where a thing is only tried out. These match as written, since "staging" stems to "stage".
TRIAL_SETTINGS = frozenset(("staging", "sandbox", "dev", "locally", "本地"))

_ALTERNATIVES = [frozenset(map(key_of, row)) for row in rows("alternatives")]
_RIVALS = {
    key: frozenset().union(*(group for group in _ALTERNATIVES if key in group)) - {key}
    for key in frozenset().union(*_ALTERNATIVES)
}


def are_alternatives(one: str, other: str) -> bool:
    return other in _RIVALS.get(one, ())


def is_personal(words: list[str]) -> bool:
    """The "Legacy" of "Legacy Atlas" is no given name, and neither is "EU"."""
    lower = [word.lower() for word in words]
    return not any(len(word) > 1 and word.isupper() for word in words) and all(
        word in ALSO_NAMES or not is_ordinary(word) for word in lower
    )
