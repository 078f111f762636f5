"""What has yet to reach Honcho, as a workspace's manager sees it."""

from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, func, select, update

from sinan.access.callers import Caller
from sinan.forwarding import departed
from sinan.forwarding.queue import State, unsent
from sinan.forwarding.taint import TAINTED
from sinan.forwarding.written import UNSETTLED
from sinan.store.tables import outbox, sessions, upstream_sessions, written


@dataclass(frozen=True, slots=True)
class Backlog:
    unsent: int = 0
    purges: int = 0
    #: How many messages are parked, by cause.
    parked: dict[str, int] = field(default_factory=dict)


def measure(db: Connection, caller: Caller) -> Backlog:
    caller.require_manager("read the status")
    waiting = select(func.count()).where(_of(caller, State.WAITING, State.SENDING))
    purges = select(func.count(upstream_sessions.c.id)).where(
        upstream_sessions.c.workspace_id == caller.workspace_id, TAINTED
    )
    parked = select(outbox.c.cause, func.count()).where(_of(caller, State.PARKED))
    causes = {row[0]: row[1] for row in db.execute(parked.group_by(outbox.c.cause))}
    own = select(func.count(written.c.id)).where(written.c.workspace_id == caller.workspace_id)
    if refused := db.scalar(own.where(written.c.state == State.PARKED)):
        causes["Honcho refused the card or conclusion"] = refused
    return Backlog(
        db.execute(waiting).scalar_one() + db.execute(own.where(UNSETTLED)).scalar_one(),
        db.execute(purges).scalar_one() + departed.count(db, caller.workspace_id),
        causes,
    )


def retry_parked(db: Connection, caller: Caller) -> int:
    caller.require_manager("retry parked messages")
    parked = update(outbox).where(_of(caller, State.PARKED))
    refused = update(written).filter_by(workspace_id=caller.workspace_id, state=State.PARKED)
    return (
        db.execute(parked.values(state=State.WAITING, cause=None)).rowcount
        + db.execute(refused.values(state=State.WAITING)).rowcount
    )


def _of(caller: Caller, *states: State) -> ColumnElement[bool]:
    own = select(sessions.c.id).where(sessions.c.workspace_id == caller.workspace_id)
    return unsent(*states) & outbox.c.session_id.in_(own)
