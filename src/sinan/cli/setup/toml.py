"""Edits TOML, and leaves the rest of its text alone.

tomlkit edits values and inline tables. Whole tables are added and cut as text, since tomlkit takes
the comment above a table for a part of the one before, and would move or drop it.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

Steps = Sequence[str | int]

_MARK = "sinan-is-looking-here"
_HEADER = re.compile(r"(?m)^[ \t]*\[.*")


def parse(text: str) -> Any:
    """Raises ValueError, with the line and column."""
    return tomllib.loads(text)


def put(text: str, path: Steps, value: Any) -> str:
    """Replaces the value, or adds it at the end of its list or of the file."""
    if all(isinstance(step, str) for step in path[:-1]):
        nested = value
        for step in reversed(path):
            nested = {step: nested} if isinstance(step, str) else [nested]
        longer = _with(text, tomlkit.dumps(nested))
        with suppress(ValueError, LookupError):
            if _at(parse(longer), path) == value:
                return longer
    document = tomlkit.parse(text)
    parent = _at(document, path[:-1])
    if isinstance(parent, InlineTable):
        holder = tomlkit.array()
        holder.append(value)  # which makes its tables inline too
        value = holder[0]
    if isinstance(parent, list) and path[-1] == len(parent):
        parent.append(value)
    else:
        parent[path[-1]] = value
    return tomlkit.dumps(document)


def remove(text: str, path: Steps) -> str:
    """The reverse of adding it with `put`. Comments around a table stay."""
    shorter, end = text, len(text)
    for start, place in reversed(list(_tables(text))):
        if place[: len(path)] == tuple(path):
            end = _end_of_values(text, start, end)
            start -= text.endswith("\n\n", 0, start)
            shorter = shorter[:start] + shorter[end:]
        end = start
    if shorter != text:
        return shorter
    document = tomlkit.parse(text)
    del _at(document, path[:-1])[path[-1]]
    return tomlkit.dumps(document)


def _with(text: str, added: str) -> str:
    """A table goes at the end, and a key above the first table and its comment."""
    text = text and text.removesuffix("\n") + "\n"
    if added.startswith("["):
        return text + "\n" * bool(text) + added
    end = _end_of_values(text, 0, next(_tables(text), (len(text),))[0])
    return text[:end] + added + text[end:]


def _end_of_values(text: str, start: int, end: int) -> int:
    """Before the comments and blank lines with which this part ends."""
    while end > start:
        line = max(text.rfind("\n", start, end - 1) + 1, start)
        if text[line:end].strip()[:1] not in ("", "#"):
            break
        end = line
    return end


def _tables(text: str) -> Iterator[tuple[int, tuple[str | int, ...]]]:
    """Where each header starts, and the place in the data to which a key below it would go."""
    for line in _HEADER.finditer(text):
        with suppress(ValueError):  # it is inside a string or a list
            yield line.start(), next(_marks(parse(f"{text[: line.end()]}\n{_MARK} = 1")))


def _marks(value: object) -> Iterator[tuple[str | int, ...]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from [()] if step == _MARK else ((step, *rest) for rest in _marks(item))


def _at(data: Any, path: Steps) -> Any:
    for step in path:
        data = data[step]
    return data
