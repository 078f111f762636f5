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


def test_long_texts_push_each_other_out_of_a_cache_and_leave_the_short():
    computed = []
    cached = text_cache(64, short=5)(computed.append)
    texts = ["a", "b", "c", "first long", "second long", "third long"]

    for text in [*texts, "a", "b", "c", "third long", "first long"]:
        cached(text)

    assert computed == [*texts, "first long"]


def test_claims_too_long_to_compare_are_not_put_to_a_model():
    short, long = (f"The ports are {', '.join(map(str, range(n)))}" for n in (5, 200))

    assert Pair(short, short).may_confirm
    assert not Pair(long, long).may_confirm
    assert not Pair(long, long).may_deny


def test_names_are_joined_only_in_texts_that_a_model_could_be_given():
    few, many = (", ".join(["Ada Quill"] * n) for n in (2, 100))

    assert joined(few, few) == ("《Ada Quill》, 《Ada Quill》",) * 2
    assert joined(many, many) == (many, many)
