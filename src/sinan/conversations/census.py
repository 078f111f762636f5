"""How much a workspace holds. The counts include private records, so they are for its manager."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from sinan.access.callers import Caller
from sinan.records.record import RecordType
from sinan.store import changes, scrub
from sinan.store.tables import peers, records, sessions


@dataclass(frozen=True, slots=True)
class Census:
    peers: int
    sessions: int
    messages: int
    memories: int
    unscrubbed: int


def take_census(db: Connection, caller: Caller) -> Census:
    def count(*where: ColumnElement[bool]) -> int:
        return db.execute(select(func.count()).where(*where)).scalar_one()

    caller.require_manager("read the status")
    id_ = caller.workspace_id
    return Census(
        peers=count(peers.c.workspace_id == id_, peers.c.listed),
        sessions=count(sessions.c.workspace_id == id_),
        messages=count(changes.ids_in(id_), records.c.type == RecordType.MESSAGE),
        memories=count(
            changes.ids_in(id_), records.c.type == RecordType.MEMORY, records.c.ended_at.is_(None)
        ),
        unscrubbed=scrub.pending(db, id_),
    )
