import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sinan.text.entities import extract, short_forms
from sinan.text.terms import MAX_TERM_LENGTH, terms
from sinan.text.word_forms import all_terms, word_forms


@pytest.mark.parametrize(
    "text", ["Maria didn't restart the kubelet", "budget review", "用 redis 缓存", "v1.2 -> 80"]
)
def test_english_and_chinese_gain_no_terms(text):
    assert all_terms(text) == terms(text)


def test_a_sentence_of_another_language_in_english_text_has_its_stems():
    text = "This is what the customer wrote to us about it: wir haben die Rechnungen nicht"

    assert not set(word_forms("Rechnung").further).isdisjoint(all_terms(text))


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("fetchInvoiceTotal", "fetch invoice total"),
        ("InvoiceService", "invoice service"),
        ("parseHTTPResponse", "parse http response"),
        ("listURLs", "list urls"),
        ("utf8Decode", "utf8 decode"),
    ],
)
def test_a_name_from_code_has_the_terms_of_its_snake_case(name, parts):
    assert set(all_terms(f"the {name}")) == {*terms(name), *terms(parts.replace(" ", "_"))}


@pytest.mark.parametrize("word", ["APIs", "aGVsbG8xYz", "3F9A0C"])
def test_plurals_keys_and_hashes_are_not_split(word):
    assert all_terms(f"the {word}") == terms(word)


def test_a_function_word_that_opens_a_sentence_is_no_name():
    assert extract("Wo wohnt Anna? Где живёт Борис?") == ["Anna", "Борис"]
    assert "Der" not in short_forms("Der Zauberberg")


@given(st.text() | st.text("lLaéıİдΣßﬁ½ ǆ'’\u200c\u0301\u064bـ_.A1", max_size=20))
@example("l' d'' qu'a'b aB\u200c \u200c\u0301 của ʼa ǅ")
@example("aBc" * 26 + " và " + "ữ" * 80 + " " + "ữ" * 80)
def test_every_term_can_be_indexed_and_none_passes_for_another_kind(text):
    for term in word_forms(text).further:
        assert 0 < len(term) <= MAX_TERM_LENGTH
        assert term.startswith("~:") or term[0] not in "@~"
        assert term.split() == [term]
        assert not any(c.isascii() and not (c.isalnum() or c in "-_./:@~+#") for c in term)
