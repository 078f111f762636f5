"""The events of a remembered memory. Each peer gets the one that matters most to it.

In order: what it relied on is withdrawn or corrected; a memory that it has is disputed; the new
one is shared with it, or matches. A peer that already has the same statement hears nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, may_read
from sinan.access.viewers import load_readers
from sinan.memory import echoes
from sinan.memory.memory import State
from sinan.memory.outcomes import Outcome, Remembered
from sinan.records import reading
from sinan.records.notices import announcing, events, reliance
from sinan.records.notices.events import EventType, Known, Notice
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
    .where(records.c.first_id == bindparam("first"))
)
_OWNED = select(records.c.owner_id, records.c.id, records.c.public_id, records.c.rule)
_BY_IDS = _OWNED.where(among(records.c.id, "ids"))
_BY_PUBLIC_IDS = _OWNED.where(among(records.c.public_id, "ids"))


@dataclass(frozen=True, slots=True)
class _Cause:
    db: Connection
    author_id: int | None
    record: Record


def tell(db: Connection, caller: Caller, written: Remembered, near: Sequence[int]) -> None:
    """`near` are the `echoes.candidates` for it."""
    if written.outcome in (Outcome.NONE, Outcome.MERGE):
        return
    row = db.execute(_WRITTEN, {"id": written.id}).one()
    cause = _Cause(db, caller.peer_id, reading.load_unchecked(db, [row.id])[row.id])
    replaced = _relying(cause, written.superseded)
    if written.outcome is Outcome.OVERRIDE:
        replaced += reliance.on_records(db, db.scalars(_RELIED_ON, {"first": row.first_id}))
    told = reliance.correct(db, replaced, cause.record)
    retracted = _relying(cause, written.retracted)
    told |= reliance.withdraw(db, retracted)
    if row.state != State.CURRENT or not announcing.has_other_readers(cause.record.rule.grant):
        return
    settled: set[int | None] = {*told, caller.peer_id}
    if others := set(near) - {row.id}:
        found = echoes.among_current(db, cause.record.text, parse_scope(row.scope), others)
        settled |= {each.peer_id for each in _having(db, found.same)}
        disputed = [each for each in _having(db, found.rivals) if each.peer_id not in settled]
        settled |= _dispute(cause, disputed)
    announcing.announce(db, [cause.record], but=settled)


def _relying(cause: _Cause, public_ids: Sequence[str]) -> list[Reliance]:
    """An owner relies on its own memory, when it is a teammate who corrects it."""
    if not public_ids:
        return []
    rows = cause.db.execute(_BY_PUBLIC_IDS, {"ids": public_ids}).all()
    owners = [_owning(*row) for row in rows if row.owner_id != cause.author_id]
    return _distinct(reliance.on_records(cause.db, [row.id for row in rows]) + owners)


def _having(db: Connection, record_ids: frozenset[int]) -> list[Reliance]:
    """Those who own these memories or were served them."""
    if not record_ids:
        return []
    owners = [_owning(*row) for row in db.execute(_BY_IDS, {"ids": record_ids})]
    return _distinct(owners + reliance.on_records(db, record_ids))


def _dispute(cause: _Cause, holders: list[Reliance]) -> set[int]:
    by_peer: dict[int, list[Known]] = {}
    for each in holders:
        by_peer.setdefault(each.peer_id, []).append(each.known)
    readers = load_readers(cause.db, by_peer) if by_peer else {}
    notices = [
        Notice(peer_id, EventType.DISPUTED, cause.record.id, about)
        for peer_id, about in by_peer.items()
        if may_read(Viewer(readers[peer_id]), cause.record.rule)
    ]
    events.send(cause.db, notices)
    return set(by_peer)


def _owning(owner_id: int, record_id: int, public_id: str, rule: int) -> Reliance:
    return Reliance(owner_id, record_id, Known(record_id, public_id, rule))


def _distinct(reliances: list[Reliance]) -> list[Reliance]:
    return list({(each.peer_id, each.record_id): each for each in reliances}.values())
