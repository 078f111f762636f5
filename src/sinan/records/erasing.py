"""Erases records, with their other versions and whatever was made from them."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, select

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.records import outbox, reading, versions
from sinan.records.notices import reliance
from sinan.store import changes, fulltext, scrub
from sinan.store.columns import among, batches
from sinan.store.tables import memories, peers, records


def erase_record(db: Connection, caller: Caller, public_id: str) -> None:
    erase(db, caller, [reading.get_to_manage(db, caller, public_id, "delete it").id])


def reach(db: Connection, record_ids: Iterable[int]) -> set[int]:
    """All that erasing these takes."""
    new = versions.with_other_versions(db, record_ids)
    found = set(new)
    while new := versions.made_from(db, new) - found:
        found |= (new := versions.with_other_versions(db, new))
    return found


def erase(db: Connection, caller: Caller, record_ids: Sequence[int]) -> None:
    """Gone from every read once this commits; `store.scrub` then clears the files."""
    doomed = sorted(reach(db, record_ids))
    # What a summary stood for must not stay out of sight without it.
    versions.unfold(db, caller.workspace_id, sorted(versions.folded_under(db, doomed)))
    for ids in batches(doomed):
        rows = db.execute(
            select(
                records.c.id,
                records.c.terms,
                records.c.public_id,
                peers.c.name,
                memories.c.memory_id,
            )
            .outerjoin(memories, memories.c.record_id == records.c.id)
            .join(peers, peers.c.id == records.c.owner_id)
            .where(among(records.c.id, ids))
        ).all()
        outbox.withdraw(db, ids)
        reliance.withdraw(db, reliance.on_records(db, ids))
        fulltext.remove(db, caller.workspace_id, [(row.id, row.terms) for row in rows])
        db.execute(delete(records).where(among(records.c.id, ids)))
        changes.log(db, caller.workspace_id, ids)
        known = [row for row in rows if row.memory_id in (None, row.public_id)]
        audit.note(db, caller, Action.DELETED, [Subject(row.public_id, row.name) for row in known])
    if doomed:
        scrub.request(db, caller.workspace_id, len(doomed))
