"""Writes the rows of memories. Whether to do so is decided by the callers of this module."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from sinan.access.callers import Caller
from sinan.access.rules import Rule
from sinan.memory import facets
from sinan.memory.memory import Content, Evidence, Memory, State
from sinan.records import adding, indexing, rulebook, versions
from sinan.records.adding import NewRecord
from sinan.records.membership import SessionRef
from sinan.records.metadata import MAX_ENTITIES
from sinan.records.notices import reliance
from sinan.records.record import Record, RecordType
from sinan.search.analysis import analyse
from sinan.store.columns import among, now
from sinan.store.tables import memories, records

MAX_DETAIL_LENGTH = 25_000
MAX_TAGS = 100

_ADD = insert(memories)


@dataclass(frozen=True, slots=True)
class Placement:
    """Whose a memory is, and who may read it."""

    owner: str
    rule: Rule
    session: SessionRef | None

    @classmethod
    def of(cls, memory: Memory) -> "Placement":
        record = memory.record
        session = SessionRef(record.session_id or 0, record.session) if record.session else None
        return cls(record.owner, record.rule, session)


@dataclass(frozen=True, slots=True)
class NewMemory:
    summary: str
    content: Content
    placement: Placement
    occurred_at: datetime


def add(db: Connection, caller: Caller, new: NewMemory, made_from: Sequence[Memory] = ()) -> Record:
    sources = versions.with_their_sources(db, [m.record.id for m in made_from]) if made_from else []
    record = _add_record(db, caller, new, source_ids=sources)
    _add_row(db, caller, new, record, record.public_id, 1, State.CURRENT)
    return record


def override(db: Connection, caller: Caller, old: Memory, new: NewMemory) -> Record:
    """The next version takes the id, and the old one goes to history."""
    # Not `old.version`, which leaves out the versions that an audience hides.
    stored = select(memories.c.version).where(memories.c.record_id == old.record.id)
    version = db.execute(stored).scalar_one() + 1
    versions.give_up_id(db, old.record.id)
    versions.end(db, caller.workspace_id, old.record.id, new.occurred_at)
    _set(db, [old], state=State.OVERRIDDEN)
    record = _add_record(db, caller, new, public_id=old.id, first_id=old.first_id)
    _add_row(db, caller, new, record, old.id, version, State.CURRENT)
    return record


def add_to_history(db: Connection, caller: Caller, current: Memory, late: NewMemory) -> None:
    """For an old value that arrives after a newer one. It held until the next version did."""
    # Versions under another rule may be hidden from this one's readers, so they bound nothing.
    rule = rulebook.number_of(db, caller.workspace_id, late.placement.rule)
    chain = (records.c.first_id == current.first_id) & (records.c.rule == rule)
    at = late.occurred_at
    same = (records.c.text == late.summary, records.c.occurred_at == at)
    if db.scalar(select(records.c.id).where(chain, *same).limit(1)):
        return
    following = select(func.min(records.c.occurred_at)).where(chain, records.c.occurred_at > at)
    until = db.scalar(following) or current.asserted_at
    cut_short = select(records.c.id).where(
        chain, records.c.occurred_at <= at, records.c.ended_at > at
    )
    for record_id in db.scalars(cut_short).all():
        versions.end(db, caller.workspace_id, record_id, at)
    record = _add_record(db, caller, late, first_id=current.first_id)
    versions.end(db, caller.workspace_id, record.id, until)
    _add_row(db, caller, late, record, current.id, 0, State.OVERRIDDEN)


def retire(db: Connection, caller: Caller, old: Memory, state: State, successor: Record) -> None:
    """Superseded, it held until its successor did. Retracted, it never held."""
    until = old.record.occurred_at if state is State.RETRACTED else successor.occurred_at
    versions.end(db, caller.workspace_id, old.record.id, max(until, old.record.occurred_at))
    _set(db, [old], state=state, **_pointing_at(successor))


def demote(
    db: Connection,
    caller: Caller,
    group: Sequence[Memory],
    state: State,
    into: Record | None = None,
) -> None:
    """Folds or forgets them, or with `State.CURRENT` restores them."""
    versions.set_demoted(db, caller.workspace_id, [m.record.id for m in group], state.is_demoted)
    _set(db, group, state=state, **_pointing_at(into))
    if into:
        reliance.fold(db, reliance.on_records(db, [m.record.id for m in group]), into)
    for memory in group:
        if memory.state is State.FOLDED:
            reliance.unfold(db, memory.record)


def absorb(db: Connection, caller: Caller, memory: Memory, said: Content, at: datetime) -> bool:
    """Takes what a restatement adds. Returns False if its detail, tags or entities did not fit."""
    old = memory.content
    details = [old.detail] if old.detail else []
    if said.detail and said.detail not in (old.detail or ""):
        details.append(said.detail)
    detail = "\n\n".join(details) or None
    declared = tuple(dict.fromkeys(old.declared + said.declared))
    tags = tuple(dict.fromkeys(old.tags + said.tags))
    fits = (
        len(detail or "") <= MAX_DETAIL_LENGTH
        and len(declared) <= MAX_ENTITIES
        and len(tags) <= MAX_TAGS
    )
    new = replace(
        said, kind=old.kind, scope=old.scope, evidence=_later(old.evidence, said.evidence)
    )
    if fits:
        new = replace(new, detail=detail, declared=declared, tags=tags)
    else:
        new = replace(new, detail=old.detail, declared=old.declared, tags=old.tags)
    _set(db, [memory], asserted_at=max(memory.asserted_at, at), **_columns(new))
    if (new.detail, new.declared, new.tags, new.guard) != (
        old.detail,
        old.declared,
        old.tags,
        old.guard,
    ):
        extra = facets.extra_terms(memory.summary, new)
        indexing.declare(db, caller.workspace_id, memory.record.id, list(new.declared), extra)
    return fits


def _later(held: Evidence, offered: Evidence) -> Evidence:
    """A check with a result is replaced only by a later one, which need not say how."""
    if held.at is not None and (offered.at is None or offered.at < held.at):
        return held
    if offered.cmd or offered.expect or offered.artifact:
        return offered
    return replace(held, result=offered.result, at=offered.at)


def _add_record(db: Connection, caller: Caller, new: NewMemory, **lineage: Any) -> Record:
    content, placement = new.content, new.placement
    analysis = analyse(new.summary, content.declared, facets.extra_terms(new.summary, content))
    item = NewRecord(
        RecordType.MEMORY,
        analysis,
        placement.owner,
        placement.session,
        placement.rule,
        new.occurred_at,
        metadata={},
        **lineage,
    )
    return adding.add(db, caller.workspace_id, [item])[0]


def _add_row(
    db: Connection,
    caller: Caller,
    new: NewMemory,
    record: Record,
    memory_id: str,
    version: int,
    state: State,
) -> None:
    row = {
        "record_id": record.id,
        "memory_id": memory_id,
        "version": version,
        "state": state,
        "author_id": caller.peer_id,
        "written_at": now(),
        "asserted_at": new.occurred_at,
    }
    db.execute(_ADD, row | _columns(new.content))


def _columns(content: Content) -> dict[str, Any]:
    evidence, guard = content.evidence, content.guard
    return {
        "kind": content.kind,
        "scope": content.scope.text,
        "detail": content.detail,
        "tags": content.tags,
        "source": content.source,
        "confidence": content.confidence,
        "importance": content.importance,
        "editable_by": content.editable_by,
        "verify_cmd": evidence.cmd,
        "verify_expect": evidence.expect,
        "verify_artifact": evidence.artifact,
        "verify_result": evidence.result,
        "verified_at": evidence.at,
        "guard_trigger": guard and guard.trigger,
        "guard_action": guard and guard.action,
    }


def _pointing_at(successor: Record | None) -> dict[str, Any]:
    return {
        "successor_id": successor and successor.id,
        "successor_public_id": successor and successor.public_id,
    }


def _set(db: Connection, group: Sequence[Memory], **values: Any) -> None:
    chosen = among(memories.c.record_id, [memory.record.id for memory in group])
    db.execute(update(memories).where(chosen), values)
