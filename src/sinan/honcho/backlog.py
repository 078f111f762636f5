"""Counts what has not reached Honcho yet and retries what is parked, for a workspace's manager."""

from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, func, select, update

from sinan.access.callers import Caller
from sinan.access.write_policy import Change
from sinan.honcho import purge
from sinan.honcho.client_writes import PENDING
from sinan.honcho.message_sync import SyncState, unsent
from sinan.honcho.purge_marks import NEEDS_PURGE
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.tables import outbox, sessions, upstream_sessions, written


@dataclass(frozen=True, slots=True)
class Backlog:
    unsent: int = 0
    purges: int = 0
    #: How many messages are parked, by cause.
    parked: dict[str, int] = field(default_factory=dict)


def measure(reader: Reader) -> Backlog:
    reader.caller.require_manager("read the status")
    waiting = select(func.count()).where(_of(reader.caller, SyncState.WAITING, SyncState.SENDING))
    purges = select(func.count(upstream_sessions.c.id)).where(
        upstream_sessions.c.workspace_id == reader.workspace_id, NEEDS_PURGE
    )
    parked = select(outbox.c.cause, func.count()).where(_of(reader.caller, SyncState.PARKED))
    causes = {row[0]: row[1] for row in reader.db.execute(parked.group_by(outbox.c.cause))}
    own = select(func.count(written.c.id)).where(written.c.workspace_id == reader.workspace_id)
    if refused := reader.db.scalar(own.where(written.c.state == SyncState.PARKED)):
        causes["Honcho refused the card or conclusion"] = refused
    return Backlog(
        reader.db.execute(waiting).scalar_one()
        + reader.db.execute(own.where(PENDING)).scalar_one(),
        reader.db.execute(purges).scalar_one()
        + purge.count_erased_peers(reader.db, reader.workspace_id),
        causes,
    )


def retry_parked(writer: Writer) -> int:
    writer.authorize(Change.RETRY_FORWARDING)
    parked = update(outbox).where(_of(writer.caller, SyncState.PARKED))
    refused = update(written).filter_by(workspace_id=writer.workspace_id, state=SyncState.PARKED)
    return (
        writer.db.execute(parked.values(state=SyncState.WAITING, cause=None)).rowcount
        + writer.db.execute(refused.values(state=SyncState.WAITING)).rowcount
    )


def _of(caller: Caller, *states: SyncState) -> ColumnElement[bool]:
    own = select(sessions.c.id).where(sessions.c.workspace_id == caller.workspace_id)
    return unsent(*states) & outbox.c.session_id.in_(own)
