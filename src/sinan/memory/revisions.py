"""What a write does to its owner's memories that have the same access rule, scope and `about`.

A memory about a peer also replaces those from other closed sessions of the same members.
A learned memory is erased with its message, so no write becomes a part or a version of one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sinan import claims
from sinan.access.callers import Caller
from sinan.access.rules import Grant, Rule, Visibility
from sinan.claims import Succession
from sinan.memory.drafts import Draft, Outcome, Remembered
from sinan.repository.links import Inherited, LinkKind
from sinan.repository.memory_writer import MemoryWriter, NewMemory
from sinan.repository.metadata import MAX_ENTITIES
from sinan.repository.models import (
    RESTATED,
    Evidence,
    Kind,
    Memory,
)
from sinan.repository.writer import Writer
from sinan.store.columns import now

MAX_DETAIL_LENGTH = 25_000
MAX_TAGS = 100


def succession(old: Memory, new: NewMemory) -> Succession:
    """Whichever happened later is the one that may replace the other."""
    events = old.content.kind is Kind.EPISODE and new.content.kind is Kind.EPISODE
    if new.occurred_at < old.asserted_at:
        return claims.succession(new.summary, old.summary, events=events)
    events = events or new.content.kind is Kind.EPISODE
    return claims.succession(old.summary, new.summary, events=events)


def revise(writer: Writer, draft: Draft, new: NewMemory, near: Sequence[Memory]) -> Remembered:
    """`near` holds current memories, nearest first. Under its own rule, a write replaces one."""
    related: dict[Succession, list[Memory]] = {relation: [] for relation in Succession}
    replaced, repeated, warnings = list[Memory](), list[Memory](), []
    subject = writer.caller.peer, new.content.scope, new.content.about
    for old in sorted(near, key=lambda memory: memory.content.kind is Kind.EPISODE):
        if (old.owner, old.scope, old.about) == subject and _same_guard(old, new):
            relation = succession(old, new)
            if old.is_learned and new.destination.rule.covers(old.record.rule):
                stands = new.occurred_at >= old.asserted_at and not new.content.evidence.has_failed
                replaced += [old] if stands and relation is Succession.REPLACES else []
                repeated += [old] if stands and relation is Succession.RESTATES else []
            elif old.record.rule == new.destination.rule:
                related[relation].append(old)
            elif relation is Succession.REPLACES and _replaces_across_chats(writer, old, new):
                replaced.append(old)
            elif relation in (Succession.REPLACES, Succession.CONFLICTS):
                warnings.append(
                    f"stale_shared: your memory {old.id} says otherwise and is shared differently, "
                    "so it stays. Name it in `supersedes` to retire it"
                )
    new = replace(new, similar=set(new.similar) - {old.record.id for old in replaced + repeated})
    if draft.pinned is None and any(old.content.pinned for old in replaced + repeated):
        draft = replace(draft, pinned=True)
        new = replace(new, content=replace(new.content, pinned=True))
    result = _under_its_rule(writer, draft, new, related, warnings)
    if not (replaced or repeated):
        return result
    (written,) = writer.get_memories([result.id])
    MemoryWriter(writer).fold(repeated, written.record, LinkKind.COMPRESSED)
    result = replace(result, folded=result.folded + [old.id for old in repeated])
    if not replaced:
        return result
    MemoryWriter(writer).supersede(replaced, written)
    outcome = Outcome.SUPERSEDE if result.outcome is Outcome.NEW else result.outcome
    return replace(result, outcome=outcome, superseded=[old.id for old in replaced])


def _replaces_across_chats(writer: Writer, old: Memory, new: NewMemory) -> bool:
    """Each text stays in the session where it was said, and nobody loses one without the other."""
    evidence, to = new.content.evidence, new.destination
    if not old.about or new.occurred_at < old.asserted_at or evidence.has_failed:
        return False
    chats = (old.record.rule, old.record.session_ref), (to.rule, to.session)
    before, after = (
        writer.closed_members(session.name)
        if session and rule == Rule(Grant(rule.grant.owner, session.id, Visibility.SESSION))
        else set()
        for rule, session in chats
    )
    return bool(before) and before == after and (evidence.is_fresh or not old.evidence.is_fresh)


def _under_its_rule(
    writer: Writer,
    draft: Draft,
    new: NewMemory,
    related: Mapping[Succession, list[Memory]],
    warnings: list[str],
) -> Remembered:
    caller, store = writer.caller, MemoryWriter(writer)
    restated = related[Succession.RESTATES]
    if shielded := _outproven(related[Succession.REPLACES], restated, new):
        record = store.override(shielded, _following(shielded, caller, draft, new))
        # The same value may stand beside it already, having been turned away as unproven.
        guards = (None, draft.guard or shielded.content.guard)
        if twins := [memory for memory in restated if memory.content.guard in guards]:
            store.fold(twins, record, LinkKind.MERGED)
        folded, version = [twin.id for twin in twins], shielded.version + 1
        return Remembered(Outcome.OVERRIDE, shielded.id, version, folded=folded, warnings=warnings)
    if restated and restated[0].record.author_id != caller.peer_id and _adds_words(draft):
        # They would stand in the name of the teammate who wrote it, and be erased with that peer.
        old = restated[0]
        following = _following(old, caller, draft, new)
        store.override(old, replace(following, occurred_at=max(new.occurred_at, old.asserted_at)))
        return Remembered(Outcome.OVERRIDE, old.id, old.version + 1, warnings=warnings)
    if restated:
        return restate(writer, draft, new, restated[0], warnings)

    # What failed its own check retires nothing.
    for old in [] if new.content.evidence.has_failed else related[Succession.REPLACES]:
        following = _following(old, caller, draft, new)
        if new.occurred_at < old.asserted_at:
            store.add_to_history(old, following)
            warnings.append(f"late: {old.id} has a later value, so this one went to its history")
            return Remembered(Outcome.NONE, old.id, old.version, warnings=warnings)
        if new.content.evidence.is_fresh or not old.evidence.is_fresh:
            store.override(old, following)
            return Remembered(Outcome.OVERRIDE, old.id, old.version + 1, warnings=warnings)
        warnings.append(
            f"shielded: {old.id} has fresh passing evidence, so both are kept. "
            "Give evidence, or name it in `supersedes`"
        )
    record = store.add(new)
    return Remembered(Outcome.NEW, record.public_id, 1, warnings=warnings)


def _outproven(rivals: list[Memory], restated: list[Memory], new: NewMemory) -> Memory | None:
    """The rival whose shield this write is the first to get past."""
    if not new.content.evidence.is_fresh or any(m.evidence.is_fresh for m in restated):
        return None
    shielded = (m for m in rivals if m.evidence.is_fresh and m.content.kind is not Kind.EPISODE)
    return next((m for m in shielded if m.asserted_at <= new.occurred_at), None)


def _following(old: Memory, caller: Caller, draft: Draft, new: NewMemory) -> NewMemory:
    """Detail and evidence belong to a value, so the next version never inherits them."""
    inherited = draft.leaves_out(Inherited.TAGS, Inherited.ENTITIES, Inherited.GUARD)
    content = draft.content(caller, old.content.for_a_new_value())
    return replace(new, content=content, inherits=[(old, inherited)])


def restate(
    writer: Writer, draft: Draft, new: NewMemory, old: Memory, warnings: list[str]
) -> Remembered:
    held, said = old.stated, draft.content(writer.caller, old.stated)
    details = [held.detail] if held.detail else []
    if said.detail and said.detail not in (held.detail or ""):
        details.append(said.detail)
    detail = "\n\n".join(details) or None
    declared = tuple(dict.fromkeys(held.declared + said.declared))
    tags = tuple(dict.fromkeys(held.tags + said.tags))
    if (
        len(detail or "") > MAX_DETAIL_LENGTH
        or len(declared) > MAX_ENTITIES
        or len(tags) > MAX_TAGS
    ):
        warnings.append(f"full: {old.id} has no room for more detail, tags or entities")
        detail, declared, tags = held.detail, held.declared, held.tags
    evidence = later_check(held.evidence, said.evidence)
    stated = replace(said, kind=held.kind, scope=held.scope, evidence=evidence)
    stated = replace(stated, detail=detail, declared=declared, tags=tags)
    MemoryWriter(writer).restate(old, stated, new.occurred_at)
    use = writer.uses_of([old])[old.first_id]
    writer.save_uses({old.first_id: use.strengthened(RESTATED, old.written_at, now())})
    merges = new.content.kind is Kind.EPISODE and old.content.kind is Kind.SEMANTIC
    return Remembered(
        Outcome.MERGE if merges else Outcome.NONE, old.id, old.version, warnings=warnings
    )


def _adds_words(draft: Draft) -> bool:
    stated = draft.detail, draft.tags, draft.entities, draft.source, draft.guard
    return any(stated) or draft.evidence.says_how


def repeats(new: NewMemory, old: Memory) -> bool:
    """Whether it says the same as a memory with its owner, readers, scope and `about`."""
    to = new.destination
    return (
        (old.owner, old.record.rule, old.scope) == (to.owner, to.rule, new.content.scope)
        and old.about == new.content.about
        and not old.is_learned
        and _same_guard(old, new)
        and succession(old, new) is Succession.RESTATES
    )


def _same_guard(old: Memory, new: NewMemory) -> bool:
    """One warning may guard several things, each as a memory of its own."""
    held, offered = old.content.guard, new.content.guard
    return held is None or offered is None or held.trigger == offered.trigger


def later_check(held: Evidence, offered: Evidence) -> Evidence:
    """A check with a result is replaced only by a later one, which need not say how."""
    if held.at is not None and (offered.at is None or offered.at < held.at):
        return held
    if offered.says_how:
        return offered
    return replace(held, result=offered.result, at=offered.at)
