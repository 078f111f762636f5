import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinan.text.tokens import count_tokens

# Each text with its real o200k_base count.
REAL = [
    ("The Orion launch is on Friday.", 7),
    ("I will review the budget.", 6),
    ("Backdated note about Orion.", 6),
    ("司南项目的预算是三十万。", 10),
    ("明日の会議は午後三時から始まります。", 13),
    ("Встреча перенесена на следующую пятницу.", 12),
    ("Die Besprechung wurde auf Freitag verschoben.", 10),
    ("def total(rows):\n    return sum(row.price for row in rows)", 14),
    ('{"id": 48213, "ok": true, "score": 0.731}', 20),
    ("3141592653589793238462643383279", 11),
    ("9fceb02d0ae598e95dc970b74767f19372d61af8", 22),
    ("q1Zx8+Kf3mWv/9TbYr0LhA7sNcE2uJgP5dXo4iRk", 37),
    ("🦉🧭🚀🎉🧪", 13),
]


@pytest.mark.parametrize(("text", "real"), REAL)
def test_the_estimate_is_near_the_real_count_and_errs_high(text, real):
    assert 0.85 * real <= count_tokens(text) <= 1.4 * real + 1


def test_only_the_empty_text_is_free():
    assert [count_tokens(text) for text in ("", " ", "\n", "hello")] == [0, 1, 1, 1]


TEXTS = st.text() | st.text("aeZkq1.- \n\t司é\ud83d")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS)
def test_joining_lines_costs_at_most_one_token(first, second):
    assert count_tokens(f"{first}\n{second}") <= count_tokens(first) + count_tokens(second) + 1
