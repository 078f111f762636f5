"""Dates and times of day, to the precision that they were written with."""

import re
from dataclasses import dataclass

from sinan.text.claims.numerals import HAN, number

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
