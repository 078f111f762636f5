"""What keeps long input cheap changes no answer. benchmarks/parsers.py measures the cost."""

import unicodedata

import pytest

from sinan.claims import Pair
from sinan.claims.names import joined
from sinan.text.caching import text_cache
from sinan.text.terms import normalised


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFKD"])
def test_long_text_is_normalised_as_the_standard_library_does(form):
    text = "Vie\u0302\u0323t ｶﾞ 한글 ｆｕｌｌ ﬁ " * 50

    assert normalised(form, text) == unicodedata.normalize(form, text) != text


def test_a_run_of_marks_is_sorted_thirty_at_a_time():
    above, below = "\u0301", "\u0316"

    assert normalised("NFKD", (above + below) * 150) == (below * 15 + above * 15) * 10


def test_a_cache_is_bounded_by_the_length_of_its_texts_and_keeps_what_is_in_use():
    computed = []
    cached = text_cache(2000)(lambda text: computed.append(text) or text)
    first, *others = (letter * 400 for letter in "abcdef")
    too_long = "z" * 2000

    for text in [first, *(each for other in others for each in (other, first))]:
        assert cached(text) == text
    for text in (others[0], too_long, too_long, first):
        cached(text)

    assert computed == [first, *others, others[0], too_long, too_long]


def test_claims_too_long_to_compare_are_not_put_to_a_model():
    short, long = (f"The ports are {', '.join(map(str, range(n)))}" for n in (5, 200))

    assert Pair(short, short).may_confirm
    assert not Pair(long, long).may_confirm
    assert not Pair(long, long).may_deny


def test_names_are_joined_only_in_texts_that_a_model_could_be_given():
    few, many = (", ".join(["Ada Quill"] * n) for n in (2, 100))

    assert joined(few, few) == ("《Ada Quill》, 《Ada Quill》",) * 2
    assert joined(many, many) == (many, many)
