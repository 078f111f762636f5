"""Numbers in digits, English words or Chinese characters, read exactly."""

import re
from fractions import Fraction

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_DIGITS = dict(zip("零〇一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_STEPS = {"dozen": 12, "hundred": 100, "十": 10, "百": 100, "千": 1000}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"万": 10**4, "亿": 10**8}

_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_SCALE = "dozen|hundred|thousand|million|billion|trillion"
HAN = "[零〇一二两三四五六七八九十百千万亿]"
IN_DIGITS = (
    r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,24})(?:\.\d{1,24})?"
    rf"(?: (?:{_SCALE})\b| ?[百千]?[万亿]| ?千(?![克米瓦卡]))?"
)
IN_ENGLISH = (
    rf"(?:{_WORD}|a(?= (?:{_SCALE})))"
    rf"(?:[ -](?:{_WORD}|{_SCALE})\b|(?<=hundred) and (?:{_WORD})\b){{0,12}}\b"
)
IN_CHINESE = (
    rf"[零一二两三四五六七八九十](?:(?!千[克米瓦卡]){HAN}){{0,16}}"
    r"(?:点[零一二三四五六七八九]{1,8}(?![十刻])[万亿]?)?"
)
_PIECE = re.compile(r"点[零一二三四五六七八九]+|[\d.]+|[a-z]+|\S")


def number(written: str) -> Fraction:
    """The value of text that matches one of the three patterns."""
    if written.isdecimal():
        return Fraction(int(written))
    if len(written) > 1 and all(each in _DIGITS for each in written):
        return Fraction(int("".join(str(_DIGITS[each]) for each in written)))
    total = group = last = Fraction(0)
    pieces = _PIECE.findall(written.lower().replace(",", ""))
    for piece in pieces:
        if piece in _SCALES:
            scale, here = _SCALES[piece], group + last
            total = (total + here or Fraction(1)) * scale if total < scale else total + here * scale
            group = last = Fraction(0)
        elif piece in _STEPS:
            group, last = group + (last or 1) * _STEPS[piece], Fraction(0)
        elif piece[0] == "点":
            last += Fraction("0." + "".join(str(_DIGITS[each]) for each in piece[1:]))
        elif piece[0].isdecimal():
            last += Fraction(piece)
        else:
            last += _WORDS.get(piece) or _DIGITS.get(piece, 0)
    if len(pieces) > 2 and pieces[-1] in _DIGITS and pieces[-2] in "百千万":
        last *= (_STEPS | _SCALES)[pieces[-2]] // 10  # 三万五 is 35,000
    return total + group + last
