"""Who relies on which memory, and so is told when it is corrected or withdrawn.

A peer relies on a memory from the time that it is served. A correction moves that reliance on to
the new record, and a withdrawal ends it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Text, bindparam, cast, delete, insert, select

from sinan.access.policy import Viewer, may_read
from sinan.access.viewers import load_readers
from sinan.records import reading, versions
from sinan.records.notices import events
from sinan.records.notices.events import EventType, Known, Notice, Reading
from sinan.records.record import Record
from sinan.store.columns import among, batches
from sinan.store.tables import records, served


@dataclass(frozen=True, slots=True)
class Reliance:
    peer_id: int
    #: On what it rests now. Several may: earlier records, until the peer has been given this one,
    #: and duplicates that were folded into it.
    record_id: int
    known: Known


_ROWS = select(served.c.peer_id, served.c.record_id, served.c.known).order_by(served.c.record_id)
_OF_PEER = _ROWS.where(served.c.peer_id == bindparam("peer"))
_ON_RECORDS = _ROWS.where(among(served.c.record_id, "ids"))
_OF_PEER_ON_RECORDS = _OF_PEER.where(among(served.c.record_id, "ids"))
_NAMING = _ROWS.where(
    among(served.c.peer_id, "peers"),
    served.c.record_id != bindparam("but"),
    cast(served.c.known, Text).contains(bindparam("id")),
)
_NOT_DEMOTED = select(records.c.id, records.c.public_id).where(
    among(records.c.id, "ids"), ~records.c.demoted
)
_RULE = select(records.c.rule).where(records.c.id == bindparam("id"))
_ONE = delete(served).where(
    served.c.peer_id == bindparam("peer"), served.c.record_id == bindparam("record")
)


def on_records(db: Connection, record_ids: Iterable[int]) -> list[Reliance]:
    return _found(db.execute(_ON_RECORDS, {"ids": record_ids}))


def of_peer(db: Connection, peer_id: int, record_ids: Iterable[int]) -> list[Reliance]:
    return _found(db.execute(_OF_PEER_ON_RECORDS, {"peer": peer_id, "ids": record_ids}))


def keep(db: Connection, reliances: Sequence[Reliance]) -> None:
    """These take the place of whatever their peers rested on the same records."""
    rows: dict[tuple[int, int], dict[str, Known]] = {}
    for each in reliances:
        rows.setdefault((each.peer_id, each.record_id), {})[each.known.public_id] = each.known
    if rows:
        _drop(db, reliances)
        db.execute(
            insert(served),
            [
                {"peer_id": peer_id, "record_id": record_id, "known": list(known.values())}
                for (peer_id, record_id), known in rows.items()
            ],
        )


def correct(db: Connection, reliances: Sequence[Reliance], successor: Record) -> list[Notice]:
    """Moves them on, and returns what to send: a withdrawal, to a peer that may not read it."""
    if not reliances:
        return []
    able, rule = (
        _able(db, reliances, successor),
        db.execute(_RULE, {"id": successor.id}).scalar_one(),
    )
    moving = [each for each in reliances if each.peer_id in able]
    _drop(db, moving)
    keep(db, [moved(each, successor.id, rule) for each in moving])
    return [
        Notice(peer_id, successor.id, [Reading(EventType.CORRECTED, about)], rule=rule)
        for peer_id, about in known_by_peer(moving).items()
    ] + end(db, [each for each in reliances if each.peer_id not in able])


def moved(reliance: Reliance, record_id: int, rule: int) -> Reliance:
    known = reliance.known._replace(rules=sorted({*reliance.known.rules, rule}))
    return Reliance(reliance.peer_id, record_id, known)


def end(db: Connection, reliances: Sequence[Reliance]) -> list[Notice]:
    """Returns what to send. A folded duplicate rests on two records, and is withdrawn once."""
    _drop(db, reliances)
    for public_id, peer_ids in _perhaps_folded(db, reliances).items():
        _release(db, peer_ids, public_id)
    distinct = {(each.peer_id, each.known.public_id): each.known for each in reliances}
    return [
        Notice(peer_id, None, [Reading(EventType.WITHDRAWN, [known])])
        for (peer_id, _), known in distinct.items()
    ]


def withdraw(db: Connection, reliances: Sequence[Reliance]) -> None:
    events.send(db, end(db, reliances))


def known_by_peer(reliances: Iterable[Reliance]) -> dict[int, list[Known]]:
    found: dict[int, list[Known]] = {}
    for each in reliances:
        found.setdefault(each.peer_id, []).append(each.known)
    return found


def fold(db: Connection, reliances: Sequence[Reliance], survivor: Record) -> list[Reliance]:
    """Whoever relies on a duplicate also rests on the memory that absorbed it. Returns those."""
    # A summary of episodes is no duplicate of one, so correcting it does not correct them.
    summarised = set(versions.sources_of(db, [survivor.id]))
    able = _able(db, reliances, survivor)
    added = [
        Reliance(each.peer_id, survivor.id, each.known)
        for each in reliances
        if each.peer_id in able and each.record_id not in summarised
    ]
    keep(db, [each for each in on_records(db, [survivor.id]) if each.peer_id in able] + added)
    return added


def unfold(db: Connection, duplicate: Record) -> None:
    """A restored memory stands on its own again, whatever has become of its survivor."""
    peer_ids = {each.peer_id for each in on_records(db, [duplicate.id])}
    _release(db, peer_ids, duplicate.public_id, but=duplicate.id)


def after_narrowing(db: Connection, record_ids: Collection[int]) -> None:
    withdraw_unreadable(db, on_records(db, record_ids))


def after_losing_access(db: Connection, peer_ids: Collection[int]) -> None:
    """For peers that have left a session or a group, or become guests."""
    for peer_id in peer_ids:
        withdraw_unreadable(db, _found(db.execute(_OF_PEER, {"peer": peer_id})))


def withdraw_unreadable(db: Connection, reliances: Sequence[Reliance]) -> None:
    lost = []
    for batch in batches(reliances):
        readers = load_readers(db, {each.peer_id for each in batch})
        rules = reading.rules_of(db, {each.record_id for each in batch})
        lost += [r for r in batch if not may_read(Viewer(readers[r.peer_id]), rules[r.record_id])]
    withdraw(db, lost)


def _perhaps_folded(db: Connection, reliances: Sequence[Reliance]) -> dict[str, set[int]]:
    """The memories among these that may rest on further records, each with its peers."""
    if not reliances:
        return {}
    ids = {each.record_id for each in reliances}
    standing = {row.id: row.public_id for row in db.execute(_NOT_DEMOTED, {"ids": ids})}
    found: dict[str, set[int]] = {}
    for each in reliances:
        if standing.get(each.record_id) != each.known.public_id:
            found.setdefault(each.known.public_id, set()).add(each.peer_id)
    return found


def _release(db: Connection, peer_ids: Collection[int], public_id: str, but: int = 0) -> None:
    """These peers no longer rely on the memory, wherever it has come to rest."""
    rows = _found(db.execute(_NAMING, {"peers": peer_ids, "id": public_id, "but": but}))
    _drop(db, rows)
    keep(db, [each for each in rows if each.known.public_id != public_id])


def _able(db: Connection, reliances: Sequence[Reliance], record: Record) -> set[int]:
    readers = load_readers(db, {each.peer_id for each in reliances})
    return {id_ for id_, reader in readers.items() if may_read(Viewer(reader), record.rule)}


def _found(rows: Iterable[Sequence[Any]]) -> list[Reliance]:
    return [Reliance(peer, record, Known(*each)) for peer, record, known in rows for each in known]


def _drop(db: Connection, reliances: Iterable[Reliance]) -> None:
    if rows := [{"peer": each.peer_id, "record": each.record_id} for each in reliances]:
        db.execute(_ONE, rows)
