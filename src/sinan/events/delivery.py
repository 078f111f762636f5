"""Turns stored events into what a caller may be told now. Every delivery passes through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import starmap
from typing import Any

from sqlalchemy import (
    Row,
    select,
)

from sinan.access.read_policy import audiences_admit
from sinan.events.storage import EventType, Known, Reading
from sinan.repository.models import (
    Memory,
    Record,
    RecordType,
)
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store.tables import events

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
    #: See `Reading.unrelated`.
    unrelated: bool = False

    @property
    def is_current(self) -> bool:
        if self.memory is None:
            return self.record is not None
        return self.memory.state.holds


def judge(reader: Reader, stored: Sequence[Stored]) -> list[Event]:
    """An event whose record is hidden or erased is absent."""
    if not stored:
        return []
    ids = list({row.record_id for row in stored if row.record_id})
    readable = {record.id: record for record in reader.load(ids)}
    memory_ids = [id_ for id_, record in readable.items() if record.type is RecordType.MEMORY]
    memories = {memory.record.id: memory for memory in reader.load_memories(memory_ids)}
    unmentionable = _unmentionable(reader, stored)
    found = []
    for row in stored:
        record = readable.get(row.record_id)
        type_, about, unrelated = _reading(row, unmentionable, seen=record is not None)
        lost = type_ is EventType.CORRECTED and not record
        # For any other lost correction, this reader gets a withdrawal as an event of its own.
        if lost and (row.last_word or row.rule in unmentionable or _peer_may_read(reader, row)):
            type_ = EventType.WITHDRAWN
        if type_ is EventType.WITHDRAWN:
            found.append(Event(row.id, row.public_id, type_, row.at, about[0], about=about[1:]))
        elif type_ and record:
            memory = memories.get(record.id)
            found.append(
                Event(
                    row.id,
                    row.public_id,
                    type_,
                    row.at,
                    record.public_id,
                    record,
                    memory,
                    about,
                    unrelated,
                )
            )
    return found


def _reading(
    row: Stored, unmentionable: set[int], *, seen: bool
) -> tuple[EventType | None, list[str], bool]:
    """Its type, the ids that it is about, and whether it is an unrelated correction."""
    for type_, about, only_if_seen, unrelated in starmap(Reading, row.readings):
        ids = [k.public_id for k in starmap(Known, about) if unmentionable.isdisjoint(k.rules)]
        if (ids or not about) and (seen or not only_if_seen):
            return type_ and EventType(type_), list(dict.fromkeys(ids)), unrelated
    return None, [], False


def _unmentionable(reader: Reader, stored: Sequence[Stored]) -> set[int]:
    """The rules of memories whose very ids are not for this audience."""
    if not reader.viewer.audiences:
        return set()
    known = [Known(*each) for row in stored for reading in row.readings for each in reading[1]]
    numbers = {row.rule for row in stored if row.rule}.union(*(each.rules for each in known))
    rules = UnfilteredRecords(reader.db, reader.workspace_id).rules(numbers)
    return {number for number, rule in rules.items() if not audiences_admit(reader.viewer, rule)}


def _peer_may_read(reader: Reader, row: Stored) -> bool:
    if not reader.viewer.audiences:
        return False
    found = UnfilteredRecords(reader.db, reader.workspace_id).load([row.record_id]).values()
    return any(record.is_readable_by(replace(reader.viewer, audiences=())) for record in found)
