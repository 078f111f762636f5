"""Turns what a write did into events, which are stored or queued in the same commit.

A write sends each peer at most one event for each record or document. If several types apply, the
first of these is sent: withdrawn or corrected, disputed, shared, matched. A peer that already has
the same statement hears nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from typing import assert_never

from sqlalchemy import (
    Connection,
    select,
)

from sinan.access.callers import Caller, viewers_of
from sinan.access.read_policy import Viewer
from sinan.access.rules import Grant, Rule, Visibility
from sinan.events import duplicate_candidates, fanout, matching, reads, reliance
from sinan.events.fanout import Announcement
from sinan.events.reliance import Reliance
from sinan.events.storage import EventType, Known, Notice, Reading
from sinan.repository import effects
from sinan.repository.links import LinkKind
from sinan.repository.models import (
    Record,
)
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.repository.writer import Writer
from sinan.store import journal
from sinan.store.columns import (
    among,
)
from sinan.store.tables import group_members

#: An author's third saying of a message within this time is a repeat.
REPEAT_WINDOW = timedelta(minutes=10)
_MESSAGES_COMPARED = 20


def writer_for(db: Connection, caller: Caller) -> Writer:
    """A writer whose changes raise their events."""
    publisher = _Publisher(db, caller)
    return Writer(db, caller, publisher.publish)


class _Publisher:
    def __init__(self, db: Connection, caller: Caller) -> None:
        self._db, self._caller = db, caller
        self._store = UnfilteredRecords(db, caller.workspace_id)
        self._has_applied = self._has_revised = False

    def publish(self, effect: effects.Effect) -> None:
        db, store = self._db, self._store
        self._catch_up(effect)
        match effect:
            case effects.NeedsEarlierReads():
                pass
            case effects.Posted(messages):
                found = self._recipients(messages)
                news = (to for message, to in found if to and not self._is_repeat(message))
                fanout.announce(db, store.workspace_id, news)
            case effects.Published(sections):
                fanout.send(db, _once(self._announcements(sections)))
            case effects.Asserted():
                fanout.send(db, _one_each(self._corrections(effect) + self._news(effect)))
            case effects.Shared(record, before):
                fanout.send(db, _once(self._widened(record, before)))
            case effects.Narrowed(record_ids):
                reliance.withdraw_unreadable(store, reliance.on_records(db, record_ids))
            case effects.AccessLost(peer_ids):
                for peer_id in peer_ids:
                    reliance.withdraw_unreadable(store, reliance.of_peer(db, peer_id))
            case effects.Erasing(record_ids):
                reliance.withdraw(store, reliance.on_records(db, record_ids))
            case effects.Merged(duplicate_ids, survivor):
                reliance.fold(store, reliance.on_records(db, duplicate_ids), survivor)
            case effects.Unfolded(record):
                reliance.unfold(db, record)
            case _:
                assert_never(effect)

    def _catch_up(self, effect: effects.Effect) -> None:
        """Learns who was served what, if the effect depends on that: see `events.reads`."""
        match effect:
            case effects.Posted() | effects.Published() | effects.Shared():
                return
            case effects.NeedsEarlierReads():
                revises = False
            case effects.Asserted():
                revises = bool(effect.corrections or effect.earlier)
                if not (revises or effect.similar):
                    return
            case _:
                revises = True
        if not self._has_applied:
            self._has_applied = True
            reads.apply_all(self._db, self._store.workspace_id)
        if revises and not self._has_revised:
            self._has_revised = True
            journal.revise(self._db, self._store.workspace_id)

    def _corrections(self, effect: effects.Asserted) -> list[Notice]:
        store, record = self._store, effect.record

        def relying(kind: LinkKind, *, binding: bool) -> list[Reliance]:
            """An owner relies on its own memory, when it is a teammate who corrects it."""
            ids = [
                k.record_id for k in effect.corrections if (k.kind, k.binding) == (kind, binding)
            ]
            owners = [r for r in store.load(ids).values() if r.owner != self._caller.peer]
            return [*reliance.on_records(self._db, ids), *map(_owning, owners)] if ids else []

        replaced = relying(LinkKind.SUPERSEDED, binding=True)
        if effect.earlier:
            replaced += reliance.on_records(self._db, effect.earlier)
            if record.owner != self._caller.peer:  # someone else restored a version
                replaced += map(_owning, store.load([effect.earlier[-1]]).values())
        notices = reliance.correct(store, replaced, record)
        notices += reliance.end(store, relying(LinkKind.RETRACTED, binding=True))
        for kind, type_ in (
            (LinkKind.SUPERSEDED, EventType.CORRECTED),
            (LinkKind.UPDATED, EventType.CORRECTED),
            (LinkKind.JUDGED_UPDATED, EventType.CORRECTED),
            (LinkKind.RETRACTED, EventType.WITHDRAWN),
        ):
            notices += reliance.correct_for_its_readers(
                store, relying(kind, binding=False), record, type_
            )
        return notices

    def _news(self, effect: effects.Asserted) -> list[Notice]:
        record = effect.record
        if not (effect.is_news and _has_other_readers(record.rule.grant)):
            return []
        corrected = {record.id, *(link.record_id for link in effect.corrections)}
        similar = set(effect.similar) - corrected
        same, rivals = duplicate_candidates.compare(self._store, record, effect.scope, similar)
        notices = [
            Notice(peer_id, record.id, [Reading(type_, about)])
            for type_, ids in ((None, same), (EventType.DISPUTED, rivals))
            for peer_id, about in reliance.known_by_peer(self._having(ids)).items()
        ]
        viewers = self._viewers(notices)
        notices = [notice for notice in notices if record.is_readable_by(viewers[notice.peer_id])]
        notices += self._announcements([record])
        return [notice for notice in notices if notice.peer_id != record.author_id]

    def _having(self, record_ids: Collection[int]) -> list[Reliance]:
        """Those who own these memories or were served them."""
        owners = [_owning(record) for _, record in sorted(self._store.load(record_ids).items())]
        return owners + reliance.on_records(self._db, record_ids) if record_ids else []

    def _announcements(self, added: Sequence[Record]) -> list[Notice]:
        return [each.to(id_) for _, to in self._recipients(added) for id_, each in to.items()]

    def _widened(self, record: Record, before: Rule) -> list[Notice]:
        """To those whom it newly names, and to subscribers who could not read it before."""
        whole = self._store.sections_with(record) if record.citation else [record]
        notices = self._announcements(whole)
        viewers, named_before = self._viewers(notices), self._named(before.grant)
        as_it_was = replace(record, rule=before)
        return [
            notice
            for notice in notices
            if not (notice.is_only_a_match or notice.peer_id in named_before)
            or not as_it_was.is_readable_by(viewers[notice.peer_id])
        ]

    def _recipients(self, added: Sequence[Record]) -> list[tuple[Record, dict[int, Announcement]]]:
        """For each record, the peers that it names or that subscribe to it, and may read it."""
        records = [record for record in added if _has_other_readers(record.rule.grant)]
        if not records:
            return []
        named = {grant: self._named(grant) for grant in {record.rule.grant for record in records}}
        subscribed = matching.subscribers(self._db, records[0].workspace_id, records)
        # A rule may still name a peer that has been erased, which has no viewer.
        concerned = set[int]().union(*named.values(), *subscribed)
        viewers = viewers_of(self._db, self._caller.workspace_id, concerned)
        readers: dict[tuple[Rule, int | None], set[int]] = {}
        found = []
        for record, subscribers in zip(records, subscribed, strict=True):
            grant, alike = record.rule.grant, (record.rule, record.author_id)
            if alike not in readers:
                readers[alike] = {
                    id_ for id_, each in viewers.items() if record.is_readable_by(each)
                }
                readers[alike].discard(grant.owner)
            shared = Announcement(record.id, EventType.SHARED)
            to = dict.fromkeys(readers[alike] & named[grant], shared)
            for id_ in readers[alike].intersection(subscribers):
                type_ = EventType.SHARED if id_ in to else EventType.MATCHED
                to[id_] = Announcement(record.id, type_, tuple(subscribers[id_]))
            found.append((record, to))
        return found

    def _named(self, grant: Grant) -> frozenset[int]:
        if not grant.groups:
            return grant.peers
        in_groups = select(group_members.c.peer_id).where(
            among(group_members.c.group_id, grant.groups)
        )
        return grant.peers.union(self._db.scalars(in_groups))

    def _viewers(self, notices: Sequence[Notice]) -> dict[int, Viewer]:
        return viewers_of(self._db, self._caller.workspace_id, {each.peer_id for each in notices})

    def _is_repeat(self, message: Record) -> bool:
        """Whether its author has just said the same here, or twice before within the window, as two
        agents that echo each other do. One return to an earlier text is news: up, down, up again.

        One rule means one author and the same readers, so no event turns on a hidden record.
        """
        same = [
            at is not None and abs(message.occurred_at - at) <= REPEAT_WINDOW
            for at in self._store.said_before(message, _MESSAGES_COMPARED)
        ]
        return any(same[:1]) or sum(alike for alike, _ in groupby(same)) > 1


def _has_other_readers(grant: Grant) -> bool:
    return grant.visibility is not Visibility.PRIVATE or bool(grant.peers or grant.groups)


def _once(notices: Sequence[Notice]) -> list[Notice]:
    """A peer hears of a document once: of the first section that matches, or else of its start."""
    chosen: dict[int, Notice] = {}
    for notice in notices:
        first = chosen.get(notice.peer_id)
        if first and (first.webhook_ids or not notice.webhook_ids):
            notice = replace(first, webhook_ids={*first.webhook_ids, *notice.webhook_ids})
        chosen[notice.peer_id] = notice
    return list(chosen.values())


def _one_each(notices: list[Notice]) -> list[Notice]:
    """Joins a peer's notices into one. A withdrawal names one memory, so further ones stay."""
    joined: dict[int, Notice] = {}
    further = []
    for notice in notices:
        (own,) = notice.readings
        if first := joined.get(notice.peer_id):
            if own.type is EventType.WITHDRAWN:
                further.append(notice)
                own = own._replace(type=None)
            record_id, readings = first.record_id or notice.record_id, [*first.readings, own]
            notice = replace(notice, record_id=record_id, readings=readings, rule=first.rule)
        joined[notice.peer_id] = notice
    return [n for n in joined.values() if any(each.type for each in n.readings)] + further


def _owning(record: Record) -> Reliance:
    known = Known(record.id, record.public_id, [record.rule_number])
    return Reliance(record.rule.grant.owner, record.id, known)
