"""Writes that name the memories they correct, with `supersedes` or `retracts`."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, select

from sinan import claims
from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.rules import Grant, Rule, Visibility
from sinan.access.viewers import viewer_of
from sinan.claims import Succession
from sinan.errors import Conflict, Forbidden, Invalid
from sinan.memory import loading, storing
from sinan.memory.drafts import Draft, session_named
from sinan.memory.memory import Content, Editors, Memory, State
from sinan.memory.outcomes import Outcome, Remembered
from sinan.memory.storing import NewMemory, Placement
from sinan.records import rulebook
from sinan.store.tables import sources


def correct(
    db: Connection, caller: Caller, draft: Draft, own: Placement | None, at: datetime
) -> Remembered:
    """`own` is where the write goes if it states a rule or has an audience."""
    if set(draft.supersedes) & set(draft.retracts):
        raise Invalid("A memory cannot be named in both `supersedes` and `retracts`.")
    superseded = loading.get_each(db, caller, draft.supersedes)
    retracted = loading.get_each(db, caller, draft.retracts)
    targets = superseded + retracted
    for memory in targets:
        _require_correctable(caller, memory)
    superseded += _copies(db, caller, superseded, but=targets)
    retracted += _copies(db, caller, retracted, but=superseded + retracted)
    targets = superseded + retracted
    if len({memory.owner for memory in targets}) > 1:
        raise Invalid("The memories to correct have different owners. Correct each owner's apart.")

    first, warnings = targets[0], []
    one_rule = len({memory.record.rule for memory in targets}) == 1
    placement = Placement.of(first)
    if first.owner != caller.peer:
        _require_unchanged_access(db, draft, first, one_rule)
    elif own is not None:
        placement = own
    elif not one_rule or first.record.rule.limits:
        # Limits follow a record's sources, and a successor has none.
        private = Rule(Grant(first.record.rule.grant.owner, None, Visibility.PRIVATE))
        placement = Placement(first.owner, private, None)
    if draft.session and (own is None or first.owner != caller.peer):
        placement = _in_session(db, caller, placement, draft.session)
    if hidden := [m.id for m in targets if m.record.rule != placement.rule]:
        warnings.append(
            f"shared_differently: readers of {', '.join(hidden)} who may not read this memory "
            "see only that it was withdrawn"
        )

    # A retraction says why, and carries on nothing but its premises and who may correct it.
    bare = Content(scope=first.scope, editable_by=first.content.editable_by)
    # A guard's action follows from what is being corrected, so it ends with that.
    inherited = replace(first.content.bequest(), guard=None)
    if placement.rule != first.record.rule:  # its readers may never have seen these
        inherited = replace(inherited, tags=(), declared=())
    content = draft.content(caller, inherited if superseded else bare)
    if not content.guard and (guards := [m.id for m in superseded if m.content.guard]):
        warnings.append(
            f"guard_retired: {', '.join(guards)} no longer guards anything. "
            "Give guard_trigger and guard_action to carry a guard on"
        )
    record = storing.add(db, caller, NewMemory(draft.summary, content, placement, at))
    for group, state in ((superseded, State.SUPERSEDED), (retracted, State.RETRACTED)):
        for memory in group:
            storing.retire(db, caller, memory, state, record)
    if not superseded and any(_repeats(draft.summary, content, memory) for memory in retracted):
        # Left current, it would put back into every digest the very thing that it takes back.
        for itself in loading.load(db, viewer_of(db, caller), [record.id]):
            storing.retire(db, caller, itself, State.RETRACTED, record)
    if first.owner != caller.peer:
        subjects = [Subject(memory.id, memory.owner) for memory in targets]
        audit.note(db, caller, Action.CORRECTED, subjects, successor=record.public_id)
    return Remembered(
        Outcome.SUPERSEDE if superseded else Outcome.NEW,
        record.public_id,
        version=1,
        superseded=[memory.id for memory in superseded],
        retracted=[memory.id for memory in retracted],
        warnings=warnings,
    )


def _in_session(db: Connection, caller: Caller, kept: Placement, name: str) -> Placement:
    """A session that is named with no access field never changes who reads the successor."""
    session = session_named(db, caller, name)
    if session != kept.session:
        if kept.owner != caller.peer:
            raise Forbidden(f"A correction of {kept.owner}'s memory stays in its session.")
        if kept.rule.grant.visibility is Visibility.SESSION:
            raise Invalid(
                "`session` is not that of the corrected memory, so say who may read its "
                "successor with `visibility`."
            )
    return replace(kept, session=session)


def _repeats(summary: str, content: Content, memory: Memory) -> bool:
    same = claims.succession(memory.summary, summary) is Succession.RESTATES
    return same and content.scope == memory.scope


def _copies(db: Connection, caller: Caller, named: list[Memory], but: list[Memory]) -> list[Memory]:
    """An episode and the fact consolidated from it say one thing, and are corrected together."""
    found: dict[str, Memory] = {}
    for memory in named:
        made = select(sources.c.record_id).where(sources.c.source_id == memory.record.id)
        origins = select(sources.c.source_id).where(sources.c.record_id == memory.record.id)
        if linked := sorted(db.scalars(made.union(origins))):
            found |= {
                other.id: other
                for other in loading.load(db, viewer_of(db, caller), linked)
                if other.state is State.CURRENT
                and (other.summary, other.owner) == (memory.summary, memory.owner)
                and other.record.rule == memory.record.rule
                and other.content.editable_by is memory.content.editable_by
            }
    taken = {memory.id for memory in but}
    return [memory for memory in found.values() if memory.id not in taken]


def _require_correctable(caller: Caller, memory: Memory) -> None:
    if memory.owner != caller.peer and memory.content.editable_by is not Editors.READERS:
        raise Forbidden(
            f"Memory {memory.id} may be corrected only by its owner, {memory.owner}. "
            "Remember your own view instead, and verify will show the dispute."
        )
    if memory.state is not State.CURRENT and not memory.state.is_demoted:
        then = f" Correct {memory.successor.public_id} instead." if memory.successor else ""
        raise Conflict(f"Memory {memory.id} is already {memory.state}.{then}")


def _require_unchanged_access(db: Connection, draft: Draft, theirs: Memory, one_rule: bool) -> None:
    if not one_rule:
        raise Invalid("The memories to correct are shared differently. Correct each apart.")
    if theirs.record.rule.limits:
        raise Forbidden(
            f"Memory {theirs.id} is shared differently from its sources, so only its owner, "
            f"{theirs.owner}, may correct it."
        )
    kept, stated = rulebook.sharing_of(db, theirs.record.rule.grant), draft.sharing
    changes_rule = stated is not None and (
        stated.visibility is not kept.visibility
        or set(stated.allowed_peers) != set(kept.allowed_peers)
        or set(stated.allowed_groups) != set(kept.allowed_groups)
    )
    if changes_rule or draft.editable_by is Editors.OWNER:
        raise Forbidden(
            f"A correction of {theirs.owner}'s memory keeps its owner and its access rule: "
            "leave out visibility, allowed_peers, allowed_groups and editable_by."
        )
