"""What a write does to its owner's memories that have the same access rule and scope."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.memory import storing, strength
from sinan.memory.drafts import Draft
from sinan.memory.memory import Kind, Memory
from sinan.memory.outcomes import Outcome, Remembered
from sinan.memory.storing import NewMemory
from sinan.text import claims
from sinan.text.claims import Succession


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
    """`near` holds current memories, nearest first. A write changes one of them at most."""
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
    if restated := related[Succession.RESTATES]:
        return _restate(db, caller, draft, new, restated[0], warnings)

    # What failed its own check retires nothing.
    for old in [] if new.content.evidence.has_failed else related[Succession.REPLACES]:
        carried_on = replace(new, content=draft.content(caller, old.content))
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
