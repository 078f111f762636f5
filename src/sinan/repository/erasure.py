"""Erases records, with their other versions, their duplicates and what was made from them."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, select

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller, quarantined_in
from sinan.repository import link_store, outbox, reindexing, rows
from sinan.repository.effects import Erasing, Report
from sinan.repository.links import Link, LinkKind
from sinan.repository.tables import memories, records
from sinan.store import changes, fulltext, scrub
from sinan.store.columns import among, batches
from sinan.store.tables import peers

_DOOMED = (
    select(*records.c["id", "terms", "public_id"], peers.c.name, rows.IS_LATEST.label("is_latest"))
    .outerjoin(memories, memories.c.record_id == records.c.id)
    .join(peers, peers.c.id == records.c.owner_id)
    .where(among(records.c.id, "ids"))
)


def followers(db: Connection, record_ids: Iterable[int]) -> set[int]:
    """These records, and all that is erased and narrowed with them."""
    found, new = set[int](), set(record_ids)
    while new and (new := rows.with_other_versions(db, new) - found):
        found |= new
        duplicates = (link.record_id for link in link_store.arriving(db, new, LinkKind.MERGED))
        new = rows.made_from(db, new).union(duplicates)
    return found


def erase(db: Connection, caller: Caller, report: Report, record_ids: Collection[int]) -> set[int]:
    """Returns all that went. It is gone from every read once this commits, and `store.scrub` then
    clears the files."""
    doomed, heirs = followers(db, record_ids), set[int]()
    for ids in batches(sorted(doomed)):
        found = db.execute(_DOOMED, {"ids": ids}).all()
        outbox.withdraw(db, ids)
        report(Erasing(ids))
        arriving = link_store.arriving(db, ids)
        heirs.update(link.record_id for link in arriving if link.kind is LinkKind.INHERITS)
        suspended = _suspended(db, caller.workspace_id, arriving)
        link_store.remove(db, [*suspended, *(link for link in arriving if not link.binding)])
        fulltext.remove(db, caller.workspace_id, [(row.id, row.terms) for row in found])
        db.execute(delete(records).where(among(records.c.id, ids)))
        changes.log(db, caller.workspace_id, ids)
        known = [Subject(row.public_id, row.name) for row in found if row.is_latest]
        audit.note(db, caller, Action.DELETED, known)
    reindexing.reindex(db, caller.workspace_id, heirs - doomed)
    if doomed:
        scrub.request(db, caller.workspace_id, len(doomed))
    return doomed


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
