"""Which memories wait for the LLM, and what it has cost today.

A workspace's finished memories are one range of record ids, so no write adds to a queue. The range
starts at the newest memory, and grows forwards before it grows backwards: new memories do not
wait for a store's past.
"""

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    bindparam,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
)

from sinan.repository.models import State
from sinan.repository.tables import memories, records
from sinan.store import changes
from sinan.store.columns import Id, now
from sinan.store.tables import llm_progress, llm_usage, workspaces

_ID = memories.c.record_id
_CURRENT = (memories.c.state == State.CURRENT.value) & exists().where(
    records.c.id == _ID
).correlate(memories)
_SPAN = literal(changes.base_id(1), Id)
_BASE = workspaces.c.id * _SPAN
_BEFORE = _ID.between(_BASE, func.coalesce(llm_progress.c.first_record, _BASE + _SPAN) - 1)
_AFTER = _ID.between(llm_progress.c.last_record + 1, _BASE + _SPAN - 1)
_WITH_PROGRESS = workspaces.outerjoin(llm_progress)
_THIS = workspaces.c.id == bindparam("workspace")


def behind(db: Connection) -> list[int]:
    """The workspaces in which a memory waits."""
    waiting = exists().where(_AFTER, _CURRENT) | exists().where(_BEFORE, _CURRENT)
    return list(db.scalars(select(workspaces.c.id).select_from(_WITH_PROGRESS).where(waiting)))


def pending(db: Connection, workspace_id: int) -> int:
    def count(side: ColumnElement[bool]) -> int:
        query = select(func.count()).select_from(_WITH_PROGRESS.join(memories, side & _CURRENT))
        return db.execute(query.where(_THIS), {"workspace": workspace_id}).scalar_one()

    return count(_AFTER) + count(_BEFORE)


def next_ids(db: Connection, workspace_id: int, most: int) -> list[int]:
    for side, order in ((_AFTER, _ID.asc()), (_BEFORE, _ID.desc())):
        query = select(_ID).select_from(_WITH_PROGRESS.join(memories, side & _CURRENT))
        query = query.where(_THIS).order_by(order).limit(most)
        if found := list(db.scalars(query, {"workspace": workspace_id})):
            return found
    return []


def finish(db: Connection, workspace_id: int, ids: list[int]) -> None:
    """For what `next_ids` gave."""
    done = select(*llm_progress.c["first_record", "last_record"])
    ends = [*ids, *(db.execute(done.filter_by(workspace_id=workspace_id)).first() or ())]
    _put(db, llm_progress, workspace_id, first_record=min(ends), last_record=max(ends))


def spent_today(db: Connection, workspace_id: int) -> int:
    today = select(llm_usage.c.tokens).filter_by(workspace_id=workspace_id, day=_today())
    return db.scalar(today) or 0


def spend(db: Connection, workspace_id: int, tokens: int) -> None:
    _put(db, llm_usage, workspace_id, day=_today(), tokens=spent_today(db, workspace_id) + tokens)


def _today() -> str:
    return now().date().isoformat()


def _put(db: Connection, table: Table, workspace_id: int, **values: object) -> None:
    """The workspace may have been deleted while the LLM was asked."""
    if db.scalar(select(workspaces.c.id).where(_THIS), {"workspace": workspace_id}):
        db.execute(delete(table).filter_by(workspace_id=workspace_id))
        db.execute(insert(table).values(workspace_id=workspace_id, **values))
