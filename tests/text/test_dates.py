from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinan.text.dates import Period, periods

NOW = datetime(2024, 3, 13, 15, 30, tzinfo=UTC)  # a Wednesday


def named(text, now=NOW):
    """Each period as `first..last` day, or one day; `?` marks a guessed year."""
    written = []
    for period in periods(text, now):
        first, last = period.start.date(), period.end.date() - timedelta(days=1)
        days = f"{first}" if first == last else f"{first}..{last}"
        written.append(days + "?" * period.yearless)
    return " ".join(written)


CASES = {
    "2023-05-08": [
        *("8 May 2023", "May 8th, 2023", "on the 8th of May, 2023.", "2023-05-08T10:00:00Z"),
        *("2023/5/8", "8-May-2023", "May 8,2023", "Monday, 8 May 2023", "the eighth of May 2023"),
        *("May 8 last year", "the day before 9 May 2023", "2023年5月8日", "二〇二三年五月八日"),
        *("去年5月8号", "２０２３年５月８日", "会议在2023-05-08举行", "8 May '23"),
    ],
    "2023-05-08?": ["May 8", "8 May", "五月八号", "5月8日（周一）"],
    "2024-03-13?": ["March 13"],
    "2023-03-14?": ["March 14"],
    "2023-05-01..2023-05-31": ["May 2023", "May, 2023", "2023-05", "2023年5月", "last May"],
    "2023-05-01..2023-05-31?": ["in May", "五月份"],
    "2023-01-01..2023-12-31": ["in 2023", "last year", "a year ago", "2023年", "去年"],
    "2023-06-01..2023-08-31": ["summer 2023", "the summer of 2023", "last summer", "去年夏天"],
    "2022-12-01..2023-02-28": ["winter 2022"],
    "2023-06-01..2023-06-10": ["early June 2023", "the beginning of June 2023", "2023年6月初"],
    "2023-06-11..2023-06-20": ["mid-June 2023", "2023年6月中旬"],
    "2023-06-21..2023-06-30": ["late June 2023", "2023年6月底"],
    "2023-09-01..2023-12-31": ["late 2023", "去年年底", "the end of last year"],
    "2023-05-01..2023-05-07": ["the first week of May 2023", "the week of 3 May 2023"],
    "2023-05-25..2023-05-31": ["the last week of May 2023"],
    "2023-05-06..2023-05-07": ["the first weekend of May 2023"],
    "2024-07-01..2024-09-30": ["Q3 2024", "2024-Q3", "third quarter of 2024", "2024年第三季度"],
    "2023-01-01..2023-06-30": ["H1 2023", "the first half of 2023", "2023年上半年"],
    "2022-05-03..2022-06-08": [
        *("between 3 May and 8 June 2022", "from May 3, 2022 to June 8", "2022年5月3日到6月8日"),
    ],
    "2022-05-03..2022-05-08": ["May 3-8, 2022", "between 3 and 8 May 2022", "2022年5月3日至8日"],
    "2022-05-01..2022-06-30": ["between May and June 2022", "from May to June 2022"],
    "2023-05-01..2023-06-30?": ["between May and June", "from May to June"],
    "2020-01-01..2022-12-31": ["between 2020 and 2022", "from 2020 to 2022", "2020年到2022年"],
    "2024-03-03? 2024-03-09?": ["moved from 3 March to 9 March", "3 March and 9 March"],
    "2024-01-02 2024-02-01": ["01/02/2024"],
    "2024-02-13": ["13/02/2024", "02/13/24"],
    "2024-03-13": ["today", "this morning", "今天", "today, yes today"],
    "2024-03-12": ["Yesterday's run", "昨天", "昨晚"],
    "2024-03-12..2024-03-13": ["last night"],
    "2024-03-11": ["the day before yesterday", "前天", "on Monday", "这周一"],
    "2024-03-14": ["tomorrow", "明天"],
    "2024-03-10": ["3 days ago", "三天前"],
    "2024-03-08": ["last Friday", "Friday last week", "上周五", "上个星期五"],
    "2024-03-15": ["next Friday", "this Friday", "in two days", "两天后"],
    "2024-03-22": ["下周五", "Friday next week"],
    "2024-03-04..2024-03-10": ["last week", "上周", "上周一起吃饭"],
    "2024-03-09..2024-03-10": ["last weekend", "this past weekend", "上周末"],
    "2024-02-26..2024-03-03": ["two weeks ago", "the week before last", "上上周", "两周前"],
    "2024-02-01..2024-02-29": ["last month", "上个月", "一个月前"],
    "2024-04-01..2024-04-30": ["next month", "下个月"],
    "2024-02-05": ["上个月5号"],
    "2024-03-08..2024-03-11": ["a few days ago"],
    "2024-03-06..2024-03-13": ["the past week", "the last 7 days", "最近一周"],
}


@pytest.mark.parametrize(
    ("text", "expected"), [(text, days) for days, texts in CASES.items() for text in texts]
)
def test_a_phrase_names_its_days(text, expected):
    assert named(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("", "It may rain, and we march on", "step 3 may fail", "this may help", "ask May"),
        *("port 2023", "listen on 8080", "v2023.5.8", "1.2.3", "10.0.1.2024", "D-2023-05"),
        *("in 2000 ms", "a batch of 2048 tokens", "$2023", "1/2 cup", "a photo of April"),
        *("the last week of term", "every Monday", "written in Spring Boot", "don't fall"),
        *("31 February 2023", "February 30", "0000-01-01", "2023-13-45", "9999 years ago"),
        *("目前天气不错", "三十万", "每周五", "一周三次", "2月31日", "9" * 5000 + " days ago"),
    ],
)
def test_what_is_no_date(text):
    assert periods(text, NOW) == []


def test_a_period_runs_from_midnight_to_midnight_in_utc():
    morning_in_beijing = datetime(2024, 3, 13, 6, tzinfo=timezone(timedelta(hours=8)))
    assert periods("today", morning_in_beijing) == [
        Period(datetime(2024, 3, 12, tzinfo=UTC), datetime(2024, 3, 13, tzinfo=UTC))
    ]


def test_a_leap_day_with_no_year_is_the_last_one():
    assert named("29 February", NOW.replace(year=2023)) == "2020-02-29?"


def test_last_month_from_the_end_of_a_longer_month():
    assert named("last month", NOW.replace(day=31)) == "2024-02-01..2024-02-29"


def test_at_most_twenty_periods():
    assert len(periods("; ".join(f"{day} May 2023" for day in range(1, 31)), NOW)) == 20


PHRASES = [text for texts in CASES.values() for text in texts]
GLUE = [" ", " to ", " and ", "between ", "late ", "到", "初", "0", "9999", "-", "\ud83d"]
EDGES = [
    datetime.min.replace(tzinfo=timezone(timedelta(hours=8))),
    datetime.max.replace(tzinfo=timezone(timedelta(hours=-8))),
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(PHRASES) | st.sampled_from(GLUE), max_size=6).map("".join),
    st.sampled_from(EDGES) | st.datetimes(),
)
def test_any_text_at_any_time_gives_sound_periods(text, now):
    assert all(period.start < period.end for period in periods(text, now))
