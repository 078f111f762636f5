"""Writes a workspace out, from one snapshot and a few hundred rows at a time."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache
from importlib.metadata import version
from itertools import chain, groupby, starmap
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, select

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.rules import Grant
from sinan.errors import Forbidden
from sinan.events import reads
from sinan.events.storage import Known
from sinan.repository import links
from sinan.repository.models import OPERATOR, Citation, Memory, Record
from sinan.repository.unfiltered import StoredRecord, UnfilteredRecords
from sinan.store import changes
from sinan.store import tables as t
from sinan.store.columns import now, random_id
from sinan.store.tables import groups, peers, sessions
from sinan.transfer import lines
from sinan.transfer.lines import Entry, Link

_ROWS_AT_ONCE = 200
_NAMES_KEPT = 10_000
_PIECE_BYTES = 256 * 1024

_Row = Row[*tuple[Any, ...]]
_Query = Select[*tuple[Any, ...]]
# What an export calls a record that a link still leads to.
_ERASED = Link(id="erased", erased=True)


def require_exporter(caller: Caller) -> None:
    caller.require_manager("export the workspace")
    if caller.audiences:
        raise Forbidden("An export is for no audience: leave out the Sinan-Audience header.")


def note_export(db: Connection, caller: Caller) -> str:
    """Returns the id for an export, which the audit log then has before any of it leaves."""
    require_exporter(caller)
    reads.apply_all(db, caller.workspace_id)  # the export has their strengths and reliance
    id_ = random_id()
    audit.note(db, caller, Action.EXPORTED, [Subject()], export=id_)
    return id_


def export(db: Connection, caller: Caller, id_: str) -> Iterator[bytes]:
    """Every record, whoever may read it. Each piece is whole lines, and the first is the header."""
    require_exporter(caller)
    header = lines.Header(
        type="header",
        format="sinan-export",
        version=lines.VERSION,
        id=id_,
        sinan=version("sinan-memory"),
        exported_at=now(),
        records=UnfilteredRecords(db, caller.workspace_id).count(),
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
        self._names, self._store = Names(db, workspace_id), UnfilteredRecords(db, workspace_id)

    def entries(self) -> Iterator[Entry]:
        """Whatever a line names comes before it, but for the targets of a memory's links."""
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
        found = self._store.references(ids) if ids else {}
        return {id_: Link(id=known, version=number) for id_, (known, number) in found.items()}

    def _directory(self) -> Iterator[Entry]:
        row = self._db.execute(select(t.workspaces).filter_by(id=self._id)).one()
        yield lines.Workspace(type="workspace", settings=row.settings, **_profile(row))

        peers = select(t.peers).filter_by(workspace_id=self._id)
        for row in self._rows(peers.order_by(t.peers.c.created_at, t.peers.c.id)):
            access = _some(row, "listed", "guest", "quarantined", "expires_at")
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
        scopes = select(t.scopes).filter_by(workspace_id=self._id).order_by(t.scopes.c.id)
        for row in self._rows(scopes):
            inside = select(t.sessions.c.name).join(t.scope_sessions).filter_by(scope_id=row.id)
            names = self._db.scalars(inside.order_by(t.scope_sessions.c.id))
            described = _some(row, "created_at", "metadata")
            yield lines.SessionScope(type="scope", id=row.name, sessions=tuple(names), **described)

    def _records(self) -> Iterator[lines.Record | lines.NamedDocument]:
        for first_id, run in groupby(self._stored(), _document_of):
            if first_id:
                yield self._document([stored.record for stored, _ in run])
            else:
                yield from starmap(self._record, run)

    def _stored(self) -> Iterator[tuple[StoredRecord, dict[int, Link]]]:
        """Each with the records that it names."""
        for batch in self._store.stored():
            targets = (link.target_id for each in batch for link in each.links)
            named = self._links(chain(targets, *(each.source_ids for each in batch)))
            yield from ((stored, named) for stored in batch)

    def _record(self, stored: StoredRecord, named: dict[int, Link]) -> lines.Record:
        record = stored.record
        common: dict[str, Any] = {
            "id": record.public_id,
            "session": record.session,
            "text": record.text,
            "occurred_at": record.occurred_at,
            "access": self._names.access(record.rule_number),
            "entities": stored.declared,
            "sources": [named[id_] for id_ in stored.source_ids],
        }
        if quote := stored.quote:
            message = named[quote.message_id].id
            common["quote"] = lines.Quote(message=message, start=quote.start, stop=quote.stop)
        if stored.memory:
            return self._memory(stored.memory, common | _fate(stored, named))
        documents = {"metadata": record.metadata, "configuration": stored.configuration}
        omitted = tuple(lines.Omission(**each._asdict()) for each in stored.omissions)
        common |= {"omissions": omitted, "learned_from": stored.is_learned_from}
        return lines.Message(type="message", **(common | documents))

    def _document(self, sections: Sequence[Record]) -> lines.NamedDocument:
        first, cited = sections[0], [Citation(**each.metadata) for each in sections]
        return lines.NamedDocument(
            type="document",
            name=cited[0].document,
            access=self._names.access(first.rule_number),
            sha256=self._store.sha256_of(first),
            sections=tuple(
                lines.Section(id=each.public_id, heading=at.heading, text=each.text)
                for each, at in zip(sections, cited, strict=True)
            ),
            **_some(first, "session", "occurred_at"),
        )

    def _memory(self, memory: Memory, common: dict[str, Any]) -> lines.Memory:
        said = memory.stated
        return lines.Memory(
            type="memory",
            author=self._names.find(t.peers, memory.record.author_id),
            by_operator=memory.record.author == OPERATOR,
            learned=memory.is_learned,
            scope=said.scope.text,
            evidence=lines.Evidence(**asdict(said.evidence)),
            guard=lines.Guard(**asdict(said.guard)) if said.guard else None,
            **common,
            **_some(memory, "version", "asserted_at", "written_at", "settled_at"),
            **_some(said, "kind", "confidence", "importance", "editable_by", "detail", "tags"),
            **_some(said, "source", "expires_at", "about", "pinned"),
        )

    def _strengths(self) -> Iterator[Entry]:
        for peer, memory, use in self._store.uses():
            counted = {"uses": use.count, "last_used_at": use.last_at}
            yield lines.Strength(
                type="strength",
                peer=peer,
                memory=memory,
                **_some(use, "strength", "decay") | counted,
            )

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
            named = self._links([*earlier, *(row.record_id for row in rows)])
            for row, knowns in zip(rows, had, strict=True):
                if on := named.get(row.record_id):  # or else it is being erased
                    given = tuple(self._given(known, named) for known in knowns)
                    yield lines.Reliance(type="reliance", peer=row.name, on=on, given=given)

    def _given(self, known: Known, named: dict[int, Link]) -> lines.Given:
        under = sorted(map(self._names.access, known.rules), key=lines.Access.model_dump_json)
        memory = named.get(known.record_id) or Link(id=known.public_id, erased=True)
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


def _document_of(found: tuple[StoredRecord, object]) -> int | None:
    return found[0].first_id if found[0].record.citation else None


def _fate(stored: StoredRecord, named: dict[int, Link]) -> dict[str, Any]:
    """A memory's links, and the state that they give it for whoever reads all that binds it."""
    assert stored.memory is not None
    state, ended_at, successor = stored.memory.state, stored.ended_at, None
    found = []
    for link in stored.links:
        to = named.get(link.target_id, _ERASED)
        found.append(lines.MemoryLink(to=to, **_some(link, "kind", "binding", "at", "fields")))
        seen = link.binding or link.kind in links.FOLDS
        made = links.state_from(link.kind, seen=seen, binding=link.binding)
        if links.PRECEDENCE[made] > links.PRECEDENCE[state]:
            state, ended_at, successor = made, link.at, to
    return {"state": state.value, "ended_at": ended_at, "successor": successor, "links": found}


def _some(row: object, *columns: str) -> dict[str, Any]:
    return {column: getattr(row, column) for column in columns}


def _profile(row: _Row) -> dict[str, Any]:
    return {"id": row.name, **_some(row, "created_at", "metadata", "configuration")}


class Names:
    """The names of internal ids, in one snapshot. What is gone is numbered as it is met."""

    def __init__(self, db: Connection, workspace_id: int) -> None:
        self._db, self._workspace_id = db, workspace_id
        self._deleted: dict[tuple[Table, int], str] = {}
        self.find = lru_cache(_NAMES_KEPT)(self._find)
        self.access = lru_cache(_NAMES_KEPT)(self._access)

    def peer(self, id_: int) -> str:
        return self._name(peers, id_)

    def session(self, id_: int) -> str:
        return self._name(sessions, id_)

    def _find(self, table: Table, id_: int | None) -> str | None:
        name: str | None = self._db.scalar(select(table.c.name).where(table.c.id == id_))
        return name

    def _name(self, table: Table, id_: int) -> str:
        return self.find(table, id_) or self._deleted.setdefault(
            (table, id_), f"{lines.DELETED}{len(self._deleted) + 1}"
        )

    def _access(self, number: int) -> lines.Access:
        rule = UnfilteredRecords(self._db, self._workspace_id).rules([number])[number]
        # In an order that an import keeps, so that the next export numbers them alike.
        grants = (rule.grant, *rule.limits)
        for table, ids in (
            (peers, {id_ for grant in grants for id_ in (grant.owner, *grant.peers)}),
            (sessions, {grant.session for grant in grants if grant.session}),
            (groups, {id_ for grant in grants for id_ in grant.groups}),
        ):
            for id_ in sorted(ids, key=abs):
                self._name(table, id_)
        limits = sorted(map(self._grant, rule.limits), key=lines.Grant.model_dump_json)
        return lines.Access(**dict(self._grant(rule.grant)), limits=tuple(limits))

    def _grant(self, grant: Grant) -> lines.Grant:
        return lines.Grant(
            owner=self.peer(grant.owner),
            visibility=grant.visibility,
            session=self.session(grant.session) if grant.session else None,
            allowed_peers=tuple(sorted(map(self.peer, grant.peers))),
            allowed_groups=tuple(sorted(self._name(groups, id_) for id_ in grant.groups)),
        )
