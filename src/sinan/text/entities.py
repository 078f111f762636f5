"""The names and identifiers in a text: those that its wording shows, and those that are known."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import regex

from sinan.text import chinese_names, latin_names
from sinan.text.caching import text_cache
from sinan.text.languages import is_foreign_function_word, may_be_function_word
from sinan.text.latin_names import KINDS, MAX_LENGTH, TITLES
from sinan.text.lexicon import ALSO_NAMES, CALENDAR, STOP_WORDS, is_everyday
from sinan.text.terms import entity_key, segments, terms
from sinan.text.word_forms import word_forms

MAX_ENTITIES = 200


def extract(text: str) -> list[str]:
    """Names and identifiers as written, in order of first appearance, one for each `entity_key`.

    At most `MAX_ENTITIES`, of at most `MAX_LENGTH` characters; a longer URL gives its host.
    Takes linear time.
    """
    spans: Iterable[tuple[int, int]] = (span[:2] for span in latin_names.spans(text))
    if not text.isascii():
        spans = sorted([*spans, *chinese_names.spans(text)], key=lambda span: (span[0], -span[1]))
    return _without_function_words(_distinct(text[start:end] for start, end in spans), text)


def _without_function_words(names: list[str], text: str) -> list[str]:
    """`Wo` and `Где` have a capital because they open a sentence."""
    if doubtful := set(filter(may_be_function_word, names)):
        function_words = word_forms(text).function_words
        doubtful = {name for name in doubtful if not function_words.isdisjoint(terms(name))}
    return [name for name in names if name not in doubtful]


def identifiers(text: str) -> list[str]:
    """Like `extract`, but only tickets, hashes, versions, addresses, paths and names from code."""
    return _distinct(text[s.start : s.end] for s in latin_names.spans(text) if s.is_identifier)


@text_cache(200_000)
def short_forms(name: str) -> list[str]:
    """The distinctive shorter names by which an entity is also asked about.

    `Project Heron` gives `Heron`, `Omar Haddad` both its words, 司南项目 gives 司南, and a URL its
    host. `Bank of America` gives nothing, since America is something else.
    """
    parts = name.replace("·", " ").split()
    if "://" in name:
        forms = [latin_names.host(name)]
    elif len(parts) < 2:
        forms = chinese_names.without_kind(name.strip())
    elif "of" in parts:
        forms = []
    else:
        proper = [part for part in parts if part.lower().rstrip(".") not in KINDS | TITLES]
        has_article = bool(proper) and is_foreign_function_word(proper[0])  # Der Server
        forms = [part for part in proper[has_article:] if _is_distinctive(part)]
        # Whatever is left of "Project Blue Sky" is its name, however ordinary the words.
        rest = " ".join(proper)
        labelled = parts[0].lower() in ("project", "team", "operation")
        if labelled and rest.lower() not in STOP_WORDS:
            forms.insert(0, rest)
    return [form for form in _distinct(forms) if entity_key(form) != entity_key(name)]


def _is_distinctive(word: str) -> bool:
    lower = word.lower()
    if len(word.rstrip(".")) < 2 or word.islower() or not word[0].isalpha() or lower in CALENDAR:
        return False
    return lower in ALSO_NAMES or not (is_everyday(lower) or lower in ("los", "las", "san", "de"))


def _distinct(names: Iterable[str]) -> list[str]:
    by_key: dict[str, str] = {}
    for name in names:
        if len(name) <= MAX_LENGTH and (key := entity_key(name)):
            by_key.setdefault(key, name.strip())
            if len(by_key) == MAX_ENTITIES:
                break
    return list(by_key.values())


@dataclass(frozen=True, slots=True)
class KnownName:
    written: str
    entity: str


def is_ordinary(written: str) -> bool:
    """Whether a name is all function words, like `IT`, and so counts only as it was written."""
    return not terms(written)


class Names:
    """A trie of known names. Of two that are written alike, the later decides the entity."""

    def __init__(self, known: Iterable[KnownName]) -> None:
        self._by_key: dict[str, str] = {}
        self._tree: dict[Any, Any] = {}
        for name in known:
            self._by_key[entity_key(name.written)] = name.entity
            node = self._tree
            for word in segments(name.written):
                node = node.setdefault(word, {})
            node[None] = name

    def entity_for(self, name: str) -> str:
        return self._by_key.get(entity_key(name), name)

    def find(self, text: str, words: list[str]) -> list[str]:
        """The entities named in a text, whose `segments` are `words`. The longest name wins."""
        found: dict[KnownName, None] = {}
        start = 0
        while self._tree and start < len(words):
            node, position, longest, end = self._tree, start, None, start + 1
            while position < len(words) and words[position] in node:
                node = node[words[position]]
                position += 1
                if None in node:
                    longest, end = node[None], position
            if longest:
                found[longest] = None
            start = end
        return [
            name.entity
            for name in found
            if not is_ordinary(name.written)
            or regex.search(rf"(?a)\b{regex.escape(name.written)}\b", text)
        ]
