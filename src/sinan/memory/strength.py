"""Spaced repetition. Each reader has its own strengths, so nobody reorders another's results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, delete, insert, select

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.memory import loading
from sinan.memory.memory import Memory
from sinan.store.columns import among, now
from sinan.store.tables import uses

RESTATED = 1.0
RECALLED = 0.5


@dataclass(frozen=True, slots=True)
class Use:
    strength: float = 0.0
    #: What `forget` has taken off while it lay idle. A use gives it back.
    decay: float = 0.0
    count: int = 0
    last_at: datetime | None = None

    def weight(self, memory: Memory) -> float:
        """How much the memory matters to this reader, from 0 to 1."""
        return min(1.0, max(0.0, memory.content.importance + self.strength - self.decay))


_THESE = (uses.c.peer_id == bindparam("peer"), among(uses.c.record_id, "firsts"))
_USES = select(uses.c.record_id, uses.c.strength, uses.c.decay, uses.c.count, uses.c.last_at).where(
    *_THESE
)
_CLEAR = delete(uses).where(*_THESE)


def gain(idle: timedelta) -> float:
    """For a restatement: the longer the gap, the more it teaches."""
    days = max(idle / timedelta(days=1), 0)
    return min(0.12, 0.01 + 0.03 * math.log2(1 + days))


def uses_of(db: Connection, caller: Caller, group: Sequence[Memory]) -> dict[int, Use]:
    """The caller's use of each memory, by `first_id`."""
    found = {memory.first_id: Use() for memory in group}
    if caller.peer_id is not None and found:
        for first_id, *use in db.execute(_USES, {"peer": caller.peer_id, "firsts": found}):
            found[first_id] = Use(*use)
    return found


def strengthen(db: Connection, caller: Caller, group: Sequence[Memory], share: float) -> None:
    before, moment = uses_of(db, caller, group), now()
    after = {}
    for memory in group:
        use = before[memory.first_id]
        gained = share * gain(moment - (use.last_at or memory.written_at))
        after[memory.first_id] = Use(min(1.0, use.strength + gained), 0.0, use.count + 1, moment)
    save(db, caller, after)


def reinforce(db: Connection, caller: Caller, record_ids: Sequence[int]) -> None:
    """After a recall. What was withdrawn in the meantime is passed over."""
    strengthen(db, caller, loading.load(db, viewer_of(db, caller), record_ids), RECALLED)


def save(db: Connection, caller: Caller, by_first_id: dict[int, Use]) -> None:
    if caller.peer_id is None or not by_first_id:
        return
    db.execute(_CLEAR, {"peer": caller.peer_id, "firsts": by_first_id})
    rows = [
        {
            "peer_id": caller.peer_id,
            "record_id": first_id,
            "strength": use.strength,
            "decay": use.decay,
            "count": use.count,
            "last_at": use.last_at,
        }
        for first_id, use in by_first_id.items()
    ]
    db.execute(insert(uses), rows)
