import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinan.text.excerpts import excerpt, joined
from sinan.text.passages import passages
from sinan.text.tokens import count_tokens

PARAGRAPH = "The committee met and talked about the weather for most of the afternoon. " * 4
CODE = "```python\nfor ferry in harbour:\n\n    ferry.depart(at=noon)\n```"
PIECES = [
    "word ",
    "句子。",
    "\n",
    "\r\n\r\n",
    "# ",
    "- ",
    "```",
    "> ",
    "é",
    "🙂",
    "x" * 300,
    "あ" * 2000,
    PARAGRAPH,
]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_they_are_the_whole_text_and_none_is_long(text):
    found = passages(text)
    assert "".join(found) == text
    assert max(map(len, found)) < 650


def test_a_text_is_cut_between_its_blocks_and_a_heading_stays_with_what_follows():
    blocks = [PARAGRAPH, f"## Ferries\n\n{PARAGRAPH}", f"{CODE}\n\n{PARAGRAPH}"]
    assert [each.strip() for each in passages("\n\n".join(blocks))] == [b.strip() for b in blocks]


def test_a_chinese_passage_has_fewer_characters_and_ends_with_a_sentence():
    found = passages("委员会开了会，整个下午都在谈论天气。" * 60)
    assert all(len(each) <= 180 and each.endswith("。") for each in found)


def test_a_mark_stands_for_whatever_is_left_out():
    parts = ["a ", "b ", "c ", "d ", "e"]
    assert joined(parts, {1, 2, 4}) == "… b c … e"
    assert joined(parts, range(5)) == "a b c d e"


@pytest.mark.parametrize("tokens", [30, 100, 400])
def test_an_excerpt_holds_the_match_within_its_size(tokens):
    found = excerpt(f"{PARAGRAPH * 9}The code is 7731. {PARAGRAPH * 9}", {"code"}, tokens)
    assert "7731" in found
    assert count_tokens(found) <= tokens
