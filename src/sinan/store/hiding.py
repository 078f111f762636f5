"""Hides the records of an unfinished erasure from every query.

Removing many records takes many commits. The first only notes what is to go: a session or a peer in
`erasures`, which stands for all its messages, and other records in `erased_records`. Wherever a
`HidingTable` is read, it is written into the SQL as the subquery of its other rows. So no query has
to take care, and only one that names `with_hidden(table)` can find such a row.

INSERT, UPDATE and DELETE reach every row of their target. Do not make a `HidingTable` the optional
side of an outer join: SQLite may then copy all of it first.
"""

from typing import Any

from sqlalchemy import Table, TableClause, column, table
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

# Worked out once for a statement, and nearly always true.
_NOTHING_IS_HIDDEN = "NOT EXISTS (SELECT 1 FROM erasures)"
_IS_HIDDEN = (
    "(EXISTS (SELECT 1 FROM erased_records e WHERE e.record_id = r.id) OR r.type = 'message' AND ("
    "r.session_id IN (SELECT e.session_id FROM erasures e WHERE e.session_id IS NOT NULL) OR "
    "r.owner_id IN (SELECT e.peer_id FROM erasures e WHERE e.peer_id IS NOT NULL)))"
)
_RECORDS = f"(SELECT * FROM records r WHERE {_NOTHING_IS_HIDDEN} OR NOT {_IS_HIDDEN})"
_PARTS = (
    f"(SELECT * FROM {{}} p WHERE {_NOTHING_IS_HIDDEN} OR"
    f" EXISTS (SELECT 1 FROM records r WHERE r.id = p.record_id AND NOT {_IS_HIDDEN}))"
)


class HidingTable(Table):
    """The table of records, or one whose rows each belong to the record in `record_id`."""

    inherit_cache = True


@compiles(HidingTable)
def _without_hidden_rows(element: HidingTable, compiler: SQLCompiler, **options: Any) -> str:
    name: str = compiler.visit_table(element, **options)  # type: ignore[no-untyped-call]
    if not options.get("asfrom") or options.get("iscrud"):
        return name
    rows = _RECORDS if element.name == "records" else _PARTS.format(element.name)
    alias = options.get("enclosing_alias")
    return rows if alias is not None and alias.element is element else f"{rows} AS {element.name}"


def with_hidden(stored: Table) -> TableClause:
    """Every row of it. Do not use both in one statement, as they have the same name."""
    return table(stored.name, *(column(each.name, each.type) for each in stored.c))
