"""Writes that correct memories, with `supersedes` or `retracts`, and their undoing."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sinan import claims
from sinan.access import audit, write_policy
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.rules import Sharing, Visibility
from sinan.access.write_policy import Change
from sinan.claims import Succession
from sinan.errors import Conflict, Invalid
from sinan.memory import revisions
from sinan.memory.drafts import Draft, Outcome, Remembered, new_memory
from sinan.repository.links import Inherited
from sinan.repository.memory_writer import Destination, MemoryWriter
from sinan.repository.models import (
    Content,
    Handle,
    Memory,
    State,
)
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.columns import now
from sinan.text.scope import Scope
from sinan.text.similarity import gist_of

_DISOWNING = re.compile(
    r"\b(?:wrong|incorrect|untrue|(?:not|never) (?:true|correct|right)|mistaken?|typo|retracted"
    r"|withdrawn|ignore|disregard|sorry)\b"
    r"|[记写说搞弄]?错[了的误]?|不对|有误|作废|撤回|请?忽略",
    re.IGNORECASE | re.ASCII,
)


def correct(
    writer: Writer, draft: Draft, at: datetime, similar: Collection[int], near: Sequence[Memory]
) -> Remembered:
    """If one of the `near` memories is the same one, stored before, that becomes the successor."""
    if set(draft.supersedes) & set(draft.retracts):
        raise Invalid("A memory cannot be named in both `supersedes` and `retracts`.")
    store = MemoryWriter(writer)
    superseded = writer.get_memories(draft.supersedes)
    retracted = writer.get_memories(draft.retracts)
    for memory in superseded + retracted:
        store.authorize_correcting(memory)
        _require_holding(memory)
    superseded += _copies(writer, superseded, but=superseded + retracted)
    retracted += _copies(writer, retracted, but=superseded + retracted)
    targets = superseded + retracted
    first, destination = targets[0], store.place(draft.as_write(writer), targets)

    warnings = []
    if differing := [m.id for m in targets if m.record.rule != destination.rule]:
        rest = (
            "see only that it was withdrawn" if destination.binding else "still have it as it was"
        )
        warnings.append(
            f"shared_differently: readers of {', '.join(differing)} who may not read this "
            f"memory {rest}"
        )
    # A guard's action follows from what is being corrected, so it ends with that. A retraction says
    # why, and carries on nothing but its premises and who may correct it.
    base = first.content.for_a_new_value()
    inherited = draft.leaves_out(Inherited.SCOPE, Inherited.TAGS, Inherited.ENTITIES)
    if not superseded:
        base = Content(scope=base.scope, editable_by=base.editable_by, about=base.about)
        inherited = draft.leaves_out(Inherited.SCOPE)
    stays_with_its_audience = bool(writer.caller.audiences) and draft.sharing is None
    takes_scope = Inherited.SCOPE in inherited and bool(first.scope)
    if takes_scope and not (stays_with_its_audience or store.may_show_scope(first, destination)):
        base = replace(base, scope=Scope())
        inherited.remove(Inherited.SCOPE)
        warnings.append(
            f"scope_dropped: this memory has readers whom {first.id} has not, so it does not take "
            "over that one's scope. State `scope` if it has premises"
        )
    if base.about is None and _is_personal(destination, writer.caller):
        base = replace(base, about=draft.concerns(writer))
    elif base.about and not (stays_with_its_audience or store.may_show_about(first, destination)):
        base = replace(base, about=None)
        if draft.about is None:
            warnings.append(
                f"about_dropped: this memory has readers whom {first.id} has not, so it does not "
                "say whom that one is about. State `about` if it concerns a peer"
            )
    _require_one_subject([draft.about, *(memory.about for memory in superseded)])
    if not draft.guard and (guards := [m.id for m in superseded if m.content.guard]):
        warnings.append(
            f"guard_retired: {', '.join(guards)} no longer guards anything. "
            "Give guard_trigger and guard_action to carry a guard on"
        )
    new = new_memory(draft.summary, draft.content(writer.caller, base), destination, at)
    new = replace(new, inherits=[(first, inherited)], similar=similar)
    named = {memory.id for memory in targets}
    own = destination.owner == writer.caller.peer and not retracted
    for twin in (m for m in near if own and m.id not in named and revisions.repeats(new, m)):
        revisions.restate(writer, draft, new, twin, warnings)
        store.settle(twin, superseded)
        ids = [memory.id for memory in superseded]
        return Remembered(Outcome.SUPERSEDE, twin.id, twin.version, ids, warnings=warnings)
    is_note = not (superseded or _states_a_fact(draft, retracted))
    record = store.add(new, superseded, retracted, is_note=is_note)
    return Remembered(
        Outcome.SUPERSEDE if superseded else Outcome.NEW,
        record.public_id,
        version=1,
        superseded=[memory.id for memory in superseded],
        retracted=[memory.id for memory in retracted],
        warnings=warnings,
    )


def _is_personal(destination: Destination, caller: Caller) -> bool:
    """A team's fact that is corrected for everybody from within a direct chat stays the team's."""
    grant = destination.rule.grant
    shared = grant.visibility is Visibility.WORKSPACE or grant.peers or grant.groups
    return destination.owner == caller.peer and not shared


def _require_one_subject(peers: Iterable[str | None]) -> None:
    if len(set(filter(None, peers))) > 1:
        raise Invalid(
            "Memories about different peers do not replace each other. "
            "Retract one that is about the wrong peer."
        )


def _require_holding(memory: Memory) -> None:
    if not (memory.state.holds or memory.state is State.EXPIRED):
        then = f" Correct {memory.successor.public_id} instead." if memory.successor else ""
        raise Conflict(f"Memory {memory.id} is already {memory.state}.{then}")


@dataclass(frozen=True, slots=True)
class Settled:
    id: str
    superseded: list[str]
    #: Teammates' memories, which stay theirs and are served as updated by it.
    updated: list[str]
    warnings: list[str]


def settle(writer: Writer, public_id: str, replaces: Sequence[str]) -> Settled:
    """The writer's answer to which earlier memories it replaces. Saying it twice does no harm."""
    store = MemoryWriter(writer)
    (memory,) = writer.get_memories([public_id])
    writer.authorize(Change.SETTLE, memory.record)
    if memory.state is not State.CURRENT:
        raise Conflict(f"Memory {memory.id} is {memory.state}, so it replaces nothing.")
    if memory.id in replaces:
        raise Invalid("A memory cannot replace itself.")
    named = writer.get_memories(replaces)
    _require_one_subject(each.about for each in (memory, *named))
    done = [
        old
        for old in named
        if memory.record.id in old.updated_by
        or (old.state is State.SUPERSEDED and old.successor == memory.record)
    ]
    pending = [old for old in named if old not in done]
    for old in pending:
        _require_holding(old)
    pending += _copies(writer, pending, but=[memory, *named])
    superseded = store.settle(memory, pending)
    warnings = [
        f"shared_differently: readers of {old.id} who may not read this memory do not get it "
        "in that one's place"
        for old in pending
        if not memory.record.rule.reaches(old.record.rule)
    ]
    if guards := [old.id for old in superseded if old.content.guard and not memory.content.guard]:
        warnings.append(f"guard_retired: {', '.join(guards)} no longer guards anything")
    superseded += [old for old in done if old.state is State.SUPERSEDED]
    updated = [old.id for old in pending + done if old not in superseded]
    return Settled(memory.id, [old.id for old in superseded], updated, warnings)


def _states_a_fact(draft: Draft, retracted: list[Memory]) -> bool:
    """A retraction's summary is its reason, unless it is an arrow with another value for the same
    subject, or says the same under the premises where that is true."""
    relations = [(claims.succession(old.summary, draft.summary), old) for old in retracted]
    if repeated := [old for relation, old in relations if relation is Succession.RESTATES]:
        return all(draft.scope not in (None, old.scope) for old in repeated)
    rival = any(relation is not Succession.APART for relation, _ in relations)
    return rival and claims.is_arrow(draft.summary) and not _only_disowns(draft.summary, retracted)


def _only_disowns(summary: str, retracted: list[Memory]) -> bool:
    """Whether all that it adds to their words is that they are wrong: `port -> 80 was a typo`."""
    repeated = {term for old in retracted for term in gist_of(old.summary).terms}
    rest, found = _DISOWNING.subn(" ", summary)
    disowns = found > max(len(_DISOWNING.findall(old.summary)) for old in retracted)
    return disowns and repeated.issuperset(gist_of(rest).weights)


def _copies(reader: Reader, named: list[Memory], but: list[Memory]) -> list[Memory]:
    """An episode and the fact consolidated from it say one thing, and are corrected together."""
    found: dict[str, Memory] = {}
    for memory in named:
        linked = reader.sources_of(memory.record) + reader.made_from(memory.record)
        found |= {
            other.id: other
            for other in reader.load_memories(record.id for record in linked)
            if other.state is State.CURRENT
            and (other.summary, other.owner) == (memory.summary, memory.owner)
            and other.record.rule == memory.record.rule
            and other.content.editable_by is memory.content.editable_by
        }
    taken = {memory.id for memory in but}
    return [memory for memory in found.values() if memory.id not in taken]


@dataclass(frozen=True, slots=True)
class Restored:
    id: str
    version: int
    #: The state that was undone.
    undone: State
    #: What stood in its place, and now is superseded by it.
    superseded: list[str] = field(default_factory=list)


def restore(
    writer: Writer, public_id: str, version: int | None, keep_successor: bool, if_match: str | None
) -> Restored:
    """Undoes the last thing that happened to the memory, or brings back the given version."""
    store = MemoryWriter(writer)
    (memory,) = writer.get_memories([public_id])
    store.authorize_correcting(memory)
    if memory.state is State.NOTE:
        raise Conflict(f"{memory.id} is the reason for a retraction. Restore what it retracts.")
    undone = memory.successor or memory.record
    for_its_session = writer.sharing_of(undone.rule) == Sharing(Visibility.SESSION)
    here = for_its_session and undone.session in writer.caller.audiences
    write_policy.authorize_restoring(writer.caller, memory.owner, said_only_here=here)
    writer.require_tag(Handle.of(memory.record), if_match)
    is_updated = memory.state is State.CURRENT and memory.updated_by and version is None
    if memory.state is State.EXPIRED or is_updated:
        store.restate(memory, replace(memory.stated, expires_at=_unless_past(memory)), now())
        restored = Restored(memory.id, memory.version, memory.state)
    elif memory.state is State.CURRENT:
        restored = _restore_version(writer, memory, version)
    elif version not in (None, memory.version):
        raise Conflict(f"Memory {memory.id} is {memory.state}. Restore it with no `version` first.")
    elif memory.state.is_demoted:
        _undemote(writer, [memory])
        restored = Restored(memory.id, memory.version, memory.state)
    else:
        is_over = memory.content.expires_at != _unless_past(memory)
        displaced = [] if keep_successor or is_over else _in_its_place(writer, memory)
        for each in (memory, *_copies_retired_with(writer, memory)):
            store.reinstate(each, displaced if each is memory else [])
        restored = Restored(memory.id, memory.version, memory.state, [m.id for m in displaced])
    subject = Subject(memory.id, memory.owner)
    audit.note(writer.db, writer.caller, Action.RESTORED, [subject], undone=restored.undone)
    return restored


def _unless_past(memory: Memory) -> datetime | None:
    expires_at = memory.content.expires_at
    return expires_at if expires_at and expires_at > now() else None


def undemote(writer: Writer, ids: Sequence[str]) -> list[Memory]:
    """Restores those that are folded or forgotten, with a new period of grace."""
    writer.authorize(Change.MAINTAIN)
    return _undemote(writer, writer.get_memories(ids))


def _undemote(writer: Writer, group: list[Memory]) -> list[Memory]:
    store = MemoryWriter(writer)
    for memory in group:
        writer.authorize(Change.RESTORE, memory.record)
    demoted = [memory for memory in group if memory.state.is_demoted]
    for memory in demoted:
        store.undemote(memory)
    used = writer.uses_of(demoted)
    writer.save_uses({id_: replace(use, decay=0.0, last_at=now()) for id_, use in used.items()})
    return demoted


def _restore_version(writer: Writer, memory: Memory, version: int | None) -> Restored:
    """It becomes the next version, so that history keeps the one that is undone."""
    earlier = {m.version: m for m in writer.versions_of(memory) if 0 < m.version < memory.version}
    old = earlier.get(memory.version - 1 if version is None else version)
    if old is None:
        wanted = "earlier version" if version is None else f"earlier version {version}"
        raise Conflict(f"Memory {memory.id} is current, and has no {wanted} to restore.")
    if not old.record.rule.covers(memory.record.rule):
        raise Conflict(
            f"Version {old.version} of memory {memory.id} has fewer readers than it has now, and "
            "restoring it would show them its text. Remember that value again to share it."
        )
    destination = replace(Destination.of(old), rule=memory.record.rule)
    stated = replace(
        old.stated, editable_by=memory.content.editable_by, expires_at=_unless_past(old)
    )
    new = new_memory(old.summary, stated, destination, now())
    MemoryWriter(writer).override(memory, replace(new, inherits=[(old, list(Inherited))]))
    return Restored(memory.id, memory.version + 1, State.OVERRIDDEN)


def _in_its_place(writer: Writer, memory: Memory) -> list[Memory]:
    """Its successor as that stands now, unless that also replaces another memory."""
    if memory.successor is None:
        return []
    (following,) = writer.load_memories([memory.successor.id])
    *replaced, held = memory, *writer.succession_from(following)
    if not held.state.holds:
        return []
    for step in replaced:
        copies = {each.id for each in _copies_retired_with(writer, step)}
        if any(other.id not in copies for other in writer.superseded_with(step)):
            return []
    return [held] if MemoryWriter(writer).may_correct(held) else []


def _copies_retired_with(reader: Reader, memory: Memory) -> list[Memory]:
    linked = reader.sources_of(memory.record) + reader.made_from(memory.record)
    return [
        other
        for other in reader.load_memories(record.id for record in linked)
        if memory.successor
        and (other.summary, other.state) == (memory.summary, memory.state)
        and other.successor == memory.successor
    ]
