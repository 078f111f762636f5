"""Parses numbers, amounts and dates, in digits, English words or Chinese characters.

Numbers are exact. An amount has a unit and a bound: `5 GB`, `at least two`, 三万元以上. A date or a
time of day keeps the precision that it was written with.
"""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from sinan.claims.vocabulary import rows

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


_UNITS = {name: (row[0], Fraction(row[1])) for row in rows("units") for name in row[2:]}
_BOUNDS = {
    ">": "more than,over,above,greater than,超过,多于,大于,高于,多",
    ">=": "at least,no less than,no fewer than,至少,不少于,不低于,以上,or more",
    "<": "less than,fewer than,under,below,少于,小于,低于,不到,不足",
    "<=": "at most,up to,no more than,within,最多,至多,不超过,不高于,以下,以内,之内,内,or less",
    "~": "about,around,roughly,approximately,nearly,almost,大约,约,将近,接近,近,左右",
}
_BOUND_OF = {word: bound for bound, listed in _BOUNDS.items() for word in listed.split(",")}
_AFTER = ("or more", "or less", "以上", "以下", "以内", "之内", "内", "左右", "多")
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9, "b": 10**9}
_NEARLY = Fraction(1, 10)


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_PATTERN = re.compile(
    rf"(?:(?P<before>{_any_of([word for word in _BOUND_OF if word not in _AFTER])}) ?)?"
    r"(?P<sign>(?<![a-z0-9])[-−]|minus |零下|负)?"
    r"(?P<lead>us\$|[$€£¥]|(?:usd|eur|gbp|rmb|cny) ?|百分之|第)?"
    rf"(?:(?P<number>{IN_DIGITS}|{IN_ENGLISH}|{IN_CHINESE})|(?P<half>half an?(?= )|半))"
    r"(?P<more>多|余)?(?P<plus> and a half|个半)?"
    r"(?P<scale>(?:k|bn|(?(lead)[mb]|(?!)))\b)?"
    rf"(?:[ -]?(?P<unit>{_any_of(list(_UNITS))})(?:(?<![a-z])|(?![a-z0-9]))(?P<andhalf>半)?)?"
    rf"(?: ?(?P<after>{_any_of(list(_AFTER))}))?",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"[A-Za-z0-9_]|[-./:@][A-Za-z0-9]*\d|[._@][A-Za-z]")


@dataclass(frozen=True, slots=True)
class Amount:
    """A quantity in the base unit of its dimension."""

    dimension: str
    value: Fraction
    bound: str = "="

    @property
    def key(self) -> str:
        return f"{self.bound}{self.value} {self.dimension}"

    def implies(self, claimed: "Amount") -> bool:
        if self.dimension != claimed.dimension:
            return False
        if claimed.bound == "~":
            return self.bound == "=" and self._is_near(claimed, _NEARLY / 2)
        # A bound is usually a rule, and "within 3 days" is not the rule "within 3 weeks".
        return (
            self.bound == "=" and claimed.bound in (">", ">=", "<") and claimed._admits(self.value)
        )

    def excludes(self, claimed: "Amount") -> bool:
        if self.dimension != claimed.dimension:
            # Equal figures in unlike units disagree, as do durations that no month length joins.
            pair = {self.dimension, claimed.dimension}
            if pair == {"duration", "months"}:
                months, seconds = sorted((self, claimed), key=lambda a: a.dimension != "months")
                days = seconds.value / 86400
                exact = self.bound == claimed.bound == "="
                return exact and not 28 * months.value <= days <= 31 * months.value
            return "count" not in pair and self.value == claimed.value
        if "~" in (self.bound, claimed.bound):
            return {self.bound, claimed.bound} <= {"~", "="} and not self._is_near(claimed, _NEARLY)
        if self.bound == claimed.bound:
            return self.value != claimed.value
        if "=" in (self.bound, claimed.bound):
            exactly, bounded = (self, claimed) if self.bound == "=" else (claimed, self)
            return not bounded._admits(exactly.value)
        return not self._admits(claimed.value) and not claimed._admits(self.value)

    def _is_near(self, other: "Amount", share: Fraction) -> bool:
        return abs(self.value - other.value) <= abs(other.value) * share

    def _admits(self, value: Fraction) -> bool:
        if value == self.value:
            return "=" in self.bound
        return self.bound[0] == (">" if value > self.value else "<")

    def bounded(self, bound: str) -> "Amount":
        return replace(self, bound=bound)


def amount_at(text: str, start: int) -> tuple[Amount, int] | None:
    """The amount that starts here and where it ends, unless it is part of an identifier."""
    match = _PATTERN.match(text, start)
    if not match or (match[0][-1].isascii() and _GOES_ON.match(text, match.end())):
        return None
    written, unit = match["number"] or "", match["unit"] or ""
    lead = (match["lead"] or "").strip().lower().replace("百分之", "%")
    if not (unit or lead) and not written[:1].isascii() and len(written) < 2:
        ends_a_phrase = text[start - 1 : start] in tuple("是为 到成")
        if not ends_a_phrase or text[match.end() : match.end() + 1].isalpha():
            return None
    if (not written and not unit) or re.match(r"0\d", written):
        return None
    if not (unit or lead) and re.fullmatch(r"[1-9]\d?\.[1-9]0", written):
        return None  # version 3.10 is not version 3.1
    dimension, size = _UNITS.get(lead or unit) or _UNITS.get(unit.lower(), ("count", Fraction(1)))
    if unit == "M":
        dimension, size = "count", Fraction(10**6)
    value = number(written) if written else Fraction(1, 2)
    value += Fraction(1, 2) if match["plus"] or match["andhalf"] else 0
    value *= size * _SHORT_SCALES.get((match["scale"] or "").lower(), 1)
    bound = _BOUND_OF.get((match["before"] or match["after"] or "").lower(), "=")
    if dimension == "label" or lead == "第":
        dimension = "label" + unit
    signed = -value if match["sign"] else value
    return Amount(dimension, signed, ">" if match["more"] else bound), match.end()


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?: ?,? (?:of )?(?P<year>[12]\d{3})\b)?"
_FEW = rf"(?:\d{{1,2}}|{HAN}{{1,3}})"
_HAN_YEAR = r"(?P<year>[12]\d{3}|[一二][零〇一二三四五六七八九]{3}) ?年"
_PART = "凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里|早|晚"
_LATE = ("p", "下午", "傍晚", "晚上", "夜里", "晚", "afternoon", "evening", "night")
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<year>[12]\d{3})[-/.](?P<month>[01]?\d)[-/.](?P<day>[0-3]?\d)(?![-./]?[0-9A-Za-z])",
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}",
        rf"{_MONTH}\.? (?:the )?{_DAY}{_YEAR}",
        rf"(?-i:(?=[A-Z])){_MONTH}{_YEAR}",
        rf"(?:{_HAN_YEAR} ?)?(?P<month>{_FEW}) ?月份?(?: ?(?P<day>{_FEW}) ?[日号])?",
        rf"{_HAN_YEAR}度?",
        r"(?P<hour>[01]?\d)(?:[:.](?P<minute>[0-5]\d))? ?(?P<part>[ap])(?:m\b|\.m\.)",
        rf"(?:(?P<part>{_PART}) ?)?(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)(?![:.]?\d)",
        r"(?P<hour>[01]?\d)(?: o'clock)? (?:in the|at) (?P<part>morning|afternoon|evening|night)",
        rf"(?:(?P<part>{_PART}) ?)?(?P<hour>{_FEW}) ?点(?:(?P<half>半)|钟|整"
        rf"|(?P<minute>\d\d|[二三四五]?十{HAN}?|零{HAN})分?|(?!{HAN}))",
    )
]
_CUE = re.compile(rf"[年月点:]|\d[-/.]\d|\d ?[ap]\.?m|\d (?:o'|in |at )|{'|'.join(_MONTHS)}", re.I)


@dataclass(frozen=True, slots=True)
class Moment:
    """The parts of a date or time that were given. `minute` counts from midnight."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    minute: int | None = None

    @property
    def key(self) -> str:
        return f"@{self.year}-{self.month}-{self.day}-{self.minute}"

    def implies(self, claimed: "Moment") -> bool:
        return all(theirs in (None, ours) for ours, theirs in self._beside(claimed))

    def excludes(self, claimed: "Moment") -> bool:
        if self.minute is not None and claimed.minute is not None:
            return self.minute != claimed.minute
        return any(None not in pair and pair[0] != pair[1] for pair in self._beside(claimed))

    def _beside(self, other: "Moment") -> tuple[tuple[int | None, int | None], ...]:
        return (
            (self.year, other.year),
            (self.month, other.month),
            (self.day, other.day),
            (self.minute, other.minute),
        )


def moment_at(text: str, start: int) -> tuple[Moment, int] | None:
    """The date or time that starts here, and where it ends."""
    if not _CUE.search(text, start, start + 12):
        return None
    for pattern in _PATTERNS:
        if match := pattern.match(text, start):
            parts = {name: part.lower() for name, part in match.groupdict().items() if part}
            if match[0] == "一点":  # "a little"
                return None
            return _time(parts) if "hour" in parts else _date(parts), match.end()
    return None


def _date(parts: dict[str, str]) -> Moment:
    year, month, day = (
        int(number(parts[name])) if name in parts else None for name in ("year", "month", "day")
    )
    return Moment(year, _MONTHS.index(parts["name"][:3]) + 1 if "name" in parts else month, day)


def _time(parts: dict[str, str]) -> Moment:
    hour, part = int(number(parts["hour"])), parts.get("part")
    if hour < 12 and (part in _LATE or (part == "中午" and hour < 3)):
        hour += 12
    elif hour == 12 and part in ("a", "凌晨", "晚上", "夜里", "night"):
        hour = 0
    minute = 30 if "half" in parts else int(number(parts.get("minute", "0")))
    return Moment(minute=60 * hour + minute)
