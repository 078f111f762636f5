"""Honcho's filter language, compiled to SQL conditions. Values are only ever bound parameters."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from typing import Any

from sqlalchemy import Boolean, ColumnElement, and_, false, func, literal, not_, or_

from sinan.errors import Invalid
from sinan.store.columns import Text, among, microseconds, to_json
from sinan.store.documents import as_number, as_text

MAX_CONDITIONS = 200
MAX_DEPTH = 8
MAX_SEARCHES = 20
MAX_VALUES = 10_000
# Of metadata keys and of what is looked for within a value: these are handled anew for each row.
MAX_OPERAND_CHARACTERS = 16_384

Condition = ColumnElement[bool]
Filters = Mapping[str, Any]

_ANYTHING = "*"
_COMPARISONS: dict[str, Callable[[Any, Any], Condition]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "ne": operator.ne,
}
_OPERATORS = (*_COMPARISONS, "in", "contains", "icontains")


class Kind(Enum):
    TEXT = "a string"
    NUMBER = "a number"
    TIME = "an ISO 8601 date or time"
    FLAG = "true or false"
    DOCUMENT = "an object"


@dataclass(frozen=True, slots=True)
class Field:
    column: ColumnElement[Any]
    kind: Kind
    #: For a column of another table: turns a condition on it into one on the filtered table.
    through: Callable[[Condition], Condition] = lambda condition: condition


def compile_filters(filters: Filters | None, fields: Mapping[str, Field]) -> list[Condition]:
    """No condition if the filters rule nothing out."""
    condition = _Compiler(fields).clause(filters or {}, depth=1)
    return [] if condition is None else [condition]


class _Compiler:
    """None stands for a part that restricts nothing, which Honcho leaves out of AND, OR and NOT."""

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = fields
        self._conditions = 0
        self._characters = 0
        self._searches = 0

    def clause(self, filters: object, depth: int) -> Condition | None:
        if not isinstance(filters, dict):
            raise Invalid("Each filter in AND, OR or NOT must be an object.")
        if depth > MAX_DEPTH:
            raise Invalid(f"Filters may nest at most {MAX_DEPTH} deep.")
        return _all([self._entry(name, value, depth) for name, value in filters.items()])

    def _entry(self, name: str, value: object, depth: int) -> Condition | None:
        if name in ("AND", "OR", "NOT"):
            if not isinstance(value, list):
                raise Invalid(f"Filter {name} takes a list of filters.")
            parts = [part for item in value if (part := self.clause(item, depth + 1)) is not None]
            if name == "OR":
                return or_(*parts) if parts else None
            # As in Honcho, an operator on a missing key is null, and stays null under NOT.
            return _all([not_(part) if name == "NOT" else part for part in parts])
        field = self._fields.get(name)
        if field is None:
            raise Invalid(f"Cannot filter on {name[:80]!r}. Use one of: {', '.join(self._fields)}.")
        if value == _ANYTHING:
            return None
        if field.kind is Kind.DOCUMENT:
            return self._document(name, field.column, value)
        condition = self._column(name, field, value)
        return None if condition is None else field.through(condition)

    def _column(self, name: str, field: Field, value: object) -> Condition | None:
        if isinstance(value, list):
            value = {"in": value}
        if not isinstance(value, dict):
            self._count()
            return false() if value is None else _compared(name, field, operator.eq, value)
        return _all([self._compare(name, field, *each) for each in value.items()])

    def _compare(self, name: str, field: Field, how: str, value: object) -> Condition | None:
        if not self._restricts(name, how, value) or (how == "ne" and value is None):
            return None
        if how == "in":
            values = [_operand(name, field.kind, item) for item in _as_list(name, value)]
            stored = map(microseconds, values) if field.kind is Kind.TIME else values
            if field.kind is Kind.NUMBER:  # every such column holds whole numbers
                stored = [int(n) for n in values if n == int(n) and abs(n) < 2**63]
            return among(field.column, stored)
        if how in _COMPARISONS:
            if field.kind is Kind.FLAG and how != "ne":
                raise Invalid(f"Filter {name} is true or false, and cannot take {how}.")
            return _compared(name, field, _COMPARISONS[how], value)
        if field.kind is not Kind.TEXT:
            raise Invalid(f"Filter {name} is not text, and cannot take {how}.")
        return func.contains_text(field.column, self._per_row(as_text(value)), type_=Boolean)

    def _document(self, name: str, column: ColumnElement[Any], value: object) -> Condition | None:
        if not isinstance(value, dict):
            raise Invalid(f"Filter {name} takes an object.")
        if value.keys() == {"contains"} and isinstance(value["contains"], dict):
            return self._holds(column, value["contains"])
        parts: list[Condition | None] = []
        for key, wanted in value.items():
            if isinstance(wanted, dict) and not wanted.keys().isdisjoint(_OPERATORS):
                parts += [self._compare_key(column, key, *each) for each in wanted.items()]
            elif wanted != _ANYTHING:
                parts.append(self._holds(column, {key: wanted}))
        return _all(parts)

    def _holds(self, column: ColumnElement[Any], part: object) -> Condition:
        self._count()
        self._searches += _searches(part)
        if self._searches > MAX_SEARCHES:
            raise Invalid(f"Filters may look for at most {MAX_SEARCHES} objects or lists in lists.")
        return func.document_contains(column, self._per_row(to_json(part)), type_=Boolean)

    def _compare_key(
        self, column: ColumnElement[Any], key: str, how: str, value: object
    ) -> Condition | None:
        name = f"metadata.{key[:80]}"
        if not self._restricts(name, how, value):
            return None
        text = func.document_text(column, self._per_row(key), type_=Text)
        if how == "in":
            return among(text, map(as_text, _as_list(name, value)))
        if how not in _COMPARISONS:
            return func.contains_text(text, self._per_row(as_text(value)), type_=Boolean)
        if how == "ne" and value is None:
            return text.is_not(None)
        if (number := as_number(value)) is not None:
            return _COMPARISONS[how](func.document_number(column, key), literal(number))
        if not isinstance(value, str | bool):
            raise Invalid(f"Filter {name}: {how} takes a number, a string, true or false.")
        return _COMPARISONS[how](text, as_text(value))

    def _restricts(self, name: str, how: str, value: object) -> bool:
        self._count()
        if how not in _OPERATORS:
            raise Invalid(
                f"Filter {name} has no operator {how[:80]!r}. Use: {', '.join(_OPERATORS)}."
            )
        return value != _ANYTHING and not (how == "in" and _ANYTHING in _as_list(name, value))

    def _per_row(self, operand: str) -> str:
        self._characters += len(operand)
        if self._characters > MAX_OPERAND_CHARACTERS:
            raise Invalid(
                f"Filters may look for at most {MAX_OPERAND_CHARACTERS} characters in all, "
                "apart from the lists of `in`."
            )
        return operand

    def _count(self) -> None:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise Invalid(f"Filters may hold at most {MAX_CONDITIONS} conditions.")


def _compared(
    name: str, field: Field, how: Callable[[Any, Any], Condition], value: object
) -> Condition:
    operand = _operand(name, field.kind, value)
    # Typed by itself, since it may not fit the column's type.
    return how(field.column, literal(operand) if field.kind is Kind.NUMBER else operand)


def _all(parts: list[Condition | None]) -> Condition | None:
    conditions = [part for part in parts if part is not None]
    return and_(*conditions) if conditions else None


def _searches(part: object) -> int:
    """How many objects and lists stand within lists. Each is compared with every stored item."""
    if isinstance(part, dict):
        return sum(map(_searches, part.values()))
    if isinstance(part, list):
        return sum(1 + _searches(item) for item in part if isinstance(item, dict | list))
    return 0


def _as_list(name: str, value: object) -> list[object]:
    if not isinstance(value, list) or len(value) > MAX_VALUES:
        raise Invalid(f"Filter {name}: `in` takes a list of at most {MAX_VALUES} values.")
    return value


def _operand(name: str, kind: Kind, value: object) -> Any:
    match kind, value:
        case (Kind.TEXT, str()) | (Kind.FLAG, bool()):
            return value
        case Kind.NUMBER, _ if (number := as_number(value)) is not None:
            return number
        case Kind.TIME, str(text):
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                pass
            else:
                return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise Invalid(f"Filter {name} takes {kind.value}.")
