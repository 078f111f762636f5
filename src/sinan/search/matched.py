"""The passages of a record that was found, and how well each of them matched."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sinan.text.excerpts import joined, scores_by_words
from sinan.text.passages import passages

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


@dataclass(frozen=True)
class Matched:
    parts: list[str]
    scores: Sequence[float]

    @classmethod
    def of(cls, text: str, terms: Collection[str], scores: Sequence[float] = ()) -> Self:
        """`scores` are the index's, which has none for a record that it has yet to rebuild."""
        parts = passages(text)
        if len(scores) != len(parts):
            scores = scores_by_words(parts, terms) if len(parts) > 1 else [1.0]
        return cls(parts, scores)

    @cached_property
    def best(self) -> int:
        """The first, if none matched."""
        return max(range(len(self.parts)), key=self.scores.__getitem__)

    @cached_property
    def shown(self) -> str | None:
        """The best passage, unless that is the whole text."""
        return joined(self.parts, [self.best]) if len(self.parts) > 1 else None

    def sentence(self, terms: Collection[str]) -> str:
        """The one in the best passage that has most of the terms."""
        sentences = _SENTENCE_END.split(self.parts[self.best].strip())
        scores = scores_by_words(sentences, terms)
        return sentences[scores.index(max(scores))]

    def share(self, place: int) -> float:
        """From 0 to 1, of the best one's score."""
        return 1.0 if place == self.best else self.scores[place] / (self.scores[self.best] or 1.0)
