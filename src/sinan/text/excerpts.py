"""The part of a long text that answers a query best."""

from collections.abc import Collection

from sinan.text.documents import split
from sinan.text.terms import terms
from sinan.text.tokens import count_tokens

_PIECE_LENGTH = 160
_GAP = "…"


def excerpt(text: str, wanted: Collection[str], tokens: int) -> str:
    """Cuts a text to about `tokens`, around the passage with the rarest of the wanted terms.

    Empty if not even that passage fits.
    """
    pieces = split(text, _PIECE_LENGTH)
    found = [sorted(set(terms(piece)).intersection(wanted)) for piece in pieces]
    spread = dict.fromkeys(wanted, 0)
    for held in found:
        for term in held:
            spread[term] += 1
    best = max(range(len(pieces)), key=lambda i: sum(1 / spread[term] for term in found[i]))
    room = tokens - count_tokens(pieces[best]) - 2
    if room < 0:
        return ""
    start, end = best, best + 1
    for position in sorted(range(len(pieces)), key=lambda i: (abs(i - best), -i))[1:]:
        room -= count_tokens(pieces[position])
        if room < 0:
            break
        start, end = min(start, position), max(end, position + 1)
    return _GAP * (start > 0) + "".join(pieces[start:end]).strip() + _GAP * (end < len(pieces))
