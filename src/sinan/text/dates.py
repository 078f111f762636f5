"""The periods that a text names, in English or Chinese."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import islice

from sinan.text import date_phrases
from sinan.text.date_phrases import Rule
from sinan.text.days import Days

MAX_PERIODS = 20
_MAX_PHRASES = 200  # bounds the work on a text that repeats one date
_CONTEXT = 48

_FULL_WIDTH = re.compile("[－-９Ａ-Ｚａ-ｚ～]")
_WORDS_ONLY = re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower())
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_CUE_WORDS = frozenset(word.encode() for word in date_phrases.CUE_WORDS)
_CUE_CHARACTER = re.compile(f"[{date_phrases.CUE_CHARACTERS}]")
_THROUGH = re.compile(r" ?(?:to|through|thru|until|till|[-–—~到至]) ?(?:the )?")
_BETWEEN = re.compile(r"between (?:the )?$")
_MOVED = re.compile(
    r"\b(?:mov|push|postpon|reschedul|chang|slip|shift|delay|brought)[^.;]*$|[改推延提调挪]"
)


@dataclass(frozen=True)
class Period:
    """Whole days in UTC; `end` is exclusive. If `yearless`, the text left the year to a guess."""

    start: datetime
    end: datetime
    yearless: bool = False


@dataclass(frozen=True)
class _Phrase:
    rule: Rule
    match: re.Match[str]

    def read(self, today: date) -> list[Days]:
        text, (start, end) = self.match.string, self.match.span()
        before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
        try:
            readings = self.rule.read(self.match.groupdict(""), today)
            return [date_phrases.qualify(days, before, after) for days in readings]
        except (ValueError, OverflowError):  # no such day, or one beyond the calendar
            return []


def periods(text: str, now: datetime) -> list[Period]:
    """The distinct periods named, in order, at most `MAX_PERIODS`. Never raises.

    Days are UTC days, weeks start on Monday, and seasons are northern. A naive `now` is in UTC.
    A date with no year is the latest one that does not start after `now`.
    """
    if not text.isascii():
        text = _FULL_WIDTH.sub(lambda wide: chr(ord(wide[0]) - 0xFEE0), text)
    if not _has_cue(text):
        return []
    phrases = list(islice(_phrases(" ".join(text.lower().split())), _MAX_PHRASES))
    distinct = dict.fromkeys(_read(phrases, _today(now)))
    return [
        Period(_midnight(days.start), _midnight(days.end), days.yearless)
        for days in islice(distinct, MAX_PERIODS)
    ]


def _has_cue(text: str) -> bool:
    raw = text.encode("ascii", "replace")
    return (
        not _CUE_WORDS.isdisjoint(raw.translate(_WORDS_ONLY).split())
        or b"0000" in (shape := raw.translate(_DIGITS_AS_ZERO))
        or b"0/0" in shape
        or (not text.isascii() and _CUE_CHARACTER.search(text) is not None)
    )


def _today(now: datetime) -> date:
    try:
        return (now.astimezone(UTC) if now.utcoffset() else now).date()
    except OverflowError:
        return now.date()


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


@cache
def _scanner() -> tuple[re.Pattern[str], list[tuple[Rule, re.Pattern[str]]]]:
    """One pattern that tells which rule matches first, and each rule's own, for its groups."""
    rules = date_phrases.ENGLISH + date_phrases.CHINESE

    def either(some: list[Rule]) -> str:
        return "|".join(re.sub(r"\(\?P<\w+>", "(?:", rule.pattern) + "()" for rule in some)

    scanner = (
        rf"(?<![a-z0-9_])(?=[a-z0-9])(?:{either(date_phrases.ENGLISH)})"
        rf"|(?=[0-9〇\u4e00-\u9fff])(?:{either(date_phrases.CHINESE)})"
    )
    return re.compile(scanner, re.ASCII), [(r, re.compile(r.pattern, re.ASCII)) for r in rules]


def _phrases(text: str) -> Iterator[_Phrase]:
    scanner, rules = _scanner()
    for found in scanner.finditer(text):
        rule, pattern = rules[(found.lastindex or 1) - 1]
        if match := pattern.match(text, found.start()):
            yield _Phrase(rule, match)


def _read(phrases: list[_Phrase], today: date) -> Iterator[Days]:
    index = 0
    while index < len(phrases):
        pair = phrases[index : index + 2]
        if len(pair) == 2 and _is_range(*pair) and (whole := _range(pair[0], pair[1], today)):
            yield whole
            index += 2
        else:
            yield from pair[0].read(today)
            index += 1


def _is_range(first: _Phrase, last: _Phrase) -> bool:
    text = first.match.string
    before = text[max(0, first.match.start() - _CONTEXT) : first.match.start()]
    gap = text[first.match.end() : last.match.start()]
    if gap in (" and ", " and the "):
        return _BETWEEN.search(before) is not None
    # "Moved from 3 May to 9 May" names two days, not the days between.
    return _THROUGH.fullmatch(gap) is not None and not _MOVED.search(before)


def _range(first: _Phrase, last: _Phrase, today: date) -> Days | None:
    """The days from one phrase through the other. An end with no year takes the other's."""
    starts, ends = first.read(today), last.read(today)
    if len(starts) != 1 or len(ends) != 1:
        return None
    try:
        if ends[0].yearless:
            ends = last.read(starts[0].start + timedelta(days=364))
        elif starts[0].yearless:
            starts = first.read(ends[0].end - timedelta(days=1))
        elif first.rule is last.rule and ends[0].start < starts[0].start:
            starts = first.read(ends[0].start)  # "Monday to Friday", said on a Wednesday
    except OverflowError:
        return None
    if not starts or not ends or ends[0].end <= starts[0].start:
        return None
    return Days(starts[0].start, ends[0].end, starts[0].yearless and ends[0].yearless)
