"""What of a message the LLM is shown, and where in that a quote is."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sinan.judging.questions import is_plain
from sinan.text import credentials
from sinan.text.sanitise import sanitise

Span = tuple[int, int]

# The middle of a long message is nearly always something pasted.
_HEAD, _TAIL = 4000, 2000
_DIGEST = re.compile(r"\[memory data\].*?(?:\[/memory data\]|\Z)", re.DOTALL)
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_SHORTEST_QUOTE = 4  # in bytes, so that two Chinese characters are enough
_LONGEST_QUOTE = 1000


@dataclass(frozen=True)
class Excerpt:
    whole: str
    #: The parts that are shown, in order.
    spans: tuple[Span, ...]

    @cached_property
    def text(self) -> str:
        return " … ".join(sanitise(self.whole[start:stop]).text for start, stop in self.spans)

    def find(self, quote: str) -> Span | None:
        """Within one part, whatever its case, spacing and quotation marks."""
        wanted = "".join(map(_comparable, quote))
        if len(wanted.encode(errors="replace")) < _SHORTEST_QUOTE or len(quote) > _LONGEST_QUOTE:
            return None
        for text, origins in self._searchable:
            if (at := text.find(wanted)) >= 0:
                return origins[at], origins[at + len(wanted) - 1] + 1
        return None

    @cached_property
    def _searchable(self) -> list[tuple[str, list[int]]]:
        """Each part as it is compared, and where each character of that is in the message."""
        parts = [
            [(each, at) for at in range(*span) for each in _comparable(self.whole[at])]
            for span in self.spans
        ]
        return [("".join(each for each, _ in part), [at for _, at in part]) for part in parts]


def excerpt_of(text: str, forgotten: Iterable[Span]) -> Excerpt:
    """It is empty if what is left reads as an injection."""
    digests = (digest.span() for digest in _DIGEST.finditer(text))
    cuts = [*forgotten, *digests, *credentials.spans_in(text)]
    if len(text) > _HEAD + _TAIL:
        cuts.append((_HEAD, len(text) - _TAIL))
    spans, at = [], 0
    for start, stop in [*sorted(cuts), (len(text), len(text))]:
        if text[at:start].strip():
            spans.append((at, start))
        at = max(at, stop)
    plain = is_plain(*(text[start:stop] for start, stop in spans))
    return Excerpt(text, tuple(spans) if plain else ())


def _comparable(character: str) -> str:
    plain = unicodedata.normalize("NFKD", character.translate(_PLAIN_QUOTES)).casefold()
    return "".join(each for each in plain if unicodedata.category(each)[0] not in "CZ")
