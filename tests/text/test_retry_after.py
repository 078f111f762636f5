import time
from datetime import UTC, datetime

import pytest

from sinan.text import retry_after


@pytest.fixture
def clock(monkeypatch):
    """Two minutes before the dates below, on a machine that is not on GMT."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        patch.setattr(retry_after, "time", datetime(1994, 11, 6, 8, 47, 37, tzinfo=UTC).timestamp)
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("0.5", 0.5),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 120),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 120),
        ("Sun Nov  6 08:49:37 1994", 120),
        ("Sat, 05 Nov 1994 08:49:37 GMT", 0),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3600),
        pytest.param("9" * 5000, 3600, id="endless"),
        *[(bad, 0) for bad in (None, "", "-5", "nan", "inf", "soon", "Sun, 99 Nov 1994 08:49:37")],
    ],
)
def test_it_is_seconds_or_a_date_and_bounded(clock, header, seconds):
    assert retry_after.seconds_in(header) == seconds
