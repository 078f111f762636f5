"""The rows of links, whoever may read their ends."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from sinan.repository.links import Inherited, Link, LinkKind
from sinan.repository.tables import links
from sinan.store import changes
from sinan.store.columns import among

_ALL = select(*(links.c[name] for name in Link.__match_args__)).order_by(
    links.c.record_id, links.c.target_id, links.c.kind
)
_FROM = _ALL.where(among(links.c.record_id, "ids"))
_TO = _ALL.where(among(links.c.target_id, "ids"))


def leaving(db: Connection, record_ids: Iterable[int], *kinds: LinkKind) -> list[Link]:
    """The links of these records, of the given kinds or of any."""
    return _found(db.execute(_FROM, {"ids": record_ids}), kinds)


def arriving(db: Connection, target_ids: Iterable[int], *kinds: LinkKind) -> list[Link]:
    """The links to these records, of the given kinds or of any."""
    return _found(db.execute(_TO, {"ids": target_ids}), kinds)


def store(db: Connection, new: Iterable[Link]) -> None:
    """Each takes the place of any link of its kind between the same records."""
    distinct = {(link.record_id, link.kind, link.target_id): link for link in new}.values()
    if distinct:
        remove(db, distinct)  # which logs the change
        rows = list(map(asdict, distinct))
        db.execute(insert(links), rows)


_ONE = delete(links).where(
    *(column == bindparam(f"its_{column.name}") for column in links.primary_key)
)


def remove(db: Connection, old: Collection[Link]) -> None:
    rows = [
        {"its_record_id": link.record_id, "its_kind": link.kind, "its_target_id": link.target_id}
        for link in old
    ]
    if rows:
        db.execute(_ONE, rows)
        ids = sorted({link.record_id for link in old})
        changes.log(db, changes.workspace_of(ids[0]), ids)


def stop_inheriting(db: Connection, record_ids: Iterable[int], field: Inherited) -> None:
    old = [link for link in leaving(db, record_ids, LinkKind.INHERITS) if field in link.fields]
    remove(db, old)
    rest = (replace(link, fields=[f for f in link.fields if f != field]) for link in old)
    store(db, (link for link in rest if link.fields))


def _found(rows: Iterable[Sequence[Any]], kinds: Sequence[LinkKind]) -> list[Link]:
    return [
        Link(record_id, LinkKind(kind), target_id, binding, at, [*map(Inherited, fields)])
        for record_id, kind, target_id, binding, at, fields in rows
        if not kinds or kind in kinds
    ]
