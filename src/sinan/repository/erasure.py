"""Erases records, with their other versions, their duplicates and what was made from them.

They are gone from every read once the write commits. A few are removed in that commit. Many are
only hidden by it (see `store.hiding`), and are removed in steps, memories first since peers must be
told of those. `store.scrub` then clears the files.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    delete,
    false,
    func,
    insert,
    literal,
    select,
    update,
)

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller, quarantined_in
from sinan.repository import link_store, outbox, reindexing, rows, steps
from sinan.repository.effects import Erasing, Report
from sinan.repository.links import Link, LinkKind
from sinan.repository.models import RecordType
from sinan.repository.steps import Job, Step, Turn
from sinan.repository.tables import erased_records, memories, records, sources
from sinan.store import changes, fulltext, scrub, signals
from sinan.store.columns import Id, among, batches
from sinan.store.hiding import with_hidden
from sinan.store.tables import erasures, peers

# An erasure within both of these is done in its own commit.
_RECORDS_AT_ONCE, _TOKENS_AT_ONCE = 250, 40_000
# A step takes batches of this size while it has time.
_RECORDS_A_BATCH, _TOKENS_A_BATCH, _BATCHES_PREPARED = 50, 5000, 20
# Past this many hidden records, the caches start anew instead of being told of each.
_RECORDS_LOGGED = 5000

BEHIND = select(erasures.c.workspace_id)

_all = with_hidden(records)
_DOOMED = (
    select(*_all.c["id", "terms", "public_id", "owner_id"], peers.c.name)
    .add_columns(rows.is_latest(_all).label("is_latest"))
    .outerjoin(memories, memories.c.record_id == _all.c.id)
    .outerjoin(peers, peers.c.id == _all.c.owner_id)
    .where(among(_all.c.id, "ids"))
)
_IS_LATER_SECTION = (records.c.type == RecordType.DOCUMENT) & (records.c.first_id != records.c.id)


@dataclass(frozen=True, slots=True)
class Messages:
    """All those of a session or of a peer, which the same commit deletes. With neither, none."""

    session_id: int | None = None
    peer_id: int | None = None

    def of(self, table: FromClause, workspace_id: int) -> ColumnElement[bool]:
        is_message = table.c.type == RecordType.MESSAGE.value
        if self.session_id:
            return is_message & (table.c.session_id == self.session_id)
        if self.peer_id:
            return (
                is_message
                & (table.c.owner_id == self.peer_id)
                & changes.ids_in(workspace_id, table.c.id)
            )
        return false()

    def count(self, db: Connection, workspace_id: int) -> int:
        counted = select(func.count()).select_from(records).where(self.of(records, workspace_id))
        return db.execute(counted).scalar_one()

    def made_from(self, db: Connection, workspace_id: int) -> set[int]:
        """The other records that were made from them."""
        source = records.alias("source")
        made = (
            select(records.c.id)
            .join_from(sources, records)
            .join(source, source.c.id == sources.c.source_id)
            .where(changes.ids_in(workspace_id, sources.c.record_id))
            .where(self.of(source, workspace_id), ~self.of(records, workspace_id))
        )
        return set(db.scalars(made))


def followers(db: Connection, record_ids: Iterable[int]) -> set[int]:
    """These records, and all that is erased and narrowed with them."""
    found, new = set[int](), set(record_ids)
    while new and (new := rows.with_other_versions(db, new) - found):
        found |= new
        duplicates = (link.record_id for link in link_store.arriving(db, new, LinkKind.MERGED))
        new = rows.made_from(db, new).union(duplicates)
    return found


def erase(db: Connection, caller: Caller, report: Report, record_ids: Collection[int]) -> set[int]:
    """Returns all that went. Its events and audit entries are in this commit: only the later
    sections of a long document are left to steps."""
    if doomed := followers(db, record_ids):
        later = db.scalars(
            select(records.c.id).where(among(records.c.id, doomed), _IS_LATER_SECTION)
        )
        _erase(db, caller, report, doomed, doomed.difference(later), Messages())
    return doomed


def erase_in_steps(
    db: Connection,
    caller: Caller,
    report: Report,
    record_ids: Collection[int],
    messages: Messages,
    first: Collection[int] = (),
) -> None:
    """Erases both the records and the messages. Those in `first` are removed in this commit."""
    doomed = followers(db, {*record_ids, *messages.made_from(db, caller.workspace_id)})
    _erase(db, caller, report, doomed, doomed.intersection(first), messages)


def _erase(
    db: Connection,
    caller: Caller,
    report: Report,
    doomed: set[int],
    first: set[int],
    messages: Messages,
) -> None:
    workspace_id, rest = caller.workspace_id, doomed - first
    heirs = _cut_links(db, workspace_id, doomed)
    sized = select(records.c.id, records.c.token_count).limit(_RECORDS_LOGGED + 1)
    sizes: dict[int, int] = {}
    for chosen in (among(records.c.id, rest), messages.of(records, workspace_id)):
        sizes |= dict(db.execute(sized.where(chosen)).all())
    in_steps = len(sizes) > _RECORDS_AT_ONCE or sum(sizes.values()) > _TOKENS_AT_ONCE
    removed = sorted(first if in_steps else first.union(sizes))
    for ids in batches(removed):
        _remove(db, workspace_id, ids, (caller, report))
    changes.log(db, workspace_id, removed)
    if in_steps:
        _hide(db, caller, rest, messages)
        if len(sizes) > _RECORDS_LOGGED:
            changes.log_everything(db, workspace_id)
        else:
            changes.log(db, workspace_id, sorted(sizes))
    reindexing.reindex(db, workspace_id, heirs)
    if removed:
        scrub.request(db, workspace_id, len(removed))


def _cut_links(db: Connection, workspace_id: int, doomed: set[int]) -> set[int]:
    """Those that lead to them from memories that stay. Returns the memories that inherited."""
    arriving = [link for link in link_store.arriving(db, doomed) if link.record_id not in doomed]
    cut = [
        *_suspended(db, workspace_id, arriving),
        *(link for link in arriving if not link.binding),
    ]
    link_store.remove(db, cut)
    changes.log(db, workspace_id, sorted({link.record_id for link in arriving}))
    return {link.record_id for link in arriving if link.kind is LinkKind.INHERITS}


def _suspended(db: Connection, workspace_id: int, links: Iterable[Link]) -> list[Link]:
    """The binding corrections that quarantined peers made of others' memories. Once a correction
    is erased nobody can tell who wrote it, so its link would count again."""
    binding = [link for link in links if link.binding]
    if not binding or not (quarantined := quarantined_in(db, workspace_id)):
        return []
    ends = rows.load(db, {id_ for link in binding for id_ in (link.record_id, link.target_id)})
    return [
        link
        for link in binding
        if ends[link.target_id].author_id in quarantined - {ends[link.record_id].rule.grant.owner}
    ]


def _hide(db: Connection, caller: Caller, record_ids: set[int], messages: Messages) -> None:
    workspace_id = caller.workspace_id
    said = messages.of(records, workspace_id)
    listed = db.execute(
        select(records.c.id, records.c.type).where(among(records.c.id, record_ids), ~said)
    ).all()
    ids = [id_ for id_, _ in listed]
    outbox.withdraw(db, ids)
    if messages != Messages():
        outbox.withdraw_upstream(db, workspace_id, messages.session_id, said)
    row = steps.asked_by(caller) | {
        "session_id": messages.session_id,
        "peer_id": messages.peer_id,
        "peer": db.scalar(select(peers.c.name).filter_by(id=messages.peer_id)),
        "records": len(ids) + messages.count(db, workspace_id),
        "has_memories": any(type_ == RecordType.MEMORY for _, type_ in listed),
    }
    job_id = db.execute(insert(erasures).returning(erasures.c.id), row).scalar_one()
    each = select(_all.c.id, literal(job_id, Id)).where(among(_all.c.id, ids))
    db.execute(insert(erased_records).from_select(["record_id", "erasure_id"], each))
    signals.send(db, [signals.BULK_WORK])


def _remove(
    db: Connection,
    workspace_id: int,
    ids: Sequence[int],
    by: tuple[Caller, Report] | None,
    erased_peer: tuple[int | None, str | None] = (None, None),
) -> None:
    """Without `by`, the workspace is gone and there is nobody to tell."""
    found = db.execute(_DOOMED, {"ids": ids}).all()
    if by:
        (caller, report), names = by, dict([erased_peer])
        outbox.withdraw(db, ids)
        report(Erasing(ids))
        known = [
            Subject(r.public_id, r.name or names.get(r.owner_id)) for r in found if r.is_latest
        ]
        audit.note(db, caller, Action.DELETED, known)
    fulltext.remove(db, workspace_id, [(row.id, row.terms) for row in found])
    db.execute(delete(records).where(among(records.c.id, ids)))


def pending(db: Connection, workspace_id: int) -> int:
    """The records of the erasures that are unfinished."""
    total = select(func.sum(erasures.c.records)).where(erasures.c.workspace_id == workspace_id)
    return int(db.scalar(total) or 0)


def has_memories_left(db: Connection, workspace_id: int) -> bool:
    """If so, some who relied on them may not have been told yet."""
    jobs = select(erasures.c.id).filter_by(workspace_id=workspace_id, has_memories=True)
    return db.scalar(jobs.limit(1)) is not None


def next_step(db: Connection, workspace_id: int) -> Step | None:
    jobs = select(erasures).filter_by(workspace_id=workspace_id)
    job = db.execute(jobs.order_by(erasures.c.has_memories.desc(), erasures.c.id).limit(1)).first()
    if job is None:
        return None
    sized, are_messages = _next_records(db, job)

    def step(turn: Turn) -> None:
        db, this = turn.db, erasures.c.id == job.id
        caller = steps.caller_of(db, job)
        by = (caller, turn.report_for(caller)) if caller else None
        for ids in steps.by_size(sized, _RECORDS_A_BATCH, _TOKENS_A_BATCH):
            # So that their links are found while the withdrawals are worked out.
            db.execute(delete(erased_records).where(among(erased_records.c.record_id, ids)))
            _remove(db, workspace_id, ids, by, (job.peer_id, job.peer))
            if are_messages:
                db.execute(update(erasures).where(this).values(done=ids[-1]))
            if not turn.has_time():
                return
        if sized:
            return
        if job.has_memories:
            db.execute(update(erasures).where(this).values(has_memories=False))
        elif db.execute(delete(erasures).where(this)).rowcount:
            scrub.request(db, workspace_id, job.records)

    return step


def _next_records(db: Connection, job: Job) -> tuple[Sequence[Job], bool]:
    """Ids with token counts, and whether they are of its session or peer rather than listed."""
    sized = select(_all.c.id, _all.c.token_count).limit(_RECORDS_A_BATCH * _BATCHES_PREPARED)
    listed = sized.join(erased_records, erased_records.c.record_id == _all.c.id)
    listed = listed.where(erased_records.c.erasure_id == job.id).order_by(
        erased_records.c.record_id
    )
    if job.has_memories:
        return db.execute(listed.where(_all.c.type == RecordType.MEMORY.value)).all(), False
    if found := db.execute(listed).all():
        return found, False
    if job.peer_id:  # one lower bound, so that it is where the scan starts
        chosen = changes.ids_in(job.workspace_id, _all.c.id, job.done) & (
            _all.c.owner_id == job.peer_id
        )
    else:
        chosen = (_all.c.session_id == (job.session_id or 0)) & (_all.c.id > job.done)
    said = sized.where(chosen, _all.c.type == RecordType.MESSAGE.value)
    return db.execute(said.order_by(_all.c.id)).all(), True
