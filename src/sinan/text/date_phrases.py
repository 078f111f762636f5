"""How English and Chinese write dates: a pattern for each phrase, and the days that it means.

Patterns see lower-case text with single spaces. At one position the earliest rule wins.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from sinan.text.days import (
    Days,
    around,
    days_from,
    latest,
    months_from,
    share,
    shift,
    weekday_from,
)

Groups = dict[str, str]


class Rule(NamedTuple):
    pattern: str
    read: Callable[[Groups, date], list[Days]]


def _numbered(words: str, start: int = 1) -> dict[str, int]:
    return {
        word: number
        for number, spellings in enumerate(words.split(), start)
        for word in spellings.split("/")
    }


def _any(words: dict[str, int] | dict[str, str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_MONTHS = _numbered(
    "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug "
    "september/sept/sep october/oct november/nov december/dec"
)
_WEEKDAYS = _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
_ZH_WEEKDAYS = _numbered("一/1 二/2 三/3 四/4 五/5 六/6 日/天/7", 0)
_SEASONS = _numbered("spring/春 summer/夏 autumn/fall/秋 winter/冬")
_COUNTS = _numbered(
    "one/a/an two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
) | {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
_ORDINALS = _numbered(
    "first/1st second/2nd third/3rd fourth/4th fifth sixth seventh eighth ninth tenth eleventh "
    "twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
) | {"thirtieth": 30}
_NUMBERS = _COUNTS | _ORDINALS | _MONTHS
_ZH_DIGITS = str.maketrans("〇零一二两三四五六七八九", "001223456789")
_VAGUE = {"couple": (2, 3), "few": (2, 5), "several": (3, 7), "几": (2, 7)}
_STEPS = _numbered(
    "上上/前 last/previous/past/上/去 this/current/这/本/今 next/coming/下/明 下下/后", -2
) | {"this past": -1, "this coming": 1}
_NEAR_DAYS = _numbered(
    "大前 前 yesterday/昨 today/tonight/今 tomorrow/明 后 大后",
    -3,
) | {"day before yesterday": -2, "day after tomorrow": 2}
_ZH_UNITS = {"天": "day", "日": "day", "周末": "weekend", "月": "month", "年": "year"}
_ZH_UNITS |= {"周": "week", "星期": "week", "礼拜": "week", "季度": "quarter"}
_UNITS = "weekend|day|night|week|fortnight|month|quarter|year"

# A text with none of these, no four digits in a row and no "1/2" matches no rule.
CUE_WORDS = frozenset(
    word
    for word in (
        *_MONTHS,
        *_WEEKDAYS,
        *_SEASONS,
        *_UNITS.split("|"),
        *(unit + "s" for unit in _UNITS.split("|")),
        *("today", "tonight", "yesterday", "tomorrow", "morning", "afternoon", "evening", "q"),
    )
    if word.isascii()
)
CUE_CHARACTERS = "年月日天周期拜季晚早夜"


def _number(word: str) -> int:
    """The value of `8`, `8th`, `twenty-first`, `may`, `二十三` or `二〇二三`."""
    if word[0].isalpha() and word.isascii():
        return sum(_NUMBERS[part] for part in re.split("[ -]", word))
    tens, ten, ones = word.rstrip("stndrh").translate(_ZH_DIGITS).partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(tens)


def _in_year(groups: Groups, today: date, in_year: Callable[[int], Days]) -> list[Days]:
    if not (written := groups.get("year", "").removesuffix(" year")):
        return [latest(in_year, today)]
    if written in _STEPS:
        return [in_year(today.year + _STEPS[written])]
    year = _number(written.lstrip("'’"))
    if len(written.lstrip("'’")) == 2:
        year += (today.year + 20 - year) // 100 * 100  # the latest at most 20 years ahead
    return [in_year(year)]


def _date(groups: Groups, today: date) -> list[Days]:
    month, day = _number(groups["month"]), _number(groups["day"])
    count = _number(groups.get("until") or groups["day"]) - day + 1
    if count < 1:
        return []

    def in_year(year: int) -> Days:
        return Days(date(year, month, day), days_from(date(year, month, day + count - 1)).end)

    return _in_year(groups, today, in_year)


def _either_order(groups: Groups, today: date) -> list[Days]:
    readings = []
    for month, day in ((groups["a"], groups["b"]), (groups["b"], groups["a"])):
        with suppress(ValueError):
            readings += _date(groups | {"month": month, "day": day}, today)
    return readings


def _months(groups: Groups, today: date) -> list[Days]:
    """A month or several, a season, quarter or half year."""
    if season := groups.get("season"):
        first, count = _SEASONS[season] * 3, 3
    elif quarter := groups.get("quarter"):
        first, count = _number(quarter) * 3 - 2, 3
    elif half := groups.get("half"):
        first, count = (1 if half in "1上" else 7), 6
    else:
        first = _number(groups["month"])
        count = (_number(groups.get("until") or groups["month"]) - first) % 12 + 1

    def in_year(year: int) -> Days:
        return months_from(year, first, count)

    if not groups.get("step") or groups.get("year"):
        return _in_year(groups, today, in_year)
    recent = latest(in_year, today)
    running = today < recent.end
    step = _STEPS[groups["step"]]
    year = recent.start.year
    if step == 0:
        return [in_year(year if running else today.year)]
    return [in_year(year + 1 if step > 0 else year - running)]


def _years(groups: Groups, today: date) -> list[Days]:
    first = _in_year(groups, today, lambda year: months_from(year, 1, 12))[0]
    last = months_from(int(groups["until"]), 1, 12) if groups.get("until") else first
    return [Days(first.start, last.end)] if first.start < last.end else []


def _near_day(groups: Groups, today: date) -> list[Days]:
    return [days_from(shift(today, "day", _NEAR_DAYS.get(groups.get("near", ""), 0)))]


def _stepped(groups: Groups, today: date) -> list[Days]:
    unit = _ZH_UNITS.get(groups["unit"], groups["unit"])
    step = _STEPS.get(groups["step"], 0) * (2 if groups.get("twice") else 1)
    days = around(shift(today, unit, step), unit)
    if groups.get("day"):
        return [days_from(days.start.replace(day=_number(groups["day"])))]
    return [days]


def _weekday(groups: Groups, today: date) -> list[Days]:
    weekday = (_WEEKDAYS | _ZH_WEEKDAYS)[groups["weekday"]]
    if step := groups.get("week"):
        monday = around(shift(today, "week", _STEPS[step]), "week").start
        return [days_from(shift(monday, "day", weekday))]
    if step := groups.get("step"):
        return [days_from(weekday_from(today, weekday, _STEPS[step]))]
    return [days_from(weekday_from(shift(today, "day", 1), weekday, -1))]


def _amount(groups: Groups) -> tuple[str, int, int]:
    """The unit, and the fewest and most of it that the words could mean."""
    unit, count = _ZH_UNITS.get(groups["unit"], groups["unit"]), groups["count"] or "1"
    if count == "半":
        return {"year": ("month", 6, 6), "month": ("day", 14, 16)}.get(unit, (unit, 0, 0))
    for word, (fewest, most) in _VAGUE.items():
        if word in count:
            return unit, fewest, most
    return unit, _number(count), _number(count)


def _away(groups: Groups, today: date) -> list[Days]:
    unit, fewest, most = _amount(groups)
    sign = -1 if groups.get("ago") else 1
    ends = sorted(around(shift(today, unit, sign * count), unit) for count in (fewest, most))
    return [Days(ends[0].start, ends[1].end)]


def _rolling(groups: Groups, today: date) -> list[Days]:
    unit, _, most = _amount(groups)
    if groups.get("ahead"):
        return [Days(today, days_from(shift(today, unit, most)).end)]
    return [Days(shift(today, unit, -most), days_from(today).end)]


_MONTH = rf"(?P<month>{_any(_MONTHS)})\b"
_WEEKDAY = rf"(?P<weekday>{_any(_WEEKDAYS)})\b"
_SEASON = r"(?P<season>spring|summer|autumn|fall|winter)\b"
_UNIT = rf"(?P<unit>{_UNITS})"
_STEP = r"(?P<step>this past|this coming|last|previous|this|current|next|coming)"
_COUNT = (
    rf"(?P<count>\d{{1,4}}|(?:a )?(?:couple(?: of)?|few)|several"
    rf"|(?:twenty|thirty|forty)[ -](?:{_any(_COUNTS)})|{_any(_COUNTS)})"
)
# A number is no date if more digits or a unit follow it.
_WHOLE = (
    r"(?![\w%]|[.,:]\d| (?:ms|[kmg]b|[ap]m|px|percent|dollars|euros|usd|people|(?:second|minute"
    r"|hour|day|week|month|year|byte|token|row|line|time|user|request|word|item|step|mile)s)\b)"
)
_ALONE = r"(?<![$#@=])(?<!\d[.,:/])(?<![a-z]-)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SPELLED = rf"(?:(?:twenty|thirty)[ -])?(?:{_any(_ORDINALS)})"
_UNTIL = rf"(?: ?(?:[-–—]|to|through) ?(?P<until>{_DAY})(?! (?:{_any(_MONTHS)})\b))?"
_YYYY = r"(?:1[5-9]|2[01])\d\d"
_RECENT = r"(?:19|20)\d\d"
_YEAR = rf"\.?(?:,? (?:of |in )?|[,/-])(?P<year>{_YYYY}|['’]\d\d|(?:last|this|next) year){_WHOLE}"
_NOT_VERB = (
    r"(?!(?:may|march|mar) (?:be|have|not|also|need|want|well|still|take|come|get|help|cause|seem"
    r"|go|fail|work|vary|never|or may|on|forward|through the)\b)"
)


def _after(words: str) -> str:
    return "(?:" + "|".join(rf"(?<=\b{word}[ -])" for word in words.split()) + ")"


_AFTER_PART = _after("early mid late of")
_AFTER_TIME_WORD = _after(
    "in during since until till before after by from between around throughout early mid late of"
)

ENGLISH = [
    Rule(rf"{_ALONE}(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d|\.\d)", _date),
    Rule(rf"{_ALONE}(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>{_YYYY})\b(?!\.\d)", _either_order),
    Rule(rf"{_ALONE}(?P<a>\d\d?)/(?P<b>\d\d?)/(?P<year>\d\d)\b(?!/)", _either_order),
    Rule(rf"{_after('on due')}(?P<a>\d\d?)/(?P<b>\d\d?)\b(?!/| of\b)", _either_order),
    Rule(rf"{_ALONE}(?P<year>{_RECENT})[-/](?P<month>0[1-9]|1[0-2])\b(?![-/.]\d)", _months),
    Rule(rf"{_ALONE}(?P<month>0[1-9]|1[0-2])/(?P<year>{_RECENT})\b", _months),
    Rule(
        rf"between (?:the )?(?P<day>{_DAY}) and (?:the )?(?P<until>{_DAY}) (?:of )?{_MONTH}"
        rf"(?:{_YEAR})?",
        _date,
    ),
    Rule(
        rf"between {_MONTH} (?P<day>{_DAY}) and (?P<until>{_DAY})\b(?! (?:{_any(_MONTHS)})\b)"
        rf"(?:{_YEAR})?",
        _date,
    ),
    Rule(
        rf"(?:{_WEEKDAY},? (?:the )?)?{_ALONE}(?P<day>{_DAY}|{_SPELLED}(?= of))"
        rf"(?: ?(?:[-–—]|to) ?(?P<until>{_DAY}))?(?: of | |-){_NOT_VERB}{_MONTH}(?:{_YEAR})?",
        _date,
    ),
    Rule(
        rf"(?:{_WEEKDAY},? )?{_MONTH}\.? (?:the )?(?P<day>{_DAY}|(?<=the ){_SPELLED})"
        rf"{_UNTIL}(?:{_YEAR}|{_WHOLE})",
        _date,
    ),
    Rule(rf"(?:{_MONTH}|{_SEASON}){_YEAR}", _months),
    Rule(rf"(?:q(?P<quarter>[1-4])|h(?P<half>[12])){_YEAR}", _months),
    Rule(rf"(?P<year>{_RECENT})[ -]?(?:q(?P<quarter>[1-4])|h(?P<half>[12]))\b", _months),
    Rule(rf"(?P<quarter>first|second|third|fourth|1st|2nd|3rd|4th) quarter{_YEAR}", _months),
    Rule(rf"{_after('in during for since by until of')}q(?P<quarter>[1-4])\b", _months),
    Rule(rf"{_STEP} {_NOT_VERB}(?:(?<!this )|(?!may\b)){_MONTH}(?!\.? \d)", _months),
    Rule(rf"{_STEP} {_SEASON}(?! of\b| \d| boot\b)", _months),
    Rule(
        rf"(?:between|from) {_MONTH} (?:and|to|through|until) (?P<until>{_any(_MONTHS)})\b"
        rf"(?!\.?,? (?:of )?(?:\d|(?:last|this|next) year))",
        _months,
    ),
    # Jan, April, May and June are people too, so "of", "by" and "from" are not enough for them.
    Rule(
        rf"(?:{_after('in during since until till throughout early mid late between')}"
        rf"|(?<=end of )|(?<=start of )|(?<=beginning of )|(?<=middle of )|(?<=week of )"
        rf"|(?<=weekend of )|(?<=half of )|(?<=month of )|(?<=day of )){_MONTH}(?!['’])",
        _months,
    ),
    Rule(
        rf"(?:{_AFTER_TIME_WORD}(?=march|august)|(?=january|february|july|september|october"
        rf"|november|december)|(?=[a-z]+ (?:to|through|until) (?:{_any(_MONTHS)})\b)){_MONTH}",
        _months,
    ),
    Rule(rf"(?:{_after('in during over')}(?:the )?|{_AFTER_PART}){_SEASON}(?! boot| of )", _months),
    Rule(
        rf"(?:between (?=\d+ and)|from (?=\d+ to)|(?<=in )|(?<=during ))(?P<year>{_RECENT})"
        rf"(?: and | to | ?[-–] ?)(?P<until>{_RECENT}){_WHOLE}",
        _years,
    ),
    Rule(rf"(?:{_AFTER_TIME_WORD}|(?<=year ))(?P<year>{_RECENT}){_WHOLE}(?![-/]\d| to \d)", _years),
    Rule(
        r"(?P<near>day before yesterday|day after tomorrow|yesterday|today|tonight|tomorrow)\b",
        _near_day,
    ),
    Rule(r"this (?:morning|afternoon|evening)\b", _near_day),
    Rule(rf"{_WEEKDAY},? (?:of )?(?P<week>last|this|next) week\b", _weekday),
    Rule(rf"(?P<week>last|this|next) week,? (?:on )?{_WEEKDAY}", _weekday),
    Rule(rf"(?:(?P<step>this past|this coming|last|next)|(?P<week>this)) {_WEEKDAY}", _weekday),
    Rule(rf"(?<!every )(?<!each ){_WEEKDAY}", _weekday),
    Rule(rf"{_ALONE}{_COUNT} {_UNIT}s? (?:(?P<ago>ago|back)|from (?:now|today))\b", _away),
    Rule(rf"in {_COUNT} {_UNIT}s?\b(?! ago| back| of\b)", _away),
    Rule(rf"(?:last|past|previous|(?P<ahead>next|coming)) {_COUNT} {_UNIT}s\b(?! of\b)", _rolling),
    Rule(
        r"the (?:past|(?:(?<=in the )|(?<=over the )|(?<=for the ))last)(?P<count>) "
        r"(?P<unit>day|week|fortnight|month|quarter|year)\b(?! of\b)",
        _rolling,
    ),
    Rule(
        rf"{_UNIT} (?P<twice>before|after) (?P<step>last|next)\b(?! [a-z]*(?:day|week))", _stepped
    ),
    Rule(r"(?<!the )(?P<step>last) (?P<unit>night)\b", _stepped),
    Rule(
        rf"{_STEP} (?P<unit>weekend|week|month|quarter|year)\b(?! of\b| in (?:{_any(_MONTHS)})\b)",
        _stepped,
    ),
]

_HAN_NUMBER = "〇零一二两三四五六七八九十"
_ZH_ALONE = rf"(?<![\d.{_HAN_NUMBER}百千万第])"
_ZH_SMALL = r"\d\d?|[二三]?十[一二三四五六七八九]?|[一二三四五六七八九]"
_ZH_YEAR = (
    r"(?P<year>\d{4}|[一二][〇零一九][〇零一二三四五六七八九]{2}|[前去今明后]"
    r"|\d\d(?= ?年 ?\d)) ?年 ?"
)
_ZH_MONTH = rf"(?P<month>{_ZH_SMALL}) ?月份?"
_ZH_STEP = r"(?<![以马晚早加线网楼])(?<!一下)(?:上上|下下|[上这本下])"
_ZH_WEEK = "(?:周|星期|礼拜)"
_ZH_COUNT = (
    r"(?P<count>\d{1,4}|[二三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九几半])"
)
_ZH_AMOUNT = rf"{_ZH_COUNT} ?个?多?(?P<unit>天|周|星期|礼拜|(?<=[个多半])月|季度|年)"
# With no spaces, 目前天气 holds 前天 and 过去年份 holds 去年.
_ZH_NOT_JOINED = (
    r"(?!(?<=[目之以提当从眼])前|(?<=[然之以最随今])后|(?<=如)今|(?<=[过失])去|(?<=[聪发文])明)"
)

CHINESE = [
    Rule(
        rf"{_ZH_ALONE}(?:{_ZH_YEAR})?{_ZH_MONTH} ?(?P<day>{_ZH_SMALL})"
        rf"(?: ?[日号]? ?[-~到至] ?(?P<until>{_ZH_SMALL}))? ?[日号]"
        rf"(?:[ (（]?{_ZH_WEEK}[一二三四五六日天][)）]?)?",
        _date,
    ),
    Rule(
        rf"{_ZH_ALONE}(?:{_ZH_YEAR}的?)?(?:{_ZH_MONTH}(?![饼亮])|第?(?P<quarter>[1-4一二三四])季度"
        rf"|(?P<half>[上下])半年)",
        _months,
    ),
    Rule(rf"{_ZH_ALONE}{_ZH_YEAR}的?(?:(?P<season>[春夏秋冬])[天季]|q(?P<quarter>[1-4]))", _months),
    Rule(
        rf"{_ZH_ALONE}(?P<year>{_RECENT}) ?年? ?[-~到至] ?(?P<until>{_RECENT}) ?年(?! ?\d)", _years
    ),
    Rule(rf"{_ZH_ALONE}{_ZH_NOT_JOINED}(?=[12一二前去今明后]){_ZH_YEAR}(?![轻龄级纪])", _years),
    Rule(rf"{_ZH_NOT_JOINED}(?P<near>大?[前后](?=天)|[昨今明])(?:天(?!天)|日|晚|早|夜)", _near_day),
    Rule(
        rf"(?<!每)(?<!每个)(?:(?P<week>{_ZH_STEP})个?|{_ZH_ALONE}){_ZH_WEEK}"
        rf"(?P<weekday>[一二三四五六日天1-7])(?![\d次个共起直定般些样气])",
        _weekday,
    ),
    Rule(
        rf"(?P<step>{_ZH_STEP})个?(?P<unit>月) ?(?P<day>{_ZH_SMALL}) ?[日号]",
        _stepped,
    ),
    Rule(
        rf"(?P<step>{_ZH_STEP})个?(?P<unit>周末|周(?![期围边年到])|星期|礼拜|月(?![饼亮球])|季度)",
        _stepped,
    ),
    Rule(rf"(?:最近|过去|[近这前]|(?P<ahead>未来|接下来|今后))的? ?{_ZH_AMOUNT}", _rolling),
    Rule(rf"{_ZH_ALONE}{_ZH_AMOUNT}多?[之以]?(?:(?P<ago>前)|后)", _away),
]

_THIRDS = _numbered(
    "early/beginning/start/初/上旬 mid/middle/中旬 late/end/底/末/下旬",
    0,
)
_THIRD_BEFORE = re.compile(r"\b(?:(early|mid|late)(?: in)?[ -]|(beginning|start|middle|end) of )$")
_THIRD_AFTER = re.compile(r"[年月]?(初(?![中一二三次步])|底(?![层下部])|末|[上中下]旬)")
_PART_BEFORE = re.compile(
    r"\b(first|second|third|fourth|1st|2nd|3rd|4th|last|final) (half|weekend|week|day) (?:of|in) $"
)
_WEEK_OF = re.compile(r"\b(week|weekend) of (?:the )?$")
_OFFSET_BEFORE = re.compile(rf"\b(?:the|{_COUNT}) {_UNIT}s? (?P<side>before|after) (?:the )?$")


def qualify(days: Days, before: str, after: str) -> Days:
    """Applies the words around a phrase: `late` June, `two days before` 8 May, 五月`初`."""
    if (days.end - days.start).days >= 7:
        if found := _THIRD_BEFORE.search(before) or _THIRD_AFTER.match(after):
            return share(days, _THIRDS[found[found.lastindex or 1]], 3)
        if found := _PART_BEFORE.search(before):
            return _part(days, _ORDINALS.get(found[1], 0), found[2])
    elif found := _WEEK_OF.search(before):
        return around(days.start, found[1])._replace(yearless=days.yearless)
    elif found := _OFFSET_BEFORE.search(before):
        groups = found.groupdict("") | {"ago": "ago" if found["side"] == "before" else ""}
        return _away(groups, days.start)[0]._replace(yearless=days.yearless)
    return days


def _part(days: Days, ordinal: int, unit: str) -> Days:
    """The nth such part of a period; the last if `ordinal` is 0."""
    if unit == "half":
        return share(days, 0 if ordinal == 1 else 1, 2)
    length = {"day": 1, "weekend": 2, "week": 7}[unit]
    if unit != "weekend":
        start = shift(days.start, unit, ordinal - 1) if ordinal else shift(days.end, unit, -1)
    elif ordinal:
        start = shift(weekday_from(shift(days.start, "day", -1), 5, 1), "week", ordinal - 1)
    else:
        start = weekday_from(days.end, 5, -1)
    return days_from(start, length)._replace(yearless=days.yearless)
