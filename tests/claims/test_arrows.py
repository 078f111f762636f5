import pytest

from sinan.claims import is_arrow


@pytest.mark.parametrize(
    "summary", ["billing port -> 8080", "端口 → 8080", "a => b", "debug -> no", "**port** -> 80"]
)
def test_a_subject_and_a_value_make_an_arrow(summary):
    assert is_arrow(summary)


@pytest.mark.parametrize("summary", ["", "The port is 80", "-> 80", "port ->", "Use `a -> b` here"])
def test_prose_or_half_an_arrow_is_none(summary):
    assert not is_arrow(summary)
