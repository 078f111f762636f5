"""Turns the checked lines of an export into the rows of a workspace that nobody can use yet."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, insert, update

from sinan.access.callers import Caller
from sinan.conversations import aliases
from sinan.events import reliance
from sinan.events.storage import Known
from sinan.events.subscriptions import subscribe
from sinan.honcho.client_writes import digest_of
from sinan.honcho.message_sync import SyncState
from sinan.repository import directory
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store import tables as t
from sinan.store.columns import to_json
from sinan.transfer.files import lines, storing
from sinan.transfer.files.naming import Ids
from sinan.transfer.files.source import import_writer
from sinan.transfer.files.storing import Analysed, Placing

Prepared = lines.Entry | Analysed

_PROFILE = {"created_at", "metadata", "configuration"}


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
                case Analysed():
                    self._records(batch)
                case lines.Strength():
                    storing.add_strengths(self._store, self._ids, self._placing, batch)
                case lines.Reliance():
                    self._reliances(batch)
                case lines.Subscription():
                    self._subscriptions(batch)
                case lines.Card() | lines.Conclusion():
                    self._db.execute(insert(t.written), list(map(self._written, batch)))

    def _named(self, line: lines.Peer | lines.Group | lines.Session, *more: str) -> dict[str, Any]:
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

    def _records(self, batch: Sequence[Analysed]) -> None:
        added = storing.add_records(self._store, self._ids, self._placing, batch)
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
