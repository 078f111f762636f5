"""Statements that nearly every request runs. On SQLite they go straight to the driver, since
SQLAlchemy takes several times as long to run a small statement as SQLite does."""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Dialect, Select
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.dml import UpdateBase
from sqlalchemy.sql.schema import ScalarElementColumnDefault

#: The execution option of a SQLite engine that turns the driver's error into the one to raise.
#: With an engine that lacks it, SQLAlchemy runs the statements.
AS_ERROR = "sinan_as_error"

Values = Mapping[str, Any]
Statement = Select[*tuple[Any, ...]] | UpdateBase


class Prepared:
    """Gives what `Connection.execute` would. A row is a tuple whose fields have names."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        #: By the names of the values given, which choose the columns of an INSERT.
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def all(self, db: Connection, values: Values) -> Sequence[Any]:
        if not (as_error := db.get_execution_options().get(AS_ERROR)):
            return db.execute(self.statement, values).all()
        compiled = self._for(db, values)
        try:
            rows = _driver(db).execute(compiled.sql, compiled.bind(values)).fetchall()
        except sqlite3.Error as error:
            raise as_error(error, compiled.sql) from error
        return list(map(compiled.row, rows))

    def first(self, db: Connection, values: Values) -> Any:
        """None if there is no row. It is for statements that give at most one."""
        return next(iter(self.all(db, values)), None)

    def one(self, db: Connection, values: Values) -> Any:
        (row,) = self.all(db, values)
        return row

    def scalar(self, db: Connection, values: Values) -> Any:
        row = self.first(db, values)
        return None if row is None else row[0]

    def scalars(self, db: Connection, values: Values) -> list[Any]:
        return [row[0] for row in self.all(db, values)]

    def run(self, db: Connection, *each: Values) -> int:
        """Once for each set of values, which must have the same names. Returns the rows changed."""
        if not each:
            return 0
        if not (as_error := db.get_execution_options().get(AS_ERROR)):
            return db.execute(self.statement, each).rowcount
        compiled = self._for(db, each[0])
        try:
            return _driver(db).executemany(compiled.sql, list(map(compiled.bind, each))).rowcount
        except sqlite3.Error as error:
            raise as_error(error, compiled.sql) from error

    def _for(self, db: Connection, values: Values) -> "_Compiled":
        if (names := tuple(values)) not in self._compiled:
            self._compiled[names] = _Compiled(self.statement, db.dialect, names)
        return self._compiled[names]


def _driver(db: Connection) -> sqlite3.Connection:
    connection: sqlite3.Connection = db.connection.dbapi_connection  # type: ignore[assignment]
    return connection


class _Compiled:
    def __init__(self, statement: Statement, dialect: Dialect, given: Sequence[str]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(given))
        assert isinstance(compiled, SQLCompiler)
        binds = [compiled.binds[name] for name in compiled.positiontup or ()]
        defaults = {column.key: column.default for column in compiled.prefetch}
        constants = {
            k: d.arg for k, d in defaults.items() if isinstance(d, ScalarElementColumnDefault)
        }
        if len(constants) < len(defaults) or any(each.expanding or each.callable for each in binds):
            raise TypeError(f"Only SQLAlchemy can work out the values of: {compiled}")
        self.sql, self._names = compiled.string, compiled.positiontup or ()
        self._stated = {**compiled.construct_params(dict.fromkeys(given)), **constants}
        self._to_driver = _numbered(
            [each.type.dialect_impl(dialect).bind_processor(dialect) for each in binds]
        )
        columns = statement.exported_columns
        self._from_driver = _numbered(
            [each.type.dialect_impl(dialect).result_processor(dialect, None) for each in columns]
        )
        self._row = namedtuple("Row", map(str, columns.keys()), rename=True)  # type: ignore[misc]

    def bind(self, values: Values) -> list[Any]:
        bound = list(map((self._stated | values).__getitem__, self._names))  # type: ignore[operator]
        for place, convert in self._to_driver:
            bound[place] = convert(bound[place])
        return bound

    def row(self, stored: Sequence[Any]) -> tuple[Any, ...]:
        if self._from_driver:
            stored = list(stored)
            for place, convert in self._from_driver:
                stored[place] = convert(stored[place])
        return tuple.__new__(self._row, stored)


_Convert = Callable[[Any], Any]


def _numbered(converters: Sequence[_Convert | None]) -> list[tuple[int, _Convert]]:
    return [(place, convert) for place, convert in enumerate(converters) if convert]
