"""Every record of a workspace, whoever may read it: for events, export, import and management.

Nothing from here may reach a caller without being put to the read policy. import-linter lists the
modules that may import this one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from sinan.access.callers import Caller
from sinan.access.read_policy import Viewer
from sinan.access.rules import Rule
from sinan.repository import (
    learning_queue,
    link_store,
    omissions,
    quotes,
    reindexing,
    rows,
    rule_store,
)
from sinan.repository import tables as t
from sinan.repository.catalog import STATUS
from sinan.repository.index import IndexCache, Snapshot
from sinan.repository.learning_queue import Stage
from sinan.repository.links import CORRECTIONS, FOLDS, Link, LinkKind
from sinan.repository.models import Mask, Memory, Record, RecordType, State, Use
from sinan.repository.omissions import Omission
from sinan.repository.postings_cache import NUMBER
from sinan.repository.quotes import Quote
from sinan.repository.read_entries import Recall
from sinan.repository.reader import Reader
from sinan.repository.rows import NewRecord as NewRecord
from sinan.repository.rows import NewVersion as NewVersion
from sinan.repository.tables import memories, records, sources, uses
from sinan.store import changes
from sinan.store.columns import Moment, among, now
from sinan.store.hiding import with_hidden
from sinan.store.prepared import Prepared
from sinan.store.tables import outbox, peers

_ROWS_AT_ONCE = 200
_OWN_LINKS = exists().where(t.links.c.record_id == records.c.id)
# A correction that is not binding counts only for its own readers, and so not here.
_IS_CORRECTED = _OWN_LINKS.where(t.links.c.binding, among(t.links.c.kind, CORRECTIONS))
_NOW = bindparam("now", callable_=now, type_=Moment)
_IS_CURRENT = (
    (memories.c.state == State.CURRENT.value)
    & ~_IS_CORRECTED
    & (memories.c.expires_at.is_(None) | (memories.c.expires_at > _NOW))
    & ~_OWN_LINKS.where(among(t.links.c.kind, FOLDS))
)
_CURRENT = (
    select(records.c.id, records.c.text, memories.c.scope, memories.c.about)
    .join_from(records, memories)
    .where(among(records.c.id, "ids"), _IS_CURRENT)
)
_EXISTING = Prepared(select(records.c.id).where(among(records.c.id, "ids")))
_REFERENCES = Prepared(
    select(
        records.c.id, func.coalesce(memories.c.memory_id, records.c.public_id), memories.c.version
    )
    .outerjoin(memories)
    .where(among(records.c.id, "ids"))
)
_ADD_USE = Prepared(insert(uses))
_TAKE_USES = Prepared(
    delete(uses)
    .where(uses.c.peer_id == bindparam("peer"), among(uses.c.record_id, "firsts"))
    .returning(*uses.c["record_id", "strength", "decay", "count", "last_at"])
)
_this = records.alias("this")
_SAID_BEFORE = (
    select(records.c.occurred_at, records.c.fingerprint == _this.c.fingerprint, records.c.id)
    .where(
        _this.c.id == bindparam("id"),
        records.c.session_id == _this.c.session_id,
        records.c.id < _this.c.id,
        records.c.rule == _this.c.rule,
        records.c.type == RecordType.MESSAGE.value,
    )
    .order_by(records.c.id.desc())
    .limit(bindparam("most"))
)


@dataclass(frozen=True, slots=True)
class StoredRecord:
    """All that is kept of a record, for an export."""

    record: Record
    declared: Sequence[str]
    configuration: dict[str, Any] | None
    source_ids: Sequence[int]
    omissions: Sequence[Omission]
    is_learned_from: bool
    #: The rest are for a memory, as its own row has it.
    memory: Memory | None
    quote: Quote | None
    ended_at: datetime | None
    links: Sequence[Link]
    #: Shared by a memory's versions, and by a document's sections.
    first_id: int | None


class UnfilteredRecords:
    def __init__(self, db: Connection, workspace_id: int) -> None:
        self.db, self.workspace_id = db, workspace_id
        self._own = rows.in_workspace(workspace_id)

    def load(self, ids: Collection[int]) -> dict[int, Record]:
        return rows.load(self.db, ids)

    def load_stored(self, ids: Collection[int]) -> dict[int, Memory]:
        """Each memory as its own row has it, whatever its links."""
        return rows.load_stored(self.db, ids)

    def reader(self, caller: Caller, viewer: Viewer) -> Reader:
        """Reads as another viewer than the caller's own."""
        reader = Reader(self.db, caller)
        reader.viewer = viewer
        return reader

    def ids_of(self, public_ids: Iterable[str]) -> dict[str, int]:
        return rows.ids_of(self.db, self.workspace_id, public_ids)

    def rules(self, numbers: Iterable[int]) -> dict[int, Rule]:
        return rule_store.by_number(self.db, self.workspace_id, numbers)

    def rules_in(self, session_id: int) -> dict[int, Rule]:
        return rule_store.in_session(self.db, self.workspace_id, session_id)

    def rule_number(self, rule: Rule) -> int:
        """Stores the rule if it is new."""
        return rule_store.number_of(self.db, self.workspace_id, rule)

    def sections_with(self, section: Record) -> list[Record]:
        """All those of its document, in order."""
        found = self.load(rows.with_other_versions(self.db, [section.id]))
        return [found[id_] for id_ in sorted(found)]

    def folded_among(self, ids: Iterable[int]) -> set[int]:
        return {link.record_id for link in link_store.leaving(self.db, ids, *FOLDS)}

    def is_made_from(self, record: Record, source: Record) -> bool:
        return source.id in rows.sources_of(self.db, [record.id])[record.id]

    def current_statements(self, ids: Collection[int]) -> list[tuple[int, str, str, str | None]]:
        """The id, summary, scope and `about` of the current memories among these."""
        return [(*row,) for row in self.db.execute(_CURRENT, {"ids": ids})] if ids else []

    def said_before(self, message: Record, most: int) -> list[datetime | None]:
        """For its author's last messages under the same rule, latest first: when each was said,
        if it had the same text."""
        found = self.db.execute(_SAID_BEFORE, {"id": message.id, "most": most}).all()
        alike = rows.load(self.db, [id_ for _, same_fingerprint, id_ in found if same_fingerprint])
        return [
            at if id_ in alike and alike[id_].text == message.text else None for at, _, id_ in found
        ]

    def count(self) -> int:
        """A document counts once."""
        return self._count(records.c.type != RecordType.DOCUMENT) + self.count_documents()

    def count_documents(self) -> int:
        counted = select(func.count()).where(t.documents.c.workspace_id == self.workspace_id)
        return self.db.execute(counted).scalar_one()

    def sha256_of(self, first_section: Record) -> str:
        query = select(t.documents.c.sha256).filter_by(record_id=first_section.id)
        sha256: str = self.db.execute(query).scalar_one()
        return sha256

    def count_messages(self, session_id: int | None = None) -> int:
        there = [] if session_id is None else [records.c.session_id == session_id]
        return self._count(records.c.type == RecordType.MESSAGE, *there)

    def messages_by_session(self, *, unqueued: bool = False) -> dict[int, int]:
        """How many each has, or how many that are not for Honcho."""
        query = select(records.c.session_id, func.count()).where(
            self._own, records.c.type == RecordType.MESSAGE
        )
        if unqueued:
            query = query.where(~exists().where(outbox.c.record_id == records.c.id))
        return dict(self.db.execute(query.group_by(records.c.session_id)).all())

    def count_memories(self) -> int:
        """Those that hold, folded and forgotten ones included."""
        held = select(memories.c.state).where(memories.c.record_id == records.c.id)
        holds = among(held.scalar_subquery(), [State.CURRENT, State.FORGOTTEN])
        return self._count(records.c.type == RecordType.MEMORY, holds, ~_IS_CORRECTED)

    def current_memories_by_owner(self) -> dict[str, int]:
        counted = (
            select(peers.c.name, func.count())
            .join(records, records.c.owner_id == peers.c.id)
            .join(memories, memories.c.record_id == records.c.id)
            .where(self._own, _IS_CURRENT)
            .group_by(peers.c.name)
        )
        return dict(self.db.execute(counted.order_by(peers.c.name)).all())

    def last_message(self, session_id: int) -> Record | None:
        last = self.db.scalar(select(func.max(records.c.id)).filter_by(session_id=session_id))
        return self.load([last])[last] if last else None

    def stored(self) -> Iterator[list[StoredRecord]]:
        """In the order of their arrival, a few hundred at a time."""
        db, after = self.db, changes.base_id(self.workspace_id)
        rest = select(*records.c["id", "declared", "configuration", "ended_at", "first_id"])
        rest = rest.where(self._own).order_by(records.c.id).limit(_ROWS_AT_ONCE)
        while found := db.execute(rest.where(records.c.id > after)).all():
            ids, after = [row.id for row in found], found[-1].id
            loaded, kept, made_from = (
                self.load(ids),
                self.load_stored(ids),
                rows.sources_of(db, ids),
            )
            stages, quoted = learning_queue.stages_of(db, ids), quotes.of(db, ids)
            omitted, leaving = omissions.of(db, loaded.values()), defaultdict(list)
            for link in link_store.leaving(db, ids):
                leaving[link.record_id].append(link)
            yield [
                StoredRecord(
                    loaded[id_],
                    declared or (),
                    configuration,
                    made_from[id_],
                    omitted[id_],
                    stages.get(id_) is Stage.DONE,
                    kept.get(id_),
                    quoted.get(id_),
                    ended_at,
                    leaving[id_],
                    first_id,
                )
                for id_, declared, configuration, ended_at, first_id in found
            ]

    def references(self, ids: Collection[int]) -> dict[int, tuple[str, int | None]]:
        """The public id and version of those that have not been erased."""
        found = _REFERENCES.all(self.db, {"ids": ids})
        return {id_: (known, version) for id_, known, version in found}

    def uses(self) -> Iterator[tuple[str, str, Use]]:
        """Each peer's use of each memory, by the peer's name and the memory's id."""
        query = (
            select(peers.c.name, memories.c.memory_id)
            .add_columns(*uses.c["strength", "decay", "count", "last_at"])
            .join_from(uses, peers)
            .join(memories, memories.c.record_id == uses.c.record_id)
            .where(changes.ids_in(self.workspace_id, uses.c.record_id))
            .order_by(uses.c.record_id, peers.c.name)
        )
        with self.db.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as found:
            yield from ((peer, memory_id, Use(*use)) for peer, memory_id, *use in found)

    def add(self, new: Sequence[NewRecord]) -> list[Record]:
        """Stores them as given. Nothing is merged, and no event is raised."""
        return rows.add(self.db, self.workspace_id, new)

    def add_document(self, sections: Sequence[NewRecord], sha256: str) -> list[Record]:
        return rows.add_document(self.db, self.workspace_id, sections, sha256)

    def add_links(self, new: Iterable[Link]) -> None:
        """In the commit that adds the records that they leave."""
        link_store.store(self.db, new)

    def add_omissions(self, new: Iterable[tuple[int, Omission]]) -> None:
        """Each with the record id of its message."""
        if found := [{"record_id": id_, **omission._asdict()} for id_, omission in new]:
            self.db.execute(insert(t.omissions), found)

    def add_learning(self, learned_from: Collection[int], quoted: Mapping[int, Quote]) -> None:
        """The messages that have been learned from, and what each learned memory quotes."""
        learning_queue.add(self.db, learned_from, Stage.DONE)
        quotes.add(self.db, quoted)

    def add_uses(self, new: Iterable[tuple[int, int, Use]]) -> None:
        """Each with its peer, and the record of its memory's first version."""
        found = ({"peer_id": peer, "record_id": id_, **asdict(use)} for peer, id_, use in new)
        _ADD_USE.run(self.db, *found)

    def strengthen(self, recalls: Sequence[tuple[int, Recall]]) -> None:
        """Each with its peer, in order. A memory that has been erased is passed over."""
        if not recalls:
            return
        existing = set(_EXISTING.scalars(self.db, {"ids": {r.first_id for _, r in recalls}}))
        by_peer: dict[int, list[Recall]] = defaultdict(list)
        for peer_id, recall in recalls:
            if recall.first_id in existing:
                by_peer[peer_id].append(recall)
        after: list[tuple[int, int, Use]] = []
        for peer_id, own in by_peer.items():
            asked = {"peer": peer_id, "firsts": {recall.first_id for recall in own}}
            found = {id_: Use(*use) for id_, *use in _TAKE_USES.all(self.db, asked)}
            for recall in own:
                found[recall.first_id] = recall.strengthen(found.get(recall.first_id, Use()))
            after += ((peer_id, id_, use) for id_, use in found.items())
        self.add_uses(after)

    def finish_links(self, after: int = 0) -> None:
        """For the imported records with a higher id, once all their targets are there.

        A fold of no stated kind comes as a binding merge. It is a compression if its target was
        made from it, and need not bind if both have one rule.
        """
        db, link, target = self.db, t.links.c, records.alias("target")
        imported = changes.ids_in(self.workspace_id, link.record_id), link.record_id > after
        folds = update(t.links).where(*imported, link.kind == LinkKind.MERGED, link.binding)
        summarised = exists().where(
            sources.c.record_id == link.target_id, sources.c.source_id == link.record_id
        )
        one_rule = exists().where(
            records.c.id == link.record_id,
            target.c.id == link.target_id,
            target.c.rule == records.c.rule,
        )
        db.execute(folds.where(summarised).values(kind=LinkKind.COMPRESSED, binding=False))
        db.execute(folds.where(one_rule).values(binding=False))
        heirs = select(link.record_id).where(*imported, link.kind == LinkKind.INHERITS)
        reindexing.reindex(db, self.workspace_id, set(db.scalars(heirs)))

    def _count(self, *where: ColumnElement[bool]) -> int:
        return self.db.execute(select(func.count()).where(self._own, *where)).scalar_one()


def taken_ids(db: Connection, public_ids: Collection[str]) -> set[str]:
    """Those that a record of any workspace has, since a public id is unique in the store."""
    taken = with_hidden(records).c.public_id
    return set(db.scalars(select(taken).where(among(taken, public_ids))))


class UnfilteredIndex:
    """For working out who gets an event."""

    def __init__(self, cache: IndexCache, reader: Reader) -> None:
        self._snapshot = Snapshot.of(cache, reader)
        self._base, columns = changes.base_id(reader.workspace_id), self._snapshot.columns
        self.rule = columns.rule
        self.current: Mask = (columns.status == STATUS[State.CURRENT]) & (columns.rule > 0)
        held = columns.links
        folded = held.is_fold & (columns.rule[held.target] > 0)
        self.current[held.number[folded | (held.binding > 0)]] = False

    def holding(self, term: str) -> Mask:
        """The memories that hold the term."""
        mask = np.zeros(len(self.rule), np.bool_)
        mask[self._snapshot.postings.of([term], memories=True)[0][NUMBER]] = True
        return mask

    def record_id(self, number: int) -> int:
        return self._base + int(number)
