"""The work that is left after bulk changes, of every kind and whoever may read its records."""

from collections.abc import Callable

from sqlalchemy import Connection, literal, union

from sinan.repository import erasure, name_changes, stale_records, striking
from sinan.repository.steps import Step

#: Prepares a workspace's next step of one kind of work, if there is one.
Kind = Callable[[Connection, int], Step | None]

_KINDS = [
    (erasure.BEHIND, erasure.next_step),
    (striking.BEHIND, striking.next_step),
    (name_changes.BEHIND, name_changes.next_step),
]
_BEHIND = union(*(behind.add_columns(literal(n)) for n, (behind, _) in enumerate(_KINDS)))


def behind(db: Connection) -> list[tuple[int, Kind]]:
    """Each workspace's id, with each kind of work that it has."""
    return [(id_, _KINDS[kind][1]) for id_, kind in sorted(db.execute(_BEHIND))]


def is_awaited(db: Connection, workspace_id: int) -> bool:
    """Whether something is left that a caller could notice, and that a request promises."""
    return (
        erasure.has_memories_left(db, workspace_id)
        or striking.count(db, workspace_id) > 0
        or name_changes.is_awaited(db, workspace_id)
    )


def count_erasures(db: Connection, workspace_id: int) -> int:
    """A peer or group that is still to be taken out of rules counts as one record."""
    return erasure.pending(db, workspace_id) + striking.count(db, workspace_id)


def count_unindexed(db: Connection, workspace_id: int) -> int:
    found = stale_records.count(db, workspace_id, also=name_changes.waiting(db, workspace_id))
    return found or int(name_changes.any_wait(db, workspace_id))
