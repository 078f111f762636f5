"""The outbox's states: waiting, then sending, then sent or parked. Each function is one job."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, literal_column, select, update

from sinan.access.rules import Visibility, decode_rule
from sinan.forwarding import placement, switches
from sinan.forwarding.placement import Place
from sinan.store.columns import among, now
from sinan.store.tables import outbox, peers, records, rules, sessions, upstream_sessions
from sinan.upstream.honcho import Message


class State(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    PARKED = "parked"


@dataclass(frozen=True, slots=True)
class Batch:
    place: Place
    record_ids: Sequence[int]
    messages: Sequence[Message]
    #: False when Honcho must first be told of members or configuration: nothing was claimed.
    claimed: bool


def unsent(*states: State) -> ColumnElement[bool]:
    # The first half is spelled as the partial index has it, so that the index is used.
    return (outbox.c.state != literal_column("'sent'")) & outbox.c.state.in_(states)


_WAITING = (
    select(records, peers.c.name.label("author"), rules.c.definition)
    .join_from(outbox, records)
    .join(peers, peers.c.id == records.c.owner_id)
    .join(
        rules, (rules.c.workspace_id == records.c.workspace_id) & (rules.c.number == records.c.rule)
    )
    .where(unsent(State.WAITING))
    .order_by(outbox.c.record_id)
)
_TO_PURGE = select(upstream_sessions.c.session_id).where(
    upstream_sessions.c.withdrawn_at.is_not(None)
)


def busy_sessions(db: Connection) -> dict[int, int]:
    """The workspace of each session that has something to send, settle or recount, by its id."""
    waiting = select(outbox.c.session_id).where(unsent(State.WAITING))
    doubted = select(upstream_sessions.c.session_id, upstream_sessions.c.workspace_id)
    queries = (
        select(sessions.c.id, sessions.c.workspace_id).where(
            sessions.c.id.in_(waiting), sessions.c.id.not_in(_TO_PURGE)
        ),
        doubted.where(upstream_sessions.c.in_flight),
        doubted.where(upstream_sessions.c.recount_at <= now()),
    )
    return {session: workspace for query in queries for session, workspace in db.execute(query)}


def claim(db: Connection, session_id: int, limit: int) -> Batch | None:
    """Marks the session's oldest waiting messages as in flight, to where they may go now."""
    if db.scalar(_TO_PURGE.where(upstream_sessions.c.session_id == session_id)):
        return None
    rows = db.execute(_WAITING.where(outbox.c.session_id == session_id).limit(limit)).all()
    if not rows:
        return None
    readers = placement.present_members(db, session_id)
    if any(reader.guest for reader in readers):
        barred = _bars_guests(rows[0])
        rows = list(takewhile(lambda row: _bars_guests(row) == barred, rows))
        readers = [reader for reader in readers if not (barred and reader.guest)]
    place = placement.place_for(db, session_id, readers)
    names = placement.seat(db, place, readers, {row.owner_id: row.author for row in rows})
    ids = [row.id for row in rows]
    if not switches.is_ready(db, place):
        return Batch(place, ids, (), claimed=False)
    db.execute(
        update(outbox)
        .where(among(outbox.c.record_id, ids))
        .values(state=State.SENDING, upstream_session_id=place.id)
    )
    _set(db, place, in_flight=True)
    messages = [
        Message(row.public_id, names[row.owner_id], row.text, row.occurred_at, row.configuration)
        for row in rows
    ]
    return Batch(place, ids, messages, claimed=True)


def in_flight(db: Connection, place: Place) -> set[str]:
    """The ids of the batch in flight, less any withdrawn since."""
    query = select(records.c.public_id).join_from(outbox, records).where(_flying(place))
    return set(db.scalars(query))


def mark_sent(db: Connection, place: Place) -> None:
    _land(db, place, state=State.SENT)


def release(db: Connection, place: Place) -> None:
    """For a batch that Honcho certainly does not have."""
    _land(db, place, state=State.WAITING, upstream_session_id=None)


def give_up(db: Connection, place: Place, recount_at: datetime) -> None:
    """For a batch that never showed up. Its rows still say where it went, in case it does."""
    _land(db, place, state=State.WAITING)
    _set(db, place, recount_at=recount_at)


def park(db: Connection, record_ids: Collection[int], cause: str) -> None:
    waiting = among(outbox.c.record_id, record_ids), outbox.c.state == State.WAITING
    db.execute(update(outbox).where(*waiting).values(state=State.PARKED, cause=cause))


def recount(db: Connection, place: Place, upstream_count: int) -> None:
    """If a write landed after it was given up, Honcho has it twice, and a purge puts that right."""
    sent = outbox.c.upstream_session_id == place.id, outbox.c.state == State.SENT
    _set(db, place, recount_at=None)
    if upstream_count != db.scalar(select(func.count()).where(*sent)):
        _set(db, place, withdrawn_at=now())


def _bars_guests(row: Row[*tuple[Any, ...]]) -> bool:
    return decode_rule(row.definition).grant.visibility is Visibility.WORKSPACE


def _flying(place: Place) -> ColumnElement[bool]:
    # By session, which has only one batch in flight: this way the sent rows are not read.
    session = select(upstream_sessions.c.session_id).where(upstream_sessions.c.id == place.id)
    return unsent(State.SENDING) & (outbox.c.session_id == session.scalar_subquery())


def _land(db: Connection, place: Place, **values: object) -> None:
    db.execute(update(outbox).where(_flying(place)).values(**values))
    _set(db, place, in_flight=False)


def _set(db: Connection, place: Place, **values: object) -> None:
    db.execute(update(upstream_sessions).where(upstream_sessions.c.id == place.id).values(**values))
