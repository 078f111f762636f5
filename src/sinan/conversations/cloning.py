"""Clones a session: its members, and the messages that the caller may read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.access.rules import Rule
from sinan.conversations import messages, sessions
from sinan.conversations.profiles import Edit, Profile
from sinan.records import adding, membership, reading
from sinan.records.adding import NewRecord
from sinan.records.membership import SessionRef
from sinan.records.metadata import declared_entities
from sinan.search.analysis import analyse
from sinan.store.columns import among, batches, random_id
from sinan.store.tables import records, sources


def clone_session(db: Connection, caller: Caller, name: str, up_to: str | None) -> Profile:
    """A copy is never readable more widely than its source, and is erased with it."""
    original = sessions.get(db, caller, name)
    sessions.require_inside(db, caller, original)
    wanted = select(records.c.id).where(*messages.readable_messages(db, caller, name))
    if up_to is not None:
        wanted = wanted.where(records.c.id <= messages.get_message(db, caller, name, up_to).id)
    ids = db.scalars(wanted.order_by(records.c.id)).all()

    members = membership.members_of(db, original.profile.id)
    clone = sessions.create(db, caller, random_id(), members, cloned=True)
    edit = Edit(original.profile.metadata, original.profile.configuration)
    clone = sessions.apply(db, caller, clone, edit)
    for batch in batches(ids):
        _copy(db, caller, batch, clone.ref)
    return clone.profile


def _copy(db: Connection, caller: Caller, ids: Sequence[int], into: SessionRef) -> None:
    ancestors = defaultdict(list)
    for record_id, source_id in db.execute(select(sources).where(among(sources.c.record_id, ids))):
        ancestors[record_id].append(source_id)
    found = reading.load_unchecked(db, ids)
    copies = [
        NewRecord(
            record.type,
            analyse(record.text, declared_entities(record.metadata)),
            record.owner,
            into.name,
            Rule(replace(record.rule.grant, session=into.id)).within(record.rule),
            record.occurred_at,
            record.metadata,
            source_ids=[*ancestors[record.id], record.id],
        )
        for record in map(found.__getitem__, ids)
    ]
    adding.add(db, caller.workspace_id, copies)
