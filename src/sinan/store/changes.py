"""The order of a workspace's writes, from which in-memory copies catch up before each read.

Records, rules and changes are numbered from 1 within their workspace. Taking a number updates
the workspace's row, which stays locked until the commit, so numbers commit in order and without
gaps. A record's id is its workspace and number; clients only ever see its random `public_id`.
New records are found by their numbers; the change log lists those altered or erased later.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from sinan.store.prepared import Prepared
from sinan.store.tables import changes, workspaces

# A copy that has missed more changes than this is rebuilt.
CHANGES_KEPT = 50_000
_NUMBER_BITS = 32

Counter = Literal["last_record", "last_rule", "last_change"]


class Head(NamedTuple):
    last_record: int
    last_rule: int
    last_change: int


_THIS = workspaces.c.id == bindparam("workspace")
_HEAD = Prepared(select(*(workspaces.c[name] for name in Head._fields)).where(_THIS))
_TAKE = {
    name: Prepared(
        update(workspaces)
        .where(_THIS)
        .values({name: workspaces.c[name] + bindparam("count")})
        .returning(workspaces.c[name])
    )
    for name in Head._fields
}
_SINCE = (
    select(changes.c.number, changes.c.record_id, changes.c.reindexed)
    .where(changes.c.workspace_id == bindparam("workspace"), changes.c.number > bindparam("after"))
    .order_by(changes.c.number)
)


def workspace_of(record_id: int) -> int:
    return record_id >> _NUMBER_BITS


def base_id(workspace_id: int) -> int:
    """A record's id is this plus its number."""
    return workspace_id << _NUMBER_BITS


def ids_in(workspace_id: int, column: ColumnElement[int], after: int = 0) -> ColumnElement[bool]:
    """Whether a record id is of the workspace and above `after`, as a range of the primary key."""
    return column.between(max(base_id(workspace_id), after + 1), base_id(workspace_id + 1) - 1)


def head(db: Connection, workspace_id: int) -> Head:
    return Head(*_HEAD.one(db, {"workspace": workspace_id}))


def take(db: Connection, workspace_id: int, counter: Counter, count: int = 1) -> range:
    (last,) = _TAKE[counter].one(db, {"workspace": workspace_id, "count": count})
    return range(last - count + 1, last + 1)


def log(
    db: Connection, workspace_id: int, record_ids: Sequence[int], *, reindexed: bool = False
) -> None:
    if not record_ids:
        return
    numbers = take(db, workspace_id, "last_change", len(record_ids))
    db.execute(
        insert(changes).values(workspace_id=workspace_id, reindexed=reindexed),
        [{"number": n, "record_id": id_} for n, id_ in zip(numbers, record_ids, strict=True)],
    )
    db.execute(
        delete(changes).where(
            changes.c.workspace_id == workspace_id,
            changes.c.number <= numbers[-1] - CHANGES_KEPT,
        )
    )


def log_everything(db: Connection, workspace_id: int) -> None:
    """For more changes than are worth listing: every copy has then missed too many."""
    take(db, workspace_id, "last_change", CHANGES_KEPT + 1)


class Change(NamedTuple):
    number: int
    record_id: int
    reindexed: bool


def since(db: Connection, workspace_id: int, number: int) -> list[Change]:
    rows = db.execute(_SINCE, {"workspace": workspace_id, "after": number})
    return [Change(*row) for row in rows]
