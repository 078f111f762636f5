import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sinan.text.terms import MAX_TERM_LENGTH, entity_key, segments, terms, unspaced_runs


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("deploying", "Deploys"),
        ("bought", "buying"),
        ("children's", "child"),
        ("Café", "cafe"),
        ("ＡＰＩ", "api"),
        ("Mei’s", "mei"),
        ("pass\u200bword", "password"),
    ],
)
def test_forms_of_a_word_share_a_term(one, other):
    assert terms(one) == terms(other) != []


def test_function_words_are_not_terms():
    assert terms("What's it to them? They didn't.") == []


def test_a_compound_gives_its_parts_and_itself():
    assert terms("docker-compose") == ["docker", "compos", "docker-compose"]
    assert terms("docker-compose", compounds=False) == ["docker", "compos"]


def test_languages_named_with_signs_stay_apart():
    assert terms("C C++ C#") == ["c", "c++", "c#"]


def test_unspaced_text_gives_characters_and_pairs():
    assert terms("用户名ok") == ["用", "户", "名", "用户", "户名", "ok"]
    assert segments("用户ok") == ["用", "户", "ok"]
    assert unspaced_runs("用户，ok 身份") == ["用户", "身份"]


def test_spellings_of_a_name_share_a_key():
    assert entity_key("Ops-Bot") == entity_key("ops bot") == "ops_bot"


@given(st.text())
@example('@alice ~bob (ops*) "港" @张三')  # no draw has "@"
def test_no_term_holds_syntax_or_passes_for_a_special_term(text):
    for term in terms(text):
        assert 0 < len(term) <= MAX_TERM_LENGTH
        assert term[0] not in "@~"
        assert not set(term) & set(' "*()')


@given(st.text("abzAZ019 '+#-_./:@,\n", max_size=40))
def test_ascii_text_gives_what_it_would_beside_other_scripts(text):
    assert terms(text + " ，") == terms(text)
    assert segments(text + " ，") == segments(text)
