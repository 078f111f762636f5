"""Arithmetic on ranges of whole days. An impossible date raises ValueError or OverflowError."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

_DAYS_IN = {"day": 1, "night": 1, "week": 7, "weekend": 7, "fortnight": 14}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


class Days(NamedTuple):
    start: date
    end: date  # exclusive
    yearless: bool = False


def days_from(start: date, count: int = 1) -> Days:
    return Days(start, start + timedelta(days=count))


def months_from(year: int, month: int, count: int = 1) -> Days:
    start = date(year, month, 1)
    return Days(start, shift(start, "month", count))


def shift(day: date, unit: str, count: int) -> date:
    """Moves a day by `count` units. A month after 31 January is the last day of February."""
    if unit in _DAYS_IN:
        return day + timedelta(days=count * _DAYS_IN[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS_IN[unit], 12)
    moved = date(year, month + 1, 1) + timedelta(days=day.day - 1)
    return moved if moved.day == day.day else moved - timedelta(days=moved.day)


def around(day: date, unit: str) -> Days:
    """The calendar unit that holds a day. For `weekend`, the one that ends the day's week."""
    if unit in _MONTHS_IN:
        length = _MONTHS_IN[unit]
        return months_from(day.year, day.month - (day.month - 1) % length, length)
    if unit == "day":
        return days_from(day)
    if unit == "night":  # it runs past midnight
        return days_from(day, 2)
    monday = day - timedelta(days=day.weekday())
    return days_from(monday + timedelta(days=5), 2) if unit == "weekend" else days_from(monday, 7)


def weekday_from(day: date, weekday: int, direction: int) -> date:
    """The nearest such weekday (Monday is 0) strictly before (-1) or after (1) a day."""
    return day + timedelta(days=direction * ((direction * (weekday - day.weekday()) - 1) % 7 + 1))


def latest(in_year: Callable[[int], Days], today: date) -> Days:
    """The last occurrence of something yearly that starts no later than today."""
    for year in range(today.year, today.year - 9, -1):  # leap days can be eight years apart
        try:
            days = in_year(year)
        except ValueError:
            continue
        if days.start <= today:
            return days._replace(yearless=True)
    raise ValueError("no such day")


def share(days: Days, index: int, parts: int) -> Days:
    """One of a range's equal parts, in whole months if they divide. The last takes the rest."""
    length = (days.end - days.start).days
    months = round(length / 30.4)
    if months >= parts and months % parts == 0:
        unit, step = "month", months // parts
    else:
        unit, step = "day", 30 // parts if months == 1 else length // parts
    if not step:
        return days
    end = days.end if index == parts - 1 else shift(days.start, unit, step * (index + 1))
    return Days(shift(days.start, unit, step * index), end, days.yearless)
