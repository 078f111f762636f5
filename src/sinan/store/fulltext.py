"""Postings: which records hold a term. Ranking is done over the rows that a caller may read.

Sinan supplies the terms, so both databases give the same answers. Nothing here checks access.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from sinan.store import fts5, postings
from sinan.store.columns import on_sqlite
from sinan.store.places import Places

Numbers = NDArray[np.int32]


def add(db: Connection, workspace_id: int, rows: Sequence[tuple[int, str]]) -> None:
    """`rows` are record ids with their terms, separated by spaces."""
    (fts5 if on_sqlite(db) else postings).add(db, workspace_id, rows)


def remove(db: Connection, workspace_id: int, rows: Sequence[tuple[int, str]]) -> None:
    """It needs the terms that each was added with, which `records.terms` keeps."""
    (fts5 if on_sqlite(db) else postings).remove(db, workspace_id, rows)


def occurrences(db: Connection, workspace_id: int, terms: list[str]) -> Iterator[Places]:
    """For each term, its places in order. PostgreSQL gives the start of the passage for each."""
    for found in (fts5 if on_sqlite(db) else postings).occurrences(db, workspace_id, terms):
        yield np.sort(np.fromstring(found or "", dtype=np.int64, sep=","), kind="stable")


def existing(db: Connection, workspace_id: int, terms: Iterable[str]) -> list[str]:
    """Those of the terms that some record holds, in their order. Far cheaper than loading each."""
    return list((fts5 if on_sqlite(db) else postings).existing(db, workspace_id, list(terms)))


def starting_with(db: Connection, workspace_id: int, start: str) -> Iterator[tuple[str, Numbers]]:
    """Every term that begins with `start`, in order, with its occurrences."""
    for term, found in (fts5 if on_sqlite(db) else postings).starting_with(db, workspace_id, start):
        yield term, np.fromstring(found, dtype=np.int32, sep=",")


def holding_all(
    db: Connection, workspace_id: int, terms: Iterable[str], last: int, most: int | None = None
) -> list[int]:
    """The ids of the records up to the number `last` that hold every one of the terms, newest
    first."""
    source = fts5 if on_sqlite(db) else postings
    return list(source.holding_all(db, workspace_id, set(terms), last, most))
