"""Changes who may read a record, and brings into line whatever follows it."""

from collections.abc import Collection, Set
from dataclasses import asdict, replace

from sqlalchemy import Connection, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller, has_guests
from sinan.access.rules import Grant, Rule, Visibility
from sinan.access.write_policy import keeps_scope
from sinan.repository import link_store, outbox, reindexing, rows, rule_store
from sinan.repository.effects import Narrowed, Report, Shared
from sinan.repository.erasure import followers
from sinan.repository.links import CORRECTIONS, Inherited, LinkKind
from sinan.repository.metadata import showing
from sinan.repository.models import Record, RecordType, State
from sinan.repository.tables import memories, records
from sinan.store import changes
from sinan.store.columns import among, batches


def share(db: Connection, caller: Caller, report: Report, record: Record, grant: Grant) -> bool:
    """Replaces its grant. Returns whether that cost the record an inherited scope.

    A record that was made from others has their limits, and once retired keeps all it ever had.
    """
    frozen = record.rule.limits and rows.sources_of(db, _retired_among(db, [record.id]))
    kept = record.rule.limits if frozen else frozenset()
    return _change(db, caller, report, record, Rule(grant, kept - {grant}), grant)


def narrow(db: Connection, caller: Caller, report: Report, record: Record, grant: Grant) -> None:
    """Takes away the readers whom the grant would not admit, and adds none."""
    _change(db, caller, report, record, record.rule.narrowed_to(grant), grant)


def _change(
    db: Connection, caller: Caller, report: Report, record: Record, rule: Rule, bound: Grant
) -> bool:
    """Its earlier versions and duplicates narrow to `bound`, and never widen. What was made from
    any of them gets the limits of its sources anew."""
    old, changed = record.rule.grant, record
    if record.type is RecordType.MESSAGE:
        shown = showing(record.metadata, rule_store.sharing_of(db, rule.grant))
        changed = replace(record, metadata=shown)
        db.execute(update(records).where(records.c.id == record.id), {"metadata": shown})
        changes.log(db, caller.workspace_id, [record.id])
    if (rule := _within_sources(db, record.id, rule)) == record.rule:
        return False
    changed = replace(changed, rule=rule, rule_number=_store(db, record, rule))
    following = followers(db, [record.id]) - {record.id}
    widened = {} if record.rule.covers(rule) else {record.id: rule}
    if record.type is RecordType.DOCUMENT:  # its sections have one rule
        same = {"rule": changed.rule_number}
        db.execute(update(records).where(among(records.c.id, following)).values(same))
    else:
        widened |= _follow(db, record, following, bound, narrows=not rule.covers(record.rule))
    affected = sorted({record.id, *following})
    changes.log(db, caller.workspace_id, affected)

    unscoped = set[int]()
    if record.type is RecordType.MEMORY:
        unscoped = _drop_hidden_scopes(db, caller.workspace_id, widened)
        inheriting = (
            link.record_id for link in link_store.leaving(db, affected, LinkKind.INHERITS)
        )
        heirs = reindexing.heirs_of(db, affected).union(inheriting, unscoped)
        reindexing.reindex(db, caller.workspace_id, heirs)
    if record.type is not RecordType.DOCUMENT:  # memories may have been learned from a message
        report(Narrowed(affected))
    if not _retired_among(db, [record.id]):
        # As it is now indexed: it may have lost inherited entities, which subscriptions match.
        report(Shared(rows.load(db, [record.id])[record.id], before=record.rule))
    if not outbox.may_forward(record):
        outbox.add(db, [changed])
    elif not outbox.may_forward(changed):
        outbox.withdraw(db, [record.id])
    elif (old.visibility, rule.grant.visibility) == (Visibility.WORKSPACE, Visibility.SESSION):
        outbox.open_to_guests(db, record.id)
    audit.note(
        db,
        caller,
        Action.ACCESS_CHANGED,
        [Subject(record.public_id, record.owner)],
        before=asdict(rule_store.sharing_of(db, old)),
        after=asdict(rule_store.sharing_of(db, bound)),
    )
    return record.id in unscoped


def _follow(
    db: Connection, record: Record, ids: Set[int], bound: Grant, *, narrows: bool
) -> dict[int, Rule]:
    """Oldest first, so that a source comes before what was made from it. Returns the new rules of
    those that may have gained readers."""
    derived = rows.made_from(db, {record.id, *ids})
    merged = (link.record_id for link in link_store.leaving(db, ids, LinkKind.MERGED))
    narrowing = (ids - derived) | rows.with_other_versions(db, [record.id, *merged])
    retired, widened = _retired_among(db, ids), {}
    for batch in batches(sorted(ids)):
        for id_, other in sorted(rows.load(db, batch).items()):
            if outbox.may_forward(other) and not narrows:
                continue  # a copy that Honcho itself had made loses readers only with its original
            rule = other.rule.narrowed_to(bound) if id_ in narrowing else other.rule
            if id_ in derived:
                keeps_limits = id_ in retired or id_ in narrowing
                rule = _within_sources(db, id_, rule if keeps_limits else Rule(rule.grant))
            _store(db, other, rule)
            if outbox.may_forward(other) and not outbox.may_forward(replace(other, rule=rule)):
                outbox.withdraw(db, [id_])  # a copy that Honcho itself had made
            if not other.rule.covers(rule):
                widened[id_] = rule
    return widened


def _drop_hidden_scopes(db: Connection, workspace_id: int, widened: dict[int, Rule]) -> set[int]:
    """A scope that a memory only inherited does not go to those who could not read its origin."""
    inheriting = link_store.leaving(db, widened, LinkKind.INHERITS) if widened else []
    copied = [link for link in inheriting if Inherited.SCOPE in link.fields]
    if not copied:
        return set()
    origins = rows.load(db, [link.target_id for link in copied])
    guests = has_guests(db, workspace_id)
    unscoped = {link.record_id for link in copied} - {
        link.record_id
        for link in copied
        if keeps_scope(
            origins[link.target_id].rule, widened[link.record_id], workspace_has_guests=guests
        )
    }
    db.execute(update(memories).where(among(memories.c.record_id, unscoped)).values(scope=""))
    changes.log(db, workspace_id, sorted(unscoped))
    link_store.stop_inheriting(db, unscoped, Inherited.SCOPE)
    return unscoped


def _retired_among(db: Connection, ids: Collection[int]) -> set[int]:
    earlier = select(records.c.id).where(among(records.c.id, ids), records.c.ended_at.is_not(None))
    notes = (
        select(memories.c.record_id)
        .filter_by(state=State.NOTE)
        .where(among(memories.c.record_id, ids))
    )
    corrected = (k.record_id for k in link_store.leaving(db, ids, *CORRECTIONS) if k.binding)
    return {*db.scalars(earlier), *db.scalars(notes), *corrected}


def _within_sources(db: Connection, record_id: int, rule: Rule) -> Rule:
    sources = rows.load(db, rows.sources_of(db, [record_id])[record_id])
    return rule.within(*(source.rule for source in sources.values()))


def _store(db: Connection, record: Record, rule: Rule) -> int:
    number = rule_store.number_of(db, record.workspace_id, rule)
    db.execute(update(records).where(records.c.id == record.id), {"rule": number})
    return number
