"""What follows from one read, as it waits in `store.journal` for `events.reads` to apply it."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.repository.models import RECALLED, Use
from sinan.store import journal
from sinan.store.columns import moment_at, to_json

# Every read of a peer decodes its waiting entries, so the usual ones are kept decoded.
_CACHED_ENTRIES, _CACHED_LENGTH = 1024, 2000


class Given(NamedTuple):
    """A memory that the peer was served, and one record on which its reliance rests."""

    record_id: int
    public_id: str
    rules: list[int]
    #: The memory's own record, or one that it has been folded into.
    rests_on: int
    #: The updates that it was served with, which are no news to the peer.
    updated_by: Sequence[int] = ()


class Recall(NamedTuple):
    first_id: int
    written_at: datetime
    at: datetime

    def strengthen(self, use: Use) -> Use:
        return use.strengthened(RECALLED, self.written_at, self.at)


class Entry(NamedTuple):
    """Ids only. Times are in microseconds."""

    at: int
    #: Only for a peer that had no id.
    peer: str | None
    given: Sequence[Given]
    #: With `given`: the journal's revision, and the ids of the audiences, in the read's snapshot.
    revision: int
    audiences: Sequence[int]
    #: The `first_id` and `written_at` of each memory that a recall strengthens.
    recalled: Sequence[tuple[int, int]]
    #: A conversation's digest, and the number of the last event that it needs no telling of.
    bookmark: tuple[str, int] | None

    @property
    def recalls(self) -> list[Recall]:
        at = moment_at(self.at)
        return [Recall(first_id, moment_at(written), at) for first_id, written in self.recalled]


def append(db: Connection, caller: Caller, entry: Entry) -> None:
    """See `journal.append`."""
    peer_id = caller.peer_id or journal.NO_PEER
    journal.append(db, caller.workspace_id, peer_id, to_json(entry), sync=bool(entry.given))


def waiting_for(db: Connection, caller: Caller) -> list[Entry]:
    """The caller's own that this snapshot does not show yet, oldest first."""
    if caller.peer is None:
        return []
    rows = journal.waiting_for(db, caller.workspace_id, caller.peer_id or journal.NO_PEER)
    entries = (decode(row.entry) for row in rows)
    return [entry for entry in entries if entry.peer in (None, caller.peer)]


def decode(text: str) -> Entry:
    return _cached(text) if len(text) <= _CACHED_LENGTH else _decode(text)


def _decode(text: str) -> Entry:
    entry = Entry(*json.loads(text))
    return entry._replace(given=[Given(*each) for each in entry.given])


_cached = lru_cache(_CACHED_ENTRIES)(_decode)
