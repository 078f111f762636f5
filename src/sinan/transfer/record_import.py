"""Stores records as a file has them. Nothing is merged, and no event is raised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from sqlalchemy import Connection, Table, select

from sinan import claims
from sinan.access.rules import Grant, Rule
from sinan.errors import Conflict
from sinan.repository.analysis import Analysis, analyse, analyse_memory, analyse_section
from sinan.repository.links import Link, LinkKind
from sinan.repository.models import Citation, Content, Evidence, Guard, SessionRef, State, Use
from sinan.repository.omissions import Omission
from sinan.repository.quotes import Quote
from sinan.repository.unfiltered import NewRecord, NewVersion, UnfilteredRecords
from sinan.store import changes
from sinan.store.tables import groups, peers, sessions
from sinan.text.scope import parse_scope
from sinan.transfer import lines

_KEPT = 10_000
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
class AnalysedDocument:
    line: lines.NamedDocument
    sections: list[tuple[Citation, Analysis]]

    @classmethod
    def of(cls, line: lines.NamedDocument) -> Self:
        cited = ((Citation(line.name, each.heading), each.text) for each in line.sections)
        return cls(line, [(at, analyse_section(text, at)) for at, text in cited])


@dataclass(frozen=True, slots=True)
class Placing:
    """Where what a file calls by an id is to be found in the store."""

    public_id: Callable[[str], str]
    #: An erased record gets number 0 of the workspace, which no record has.
    record: Callable[[lines.Link], int]
    first_version: Callable[[str], int]


class Ids:
    """The internal ids of a file's names, within one transaction.

    What was deleted gets a negative id, which nothing can ever have.
    """

    def __init__(self, db: Connection, workspace_id: int) -> None:
        self._db, self._workspace_id = db, workspace_id
        self._id = lru_cache(_KEPT)(self._find)
        self.rule = lru_cache(_KEPT)(self._rule)

    def peer(self, name: str) -> int:
        return self._id(peers, name)

    def session(self, name: str) -> int:
        return self._id(sessions, name)

    def _find(self, table: Table, name: str) -> int:
        if name.startswith(lines.DELETED):
            return -int(name.removeprefix(lines.DELETED))
        this = (table.c.workspace_id == self._workspace_id, table.c.name == name)
        id_: int | None = self._db.scalar(select(table.c.id).where(*this))
        if id_ is None:
            raise Conflict(f"{name} was deleted from the {table.name} during the import.")
        return id_

    def _rule(self, access: lines.Access) -> Rule:
        limits = (Rule(self._grant(limit)) for limit in access.limits)
        return Rule(self._grant(access)).within(*limits)

    def _grant(self, grant: lines.Grant) -> Grant:
        return Grant(
            self.peer(grant.owner),
            self.session(grant.session) if grant.session else None,
            grant.visibility,
            frozenset(map(self.peer, grant.allowed_peers)),
            frozenset(self._id(groups, name) for name in grant.allowed_groups),
        )


def placing_next(store: UnfilteredRecords, new: Sequence[Analysed]) -> Placing:
    """For records that are about to be added to a workspace in use. They keep their ids."""
    db, workspace_id = store.db, store.workspace_id
    base = changes.base_id(workspace_id)
    # Taking no numbers still locks the workspace, so the next are these records'.
    start = base + changes.take(db, workspace_id, "last_record", 0).start
    firsts: dict[str, int] = {}
    for position, each in enumerate(new):
        firsts.setdefault(each.line.id, start + position)

    def record(link: lines.Link) -> int:
        return store.ids_of([link.id]).get(link.id, base)

    return Placing(public_id=str, record=record, first_version=firsts.__getitem__)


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
    store.add_omissions(
        (record.id, Omission(**dict(part)))
        for record, each in zip(added, batch, strict=True)
        if isinstance(each.line, lines.Message)
        for part in each.line.omissions
    )
    placed = {record.id: each.line for record, each in zip(added, batch, strict=True)}
    store.add_learning(
        [
            id_
            for id_, line in placed.items()
            if isinstance(line, lines.Message) and line.learned_from
        ],
        {
            id_: Quote(placing.record(lines.Link(id=quote.message)), quote.start, quote.stop)
            for id_, line in placed.items()
            if isinstance(line, lines.Memory) and (quote := line.quote)
        },
    )
    return list(placed)


def add_document(
    store: UnfilteredRecords, ids: Ids, placing: Placing, document: AnalysedDocument
) -> None:
    line = document.line
    session = SessionRef(ids.session(line.session), line.session) if line.session else None
    common = line.access.owner, session, ids.rule(line.access), line.occurred_at
    sections = [
        NewRecord(analysis, *common, public_id=placing.public_id(section.id), citation=citation)
        for section, (citation, analysis) in zip(line.sections, document.sections, strict=True)
    ]
    store.add_document(sections, line.sha256)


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
        settled_at=line.settled_at,
        learned=line.learned,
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
        expires_at=line.expires_at,
        about=line.about,
        pinned=line.pinned,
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
