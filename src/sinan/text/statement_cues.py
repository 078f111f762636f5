"""The cues for and against a clause being a lasting statement, and what each weighs.

No cue decides. Each one for removes a share of the remaining doubt, and each one against removes a
share of the result. Their words are in `data/statements.toml`.
"""

import tomllib
from collections import defaultdict
from collections.abc import Collection
from importlib.resources import files
from typing import NamedTuple

from sinan.text.topics import words_by_topic

_FOR = {
    "trait": 0.5,  # a condition, a creed, a diet or a trade
    "lasting": 0.42,  # "for years"
    "often": 0.36,
    "taste": 0.36,
    "unable": 0.36,
    "way_of_life": 0.3,
    "close": 0.2,  # the household, the body, and what is owned for years
    "place": 0.2,
    "reason": 0.18,  # it is given as the background of something else
    "generic": 0.17,  # its subject is a kind of thing, or it has no verb
    "aside": 0.14,  # it stands beside a request
    "all": 0.17,  # "any", "only"
    "self": 0.14,
    "denied": 0.08,
    "stated": 0.12,  # it is neither a request nor a greeting
    "topic": 0.1,
}
_AGAINST = {
    "request": 0.65,
    "now": 0.5,
    "event": 0.45,
    "other": 0.45,  # it is about someone or something else
    "unsure": 0.4,  # a guess, a wish or a plan
    "particular": 0.2,  # "the printer"
    "task": 0.35,  # it is about the work in hand
}
_NEARBY = 0.3

_LISTS = tomllib.loads((files("sinan.text") / "data" / "statements.toml").read_text("utf-8"))


class Clause(NamedTuple):
    strength: float
    #: Whether a statement beside it says the same without it: a question, or "by the way".
    is_aside: bool
    #: Whether it limits the rest of its sentence, which must then not be quoted without it.
    qualifies: bool
    #: Whether it holds a negation, which may govern the clauses after it.
    denies: bool
    #: Whether it cannot be read without the clause before: "which is every other week".
    continues: bool = False


def listed(language: str, name: str) -> list[str]:
    return str(_LISTS[language][name]).split()


def cues_by_word(language: str) -> dict[str, frozenset[str]]:
    found = defaultdict(set)
    for name in _LISTS[language]:
        if name in _FOR or name in _AGAINST or name in ("standing", "style", "neutral"):
            for word in listed(language, name):
                found[word].add(name)
    for topic in words_by_topic().values():
        for word in topic:
            if word.isascii() == (language == "english"):
                found[word].add("topic")
    return {word: frozenset(cues) for word, cues in found.items()}


def weigh(cues: Collection[str], nearby: Collection[str], grammar: float, length: float) -> float:
    """`nearby` are the cues of the sentence's other clauses, and `grammar` is where to start.

    `length` is 1 for an ordinary clause. A longer one holds more cues by chance.
    """
    doubt, share, scale = 1 - grammar, 1.0, 1 / max(length, 1)
    for cue, weight in _FOR.items():
        if cue in cues:
            doubt *= 1 - weight * scale
        elif cue in nearby:
            doubt *= 1 - weight * scale * _NEARBY
    for cue, weight in _AGAINST.items():
        if cue in cues:
            share *= 1 - weight
    return (1 - doubt) * share
