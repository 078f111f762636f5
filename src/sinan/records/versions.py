"""The versions of a memory. Each is a record, and the latest bears the id that clients know."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select, update

from sinan.store import changes
from sinan.store.columns import among, random_id
from sinan.store.tables import memories, records, sources

#: True of a message, and of a memory's latest version, through which the others are managed.
BEARS_ITS_ID = func.coalesce(memories.c.memory_id, records.c.public_id) == records.c.public_id


def end(db: Connection, workspace_id: int, record_id: int, at: datetime) -> None:
    """From that time on, the record no longer holds."""
    db.execute(update(records).where(records.c.id == record_id).values(ended_at=at))
    changes.log(db, workspace_id, [record_id])


def give_up_id(db: Connection, record_id: int) -> None:
    """Frees the public id for the next version. Nobody is told the one that takes its place."""
    db.execute(update(records).where(records.c.id == record_id).values(public_id=random_id()))


def set_demoted(db: Connection, workspace_id: int, ids: Sequence[int], demoted: bool) -> None:
    db.execute(update(records).where(among(records.c.id, ids)).values(demoted=demoted))
    changes.log(db, workspace_id, ids)


def folded_under(db: Connection, summary_ids: Iterable[int]) -> dict[int, int]:
    """The memories that were compressed into one of these, each with its summary."""
    folded = (
        select(records.c.id, sources.c.record_id)
        .join(memories, memories.c.record_id == records.c.id)
        .join(sources, sources.c.source_id == records.c.id)
        .where(
            among(sources.c.record_id, summary_ids),
            sources.c.record_id == memories.c.successor_id,
            records.c.demoted,
        )
    )
    return {row.id: row.record_id for row in db.execute(folded)}


def unfold(db: Connection, workspace_id: int, ids: Sequence[int]) -> None:
    """Makes folded memories current again."""
    if ids:
        restored = {"state": "current", "successor_id": None, "successor_public_id": None}
        db.execute(update(memories).where(among(memories.c.record_id, ids)), restored)
        set_demoted(db, workspace_id, ids, demoted=False)


def with_other_versions(db: Connection, record_ids: Iterable[int]) -> set[int]:
    found = set(record_ids)
    firsts = select(records.c.first_id).where(among(records.c.id, found))
    return found.union(db.scalars(select(records.c.id).where(records.c.first_id.in_(firsts))))


def made_from(db: Connection, record_ids: Iterable[int]) -> set[int]:
    return set(
        db.scalars(select(sources.c.record_id).where(among(sources.c.source_id, record_ids)))
    )


def with_their_sources(db: Connection, record_ids: Sequence[int]) -> list[int]:
    """The `source_ids` of a record made from these."""
    return sorted({*record_ids, *sources_of(db, record_ids)})


def sources_of(db: Connection, record_ids: Sequence[int]) -> list[int]:
    query = select(sources.c.source_id).where(among(sources.c.record_id, record_ids))
    return sorted(set(db.scalars(query)))
