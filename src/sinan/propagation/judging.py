"""Turns stored events into what a caller may be told now. Every delivery passes through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, audiences_admit
from sinan.access.rules import decode_rule
from sinan.memory import loading
from sinan.memory.memory import Memory, State
from sinan.records import reading
from sinan.records.notices.events import EventType, Known
from sinan.records.record import Record, RecordType
from sinan.store.columns import among
from sinan.store.tables import events, rules

STORED = select(
    events.c.id,
    events.c.public_id,
    events.c.at,
    events.c.record_id,
    events.c.rule,
    events.c.last_word,
    events.c.readings,
)
Stored = Row[*tuple[Any, ...]]

_RULES = select(rules.c.number, rules.c.definition).where(
    rules.c.workspace_id == bindparam("workspace"), among(rules.c.number, "numbers")
)


@dataclass(frozen=True, slots=True)
class Event:
    #: Orders a peer's events. It counts other peers' too, so it is never shown.
    number: int
    id: str
    type: EventType
    at: datetime
    record_id: str
    #: None for a withdrawal.
    record: Record | None = None
    memory: Memory | None = None
    #: The memories that it corrects or disputes, by the ids under which the peer had them. For a
    #: withdrawal, any further ones that go with it.
    about: Sequence[str] = ()

    @property
    def is_current(self) -> bool:
        if self.memory is None:
            return self.record is not None
        return self.memory.state is State.CURRENT or self.memory.state.is_demoted


def judge(db: Connection, caller: Caller, viewer: Viewer, stored: Sequence[Stored]) -> list[Event]:
    """An event whose record is hidden or erased is absent."""
    if not stored:
        return []
    ids = list({row.record_id for row in stored if row.record_id})
    readable = {record.id: record for record in reading.load(db, viewer, ids)}
    memory_ids = [id_ for id_, record in readable.items() if record.type is RecordType.MEMORY]
    memories = {memory.record.id: memory for memory in loading.load(db, viewer, memory_ids)}
    unmentionable = _unmentionable(db, caller, viewer, stored)
    found = []
    for row in stored:
        type_, about = _reading(row, unmentionable)
        record = readable.get(row.record_id)
        lost = type_ is EventType.CORRECTED and not record
        # For any other lost correction, this reader gets a withdrawal as an event of its own.
        if lost and (row.last_word or row.rule in unmentionable or _peer_may_read(db, viewer, row)):
            type_ = EventType.WITHDRAWN
        if type_ is EventType.WITHDRAWN:
            found.append(Event(row.id, row.public_id, type_, row.at, about[0], about=about[1:]))
        elif type_ and record:
            memory = memories.get(record.id)
            id_ = memory.id if memory else record.public_id
            found.append(Event(row.id, row.public_id, type_, row.at, id_, record, memory, about))
    return found


def _reading(row: Stored, unmentionable: set[int]) -> tuple[EventType | None, list[str]]:
    for type_, about in row.readings:
        ids = [k.public_id for k in starmap(Known, about) if unmentionable.isdisjoint(k.rules)]
        if ids or not about:
            return type_ and EventType(type_), list(dict.fromkeys(ids))
    return None, []


def _unmentionable(
    db: Connection, caller: Caller, viewer: Viewer, stored: Sequence[Stored]
) -> set[int]:
    """The rules of memories whose very ids are not for this audience."""
    if not viewer.audiences:
        return set()
    known = [Known(*each) for row in stored for _, about in row.readings for each in about]
    numbers = {row.rule for row in stored if row.rule}.union(*(each.rules for each in known))
    found = db.execute(_RULES, {"workspace": caller.workspace_id, "numbers": numbers})
    return {number for number, rule in found if not audiences_admit(viewer, decode_rule(rule))}


def _peer_may_read(db: Connection, viewer: Viewer, row: Stored) -> bool:
    return bool(viewer.audiences and reading.load(db, Viewer(viewer.reader), [row.record_id]))
