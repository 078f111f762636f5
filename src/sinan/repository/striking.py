"""Takes an erased peer or a deleted group out of the rules that name it.

Its id admits nobody any more, so this can take its time. It keeps a message's metadata from seeming
to name a later peer or group of the same name.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, func, insert, select, update

from sinan.access.callers import Caller
from sinan.repository import rows, rule_store, sharing, steps
from sinan.repository.effects import Report
from sinan.repository.steps import Step, Turn
from sinan.repository.tables import memories, records
from sinan.store import scrub, signals
from sinan.store.columns import among
from sinan.store.tables import strikes

_AT_ONCE, _A_STEP = 10, 50
_LATEST = select(records.c.id).outerjoin(memories).where(rows.IS_LATEST)

BEHIND = select(strikes.c.workspace_id)


def strike(
    db: Connection,
    caller: Caller,
    report: Report,
    *,
    peer_id: int | None = None,
    group_id: int | None = None,
) -> None:
    naming = _naming(db, caller.workspace_id, peer_id, group_id, 0, _AT_ONCE + 1)
    if len(naming) > _AT_ONCE:
        db.execute(
            insert(strikes), steps.asked_by(caller) | {"peer_id": peer_id, "group_id": group_id}
        )
        signals.send(db, [signals.BULK_WORK])
        return
    for id_ in naming:
        _strike(db, caller, report, id_, peer_id, group_id)


def count(db: Connection, workspace_id: int) -> int:
    """The unfinished jobs."""
    return db.scalar(select(func.count()).where(strikes.c.workspace_id == workspace_id)) or 0


def next_step(db: Connection, workspace_id: int) -> Step | None:
    jobs = select(strikes).filter_by(workspace_id=workspace_id).order_by(strikes.c.id)
    if (job := db.execute(jobs.limit(1)).first()) is None:
        return None
    naming = _naming(db, workspace_id, job.peer_id, job.group_id, job.done, _A_STEP)

    def step(turn: Turn) -> None:
        db, this = turn.db, strikes.c.id == job.id
        if (caller := steps.caller_of(db, job)) is None:
            return
        # A new record takes such a rule only from one that has it, so no more can have appeared.
        if not naming:
            db.execute(delete(strikes).where(this))
            scrub.request(db, workspace_id, records=0)
            return
        report = turn.report_for(caller)
        for id_ in naming:
            _strike(db, caller, report, id_, job.peer_id, job.group_id)
            if not turn.has_time():
                break
        db.execute(update(strikes).where(this).values(done=id_))

    return step


def _naming(
    db: Connection,
    workspace_id: int,
    peer_id: int | None,
    group_id: int | None,
    after: int,
    most: int,
) -> Sequence[int]:
    """The next records whose own grants name it. Earlier versions follow the latest."""
    numbers = [
        number
        for number, rule in rule_store.holding(db, workspace_id, peer_id or group_id or 0).items()
        if peer_id in rule.grant.peers or group_id in rule.grant.groups
    ]
    if not numbers:
        return []
    chosen = rows.in_workspace(workspace_id, after), among(records.c.rule, numbers)
    return db.scalars(_LATEST.where(*chosen).order_by(records.c.id).limit(most)).all()


def _strike(
    db: Connection,
    caller: Caller,
    report: Report,
    id_: int,
    peer_id: int | None,
    group_id: int | None,
) -> None:
    # If it has been given a later version since it was found, its grant must not narrow that one.
    still_latest = db.scalars(_LATEST.where(records.c.id == id_)).all()
    for record in rows.load(db, still_latest).values():
        grant = record.rule.grant
        grant = replace(grant, peers=grant.peers - {peer_id}, groups=grant.groups - {group_id})
        sharing.narrow(db, caller, report, record, grant)
