"""All the records of one peer at once: quarantining them, erasing them, or handing them over."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, case, select, update

from sinan.access.callers import load_principals, quarantined_in
from sinan.access.read_policy import Principal, Viewer, may_read
from sinan.access.rules import Grant, Rule, decode_rule
from sinan.access.write_policy import Change
from sinan.repository import (
    directory,
    erasure,
    link_store,
    name_changes,
    outbox,
    reindexing,
    rows,
    rule_store,
    stale_records,
    striking,
)
from sinan.repository.effects import Asserted, Narrowed
from sinan.repository.links import CORRECTIONS
from sinan.repository.models import RecordType
from sinan.repository.tables import RULE_OF_RECORD, documents, memories, records, rules
from sinan.repository.version_erasure import Split, erase_all_but, splits_of, versions_where
from sinan.repository.writer import Writer
from sinan.store import changes
from sinan.store.columns import among, batches
from sinan.store.tables import group_members, members, peers
from sinan.text.entities import extract
from sinan.text.terms import entity_key, segments

_WORDING = (
    select(
        records.c.id,
        records.c.entities,
        records.c.declared,
        memories.c.tags,
        records.c.text,
        documents.c.name,
        memories.c.detail,
        memories.c.scope,
        memories.c.source,
        memories.c.guard_trigger,
        memories.c.guard_action,
        memories.c.verify_cmd,
        memories.c.verify_expect,
        memories.c.verify_artifact,
    )
    .outerjoin(memories, memories.c.record_id == records.c.id)
    .outerjoin(documents, documents.c.record_id == records.c.id)
    .where(among(records.c.id, "ids"))
)


@dataclass(frozen=True, slots=True)
class Mentions:
    """The records that named a person in one snapshot."""

    names: Sequence[str]
    head: changes.Head
    ids: set[int]


@dataclass(frozen=True, slots=True)
class ErasurePlan:
    peer_id: int
    heir_id: int | None
    #: All but its own messages, which need not be listed.
    doomed: set[int]
    #: The peer's own memories that go to the heir.
    handed_over: list[Split]
    #: The public ids of its documents that do.
    documents_handed_over: list[str]
    #: Other peers' memories, which lose only the versions that this one wrote or that are about it.
    shortened: list[Split]
    #: Of the doomed, by type and by why they go: `own`, `about` or `other`. A memory counts once.
    counts: Counter[tuple[str, str]]


def follow_quarantine(writer: Writer, peer_id: int, *, quarantined: bool) -> None:
    """Once the peer's flag has changed, takes its messages from Honcho or sends them again, and
    tells those whom that concerns."""
    writer.authorize(Change.SET_PEER_ACCESS)
    db = writer.db
    its = select(records.c.id).outerjoin(memories).where(_owned_or_written_by(peer_id))
    for ids in batches(
        db.scalars(its.where(rows.in_workspace(writer.workspace_id)).order_by(records.c.id)).all()
    ):
        reindexing.reindex(db, writer.workspace_id, reindexing.heirs_of(db, ids))
        if quarantined:
            outbox.withdraw(db, ids)
            writer.report(Narrowed(ids))
            continue
        outbox.add(db, list(rows.load(db, ids).values()))
        corrections = sorted(link_store.arriving(db, ids, *CORRECTIONS), key=lambda k: k.target_id)
        correcting = rows.load_stored(db, {link.target_id for link in corrections})
        for id_, its_own in groupby(corrections, lambda link: link.target_id):
            memory = correcting[id_]
            if memory.record.rule.grant.owner != peer_id:
                writer.report(Asserted(memory.record, memory.scope, False, list(its_own)))


def plan_erasure(
    db: Connection,
    workspace_id: int,
    peer_id: int,
    heir_id: int | None,
    mentioning: Collection[int],
) -> ErasurePlan:
    """Its records go, with the memories about it, the corrections that it wrote, and the records
    that are `mentioning` it.

    With an heir, what it shared of its memories and documents stays, and so do its corrections.
    A quarantined peer shares nothing, so it has no heir.
    """
    heir_id = None if peer_id in quarantined_in(db, workspace_id) else heir_id
    name = directory.names_of(db, peers, [peer_id])[peer_id]
    own, about = records.c.owner_id == peer_id, memories.c.about == name
    chosen = about | (own if heir_id else _owned_or_written_by(peer_id))
    found = select(records.c.id).join(memories).where(_of_memories(workspace_id), chosen)
    named = select(records.c.id).join(documents).where(documents.c.workspace_id == workspace_id)
    messages = erasure.Messages(peer_id=peer_id)
    whole = set(db.scalars(found)) | rows.with_other_versions(db, db.scalars(named.where(own)))
    kept_documents = _shared_documents(db, workspace_id, peer_id) if heir_id else {}
    whole -= rows.with_other_versions(db, kept_documents)
    handed_over = []
    if heir_id:
        versions = versions_where(db, workspace_id, own)
        shared = {
            d: _has_other_readers(db, decode_rule(d)) for d in {v.definition for v in versions}
        }
        splits = splits_of(versions, lambda v: shared[v.definition] and v.about != name)
        handed_over = [split for split in splits if not split.loses_its_latest]
    touched = records.c.first_id.in_(found.with_only_columns(records.c.first_id).correlate(None))
    shortened = splits_of(
        versions_where(db, workspace_id, ~own & touched), lambda v: v.id not in whole
    )
    splits = handed_over + shortened
    lost = [id_ for split in splits for id_ in split.lost]
    whole = whole.difference(lost, *(split.kept for split in splits)) | rows.made_from(db, lost)
    others = select(records.c.id).where(~messages.of(records, workspace_id))
    whole |= set(db.scalars(others.where(among(records.c.id, mentioning)))).difference(lost)
    whole |= messages.made_from(db, workspace_id)
    doomed = erasure.followers(db, whole).union(lost)
    handed_over, shortened = (
        [split for split in each if split.kept[0] not in doomed]
        for each in (handed_over, shortened)
    )
    why = case((_owned_or_written_by(peer_id), "own"), (about, "about"), else_="other")
    counted = db.execute(
        select(records.c.type, why)
        .outerjoin(memories)
        .where(among(records.c.id, doomed), rows.IS_LATEST, ~messages.of(records, workspace_id))
    )
    counts = Counter((type_, reason) for type_, reason in counted)
    counts[RecordType.MESSAGE, "own"] = messages.count(db, workspace_id)
    staying = [public_id for id_, public_id in kept_documents.items() if id_ not in doomed]
    return ErasurePlan(peer_id, heir_id, doomed, handed_over, staying, shortened, counts)


def count_replies(db: Connection, plan: ErasurePlan, session_ids: Collection[int]) -> int:
    """The messages of these sessions that the plan would leave."""
    others = select(records.c.id).where(
        among(records.c.session_id, session_ids),
        records.c.type == RecordType.MESSAGE,
        records.c.owner_id != plan.peer_id,
    )
    return len(set(db.scalars(others)) - plan.doomed)


def erase(writer: Writer, plan: ErasurePlan) -> None:
    """A memory that the peer corrected stays withdrawn, since it may well be out of date. But the
    corrections of a guest or a quarantined peer are undone."""
    writer.authorize(Change.ERASE_PEER)
    db, workspace_id = writer.db, writer.workspace_id
    outbox.withdraw_sessions_of(db, plan.peer_id)
    messages = erasure.Messages(peer_id=plan.peer_id)
    erase_all_but(
        db, writer.caller, writer.report, plan.doomed, plan.shortened, messages, plan.handed_over
    )
    if plan.heir_id is not None:
        _hand_over(db, workspace_id, plan.peer_id, plan.heir_id)
    changes.log_everything(db, workspace_id)  # what stays may have its name, as an author's
    striking.strike(db, writer.caller, writer.report, peer_id=plan.peer_id)


def scrub_names_afterwards(writer: Writer) -> None:
    name_changes.scrub_afterwards(writer.db, writer.workspace_id)


def _of_memories(workspace_id: int) -> ColumnElement[bool]:
    return changes.ids_in(workspace_id, memories.c.record_id)


def _owned_or_written_by(peer_id: int) -> ColumnElement[bool]:
    return (records.c.owner_id == peer_id) | (memories.c.author_id == peer_id)


def _shared_documents(db: Connection, workspace_id: int, peer_id: int) -> dict[int, str]:
    """The public id of each, by its first section."""
    found = db.execute(
        select(records.c.id, records.c.public_id, rules.c.definition)
        .join_from(documents, records)
        .join(rules, RULE_OF_RECORD)
        .where(documents.c.workspace_id == workspace_id, records.c.owner_id == peer_id)
        .order_by(records.c.id)
    ).all()
    shared = {d: _has_other_readers(db, decode_rule(d)) for d in {row.definition for row in found}}
    return {row.id: row.public_id for row in found if shared[row.definition]}


def _hand_over(db: Connection, workspace_id: int, owner_id: int, heir_id: int) -> None:
    """All that the owner still has, and its place in the rules of what was made from that."""

    def inherited(grant: Grant) -> Rule:
        return Rule(replace(grant, owner=heir_id) if grant.owner == owner_id else grant)

    owned = rule_store.in_use(db, workspace_id, lambda rule: owner_id in _owners(rule))
    for rule, ids in owned.items():
        new = inherited(rule.grant).within(*map(inherited, rule.limits))
        values = {"rule": rule_store.number_of(db, workspace_id, new), "owner_id": new.grant.owner}
        db.execute(update(records).where(among(records.c.id, ids)).values(values))
        changes.log(db, workspace_id, ids)


def _owners(rule: Rule) -> Collection[int]:
    return {grant.owner for grant in (rule.grant, *rule.limits)}


def _has_other_readers(db: Connection, rule: Rule) -> bool:
    """A rule may look shared and admit nobody: its session is gone, or its group is of one."""
    if _admits(Principal(None), rule):
        return True
    grants = (rule.grant, *rule.limits)
    in_sessions = among(members.c.session_id, [grant.session for grant in grants if grant.session])
    in_groups = among(group_members.c.group_id, [id_ for grant in grants for id_ in grant.groups])
    candidates = {
        *(id_ for grant in grants for id_ in grant.peers),
        *db.scalars(select(members.c.peer_id).where(in_sessions)),
        *db.scalars(select(group_members.c.peer_id).where(in_groups)),
    }
    readers = load_principals(db, candidates - {rule.grant.owner})
    return any(_admits(reader, rule) for reader in readers.values())


def _admits(principal: Principal, rule: Rule) -> bool:
    return may_read(Viewer(principal, frozenset()), rule, rule.grant.owner)


def find_mentions(
    db: Connection, workspace_id: int, names: Sequence[str], earlier: Mentions | None = None
) -> Mentions:
    """Given what an `earlier` snapshot held, it reads only the records written or changed since."""
    head = changes.head(db, workspace_id)
    if (
        earlier
        and earlier.names == names
        and head.last_change <= earlier.head.last_change + changes.CHANGES_KEPT
    ):
        missed = changes.since(db, workspace_id, earlier.head.last_change)
        base = changes.base_id(workspace_id)
        added = range(base + earlier.head.last_record + 1, base + head.last_record + 1)
        candidates = {*added, *(change.record_id for change in missed)}
        known = earlier.ids - candidates
    else:
        # The index holds only some of a memory's fields, and only some words of a document's name.
        every = select(memories.c.record_id).where(_of_memories(workspace_id))
        named = select(documents.c.record_id).filter_by(workspace_id=workspace_id)
        holding = reindexing.may_hold(db, workspace_id, names, head.last_record)
        stale = stale_records.containing(db, workspace_id, names)
        candidates, known = {*holding, *db.scalars(every), *db.scalars(named), *stale}, set()
    return Mentions(names, head, known | _naming(db, workspace_id, names, candidates))


def _naming(
    db: Connection, workspace_id: int, spellings: Sequence[str], candidates: set[int]
) -> set[int]:
    """Those with a spelling as an entity, or as whole words, in any case, in any of their texts."""
    names = [_words(written) for written in spellings if segments(written)]
    keys, found = set(map(entity_key, spellings)), set()
    # Stored entities may then still be those that an alias used to stand for.
    outdated = name_changes.any_wait(db, workspace_id)
    for ids in batches(sorted(candidates)):
        for id_, entities, declared, tags, *texts in db.execute(_WORDING, {"ids": ids}):
            wording = map(_words, filter(None, (*texts, *(tags or ()))))
            entities = (*entities, *(declared or ()), *(extract(texts[0]) if outdated else ()))
            if not keys.isdisjoint(map(entity_key, entities)) or any(
                name in words for words in wording for name in names
            ):
                found.add(id_)
    return found


def _words(text: str) -> str:
    return f" {' '.join(segments(text))} "
