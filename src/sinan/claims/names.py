"""Names of several words, which a record and a claim may spell at different lengths."""

import re
from collections.abc import Iterable
from itertools import chain

import regex

from sinan.claims.clauses import read
from sinan.claims.markup import plain
from sinan.claims.model import CONTENT
from sinan.claims.vocabulary import is_personal, sense_of
from sinan.text.lexicon import CALENDAR, is_everyday

_WORD = r"\p{Lu}(?:[\p{L}\p{N}]|['-](?!s\b)\p{L})*+"
# An initial, a nickname or a particle does not end a name.
_GIVEN = rf"""(?:\p{{Lu}}\.|{_WORD}(?: ["“]{_WORD}["”]| (?:d[aeiu]|del|v[ao]n|der|bin|al))?)"""
_RUN = regex.compile(rf"(?<![\w`/.《-])(?:{_GIVEN} ){{0,7}}{_WORD}(?![\w`/》]|[-.]\w)")
_TITLE = regex.compile(r'["“](\p{Lu}[^"“”`《》]{0,70})["”]')
MOST_TERMS = 120  # in a pair that a model is given; each name is at least one


def names_in(text: str) -> list[str]:
    """Runs of capitalised words, without the "In" or "The" that opens a sentence."""
    names = []
    for run in _RUN.findall(text):
        first, _, rest = run.partition(" ")
        sense = sense_of(first.lower())
        opens = (sense and sense.tag not in CONTENT) or first.lower() in CALENDAR
        names.append(rest if opens else run)
    return [name for name in names if name]


def full_name(stored: str, claim: str, memories: Iterable[str]) -> str | None:
    """The name of the claim's subject, if the record gives only its surname.

    A surname stands for no one if the claim or any of the memories has another name with it.
    """
    ours, theirs = names_in(stored), names_in(claim)
    if not theirs:
        return None
    name = theirs[0]
    *given, surname = name.split()
    if not given or name in ours or surname not in ours:
        return None
    clauses = (clause.as_written or clause for clause in read(claim).clauses)
    subject = {term.text for clause in clauses for term in clause.terms if term.topical}
    if surname not in subject or not is_personal(given) or is_everyday(surname.lower()):
        return None
    known = chain(ours, theirs, *(names_in(plain(text)) for text in memories))
    rivals = (each for each in known if surname in each.split() and each not in (name, surname))
    return None if any(rivals) else name


def with_name(stored: str, name: str) -> str:
    """The record, with this full name wherever it has the surname."""
    return _replaced(stored, name.split()[-1], name)


def joined(stored: str, claim: str) -> tuple[str, str]:
    """Both texts, with each name that they share marked as one term.

    The words of a title then count as no grammar, and a middle name as no further detail.
    """
    if len(names_in(stored)) + len(names_in(claim)) > MOST_TERMS:
        return stored, claim
    for title in _TITLE.finditer(stored):
        if " " in title[1] and _whole(title[1]).search(claim):
            stored = stored.replace(title[0], f"《{title[1]}》")
            claim = _marked(claim.replace(title[0], title[1]), title[1], title[1])
    ours = dict.fromkeys(names_in(stored))
    for name in dict.fromkeys(names_in(claim)):
        spellings = [each for each in ours if _is_fuller(each, name)]
        if spellings and " " in name:
            claim = _marked(claim, name, name)
            for spelling in sorted(spellings, key=len, reverse=True):
                stored = _marked(stored, spelling, name)
    return stored, claim


def _is_fuller(spelling: str, name: str) -> bool:
    """Whether it is that name, with or without more given names."""
    *ours, last = (word.strip('"“”') for word in spelling.split())
    *theirs, surname = name.split()
    added = [word for word in ours if word not in theirs]
    return last == surname and [w for w in ours if w in theirs] == theirs and is_personal(added)


def _whole(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w《]){re.escape(name)}(?![\w》])")


def _marked(text: str, spelling: str, name: str) -> str:
    return _replaced(text, spelling, f"《{name}》")


def _replaced(text: str, old: str, new: str) -> str:
    return _whole(old).sub(lambda _: new, text)
