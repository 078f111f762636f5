"""Who was served which record: the audit log's entries for reads.

So that a read waits for no disk, they are gathered in memory and written every second, and at
shutdown. `kill -9` can lose that last second, and what is waiting for the writer.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from sinan.access.audit import Action
from sinan.access.callers import Caller
from sinan.access.key_uses import KeyUses
from sinan.store.columns import batches, now
from sinan.store.database import Database
from sinan.store.prepared import Prepared
from sinan.store.tables import audit, workspaces

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1.0
_KEY_USES_SECONDS = 60
_EXPIRE_SECONDS = 3600
# While the database cannot be written, the entries past this many are dropped and counted.
_MOST_WAITING = 200_000
_ADDED_AT_ONCE = 250
_EXPIRED_AT_ONCE = 2000
_ADD = Prepared(insert(audit).values(action=Action.SERVED.value))
_EXISTS = Prepared(select(workspaces.c.id).where(workspaces.c.id == bindparam("id")))


class Serving(NamedTuple):
    workspace_id: int
    key_id: str
    peer: str | None
    record: str
    via: str


class ReadAudit:
    def __init__(self, database: Database, retention: timedelta) -> None:
        self._database, self._retention = database, retention
        self._waiting: dict[Serving, datetime] = {}
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self.dropped = 0
        #: Stored by the same thread, once a minute.
        self.key_uses = KeyUses(database)

    def note(self, caller: Caller, record_ids: Iterable[str], via: str) -> None:
        """Repeats within one second are one entry."""
        who, moment = (caller.workspace_id, caller.key.id, caller.peer), now()
        with self._lock:
            for id_ in record_ids:
                if len(self._waiting) < _MOST_WAITING:
                    self._waiting[Serving(*who, id_, via)] = moment
                else:
                    self.dropped += 1

    def flush(self) -> None:
        """In small writes of one workspace each, between which requests get their turns."""
        with self._flushing:
            with self._lock:
                entries = list(self._waiting.items())
            by_workspace = defaultdict(list)
            for entry in entries:
                by_workspace[entry[0].workspace_id].append(entry)
            writes = {}
            for id_, own in by_workspace.items():
                for batch in batches(own, _ADDED_AT_ONCE):
                    job = partial(_store, workspace_id=id_, entries=batch)
                    writes[self._database.submit(job, workspace=id_, chore=True)] = batch
            for write, batch in writes.items():
                if write.exception() is None:
                    with self._lock:
                        for serving, moment in batch:
                            if self._waiting[serving] == moment:
                                del self._waiting[serving]
            for write in writes:
                write.result()

    def expire(self) -> None:
        job = partial(_drop_some, before=now() - self._retention)
        while self._database.submit(job, chore=True).result():
            pass

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._work, args=[stopping], name="sinan-read-audit")
        thread.daemon = True
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _work(self, stopping: threading.Event) -> None:
        expire_at, last, failing = 0.0, False, False
        key_uses_at = time.monotonic() + _KEY_USES_SECONDS
        while not last:
            last = stopping.wait(_FLUSH_SECONDS)
            try:
                self.flush()
                if time.monotonic() >= key_uses_at or last:
                    key_uses_at = time.monotonic() + _KEY_USES_SECONDS
                    self.key_uses.flush()
                if time.monotonic() >= expire_at and not last:
                    self.expire()
                    expire_at = time.monotonic() + _EXPIRE_SECONDS
                failing = False
            except Exception:
                if not failing:
                    log.exception("Writing the audit log failed, and will be tried again")
                failing = True


def _store(db: Connection, workspace_id: int, entries: Sequence[tuple[Serving, datetime]]) -> None:
    if _EXISTS.scalar(db, {"id": workspace_id}) is None:
        return
    rows = [
        {
            "workspace_id": serving.workspace_id,
            "at": moment,
            "key_id": serving.key_id,
            "actor": serving.peer,
            "record": serving.record,
            "peer": serving.peer,
            "detail": {"via": serving.via},
        }
        for serving, moment in entries
    ]
    _ADD.run(db, *rows)


def _drop_some(db: Connection, before: datetime) -> int:
    old = select(audit.c.id).where(
        audit.c.workspace_id.in_(select(workspaces.c.id)),
        audit.c.at < before,
        audit.c.action == Action.SERVED.value,
    )
    return db.execute(delete(audit).where(audit.c.id.in_(old.limit(_EXPIRED_AT_ONCE)))).rowcount
