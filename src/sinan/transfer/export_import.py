"""Imports an export as a new workspace.

It never merges, since a session, group or peer that happened to share a name with one of the
file's would gain its records. The copy is built in short commits under a name that no request can
spell, and gets its own in the last. Its row in `imports` says how far it has come.
"""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import Any

from sqlalchemy import Column, Connection, Table, delete, exists, insert, select, update
from sqlalchemy.exc import IntegrityError

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.conversations import aliases, scopes
from sinan.conversations.workspaces import delete_workspace
from sinan.errors import Conflict, NotFound
from sinan.events import reliance
from sinan.events.storage import Known
from sinan.events.subscriptions import subscribe
from sinan.honcho import client_writes, session_mapping
from sinan.honcho.client_writes import digest_of
from sinan.honcho.message_sync import SyncState
from sinan.repository import directory
from sinan.repository.unfiltered import (
    UnfilteredRecords,
    taken_ids,
)
from sinan.store import changes
from sinan.store import tables as t
from sinan.store.columns import among, batches, now, random_id, to_json
from sinan.store.database import Database
from sinan.transfer import export_check, lines, record_import
from sinan.transfer.export_check import Contents
from sinan.transfer.import_support import (
    OVERTAKEN,
    Line,
    Report,
    Source,
    chunks,
    import_writer,
    operator,
)
from sinan.transfer.record_import import Analysed, AnalysedDocument, Ids, Placing

Prepared = lines.Entry | Analysed | AnalysedDocument

_PROFILE = {"created_at", "metadata", "configuration"}
_ID_LENGTH = 21
_ERASED_AT_ONCE = 500
_OF_EXPORT = t.imports.c.session_id.is_(None)


def restore(database: Database, source: Source, contents: Contents, name: str) -> Report:
    """`contents` is what `checking.check` found in the same source."""
    total = sum(contents.counts[kind] for kind in ("message", "memory", "document"))
    with database.read() as db:
        if _holds(db, name, contents):
            return Report(name, added=0, already_there=total)
        _require_vacant(db, name)
        begun = _begun(db, name)
    if begun not in (None, contents.digest):
        discard(database, name)
    if begun != contents.digest:
        with database.read() as db:
            taken = _any_is_taken(db, [*contents.firsts, *contents.other_ids])
        database.write(lambda db: _begin(db, name, contents.digest, new_ids=taken))
    with database.read() as db:
        copy = _copy(db, name)
        ledger = select(t.imports.c.done, t.imports.c.salt).where(_OF_EXPORT)
        done, salt = db.execute(ledger.filter_by(workspace_id=copy.workspace_id)).one()
    placing = _placing(copy.workspace_id, contents, salt)

    entries = islice(source("Importing"), 1 + done, 1 + contents.counts.total())
    for chunk in chunks(entries, lambda line: len(line.text)):
        prepared = [_prepared(line, contents) for line in chunk]
        try:
            database.write(partial(_load, copy=copy, placing=placing, done=done, chunk=prepared))
        except IntegrityError:
            raise Conflict(
                "Another import has taken some of the file's ids meanwhile. "
                "Run this one with --discard, and then again."
            ) from None
        done += len(chunk)
    database.write(lambda db: _open(db, copy, name))
    notes = ["Its ids are in use in this store, so every record got a new one."] if salt else []
    return Report(name, added=total, already_there=0, notes=notes)


def discard(database: Database, name: str) -> None:
    """Erases an unfinished copy, in short commits."""
    with database.read() as db:
        if _begun(db, name) is None:
            raise NotFound(f"There is no unfinished import of {name}.")
    while database.write(lambda db: _erase_some(db, _copy(db, name))):
        pass


def _staged_name(name: str) -> str:
    return f"restoring:{name}"


def _copy(db: Connection, name: str) -> Caller:
    try:
        return operator(db, _staged_name(name))
    except NotFound:
        raise Conflict(OVERTAKEN) from None


def _begun(db: Connection, name: str) -> str | None:
    """The digest of the file from which there is an unfinished copy."""
    query = select(t.imports.c.digest).join(t.workspaces).filter_by(name=_staged_name(name))
    digest: str | None = db.scalar(query)
    return digest


def _holds(db: Connection, name: str, contents: Contents) -> bool:
    """Whether the workspace came from this file, or the file from the workspace.

    What has been deleted or narrowed there since must stay so.
    """
    found = db.execute(select(t.workspaces).filter_by(name=name)).first()
    if found is None:
        return False
    if db.scalar(select(t.imports.c.id).filter_by(workspace_id=found.id, digest=contents.digest)):
        return True
    exported = select(t.audit.c.detail).filter_by(workspace_id=found.id, action=Action.EXPORTED)
    return any(detail.get("export") == contents.id for detail in db.scalars(exported))


def _require_vacant(db: Connection, name: str) -> int | None:
    """The id of the workspace of that name, if there is one. It may hold only workspace keys."""
    found = db.execute(select(t.workspaces).filter_by(name=name)).first()
    if found is None:
        return None

    def has(table: Table) -> bool:
        return bool(db.scalar(select(exists().where(table.c.workspace_id == found.id))))

    described = found.metadata or found.configuration or found.settings
    if described or any(map(has, (t.peers, t.sessions, t.groups, t.scopes, t.known_names))):
        raise Conflict(
            f"Workspace {name} is in use, and an export is never merged into one: its peers, "
            "groups and sessions would gain the records of their namesakes. Nothing was imported. "
            "Choose another name with --as, or delete the workspace first."
        )
    return int(found.id)


def _any_is_taken(db: Connection, public_ids: Sequence[str]) -> bool:
    def is_in(column: Column[str], ids: Collection[str]) -> bool:
        return bool(db.scalar(select(exists().where(among(column, ids)))))

    columns = [table.c.public_id for table in (t.subscriptions, t.written)]
    return any(
        taken_ids(db, ids) or any(is_in(column, ids) for column in columns)
        for ids in batches(public_ids, 5000)
    )


def _begin(db: Connection, name: str, digest: str, *, new_ids: bool) -> None:
    if _begun(db, name) is not None:
        raise Conflict(OVERTAKEN)
    db.execute(insert(t.workspaces).values(name=_staged_name(name), created_at=now()))
    row = {"digest": digest, "done": 0, "salt": random_id() if new_ids else None}
    db.execute(insert(t.imports).values(workspace_id=_copy(db, name).workspace_id, **row))


def _placing(workspace_id: int, contents: Contents, salt: str | None) -> Placing:
    """Nothing else writes to the copy, so its records are numbered as the file has them."""
    base = changes.base_id(workspace_id)

    def public_id(id_: str) -> str:
        return hashlib.sha256(f"{salt} {id_}".encode()).hexdigest()[:_ID_LENGTH] if salt else id_

    return Placing(
        public_id,
        record=lambda link: base + (0 if link.erased else contents.numbers[link.id, link.version]),
        first_version=lambda id_: base + contents.firsts[id_],
    )


def _prepared(line: Line, contents: Contents) -> Prepared:
    entry = export_check.entry_of(line.parse())
    assert not isinstance(entry, lines.End)
    if isinstance(entry, lines.NamedDocument):
        return AnalysedDocument.of(entry)
    if isinstance(entry, lines.Memory) and entry.about is None:
        about = contents.about.get((entry.session, entry.access.owner))
        entry = entry.model_copy(update={"about": about})
    return Analysed.of(entry) if isinstance(entry, lines.Record) else entry


def _load(
    db: Connection, copy: Caller, placing: Placing, done: int, chunk: Sequence[Prepared]
) -> None:
    this = update(t.imports).filter_by(workspace_id=copy.workspace_id, done=done).where(_OF_EXPORT)
    if not db.execute(this.where(t.imports.c.digest != "").values(done=done + len(chunk))).rowcount:
        raise Conflict(OVERTAKEN)
    Loader(db, copy, placing).load(chunk)


def _open(db: Connection, copy: Caller, name: str) -> None:
    id_ = copy.workspace_id
    if _copy(db, name).workspace_id != id_ or not _begun(db, name):
        raise Conflict(OVERTAKEN)
    if vacant := _require_vacant(db, name):
        for table in (t.keys, t.audit):
            db.execute(update(table).filter_by(workspace_id=vacant).values(workspace_id=id_))
        delete_workspace(import_writer(db, operator(db, name)))
    UnfilteredRecords(db, id_).finish_links()
    db.execute(update(t.workspaces).filter_by(id=id_).values(name=name))
    audit.note(db, copy, Action.IMPORTED, [Subject()], kind="export")

    held = changes.ids_in(id_, t.outbox.c.record_id)
    db.execute(update(t.outbox).where(held).values(state=SyncState.WAITING))
    db.execute(update(t.written).filter_by(workspace_id=id_).values(state=SyncState.WAITING))
    observer, observed = t.peers.alias(), t.peers.alias()
    pairs = (
        select(observer.c.name, observer.c.id, observed.c.name, observed.c.id)
        .join_from(t.written, observer, observer.c.id == t.written.c.observer_id)
        .join(observed, observed.c.id == t.written.c.observed_id)
        .where(t.written.c.workspace_id == id_)
    )
    for first, first_id, second, second_id in db.execute(pairs.distinct()).all():
        session_mapping.register_peers(db, id_, {first: first_id, second: second_id})
        client_writes.register_pair(db, id_, first, second)


def _erase_some(db: Connection, copy: Caller) -> bool:
    """Returns whether anything is left."""
    id_ = copy.workspace_id
    # With no digest it is the copy of no file, so nothing resumes or finishes it.
    db.execute(update(t.imports).filter_by(workspace_id=id_).values(digest=""))
    writer = import_writer(db, copy)
    if writer.erase_newest(_ERASED_AT_ONCE):
        return True
    db.execute(delete(t.sessions).filter_by(workspace_id=id_))
    delete_workspace(writer)
    return False


class Loader:
    """For one transaction. What could go to Honcho is marked as sent, which holds it back."""

    def __init__(self, db: Connection, caller: Caller, placing: Placing) -> None:
        self._db, self._caller, self._placing = db, caller, placing
        self._id = caller.workspace_id
        self._ids, self._store = Ids(db, self._id), UnfilteredRecords(db, self._id)

    def load(self, chunk: Sequence[Prepared]) -> None:
        for _, run in groupby(chunk, type):
            batch: list[Any] = list(run)
            match batch[0]:
                case lines.Workspace():
                    values = batch[0].model_dump(include=_PROFILE | {"settings"})
                    self._db.execute(update(t.workspaces).filter_by(id=self._id), values)
                case lines.Peer():
                    self._peers(batch)
                case lines.Entity():
                    for line in batch:
                        aliases.set_aliases(
                            import_writer(self._db, self._caller), line.name, line.aliases
                        )
                case lines.Group():
                    self._groups(batch)
                case lines.Session():
                    self._sessions(batch)
                case lines.Member():
                    self._members(batch)
                case lines.SessionScope():
                    self._scopes(batch)
                case Analysed():
                    self._records(batch)
                case AnalysedDocument():
                    for each in batch:
                        record_import.add_document(self._store, self._ids, self._placing, each)
                case lines.Strength():
                    record_import.add_strengths(self._store, self._ids, self._placing, batch)
                case lines.Reliance():
                    self._reliances(batch)
                case lines.Subscription():
                    self._subscriptions(batch)
                case lines.Card() | lines.Conclusion():
                    self._db.execute(insert(t.written), list(map(self._written, batch)))

    def _named(
        self, line: lines.Peer | lines.Group | lines.Session | lines.SessionScope, *more: str
    ) -> dict[str, Any]:
        values = {name: value for name, value in line if name in _PROFILE or name in more}
        return {"workspace_id": self._id, "name": line.id, **values}

    def _peers(self, batch: Sequence[lines.Peer]) -> None:
        rows = [self._named(line, "listed", "guest", "quarantined", "expires_at") for line in batch]
        self._db.execute(insert(t.peers), rows)
        listed = {line.id: self._ids.peer(line.id) for line in batch if line.listed}
        directory.add_peer_names(self._db, self._id, listed)

    def _groups(self, batch: Sequence[lines.Group]) -> None:
        for line in batch:
            added = insert(t.groups).returning(t.groups.c.id)
            id_ = self._db.execute(added, self._named(line)).scalar_one()
            if rows := [{"peer_id": self._ids.peer(name)} for name in set(line.members)]:
                self._db.execute(insert(t.group_members).values(group_id=id_), rows)

    def _sessions(self, batch: Sequence[lines.Session]) -> None:
        rows = [
            self._named(line, "cloned")
            | {"creator_id": self._ids.peer(line.creator) if line.creator else None}
            for line in batch
        ]
        self._db.execute(insert(t.sessions), rows)

    def _members(self, batch: Sequence[lines.Member]) -> None:
        rows = [
            {
                "session_id": self._ids.session(line.session),
                "peer_id": self._ids.peer(line.peer),
                "present": not line.left,
                "configuration": line.configuration,
            }
            for line in batch
        ]
        self._db.execute(insert(t.members), rows)

    def _scopes(self, batch: Sequence[lines.SessionScope]) -> None:
        for line in batch:
            self._db.execute(insert(t.scopes), self._named(line))
            scopes.add_sessions(import_writer(self._db, self._caller), line.id, line.sessions)

    def _records(self, batch: Sequence[Analysed]) -> None:
        added = record_import.add_records(self._store, self._ids, self._placing, batch)
        these = t.outbox.c.record_id.between(added[0], added[-1])
        self._db.execute(update(t.outbox).where(these).values(state=SyncState.SENT))

    def _reliances(self, batch: Sequence[lines.Reliance]) -> None:
        found = [
            reliance.Reliance(
                self._ids.peer(line.peer), self._placing.record(line.on), self._known(given)
            )
            for line in batch
            for given in line.given
        ]
        reliance.keep(self._db, found)

    def _known(self, given: lines.Given) -> Known:
        memory, rules = given.memory, map(self._ids.rule, given.under)
        numbers = sorted(set(map(self._store.rule_number, rules)))
        return Known(self._placing.record(memory), self._placing.public_id(memory.id), numbers)

    def _subscriptions(self, batch: Sequence[lines.Subscription]) -> None:
        for line in batch:
            peer = replace(self._caller, peer=line.peer, peer_id=self._ids.peer(line.peer))
            made, _ = subscribe(import_writer(self._db, peer), line.entities, webhook_url=None)
            values = {
                "public_id": self._placing.public_id(line.id),
                "created_at": line.created_at,
                "audiences": to_json(sorted(set(line.audiences))),
            }
            self._db.execute(update(t.subscriptions).filter_by(public_id=made.id).values(values))

    def _written(self, line: lines.Card | lines.Conclusion) -> dict[str, Any]:
        row = {
            "workspace_id": self._id,
            "observer_id": self._ids.peer(line.observer),
            "observed_id": self._ids.peer(line.observed),
            "created_at": line.created_at,
            "state": SyncState.SENT,
        }
        if isinstance(line, lines.Card):
            return row | {"content": line.lines}
        return row | {
            "session_id": self._ids.session(line.session) if line.session else None,
            "public_id": self._placing.public_id(line.id),
            "digest": digest_of(line.text),
            "content": line.text,
        }
