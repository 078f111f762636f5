import random
import re
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest

from sinan.text.self_statements import STRONG, self_statements, topics_of

CASES = tomllib.loads(Path(__file__).with_name("self_statements.toml").read_text("utf-8"))


def unmarked(case):
    return re.sub(r"[\[\]]", "", case)


def quoted(text):
    return [text[found.start : found.end] for found in self_statements(text)]


@pytest.mark.parametrize("case", CASES["strong"] + CASES["weak"] + CASES["nothing"])
def test_the_marked_words_are_found_and_no_others(case):
    assert quoted(unmarked(case)) == re.findall(r"\[(.*?)\]", case)


@pytest.mark.parametrize("case", CASES["strong"] + CASES["weak"])
def test_only_what_is_plainly_lasting_is_strong(case):
    (found,) = self_statements(unmarked(case))

    assert (found.strength >= STRONG) == (case in CASES["strong"])


@pytest.mark.parametrize(("text", "topics"), CASES["topics"].items())
def test_a_text_has_its_topics(text, topics):
    assert topics_of(text) == set(topics)


def test_a_far_condition_stays_with_its_statement():
    text = f"I eat meat, {'with the lot of them around the big table, ' * 4}but only at Christmas."

    assert quoted(text) == [text]


def test_a_statement_too_long_to_quote_with_its_condition_is_left_out():
    assert not quoted(f"I eat meat, {'with the lot of them, ' * 20}but only at Christmas.")


def test_of_a_long_text_only_the_ends_are_the_writers_own():
    pasted = "The report goes on. " * 100

    found = quoted(f"I live in Leeds. {pasted}I love golf. {pasted}I never eat pork.")

    assert found == ["I live in Leeds.", "I never eat pork."]


def test_spans_are_short_ordered_and_apart_in_any_text():
    chance = random.Random(15)
    cases = [unmarked(case) for kind in ("strong", "weak", "nothing") for case in CASES[kind]]
    pieces = [*cases, *" ".join(cases).split(), *',;:.?"“”`\n\t，。 —İ\ud800😀', "```", " but "]
    count = 0
    for _ in range(400):
        glue = chance.choice(["", " ", ", "])
        text = glue.join(chance.choices(pieces, k=chance.choice([2, 8, 40, 300])))
        found = self_statements(text)
        count += len(found)
        for start, end, strength in found:
            assert 0 <= start < end <= min(len(text), start + 300)
            assert text[start:end] == text[start:end].strip()
            assert 0 < strength <= 1
        assert all(first.end <= second.start for first, second in pairwise(found))
    assert count > 200
