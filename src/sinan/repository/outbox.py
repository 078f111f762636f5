"""Which messages Honcho may have. The write path keeps this true; `sinan.honcho` acts on it.

Entries are written with or without an upstream, so a store that ran alone can catch one up.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from sinan.access.callers import quarantined_in
from sinan.access.rules import Visibility, decode_rule
from sinan.repository.models import Record, RecordType
from sinan.repository.tables import RULE_OF_RECORD, records, rules
from sinan.store.columns import among, now
from sinan.store.prepared import Prepared
from sinan.store.tables import members, outbox, peers, upstream_members, upstream_sessions

_ADD = Prepared(insert(outbox))
_ITS_RECORD = exists().where(records.c.id == outbox.c.record_id).correlate(outbox)


def may_forward(record: Record) -> bool:
    """Honcho cannot hide a message from a session's members, so it gets only what all may read.

    That rules out a clone too: a member of its session need not be one of its source's.
    """
    return (
        record.type is RecordType.MESSAGE
        and record.rule.grant.visibility is not Visibility.PRIVATE
        and not record.rule.limits
    )


def add(db: Connection, added: Sequence[Record]) -> None:
    """Queues those that may be forwarded, except a quarantined peer's."""
    shared = list(filter(may_forward, added))
    quarantined = quarantined_in(db, shared[0].workspace_id) if shared else ()
    rows = [
        {"record_id": record.id, "session_id": record.rule.grant.session}
        for record in shared
        if record.author_id not in quarantined
    ]
    _ADD.run(db, *rows)


def withdraw(db: Connection, record_ids: Sequence[int]) -> None:
    """Stops the records being sent, and marks where any of them has or may have gone."""
    entries = among(outbox.c.record_id, record_ids)
    _mark(db, select(outbox.c.upstream_session_id).where(entries))
    db.execute(delete(outbox).where(entries))


def withdraw_upstream(
    db: Connection, workspace_id: int, session_id: int | None, messages: ColumnElement[bool]
) -> None:
    """Marks where any of the messages has or may have gone, for an erasure that is about to hide
    their entries. Naming their session only saves time."""
    holds_one = exists().where(
        outbox.c.upstream_session_id == upstream_sessions.c.id,
        _ITS_RECORD.where(messages),
    )
    chosen = [upstream_sessions.c.workspace_id == workspace_id, holds_one]
    if session_id:
        chosen.append(upstream_sessions.c.session_id == session_id)
    _mark(db, select(upstream_sessions.c.id).where(*chosen).correlate(None))


def open_to_guests(db: Connection, record_id: int) -> None:
    """Has a message that was kept from guests sent again, to where they are.

    Left there, it would reach them when a hidden message beside it is withdrawn, and so show that.
    """
    has_guest = exists().where(
        members.c.session_id == outbox.c.session_id,
        members.c.present,
        peers.c.id == members.c.peer_id,
        peers.c.guest,
    )
    _mark(
        db, select(outbox.c.upstream_session_id).where(outbox.c.record_id == record_id, has_guest)
    )


def withdraw_sessions_of(db: Connection, peer_id: int) -> None:
    """Marks every upstream session that the peer was ever in, under any name."""
    _mark(db, select(upstream_members.c.upstream_session_id).filter_by(peer_id=peer_id))


def _mark(db: Connection, ids: Select[int]) -> None:
    unmarked = upstream_sessions.c.id.in_(ids), upstream_sessions.c.withdrawn_at.is_(None)
    db.execute(update(upstream_sessions).where(*unmarked).values(withdrawn_at=now()))


def holds_message(visibility: Visibility) -> ColumnElement[bool]:
    """Whether an upstream session has, or may have, a message of that visibility."""
    return exists().where(
        rules.c.workspace_id == upstream_sessions.c.workspace_id,
        rules.c.session_id == upstream_sessions.c.session_id,
        rules.c.definition.contains(f'"{visibility}"'),  # the only string in a rule
        exists()
        .where(
            outbox.c.upstream_session_id == upstream_sessions.c.id,
            records.c.id == outbox.c.record_id,
            records.c.rule == rules.c.number,
        )
        .correlate(upstream_sessions, rules),
    )


def is_under(rule_numbers: Iterable[int]) -> ColumnElement[bool]:
    """Whether an entry's message has one of these rules."""
    return _ITS_RECORD.where(among(records.c.rule, rule_numbers))


def is_by(peer_ids: Select[int]) -> ColumnElement[bool]:
    return _ITS_RECORD.where(records.c.owner_id.in_(peer_ids))


def was_sent_before(upstream_session: str, message: str, but: Iterable[str]) -> ColumnElement[bool]:
    """Whether a message went to that upstream session, and is older than the one with this id."""
    last = records.alias()
    end = select(last.c.id).where(last.c.public_id == message).scalar_subquery()
    sent_there = exists().where(
        outbox.c.record_id == records.c.id,
        outbox.c.state == "sent",
        upstream_sessions.c.id == outbox.c.upstream_session_id,
        upstream_sessions.c.name == upstream_session,
    )
    return sent_there & (records.c.id < func.coalesce(end, 0)) & ~among(records.c.public_id, but)


class Queued(NamedTuple):
    id: int
    public_id: str
    owner_id: int
    author: str
    text: str
    occurred_at: datetime
    configuration: dict[str, Any] | None
    visibility: Visibility


def queued(db: Connection, *entries: ColumnElement[bool], most: int | None = None) -> list[Queued]:
    """The messages of the chosen entries, oldest first."""
    found = db.execute(
        select(*records.c["id", "public_id", "owner_id"], peers.c.name)
        .add_columns(*records.c["text", "occurred_at", "configuration"], rules.c.definition)
        .join_from(outbox, records)
        .join(peers, peers.c.id == records.c.owner_id)
        .join(rules, RULE_OF_RECORD)
        .where(*entries)
        .order_by(outbox.c.record_id)
        .limit(most)
    )
    return [Queued._make([*row[:-1], decode_rule(row[-1]).grant.visibility]) for row in found]
