"""Who relies on which memory, and so is told when it is corrected or withdrawn.

A peer relies on a memory from the time that it is served. A correction moves that reliance on to
the new record, and a withdrawal ends it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

from sqlalchemy import (
    Connection,
    Text,
    bindparam,
    cast,
    delete,
    insert,
    select,
)

from sinan.access.callers import viewers_of
from sinan.access.read_policy import Viewer
from sinan.events import fanout, storage
from sinan.events.storage import EventType, Known, Notice, Reading
from sinan.repository import directory
from sinan.repository.models import (
    Memory,
    Record,
    State,
)
from sinan.repository.read_entries import Given
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store.columns import (
    among,
    batches,
)
from sinan.store.prepared import Prepared
from sinan.store.tables import served
from sinan.text.similarity import gist_of, similarity


@dataclass(frozen=True, slots=True)
class Reliance:
    peer_id: int
    #: On what it rests now. Several may: earlier records, until the peer has been given this one,
    #: and duplicates that were folded into it.
    record_id: int
    known: Known


# A successor that is less like the old text than this does not lead a digest as its correction.
# It is the highest round value that every real update in the stories of docs/memory.md reaches.
_RELATED = 0.1

_ROWS = select(served.c.peer_id, served.c.record_id, served.c.known).order_by(served.c.record_id)
_OF_PEER = _ROWS.where(served.c.peer_id == bindparam("peer"))
_ON_RECORDS = _ROWS.where(among(served.c.record_id, "ids"))
_OF_PEER_ON_RECORDS = Prepared(_OF_PEER.where(among(served.c.record_id, "ids")))
_NAMING = _ROWS.where(
    among(served.c.peer_id, "peers"),
    served.c.record_id != bindparam("but"),
    cast(served.c.known, Text).contains(bindparam("id")),
)
_ADD = Prepared(insert(served))
_ONE = Prepared(
    delete(served).where(
        served.c.peer_id == bindparam("peer"), served.c.record_id == bindparam("record")
    )
)


def on_records(db: Connection, record_ids: Iterable[int]) -> list[Reliance]:
    return _found(db.execute(_ON_RECORDS, {"ids": record_ids}))


def of_peer(
    db: Connection, peer_id: int, record_ids: Iterable[int] | None = None
) -> list[Reliance]:
    """On these records, or on any."""
    if record_ids is None:
        return _found(db.execute(_OF_PEER, {"peer": peer_id}))
    return _found(_OF_PEER_ON_RECORDS.all(db, {"peer": peer_id, "ids": record_ids}))


def keep(db: Connection, reliances: Sequence[Reliance]) -> None:
    """Replaces each peer's earlier note of what it was served for the same record."""
    rows: dict[tuple[int, int], dict[str, Known]] = {}
    for each in reliances:
        rows.setdefault((each.peer_id, each.record_id), {})[each.known.public_id] = each.known
    _drop(db, reliances)
    new = (
        {"peer_id": peer_id, "record_id": record_id, "known": list(known.values())}
        for (peer_id, record_id), known in rows.items()
    )
    _ADD.run(db, *new)


def correct(
    store: UnfilteredRecords, reliances: Sequence[Reliance], successor: Record
) -> list[Notice]:
    """Moves them on, and returns what to send: a withdrawal, to a peer that may not read it."""
    able = _able(store, reliances, successor)
    moving = [each for each in reliances if each.peer_id in able]
    _drop(store.db, moving)
    keep(store.db, [moved(each, successor.id, successor.rule_number) for each in moving])
    lost = end(store, [each for each in reliances if each.peer_id not in able])
    return _corrections(store, moving, successor, EventType.CORRECTED) + lost


def correct_for_its_readers(
    store: UnfilteredRecords, reliances: Sequence[Reliance], correction: Record, type_: EventType
) -> list[Notice]:
    """For a correction that is not binding. The old memory holds elsewhere, so they stay on it."""
    able = _able(store, reliances, correction)
    told = [each for each in reliances if each.peer_id in able]
    return _corrections(store, told, correction, type_, only_if_seen=True)


def _corrections(
    store: UnfilteredRecords,
    told: Sequence[Reliance],
    record: Record,
    type_: EventType,
    only_if_seen: bool = False,
) -> list[Notice]:
    given = store.load({each.known.record_id for each in told})
    new = gist_of(record.text)
    related = {
        id_
        for id_, old in given.items()
        if old.public_id == record.public_id or similarity(gist_of(old.text), new) >= _RELATED
    }
    notices = []
    for peer_id, about in known_by_peer(told).items():
        unrelated = related.isdisjoint(known.record_id for known in about)
        reading = Reading(type_, about, only_if_seen, unrelated)
        notices.append(Notice(peer_id, record.id, [reading], rule=record.rule_number))
    return notices


def moved(reliance: Reliance, record_id: int, rule: int) -> Reliance:
    known = reliance.known._replace(rules=sorted({*reliance.known.rules, rule}))
    return Reliance(reliance.peer_id, record_id, known)


def end(store: UnfilteredRecords, reliances: Sequence[Reliance]) -> list[Notice]:
    """Returns what to send. A folded duplicate rests on two records, and is withdrawn once."""
    _drop(store.db, reliances)
    for public_id, peer_ids in _perhaps_folded(store, reliances).items():
        _release(store.db, peer_ids, public_id)
    distinct = {(each.peer_id, each.known.public_id): each.known for each in reliances}
    return [
        Notice(peer_id, None, [Reading(EventType.WITHDRAWN, [known])])
        for (peer_id, _), known in distinct.items()
    ]


def withdraw(store: UnfilteredRecords, reliances: Sequence[Reliance]) -> None:
    fanout.send(store.db, end(store, reliances))


def known_by_peer(reliances: Iterable[Reliance]) -> dict[int, list[Known]]:
    found: dict[int, list[Known]] = {}
    for each in reliances:
        found.setdefault(each.peer_id, []).append(each.known)
    return found


def fold(store: UnfilteredRecords, reliances: Sequence[Reliance], survivor: Record) -> None:
    """Whoever relies on a duplicate also rests on the memory that absorbed it."""
    able = _able(store, reliances, survivor)
    added = [Reliance(e.peer_id, survivor.id, e.known) for e in reliances if e.peer_id in able]
    held = [each for each in on_records(store.db, [survivor.id]) if each.peer_id in able]
    keep(store.db, held + added)


def unfold(db: Connection, duplicate: Record) -> None:
    """A restored memory stands on its own again, whatever has become of its survivor."""
    peer_ids = {each.peer_id for each in on_records(db, [duplicate.id])}
    _release(db, peer_ids, duplicate.public_id, but=duplicate.id)


def withdraw_unreadable(store: UnfilteredRecords, reliances: Sequence[Reliance]) -> None:
    """An end date withdraws nothing. The peer hears nothing while it holds, and if it is lifted,
    what the peer was served still stands."""
    lost = []
    for batch in batches(reliances):
        viewers = viewers_of(store.db, store.workspace_id, {each.peer_id for each in batch})
        viewers = {id_: _with_no_end_date(viewer) for id_, viewer in viewers.items()}
        records = store.load({each.record_id for each in batch})
        for each in batch:  # a record that does not load is one whose erasure is unfinished
            record = records.get(each.record_id)
            if not (record and record.is_readable_by(viewers[each.peer_id])):
                lost.append(each)
    withdraw(store, lost)


def unnoted(reader: Reader, shown: Iterable[tuple[str, str]]) -> list[Given]:
    """Of the ids and texts that an answer shows, those that `note` must be given.

    Usually there are none.
    """
    loaded = {memory.record.id: memory for memory in filter(None, starmap(reader.loaded, shown))}
    if reader.caller.peer is None or not loaded:
        return []
    for each in of_peer(reader.db, reader.caller.peer_id or 0, list(loaded)):
        if (memory := loaded.get(each.record_id)) and each.known == _known(memory.record):
            del loaded[each.record_id]
    return [g for m in loaded.values() for g in _resting(reader, _known(m.record), m)]


def note(store: UnfilteredRecords, given: Mapping[int, Sequence[Given]]) -> None:
    """Notes that these peers were served these memories, which have not changed since."""
    changed: list[Reliance] = []
    for peer_id, own in given.items():
        rows: dict[int, list[Known]] = {each.rests_on: [] for each in own}
        for held in of_peer(store.db, peer_id, list(rows)) if rows else ():
            rows[held.record_id].append(held.known)
        for record_id, public_id, rules, rests_on, _ in own:
            if rests_on == record_id:
                if any(earlier.public_id != public_id for earlier in rows[record_id]):
                    storage.mark_as_last(store.db, peer_id, record_id)
                rows[record_id].clear()
            rows[rests_on].append(Known(record_id, public_id, rules))
        changed += (Reliance(peer_id, id_, known) for id_, row in rows.items() for known in row)
    keep(store.db, changed)


def note_now(reader: Reader, shown: Iterable[tuple[str, str]]) -> None:
    """Within a write: that the caller is being served these ids and texts."""
    store = UnfilteredRecords(reader.db, reader.workspace_id)
    note(store, {directory.own_id(reader.db, reader.caller): unnoted(reader, shown)})


def note_late(reader: Reader, given: Sequence[Given]) -> None:
    """Like `note`, for the caller, when the memories may have changed since they were read.

    One that was corrected or withdrawn gets its event here.
    """
    db, peer_id = reader.db, directory.own_id(reader.db, reader.caller)
    store, peer = UnfilteredRecords(db, reader.workspace_id), _with_no_audience(reader)
    # What holds for this audience may have been corrected in front of another.
    holding = {m.id: m for m in reader.find_memories(g.public_id for g in given) if m.state.holds}
    unchanged: list[Given] = []
    for each in given:
        known = Known(*each[:3])
        latest = holding.get(known.public_id)
        for memory in () if latest else peer.find_memories([known.public_id]):
            latest = peer.what_holds_for(memory)
        relying = Reliance(peer_id, known.record_id, known)
        if latest is None:
            withdraw(store, [relying])
        elif latest.record.id == known.record_id:
            unchanged += _resting(reader, known, latest)
            for update in reader.load(sorted(set(latest.updated_by).difference(each.updated_by))):
                _tell_once(store, relying, update, only_if_seen=True)
        elif not of_peer(db, peer_id, [latest.record.id]):
            fanout.send(db, correct(store, [relying], latest.record))
        # Another of its readers has the new one, which does not help the one that had the old.
        elif _tell_once(store, relying, latest.record) and latest.id != known.public_id:
            storage.mark_as_last(db, peer_id, latest.record.id)
    note(store, {peer_id: unchanged})


def _tell_once(
    store: UnfilteredRecords, relying: Reliance, record: Record, *, only_if_seen: bool = False
) -> bool:
    """Sends a correction, unless an earlier read has already earned the peer the same one."""
    if storage.has_correction(store.db, relying.peer_id, record.id, relying.known.record_id):
        return False
    fanout.send(store.db, _corrections(store, [relying], record, EventType.CORRECTED, only_if_seen))
    return True


def _resting(reader: Reader, known: Known, memory: Memory) -> Iterator[Given]:
    """On the memory's own record, and on those that it has been folded into."""
    yield Given(*known, known.record_id, memory.updated_by)
    passed = set()
    while memory.state in (State.FOLDED, State.SUPERSEDED) and memory.id not in passed:
        passed.add(memory.id)
        store, successor = UnfilteredRecords(reader.db, reader.workspace_id), memory.successor
        # A summary of episodes is no duplicate of one, so correcting it does not correct them.
        if successor is None or store.is_made_from(successor, memory.record):
            return
        if not (following := _with_no_audience(reader).find_memories([successor.public_id])):
            return
        (memory,) = following
        # An audience that may not hear of a link is not told what lies beyond it.
        known = known._replace(rules=sorted({*known.rules, memory.record.rule_number}))
        if memory.state.holds and memory.record.id != known.record_id:
            yield Given(*known, memory.record.id)


def _with_no_end_date(viewer: Viewer) -> Viewer:
    peer = viewer.principal
    return (
        replace(viewer, principal=replace(peer, expired=False)) if peer and peer.expired else viewer
    )


def _with_no_audience(reader: Reader) -> Reader:
    store = UnfilteredRecords(reader.db, reader.workspace_id)
    return store.reader(reader.caller, replace(reader.viewer, audiences=()))


def _known(record: Record) -> Known:
    return Known(record.id, record.public_id, [record.rule_number])


def _perhaps_folded(store: UnfilteredRecords, reliances: Sequence[Reliance]) -> dict[str, set[int]]:
    """The memories among these that may rest on further records, each with its peers."""
    if not reliances:
        return {}
    latest = store.ids_of({each.known.public_id for each in reliances})
    folded = store.folded_among(latest.values())
    found: dict[str, set[int]] = {}
    for each in reliances:
        if latest.get(each.known.public_id) != each.record_id or each.record_id in folded:
            found.setdefault(each.known.public_id, set()).add(each.peer_id)
    return found


def _release(db: Connection, peer_ids: Collection[int], public_id: str, but: int = 0) -> None:
    """These peers no longer rely on the memory, wherever it has come to rest."""
    rows = _found(db.execute(_NAMING, {"peers": peer_ids, "id": public_id, "but": but}))
    _drop(db, rows)
    keep(db, [each for each in rows if each.known.public_id != public_id])


def _able(store: UnfilteredRecords, reliances: Sequence[Reliance], record: Record) -> set[int]:
    viewers = viewers_of(store.db, store.workspace_id, {each.peer_id for each in reliances})
    return {id_ for id_, viewer in viewers.items() if record.is_readable_by(viewer)}


def _found(rows: Iterable[Sequence[Any]]) -> list[Reliance]:
    return [Reliance(peer, record, Known(*each)) for peer, record, known in rows for each in known]


def _drop(db: Connection, reliances: Iterable[Reliance]) -> None:
    _ONE.run(db, *({"peer": each.peer_id, "record": each.record_id} for each in reliances))
