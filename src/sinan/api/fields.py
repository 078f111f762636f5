"""Types that the requests of both APIs share, with their limits."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Depends, Path, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, StringConstraints

from sinan.repository.metadata import MAX_NAME_LENGTH, NAME_PATTERN
from sinan.store import paging
from sinan.store.columns import to_json

MAX_QUERY_LENGTH = 25_000  # a whole message
MAX_METADATA_KEYS = 100
MAX_METADATA_DEPTH = 5
MAX_METADATA_LENGTH = 65_536
MAX_MEMBERS = 10_000

T = TypeVar("T")
Item = TypeVar("Item")


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def _end_of_a_bare_date(value: object) -> object:
    is_bare = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return f"{value}T23:59:59.999999Z" if is_bare else value


def _depth(document: Mapping[str, Any]) -> int:
    """Of objects directly within objects, as Honcho counts it."""
    inner = (_depth(value) for value in document.values() if isinstance(value, dict))
    return 1 + max(inner, default=0)


def _within_limits(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(metadata) > MAX_METADATA_KEYS:
        raise ValueError(f"metadata may have at most {MAX_METADATA_KEYS} keys")
    if _depth(metadata) > MAX_METADATA_DEPTH:
        raise ValueError(f"metadata may nest at most {MAX_METADATA_DEPTH} deep")
    if len(to_json(metadata)) > MAX_METADATA_LENGTH:
        raise ValueError(f"metadata may take at most {MAX_METADATA_LENGTH} characters as JSON")
    return metadata


Name = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)
]
PathName = Annotated[Name, Path()]
QueryText = Annotated[str, StringConstraints(max_length=MAX_QUERY_LENGTH)]
Time = Annotated[datetime, AfterValidator(_in_utc)]
#: The end of a span. A date alone means the whole of that day.
LastTime = Annotated[Time, BeforeValidator(_end_of_a_bare_date)]
Metadata = Annotated[dict[str, Any], AfterValidator(_within_limits)]


async def _paging(
    page: Annotated[int, Query(ge=1)] = 1,
    size: Annotated[int, Query(ge=1, le=100)] = 50,
    reverse: bool = False,
) -> paging.Paging:
    return paging.Paging(page, size, reverse)


Paging = Annotated[paging.Paging, Depends(_paging)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    page: int
    size: int
    pages: int

    @classmethod
    def of(cls, found: paging.Page[Item], show: Callable[[Item], T]) -> Self:
        asked = found.paging
        return cls(
            items=[show(item) for item in found.items],
            total=found.total,
            page=asked.page,
            size=asked.size,
            pages=-(-found.total // asked.size),
        )
