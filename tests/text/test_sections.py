import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinan.text import sections
from sinan.text.sections import MAX_SECTION_LENGTH, sections_of


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        ("tea", [None]),
        ("first\n# A\na\n### B\nb\n## C\nc\n# D\nd", [None, "A", "A > B", "A > C", "D"]),
        ("\n# A\n\n## B\nb\n## C", ["A > B", "A > C"]),
        ("A\n===\na\n\nB\nb\n---\nb", ["A", "A > B b"]),
        ("# A\n```sh\n# no\n```\n\n    # no\n\n> # no\n\n- a\n  # no\n#no", ["A"]),
        ("---\ntitle: no\n# no\n---\n# A\na", [None, "A"]),
        ("# **A** `b` [c](d) &amp; <a id=e></a> #\na", ["A b c &"]),
        ("[Page 1]\n# a\n\n[Page 3]\nb", ["Page 1", "Page 3"]),
        ("a\u2028b\x0cc\n# A\na", [None, "A"]),
    ],
)
def test_sections_start_at_headings(text, headings):
    found = sections_of("notes.md", text)

    assert [each.heading for each in found] == headings
    assert "".join(each.text for each in found) == text


@pytest.mark.parametrize(("name", "heading"), [("a.py", None), ("Policy v1.2", "A"), ("a.MD", "A")])
def test_a_comment_in_code_is_no_heading(name, heading):
    assert sections_of(name, "# A\nb") == [(heading, "# A\nb")]


def test_a_long_section_is_cut_and_each_piece_keeps_the_heading():
    found = sections_of("a", "# A\n\n" + "A sentence. " * 2000)

    assert {each.heading for each in found} == {"A"}
    assert max(len(each.text) for each in found) <= MAX_SECTION_LENGTH


def test_parsing_stops_at_too_many_blocks_and_no_text_is_lost(monkeypatch):
    monkeypatch.setattr(sections, "_MAX_TOKENS", 50)
    text = "# A\n" + "- a\n" * 50 + "# B\nb"

    assert sections_of("a", text) == [("A", text)]


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(["# ", "a", "\n", "---", "```", " ", "> ", "[Page 1]"]), min_size=1)
)
def test_the_sections_joined_are_the_text(parts):
    assert "".join(each.text for each in sections_of("a", "".join(parts))) == "".join(parts)
