"""Cards and conclusions that clients wrote. They are kept here, since a purge clears Honcho's.

A row goes through the outbox's states. A deleted conclusion keeps its row, without its text, until
Honcho has dropped it too.
"""

import hashlib
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, insert, select, update

from sinan.forwarding.placement import Place
from sinan.forwarding.queue import State
from sinan.store import scrub
from sinan.store.columns import Moment, among, now
from sinan.store.tables import (
    members,
    peers,
    upstream_members,
    upstream_pairs,
    upstream_peers,
    upstream_sessions,
    written,
)

IS_CARD = written.c.public_id.is_(None)
IS_DELETED = written.c.content.is_(None)
# One tied to a session waits, for as long as its observer is not in that session.
_MAY_GO = written.c.session_id.is_(None) | exists().where(
    members.c.session_id == written.c.session_id,
    members.c.peer_id == written.c.observer_id,
    members.c.present,
    peers.c.id == members.c.peer_id,
    peers.c.expires_at.is_(None)
    | (peers.c.expires_at > bindparam(None, callable_=now, type_=Moment)),
)
SENDABLE = (written.c.state == State.WAITING) & _MAY_GO
UNSETTLED = written.c.state.in_([State.WAITING, State.SENDING]) & (
    (written.c.state == State.SENDING) | IS_DELETED | _MAY_GO
)
PURGING = exists().where(
    upstream_sessions.c.session_id == written.c.session_id,
    upstream_sessions.c.withdrawn_at.is_not(None),
)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def busy(db: Connection) -> list[tuple[int, int | None]]:
    """Each workspace, and session if any, that has something to send or take back."""
    query = select(written.c.workspace_id, written.c.session_id).where(UNSETTLED, ~PURGING)
    return [(workspace, session) for workspace, session in db.execute(query.distinct())]


def is_outdated_upstream(db: Connection, workspace_id: int, observer_id: int | None) -> bool:
    """Whether Honcho may still have a card that was replaced, or a conclusion that was deleted."""
    query = select(written.c.id).where(
        written.c.state.in_([State.WAITING, State.SENDING, State.PARKED]),
        written.c.workspace_id == workspace_id,
        IS_CARD | IS_DELETED,
    )
    if observer_id is not None:
        query = query.where(written.c.observer_id == observer_id)
    return db.scalar(query.limit(1)) is not None


def note_pair(db: Connection, workspace_id: int, observer: str, observed: str) -> None:
    """So that a purge clears this card, though the two may never have shared a session."""
    pair = {"upstream_workspace_id": workspace_id, "observer": observer, "observed": observed}
    if db.execute(select(upstream_pairs).filter_by(**pair)).first() is None:
        db.execute(insert(upstream_pairs).values(pair))


def count_withdrawal(
    db: Connection, workspace_id: int, whose: ColumnElement[bool], by: int = 1
) -> None:
    """Voids the answers that Honcho is giving from these upstream peers' perspectives."""
    db.execute(
        update(upstream_peers)
        .where(upstream_peers.c.upstream_workspace_id == workspace_id, whose)
        .values(withdrawals=upstream_peers.c.withdrawals + by)
    )


def drop(db: Connection, workspace_id: int, *where: ColumnElement[bool]) -> None:
    chosen = delete(written).where(written.c.workspace_id == workspace_id, *where)
    if count := db.execute(chosen).rowcount:
        scrub.request(db, workspace_id, records=count)


def after_purge(db: Connection, deleted: Sequence[Place]) -> None:
    """Queues again whatever the purge of these upstream sessions cleared."""
    workspace_id, ids = deleted[0].workspace_id, [place.id for place in deleted]
    seated = among(upstream_members.c.upstream_session_id, ids)
    names = select(upstream_members.c.name).where(seated)
    count_withdrawal(db, workspace_id, upstream_peers.c.name.in_(names))
    observers = select(upstream_members.c.peer_id).where(seated, ~upstream_members.c.stand_in)
    loose = written.c.session_id.is_(None) & written.c.observer_id.in_(observers)
    requeue(db, workspace_id, loose | among(written.c.upstream_session_id, ids))


def requeue(db: Connection, workspace_id: int, *where: ColumnElement[bool]) -> None:
    """For rows that Honcho no longer has."""
    drop(db, workspace_id, IS_DELETED, *where)
    db.execute(
        update(written)
        .where(written.c.workspace_id == workspace_id, *where)
        .values(state=State.WAITING, upstream_id=None, upstream_session_id=None)
    )
