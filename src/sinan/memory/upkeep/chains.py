"""A memory's correction chain: what it replaced, and what replaced it, in every version."""

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.memory import loading
from sinan.memory.memory import Memory
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.tables import memories

MOST_LINKED = 100


def chain_of(db: Connection, caller: Caller, public_id: str) -> list[Memory]:
    """Oldest memory first, each with its versions in order, of the nearest `MOST_LINKED`.

    It stops at a link that the caller may not read, and says nothing of what lies beyond.
    """
    viewer = viewer_of(db, caller)
    reached = loading.get_each(db, caller, [public_id])
    linked: dict[int, list[Memory]] = {}
    while reached:
        versions = []
        for memory in reached:
            if memory.first_id not in linked and len(linked) < MOST_LINKED:
                linked[memory.first_id] = loading.versions_of(db, viewer, memory)
                versions += linked[memory.first_id]
        replaced = select(memories.c.record_id).where(
            changes.ids_in(caller.workspace_id, memories.c.record_id),
            among(memories.c.successor_id, [version.record.id for version in versions]),
        )
        successors = [version.successor.id for version in versions if version.successor]
        reached = loading.load(db, viewer, [*successors, *sorted(db.scalars(replaced))])
    # By the first readable version: when a hidden one arrived must not decide the order.
    ordered = sorted(linked.values(), key=lambda group: min(each.record.id for each in group))
    return [version for group in ordered for version in group]
