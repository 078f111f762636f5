"""Stores messages and memories as a file has them. Nothing is merged, and no event is raised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sinan import claims
from sinan.repository.analysis import Analysis, analyse, analyse_memory
from sinan.repository.links import Link, LinkKind
from sinan.repository.models import Content, Evidence, Guard, SessionRef, State, Use
from sinan.repository.unfiltered import NewRecord, NewVersion, UnfilteredRecords
from sinan.text.scope import parse_scope
from sinan.transfer.files import lines
from sinan.transfer.files.naming import Ids

_FROM_LINKS = {
    "superseded": LinkKind.SUPERSEDED,
    "retracted": LinkKind.RETRACTED,
    "folded": LinkKind.MERGED,
}


@dataclass(frozen=True, slots=True)
class Analysed:
    """A record with the slow part of storing it done, before the write lock is taken."""

    line: lines.Record
    analysis: Analysis

    @classmethod
    def of(cls, line: lines.Record) -> Self:
        if isinstance(line, lines.Message):
            return cls(line, analyse(line.text, line.entities))
        return cls(line, analyse_memory(line.text, _content(line), claims.index_words(line.text)))


@dataclass(frozen=True, slots=True)
class Placing:
    """Where what a file calls by an id is to be found in the store."""

    public_id: Callable[[str], str]
    #: An erased record gets number 0 of the workspace, which no record has.
    record: Callable[[lines.Link], int]
    first_version: Callable[[str], int]


def add_records(
    store: UnfilteredRecords, ids: Ids, placing: Placing, batch: Sequence[Analysed]
) -> list[int]:
    """Returns their ids. The targets of their links are looked for once all are added."""
    added = store.add([_new_record(ids, placing, each) for each in batch])
    store.add_links(
        link
        for record, each in zip(added, batch, strict=True)
        if isinstance(each.line, lines.Memory)
        for link in _links(placing, record.id, each.line)
    )
    return [record.id for record in added]


def add_strengths(
    store: UnfilteredRecords, ids: Ids, placing: Placing, batch: Sequence[lines.Strength]
) -> None:
    store.add_uses(
        (
            ids.peer(s.peer),
            placing.first_version(s.memory),
            Use(s.strength, s.decay, s.uses, s.last_used_at),
        )
        for s in batch
    )


def _new_record(ids: Ids, placing: Placing, record: Analysed) -> NewRecord:
    line = record.line
    new = NewRecord(
        record.analysis,
        line.access.owner,
        SessionRef(ids.session(line.session), line.session) if line.session else None,
        ids.rule(line.access),
        line.occurred_at,
        source_ids=sorted(set(map(placing.record, line.sources))),
        public_id=placing.public_id(line.id),
    )
    if isinstance(line, lines.Message):
        return replace(new, metadata=line.metadata, configuration=line.configuration)
    state = State(line.state)
    version = NewVersion(
        content=_content(line),
        author_id=ids.peer(line.author) if line.author else 0,
        asserted_at=line.asserted_at,
        number=line.version,
        state=State.CURRENT if line.state in _FROM_LINKS else state,
        first_id=placing.first_version(line.id),
        ended_at=line.ended_at if state is State.OVERRIDDEN else None,
        written_at=line.written_at,
        by_operator=line.by_operator,
    )
    return replace(new, version=version)


def _content(line: lines.Memory) -> Content:
    return Content(
        kind=line.kind,
        scope=parse_scope(line.scope),
        detail=line.detail,
        declared=line.entities,
        tags=line.tags,
        source=line.source,
        confidence=line.confidence,
        importance=line.importance,
        editable_by=line.editable_by,
        evidence=Evidence(**dict(line.evidence)),
        guard=Guard(**dict(line.guard)) if line.guard else None,
    )


def _links(placing: Placing, record_id: int, line: lines.Memory) -> list[Link]:
    if line.links or line.state not in _FROM_LINKS:
        return [
            Link(record_id, each.kind, placing.record(each.to), each.binding, each.at, each.fields)
            for each in line.links
        ]
    # Format 1 has only the state. `UnfilteredRecords.finish_links` tells the folds apart.
    target_id = placing.record(line.successor) if line.successor else 0
    return [Link(record_id, _FROM_LINKS[line.state], target_id, True, line.ended_at)]
