"""The records that another version of the analysis indexed, whoever may read them."""

from collections.abc import Callable, Iterable

from sqlalchemy import ColumnElement, Connection, case, func, select, update

from sinan.repository import reindexing
from sinan.repository.index_version import VERSION
from sinan.repository.tables import records
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.tables import workspaces

_RECORDS_A_BATCH = 25

_IS_OURS = workspaces.c.index_version == VERSION
_LAST_STALE = case((_IS_OURS, workspaces.c.stale_records), else_=workspaces.c.last_record)


def of_other_versions(db: Connection) -> list[int]:
    """The ids of the workspaces with records that this version has not adopted."""
    return list(db.scalars(select(workspaces.c.id).where(~_IS_OURS, workspaces.c.last_record > 0)))


def unfinished(db: Connection) -> list[int]:
    """The ids of those that it has adopted, and that have stale records."""
    return list(db.scalars(select(workspaces.c.id).where(_IS_OURS, workspaces.c.stale_records > 0)))


def count(db: Connection, workspace_id: int, also: Iterable[int] = ()) -> int:
    """`also` are the ids of further records to count."""
    stale = _is_stale(db, workspace_id)
    counted = (stale, among(records.c.id, also) & ~stale)
    return sum(db.scalar(select(func.count()).where(each)) or 0 for each in counted)


def containing(db: Connection, workspace_id: int, texts: Iterable[str]) -> set[int]:
    """By a scan, since they may be indexed under other terms than these texts now have."""
    stale = select(records.c.id).where(_is_stale(db, workspace_id))
    holding = (stale.where(func.contains_text(records.c.text, text)) for text in texts)
    return {id_ for query in holding for id_ in db.scalars(query)}


def _is_stale(db: Connection, workspace_id: int) -> ColumnElement[bool]:
    last = db.scalar(select(_LAST_STALE).where(workspaces.c.id == workspace_id)) or 0
    base = changes.base_id(workspace_id)
    return records.c.id.between(base, base + last)


def reindex_some(
    db: Connection, workspace_id: int, meanings_of: Callable[[str], Iterable[str]]
) -> bool:
    """Indexes the newest few again, and notes that in the same commit. True if any may be left."""
    this = workspaces.c.id == workspace_id
    if not (last := db.scalar(select(workspaces.c.stale_records).where(this, _IS_OURS))):
        return False
    base = changes.base_id(workspace_id)
    ids = reindexing.newest_batch(db, records.c.id.between(base, base + last), _RECORDS_A_BATCH)
    reindexing.reindex(db, workspace_id, ids, meanings_of)
    left = ids[-1] - base - 1 if ids else 0
    db.execute(update(workspaces).where(this).values(stale_records=left))
    return left > 0
