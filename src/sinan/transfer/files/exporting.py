"""Writes a workspace out, from one snapshot and a few hundred rows at a time."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import chain, groupby
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.errors import Forbidden
from sinan.records.notices.events import Known
from sinan.records.record import RecordType
from sinan.store import changes
from sinan.store import tables as t
from sinan.store.columns import among, now, random_id
from sinan.transfer.files import lines
from sinan.transfer.files.lines import Entry, Link
from sinan.transfer.files.naming import Names

_ROWS_AT_ONCE = 200
_PIECE_BYTES = 256 * 1024

_Row = Row[*tuple[Any, ...]]
_Query = Select[*tuple[Any, ...]]
_RECORDS = select(t.records, t.memories).outerjoin(t.memories)
# An earlier version goes by its memory's id: its own would let a client manage it apart.
_LINKS = (
    select(
        t.records.c.id,
        func.coalesce(t.memories.c.memory_id, t.records.c.public_id),
        t.memories.c.version,
    )
    .outerjoin(t.memories)
    .where(among(t.records.c.id, "ids"))
)


def require_exporter(caller: Caller) -> None:
    caller.require_manager("export the workspace")
    if caller.audiences:
        raise Forbidden("An export is for no audience: leave out the Sinan-Audience header.")


def note_export(db: Connection, caller: Caller) -> str:
    """Returns the id for an export, which the audit log then has before any of it leaves."""
    require_exporter(caller)
    id_ = random_id()
    audit.note(db, caller, Action.EXPORTED, [Subject()], export=id_)
    return id_


def export(db: Connection, caller: Caller, id_: str) -> Iterator[bytes]:
    """Every record, whoever may read it. Each piece is whole lines, and the first is the header."""
    require_exporter(caller)
    held = select(func.count()).where(changes.ids_in(caller.workspace_id))
    header = lines.Header(
        type="header",
        format="sinan-export",
        version=lines.VERSION,
        id=id_,
        sinan=version("sinan-memory"),
        exported_at=now(),
        records=db.execute(held).scalar_one(),
    )
    yield lines.encode(header)
    counts, piece = Counter[str](), bytearray()
    for entry in _Snapshot(db, caller.workspace_id).entries():
        counts[entry.type] += 1
        piece += lines.encode(entry)
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece) + lines.encode(lines.End(type="end", counts=counts))


class _Snapshot:
    def __init__(self, db: Connection, workspace_id: int) -> None:
        self._db, self._id = db, workspace_id
        self._names = Names(db, workspace_id)

    def entries(self) -> Iterator[Entry]:
        """Whatever a line names comes before it, but for a memory's successor."""
        return chain(
            self._directory(),
            self._sessions(),
            self._records(),
            self._strengths(),
            self._reliances(),
            self._subscriptions(),
            self._written(),
        )

    def _batches(self, query: _Query) -> Iterator[Sequence[_Row]]:
        with self._db.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
            yield from result.partitions()

    def _rows(self, query: _Query) -> Iterator[_Row]:
        return chain.from_iterable(self._batches(query))

    def _links(self, record_ids: Iterable[int | None]) -> dict[int, Link]:
        """For those that have not been erased."""
        ids = set(filter(None, record_ids))
        rows = self._db.execute(_LINKS, {"ids": ids}) if ids else ()
        return {id_: Link(id=public_id, version=number) for id_, public_id, number in rows}

    def _directory(self) -> Iterator[Entry]:
        row = self._db.execute(select(t.workspaces).filter_by(id=self._id)).one()
        yield lines.Workspace(type="workspace", settings=row.settings, **_profile(row))

        peers = select(t.peers).filter_by(workspace_id=self._id)
        for row in self._rows(peers.order_by(t.peers.c.created_at, t.peers.c.id)):
            access = _some(row, "listed", "guest", "expires_at")
            yield lines.Peer(type="peer", **access, **_profile(row))

        known = select(t.known_names).filter_by(workspace_id=self._id, peer_id=None)
        spellings = self._rows(known.order_by(t.known_names.c.entity_key, t.known_names.c.id))
        for _, same in groupby(spellings, lambda row: row.entity_key):
            name, *aliases = (row.written for row in same)
            yield lines.Entity(type="entity", name=name, aliases=tuple(aliases))

        groups = select(t.groups).filter_by(workspace_id=self._id).order_by(t.groups.c.id)
        for row in self._rows(groups):
            inside = select(t.peers.c.name).join(t.group_members).filter_by(group_id=row.id)
            members = tuple(sorted(self._db.scalars(inside)))
            yield lines.Group(type="group", id=row.name, created_at=row.created_at, members=members)

    def _sessions(self) -> Iterator[Entry]:
        own = t.sessions.c.workspace_id == self._id
        for row in self._rows(select(t.sessions).where(own).order_by(t.sessions.c.id)):
            creator = self._names.find(t.peers, row.creator_id)
            yield lines.Session(type="session", creator=creator, cloned=row.cloned, **_profile(row))
        members = (
            select(t.members, t.sessions.c.name.label("session"), t.peers.c.name.label("peer"))
            .join_from(t.members, t.sessions)
            .join(t.peers, t.peers.c.id == t.members.c.peer_id)
            .where(own)
            .order_by(t.sessions.c.id, t.peers.c.name)
        )
        for row in self._rows(members):
            named = _some(row, "session", "peer", "configuration")
            yield lines.Member(type="member", left=not row.present, **named)

    def _records(self) -> Iterator[lines.Record]:
        query = _RECORDS.where(changes.ids_in(self._id)).order_by(t.records.c.id)
        for rows in self._batches(query):
            made = select(t.sources).where(t.sources.c.record_id.between(rows[0].id, rows[-1].id))
            lineage = self._db.execute(made.order_by(t.sources.c.source_id)).all()
            links = self._links([*(e.source_id for e in lineage), *(r.successor_id for r in rows)])
            sources = defaultdict(list)
            for record_id, source_id in lineage:
                sources[record_id].append(links[source_id])
            for row in rows:
                common: dict[str, Any] = {
                    "session": self._names.find(t.sessions, row.session_id),
                    "text": row.text,
                    "occurred_at": row.occurred_at,
                    "access": self._names.access(row.rule),
                    "entities": row.declared or (),
                    "sources": sources.get(row.id, ()),
                }
                if row.type == RecordType.MEMORY:
                    yield self._memory(row, common, links)
                else:
                    documents = _some(row, "metadata", "configuration")
                    yield lines.Message(type="message", id=row.public_id, **common, **documents)

    def _memory(self, row: _Row, common: dict[str, Any], links: dict[int, Link]) -> lines.Memory:
        successor = guard = None
        if row.successor_id is not None:
            successor = links.get(row.successor_id) or Link(id=row.successor_public_id, erased=True)
        if row.guard_trigger:
            guard = lines.Guard(trigger=row.guard_trigger, action=row.guard_action)
        return lines.Memory(
            type="memory",
            id=row.memory_id,
            author=self._names.find(t.peers, row.author_id),
            evidence=lines.Evidence(
                cmd=row.verify_cmd,
                expect=row.verify_expect,
                artifact=row.verify_artifact,
                result=row.verify_result,
                at=row.verified_at,
            ),
            guard=guard,
            successor=successor,
            **common,
            **_some(row, "version", "state", "asserted_at", "written_at", "ended_at", "kind"),
            **_some(row, "confidence", "importance", "editable_by", "scope", "detail", "tags"),
            **_some(row, "source"),
        )

    def _strengths(self) -> Iterator[Entry]:
        query = (
            select(
                t.peers.c.name.label("peer"),
                t.memories.c.memory_id.label("memory"),
                t.uses.c.strength,
                t.uses.c.decay,
                t.uses.c.count.label("uses"),
                t.uses.c.last_at.label("last_used_at"),
            )
            .join_from(t.uses, t.peers)
            .join(t.memories, t.memories.c.record_id == t.uses.c.record_id)
            .where(changes.ids_in(self._id, t.uses.c.record_id))
            .order_by(t.uses.c.record_id, t.peers.c.name)
        )
        return (lines.Strength(type="strength", **row._asdict()) for row in self._rows(query))

    def _reliances(self) -> Iterator[Entry]:
        query = (
            select(t.peers.c.name, t.served.c.record_id, t.served.c.known)
            .join_from(t.served, t.peers)
            .where(changes.ids_in(self._id, t.served.c.record_id))
            .order_by(t.served.c.record_id, t.peers.c.name)
        )
        for rows in self._batches(query):
            had = [[Known(*each) for each in row.known] for row in rows]
            earlier = (known.record_id for known in chain.from_iterable(had))
            links = self._links([*earlier, *(row.record_id for row in rows)])
            for row, knowns in zip(rows, had, strict=True):
                given = tuple(self._given(known, links) for known in knowns)
                on = links[row.record_id]
                yield lines.Reliance(type="reliance", peer=row.name, on=on, given=given)

    def _given(self, known: Known, links: dict[int, Link]) -> lines.Given:
        under = sorted(map(self._names.access, known.rules), key=lines.Access.model_dump_json)
        memory = links.get(known.record_id) or Link(id=known.public_id, erased=True)
        return lines.Given(memory=memory, under=tuple(under))

    def _subscriptions(self) -> Iterator[Entry]:
        query = (
            select(t.subscriptions, t.peers.c.name.label("peer"))
            .join_from(t.subscriptions, t.peers)
            .where(t.peers.c.workspace_id == self._id)
            .order_by(t.subscriptions.c.id)
        )
        for row in self._rows(query):
            yield lines.Subscription(
                type="subscription",
                id=row.public_id,
                audiences=json.loads(row.audiences),
                **_some(row, "peer", "created_at", "entities"),
            )

    def _written(self) -> Iterator[Entry]:
        kept = (t.written.c.workspace_id == self._id, t.written.c.content.is_not(None))
        for row in self._rows(select(t.written).where(*kept).order_by(t.written.c.id)):
            common: dict[str, Any] = {
                "observer": self._names.peer(row.observer_id),
                "observed": self._names.peer(row.observed_id),
                "created_at": row.created_at,
            }
            if row.public_id is None:
                yield lines.Card(type="card", lines=row.content, **common)
            else:
                session = self._names.find(t.sessions, row.session_id)
                yield lines.Conclusion(
                    type="conclusion", id=row.public_id, session=session, text=row.content, **common
                )


def _some(row: _Row, *columns: str) -> dict[str, Any]:
    return {column: getattr(row, column) for column in columns}


def _profile(row: _Row) -> dict[str, Any]:
    return {"id": row.name, **_some(row, "created_at", "metadata", "configuration")}
