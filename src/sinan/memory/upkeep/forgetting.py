"""Forget and its undoing, prune, and delete."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import Connection, delete, exists, select

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.errors import Invalid
from sinan.memory import loading, storing, strength
from sinan.memory.memory import Memory, State
from sinan.records import erasing, idempotency, reading
from sinan.records.record import RecordType
from sinan.store import changes, scrub
from sinan.store.columns import among, batches, now
from sinan.store.tables import memories, records, uses

GRACE = timedelta(days=14)
HALF_LIFE = timedelta(days=60)
#: Importance and strength together: below the first a memory decays, below the second it retires.
WEAK = 0.5
RETIRED = 0.15
_MOST_AT_ONCE = 1000


@dataclass(frozen=True, slots=True)
class Fading:
    memory: Memory
    weight: float

    @property
    def retires(self) -> bool:
        return self.weight < RETIRED


def forget(db: Connection, caller: Caller, dry_run: bool) -> list[Fading]:
    """Weak memories halve in weight for each `HALF_LIFE` that nobody uses them, after `GRACE`.

    Decay follows from the idle time alone, so running this twice is no worse than once.
    """
    caller.require_peer("forget")
    moment, viewer = now(), viewer_of(db, caller)
    idle = (
        select(records.c.id)
        .join(memories, memories.c.record_id == records.c.id)
        .where(
            changes.ids_in(caller.workspace_id),
            records.c.owner_id == caller.peer_id,
            memories.c.state == State.CURRENT,
            memories.c.importance < WEAK,
            memories.c.guard_trigger.is_(None),
            memories.c.written_at < moment - GRACE,
            ~exists().where(
                uses.c.record_id == records.c.first_id, uses.c.last_at > moment - GRACE
            ),
        )
    )
    fading, decayed = [], {}
    for ids in batches(db.scalars(idle).all()):
        group = loading.load(db, viewer, ids)
        used = strength.uses_of(db, caller, group)
        for memory in group:
            use = used[memory.first_id]
            full = memory.content.importance + use.strength
            if full < WEAK and not memory.evidence.is_fresh:
                unused = moment - max(use.last_at or memory.written_at, memory.written_at) - GRACE
                weight = full * 0.5 ** (unused / HALF_LIFE)
                fading.append(Fading(memory, round(weight, 4)))
                decayed[memory.first_id] = replace(use, decay=full - weight)
    fading = sorted(fading, key=lambda each: each.weight)[:_MOST_AT_ONCE]
    if not dry_run:
        strength.save(db, caller, {f.memory.first_id: decayed[f.memory.first_id] for f in fading})
        storing.demote(db, caller, [f.memory for f in fading if f.retires], State.FORGOTTEN)
    return fading


def undemote(db: Connection, caller: Caller, ids: Sequence[str]) -> list[Memory]:
    """Restores those that are folded or forgotten, with a new period of grace."""
    caller.require_peer("restore memories")
    group = loading.get_each(db, caller, ids)
    for memory in group:
        reading.require_owner(caller, memory.record, "restore it")
    demoted = [memory for memory in group if memory.state.is_demoted]
    storing.demote(db, caller, demoted, State.CURRENT)
    used = strength.uses_of(db, caller, demoted)
    strength.save(db, caller, {i: replace(u, decay=0.0, last_at=now()) for i, u in used.items()})
    return demoted


def prune(db: Connection, caller: Caller) -> int:
    """Drops the caller's strength rows for retired memories, and returns how many.

    Postings leave with their record, in one commit, so the index never has orphans. A workspace
    key also clears expired idempotency keys, and has the store's files compacted.
    """
    viewer = viewer_of(db, caller)
    retired = (
        select(records.c.id)
        .join(uses, uses.c.record_id == records.c.first_id)
        .join(memories, memories.c.record_id == records.c.id)
        .where(
            uses.c.peer_id == caller.peer_id,
            among(memories.c.state, [State.SUPERSEDED, State.RETRACTED]),
        )
    )
    firsts = [memory.first_id for memory in loading.load(db, viewer, db.scalars(retired))]
    db.execute(
        delete(uses).where(uses.c.peer_id == caller.peer_id, among(uses.c.record_id, firsts))
    )
    if caller.is_manager:
        idempotency.expire(db)
        scrub.request(db, caller.workspace_id, records=0)
    return len(firsts)


def delete_memory(db: Connection, caller: Caller, public_id: str) -> None:
    record = reading.get_to_manage(db, caller, public_id, "delete it")
    if record.type is not RecordType.MEMORY:
        raise Invalid(f"Record {public_id} is a message. Delete it with DELETE records/{{id}}.")
    erasing.erase(db, caller, [record.id])
