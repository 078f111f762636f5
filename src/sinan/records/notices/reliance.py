"""Who relies on which memory, and so is told when it is corrected or withdrawn.

A peer relies on a memory from the time that it is served. A correction moves that reliance on to
the new record, and a withdrawal ends it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from sinan.access.policy import Viewer, may_read
from sinan.access.viewers import load_readers
from sinan.records import reading
from sinan.records.notices import events
from sinan.records.notices.events import EventType, Known, Notice, Reading
from sinan.records.record import Record
from sinan.store.columns import among, batches
from sinan.store.tables import served


@dataclass(frozen=True, slots=True)
class Reliance:
    peer_id: int
    #: On what it rests now. `known` may be an earlier record, until the peer has been given this.
    record_id: int
    known: Known


_ROWS = select(served.c.peer_id, served.c.record_id, served.c.known).order_by(served.c.record_id)
_OF_PEER = _ROWS.where(served.c.peer_id == bindparam("peer"))
_ON_RECORDS = _ROWS.where(among(served.c.record_id, "ids"))
_ONE = delete(served).where(
    served.c.peer_id == bindparam("peer"), served.c.record_id == bindparam("record")
)


def on_records(db: Connection, record_ids: Iterable[int]) -> list[Reliance]:
    return _found(db.execute(_ON_RECORDS, {"ids": record_ids}))


def keep(db: Connection, reliances: Iterable[Reliance]) -> None:
    if distinct := {(each.peer_id, each.record_id): each for each in reliances}:
        _drop(db, distinct.values())
        rows = [
            {"peer_id": each.peer_id, "record_id": each.record_id, "known": each.known}
            for each in distinct.values()
        ]
        db.execute(insert(served), rows)


def correct(db: Connection, reliances: Sequence[Reliance], successor: Record) -> list[Notice]:
    """Moves them on, and returns what to send: a withdrawal, to a peer that may not read it."""
    by_peer = known_by_peer(reliances)
    readers = load_readers(db, by_peer) if by_peer else {}
    able = {id_ for id_ in by_peer if may_read(Viewer(readers[id_]), successor.rule)}
    _drop(db, reliances)
    keep(db, [Reliance(id_, successor.id, by_peer[id_][0]) for id_ in able])
    return [
        *(Notice(id_, successor.id, [Reading(EventType.CORRECTED, by_peer[id_])]) for id_ in able),
        *(_withdrawal(each) for each in reliances if each.peer_id not in able),
    ]


def end(db: Connection, reliances: Sequence[Reliance]) -> list[Notice]:
    """Returns what to send."""
    _drop(db, reliances)
    return [_withdrawal(each) for each in reliances]


def withdraw(db: Connection, reliances: Sequence[Reliance]) -> None:
    events.send(db, end(db, reliances))


def known_by_peer(reliances: Iterable[Reliance]) -> dict[int, list[Known]]:
    found: dict[int, list[Known]] = {}
    for each in reliances:
        found.setdefault(each.peer_id, []).append(each.known)
    return found


def fold(db: Connection, duplicate_ids: Sequence[int], survivor: Record) -> None:
    """Whoever relied on a duplicate is told when the memory that absorbed it is corrected."""
    found = on_records(db, [*duplicate_ids, survivor.id])
    already = {each.peer_id for each in found if each.record_id == survivor.id}
    readers = load_readers(db, {each.peer_id for each in found} - already)
    keep(
        db,
        [
            Reliance(each.peer_id, survivor.id, each.known)
            for each in found
            if each.peer_id in readers and may_read(Viewer(readers[each.peer_id]), survivor.rule)
        ],
    )


def after_narrowing(db: Connection, record_ids: Collection[int]) -> None:
    withdraw_unreadable(db, on_records(db, record_ids))


def after_losing_access(db: Connection, peer_ids: Collection[int]) -> None:
    """For peers that have left a session or a group, or become guests."""
    for peer_id in peer_ids:
        withdraw_unreadable(db, _found(db.execute(_OF_PEER, {"peer": peer_id})))


def withdraw_unreadable(db: Connection, reliances: Sequence[Reliance]) -> None:
    for batch in batches(reliances):
        readers = load_readers(db, {each.peer_id for each in batch})
        rules = reading.rules_of(db, {each.record_id for each in batch})
        withdraw(
            db, [r for r in batch if not may_read(Viewer(readers[r.peer_id]), rules[r.record_id])]
        )


def _withdrawal(reliance: Reliance) -> Notice:
    return Notice(reliance.peer_id, None, [Reading(EventType.WITHDRAWN, [reliance.known])])


def _found(rows: Iterable[Sequence[Any]]) -> list[Reliance]:
    return [Reliance(peer_id, record_id, Known(*known)) for peer_id, record_id, known in rows]


def _drop(db: Connection, reliances: Iterable[Reliance]) -> None:
    if rows := [{"peer": each.peer_id, "record": each.record_id} for each in reliances]:
        db.execute(_ONE, rows)
