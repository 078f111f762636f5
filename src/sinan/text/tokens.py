"""An estimate of how many o200k_base tokens a text takes, without the tokenizer's tables.

A text costs the sum of its features, in hundredths of a token. The costs were fitted to real counts
on chat, code, data and some thirty languages, with a token too few weighing thrice one too many.
"""

import re
import string
from bisect import bisect_right
from functools import lru_cache
from operator import mul

from sinan.text.caching import text_cache


def _classes(other: str, **members: str) -> bytes:
    """A table that turns each byte into the letter that names its class."""
    named = {ord(member): ord(name) for name, some in members.items() for member in some}
    return bytes(named.get(byte, ord(other)) for byte in range(256))


_HIGH = "".join(map(chr, range(128, 256)))
# a: small letter, A: capital, d: digit, p: punctuation, s: space, n: line end or tab,
# u: beyond ASCII, c: control.
_SHAPES = _classes(
    "c",
    a=string.ascii_lowercase,
    A=string.ascii_uppercase,
    d=string.digits,
    p=string.punctuation,
    s=" ",
    n="\n\r\t",
    u=_HIGH,
)
_SHAPE_COSTS = {
    b"n": 50, b"c": 100, b"d": 32, b"p": 57, b"ppp": 30, b"A": 18, b"sa": 81,
    b"na": 69, b"pa": 44, b"da": 107, b"sA": 59, b"nA": 98, b"pA": 98, b"dA": 132,
    b"aA": 38, b"sd": 140, b"ad": 46, b"Ad": 40, b"pd": 46, b"nd": 86, b"sp": 93,
    b"np": 3, b"dp": 35, b"ssss": 29, b"sn": 5, b"aaaaa": 16, b"aaaaaaaaa": 52, b"su": 2,
}  # fmt: skip
# English words are mostly one token, and other strings of letters are not. Spelling tells them
# apart. e: e or y, v: other vowel, c: consonant, k: less common one, z: rare one, s: no letter.
_SOUNDS = _classes(
    "s", e="eyEY", v="aiouAIOU", c="bcdfghlmnprstwBCDFGHLMNPRSTW", k="kvKV", z="jqxzJQXZ"
)
_SOUND_COSTS = {
    b"k": 62, b"z": 65, b"vs": 14, b"ccc": 27, b"cccc": 138, b"vv": 14, b"vcv": 9,
    b"ck": 29, b"kc": 36, b"zc": 59, b"cz": 116,
}  # fmt: skip
# The first code point of each range, and the cost of a character in it.
_RANGE_COSTS = {
    0x0080: 116,  # Latin-1
    0x0100: 97,  # more Latin
    0x0250: 200,  # phonetics and accents
    0x0370: 43,  # Greek
    0x0400: 35,  # Cyrillic
    0x0460: 150,  # rarer Cyrillic
    0x0530: 42,  # Armenian, Hebrew, Arabic
    0x0700: 200,  # Syriac, Thaana
    0x0800: 300,
    0x0900: 43,  # Devanagari, Bengali
    0x0A00: 71,  # Gurmukhi, Gujarati
    0x0B00: 117,  # Odia
    0x0B80: 42,  # South Indian scripts, Thai
    0x0E80: 200,  # Lao, Tibetan
    0x1000: 60,  # Myanmar
    0x10A0: 39,  # Georgian
    0x1100: 300,
    0x1780: 52,  # Khmer
    0x1800: 300,
    0x1E00: 40,  # Vietnamese
    0x1F00: 220,  # Greek with breathings
    0x2000: 100,  # punctuation
    0x2070: 248,  # symbols
    0x2C00: 300,
    0x3000: 100,  # Chinese punctuation
    0x3040: 64,  # kana
    0x3100: 300,
    0x4E00: 217,  # less common Chinese characters
    0xA000: 300,
    0xAC00: 82,  # Hangul
    0xD7B0: 300,
    0xFE00: 150,  # presentation forms
    0xFF00: 100,  # full-width punctuation
    0xFF21: 200,  # full-width letters, half-width kana
    0x10000: 400,
    0x1F000: 227,  # emoji
    0x1FB00: 400,
}
_RANGE_STARTS = list(_RANGE_COSTS)
_COMMON_HAN_COST = 80
_ASCII = re.compile(r"[\x00-\x7f]+")


@text_cache(3_000_000)
def count_tokens(text: str) -> int:
    """Estimates the tokens. Only "" has 0, and joining two texts by a newline adds at most 1."""
    if not text:
        return 0
    # Each end counts as a line end, so a text costs the same alone as it does among other lines.
    raw = b"\n" + text.encode("utf-8", "surrogatepass") + b"\n"
    cost = _cost(raw.translate(_SHAPES), _SHAPE_COSTS) - 2 * _SHAPE_COSTS[b"n"]
    cost += _cost(raw.translate(_SOUNDS), _SOUND_COSTS)
    if not text.isascii():
        cost += sum(map(_character_cost, _ASCII.sub("", text)))
    return max(1, -(-cost // 100))


def _cost(classes: bytes, costs: dict[bytes, int]) -> int:
    return sum(map(mul, map(classes.count, costs), costs.values()))


@lru_cache(maxsize=16_384)
def _character_cost(character: str) -> int:
    # The first level of GB 2312 is the 3,755 most used Chinese characters.
    if b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8":
        return _COMMON_HAN_COST
    return _RANGE_COSTS[_RANGE_STARTS[bisect_right(_RANGE_STARTS, ord(character)) - 1]]
