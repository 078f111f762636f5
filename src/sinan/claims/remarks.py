"""Decides whether one message repeats or updates another.

A repeated message is left out of a context, so that test is strict. An update only changes the
order of the context.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from sinan.claims.clauses import topic
from sinan.claims.model import Succession
from sinan.claims.updates import succession
from sinan.text.similarity import Gist, gist_of
from sinan.text.terms import distinct_terms, fold, segments

# The share of one text's meaning that the other must hold for a closer look.
_ALIKE = 0.4
_MOSTLY = 0.7
_LONGEST_PARSED = 300
# A repeat may add this share of words at its ends, as a greeting does.
_ADDED = 0.5
_ARTICLES = frozenset({"a", "an", "the"})
_PERSONAL = re.compile(r"\b(?:i|me|my|mine|we|us|our|ours|you|your|yours)\b|[我咱你您]")
_DENYING = re.compile(r"n't|\b(?:not|no|never|if|unless|false|wrong|maybe)\b|[不没未别非假错]|如果")
_CHANGING = re.compile(
    r"\b(?:now|instead|update[ds]?|correction|actually|no longer|anymore|moved?|changed?|pushed"
    r"|switched|rescheduled|postponed|cancell?ed)\b|[改换]|现在|不再|推迟|提前|取消|更正"
)
_SIGNS = re.compile(r"[^\w\s,.!;:'\"()，。！；：、“”]|(?<=\d)[.,:](?=\d)")


@dataclass(frozen=True)
class Remark:
    text: str
    speaker: str

    @cached_property
    def terms(self) -> frozenset[str]:
        return distinct_terms(self.text) or self._gist.terms

    def is_repeated_by(self, other: "Remark") -> bool:
        """Whether the other says all that this does, and little more."""
        if self._gist_share_in(other) < 1 or not self._can_be_about_the_same_as(other):
            return False
        if self._signs != other._signs or self._denials != other._denials:
            return False
        if f" {self._words} " in f" {other._words} ":
            return other._words.count(" ") + 1 <= (self._words.count(" ") + 1) * (1 + _ADDED)
        return self._succession(other) is Succession.RESTATES

    def is_updated_by(self, later: "Remark") -> bool:
        if self._gist_share_in(later) < _ALIKE or not self._can_be_about_the_same_as(later):
            return False
        if self._asks or later._asks or len(self.text) > _LONGEST_PARSED:
            return False
        held = later.terms
        if later._changes - self._changes:  # two that both say "moved" may tell of one move
            subject = gist_of(topic(self.text))
            if subject.share_in(held) == 1 or self._gist_share_in(later) >= _MOSTLY:
                return True
        elif gist_of(topic(self.text)).share_in(held) < 1:
            return False
        return self._succession(later) in (Succession.REPLACES, Succession.CONFLICTS)

    def _gist_share_in(self, other: "Remark") -> float:
        return self._gist.share_in(other._gist.terms)

    def _can_be_about_the_same_as(self, other: "Remark") -> bool:
        return self.speaker == other.speaker or not _PERSONAL.search(self._folded)

    def _succession(self, later: "Remark") -> Succession:
        if max(len(self.text), len(later.text)) > _LONGEST_PARSED:
            return Succession.APART
        return succession(self.text, later.text)

    @cached_property
    def _gist(self) -> Gist:
        return gist_of(self.text)

    @cached_property
    def _folded(self) -> str:
        return fold(self.text)

    @cached_property
    def _words(self) -> str:
        return " ".join(word for word in segments(self.text) if word not in _ARTICLES)

    @cached_property
    def _signs(self) -> list[str]:
        """What words leave out and meaning does not: `-5`, `$5`, `1.5`, a question mark."""
        return _SIGNS.findall(self._folded)

    @cached_property
    def _denials(self) -> list[str]:
        return _DENYING.findall(self._folded)

    @cached_property
    def _changes(self) -> set[str]:
        return set(_CHANGING.findall(self._folded))

    @property
    def _asks(self) -> bool:
        return self._folded.rstrip().endswith("?")
