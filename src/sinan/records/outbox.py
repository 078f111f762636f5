"""Which messages Honcho may have. The write path keeps this true; `honcho` acts on it.

Entries are written with or without an upstream, so a store that ran alone can catch one up.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, Select, delete, exists, insert, select, update

from sinan.access.rules import Visibility
from sinan.records.record import Record, RecordType
from sinan.store.columns import among, now
from sinan.store.tables import members, outbox, peers, upstream_members, upstream_sessions

_ADD = insert(outbox)


def may_forward(record: Record) -> bool:
    """Honcho cannot hide a message from a session's members, so it gets only what all may read.

    That rules out a clone too: a member of its session need not be one of its source's.
    """
    return (
        record.type is RecordType.MESSAGE
        and record.rule.grant.visibility is not Visibility.PRIVATE
        and not record.rule.limits
    )


def add(db: Connection, records: Sequence[Record]) -> None:
    rows = [
        {"record_id": record.id, "session_id": record.rule.grant.session}
        for record in records
        if may_forward(record)
    ]
    if rows:
        db.execute(_ADD, rows)


def withdraw(db: Connection, record_ids: Sequence[int]) -> None:
    """Stops the records being sent, and marks where any of them has or may have gone."""
    entries = among(outbox.c.record_id, record_ids)
    _mark(db, select(outbox.c.upstream_session_id).where(entries))
    db.execute(delete(outbox).where(entries))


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


def withdraw_seats(db: Connection, peer_id: int) -> None:
    """Marks every upstream session that the peer was ever in, under any name."""
    _mark(db, select(upstream_members.c.upstream_session_id).filter_by(peer_id=peer_id))


def _mark(db: Connection, ids: Select[int]) -> None:
    unmarked = upstream_sessions.c.id.in_(ids), upstream_sessions.c.withdrawn_at.is_(None)
    db.execute(update(upstream_sessions).where(*unmarked).values(withdrawn_at=now()))
