"""All that a server's store holds, to tell whether a request changed it."""

from contextlib import contextmanager
from functools import partial

from sqlalchemy import select

from sinan.events import reads
from sinan.repository.tables import records
from sinan.store import journal

#: Tables that a worker changes in its own time.
_WORKERS = ("scrubs", "upstream_", "outbox", "journal")
#: What docs/architecture.md lets a read write. Of the audit log, that is `served` and `exported`.
BOOKKEEPING = ("served", "conversations", "uses")


def contents(server, but=()):
    """Every row, with its table's name. The server must have no other client."""
    found = set()
    with server.database.read() as db:
        journaled = journal.workspaces_waiting(db)
    for id_ in journaled:
        server.database.write(partial(reads.apply_all, workspace_id=id_))
    with server.database.read() as db:
        for name, table in records.metadata.tables.items():
            query = select(table)
            if name == "audit":
                query = query.where(table.c.action.not_in(["served", "exported"]))
            if name == "keys":
                query = select(*(column for column in table.c if column.name != "last_used_at"))
            if name not in but and not name.startswith(_WORKERS):
                found.update((name, repr(row)) for row in db.execute(query))
    return found


@contextmanager
def unchanged(server, but=()):
    before = contents(server, but)
    yield
    assert contents(server, but) ^ before == set()
