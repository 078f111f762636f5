"""The events of a remembered memory. Each peer gets the one that matters most to it.

In order: what it relied on is withdrawn or corrected; a memory that it has is disputed; the new
one is shared with it, or matches. A peer that already has the same statement hears nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, may_read
from sinan.access.viewers import load_readers
from sinan.memory import echoes
from sinan.memory.echoes import Echoes
from sinan.memory.memory import State
from sinan.memory.outcomes import Outcome, Remembered
from sinan.records import reading
from sinan.records.notices import announcing, events, reliance
from sinan.records.notices.events import EventType, Known, Notice, Reading
from sinan.records.notices.reliance import Reliance
from sinan.records.record import Record
from sinan.store.columns import among
from sinan.store.tables import memories, records, served
from sinan.text.scope import parse_scope

_WRITTEN = (
    select(records.c.id, records.c.first_id, memories.c.state, memories.c.scope)
    .join_from(records, memories)
    .where(records.c.public_id == bindparam("id"))
)
_RELIED_ON = (
    select(served.c.record_id)
    .join_from(records, served)
    .where(records.c.first_id == bindparam("first"), records.c.id != bindparam("new"))
)
_OWNED = select(records.c.owner_id, records.c.id, records.c.public_id, records.c.rule)
_BY_IDS = _OWNED.where(among(records.c.id, "ids")).order_by(records.c.id)
_BY_PUBLIC_IDS = _OWNED.where(among(records.c.public_id, "ids")).order_by(records.c.id)


def tell(db: Connection, caller: Caller, written: Remembered, near: Sequence[int]) -> None:
    """`near` are the `echoes.candidates` for it."""
    if written.outcome in (Outcome.NONE, Outcome.MERGE):
        return
    row = db.execute(_WRITTEN, {"id": written.id}).one()
    record = reading.load_unchecked(db, [row.id])[row.id]
    replaced = _relying(db, caller, written.superseded)
    if written.outcome is Outcome.OVERRIDE:
        earlier = db.scalars(_RELIED_ON, {"first": row.first_id, "new": row.id})
        replaced += reliance.on_records(db, earlier)
    notices = reliance.correct(db, replaced, record)
    notices += reliance.end(db, _relying(db, caller, written.retracted))
    if row.state == State.CURRENT and announcing.has_other_readers(record.rule.grant):
        found = echoes.among_current(db, record.text, parse_scope(row.scope), set(near) - {row.id})
        news = _echoing(db, record, found) + announcing.announcements(db, [record])
        notices += [notice for notice in news if notice.peer_id != caller.peer_id]
    events.send(db, _one_each(notices))


def _relying(db: Connection, caller: Caller, public_ids: Sequence[str]) -> list[Reliance]:
    """An owner relies on its own memory, when it is a teammate who corrects it."""
    if not public_ids:
        return []
    rows = db.execute(_BY_PUBLIC_IDS, {"ids": public_ids}).all()
    owners = [_owning(*row) for row in rows if row.owner_id != caller.peer_id]
    return reliance.on_records(db, [row.id for row in rows]) + owners


def _echoing(db: Connection, record: Record, found: Echoes) -> list[Notice]:
    notices = [
        Notice(peer_id, record.id, [Reading(type_, about)])
        for type_, ids in ((None, found.same), (EventType.DISPUTED, found.rivals))
        for peer_id, about in reliance.known_by_peer(_having(db, ids)).items()
    ]
    readers = load_readers(db, {notice.peer_id for notice in notices}) if notices else {}
    return [n for n in notices if may_read(Viewer(readers[n.peer_id]), record.rule)]


def _having(db: Connection, record_ids: frozenset[int]) -> list[Reliance]:
    """Those who own these memories or were served them."""
    if not record_ids:
        return []
    owners = [_owning(*row) for row in db.execute(_BY_IDS, {"ids": record_ids})]
    return owners + reliance.on_records(db, record_ids)


def _one_each(notices: list[Notice]) -> list[Notice]:
    """Joins a peer's notices into one. A withdrawal names one memory, so further ones stay."""
    joined: dict[int, Notice] = {}
    further = []
    for notice in notices:
        (own,) = notice.readings
        if first := joined.get(notice.peer_id):
            if own.type is EventType.WITHDRAWN:
                further.append(notice)
                own = Reading(None, own.about)
            record_id, readings = first.record_id or notice.record_id, [*first.readings, own]
            notice = replace(notice, record_id=record_id, readings=readings, rule=first.rule)
        joined[notice.peer_id] = notice
    return [n for n in joined.values() if any(each.type for each in n.readings)] + further


def _owning(owner_id: int, record_id: int, public_id: str, rule: int) -> Reliance:
    return Reliance(owner_id, record_id, Known(record_id, public_id, [rule]))
