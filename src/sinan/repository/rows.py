"""Turns rows into records and memories, and back. Only `memories_for` asks the policy."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    bindparam,
    exists,
    func,
    insert,
    select,
)

from sinan.access.read_policy import Viewer, may_read
from sinan.access.rules import Rule, decode_rule
from sinan.repository import index_version, link_store, links, outbox, rule_store
from sinan.repository import tables as t
from sinan.repository.analysis import Analysis, entities_of, index_terms, names_in
from sinan.repository.links import PRECEDENCE, Link, LinkKind
from sinan.repository.models import (
    LLM,
    OPERATOR,
    Citation,
    Confidence,
    Content,
    Editors,
    Evidence,
    Guard,
    Kind,
    Memory,
    Record,
    RecordType,
    SessionRef,
    State,
)
from sinan.repository.tables import RULE_OF_RECORD, memories, records, rules, sources
from sinan.store import changes, fulltext
from sinan.store.columns import among, now, random_id
from sinan.store.prepared import Prepared
from sinan.store.tables import peers, sessions
from sinan.text.scope import parse_scope


def is_latest(table: FromClause) -> ColumnElement[bool]:
    """True of a message, of a memory's latest version and of a document's first section. The other
    versions and sections are managed through those."""
    return (func.coalesce(memories.c.memory_id, table.c.public_id) == table.c.public_id) & (
        (table.c.type != RecordType.DOCUMENT.value) | (table.c.first_id == table.c.id)
    )


IS_LATEST = is_latest(records)

_authors = peers.alias("authors")
RECORDS = (
    select(records.c.id, func.coalesce(memories.c.memory_id, records.c.public_id))
    .add_columns(records.c.type, records.c.text, peers.c.name, sessions.c.name)
    .add_columns(*records.c["occurred_at", "token_count", "entities", "metadata"])
    .add_columns(rules.c.definition, records.c.rule, sessions.c.id)
    .add_columns(memories.c.author_id, _authors.c.name, *memories.c["by_operator", "learned"])
    .select_from(
        records.join(rules, RULE_OF_RECORD)
        .join(peers, peers.c.id == records.c.owner_id)
        .outerjoin(sessions, sessions.c.id == records.c.session_id)
        .outerjoin(memories, memories.c.record_id == records.c.id)
        .outerjoin(_authors, _authors.c.id == memories.c.author_id)
    )
)
_RECORD_COLUMNS = len(RECORDS.selected_columns)
_SAID = _RECORD_COLUMNS + 7  # where what its writer said of a memory starts
_CHOSEN = RECORDS.where(among(records.c.id, "ids"))
_BY_IDS = Prepared(_CHOSEN)
_MEMORIES_BY_IDS = Prepared(
    _CHOSEN.add_columns(exists().where(t.links.c.record_id == records.c.id), records.c.first_id)
    .add_columns(*memories.c["version", "state", "written_at", "asserted_at", "settled_at"])
    .add_columns(records.c.declared, memories.c.expires_at)
    .add_columns(*memories.c["tags", "kind", "scope", "detail", "source", "confidence"])
    .add_columns(*memories.c["importance", "editable_by", "guard_trigger", "guard_action"])
    .add_columns(*memories.c["verify_cmd", "verify_expect", "verify_artifact"])
    .add_columns(*memories.c["verify_result", "verified_at", "about", "pinned"])
    .where(records.c.type == RecordType.MEMORY.value)
)
_RULE_NUMBERS = Prepared(
    select(records.c.id, records.c.rule)
    .join(rules, RULE_OF_RECORD)
    .where(among(records.c.id, "ids"))
)
_IDS_BY_PUBLIC_IDS = Prepared(
    select(records.c.public_id, records.c.id).where(
        among(records.c.public_id, "ids"), records.c.workspace_id == bindparam("workspace")
    )
)
_NUMBERED_VERSIONS = (
    select(records.c.first_id, memories.c.version, rules.c.definition, memories.c.author_id)
    .join_from(records, memories)
    .join(rules, RULE_OF_RECORD)
    .where(among(records.c.first_id, "firsts"), memories.c.version > 0)
)
_ADD_RECORD = Prepared(insert(records))
_ADD_MEMORY = Prepared(insert(memories))
_scope = lru_cache(maxsize=1024)(parse_scope)


def in_workspace(workspace_id: int, after: int = 0) -> ColumnElement[bool]:
    return changes.ids_in(workspace_id, records.c.id, after)


def ids_of(db: Connection, workspace_id: int, public_ids: Iterable[str]) -> dict[str, int]:
    """For a memory, the record of its latest version."""
    found = _IDS_BY_PUBLIC_IDS.all(db, {"ids": public_ids, "workspace": workspace_id})
    return dict(found)


def load(db: Connection, ids: Collection[int]) -> dict[int, Record]:
    return {row[0]: _record(row) for row in _BY_IDS.all(db, {"ids": ids})} if ids else {}


def load_stored(db: Connection, ids: Collection[int]) -> dict[int, Memory]:
    """The memories among the records, each as its own row has it, whatever its links."""
    return {id_: memory for id_, (memory, _) in _stored(db, ids).items()}


def rule_numbers(db: Connection, ids: Collection[int]) -> dict[int, int]:
    return dict(_RULE_NUMBERS.all(db, {"ids": ids}))


class Linked(NamedTuple):
    """A memory as its own row has it, and the links that leave it."""

    memory: Memory
    links: Sequence[Link]


class Rows:
    """Where a reader gets its records. `record_cache.CachedRows` keeps them between requests."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def records(self, ids: Collection[int]) -> dict[int, Record]:
        return load(self.db, ids)

    def memories(self, ids: Collection[int]) -> dict[int, Linked]:
        stored, leaving = _stored(self.db, ids), defaultdict(list)
        if linked := [id_ for id_, (_, has_links) in stored.items() if has_links]:
            for link in link_store.leaving(self.db, linked):
                leaving[link.record_id].append(link)
        return {id_: Linked(memory, leaving.get(id_, ())) for id_, (memory, _) in stored.items()}

    def confirm(self) -> None:
        """Raises if a record that it gave has in truth been erased, or has another rule."""

    def memories_for(self, viewer: Viewer, ids: Iterable[int]) -> list[Memory]:
        """Those of the records that are memories and readable, in the order asked for."""
        ids, found = list(ids), {}
        seen = [e for e in self.memories(ids).values() if e.memory.record.is_readable_by(viewer)]
        linked = {link.target_id for each in seen for link in each.links}
        targets = self.memories(linked) if linked else {}
        for memory, leaving in seen:
            for link in sorted(leaving, key=links.turn_of):
                target = targets.get(link.target_id)
                memory = _following(viewer, memory, link, target.memory if target else None)
            found[memory.record.id] = _by_the_clock(memory)
        return _renumbered(self.db, viewer, [found[id_] for id_ in ids if id_ in found])


def _by_the_clock(memory: Memory) -> Memory:
    expires_at = memory.content.expires_at
    expired = expires_at and memory.state.holds and expires_at <= now()
    return replace(memory, state=State.EXPIRED) if expired else memory


def _following(viewer: Viewer, memory: Memory, link: Link, target: Memory | None) -> Memory:
    """The memory with what one of its links does to it, for this viewer."""
    seen = target is not None and target.record.is_readable_by(viewer)
    if link.kind is LinkKind.INHERITS:
        by_all = target and target.record.is_read_by_all(memory.record.rule, viewer.quarantined)
        if target is None or not (seen or by_all):
            return memory
        content, record = links.inherit(memory.content, target.stated, link.fields), memory.record
        if not by_all:  # or they would be among its entities
            named = [name for name in content.declared if name not in memory.content.declared]
            record = replace(record, entities=list(dict.fromkeys(record.entities + named)))
        return replace(memory, record=record, content=content)
    if target and target.record.author_id in viewer.hidden_peers:
        return memory
    if link.kind is LinkKind.JUDGED_COMPATIBLE and seen:
        return replace(memory, compatible_with=(link.target_id, *memory.compatible_with))
    if link.kind in links.UPDATES:  # its owner answers a teammate by saying it again
        stands = seen and link.at and link.at >= memory.asserted_at
        return (
            replace(memory, updated_by=(link.target_id, *memory.updated_by)) if stands else memory
        )
    state = links.state_from(link.kind, seen=seen, binding=link.binding)
    if state is State.CURRENT or PRECEDENCE[state] < PRECEDENCE[memory.state]:
        return memory
    successor = target.record if target and seen else None
    return replace(memory, state=state, successor=successor)


def _stored(db: Connection, ids: Collection[int]) -> dict[int, tuple[Memory, bool]]:
    """With each, whether it has any link."""
    found = {}
    for row in _MEMORIES_BY_IDS.all(db, {"ids": ids}) if ids else ():
        linked, first_id, version, state, *times = row[_RECORD_COLUMNS:_SAID]
        declared, expires_at, tags, *said = row[_SAID:]
        content = _content(tuple(declared or ()), tuple(tags), expires_at, *said)
        record = _record(row[:_RECORD_COLUMNS])
        memory = Memory(record, first_id, version, content, content, State(state), None, *times)
        found[record.id] = memory, linked
    return found


def _record(row: Sequence[Any]) -> Record:
    id_, public_id, type_, text, owner, *fields, definition, number, session_id = row[:-4]
    session, at, tokens, entities, metadata = fields
    (author_id, author, by_operator, learned), rule = row[-4:], decode_rule(definition)
    if author_id is None:  # a message
        author_id, author = rule.grant.owner, owner
    elif by_operator or learned:
        author = LLM if learned else OPERATOR
    return Record(
        *(id_, public_id, RecordType(type_), text, owner, session, at, tokens, entities, metadata),
        *(rule, number, session_id, author_id, author),
    )


@lru_cache(maxsize=64)  # most memories state nothing beside their summary
def _content(declared: tuple[str, ...], tags: tuple[str, ...], *said: Any) -> Content:
    expires_at, kind, scope, detail, source, confidence, importance, editors, *rest = said
    trigger, action, *check, about, pinned = rest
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
        expires_at=expires_at,
        about=about,
        pinned=pinned,
    )


def _renumbered(db: Connection, viewer: Viewer, found: list[Memory]) -> list[Memory]:
    """Counts only the versions that the viewer may read."""
    reads_all_its_own = viewer.principal and not (viewer.audiences or viewer.quarantined)
    owner = viewer.principal.peer if viewer.principal and reads_all_its_own else None
    firsts = {m.first_id for m in found if m.version > 1 and m.record.rule.grant.owner != owner}
    if not firsts:
        return found
    hidden = defaultdict(list)
    for first, version, rule, author in db.execute(_NUMBERED_VERSIONS, {"firsts": firsts}):
        if not may_read(viewer, decode_rule(rule), author):
            hidden[first].append(version)
    return [
        replace(m, version=m.version - sum(version < m.version for version in hidden[m.first_id]))
        for m in found
    ]


def with_other_versions(db: Connection, record_ids: Iterable[int]) -> set[int]:
    """For a section, the others of its document."""
    found = set(record_ids)
    firsts = select(records.c.first_id).where(among(records.c.id, found))
    return found.union(db.scalars(select(records.c.id).where(records.c.first_id.in_(firsts))))


def made_from(db: Connection, record_ids: Iterable[int]) -> set[int]:
    """The records that were made from these, at any remove."""
    return set(
        db.scalars(select(sources.c.record_id).where(among(sources.c.source_id, record_ids)))
    )


def sources_of(db: Connection, record_ids: Iterable[int]) -> dict[int, list[int]]:
    found = defaultdict(list)
    query = select(sources).where(among(sources.c.record_id, record_ids))
    for record_id, source_id in db.execute(query.order_by(sources.c.source_id)):
        found[record_id].append(source_id)
    return found


@dataclass(frozen=True, slots=True)
class NewVersion:
    """What makes a new record a version of a memory."""

    content: Content
    author_id: int
    asserted_at: datetime
    number: int = 1
    #: One of those that a row holds: current, overridden, forgotten or note.
    state: State = State.CURRENT
    #: None: it is the first.
    first_id: int | None = None
    ended_at: datetime | None = None
    written_at: datetime = field(default_factory=now)
    by_operator: bool = False
    settled_at: datetime | None = None
    learned: bool = False


@dataclass(frozen=True, slots=True)
class NewRecord:
    analysis: Analysis
    owner: str
    session: SessionRef | None
    rule: Rule
    occurred_at: datetime
    metadata: dict[str, Any] = field(default_factory=dict)
    configuration: dict[str, Any] | None = None
    #: Every record that this one was made from, at any remove. `rule` must be within theirs.
    source_ids: Sequence[int] = ()
    public_id: str | None = None
    #: A memory has the first of these, a section the second, and a message neither.
    version: NewVersion | None = None
    citation: Citation | None = None

    @property
    def type(self) -> RecordType:
        if self.citation:
            return RecordType.DOCUMENT
        return RecordType.MEMORY if self.version else RecordType.MESSAGE


def fingerprint_of(owner: str, text: str) -> int:
    return zlib.crc32(f"{owner} {text}".encode()) >> 1


def add(db: Connection, workspace_id: int, new: Sequence[NewRecord]) -> list[Record]:
    """Stores each one's rows, rule, entities, postings and outbox entry. Sections come through
    `add_document`."""
    index_version.adopt(db, workspace_id)
    names = names_in(db, workspace_id, (item.analysis for item in new))
    rule_numbers = {
        rule: rule_store.number_of(db, workspace_id, rule)
        for rule in dict.fromkeys(item.rule for item in new)
    }
    added, rows, memory_rows, source_rows = [], [], [], []
    numbers = changes.take(db, workspace_id, "last_record", len(new))
    for number, item in zip(numbers, new, strict=True):
        analysis, version = item.analysis, item.version
        record = Record(
            id=changes.base_id(workspace_id) + number,
            public_id=item.public_id or random_id(),
            type=item.type,
            text=analysis.text,
            owner=item.owner,
            session=item.session.name if item.session else None,
            occurred_at=item.occurred_at,
            token_count=analysis.token_count,
            entities=entities_of(analysis, names),
            metadata=item.citation._asdict() if item.citation else item.metadata,
            rule=item.rule,
            rule_number=rule_numbers[item.rule],
            session_id=item.session.id if item.session else None,
            author_id=version.author_id if version else item.rule.grant.owner,
            author=None if version else item.owner,
        )
        is_earlier = version and version.state is State.OVERRIDDEN
        row: dict[str, Any] = {
            "id": record.id,
            "workspace_id": workspace_id,
            "type": record.type,
            "rule": record.rule_number,
            "owner_id": item.rule.grant.owner,
            "session_id": record.session_id,
            "occurred_at": record.occurred_at,
            "token_count": record.token_count,
            "term_count": len(analysis.terms),
            "fingerprint": fingerprint_of(item.owner, record.text),
            "first_id": version and (version.first_id or record.id),
            "ended_at": version and version.ended_at,
            # Nobody is told an earlier version's own id, which would let it be managed apart.
            "public_id": random_id() if is_earlier else record.public_id,
            "metadata": record.metadata,
            "configuration": item.configuration,
            "declared": (version.content.declared if version else analysis.declared) or None,
            "entities": record.entities,
            "text": record.text,
            "terms": index_terms(analysis, record.entities),
            "extra_terms": analysis.extra_terms or None,
        }
        if item.citation:
            # The same words under another heading are no repeat.
            row["fingerprint"] = fingerprint_of(item.owner, f"{record.metadata} {record.text}")
            row["first_id"] = changes.base_id(workspace_id) + numbers[0]
        added.append(record)
        rows.append(row)
        memory_rows += [_memory_row(record, version)] if version else []
        source_rows += [{"record_id": record.id, "source_id": id_} for id_ in item.source_ids]
    _ADD_RECORD.run(db, *rows)
    fulltext.add(db, workspace_id, [(row["id"], row["terms"]) for row in rows])
    _ADD_MEMORY.run(db, *memory_rows)
    if source_rows:
        db.execute(insert(sources), source_rows)
    outbox.add(db, added)
    return added


def add_document(
    db: Connection, workspace_id: int, sections: Sequence[NewRecord], sha256: str
) -> list[Record]:
    added = add(db, workspace_id, sections)
    row = {
        "record_id": added[0].id,
        "workspace_id": workspace_id,
        "name": Citation(**added[0].metadata).document,
        "sha256": sha256,
        "sections": len(added),
        "characters": sum(len(section.text) for section in added),
    }
    db.execute(insert(t.documents), row)
    return added


def _memory_row(record: Record, version: NewVersion) -> dict[str, Any]:
    return content_columns(version.content) | {
        "record_id": record.id,
        "memory_id": record.public_id,
        "version": version.number,
        "state": version.state,
        "author_id": version.author_id,
        "by_operator": version.by_operator,
        "learned": version.learned,
        "written_at": version.written_at,
        "asserted_at": version.asserted_at,
        "settled_at": version.settled_at,
    }


def content_columns(content: Content) -> dict[str, Any]:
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
        "expires_at": content.expires_at,
        "about": content.about,
        "pinned": content.pinned,
    }
