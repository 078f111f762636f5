"""What the kinds of bulk work share. `conversations.bulk_work` runs them.

A step is prepared in a read, which may take long, and is then applied in one short write that also
notes how far the work has got. Applying a step twice, or after other writes, does no harm.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from sinan.access.callers import Caller
from sinan.access.keys import Key, Rights
from sinan.repository.effects import Report
from sinan.store.columns import now
from sinan.store.tables import workspaces

Job = Row[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class Turn:
    """One write."""

    db: Connection
    #: Whether it may take on another batch. It always takes one.
    has_time: Callable[[], bool]
    report_for: Callable[[Caller], Report]


Step = Callable[[Turn], None]


def asked_by(caller: Caller) -> dict[str, object]:
    """The columns of a job that say in whose name its audit entries are made."""
    return {"workspace_id": caller.workspace_id, "key_id": caller.key.id, "actor": caller.peer}


def caller_of(db: Connection, job: Job) -> Caller | None:
    """None once its workspace has been deleted."""
    name = db.scalar(select(workspaces.c.name).filter_by(id=job.workspace_id))
    if name is None:
        return None
    key = Key(job.key_id, job.workspace_id, name, now(), Rights())
    return Caller(key, job.workspace_id, name, job.actor, None, (), None)


def by_size(sized: Iterable[Iterable[int]], most: int, most_size: int) -> Iterator[list[int]]:
    """Cuts ids, each given with its size, into batches. An id that is too large is alone in one."""
    batch, total = list[int](), 0
    for id_, size in sized:
        if batch and (len(batch) == most or total + size > most_size):
            yield batch
            batch, total = [], 0
        batch.append(id_)
        total += size
    if batch:
        yield batch
