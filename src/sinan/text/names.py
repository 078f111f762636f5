"""Finds the names that a workspace knows, its peers and aliases, in a text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import regex

from sinan.text.terms import entity_key, segments, terms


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
