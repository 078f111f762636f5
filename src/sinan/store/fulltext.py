"""The FTS5 index. It holds postings only: ranking is done over the rows a caller may read.

Sinan supplies the terms, each prefixed with its workspace so that a look-up never walks another
workspace's postings. The table is contentless, so removing a record needs the terms it was
added with; `records.terms` keeps them.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from sinan.store.changes import base_id
from sinan.store.columns import to_json

Numbers = NDArray[np.int32]


def add(db: Connection, workspace_id: int, rows: Iterable[tuple[int, str]]) -> None:
    """`rows` are record ids with their terms, separated by spaces."""
    _execute(db, "INSERT INTO postings (rowid, terms) VALUES (?, ?)", workspace_id, rows)


def remove(db: Connection, workspace_id: int, rows: Iterable[tuple[int, str]]) -> None:
    statement = "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)"
    _execute(db, statement, workspace_id, rows)


def occurrences(db: Connection, workspace_id: int, term: str) -> Numbers:
    """The number of each record that holds the term, once for each time that it does."""
    found = db.exec_driver_sql(
        "SELECT group_concat(doc - ?) FROM occurrences WHERE term = ?",
        (base_id(workspace_id), f"{workspace_id}:{term}"),
    ).scalar()
    return _numbers(found)


def existing(db: Connection, workspace_id: int, terms: Iterable[str]) -> list[str]:
    """Those of the terms that some record holds, hidden or not. Far cheaper than loading each."""
    rows = db.exec_driver_sql(
        "SELECT value FROM json_each(?)"
        " WHERE EXISTS (SELECT 1 FROM occurrences WHERE term = ? || value) ORDER BY key",
        (to_json(list(terms)), f"{workspace_id}:"),
    )
    return list(rows.scalars())


def starting_with(db: Connection, workspace_id: int, start: str) -> Iterator[tuple[str, Numbers]]:
    """Every term that begins with `start`, in order, with its occurrences."""
    prefix = f"{workspace_id}:"
    rows = db.exec_driver_sql(
        "SELECT term, group_concat(doc - ?) FROM occurrences"
        " WHERE term >= ? AND term <= ? GROUP BY term ORDER BY term",
        (base_id(workspace_id), prefix + start, prefix + start + "\U0010ffff"),
    )
    for term, found in rows:
        yield term.removeprefix(prefix), _numbers(found)


def holding_all(db: Connection, workspace_id: int, terms: Iterable[str]) -> list[int]:
    """The ids of the records that hold every one of the terms, hidden or not."""
    phrases = " ".join(f'"{workspace_id}:{term}"' for term in terms)  # a term has no quote in it
    rows = db.exec_driver_sql("SELECT rowid FROM postings WHERE postings MATCH ?", (phrases,))
    return list(rows.scalars())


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


def _numbers(found: str | None) -> Numbers:
    return np.fromstring(found or "", dtype=np.int32, sep=",")
