"""Merge, compress and consolidate. They combine only what has one owner, access rule and scope."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import Connection, select

from sinan import claims
from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.claims import Succession
from sinan.errors import Forbidden, Invalid
from sinan.memory import loading, storing
from sinan.memory.memory import Content, Evidence, Kind, Memory, State
from sinan.memory.storing import NewMemory, Placement
from sinan.memory.upkeep.grouping import SMALLEST_PATTERN
from sinan.records import reading, versions
from sinan.records.metadata import MAX_ENTITIES
from sinan.store.tables import memories, records, uses

_MOST_CONSOLIDATED = 100


@dataclass(frozen=True, slots=True)
class Blocked:
    id: str
    reason: Literal["owner", "state", "scope", "access", "guard"]
    #: The premise that differs.
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Merged:
    survivor: Memory | None
    folded: list[Memory]
    blocked: list[Blocked]


def merge(
    db: Connection, caller: Caller, ids: Sequence[str], into: str | None, dry_run: bool
) -> Merged:
    """With no `into`, the survivor is the best proven of the caller's own, and then the oldest."""
    peer = caller.require_peer("merge")
    group = loading.get_each(db, caller, [into, *ids] if into else ids)
    if len(group) < 2:
        raise Invalid("Name at least two memories to merge.")
    survivor = group[0] if into else min(group, key=lambda m: _fitness(m, peer))
    _require_own_and_current(peer, survivor)
    obstacles = [(m, _obstacle(m, survivor)) for m in group if m is not survivor]
    folded = [memory for memory, obstacle in obstacles if obstacle is None]
    blocked = [obstacle for _, obstacle in obstacles if obstacle]
    if folded and not dry_run:
        for memory in folded:
            survivor = _absorb(db, caller, survivor, memory)
        storing.demote(db, caller, folded, State.FOLDED, survivor.record)
    return Merged(survivor if folded else None, folded, blocked)


def compress(
    db: Connection, caller: Caller, ids: Sequence[str], summary: str, dry_run: bool
) -> tuple[str | None, list[Memory]]:
    """Folds episodes under a new memory that states their pattern. Returns its id, and them."""
    peer = caller.require_peer("compress")
    group = loading.get_each(db, caller, ids)
    if len(group) < SMALLEST_PATTERN:
        raise Invalid(f"A plan needs at least {SMALLEST_PATTERN} different episodes.")
    for memory in group:
        _require_own_and_current(peer, memory)
        if memory.content.kind is not Kind.EPISODE:
            raise Invalid(f"Memory {memory.id} is not an episode.")
        if obstacle := _obstacle(memory, group[0]):
            raise Invalid(f"Memories {group[0].id} and {memory.id} differ in {obstacle.reason}.")
    if dry_run:
        return None, group
    first = group[0].content
    content = Content(
        scope=first.scope,
        declared=tuple(dict.fromkeys(n for m in group for n in m.content.declared))[:MAX_ENTITIES],
        source="compress",
        confidence=min((m.content.confidence for m in group), key=lambda c: c.importance),
        importance=max(m.content.importance for m in group),
        guard=first.guard,
    )
    at = max(memory.record.occurred_at for memory in group)
    record = storing.add(db, caller, NewMemory(summary, content, Placement.of(group[0]), at), group)
    storing.demote(db, caller, group, State.FOLDED, record)
    return record.public_id, group


def consolidate(
    db: Connection, caller: Caller, min_uses: int, dry_run: bool
) -> list[tuple[Memory, str | None]]:
    """Each often-used episode, with the id of the semantic memory made for it. It is done once."""
    caller.require_peer("consolidate")
    often_used = (
        select(records.c.id)
        .join(uses, uses.c.record_id == records.c.first_id)
        .join(memories, memories.c.record_id == records.c.id)
        .where(
            uses.c.peer_id == caller.peer_id,
            uses.c.count >= min_uses,
            records.c.owner_id == caller.peer_id,
            memories.c.kind == Kind.EPISODE,
            memories.c.state == State.CURRENT,
        )
        .order_by(records.c.id)
    )
    viewer = viewer_of(db, caller)
    episodes = [
        episode
        for episode in loading.load(db, viewer, db.scalars(often_used))
        if not reading.load(db, viewer, sorted(versions.made_from(db, [episode.record.id])))
    ]
    made: list[tuple[Memory, str | None]] = []
    for episode in episodes[:_MOST_CONSOLIDATED]:
        content = replace(episode.content, kind=Kind.SEMANTIC, source="consolidate")
        new = NewMemory(episode.summary, content, Placement.of(episode), episode.record.occurred_at)
        made.append(
            (episode, None if dry_run else storing.add(db, caller, new, [episode]).public_id)
        )
    return made


def _fitness(memory: Memory, peer: str) -> tuple[bool, bool, bool, int]:
    current = memory.state is State.CURRENT
    return memory.owner != peer, not current, not memory.evidence.is_fresh, memory.record.id


def _require_own_and_current(peer: str, memory: Memory) -> None:
    if memory.owner != peer:
        raise Forbidden(f"Memory {memory.id} is {memory.owner}'s, and only its owner may fold it.")
    if memory.state is not State.CURRENT:
        raise Invalid(f"Memory {memory.id} is {memory.state}.")


def _obstacle(memory: Memory, survivor: Memory) -> Blocked | None:
    if memory.owner != survivor.owner:
        return Blocked(memory.id, "owner")
    if memory.state is not State.CURRENT:
        return Blocked(memory.id, "state")
    if key := memory.scope.difference(survivor.scope):
        return Blocked(memory.id, "scope", key)
    if memory.record.rule != survivor.record.rule:
        return Blocked(memory.id, "access")
    if memory.content.guard not in (None, survivor.content.guard):
        return Blocked(memory.id, "guard")
    return None


def _absorb(db: Connection, caller: Caller, survivor: Memory, folded: Memory) -> Memory:
    """It takes the other's entities and tags, and its evidence if the two say the same."""
    same = claims.succession(survivor.summary, folded.summary) is Succession.RESTATES
    said = replace(
        survivor.content,
        declared=folded.content.declared,
        tags=folded.content.tags,
        importance=max(survivor.content.importance, folded.content.importance),
        evidence=folded.evidence if same else Evidence(),
    )
    storing.absorb(db, caller, survivor, said, folded.asserted_at if same else survivor.asserted_at)
    return loading.get_each(db, caller, [survivor.id])[0]
