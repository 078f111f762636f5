"""When each key was last used. A request only notes that in memory, and it is stored later."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from cachetools import LRUCache
from sqlalchemy import Connection, or_, update

from sinan.access.keys import Key
from sinan.store.columns import microseconds, moment_at, now
from sinan.store.database import Database
from sinan.store.tables import keys

_KEYS_KEPT = 100_000


class KeyUses:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        #: By a key's id, its workspace and the time in microseconds.
        self._latest: LRUCache[str, tuple[int, int]] = LRUCache(_KEYS_KEPT)
        self._stored_until = 0

    def note(self, key: Key) -> None:
        if key.workspace_id is not None:
            with self._lock:
                self._latest[key.id] = key.workspace_id, microseconds(now())

    def of(self, key_ids: Iterable[str]) -> dict[str, int]:
        """What this process has seen, whether or not that is stored yet."""
        with self._lock:
            return {id_: self._latest[id_][1] for id_ in key_ids if id_ in self._latest}

    def flush(self) -> None:
        with self._lock:
            latest, until = list(self._latest.items()), microseconds(now())
        unstored: dict[int, dict[str, int]] = defaultdict(dict)
        for key_id, (workspace_id, at) in latest:
            if at >= self._stored_until:
                unstored[workspace_id][key_id] = at
        writes = [
            self._database.submit(partial(_store, uses=uses), workspace=id_, chore=True)
            for id_, uses in unstored.items()
        ]
        for write in writes:
            write.result()
        self._stored_until = until


def _store(db: Connection, uses: Mapping[str, int]) -> None:
    """Another server may have stored a later one."""
    for key_id, at in uses.items():
        earlier = or_(keys.c.last_used_at.is_(None), keys.c.last_used_at < moment_at(at))
        db.execute(
            update(keys).where(keys.c.id == key_id, earlier), {"last_used_at": moment_at(at)}
        )
