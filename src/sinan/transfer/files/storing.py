"""Stores messages and memories as a file has them. Nothing is merged, and no event is raised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection, bindparam, insert, update

from sinan.memory import facets
from sinan.memory.memory import Content, Guard, State
from sinan.records import adding
from sinan.records.adding import NewRecord
from sinan.records.membership import SessionRef
from sinan.records.record import RecordType
from sinan.search.analysis import Analysis, analyse
from sinan.store.columns import random_id
from sinan.store.tables import memories, records, uses
from sinan.text.scope import parse_scope
from sinan.transfer.files import lines
from sinan.transfer.files.naming import Ids


@dataclass(frozen=True, slots=True)
class Analysed:
    """A record with the slow part of storing it done, before the write lock is taken."""

    line: lines.Record
    analysis: Analysis

    @classmethod
    def of(cls, line: lines.Record) -> Self:
        extra = ""
        if isinstance(line, lines.Memory):
            indexed = Content(
                kind=line.kind,
                scope=parse_scope(line.scope),
                detail=line.detail,
                tags=line.tags,
                guard=Guard(line.guard.trigger, line.guard.action) if line.guard else None,
            )
            extra = facets.extra_terms(line.text, indexed)
        return cls(line, analyse(line.text, line.entities, extra))


@dataclass(frozen=True, slots=True)
class Placing:
    """Where what a file calls by an id is to be found in the store."""

    public_id: Callable[[str], str]
    #: An erased record gets number 0 of the workspace, which no record has.
    record: Callable[[lines.Link], int]
    first_version: Callable[[str], int]


def add_records(
    db: Connection, workspace_id: int, ids: Ids, placing: Placing, batch: Sequence[Analysed]
) -> list[int]:
    """Returns their ids. Successors and first versions are looked for once all are added."""
    added = adding.add(db, workspace_id, [_new_record(ids, placing, each) for each in batch])
    versions = {
        record.id: each.line
        for record, each in zip(added, batch, strict=True)
        if isinstance(each.line, lines.Memory)
    }
    if versions:
        standings = [
            {
                "record": id_,
                "first_id": placing.first_version(line.id),
                "ended_at": line.ended_at,
                "demoted": State(line.state).is_demoted,
            }
            for id_, line in versions.items()
        ]
        db.execute(update(records).where(records.c.id == bindparam("record")), standings)
        db.execute(
            insert(memories), [_memory_row(ids, placing, *each) for each in versions.items()]
        )
    return [record.id for record in added]


def add_strengths(
    db: Connection, ids: Ids, placing: Placing, batch: Sequence[lines.Strength]
) -> None:
    rows = [
        {
            "peer_id": ids.peer(line.peer),
            "record_id": placing.first_version(line.memory),
            "strength": line.strength,
            "decay": line.decay,
            "count": line.uses,
            "last_at": line.last_used_at,
        }
        for line in batch
    ]
    if rows:
        db.execute(insert(uses), rows)


def _new_record(ids: Ids, placing: Placing, record: Analysed) -> NewRecord:
    line = record.line
    bears_id = isinstance(line, lines.Message) or line.state != "overridden"
    return NewRecord(
        RecordType.MESSAGE if isinstance(line, lines.Message) else RecordType.MEMORY,
        record.analysis,
        line.access.owner,
        SessionRef(ids.session(line.session), line.session) if line.session else None,
        ids.rule(line.access),
        line.occurred_at,
        line.metadata if isinstance(line, lines.Message) else {},
        line.configuration if isinstance(line, lines.Message) else None,
        source_ids=sorted(set(map(placing.record, line.sources))),
        public_id=placing.public_id(line.id) if bears_id else random_id(),
    )


def _memory_row(ids: Ids, placing: Placing, record_id: int, line: lines.Memory) -> dict[str, Any]:
    evidence, guard, successor = line.evidence, line.guard, line.successor
    return {
        "record_id": record_id,
        "memory_id": placing.public_id(line.id),
        "version": line.version,
        "state": line.state,
        "successor_id": placing.record(successor) if successor else None,
        "successor_public_id": placing.public_id(successor.id) if successor else None,
        "author_id": ids.peer(line.author) if line.author else 0,
        "written_at": line.written_at,
        "asserted_at": line.asserted_at,
        "kind": line.kind,
        "confidence": line.confidence,
        "importance": line.importance,
        "editable_by": line.editable_by,
        "scope": parse_scope(line.scope).text,
        "tags": line.tags,
        "source": line.source,
        "detail": line.detail,
        "guard_trigger": guard and guard.trigger,
        "guard_action": guard and guard.action,
        "verify_cmd": evidence.cmd,
        "verify_expect": evidence.expect,
        "verify_artifact": evidence.artifact,
        "verify_result": evidence.result,
        "verified_at": evidence.at,
    }
