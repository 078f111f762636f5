"""Clones a session: its members, and the messages that the caller may read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.access.rules import Rule
from sinan.conversations import messages, sessions
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import TooLarge
from sinan.records import adding, membership, reading
from sinan.records.adding import NewRecord
from sinan.records.membership import SessionRef
from sinan.records.metadata import declared_entities
from sinan.records.record import Record
from sinan.search.analysis import Analysis, analyse
from sinan.store.columns import among, batches, random_id
from sinan.store.tables import records, sources

MAX_CLONED_MESSAGES = 50_000
MAX_CLONED_TOKENS = 2_000_000

#: By the message's public id.
Analyses = Mapping[str, Analysis]


def prepare(db: Connection, caller: Caller, name: str, up_to: str | None) -> Analyses:
    """The slow part of cloning, which is done before the write lock is taken."""
    _, ids = _to_copy(db, caller, name, up_to)
    return {
        record.public_id: _analysis(record, {})
        for batch in batches(ids)
        for record in reading.load_unchecked(db, batch).values()
    }


def clone_session(
    db: Connection, caller: Caller, name: str, up_to: str | None, prepared: Analyses
) -> Profile:
    """A copy is never readable more widely than its source, and is erased with it."""
    original, ids = _to_copy(db, caller, name, up_to)
    members = membership.members_of(db, original.profile.id)
    clone = sessions.create(db, caller, random_id(), members, cloned=True)
    edit = Edit(original.profile.metadata, original.profile.configuration)
    clone = sessions.apply(db, caller, clone, edit)
    for batch in batches(ids):
        _copy(db, caller, batch, clone.ref, prepared)
    return clone.profile


def _to_copy(
    db: Connection, caller: Caller, name: str, up_to: str | None
) -> tuple[sessions.Session, list[int]]:
    original = sessions.get(db, caller, name)
    sessions.require_inside(db, caller, original)
    sessions.require_creator(caller)
    wanted = select(records.c.id, records.c.token_count).where(
        *messages.readable_messages(db, caller, name)
    )
    if up_to is not None:
        wanted = wanted.where(records.c.id <= messages.get_message(db, caller, name, up_to).id)
    rows = db.execute(wanted.order_by(records.c.id).limit(MAX_CLONED_MESSAGES + 1)).all()
    if len(rows) > MAX_CLONED_MESSAGES or sum(row.token_count for row in rows) > MAX_CLONED_TOKENS:
        raise TooLarge(
            f"A clone may hold at most {MAX_CLONED_MESSAGES} messages and {MAX_CLONED_TOKENS} "
            "tokens. End it earlier, with message_id."
        )
    return original, [row.id for row in rows]


def _analysis(record: Record, prepared: Analyses) -> Analysis:
    """A message may have been posted, or its entities changed, since `prepare`."""
    declared = tuple(declared_entities(record.metadata))
    ready = prepared.get(record.public_id)
    return ready if ready and ready.declared == declared else analyse(record.text, declared)


def _copy(
    db: Connection, caller: Caller, ids: Sequence[int], into: SessionRef, prepared: Analyses
) -> None:
    ancestors = defaultdict(list)
    for record_id, source_id in db.execute(select(sources).where(among(sources.c.record_id, ids))):
        ancestors[record_id].append(source_id)
    found = reading.load_unchecked(db, ids)
    copies = [
        NewRecord(
            record.type,
            _analysis(record, prepared),
            record.owner,
            into,
            Rule(replace(record.rule.grant, session=into.id)).within(record.rule),
            record.occurred_at,
            record.metadata,
            source_ids=[*ancestors[record.id], record.id],
        )
        for record in map(found.__getitem__, ids)
    ]
    adding.add(db, caller.workspace_id, copies)
