"""Column types and SQL expressions that the tables and their queries share."""

import json
import secrets
import string
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Dialect,
    Integer,
    TypeDecorator,
    bindparam,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

T = TypeVar("T")

# SQLite makes only an INTEGER primary key the rowid, and its INTEGER has 64 bits anyway.
Id = BigInteger().with_variant(Integer, "sqlite")
# Ordered by code point, as in SQLite, whatever the database's locale.
Text = sqlalchemy.Text().with_variant(sqlalchemy.Text(collation="C"), "postgresql")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_ID_CHARACTERS = (string.ascii_letters + string.digits).encode()
_ID_TABLE = bytes(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in range(256))


def on_sqlite(db: Connection) -> bool:
    return db.dialect.name == "sqlite"


def now() -> datetime:
    return datetime.now(UTC)


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment_at(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND


def random_id() -> str:
    """21 letters and digits: shaped like Honcho's ids, and never mistaken for a flag."""
    return secrets.token_bytes(21).translate(_ID_TABLE).decode()


def to_json(value: object) -> str:
    return _JSON.encode(value)


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """For work on many rows, which should not all be in memory at once."""
    return (items[start : start + size] for start in range(0, len(items), size))


class Moment(TypeDecorator[datetime]):
    """A time in UTC, stored as microseconds since 1970."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else moment_at(value)


class _Values(TypeDecorator[Any]):
    impl = sqlalchemy.Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> str:
        return to_json(list(value or ()))


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} IN (SELECT value FROM json_each({values})))"


@compiles(_Among, "postgresql")
def _among_on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    type_ = next(iter(element.clauses)).type
    kinds = {sqlalchemy.Boolean: "boolean", Integer: "bigint", Moment: "bigint"}
    cast = next((name for kind, name in kinds.items() if isinstance(type_, kind)), "text")
    listed = f"SELECT value::{cast} FROM json_array_elements_text(({values})::json)"
    return f"({column} = ANY (ARRAY({listed})))"


def among(column: ColumnElement[Any], values: Iterable[Any] | str) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values. A string names the parameter."""
    if isinstance(values, str):
        return _Among(column, bindparam(values, type_=_Values))
    return _Among(column, bindparam(None, list(values), type_=_Values))


class _Each(FunctionElement[Any]):
    name = "each"
    inherit_cache = True


@compiles(_Each, "sqlite")
def _each_on_sqlite(element: _Each, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_each({compiler.process(element.clauses, **options)})"


@compiles(_Each, "postgresql")
def _each_on_postgres(element: _Each, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_array_elements_text(({compiler.process(element.clauses, **options)})::json)"


def each_of(parameter: str) -> ColumnElement[str]:
    """A column with a row for each of the texts that are given as the named parameter."""
    given = _Each(bindparam(parameter, type_=_Values))
    return given.table_valued(sqlalchemy.column("value", sqlalchemy.Text)).c.value
