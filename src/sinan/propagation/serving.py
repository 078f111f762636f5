"""Notes that a peer was given a memory's text. That is on disk before the answer leaves."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, and_, bindparam, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.access.viewers import load_reader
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
    select(records.c.id, records.c.public_id, records.c.rule)
    .add_columns(*memories.c["state", "successor_id", "successor_public_id"])
    .join_from(records, memories)
    .where(among(records.c.public_id, "ids"))
)
Fate = Row[*tuple[Any, ...]]


def unnoted(db: Connection, caller: Caller, shown: Iterable[Record]) -> list[Known]:
    """Those that `note` must be given. Usually there are none, and the read writes nothing."""
    ids = {record.id for record in shown if record.type is RecordType.MEMORY}
    if caller.peer is None or not ids:
        return []
    rows = db.execute(_HOLDING, {"peer": caller.peer_id, "ids": ids})
    given = [(Known(id_, public_id, [rule]), noted or ()) for id_, public_id, rule, noted in rows]
    return [known for known, noted in given if list(known) not in noted]


def note(db: Connection, caller: Caller, given: Sequence[Known]) -> None:
    """A memory that was corrected or withdrawn since it was read gets its event here."""
    if not given:
        return
    peer_id = own_id(db, caller)
    unchanged, folded = [], []
    fates = _fates(db, [known.public_id for known in given])
    for known in given:
        latest = _followed(db, peer_id, fates.get(known.public_id))
        relying = Reliance(peer_id, known.record_id, known)
        if latest is None:
            reliance.withdraw(db, [relying])
        elif latest.id == known.record_id:
            unchanged.append(relying)
            folded += [(relying, latest)] if latest.state == State.FOLDED else []
        elif not reliance.of_peer(db, peer_id, [latest.id]):
            events.send(db, reliance.correct(db, [relying], _record(db, latest)))
    ids = {each.record_id: each.known.public_id for each in unchanged}
    for earlier in reliance.of_peer(db, peer_id, ids):
        if earlier.known.public_id != ids[earlier.record_id]:
            events.make_last_word(db, peer_id, earlier.record_id)
    reliance.keep(db, unchanged)
    for relying, duplicate in folded:
        _follow_folds(db, peer_id, relying, duplicate)
    reliance.withdraw_unreadable(db, reliance.of_peer(db, peer_id, ids))


def _follow_folds(db: Connection, peer_id: int, relying: Reliance, duplicate: Fate) -> None:
    fate = duplicate
    while fate.state in (State.FOLDED, State.SUPERSEDED) and (next_ := _next(db, peer_id, fate)):
        # An audience that may not hear of a link is not told what lies beyond it.
        relying, fate = reliance.moved(relying, relying.record_id, next_.rule), next_
        if fate.state not in (State.SUPERSEDED, State.RETRACTED):
            if not (added := reliance.fold(db, [relying], _record(db, fate))):
                return
            (relying,) = added


def _fates(db: Connection, public_ids: list[str]) -> dict[str, Fate]:
    return {fate.public_id: fate for fate in db.execute(_FATE, {"ids": public_ids})}


def _next(db: Connection, peer_id: int, fate: Fate) -> Fate | None:
    """The last version of its successor. A hidden successor leads no further than an erased one."""
    if not reading.load(db, Viewer(load_reader(db, peer_id)), [fate.successor_id]):
        return None
    return _fates(db, [fate.successor_public_id]).get(fate.successor_public_id)


def _followed(db: Connection, peer_id: int, fate: Fate | None) -> Fate | None:
    """The record that holds in a memory's place, however many corrections later."""
    while fate and fate.state == State.SUPERSEDED:
        fate = _next(db, peer_id, fate)
    return None if fate and fate.state == State.RETRACTED else fate


def _record(db: Connection, fate: Fate) -> Record:
    return reading.load_unchecked(db, [fate.id])[fate.id]
