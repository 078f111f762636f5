import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinan.text.similarity import gist_of, similarity


def alike(cue, text):
    return similarity(gist_of(cue), gist_of(text))


@given(st.text(max_size=40), st.text(max_size=40))
def test_similarity_lies_between_zero_and_one(cue, text):
    assert 0 <= alike(cue, text) <= 1


@pytest.mark.parametrize(
    ("text", "near", "far", "unrelated"),
    [
        ("The deploy plan uses Helm", "deploy plans", "the pension plan", "the weather"),
        ("系统会先核对用户身份", "核对身份", "用户喜欢的颜色", "今天的天气"),
    ],
)
def test_more_shared_words_are_more_alike(text, near, far, unrelated):
    assert alike(text, text) == 1 > alike(near, text) > alike(far, text) > 0
    assert alike(unrelated, text) == 0
