"""Reads of memories, always for a viewer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, bindparam, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, may_read
from sinan.access.rules import decode_rule
from sinan.access.viewers import viewer_of
from sinan.errors import Invalid
from sinan.memory.memory import Confidence, Content, Editors, Evidence, Guard, Kind, Memory, State
from sinan.records import reading
from sinan.records.record import RULE_OF_RECORD, UNCHECKED, Record, RecordType, record_from
from sinan.search.index import View
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.tables import memories, peers, records, rules
from sinan.text.scope import parse_scope

_RECORD_COLUMNS = len(UNCHECKED.selected_columns)
_authors = peers.alias("authors")
_BY_IDS = (
    UNCHECKED.add_columns(memories.c.memory_id, records.c.first_id, memories.c.version)
    .add_columns(_authors.c.name, *memories.c["written_at", "asserted_at", "state"])
    .add_columns(*memories.c["successor_id", "successor_public_id"], records.c.declared)
    .add_columns(*memories.c["tags", "kind", "scope", "detail", "source", "confidence"])
    .add_columns(*memories.c["importance", "editable_by", "guard_trigger", "guard_action"])
    .add_columns(*memories.c["verify_cmd", "verify_expect", "verify_artifact"])
    .add_columns(*memories.c["verify_result", "verified_at"])
    .join(memories, memories.c.record_id == records.c.id)
    .outerjoin(_authors, _authors.c.id == memories.c.author_id)
    .where(among(records.c.id, "ids"))
)
_BY_PUBLIC_IDS = select(records.c.id).where(
    among(records.c.public_id, "ids"), records.c.workspace_id == bindparam("workspace")
)
_EARLIER_VERSIONS = (
    select(records.c.first_id, memories.c.version, rules.c.definition)
    .join_from(records, memories)
    .join(rules, RULE_OF_RECORD)
    .where(among(records.c.first_id, "firsts"), memories.c.version > 0)
)
_late, _earlier = records.alias("late"), records.alias("earlier")
_scope = lru_cache(maxsize=1024)(parse_scope)


def load(db: Connection, viewer: Viewer, ids: Iterable[int]) -> list[Memory]:
    """Those of the records that are memories and readable, in the order asked for."""
    ids = list(ids)
    found = {}
    for row in db.execute(_BY_IDS, {"ids": ids}).all() if ids else ():
        record = record_from(row[:_RECORD_COLUMNS])
        if may_read(viewer, record.rule):
            found[record.id] = _memory(db, viewer, record, row[_RECORD_COLUMNS:])
    return _renumbered(db, viewer, [found[id_] for id_ in ids if id_ in found])


def load_numbered(view: View, numbers: Iterable[int]) -> list[Memory]:
    return load(view.db, view.viewer, map(view.record_id, numbers))


def get_each(db: Connection, caller: Caller, public_ids: Sequence[str]) -> list[Memory]:
    """Raises NotFound if any is missing or hidden."""
    found = []
    for public_id in dict.fromkeys(public_ids):
        record = reading.get(db, caller, public_id)
        if record.type is not RecordType.MEMORY:
            raise Invalid(f"Record {public_id} is a message, not a memory.")
        found.append(record.id)
    return load(db, viewer_of(db, caller), found)


def versions_of(db: Connection, viewer: Viewer, memory: Memory) -> list[Memory]:
    """The readable versions, in the order in which they held."""
    ids = db.scalars(select(records.c.id).where(records.c.first_id == memory.first_id))
    return sorted(
        load(db, viewer, ids),
        key=lambda m: (m.state is not State.OVERRIDDEN, m.record.occurred_at, m.record.id),
    )


def latest(db: Connection, viewer: Viewer, memory: Memory) -> list[Memory]:
    """The last version of the same memory, if the viewer may read it."""
    return load(db, viewer, _record_ids(db, memory.record, memory.id))


def interrupted(view: View, moment: datetime) -> list[int]:
    """The numbers of the versions that a late value had replaced then, though they came back."""
    pairs = (
        select(_late.c.id, _earlier.c.id)
        .join_from(memories, _late, _late.c.id == memories.c.record_id)
        .join(_earlier, _earlier.c.first_id == _late.c.first_id)
        .where(
            changes.ids_in(view.caller.workspace_id, memories.c.record_id),
            memories.c.version == 0,
            _earlier.c.occurred_at < _late.c.occurred_at,
            _late.c.occurred_at <= moment,
            _late.c.ended_at > moment,
        )
    )
    return [
        view.number_of(earlier)
        for late, earlier in view.db.execute(pairs)
        if view.visible[view.number_of(late)]
    ]


def _record_ids(db: Connection, beside: Record, public_id: str) -> list[int]:
    asked = {"ids": [public_id], "workspace": beside.workspace_id}
    return list(db.scalars(_BY_PUBLIC_IDS, asked))


def _memory(db: Connection, viewer: Viewer, record: Record, row: Sequence[Any]) -> Memory:
    id_, first_id, version, author, written_at, asserted_at, *rest = row
    state, successor_id, successor_public_id, declared, tags, *said = rest
    state, successor = State(state), None
    if successor_id is not None:
        successor = next(iter(reading.load(db, viewer, [successor_id])), None)
        if successor is None and not state.is_demoted:
            state = State.WITHDRAWN
        elif successor is not None:
            successor = replace(successor, public_id=successor_public_id)
    content = _content(tuple(declared or ()), tuple(tags), *said)
    return Memory(
        record, id_, first_id, version, content, author, state, successor, written_at, asserted_at
    )


@lru_cache(maxsize=64)  # most memories state nothing beside their summary
def _content(declared: tuple[str, ...], tags: tuple[str, ...], *said: Any) -> Content:
    kind, scope, detail, source, confidence, importance, editors, trigger, action, *check = said
    return Content(
        kind=Kind(kind),
        scope=_scope(scope),
        detail=detail,
        declared=declared,
        tags=tags,
        source=source,
        confidence=Confidence(confidence),
        importance=importance,
        editable_by=Editors(editors),
        evidence=Evidence(*check),
        guard=Guard(trigger, action) if trigger else None,
    )


def _renumbered(db: Connection, viewer: Viewer, found: list[Memory]) -> list[Memory]:
    """Counts only the versions that the viewer may read. An owner with no audience reads all."""
    owner = viewer.reader.peer if viewer.reader and not viewer.audiences else None
    firsts = {m.first_id for m in found if m.version > 1 and m.record.rule.grant.owner != owner}
    if not firsts:
        return found
    hidden = [
        (first, version)
        for first, version, rule in db.execute(_EARLIER_VERSIONS, {"firsts": firsts})
        if not may_read(viewer, decode_rule(rule))
    ]
    return [
        replace(m, version=m.version - sum(f == m.first_id and v < m.version for f, v in hidden))
        for m in found
    ]
