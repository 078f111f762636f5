"""Deletes withdrawn text from Honcho, along with what Honcho derived from it.

An upstream session is first marked, after which its session sends nothing more. It then goes
through `deleting` and `clearing`. Last, its row is deleted and its remaining messages are queued
again. Each stage is stored and can be repeated, so a purge resumes after a crash. It waits for
Honcho's work on those sessions, and for dreams, which read every session. Other sessions go on.

Once an erased peer's sessions are purged, the cards and conclusions by or about it are cleared too:
those that clients wrote may belong to no session that it was in. Honcho cannot delete a peer, so an
empty one stays there under its name.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, true, update

from sinan.access.rules import Visibility
from sinan.honcho import client_writes
from sinan.honcho.client import EXPLICIT
from sinan.honcho.connection import HonchoError
from sinan.honcho.message_sync import SyncState
from sinan.honcho.session_mapping import IS_ANNEX, UpstreamSession, find_sessions
from sinan.honcho.sync_io import SyncIO
from sinan.repository.outbox import holds_message, withdraw_sessions_of
from sinan.store import scrub
from sinan.store.columns import among
from sinan.store.tables import (
    outbox,
    peers,
    upstream_members,
    upstream_observers,
    upstream_pairs,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)

# After so many, within one patience, the status says what the purge waits for, and it starts again.
_POLLS = 10


#: Gives the workspace's session syncs that are under way, by session id.
Syncs = Callable[[], Mapping[int, asyncio.Task[None]]]


class Stage(StrEnum):
    DELETING = "deleting"
    CLEARING = "clearing"


class Stalled(HonchoError):
    """Honcho answers, but has not finished the work that a purge waits for."""


_UPSTREAM = upstream_sessions.c
# A purge waits for unconfirmed writes: one that arrived after the deletion would undo it.
_IN_DOUBT = select(_UPSTREAM.session_id).where(
    _UPSTREAM.in_flight | _UPSTREAM.recount_at.is_not(None)
)
_READY = _UPSTREAM.withdrawn_at.is_not(None) & _UPSTREAM.session_id.not_in(
    _IN_DOUBT.correlate(None)
)
_DELETED_WORKSPACES = select(upstream_workspaces.c.id, upstream_workspaces.c.name).where(
    upstream_workspaces.c.id.not_in(select(workspaces.c.id)),
    upstream_workspaces.c.id.not_in(select(_UPSTREAM.workspace_id)),
)


def due(db: Connection, marked_before: datetime) -> set[int]:
    """The workspaces that have a purge to start or resume."""
    marked = select(_UPSTREAM.workspace_id).where(_READY, _UPSTREAM.withdrawn_at <= marked_before)
    return {*db.scalars(marked), *db.scalars(_PEERS_TO_CLEAR), *db.scalars(_DELETED_WORKSPACES)}


async def run(io: SyncIO, workspace_id: int, syncs: Syncs) -> None:
    """Purges all that is marked in the workspace, and the workspace itself if it was deleted.

    A session is left for the next run while a sync that may not have seen its mark is under way.
    """
    inside = _UPSTREAM.workspace_id == workspace_id
    marked = select(_UPSTREAM.session_id).where(inside, _READY)
    ready = await io.read(lambda db: set(db.scalars(marked)))
    await io.write(_begin, sorted(ready - syncs().keys()))
    if to_delete := await io.read(find_sessions, inside, _UPSTREAM.purge_stage == Stage.DELETING):
        await _delete(io, to_delete)
        await io.write(_advance, to_delete)
    if deleted := await io.read(find_sessions, inside, _UPSTREAM.purge_stage == Stage.CLEARING):
        await _clear(io, deleted)
        await io.write(_finish, deleted)
    if erased := await io.read(_erased_peers, workspace_id):
        await _wait_for_syncs(syncs)
        await _wait_for_dreams(io, erased[0].workspace)
        await _poll_while(io, partial(_clear_erased_peers, io, erased), "forget a peer.")
        await io.write(_finish_erased_peers, erased)
    await _delete_workspace_if_gone(io, workspace_id, syncs)


def _begin(db: Connection, session_ids: Sequence[int]) -> None:
    earliest = db.execute(
        select(_UPSTREAM.session_id, func.min(_UPSTREAM.id), func.min(_UPSTREAM.withdrawn_at))
        .where(among(_UPSTREAM.session_id, session_ids), _READY)
        .group_by(_UPSTREAM.session_id)
    )
    for session_id, first, since in earliest.all():
        # Later upstream sessions are purged too and earlier ones sealed, to resend in order.
        of_session = update(upstream_sessions).where(_UPSTREAM.session_id == session_id)
        of_session = of_session.where(~IS_ANNEX | _UPSTREAM.withdrawn_at.is_not(None))
        if not _concerns_guests(db, session_id, first):
            of_session = of_session.where(~_UPSTREAM.for_guests)
        db.execute(of_session.values(sealed=True))
        db.execute(
            of_session.where(_UPSTREAM.id >= first, _UPSTREAM.purge_stage.is_(None)).values(
                purge_stage=Stage.DELETING, withdrawn_at=since
            )
        )


def _concerns_guests(db: Connection, session_id: int, first: int) -> bool:
    """Whether to purge the guests' upstream sessions too. If not, guests see nothing of it."""
    theirs = _UPSTREAM.for_guests & _UPSTREAM.withdrawn_at.is_not(None)
    replayed_to_them = ~_UPSTREAM.for_guests & holds_message(Visibility.SESSION)
    from_first = _UPSTREAM.session_id == session_id, _UPSTREAM.id >= first
    return db.scalar(select(_UPSTREAM.id).where(*from_first, theirs | replayed_to_them)) is not None


async def _delete(io: SyncIO, to_delete: Sequence[UpstreamSession]) -> None:
    # Deleting a session drops its entries from the queue, and would hide work still running.
    await _wait_for_dreams(io, to_delete[0].workspace)
    for upstream in to_delete:
        deriving = partial(io.honcho.is_deriving, upstream.workspace, upstream.session)
        await _poll_while(io, deriving, "finish deriving from a session; is its LLM failing?")
        await io.honcho.delete_session(upstream.workspace, upstream.session)
    for upstream in to_delete:
        remains = partial(io.honcho.count_messages, upstream.workspace, upstream.session)
        await _poll_while(io, remains, "delete a session; is its deriver running?")


def _advance(db: Connection, to_delete: Sequence[UpstreamSession]) -> None:
    chosen = among(_UPSTREAM.id, (upstream.id for upstream in to_delete))
    db.execute(update(upstream_sessions).where(chosen).values(purge_stage=Stage.CLEARING))


async def _clear(io: SyncIO, deleted: Sequence[UpstreamSession]) -> None:
    """Clears conclusions and cards, until a pass that began with no dream running finds none.

    Work that is queued but not running is harmless: by the time it starts, nothing is left to read.
    """
    honcho, workspace = io.honcho, deleted[0].workspace
    purged_sessions = {None, *(upstream.session for upstream in deleted)}
    card_targets = await io.read(_card_targets, deleted)

    async def clear_once() -> bool:
        await _wait_for_dreams(io, workspace)
        found = False
        for observer, targets in card_targets.items():
            for conclusion in await honcho.conclusions_of(workspace, observer):
                targets.add(conclusion.observed_id)
                if conclusion.level != EXPLICIT or conclusion.session_id in purged_sessions:
                    await honcho.delete_conclusion(workspace, conclusion.id)
                    found = True
            for target in targets:
                if await honcho.has_card(workspace, observer, target):
                    await honcho.put_card(workspace, observer, target, [])
                    found = True
        return found

    await _poll_while(io, clear_once, "stop deriving from withdrawn text.")


def _card_targets(db: Connection, deleted: Sequence[UpstreamSession]) -> dict[str, set[str]]:
    """Maps each peer or scope that was ever in those sessions, or holds conclusions from them, to
    the peers that it may hold a card about."""
    holders = select(*upstream_members.c["upstream_session_id", "name"]).union_all(
        select(*upstream_observers.c["upstream_session_id", "name"])
    )
    here, anywhere = holders.subquery(), holders.subquery()
    own = select(_UPSTREAM.id).where(_UPSTREAM.workspace_id == deleted[0].workspace_id)
    names = select(here.c.name).where(among(here.c.upstream_session_id, (u.id for u in deleted)))
    pairs = db.execute(
        select(anywhere.c.name, func.coalesce(upstream_members.c.name, anywhere.c.name))
        .outerjoin(
            upstream_members,
            upstream_members.c.upstream_session_id == anywhere.c.upstream_session_id,
        )
        .where(anywhere.c.name.in_(names), anywhere.c.upstream_session_id.in_(own))
        .distinct()
    )
    found = defaultdict(set)
    for observer, target in pairs:
        found[observer].add(target)
    inside = upstream_pairs.c.upstream_workspace_id == deleted[0].workspace_id
    for pair in db.execute(select(upstream_pairs).where(inside)):
        if pair.observer in found:
            found[pair.observer].add(pair.observed)
    return found


def _finish(db: Connection, deleted: Sequence[UpstreamSession]) -> None:
    ids = [upstream.id for upstream in deleted]
    client_writes.requeue_after_purge(db, deleted)
    db.execute(
        update(outbox)
        .where(among(outbox.c.upstream_session_id, ids), outbox.c.upstream_session_id.is_not(None))
        .values(state=SyncState.WAITING, upstream_session_id=None, cause=None)
    )
    db.execute(delete(upstream_sessions).where(among(_UPSTREAM.id, ids)))


async def _delete_workspace_if_gone(io: SyncIO, workspace_id: int, syncs: Syncs) -> None:
    here = upstream_workspaces.c.id == workspace_id
    if row := await io.read(lambda db: db.execute(_DELETED_WORKSPACES.where(here)).first()):
        await _wait_for_syncs(syncs)
        await io.honcho.delete_workspace(row.name)
        remains = partial(io.honcho.intact_workspaces, [row.name])
        await _poll_while(io, remains, "delete a workspace; is its deriver running?")
        await io.write(lambda db: db.execute(delete(upstream_workspaces).where(here)).close())


async def _wait_for_syncs(syncs: Syncs) -> None:
    """Any sync may still be sending what it read before the erasure. Later ones cannot."""
    if running := list(syncs().values()):
        await asyncio.wait(running)


async def _wait_for_dreams(io: SyncIO, workspace: str) -> None:
    dreaming = partial(io.honcho.is_dreaming, workspace)
    await _poll_while(io, dreaming, "finish a dream; is its LLM failing?")


async def _poll_while(io: SyncIO, remains: Callable[[], Awaitable[object]], what: str) -> None:
    for _ in range(_POLLS):
        if not await remains():
            return
        await asyncio.sleep(io.patience / _POLLS)
    raise Stalled(f"A purge is waiting for Honcho to {what}")


_PEERS, _PAIRS = upstream_peers.c, upstream_pairs.c
# The peers of a deleted workspace are left out, since they are deleted with it.
_ERASED = ~exists().where(peers.c.id == _PEERS.peer_id) & exists().where(
    workspaces.c.id == _PEERS.upstream_workspace_id
)
_IN_NO_SESSION = ~exists().where(upstream_members.c.peer_id == _PEERS.peer_id)
#: The workspace of each erased peer that is ready to be cleared.
_PEERS_TO_CLEAR = select(_PEERS.upstream_workspace_id).where(_ERASED, _IN_NO_SESSION)


@dataclass(frozen=True, slots=True)
class _ErasedPeer:
    """A peer erased from Sinan whose data Honcho may still hold. Names are upstream ones."""

    workspace_id: int
    workspace: str
    name: str
    withdrawals: int
    #: The (observer, observed) pair of each card that Honcho may hold.
    cards: list[tuple[str, str]]


def count_erased_peers(db: Connection, workspace_id: int) -> int:
    inside = _PEERS.upstream_workspace_id == workspace_id
    return db.execute(select(func.count(_PEERS.name)).where(inside, _ERASED)).scalar_one()


def _erased_peers(db: Connection, workspace_id: int) -> list[_ErasedPeer]:
    query = (
        select(upstream_workspaces.c.name, _PEERS.name, _PEERS.withdrawals)
        .join_from(upstream_peers, upstream_workspaces)
        .where(_PEERS.upstream_workspace_id == workspace_id, _ERASED, _IN_NO_SESSION)
    )
    found = []
    for workspace, name, withdrawals in db.execute(query).all():
        pairs = db.execute(
            select(_PAIRS.observer, _PAIRS.observed).where(_pairs_with(workspace_id, name))
        )
        cards = [(name, name), *((observer, observed) for observer, observed in pairs)]
        found.append(_ErasedPeer(workspace_id, workspace, name, withdrawals, cards))
    return found


async def _clear_erased_peers(io: SyncIO, erased: Sequence[_ErasedPeer]) -> bool:
    """Deletes the conclusions and cards by or about the peers. Returns whether there were any.

    What is derived meanwhile in a namesake's sessions does not count: those are purged next.
    """
    honcho, found = io.honcho, False
    for peer in erased:
        joined = select(upstream_members.c.upstream_session_id).filter_by(name=peer.name)
        of_namesake = _UPSTREAM.workspace_id == peer.workspace_id, _UPSTREAM.id.in_(joined)
        live = {upstream.session for upstream in await io.read(find_sessions, *of_namesake)}
        for listed in (honcho.conclusions_of, honcho.conclusions_about):
            for conclusion in await listed(peer.workspace, peer.name):
                await honcho.delete_conclusion(peer.workspace, conclusion.id)
                found |= conclusion.level != EXPLICIT or conclusion.session_id not in live
        for observer, observed in peer.cards:
            if await honcho.has_card(peer.workspace, observer, observed):
                await honcho.put_card(peer.workspace, observer, observed, [])
                found = True
    return found


def _finish_erased_peers(db: Connection, erased: Sequence[_ErasedPeer]) -> None:
    for peer in erased:
        workspace_id = peer.workspace_id
        this = (_PEERS.upstream_workspace_id == workspace_id) & (_PEERS.name == peer.name)
        namesake = select(peers.c.id).filter_by(workspace_id=workspace_id, name=peer.name)
        if peer_id := db.scalar(namesake):
            # A new peer has this name. Honcho treats the two as one, so its data was cleared too.
            db.execute(update(upstream_peers).where(this).values(peer_id=peer_id, told=None))
            withdraw_sessions_of(db, peer_id)
        else:
            db.execute(delete(upstream_peers).where(this))
        own = select(_UPSTREAM.id).where(_UPSTREAM.workspace_id == workspace_id)
        if not peer_id:
            named = delete(upstream_observers).filter_by(name=peer.name)
            db.execute(named.where(upstream_observers.c.upstream_session_id.in_(own)))
        db.execute(delete(upstream_pairs).where(_pairs_with(workspace_id, peer.name)))
        # Add enough that the workspace's total rises, even without this peer's own count.
        client_writes.count_withdrawal(db, workspace_id, true(), by=peer.withdrawals + 1)
        scrub.request(db, workspace_id, records=0)


def _pairs_with(workspace_id: int, name: str) -> ColumnElement[bool]:
    either = (_PAIRS.observer == name) | (_PAIRS.observed == name)
    return (_PAIRS.upstream_workspace_id == workspace_id) & either
