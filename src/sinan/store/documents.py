"""SQL functions over JSON columns, with the meaning of PostgreSQL's `@>` and `->>`."""

import json
import math
import sqlite3
from functools import lru_cache
from typing import Any

from sinan.store.columns import to_json

_parse_operand = lru_cache(maxsize=512)(json.loads)
# A filter's conditions ask about one row after another, so each row is parsed once.
_parse_document = lru_cache(maxsize=8)(json.loads)


def register(connection: sqlite3.Connection) -> None:
    for name, function in (
        ("document_contains", _document_contains),
        ("document_text", _document_text),
        ("document_number", _document_number),
        ("contains_text", _contains_text),
    ):
        connection.create_function(name, 2, function, deterministic=True)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def as_number(value: object) -> int | float | None:
    """A number, or text that spells one, in a form that SQLite can hold."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
        if isinstance(value, str) and value.lstrip("-").isdecimal():
            value = int(value)
    except (ValueError, OverflowError):
        return None
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    return number if math.isfinite(number) else None


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(
            key in whole and _contains(whole[key], value) for key, value in part.items()
        )
    if isinstance(part, list):
        return (
            isinstance(whole, list)
            and _scalars(part) <= _scalars(whole)
            and all(
                any(_contains(candidate, item) for candidate in whole)
                for item in part
                if isinstance(item, dict | list)
            )
        )
    return bool(whole == part) and isinstance(whole, bool) == isinstance(part, bool)


def _scalars(items: list[Any]) -> set[tuple[bool, Any]]:
    # Python holds 1 equal to true, and JSON does not.
    return {(isinstance(item, bool), item) for item in items if not isinstance(item, dict | list)}


def _document_contains(document: str, part: str) -> bool:
    return _contains(_parse_document(document), _parse_operand(part))


def _document_text(document: str, key: str) -> str | None:
    value = _parse_document(document).get(key)
    return None if value is None else as_text(value)


def _document_number(document: str, key: str) -> int | float | None:
    return as_number(_parse_document(document).get(key))


def _contains_text(text: str | None, part: str) -> bool | None:
    return None if text is None else part.casefold() in text.casefold()
