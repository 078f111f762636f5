"""What a write does to its owner's memories that have the same access rule and scope."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from sinan import claims
from sinan.access.callers import Caller
from sinan.claims import Succession
from sinan.memory import storing, strength
from sinan.memory.drafts import Draft
from sinan.memory.memory import Kind, Memory, State
from sinan.memory.outcomes import Outcome, Remembered
from sinan.memory.storing import NewMemory


def succession(old: Memory, new: NewMemory) -> Succession:
    """Whichever happened later is the one that may replace the other."""
    events = old.content.kind is Kind.EPISODE and new.content.kind is Kind.EPISODE
    if new.occurred_at < old.asserted_at:
        return claims.succession(new.summary, old.summary, events=events)
    events = events or new.content.kind is Kind.EPISODE
    return claims.succession(old.summary, new.summary, events=events)


def revise(
    db: Connection, caller: Caller, draft: Draft, new: NewMemory, near: Sequence[Memory]
) -> Remembered:
    """`near` holds current memories, nearest first. A write replaces one of them at most."""
    related: dict[Succession, list[Memory]] = {relation: [] for relation in Succession}
    warnings = []
    for old in sorted(near, key=lambda memory: memory.content.kind is Kind.EPISODE):
        if old.owner == caller.peer and old.scope == new.content.scope and _same_guard(old, new):
            relation = succession(old, new)
            if old.record.rule == new.placement.rule:
                related[relation].append(old)
            elif relation in (Succession.REPLACES, Succession.CONFLICTS):
                warnings.append(
                    f"stale_shared: your memory {old.id} says otherwise and is shared differently, "
                    "so it stays. Name it in `supersedes` to retire it"
                )
    restated = related[Succession.RESTATES]
    if shielded := _outproven(related[Succession.REPLACES], restated, new):
        carried_on = replace(new, content=draft.content(caller, shielded.content.bequest()))
        record = storing.override(db, caller, shielded, carried_on)
        # The same value may stand beside it already, having been turned away as unproven.
        guards = (None, carried_on.content.guard)
        if twins := [memory for memory in restated if memory.content.guard in guards]:
            storing.demote(db, caller, twins, State.FOLDED, record)
        folded, version = [twin.id for twin in twins], shielded.version + 1
        return Remembered(Outcome.OVERRIDE, shielded.id, version, folded=folded, warnings=warnings)
    if restated:
        return _restate(db, caller, draft, new, restated[0], warnings)

    # What failed its own check retires nothing.
    for old in [] if new.content.evidence.has_failed else related[Succession.REPLACES]:
        carried_on = replace(new, content=draft.content(caller, old.content.bequest()))
        if new.occurred_at < old.asserted_at:
            storing.add_to_history(db, caller, old, carried_on)
            warnings.append(f"late: {old.id} has a later value, so this one went to its history")
            return Remembered(Outcome.NONE, old.id, old.version, warnings=warnings)
        if new.content.evidence.is_fresh or not old.evidence.is_fresh:
            storing.override(db, caller, old, carried_on)
            return Remembered(Outcome.OVERRIDE, old.id, old.version + 1, warnings=warnings)
        warnings.append(
            f"shielded: {old.id} has fresh passing evidence, so both are kept. "
            "Give evidence, or name it in `supersedes`"
        )
    record = storing.add(db, caller, new)
    return Remembered(Outcome.NEW, record.public_id, 1, warnings=warnings)


def _outproven(rivals: list[Memory], restated: list[Memory], new: NewMemory) -> Memory | None:
    """The rival whose shield this write is the first to get past."""
    if not new.content.evidence.is_fresh or any(m.evidence.is_fresh for m in restated):
        return None
    shielded = (m for m in rivals if m.evidence.is_fresh and m.content.kind is not Kind.EPISODE)
    return next((m for m in shielded if m.asserted_at <= new.occurred_at), None)


def _restate(
    db: Connection, caller: Caller, draft: Draft, new: NewMemory, old: Memory, warnings: list[str]
) -> Remembered:
    said = replace(draft.content(caller, old.content), source=draft.source or old.content.source)
    if not storing.absorb(db, caller, old, said, new.occurred_at):
        warnings.append(f"full: {old.id} has no room for more detail, tags or entities")
    strength.strengthen(db, caller, [old], strength.RESTATED)
    merges = new.content.kind is Kind.EPISODE and old.content.kind is Kind.SEMANTIC
    return Remembered(
        Outcome.MERGE if merges else Outcome.NONE, old.id, old.version, warnings=warnings
    )


def _same_guard(old: Memory, new: NewMemory) -> bool:
    """One warning may guard several things, each as a memory of its own."""
    held, offered = old.content.guard, new.content.guard
    return held is None or offered is None or held.trigger == offered.trigger
