"""`shared` and `matched`: a record has come within the reach of a peer whom it concerns."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from sinan.access.policy import Reader, Viewer, may_read
from sinan.access.rules import Grant, Rule, Visibility
from sinan.access.viewers import load_readers
from sinan.records.notices import events, matching
from sinan.records.notices.events import EventType, Notice, Reading
from sinan.records.notices.repeats import is_repeat
from sinan.records.record import Record, RecordType
from sinan.store.columns import among
from sinan.store.tables import group_members


def announce(db: Connection, added: Sequence[Record]) -> None:
    events.send(db, announcements(db, added))


def announcements(db: Connection, added: Sequence[Record]) -> list[Notice]:
    concerned = _concerned(db, added)
    readers = _readers(db, concerned)
    heard = [(r, n) for r, n in concerned if may_read(Viewer(readers[n.peer_id]), r.rule)]
    messages = {r.id: r for r, _ in heard if r.type is RecordType.MESSAGE}
    repeats = {id_ for id_, message in messages.items() if is_repeat(db, message)}
    return [notice for record, notice in heard if record.id not in repeats]


def announce_widened(db: Connection, record: Record, before: Rule) -> None:
    """To those whom it newly names, and to subscribers who could not read it before."""
    concerned = _concerned(db, [record])
    readers, named_before = _readers(db, concerned), _named(db, before.grant)

    def is_news(notice: Notice) -> bool:
        viewer = Viewer(readers[notice.peer_id])
        newly_named = not notice.is_only_a_match and notice.peer_id not in named_before
        return may_read(viewer, record.rule) and (newly_named or not may_read(viewer, before))

    events.send(db, [notice for _, notice in concerned if is_news(notice)])


def has_other_readers(grant: Grant) -> bool:
    return grant.visibility is not Visibility.PRIVATE or bool(grant.peers or grant.groups)


def _concerned(db: Connection, records: Sequence[Record]) -> list[tuple[Record, Notice]]:
    """One notice for each peer and record, before the policy is asked."""
    records = [record for record in records if has_other_readers(record.rule.grant)]
    if not records:
        return []
    named = {grant: _named(db, grant) for grant in {record.rule.grant for record in records}}
    subscribed = matching.subscribers(db, records[0].workspace_id, records)
    found = []
    for record, subscribers in zip(records, subscribed, strict=True):
        grant = record.rule.grant
        for peer_id in (named[grant] | subscribers.keys()) - {grant.owner}:
            type_ = EventType.SHARED if peer_id in named[grant] else EventType.MATCHED
            notice = Notice(peer_id, record.id, [Reading(type_)], subscribers.get(peer_id, ()))
            found.append((record, notice))
    return found


def _named(db: Connection, grant: Grant) -> frozenset[int]:
    if not grant.groups:
        return grant.peers
    in_groups = select(group_members.c.peer_id).where(among(group_members.c.group_id, grant.groups))
    return grant.peers.union(db.scalars(in_groups))


def _readers(db: Connection, concerned: list[tuple[Record, Notice]]) -> dict[int, Reader]:
    return load_readers(db, {notice.peer_id for _, notice in concerned}) if concerned else {}
