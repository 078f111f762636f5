"""How much a workspace holds. The counts include private records, so they are for its manager."""

from dataclasses import dataclass

from sqlalchemy import (
    func,
    select,
)

from sinan.repository import bulk
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store import scrub
from sinan.store.tables import peers, sessions


@dataclass(frozen=True, slots=True)
class WorkspaceStats:
    peers: int
    sessions: int
    messages: int
    memories: int
    documents: int
    unscrubbed: int
    stale: int


def count(reader: Reader) -> WorkspaceStats:
    db, id_, everything = reader.db, reader.workspace_id, _everything(reader)
    rows = select(func.count())
    return WorkspaceStats(
        peers=db.execute(rows.where(peers.c.workspace_id == id_, peers.c.listed)).scalar_one(),
        sessions=db.execute(rows.where(sessions.c.workspace_id == id_)).scalar_one(),
        messages=everything.count_messages(),
        memories=everything.count_memories(),
        documents=everything.count_documents(),
        unscrubbed=scrub.pending(db, id_) + bulk.count_erasures(db, id_),
        stale=bulk.count_unindexed(db, id_),
    )


def memories_by_peer(reader: Reader) -> dict[str, int]:
    return _everything(reader).current_memories_by_owner()


def _everything(reader: Reader) -> UnfilteredRecords:
    reader.caller.require_manager("read the status")
    return UnfilteredRecords(reader.db, reader.workspace_id)
