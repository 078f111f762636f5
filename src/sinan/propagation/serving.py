"""Notes that a peer was given a memory's text. That is on disk before the answer leaves."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, and_, bindparam, select

from sinan.access.callers import Caller
from sinan.memory.memory import State
from sinan.records import reading
from sinan.records.notices import events, reliance
from sinan.records.notices.events import Known
from sinan.records.notices.reliance import Reliance
from sinan.records.peers import own_id
from sinan.records.record import Record, RecordType
from sinan.store.columns import among
from sinan.store.tables import memories, records, served

_HOLDING = (
    select(records.c.id, records.c.public_id, records.c.rule, served.c.known)
    .outerjoin(
        served, and_(served.c.record_id == records.c.id, served.c.peer_id == bindparam("peer"))
    )
    .where(among(records.c.id, "ids"), records.c.ended_at.is_(None))
)
_FATE = (
    select(records.c.id, memories.c.state, memories.c.successor_public_id)
    .join_from(records, memories)
    .where(records.c.public_id == bindparam("id"))
)


def unnoted(db: Connection, caller: Caller, shown: Iterable[Record]) -> list[Known]:
    """Those that `note` must be given. Usually there are none, and the read writes nothing."""
    ids = {record.id for record in shown if record.type is RecordType.MEMORY}
    if caller.peer is None or not ids:
        return []
    rows = db.execute(_HOLDING, {"peer": caller.peer_id, "ids": ids})
    return [Known(*row[:3]) for row in rows if row.known != list(row[:3])]


def note(db: Connection, caller: Caller, given: Sequence[Known]) -> None:
    """A memory that was corrected or withdrawn since it was read gets its event here."""
    if not given:
        return
    peer_id = own_id(db, caller)
    unchanged = []
    for known in given:
        latest, relying = _latest(db, known.public_id), Reliance(peer_id, known.record_id, known)
        if latest == known.record_id:
            unchanged.append(relying)
        elif latest is None:
            reliance.withdraw(db, [relying])
        elif all(other.peer_id != peer_id for other in reliance.on_records(db, [latest])):
            successor = reading.load_unchecked(db, [latest])[latest]
            events.send(db, reliance.correct(db, [relying], successor))
    reliance.keep(db, unchanged)
    reliance.withdraw_unreadable(db, unchanged)


def _latest(db: Connection, public_id: str) -> int | None:
    """The record that holds in a memory's place, however many corrections later."""
    while row := db.execute(_FATE, {"id": public_id}).first():
        if row.state != State.SUPERSEDED:
            return None if row.state == State.RETRACTED else int(row.id)
        public_id = row.successor_public_id
    return None
