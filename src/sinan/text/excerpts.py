"""Some of a text's passages, put together with a mark wherever one is left out."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

from sinan.text.passages import passages
from sinan.text.tokens import count_tokens
from sinan.text.word_forms import all_terms

_GAP = "…"


def joined(parts: Sequence[str], chosen: Collection[int]) -> str:
    if len(chosen) == len(parts):
        return "".join(parts)
    runs = groupby(range(len(parts)), chosen.__contains__)
    return " ".join("".join(parts[i] for i in run).strip() if kept else _GAP for kept, run in runs)


def scores_by_words(parts: Sequence[str], wanted: Collection[str]) -> list[float]:
    """For passages that are not in the index. A term counts for less the more of them hold it."""
    found = [sorted(set(all_terms(part)).intersection(wanted)) for part in parts]
    spread = Counter(term for held in found for term in held)
    return [sum(1 / spread[term] for term in held) for held in found]


def nearest_first(count: int, best: int) -> list[int]:
    """Outwards from the best passage. What follows it goes before what precedes it."""
    return sorted(range(count), key=lambda place: (abs(place - best), -place))


def excerpt(text: str, wanted: Collection[str], tokens: int) -> str:
    """Cuts a text to about `tokens`, around its best passage. Empty if not even a phrase fits."""
    parts = passages(text, tokens)
    scores, room = scores_by_words(parts, wanted), tokens - 2 * count_tokens(_GAP)
    chosen = set()
    for place in nearest_first(len(parts), scores.index(max(scores))):
        if (room := room - count_tokens(parts[place])) < 0:
            break
        chosen.add(place)
    return joined(parts, chosen) if chosen else ""
