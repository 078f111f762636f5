"""How well the time at which a record was written suits a query."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sinan.repository.models import Mask
from sinan.search.bm25 import Scores
from sinan.store.columns import microseconds
from sinan.text.dates import Period

_DAY = 86_400_000_000
_YEAR_DAYS = 365.2425
# Things are announced a little before they happen, and reported for a while after.
_DAYS_BEFORE = 2
_DAYS_AFTER = 10
_JUST_OUTSIDE = 0.7
_OTHER_YEAR = 0.8


def during(periods: Sequence[Period], at: NDArray[np.int64]) -> Mask:
    inside = np.zeros(len(at), np.bool_)
    for period in periods:
        inside |= (at >= microseconds(period.start)) & (at < microseconds(period.end))
    return inside


def nearness(periods: Sequence[Period], at: NDArray[np.int64]) -> Scores:
    """1 within a period, falling to 0 on either side. One with no year recurs every year."""
    near = np.zeros(len(at))
    for period in periods:
        length = (period.end - period.start).days
        days = (at - microseconds(period.start)) / _DAY
        weight: Scores | float = 1.0
        if period.yearless:
            years = np.floor((days + _DAYS_BEFORE) / _YEAR_DAYS)
            days -= np.round(years * _YEAR_DAYS)
            weight = np.where(years == 0, 1.0, _OTHER_YEAR)
        fading = np.minimum(1 + days / _DAYS_BEFORE, 1 - (days - length) / _DAYS_AFTER)
        fit = np.where((days >= 0) & (days < length), 1.0, _JUST_OUTSIDE * fading)
        near = np.maximum(near, weight * fit)
    return near


def recency(at: NDArray[np.int64]) -> Scores:
    """From 0 for the oldest of these times to 1 for the newest."""
    age: Scores = (at - at.min()).astype(np.float64)
    return age / max(float(age.max()), _DAY)
