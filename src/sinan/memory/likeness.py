"""How much two texts have in common, by how rare their shared words are, and whether the wording
of a later one leaves an earlier one in doubt."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from difflib import SequenceMatcher
from enum import IntEnum
from functools import cache

import numpy as np

from sinan import claims
from sinan.claims import Relation, Succession
from sinan.repository.models import Mask
from sinan.search.query import bounded
from sinan.search.view import View
from sinan.text.caching import text_cache
from sinan.text.lexicon import is_everyday
from sinan.text.similarity import gist_of
from sinan.text.term_weights import TEMPORAL
from sinan.text.terms import fold, normalised, terms
from sinan.text.word_forms import word_forms

# Among fewer memories than this, no word is yet known to be rare.
_ENOUGH_MEMORIES = 40
# A Chinese word is indexed as its characters and their pairs, and so would count nearly twice.
_UNSPACED = 0.6
_LETTER = 0.25  # on its own, as the D of D-387, it names no subject


@text_cache(1_000_000)
def weights_of(text: str) -> dict[str, float]:
    found = gist_of(text).weights.items()
    return bounded({term: weight * _share(term) for term, weight in found})


def _share(term: str) -> float:
    if term[0] >= "\u0e00":
        return _UNSPACED
    return _LETTER if len(term) == 1 and term.isalpha() else 1.0


def by_rarity(view: View, among: Mask, weights: Mapping[str, float]) -> dict[str, float]:
    """A term keeps its weight if one of these memories holds it, and less as more do."""
    size, holders = int(np.count_nonzero(among)), view.count_holders(weights, among)
    return {t: weights[t] * _rarity(n, size) for t, n in zip(weights, holders, strict=True)}


def _rarity(holders: int, size: int) -> float:
    rarest = math.log((max(size, _ENOUGH_MEMORIES) + 5) / 1.5)
    return math.log((size + 5) / (max(holders, 1) + 0.5)) / rarest


class Rarity:
    """Of words, among the memories that hold now or held at `as_of`."""

    def __init__(self, view: View, as_of: datetime | None) -> None:
        self._view, self._is_now, self._among = view, as_of is None, view.holding_at(as_of)
        size = max(int(np.count_nonzero(self._among)), _ENOUGH_MEMORIES)
        self._in_a_pair = cache(lambda holders: _rarity(holders - 1, size))
        self._paired: dict[str, tuple[dict[str, float], float]] = {}

    def prepare(self, texts: Iterable[str]) -> None:
        """Looks up all their terms at once, for `likeness`."""
        if not (new := {text: weights_of(text) for text in texts if text not in self._paired}):
            return
        holders, rarity = self._holders(set[str]().union(*new.values())), self._in_a_pair
        for text, weights in new.items():
            weighed = {term: weight * rarity(holders[term]) for term, weight in weights.items()}
            self._paired[text] = weighed, sum(weighed.values())

    def likeness(self, one: str, other: str) -> float:
        """The rare words that they share, discounted for those that long texts share by chance.
        A word that only these two hold is as rare as can be."""
        if one not in self._paired or other not in self._paired:
            self.prepare([one, other])
        (first, ours), (second, theirs) = self._paired[one], self._paired[other]
        shared = sum([min(weight, second[t]) for t, weight in first.items() if t in second])
        return shared and round(shared / (ours * theirs) ** 0.25, 4)

    def _holders(self, terms: Collection[str]) -> Mapping[str, int]:
        if self._is_now:
            return self._view.count_current_holders(terms)
        return dict(zip(terms, self._view.count_holders(terms, self._among), strict=True))


class Doubt(IntEnum):
    """What a later text on a like subject means for an earlier one."""

    #: It says the same, or is plainly about something else.
    NONE = 0
    #: It looks like an addition. Only its writer is asked.
    SLIGHT = 1
    OPEN = 2
    #: Their structure says that they disagree, however common their words are.
    SURE = 3


_CHANGE = re.compile(
    r"\b(?:no longer|any ?more|instead|now|again|after all|from (?:here|today)|as of|going forward"
    r"|(?:taken?|took|takes|handed|hands) over|cut|left|gone|withdr[ae]wn?|shut|old|former"
    r"|(?:mov|chang|switch|migrat|replac|renam|reschedul|postpon|push|bump|rais|lower|increas"
    r"|decreas|reduc|shorten|extend|upgrad|downgrad|updat|revis|correct|revert|roll|cancell?|scrapp"
    r"|dropp|remov|retir|deprecat|stopp|clos|end|lift|fix|patch|resolv|resum|reopen|restor"
    r"|repair|mend)ed)\b"
    r"|不再|[改换][为成到用由了]|调[整到为]|[上下]调|[迁搬撤已]|取消|恢复|现在|离职|接[任手替]"
    r"|修[复好]|解除|升级|延[期长到]|提前到|推迟"
)
_ADDITION = re.compile(
    r"\b(?:also|too[.,;]|as well|in addition|additionally|another|separate(?:ly)?|besides)\b"
    r"|另外|还[要有需]|也[要是得]|同样|此外|新增"
)
# A post that one person or thing holds at a time.
_POST = re.compile(
    r"\b(?:(?:is|are) (?:on|the|our|in charge|responsible)|owns|leads|manages|heads)\b|负责|值班"
)
_WORD = re.compile(r"\w+")
_SHORT = 8.0  # by weight, a text of one plain clause
_MOST_TERMS_ALIGNED = 60


def ends(earlier: str, later: str, *, events: bool) -> bool:
    """Whether their structure says that both cannot hold."""
    succession = claims.succession(earlier, later, events=events)
    return succession is Succession.REPLACES or (succession is Succession.CONFLICTS and not events)


@text_cache(4_000_000)
def doubt(earlier: str, later: str, *, events: bool = False) -> Doubt:
    """With `events`, the earlier tells of something that happened, and that can happen twice."""
    if ends(earlier, later, events=events):
        return Doubt.SURE
    if claims.succession(earlier, later, events=events) is Succession.RESTATES:
        return Doubt.NONE
    changed = _CHANGE.search(later.lower())
    if claims.check(later, earlier).relation is Relation.SUPPORTS or (events and not changed):
        return Doubt.NONE
    later = _respelled(later, earlier)
    old, new = gist_of(earlier), gist_of(later)
    if old.subject and new.subject:
        if old.subject.terms == new.subject.terms:  # a list, or it would have been replaced
            chooses = claims.chooses_anew(earlier, later) and not _ADDITION.search(later.lower())
            return Doubt.OPEN if chooses else Doubt.SLIGHT
        within = old.subject.terms < new.subject.terms or new.subject.terms < old.subject.terms
        return Doubt.SLIGHT if within else Doubt.NONE
    ours, theirs = weights_of(earlier), weights_of(later)
    shared = ours.keys() & theirs.keys()
    if _is_in_another_language(earlier) and _is_in_another_language(later):
        figures = _has_figures(earlier, later)
        alike = sum(not term.isdecimal() for term in shared) > (not figures)
        return Doubt.OPEN if alike and not _is_parallel(earlier, later) else Doubt.SLIGHT
    if sum(ours.values()) <= _SHORT and (changed or sum(theirs.values()) <= _SHORT):
        found = _in_few_words(earlier, later, shared, bool(changed))
    elif _is_by_chance(earlier, later, shared, bool(changed)):
        found = Doubt.SLIGHT
    else:
        adds = not changed and (_ADDITION.search(later.lower()) or _is_parallel(earlier, later))
        found = Doubt.SLIGHT if adds else Doubt.OPEN
    beside = found is Doubt.OPEN and claims.stands_beside(earlier, later, changed=bool(changed))
    return Doubt.SLIGHT if beside else found


@text_cache(500_000)
def _is_in_another_language(text: str) -> bool:
    """Whether the text is neither English nor Chinese, the only languages that are parsed."""
    forms = word_forms(text)
    return forms.is_foreign or bool(forms.function_words)


def _has_figures(*texts: str) -> bool:
    return all(any(map(str.isdigit, text)) for text in texts)


def _is_by_chance(earlier: str, later: str, shared: Collection[str], changed: bool) -> bool:
    """Whether they share only figures, lone characters and a word that neither is about."""
    words = [term for term in shared if len(term) > 1 and not term.isdecimal()]
    ends = {word[-1] for word in words if word[0] >= "\u0e00"}  # overlapping pairs are one word
    if sum(word[0] not in ends for word in words) > (not changed):
        return False
    return all(gist_of(claims.topic(text)).terms.isdisjoint(words) for text in (earlier, later))


def _respelled(text: str, other: str) -> str:
    """Search folds Hùng and Hưng together. Where their accents differ, two words are kept apart."""
    if text.isascii() or other.isascii():
        return text
    text, theirs = normalised("NFC", text), _WORD.findall(normalised("NFC", other).lower())
    accented = {fold(word) for word in theirs if not word.isascii()}

    def respell(match: re.Match[str]) -> str:
        word = match[0].lower()
        differs = not word.isascii() and fold(word) in accented and word not in theirs
        return f"{match[0]}q" if differs else match[0]

    return _WORD.sub(respell, text)


def _in_few_words(earlier: str, later: str, shared: Collection[str], changed: bool) -> Doubt:
    """Two short texts share much by sharing a name, so they must have more in common."""
    words = [term for term in shared if term[0] < "\u0e00" or len(term) > 1]
    topic, figures = gist_of(claims.topic(earlier)), _has_figures(earlier, later)
    telling = [w for w in words if w.isalpha() and (w not in topic.terms or is_everyday(w))]
    if changed and (len(words) > 1 or telling):
        return Doubt.OPEN
    if topic.share_in(gist_of(later).terms) < 1:
        if _is_parallel(earlier, later):
            return Doubt.NONE
        if figures and len(words) > 1 and claims.Pair(earlier, later).has_another_figure:
            return Doubt.OPEN
        if gist_of(earlier).share_in(shared) < 0.4:
            return Doubt.SLIGHT if changed or (figures and words) else Doubt.NONE
        return Doubt.OPEN if _POST.search(earlier) and _POST.search(later) else Doubt.SLIGHT
    if len(words) < 2 and not (figures or changed):
        return Doubt.NONE
    return Doubt.SLIGHT if _ADDITION.search(later.lower()) else Doubt.OPEN


def _is_parallel(earlier: str, later: str) -> bool:
    """Whether it is the same sentence with another subject and another value."""
    old, new = (
        [t for t in terms(text, compounds=False) if t[0] < "\u0e00" or len(t) == 1][
            :_MOST_TERMS_ALIGNED
        ]
        for text in (earlier, later)
    )
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    differing = [place for place, step in enumerate(steps) if step[0] != "equal"]
    if len(differing) < 2:
        return False
    (kind, start, end, new_start, new_end), same = steps[differing[0] : differing[0] + 2]
    word = 2 if old and old[0][0] >= "\u0e00" else 1  # in terms
    is_a_value = (start and (old[start:end] or [""])[0].isdigit()) or TEMPORAL & set(old[start:end])
    return (
        kind == "replace"
        and start <= 3 * word
        and max(end - start, new_end - new_start) <= 2 * word <= same[2] - same[1]
        and not is_a_value
    )
