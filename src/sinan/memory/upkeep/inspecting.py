"""The actions that only look: list, history, stats, status and the audit of overrides."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection, func, select

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.memory import facets, loading
from sinan.memory.cues import holding_at, newest_first
from sinan.memory.memory import EVIDENCE_LIFETIME, Kind, Memory, State
from sinan.memory.settings import MemorySettings, read_settings
from sinan.records.peers import peer_id_of
from sinan.search.catalog import MEMORIES, Mask, Standing
from sinan.search.index import Index, View
from sinan.store import changes
from sinan.store.columns import among, batches, now
from sinan.store.paging import Page, Paging, slice_of
from sinan.store.tables import memories, peers, records, uses
from sinan.text.similarity import gist_of, similarity

#: How many memories, from the newest back, an action that compares texts goes through.
MOST_EXAMINED = 10_000


@dataclass(frozen=True, slots=True)
class Listing:
    kind: Kind | None = None
    owner: str | None = None
    include_demoted: bool = False
    #: Superseded and retracted ones. Earlier versions are in `history`.
    include_retired: bool = False


@dataclass(frozen=True, slots=True)
class Stats:
    total: int
    own: int
    by_kind: dict[str, int]
    by_state: dict[str, int]
    guards: int
    verified: int
    uses: int


@dataclass(frozen=True, slots=True)
class Status:
    health: str
    settings: MemorySettings
    stats: Stats
    #: For a workspace key: current memories of each peer, private ones too.
    by_peer: dict[str, int] | None


@dataclass(frozen=True, slots=True)
class Replacement:
    old: Memory
    new: Memory
    similarity: float


def list_memories(
    db: Connection, caller: Caller, index: Index, listing: Listing, paging: Paging
) -> Page[Memory]:
    """Newest first."""
    view = index.view(db, caller, MEMORIES)
    within = holding_at(view, None, demoted=listing.include_demoted)
    if listing.include_retired:
        retired = select(memories.c.record_id).where(
            changes.ids_in(caller.workspace_id, memories.c.record_id),
            among(memories.c.state, [State.SUPERSEDED, State.RETRACTED]),
        )
        within[[view.number_of(id_) for id_ in db.scalars(retired)]] = True
        within &= view.visible
    if listing.kind:
        within &= facets.holding(view, facets.kind_term(listing.kind))
    if listing.owner:
        within &= view.columns.owner == (peer_id_of(db, caller.workspace_id, listing.owner) or 0)
    page = slice_of(newest_first(within), paging)
    return Page(loading.load_numbered(view, page.items), page.total, paging)


def history(db: Connection, caller: Caller, public_id: str) -> list[Memory]:
    (memory,) = loading.get_each(db, caller, [public_id])
    return loading.versions_of(db, viewer_of(db, caller), memory)


def stats(db: Connection, caller: Caller, index: Index) -> Stats:
    view = index.view(db, caller, MEMORIES)
    current = holding_at(view, None)
    in_workspace = changes.ids_in(caller.workspace_id, memories.c.record_id)
    past = select(memories.c.record_id, memories.c.state, memories.c.successor_id).where(
        in_workspace, memories.c.state != State.CURRENT
    )
    by_state = Counter({State.CURRENT.value: _count(current)})
    for id_, state, successor in db.execute(past):
        if _is_visible(view, id_):
            hidden = state in (State.SUPERSEDED, State.RETRACTED) and not _is_visible(
                view, successor
            )
            by_state[State.WITHDRAWN.value if hidden else state] += 1
    fresh = select(memories.c.record_id).where(
        in_workspace,
        memories.c.verify_result == "pass",
        memories.c.verified_at > now() - EVIDENCE_LIFETIME,
    )
    used = (
        select(records.c.id, uses.c.count)
        .join(uses, uses.c.record_id == records.c.first_id)
        .where(uses.c.peer_id == caller.peer_id, records.c.ended_at.is_(None))
    )
    return Stats(
        total=_count(current),
        own=_count(current & (view.columns.owner == (caller.peer_id or 0))),
        by_kind={k: _count(current & facets.holding(view, facets.kind_term(k))) for k in Kind},
        by_state=dict(sorted(by_state.items())),
        guards=_count(current & facets.holding(view, facets.GUARD)),
        verified=sum(bool(current[view.number_of(id_)]) for id_ in db.scalars(fresh)),
        uses=sum(count for id_, count in db.execute(used) if _is_visible(view, id_)),
    )


def status(db: Connection, caller: Caller, index: Index) -> Status:
    settings, counted = read_settings(db, caller), stats(db, caller, index)
    who = f"peer {caller.peer}" if caller.peer else "a key that names no peer"
    notes = []
    if not counted.total:
        notes.append(f"no memories: {who} can read none in workspace {caller.workspace}")
    elif caller.peer and not counted.own:
        notes.append(f"no memories of its own: {who} can read {counted.total} of others'")
    if not settings.memory_enabled:
        notes.append("memory is switched off")
    by_peer = None
    if caller.is_manager:
        owners = (
            select(peers.c.name, func.count())
            .join(records, records.c.owner_id == peers.c.id)
            .join(memories, memories.c.record_id == records.c.id)
            .where(changes.ids_in(caller.workspace_id), memories.c.state == State.CURRENT)
        )
        rows = db.execute(owners.group_by(peers.c.name).order_by(peers.c.name))
        by_peer = {row[0]: row[1] for row in rows}
    return Status("; ".join(notes) or "ok", settings, counted, by_peer)


def audit_overrides(
    db: Connection, caller: Caller, index: Index, below: float, limit: int
) -> list[Replacement]:
    """Replacements whose old and new text look unrelated, latest first."""
    view = index.view(db, caller, MEMORIES)
    ended = newest_first(view.visible & (view.columns.standing == Standing.ENDED))
    found: list[Replacement] = []
    for numbers in batches(ended[:MOST_EXAMINED]):
        olds = loading.load_numbered(view, numbers)
        following = _following(view, olds)
        for old in olds:
            if new := following.get(old.record.id):
                # Counted as it is in recall, a shared subject would clear every arrow.
                whole = replace(gist_of(new.summary), subject=None)
                score = similarity(gist_of(old.summary), whole)
                if score < below:
                    found.append(Replacement(old, new, score))
        if len(found) >= limit:
            break
    return found[:limit]


def _following(view: View, olds: list[Memory]) -> dict[int, Memory]:
    """What took the place of each, by the old one's record id."""
    ids = {
        old.record.id: old.successor.id
        for old in olds
        if old.state is State.SUPERSEDED and old.successor
    }
    firsts = {old.first_id for old in olds if old.state is State.OVERRIDDEN}
    chains = (
        select(records.c.first_id, records.c.id)
        .join(memories, memories.c.record_id == records.c.id)
        .where(among(records.c.first_id, firsts), memories.c.version > 0)
        .order_by(records.c.first_id, memories.c.version)
    )
    wanted = {old.record.id for old in olds}
    for earlier, later in pairwise(view.db.execute(chains)):
        if earlier.first_id == later.first_id and earlier.id in wanted:
            ids[earlier.id] = later.id
    loaded = {m.record.id: m for m in loading.load(view.db, view.viewer, ids.values())}
    return {old: loaded[new] for old, new in ids.items() if new in loaded}


def _is_visible(view: View, record_id: int) -> bool:
    return bool(view.visible[view.number_of(record_id)])


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
