"""Reads of records for one caller. A record that is hidden from it is simply not there."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, delete, exists, insert, select

from sinan.access.callers import Caller, viewer_of, viewers_of
from sinan.access.read_policy import Viewer, may_read
from sinan.access.rules import Rule, Sharing, decode_rule
from sinan.errors import Invalid, NotFound
from sinan.repository import (
    directory,
    etags,
    known_names,
    link_store,
    read_entries,
    rows,
    rule_store,
)
from sinan.repository.analysis import Analysis, analyse_query, entities_of, names_in
from sinan.repository.links import CORRECTIONS, FOLDS, JUDGED, UPDATES, LinkKind
from sinan.repository.models import (
    EVIDENCE_LIFETIME,
    Handle,
    Memory,
    Record,
    RecordType,
    State,
    Use,
)
from sinan.repository.read_entries import Entry, Recall
from sinan.repository.settings import WorkspaceSettings, settings_of
from sinan.repository.tables import RULE_OF_RECORD, memories, records, rules, uses
from sinan.store import changes
from sinan.store.changes import Head
from sinan.store.columns import among, batches, moment_at, now
from sinan.store.prepared import Prepared
from sinan.store.tables import peers, sessions
from sinan.text.entities import Names

_USES = Prepared(
    select(*uses.c["record_id", "strength", "decay", "count", "last_at"]).where(
        uses.c.peer_id == bindparam("peer"), among(uses.c.record_id, "firsts")
    )
)
_CLEAR_USES = delete(uses).where(
    uses.c.peer_id == bindparam("peer"), among(uses.c.record_id, "firsts")
)
_MEMORIES_BETWEEN = select(records.c.id).where(
    records.c.id.between(bindparam("first"), bindparam("last")),
    records.c.type == RecordType.MEMORY.value,
)
_LATEST_VERSIONS = (
    select(records.c.id, rules.c.definition, memories.c.author_id)
    .join_from(records, memories)
    .join(rules, RULE_OF_RECORD)
    .where(records.c.ended_at.is_(None))
    .order_by(records.c.id)
)
_JOINING = [kind for kind in LinkKind if kind not in (LinkKind.INHERITS, *UPDATES, *JUDGED)]


def not_found() -> NotFound:
    """The one answer for a record that is missing or hidden."""
    return NotFound("Record not found.")


class Reader:
    """Valid while its transaction is open."""

    def __init__(self, db: Connection, caller: Caller) -> None:
        #: For the tables that hold no record, such as those of sessions and events.
        self.db = db
        self.caller = caller
        self.workspace_id = caller.workspace_id
        self.rows = rows.Rows(db)
        self._holding: dict[str, Memory] = {}
        self._entries: Sequence[Entry] | None = None
        self._entities: dict[str, list[str]] = {}

    @cached_property
    def viewer(self) -> Viewer:
        return viewer_of(self.db, self.caller)

    @cached_property
    def settings(self) -> WorkspaceSettings:
        return settings_of(self.db, self.workspace_id)

    def require_viewer(self) -> None:
        """Refuses a missing or mistyped audience, for a request that may load no record."""
        _ = self.viewer

    def load(self, ids: Iterable[int]) -> list[Record]:
        """In the order asked for."""
        ids, viewer = list(ids), self.viewer
        found = self.rows.records(ids)
        return [found[id_] for id_ in ids if id_ in found and found[id_].is_readable_by(viewer)]

    def load_memories(self, ids: Iterable[int]) -> list[Memory]:
        """Those of the records that are memories, in the order asked for."""
        found = self.rows.memories_for(self.viewer, ids)
        self._holding.update((memory.id, memory) for memory in found if memory.state.holds)
        return found

    def loaded(self, public_id: str, text: str) -> Memory | None:
        """The memory with this id and summary, if it holds and this reader has loaded it."""
        memory = self._holding.get(public_id)
        return memory if memory and memory.summary == text else None

    def get(self, public_id: str) -> Record:
        for record in self.find([public_id]):
            return record
        raise not_found()

    def find(self, public_ids: Iterable[str]) -> list[Record]:
        return self.load(self._ids_of(public_ids))

    def find_memories(self, public_ids: Iterable[str]) -> list[Memory]:
        """The latest version of each."""
        return self.load_memories(self._ids_of(public_ids))

    def get_memories(self, public_ids: Sequence[str]) -> list[Memory]:
        """The same, but it raises NotFound if any is missing or hidden."""
        found = {memory.id: memory for memory in self.find_memories(public_ids)}
        for public_id in public_ids:
            if public_id not in found:
                type_ = self.get(public_id).type
                raise Invalid(f"Record {public_id} is a {type_}, not a memory.")
        return [found[public_id] for public_id in dict.fromkeys(public_ids)]

    def versions_of(self, memory: Memory) -> list[Memory]:
        """In the order in which they held."""
        return sorted(
            self.load_memories(rows.with_other_versions(self.db, [memory.record.id])),
            key=lambda m: (m.state is not State.OVERRIDDEN, m.record.occurred_at, m.record.id),
        )

    def what_holds_for(self, memory: Memory) -> Memory | None:
        """The memory that stands in this one's place, however many corrections later."""
        *_, last = self.succession_from(memory)
        return last if last.state.holds else None

    def succession_from(self, memory: Memory) -> list[Memory]:
        """The memory, what replaced it, what replaced that, and so on."""
        passed = {memory.record.id: memory}
        while memory.state in (State.OVERRIDDEN, State.SUPERSEDED):
            id_ = memory.successor.public_id if memory.successor else memory.id
            following = self.find_memories([id_])
            if not following or following[0].record.id in passed:
                break
            (memory,) = following
            passed[memory.record.id] = memory
        return list(passed.values())

    def superseded_with(self, memory: Memory) -> list[Memory]:
        """The others that the write which corrected this memory superseded. A restore is no such
        write: its links are later than their target."""
        if memory.successor is None:
            return []
        id_ = memory.successor.id
        written_at = rows.load_stored(self.db, [id_])[id_].written_at
        arriving = link_store.arriving(self.db, [id_], *CORRECTIONS)
        corrected = {link.record_id for link in arriving if not link.at or link.at <= written_at}
        others = sorted(corrected - {memory.record.id}) if memory.record.id in corrected else []
        return [other for other in self.load_memories(others) if other.state is State.SUPERSEDED]

    def predecessors_of(self, group: Iterable[Memory]) -> list[Memory]:
        """What these superseded or retracted, or what was folded into them."""
        arriving = link_store.arriving(self.db, [m.record.id for m in group], *CORRECTIONS, *FOLDS)
        return self.load_memories(dict.fromkeys(link.record_id for link in arriving))

    def has_settled(self, later: Memory, earlier: Memory) -> bool:
        """Whether the later one's writer has answered for the earlier, being able to read it."""
        if later.settled_at is None or later.settled_at < earlier.written_at:
            return False
        writer_id = later.record.rule.grant.owner
        if earlier.owner == later.owner or earlier.record.rule.covers(later.record.rule):
            return True
        writer = viewers_of(self.db, self.workspace_id, [writer_id])[writer_id]
        return earlier.record.is_readable_by(writer)

    def sources_of(self, record: Record) -> list[Record]:
        """What it was made from. An audience may admit a clone and still hide its source."""
        return self.load(rows.sources_of(self.db, [record.id])[record.id])

    def made_from(self, record: Record) -> list[Record]:
        return self.load(sorted(rows.made_from(self.db, [record.id])))

    def sharing_of(self, rule: Rule) -> Sharing:
        return rule_store.sharing_of(self.db, rule.grant)

    def handle(self, public_id: str) -> Handle:
        """A manager gets one for any record, since it manages private ones by id."""
        if not self.caller.is_manager:
            return Handle.of(self.get(public_id))
        for record in rows.load(self.db, self._ids_of([public_id])).values():
            return Handle.of(record)
        raise not_found()

    def lineage_of(self, start: Handle) -> list[Handle]:
        """The other memories that links join to this one. The caller must have both ends of each
        link: a hidden version does not lead to the memory's readable ones."""
        db, found = self.db, set[str]()
        tried, ends = set[int](), {start.id} if start.type is RecordType.MEMORY else set()
        while readable := self._manageable(ends - tried):
            versions = rows.with_other_versions(db, (record.id for record in readable))
            tried |= ends | versions
            found.update(record.public_id for record in readable)
            ids = [record.id for record in self._manageable(versions)]
            ends = {
                *(link.target_id for link in link_store.leaving(db, ids, *_JOINING)),
                *(link.record_id for link in link_store.arriving(db, ids, *_JOINING)),
                *(id_ for each in rows.sources_of(db, ids).values() for id_ in each),
                *rows.made_from(db, ids),
            }
        return list(map(Handle.of, self._manageable(self._ids_of(found - {start.public_id}))))

    def tag_of(self, record: Handle) -> str:
        """Its ETag, which covers its version, its rule, and its state as the caller sees that.
        A message's version is its metadata."""
        version: object
        if record.type is RecordType.MEMORY:
            written_at = rows.load_stored(self.db, [record.id])[record.id].written_at
            version = [written_at.isoformat()] + [
                (memory.state, memory.successor and memory.successor.public_id)
                for memory in self.rows.memories_for(self.viewer, [record.id])
                if memory.state is not State.CURRENT
            ]
        else:
            version = rows.load(self.db, [record.id])[record.id].metadata
        return etags.tag_of(record.public_id, version, astuple(self.sharing_of(record.rule)))

    def rule_number_for(self, sharing: Sharing, session_id: int | None) -> int | None:
        """That of the caller's own memories with this sharing, if there has been one."""
        session_id = rule_store.deciding_session(session_id, sharing)
        owner_id = self.caller.peer_id or 0
        grant = rule_store.grant_for(self.db, self.workspace_id, owner_id, session_id, sharing)
        return rule_store.known_number(self.db, self.workspace_id, Rule(grant)) if grant else None

    def head(self) -> Head:
        return changes.head(self.db, self.workspace_id)

    def changed_between(self, before: Head, after: Head) -> list[int]:
        """The ids of the records changed, and of the memories added. Load them to see any."""
        ids = []
        if after.last_change > before.last_change:
            missed = changes.since(self.db, self.workspace_id, before.last_change)
            ids += [change.record_id for change in missed]
        if after.last_record > before.last_record:
            base = changes.base_id(self.workspace_id)
            span = {"first": base + before.last_record + 1, "last": base + after.last_record}
            ids += self.db.scalars(_MEMORIES_BETWEEN, span)
        return ids

    def waiting_entries(self) -> Sequence[Entry]:
        """What the caller's earlier reads left in the journal, which the store has yet to show."""
        if self._entries is None:
            self._entries = read_entries.waiting_for(self.db, self.caller)
        return self._entries

    def uses_of(self, group: Sequence[Memory]) -> dict[int, Use]:
        """The caller's use of each memory, by `first_id`."""
        found = {memory.first_id: Use() for memory in group}
        recalls = self._waiting_recalls(found) if found else ()
        if self.caller.peer_id is not None and found:
            asked = {"peer": self.caller.peer_id, "firsts": found}
            found |= {first_id: Use(*use) for first_id, *use in _USES.all(self.db, asked)}
        for recall in recalls:
            found[recall.first_id] = recall.strengthen(found[recall.first_id])
        return found

    def save_uses(self, by_first_id: Mapping[int, Use | None]) -> None:
        """Within a write. They are the caller's own, and change no record. None drops one."""
        if (peer_id := self.caller.peer_id) is None or not by_first_id:
            return
        self.db.execute(_CLEAR_USES, {"peer": peer_id, "firsts": by_first_id})
        if kept := [{"record_id": id_, **asdict(use)} for id_, use in by_first_id.items() if use]:
            self.db.execute(insert(uses).values(peer_id=peer_id), kept)

    def use_counts(self) -> dict[int, int]:
        """How often the caller has used each memory, by the record of its latest version."""
        waiting = Counter(id_ for entry in self.waiting_entries() for id_, _ in entry.recalled)
        query = _LATEST_VERSIONS.add_columns(uses.c.count).join(
            uses, uses.c.record_id == records.c.first_id
        )
        found = self._readable(query.where(uses.c.peer_id == self.caller.peer_id))
        counts = {row[0]: row[-1] for row in found}
        if waiting:
            firsts = _LATEST_VERSIONS.add_columns(records.c.first_id)
            for id_, *_, first_id in self._readable(
                firsts.where(among(records.c.first_id, waiting))
            ):
                counts[id_] = counts.get(id_, 0) + waiting[first_id]
        return counts

    def verified_ids(self) -> list[int]:
        """The records of the latest versions that have fresh passing evidence."""
        since = now() - EVIDENCE_LIFETIME
        fresh = memories.c.verify_result == "pass", memories.c.verified_at > since
        return [row[0] for row in self._readable(_LATEST_VERSIONS.where(*fresh))]

    def idle_memories(self, importance_under: float, since: datetime) -> Iterator[list[Memory]]:
        """The caller's own that were neither written nor used by anyone since then, in batches."""
        self.waiting_entries()  # for which a writer applies everyone's
        idle = _LATEST_VERSIONS.where(
            records.c.owner_id == self.caller.peer_id,
            memories.c.importance < importance_under,
            memories.c.written_at < since,
            ~exists().where(uses.c.record_id == records.c.first_id, uses.c.last_at > since),
        )
        return map(self.load_memories, batches([row[0] for row in self._readable(idle)]))

    def names_in(self, *analyses: Analysis) -> Names:
        return names_in(self.db, self.workspace_id, analyses)

    def entities_in(self, query: str) -> list[str]:
        if query not in self._entities:
            analysed = analyse_query(query)
            self._entities[query] = entities_of(analysed, self.names_in(analysed))
        return self._entities[query]

    def spellings_of(self, names: Sequence[str]) -> list[known_names.Spelling]:
        return known_names.spellings_of(self.db, self.workspace_id, names)

    def aliases_of(self, names: Sequence[str]) -> dict[str, list[str]]:
        return known_names.aliases_of(self.db, self.workspace_id, names)

    def peer_id(self, name: str) -> int | None:
        """None unless the peer is listed."""
        return directory.peer_id_of(self.db, self.workspace_id, name)

    def session_id(self, name: str) -> int | None:
        session = directory.find_session(self.db, self.workspace_id, name)
        return session.id if session else None

    def session_scopes(self) -> dict[int, str]:
        """Only of the caller's own sessions, since it may not read the metadata of others."""
        return directory.session_scopes(self.db, self.caller.peer_id)

    def closed_members(self, session: str | None) -> set[str]:
        """Nobody, unless the session is closed and the caller may know who is in it."""
        found = directory.closed_members(self.db, self.workspace_id, session) if session else set()
        return found if self.caller.peer is None or self.caller.peer in found else set()

    def other_member(self, session: str | None = None) -> str | None:
        """Whom the caller speaks to, if its audience, or else `session`, is a closed one of two.

        A key that requires an audience speaks as its bot, whichever peer it names.
        """
        caller = self.caller
        pair = self.closed_members(next(iter(caller.audiences), session))
        speaker = caller.key.rights.require_audience or caller.peer
        return (pair - {speaker}).pop() if len(pair) == 2 and speaker in pair else None

    def peer_names(self, ids: Iterable[int]) -> dict[int, str]:
        ids, known = set(ids), self._peer_names
        if new := ids - known.keys():
            known |= directory.names_of(self.db, peers, new)
        return {id_: known[id_] for id_ in ids if id_ in known}

    @cached_property
    def _peer_names(self) -> dict[int, str]:
        return {}

    def session_names(self, ids: Iterable[int]) -> dict[int, str]:
        return directory.names_of(self.db, sessions, ids)

    def _waiting_recalls(self, first_ids: Container[int]) -> list[Recall]:
        return [
            Recall(first_id, moment_at(written_at), moment_at(entry.at))
            for entry in self.waiting_entries()
            for first_id, written_at in entry.recalled
            if first_id in first_ids
        ]

    def _manageable(self, ids: Collection[int]) -> list[Record]:
        """The memories among the records that the caller may read. A manager has them all."""
        return [
            record
            for _, record in sorted(rows.load(self.db, ids).items())
            if record.type is RecordType.MEMORY
            and (self.caller.is_manager or record.is_readable_by(self.viewer))
        ]

    def _ids_of(self, public_ids: Iterable[str]) -> list[int]:
        return list(rows.ids_of(self.db, self.workspace_id, public_ids).values())

    def _readable(self, query: Select[*tuple[Any, ...]]) -> list[Row[*tuple[Any, ...]]]:
        viewer = self.viewer
        found = self.db.execute(query.where(rows.in_workspace(self.workspace_id)))
        return [row for row in found if may_read(viewer, decode_rule(row[1]), row[2])]
