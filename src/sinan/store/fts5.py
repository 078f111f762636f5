"""`store.fulltext` on SQLite: a contentless FTS5 table.

Each term is prefixed with its workspace, so that a look-up never walks another's postings.
"""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection

from sinan.store.changes import base_id
from sinan.store.columns import to_json
from sinan.store.places import OFFSET_BITS

_START_BYTES = 7  # a mark, and six letters or two Chinese characters


def add(db: Connection, workspace_id: int, rows: Iterable[tuple[int, str]]) -> None:
    _execute(db, "INSERT INTO postings (rowid, terms) VALUES (?, ?)", workspace_id, rows)


def remove(db: Connection, workspace_id: int, rows: Iterable[tuple[int, str]]) -> None:
    statement = "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)"
    _execute(db, statement, workspace_id, rows)


def occurrences(db: Connection, workspace_id: int, terms: list[str]) -> Iterable[str | None]:
    return db.exec_driver_sql(
        f'SELECT (SELECT group_concat(((doc - ?) << {OFFSET_BITS}) + "offset") FROM occurrences'
        " WHERE term = ? || value) FROM json_each(?) ORDER BY key",
        (base_id(workspace_id), f"{workspace_id}:", to_json(terms)),
    ).scalars()


def existing(db: Connection, workspace_id: int, terms: list[str]) -> Iterable[str]:
    """A look-up searches every segment of the index. So the terms that begin alike, as a query's
    phrases do, are first looked for together."""
    starts = {term: term.encode()[:_START_BYTES].decode(errors="ignore") for term in terms}
    is_begun = "term BETWEEN :prefix || value AND :prefix || value || char(0x10ffff)"
    begun = set(_those_with(db, workspace_id, set(starts.values()), is_begun))
    likely = [term for term in terms if starts[term] in begun]
    return _those_with(db, workspace_id, likely, "term = :prefix || value") if likely else []


def _those_with(
    db: Connection, workspace_id: int, values: Iterable[str], test: str
) -> Iterable[str]:
    return db.exec_driver_sql(
        "SELECT value FROM json_each(:values)"
        f" WHERE EXISTS (SELECT 1 FROM occurrences WHERE {test}) ORDER BY key",
        {"values": to_json(list(values)), "prefix": f"{workspace_id}:"},
    ).scalars()


def starting_with(db: Connection, workspace_id: int, start: str) -> Iterator[tuple[str, str]]:
    prefix = f"{workspace_id}:"
    rows = db.exec_driver_sql(
        "SELECT term, group_concat(doc - ?) FROM occurrences"
        " WHERE term >= ? AND term <= ? GROUP BY term ORDER BY term",
        (base_id(workspace_id), prefix + start, prefix + start + "\U0010ffff"),
    )
    return ((term.removeprefix(prefix), found) for term, found in rows)


def holding_all(
    db: Connection, workspace_id: int, terms: set[str], last: int, most: int | None
) -> Iterable[int]:
    phrases = " ".join(f'"{workspace_id}:{term}"' for term in terms)  # a term has no quote in it
    return db.exec_driver_sql(
        "SELECT rowid FROM postings WHERE postings MATCH ? AND rowid <= ?"
        " ORDER BY rowid DESC LIMIT ?",
        (phrases, base_id(workspace_id) + last, most or -1),
    ).scalars()


def merge_some(db: Connection, pages: int, *, begin: bool) -> bool:
    """One step of merging the index into one segment, which drops what was removed from it.

    Returns whether there may be more to do. Only the first step sets `begin`: see the `merge`
    command in SQLite's FTS5 manual.
    """
    before = db.exec_driver_sql("SELECT total_changes()").scalar_one()
    db.exec_driver_sql(
        "INSERT INTO postings (postings, rank) VALUES ('merge', ?)", (-pages if begin else pages,)
    )
    return bool(db.exec_driver_sql("SELECT total_changes()").scalar_one() - before >= 2)


def _execute(
    db: Connection, statement: str, workspace_id: int, rows: Iterable[tuple[int, str]]
) -> None:
    prefix = f"{workspace_id}:"
    values = [(id_, prefix + terms.replace(" ", " " + prefix)) for id_, terms in rows if terms]
    if values:
        db.exec_driver_sql(statement, values)
