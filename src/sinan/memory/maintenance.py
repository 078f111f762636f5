"""The maintenance actions that change memories. Each changes only what the caller owns.

Merge, compress and consolidate combine only what has one owner, access rule, scope and `about`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from sinan import claims
from sinan.access import write_policy
from sinan.access.write_policy import Change
from sinan.claims import Succession
from sinan.errors import Forbidden, Invalid
from sinan.memory.drafts import Draft, new_memory, require_versions
from sinan.memory.reports import SMALLEST_PATTERN
from sinan.memory.revisions import later_check
from sinan.repository import idempotency
from sinan.repository.links import Inherited, LinkKind
from sinan.repository.memory_writer import Destination, MemoryWriter
from sinan.repository.models import (
    Content,
    Evidence,
    Kind,
    Memory,
    RecordType,
    State,
)
from sinan.repository.writer import Writer
from sinan.store import scrub
from sinan.store.columns import batches, now
from sinan.text.sanitise import quote_name

_MOST_CONSOLIDATED = 100
GRACE = timedelta(days=14)
HALF_LIFE = timedelta(days=60)
#: Importance and strength together: below the first a memory decays, below the second it retires.
WEAK = 0.5
RETIRED = 0.15
_MOST_FADING = 1000


@dataclass(frozen=True, slots=True)
class Blocked:
    id: str
    reason: Literal["owner", "author", "state", "scope", "access", "guard", "expiry", "about"]
    #: The premise that differs.
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Merged:
    survivor: Memory | None
    folded: list[Memory]
    blocked: list[Blocked]


def merge(
    writer: Writer,
    ids: Sequence[str],
    into: str | None,
    dry_run: bool,
    if_versions: Mapping[str, int],
) -> Merged:
    """With no `into`, the survivor is the best proven of the caller's own, and then the oldest."""
    peer = writer.caller.require_peer("merge")
    require_versions(writer, if_versions)
    group = writer.get_memories([into, *ids] if into else ids)
    if len(group) < 2:
        raise Invalid("Name at least two memories to merge.")
    survivor = group[0] if into else min(group, key=lambda m: _fitness(m, peer))
    _require_own_and_current(writer, survivor)
    obstacles = [
        (m, _obstacle(m, survivor) or _other_author(m, survivor))
        for m in group
        if m is not survivor
    ]
    folded = [memory for memory, obstacle in obstacles if obstacle is None]
    blocked = [obstacle for _, obstacle in obstacles if obstacle]
    if folded and not dry_run:
        for memory in folded:
            survivor = _absorb(writer, survivor, memory)
    return Merged(survivor if folded else None, folded, blocked)


def compress(
    writer: Writer, ids: Sequence[str], summary: str, dry_run: bool
) -> tuple[str | None, list[Memory]]:
    """Folds episodes under a new memory that states their pattern. Returns its id, and them."""
    writer.caller.require_peer("compress")
    group = writer.get_memories(ids)
    if len(group) < SMALLEST_PATTERN:
        raise Invalid(f"A plan needs at least {SMALLEST_PATTERN} different episodes.")
    for memory in group:
        _require_own_and_current(writer, memory)
        if memory.content.kind is not Kind.EPISODE:
            raise Invalid(f"Memory {memory.id} is not an episode.")
        if obstacle := _obstacle(memory, group[0]):
            raise Invalid(f"Memories {group[0].id} and {memory.id} differ in {obstacle.reason}.")
    if dry_run:
        return None, group
    first = group[0].content
    content = Content(
        scope=first.scope,
        source="compress",
        expires_at=first.expires_at,
        about=first.about,
        pinned=any(memory.content.pinned for memory in group),
        confidence=min((m.content.confidence for m in group), key=lambda c: c.importance),
        importance=max(m.content.importance for m in group),
    )
    at = max(memory.record.occurred_at for memory in group)
    own = Destination(
        group[0].owner,
        group[0].record.rule,
        group[0].record.session_ref,
        writer.caller.peer_id or 0,
    )
    store = MemoryWriter(writer)
    if writer.caller.audiences:  # as any new text that states no rule, it stays in that session
        placed = store.place(Draft(summary).as_write(writer))
        if not placed.rule.covers(own.rule):
            own = replace(placed, rule=placed.rule.within(own.rule))
    inherits = [(memory, [Inherited.ENTITIES]) for memory in group]
    inherits.append((group[0], [Inherited.GUARD, Inherited.SCOPE]))
    record = store.derive(replace(new_memory(summary, content, own, at), inherits=inherits), group)
    store.fold(group, record, LinkKind.COMPRESSED)
    return record.public_id, group


def consolidate(writer: Writer, min_uses: int, dry_run: bool) -> list[tuple[Memory, str | None]]:
    """Each often-used episode, with the id of the semantic memory made for it. It is done once."""
    peer = writer.caller.require_peer("consolidate")
    often_used = (id_ for id_, count in writer.use_counts().items() if count >= min_uses)
    episodes = [
        memory
        for memory in writer.load_memories(often_used)
        if (memory.owner, memory.content.kind, memory.state) == (peer, Kind.EPISODE, State.CURRENT)
        and not writer.made_from(memory.record)
    ]
    made: list[tuple[Memory, str | None]] = []
    for episode in episodes[:_MOST_CONSOLIDATED]:
        content = replace(episode.stated, kind=Kind.SEMANTIC, source="consolidate", pinned=False)
        new = new_memory(
            episode.summary, content, Destination.of(episode), episode.record.occurred_at
        )
        new = replace(new, inherits=[(episode, list(Inherited))])
        record = None if dry_run else MemoryWriter(writer).derive(new, [episode])
        made.append((episode, record.public_id if record else None))
    return made


@dataclass(frozen=True, slots=True)
class Fading:
    memory: Memory
    weight: float

    @property
    def retires(self) -> bool:
        return self.weight < RETIRED


def forget(writer: Writer, dry_run: bool) -> list[Fading]:
    """Weak memories halve in weight for each `HALF_LIFE` that nobody uses them, after `GRACE`.

    Decay follows from the idle time alone, so running this twice is no worse than once.
    """
    writer.caller.require_peer("forget")
    moment, fading, decayed = now(), [], {}
    for group in writer.idle_memories(importance_under=WEAK, since=moment - GRACE):
        used = writer.uses_of(group)
        for memory in group:
            use = used[memory.first_id]
            full = memory.content.importance + use.strength
            spared = memory.content.guard or memory.content.pinned or memory.evidence.is_fresh
            if full < WEAK and memory.state is State.CURRENT and not spared:
                unused = moment - max(use.last_at or memory.written_at, memory.written_at) - GRACE
                weight = full * 0.5 ** (unused / HALF_LIFE)
                fading.append(Fading(memory, round(weight, 4)))
                decayed[memory.first_id] = replace(use, decay=full - weight)
    fading = sorted(fading, key=lambda each: each.weight)[:_MOST_FADING]
    if not dry_run:
        writer.save_uses({f.memory.first_id: decayed[f.memory.first_id] for f in fading})
        MemoryWriter(writer).forget([each.memory for each in fading if each.retires])
    return fading


def prune(writer: Writer) -> int:
    """Drops the caller's strengths for retired memories, and returns how many.

    Postings leave with their record, in one commit, so the index never has orphans. A workspace
    key also clears expired idempotency keys, and has the store's files compacted.
    """
    used = (m for ids in batches(list(writer.use_counts())) for m in writer.load_memories(ids))
    retired = dict.fromkeys(memory.first_id for memory in used if not memory.state.holds)
    writer.save_uses(retired)
    if writer.caller.is_manager:
        idempotency.expire(writer.db, writer.workspace_id)
        scrub.request(writer.db, writer.workspace_id, records=0)
    return len(retired)


def delete_memory(writer: Writer, public_id: str, lineage: bool) -> list[str]:
    """Returns the memories of its lineage that stay."""
    handle = writer.handle(public_id)
    writer.authorize(Change.DELETE_RECORD, handle)
    if handle.type is not RecordType.MEMORY:
        raise Invalid(
            f"Record {public_id} is a {handle.type}. Delete it with DELETE records/{{id}}."
        )
    return writer.erase(handle, lineage=lineage)


def _fitness(memory: Memory, peer: str) -> tuple[bool | int, ...]:
    current, proven = memory.state is State.CURRENT, memory.evidence.is_fresh
    by_another = _by_a_teammate(memory) or memory.is_learned
    return memory.owner != peer, not current, by_another, not proven, memory.record.id


def _by_a_teammate(memory: Memory) -> bool:
    return memory.record.author_id != memory.record.rule.grant.owner


def _other_author(memory: Memory, survivor: Memory) -> Blocked | None:
    """What a teammate wrote is erased with that peer, and must take nobody else's words along.
    Nor must what was learned, which is erased with its message."""
    differs = _by_a_teammate(survivor) and memory.record.author_id != survivor.record.author_id
    return Blocked(memory.id, "author") if differs or survivor.is_learned else None


def _require_own_and_current(writer: Writer, memory: Memory) -> None:
    if not write_policy.owns(writer.caller, memory.owner):
        owner = quote_name(memory.owner).text
        raise Forbidden(f"Memory {memory.id} is {owner}'s, and only its owner may fold it.")
    if memory.state is not State.CURRENT:
        raise Invalid(f"Memory {memory.id} is {memory.state}.")


def _obstacle(memory: Memory, survivor: Memory) -> Blocked | None:
    if memory.owner != survivor.owner:
        return Blocked(memory.id, "owner")
    if memory.state is not State.CURRENT:
        return Blocked(memory.id, "state")
    if key := memory.scope.difference(survivor.scope):
        return Blocked(memory.id, "scope", key)
    if memory.about != survivor.about:
        return Blocked(memory.id, "about")
    if memory.record.rule != survivor.record.rule:
        return Blocked(memory.id, "access")
    if memory.content.guard not in (None, survivor.content.guard):
        return Blocked(memory.id, "guard")
    if memory.content.expires_at != survivor.content.expires_at:
        return Blocked(memory.id, "expiry")
    return None


def _absorb(writer: Writer, survivor: Memory, folded: Memory) -> Memory:
    """It takes the other's importance and pin, and its check's result if the two say the same."""
    held, at = survivor.stated, survivor.asserted_at
    stated = replace(held, importance=max(held.importance, folded.content.importance))
    stated = replace(stated, pinned=held.pinned or folded.content.pinned)
    if claims.succession(survivor.summary, folded.summary) is Succession.RESTATES:
        evidence, at = later_check(held.evidence, folded.evidence), folded.asserted_at
        if evidence is folded.evidence:  # how it was checked is inherited, not copied
            evidence = Evidence(result=evidence.result, at=evidence.at)
        stated = replace(stated, evidence=evidence)
    MemoryWriter(writer).merge(folded, survivor, stated, at)
    return writer.get_memories([survivor.id])[0]
