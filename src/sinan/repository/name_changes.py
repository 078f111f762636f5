"""Indexes stored records again, newest first, for names that have become known or ceased to be.

The write that changes a name does the first few records, and the rest follow in steps. It does so
as its last act, so that its own outcome cannot depend on how many hidden records hold the name.
"""

from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection, delete, exists, insert, select, update

from sinan.repository import reindexing
from sinan.repository.steps import Job, Step
from sinan.repository.tables import records
from sinan.store import changes, fulltext, scrub, signals
from sinan.store.columns import among
from sinan.store.tables import name_changes
from sinan.store.writer import at_end
from sinan.text.terms import terms

_RECORDS_AT_ONCE, _RECORDS_A_STEP = 25, 60
# Past these, even looking for the first few records is left to the steps.
_NAMES_AT_ONCE, _RECORDS_SCANNED_AT_ONCE = 25, 2000

BEHIND = select(name_changes.c.workspace_id)


def follow(db: Connection, workspace_id: int, names: Sequence[str], *, awaited: bool) -> None:
    words = {name: terms(name, compounds=False) for name in names}
    held = set(fulltext.existing(db, workspace_id, {w for each in words.values() for w in each}))
    if names := [name for name, each in words.items() if held.issuperset(each)]:
        last = changes.head(db, workspace_id).last_record
        row = {"names": names, "last_record": last, "awaited": awaited}
        added = insert(name_changes).values(workspace_id=workspace_id, **row)
        at_end(db, partial(_begin, db, db.execute(added.returning(name_changes)).one()))


def scrub_afterwards(db: Connection, workspace_id: int) -> None:
    """For an erased person's names, which the waiting jobs hold."""
    db.execute(update(name_changes).filter_by(workspace_id=workspace_id).values(scrub=True))


def is_awaited(db: Connection, workspace_id: int) -> bool:
    own = name_changes.c.workspace_id == workspace_id
    return bool(db.scalar(select(exists().where(own, name_changes.c.awaited))))


def any_wait(db: Connection, workspace_id: int) -> bool:
    return bool(db.scalar(select(exists().where(name_changes.c.workspace_id == workspace_id))))


def waiting(db: Connection, workspace_id: int) -> set[int]:
    """The ids of the records that are yet to follow."""
    jobs = db.execute(select(name_changes).filter_by(workspace_id=workspace_id)).all()
    return {
        id_
        for job in jobs
        for id_ in reindexing.may_hold(db, workspace_id, job.names, job.last_record)
    }


def next_step(db: Connection, workspace_id: int) -> Step | None:
    """Of the job that has come the shortest way, so that a small one does not wait for a large."""
    jobs = select(name_changes).filter_by(workspace_id=workspace_id)
    job = db.execute(jobs.order_by(name_changes.c.last_record.desc()).limit(1)).first()
    if job is None:
        return None
    apply = _prepare(db, job, _RECORDS_A_STEP)
    return lambda turn: apply(turn.db)


def _begin(db: Connection, job: Job) -> None:
    are_indexed = all(terms(name, compounds=False) for name in job.names)
    is_small = job.last_record <= _RECORDS_SCANNED_AT_ONCE
    if len(job.names) <= _NAMES_AT_ONCE and (are_indexed or is_small):
        _prepare(db, job, _RECORDS_AT_ONCE)(db)
    if any_wait(db, job.workspace_id):
        signals.send(db, [signals.BULK_WORK])


def _prepare(db: Connection, job: Job, most: int) -> Callable[[Connection], None]:
    workspace_id, base = job.workspace_id, changes.base_id(job.workspace_id)
    holding = {
        name: reindexing.may_hold(db, workspace_id, [name], job.last_record, most + 1)
        for name in job.names
    }
    newest = sorted({id_ for each in holding.values() for id_ in each})[-most:]
    # The postings may be those of records that an erasure has hidden and not yet removed.
    ids = reindexing.newest_batch(db, among(records.c.id, newest), most)
    reached = min(ids or newest or [base])
    left = [name for name, each in holding.items() if each and each[0] < reached]
    analyses = reindexing.analyse_ahead(db, ids)

    def apply(db: Connection) -> None:
        this = name_changes.c.id == job.id, name_changes.c.last_record == job.last_record
        moved = update(name_changes).values(names=left, last_record=reached - base - 1)
        noted = (moved if left else delete(name_changes)).where(*this)
        found = db.execute(noted.returning(name_changes.c.scrub)).first()
        if found is None:
            return
        reindexing.reindex(db, workspace_id, ids, ahead=analyses)
        if found.scrub and not left:
            scrub.request(db, workspace_id, records=0)

    return apply
