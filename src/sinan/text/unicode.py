"""Unicode normalisation in linear time."""

import unicodedata
from typing import Literal

import regex

# Sorting a run of combining marks is quadratic. No script needs over 30 in a row (UAX #15).
# The three Tibetan vowels and two half-width kana marks become such marks when decomposed.
_MARKS = regex.compile(r"([\P{ccc=0}\u0f73\u0f75\u0f81\uff9e\uff9f]{30})")
_QUICK_ANYWAY = 200


def normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """As `unicodedata.normalize`, but a long text's marks are put in order only 30 at a time."""
    if len(text) <= _QUICK_ANYWAY or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _MARKS.split(text))
