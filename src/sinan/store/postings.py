"""`store.fulltext` on PostgreSQL: a table with a row for each term of each passage.

An index entry there holds some 2,700 bytes, so a term counts by its first `_LENGTH` characters.
No word is as long, and no name that can be declared.
"""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection

from sinan.store.changes import base_id
from sinan.store.columns import to_json
from sinan.store.places import BREAK, OFFSET_BITS

_LENGTH = 600
# As JSON, which the driver passes on whole: it would escape an array's items one by one.
# It is taken apart once, in FROM. A JSON operator in the select list would parse a record's terms
# again for each one of them.
_GIVEN = (
    f"SELECT left(term, {_LENGTH}) AS term, item.key::integer AS number, place"
    " FROM json_each_text(%(rows)s::json) item,"
    " string_to_table(item.value, ' ') WITH ORDINALITY listed (term, place)"
)
_BY_PASSAGE = (
    f"SELECT term, number, max(CASE term WHEN '{BREAK}' THEN place - 1 ELSE 0 END)"
    f" OVER (PARTITION BY number ORDER BY place) AS start FROM ({_GIVEN}) given"
)
_PLACES = (
    f"rtrim(string_agg(repeat(((number::bigint << {OFFSET_BITS}) + start) || ',', count), ''), ',')"
)
_NUMBERS = "rtrim(string_agg(repeat(number || ',', count), ''), ',')"
_WITHIN = "FROM postings WHERE workspace_id = %(workspace)s AND"


def add(db: Connection, workspace_id: int, rows: Sequence[tuple[int, str]]) -> None:
    db.exec_driver_sql(
        "INSERT INTO postings (workspace_id, term, number, start, count)"
        f" SELECT %(workspace)s, term, number, start, count(*) FROM ({_BY_PASSAGE}) placed"
        " GROUP BY 2, 3, 4",
        _given(workspace_id, rows),
    )


def remove(db: Connection, workspace_id: int, rows: Sequence[tuple[int, str]]) -> None:
    # OFFSET keeps it one look-up for each posting, however small the planner thinks the table.
    db.exec_driver_sql(
        "DELETE FROM postings WHERE ctid = ANY (ARRAY(SELECT found.ctid"
        f" FROM (SELECT DISTINCT term, number FROM ({_GIVEN}) listed) given,"
        f" LATERAL (SELECT ctid {_WITHIN} term = given.term AND number = given.number OFFSET 0)"
        " found))",
        _given(workspace_id, rows),
    )


def occurrences(db: Connection, workspace_id: int, terms: list[str]) -> Iterable[str | None]:
    return db.exec_driver_sql(
        f"SELECT (SELECT {_PLACES} {_WITHIN} term = left(value, {_LENGTH}))"
        " FROM json_array_elements_text(%(terms)s::json) WITH ORDINALITY ORDER BY ordinality",
        {"workspace": workspace_id, "terms": to_json(terms)},
    ).scalars()


def existing(db: Connection, workspace_id: int, terms: list[str]) -> Iterable[str]:
    return db.exec_driver_sql(
        "SELECT value FROM json_array_elements_text(%(terms)s::json) WITH ORDINALITY"
        f" WHERE EXISTS (SELECT {_WITHIN} term = left(value, {_LENGTH}) OFFSET 0)"
        " ORDER BY ordinality",
        {"workspace": workspace_id, "terms": to_json(terms)},
    ).scalars()


def starting_with(db: Connection, workspace_id: int, start: str) -> Iterator[tuple[str, str]]:
    rows = db.exec_driver_sql(
        f"SELECT term, {_NUMBERS} {_WITHIN} term BETWEEN %(first)s AND %(last)s"
        " GROUP BY term ORDER BY term",
        {"workspace": workspace_id, "first": start, "last": start + "\U0010ffff"},
    )
    return ((term, found) for term, found in rows)


def holding_all(
    db: Connection, workspace_id: int, terms: set[str], last: int, most: int | None
) -> Iterable[int]:
    # Each term's postings are in order, so the planner can walk them together and stop early.
    given = {f"term{place}": term for place, term in enumerate(terms)}
    first, *others = (f"SELECT number {_WITHIN} term = %({name})s" for name in given)
    holds_the_others = "".join(f" AND number IN ({other})" for other in others)
    numbers = db.exec_driver_sql(
        f"{first}{holds_the_others} AND number <= %(last)s"
        " GROUP BY 1 ORDER BY 1 DESC LIMIT %(most)s",
        {"workspace": workspace_id, "last": last, "most": most, **given},
    )
    return (base_id(workspace_id) + number for number in numbers.scalars())


def _given(workspace_id: int, rows: Sequence[tuple[int, str]]) -> dict[str, object]:
    numbered = {id_ - base_id(workspace_id): terms for id_, terms in rows}
    return {"workspace": workspace_id, "rows": to_json(numbered)}
