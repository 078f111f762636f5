"""What a read leaves behind: reliance, strengths and a conversation's bookmark.

A read appends them to the journal, and does not wait for the writer. They are applied in the
background, and by any write that depends on them, before it does. Until then the peer's own reads
add them to what the store holds.

A write that can change what a peer relies on raises the journal's revision. An entry of the
present revision is stored as it is. An older one is from a read that ran beside such a write, so
its memories are looked at again, and the peer gets the events that it missed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, bindparam, select

from sinan.access.callers import worker_as
from sinan.events import reliance, unseen
from sinan.events.unseen import Bookmark
from sinan.repository import directory, read_entries
from sinan.repository.models import Memory
from sinan.repository.read_entries import Entry, Given
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store import journal
from sinan.store.columns import among, microseconds, now
from sinan.store.prepared import Prepared
from sinan.store.tables import peers, sessions

_AT_ONCE = 100
# While the store cannot be written, a peer's recalls past this many strengthen nothing.
_MOST_WAITING = 500

_PEERS = Prepared(
    select(peers.c.id, peers.c.name).where(
        among(peers.c.id, "ids"), peers.c.workspace_id == bindparam("workspace")
    )
)


@dataclass(slots=True)
class Traces:
    """What a read leaves besides reliance. It is not worth the answer when the disk is full."""

    recalled: Sequence[Memory] = field(default_factory=list)
    bookmark: Bookmark | None = None


def entry_for(reader: Reader, shown: Iterable[tuple[str, str]], traces: Traces) -> Entry | None:
    """From the ids and texts that an answer shows. None if the read leaves nothing."""
    caller = reader.caller
    if caller.peer is None:
        return None
    given, revision = reliance.unnoted(reader, shown), 0
    if given:
        revision = journal.revision(reader.db, reader.workspace_id)
        waiting = [g for e in reader.waiting_entries() if e.revision == revision for g in e.given]
        already = {each.record_id for each in waiting}
        given = [each for each in given if each.record_id not in already]
    recalled = traces.recalled
    if recalled and len(reader.waiting_entries()) >= _MOST_WAITING:
        recalled = []
    if not (given or recalled or traces.bookmark):
        return None
    return Entry(
        at=microseconds(now()),
        peer=None if caller.peer_id else caller.peer,
        given=given,
        revision=revision,
        audiences=[each.session for each in reader.viewer.audiences if each.session and given],
        recalled=[(memory.first_id, microseconds(memory.written_at)) for memory in recalled],
        bookmark=traces.bookmark,
    )


def has_missed_a_change(reader: Reader) -> bool:
    """Whether the caller was served a memory while it changed, and has no event of that yet."""
    serving = [entry for entry in reader.waiting_entries() if entry.given]
    if not serving:
        return False
    revision = journal.revision(reader.db, reader.workspace_id)
    given = [each for entry in serving if entry.revision != revision for each in entry.given]
    if not given:
        return False
    store = UnfilteredRecords(reader.db, reader.workspace_id)
    peer = store.reader(reader.caller, replace(reader.viewer, audiences=()))
    found = peer.load_memories({each.record_id for each in given})
    holding = {memory.record.id: set(memory.updated_by) for memory in found if memory.state.holds}
    return any(
        each.record_id not in holding or holding[each.record_id].difference(each.updated_by)
        for each in given
    )


def apply_all(db: Connection, workspace_id: int) -> None:
    """Within a write: every entry that was appended before this call."""
    while apply_some(db, workspace_id):
        pass


def apply_some(db: Connection, workspace_id: int) -> bool:
    """Within a write: the oldest entries. Returns whether there may be more."""
    rows = journal.take(db, workspace_id, _AT_ONCE)
    if not rows:
        return False
    entries = [read_entries.decode(row.entry) for row in rows]
    names = [entry.peer for entry in entries if entry.peer]
    new = directory.ensure_peers(db, workspace_id, names, listed=False)
    ids = [row.peer_id or new[entry.peer or ""] for row, entry in zip(rows, entries, strict=True)]
    existing = dict(_PEERS.all(db, {"ids": set(ids), "workspace": workspace_id}))
    kept = [(id_, entry) for id_, entry in zip(ids, entries, strict=True) if id_ in existing]

    store = UnfilteredRecords(db, workspace_id)
    unseen.keep(db, [(id_, Bookmark(*entry.bookmark)) for id_, entry in kept if entry.bookmark])
    _note_given(store, [(id_, entry) for id_, entry in kept if entry.given], existing)
    store.strengthen([(id_, recall) for id_, entry in kept for recall in entry.recalls])
    return len(rows) == _AT_ONCE


def _note_given(
    store: UnfilteredRecords, entries: Sequence[tuple[int, Entry]], names: dict[int, str]
) -> None:
    if not entries:
        return
    db, workspace_id = store.db, store.workspace_id
    revision = journal.revision(db, workspace_id)
    # Checked whatever the revision, since the journal may outlast a store that is restored.
    stored = store.references({g.rests_on for _, entry in entries for g in entry.given})

    def is_stored(given: Given) -> bool:
        public_id, _ = stored.get(given.record_id, (None, None))
        return public_id == given.public_id and given.rests_on in stored

    unchanged: dict[int, list[Given]] = {}
    overtaken: dict[tuple[int, tuple[int, ...]], dict[int, Given]] = {}
    for peer_id, entry in entries:
        if entry.revision == revision and all(map(is_stored, entry.given)):
            unchanged.setdefault(peer_id, []).extend(entry.given)
        else:
            own = overtaken.setdefault((peer_id, tuple(entry.audiences)), {})
            for g in (g for g in entry.given if g.rests_on == g.record_id):
                in_both = set(own.get(g.record_id, g).updated_by).intersection(g.updated_by)
                own[g.record_id] = g._replace(updated_by=sorted(in_both))
    reliance.note(store, unchanged)
    for (peer_id, audiences), given in overtaken.items():
        heard_in = tuple(directory.names_of(db, sessions, audiences).values()) if audiences else ()
        caller = replace(worker_as(db, workspace_id, names[peer_id], peer_id), audiences=heard_in)
        reliance.note_late(Reader(db, caller), list(given.values()))
