"""Numbered pages of a query's rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, func

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Paging:
    page: int = 1
    size: int = 50
    reverse: bool = False

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    paging: Paging


def page_of(
    db: Connection,
    query: Select[*tuple[Any, ...]],
    order: Sequence[ColumnElement[Any]],
    paging: Paging,
    make: Callable[[Row[*tuple[Any, ...]]], T],
) -> Page[T]:
    total = db.scalar(query.with_only_columns(func.count(), maintain_column_froms=True)) or 0
    if paging.offset >= total:
        return Page([], total, paging)
    query = query.order_by(*(column.desc() if paging.reverse else column for column in order))
    rows = db.execute(query.limit(paging.size).offset(paging.offset))
    return Page([make(row) for row in rows], total, paging)


def slice_of(items: list[T], paging: Paging) -> Page[T]:
    ordered = items[::-1] if paging.reverse else items
    return Page(ordered[paging.offset : paging.offset + paging.size], len(items), paging)
