"""Edits JSON that may have comments and trailing commas, and leaves the rest of its text alone."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_STRING}|[{{\[,]\s*,|(,)(?=\s*[}}\]])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Steps = Sequence[str | int]


class _Item(NamedTuple):
    step: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    """Raises ValueError, with the line and column."""
    return json.loads(_plain(text))


def is_blank(text: str) -> bool:
    return not _plain(text).strip()


def put(text: str, path: Steps, value: object) -> str:
    """Replaces the value, or adds it at the end of its object or list."""
    opening, items, closing = _container(text, path[:-1])
    unit = (re.findall(r'(?m)^([ \t]+)"', text) or ["  "])[0]
    written = json.dumps(value, indent=unit, ensure_ascii=False)
    if old := _named(items, path[-1]):
        written = written.replace("\n", "\n" + _indent_at(text, old.start))
        return text[: old.value_start] + written + text[old.end :]
    if isinstance(path[-1], str):
        written = f"{json.dumps(path[-1])}: {written}"
    outer = _indent_at(text, opening)
    added = f"\n{written}".replace("\n", f"\n{outer}{unit}")
    end = len(text[:closing].rstrip())
    if not items:
        return text[:end] + added + (text[end:] if end < closing else f"\n{outer}{text[end:]}")
    last = items[-1].end
    if "," in _blank(_COMMENTS, text)[last:closing]:
        return f"{text[:end]}{added},{text[end:]}"
    return f"{text[:last]},{text[last:end]}{added}{text[end:]}"


def remove(text: str, path: Steps) -> str:
    """The reverse of adding it with `put`. Comments around it stay."""
    opening, items, closing = _container(text, path[:-1])
    old, bare = _named(items, path[-1]), _blank(_COMMENTS, text)
    assert old
    start = len(text[: old.start].rstrip())
    if bare[start - 1].isspace() and not text[old.end :].lstrip(" ,").startswith("\n"):
        start = old.start  # what follows on its line would join the comment before it
    rest = text[old.end :]
    if comma := re.compile(r"\s*,").match(bare, old.end):
        return text[:start] + text[old.end : comma.end() - 1] + text[comma.end() :]
    if len(items) > 1:
        before = bare.rindex(",", 0, old.start)
        return text[:before] + text[before + 1 : start] + rest
    is_empty = not (text[opening + 1 : start] + text[old.end : closing]).strip()
    return text[:start] + (text[closing:] if is_empty else rest)


def _container(text: str, path: Steps) -> tuple[int, list[_Item], int]:
    """Where it opens, its items, and where it closes."""
    plain = _plain(text)
    opening = _skip(plain, 0)
    for step in path:
        item = _named(_items(plain, opening)[0], step)
        assert item
        opening = item.value_start
    return opening, *_items(plain, opening)


def _items(plain: str, opening: int) -> tuple[list[_Item], int]:
    items: list[_Item] = []
    position = _skip(plain, opening + 1)
    while plain[position] not in "]}":
        start, step = position, len(items)
        if plain[opening] == "{":
            step, position = _DECODER.raw_decode(plain, position)
        position = _skip(plain, position)
        items.append(_Item(step, start, position, _DECODER.raw_decode(plain, position)[1]))
        position = _skip(plain, items[-1].end)
    return items, position


def _named(items: list[_Item], step: str | int) -> _Item | None:
    """Of a key that is given twice, the last counts."""
    return next((item for item in reversed(items) if item.step == step), None)


def _plain(text: str) -> str:
    """Strict JSON, with everything in its old position."""
    return _blank(_LAST_COMMAS, _blank(_COMMENTS, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)


def _skip(plain: str, position: int) -> int:
    gap = _GAP.match(plain, position)
    return gap.end() if gap else position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
