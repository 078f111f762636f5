"""The broad everyday topics that a text touches, in English and Chinese."""

import tomllib
from collections import defaultdict
from functools import cache
from importlib.resources import files

from sinan.text.terms import terms, unspaced_runs

_LONGEST_WORD = 4  # of the Chinese ones


def topics_of(text: str) -> frozenset[str]:
    known = _topics_by_word()
    found = {topic for term in terms(text) if term.isascii() for topic in known.get(term, ())}
    for run in unspaced_runs(text):
        start = 0
        while start < len(run):
            # The longest word wins, so that 酒店 is no drink.
            sizes = range(_LONGEST_WORD, 0, -1)
            word = next((w for size in sizes if (w := run[start : start + size]) in known), "")
            found.update(known.get(word, ()))
            start += len(word) or 1
    return frozenset(found)


@cache
def words_by_topic() -> dict[str, list[str]]:
    listed = tomllib.loads((files("sinan.text") / "data" / "topics.toml").read_text("utf-8"))
    return {topic: words.split() for topic, words in listed.items()}


@cache
def _topics_by_word() -> dict[str, set[str]]:
    found = defaultdict(set)
    for topic, words in words_by_topic().items():
        for word in words:
            for term in terms(word) if word.isascii() else [word]:
                found[term].add(topic)
    return dict(found)
