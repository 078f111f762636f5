"""What earlier imports brought into a workspace.

An entry outlives the record, session or peer that it stands for, which is how a later import knows
to leave that deleted. It is a number under a hash, so it keeps no text and no name.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, insert, select

from sinan.store.columns import among
from sinan.store.tables import imported

Key = tuple[str, ...]


class Ledger:
    def __init__(self, db: Connection, workspace_id: int) -> None:
        self._db, self._workspace_id = db, workspace_id
        self._own = imported.c.workspace_id == workspace_id

    def get(self, keys: Iterable[Key]) -> dict[Key, int]:
        """For those that it has."""
        wanted = {_digest(key): key for key in keys}
        query = select(imported.c.digest, imported.c.value)
        found = self._db.execute(query.where(self._own, among(imported.c.digest, wanted)))
        return {wanted[digest]: value for digest, value in found}

    def put(self, entries: Mapping[Key, int]) -> None:
        values = {_digest(key): value for key, value in entries.items()}
        if values:
            self._db.execute(delete(imported).where(self._own, among(imported.c.digest, values)))
            rows = [{"digest": digest, "value": value} for digest, value in values.items()]
            self._db.execute(insert(imported).values(workspace_id=self._workspace_id), rows)


def _digest(key: Key) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
