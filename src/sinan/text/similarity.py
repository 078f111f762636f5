"""How alike two texts are in their words, from 0 to 1. It depends on nothing but the two texts."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from sinan.text.caching import text_cache
from sinan.text.lexicon import is_everyday
from sinan.text.term_weights import FRAMING, LIGHT, cut, has_content, weighted_parts
from sinan.text.terms import fold, segments, term_of, terms, unspaced_runs
from sinan.text.word_forms import WordForms, word_forms

_EVERYDAY = 0.75
_WEAK = 0.25
# A short question is all inside its answer, and a memory all inside a long prompt. So the larger
# of the two overlaps counts for more.
_LARGER_OVERLAP = 0.7
_SUBJECT_ALONE = 0.65
_ARROW = re.compile("->|=>|→")


@dataclass(frozen=True)
class Gist:
    """A text's terms, weighted for comparison."""

    text: str
    #: The terms that carry its meaning, with how much each does.
    weights: Mapping[str, float]
    terms: frozenset[str]
    #: For `subject -> value`, the subject: a query that holds all of it asks for the value.
    subject: "Gist | None" = None

    @cached_property
    def forms(self) -> WordForms:
        return word_forms(self.text)

    @cached_property
    def topical(self) -> Mapping[str, float]:
        """For finding: `weights` without other languages' function words. Those stay in `weights`,
        since little else shows two short statements in such a language to be of one pattern."""
        if not (function_words := self.forms.function_words):
            return self.weights
        return {t: w for t, w in self.weights.items() if t not in function_words} or self.weights

    @cached_property
    def found_by(self) -> frozenset[str]:
        """The terms that a query finds it by: with other forms of words, and no function words."""
        forms = self.forms
        if not (forms.further or forms.function_words):
            return self.terms
        return (self.terms - forms.function_words).union(self.topical, forms.further)

    def share_in(self, other: Collection[str]) -> float:
        """How much of this text the other's terms cover, word for word."""
        held = sum([weight for term, weight in self.weights.items() if term in other])
        return held / sum(self.weights.values()) if held else 0.0

    def share_in_any_form(self, other: Collection[str]) -> float:
        """The same of `topical`, taking any form of a word for the word."""
        weights = self.topical
        held = sum(map(weights.__getitem__, self.forms.among(weights, other)))
        return held / sum(weights.values()) if held else 0.0


@text_cache(1_200_000)
def gist_of(text: str) -> Gist:
    found, runs = terms(text), unspaced_runs(text)
    unspaced = set(terms(" ".join(runs)) if runs else ())
    everyday = set(map(term_of, filter(is_everyday, segments(text))))
    weights = {term: _weight(term, everyday) for term in found if term not in unspaced}
    for word in (word for run in runs for word in cut(run) if has_content(word)):
        for term, weight in weighted_parts(word):
            weights[term] = max(weight, weights.get(term, 0))
    if not weights:  # function words or symbols are all that there is to go by
        weights = dict.fromkeys(found or segments(text) or fold(text).split(), 1.0)
    subject, *value = _ARROW.split(text, maxsplit=1)
    return Gist(text, weights, frozenset(found).union(weights), gist_of(subject) if value else None)


def similarity(cue: Gist, text: Gist, also: Collection[str] = frozenset()) -> float:
    """Scores a text against a query. `also` holds further terms that count as the text's."""
    covered = text.share_in_any_form(cue.found_by)
    if text.subject:
        covered = max(covered, _SUBJECT_ALONE * text.subject.share_in_any_form(cue.found_by))
    overlaps = cue.share_in_any_form(text.found_by.union(also) if also else text.found_by), covered
    return round(_LARGER_OVERLAP * max(overlaps) + (1 - _LARGER_OVERLAP) * min(overlaps), 4)


def _weight(term: str, everyday: set[str]) -> float:
    if term in LIGHT or term in FRAMING:
        return _WEAK
    return _EVERYDAY if term in everyday else 1.0
