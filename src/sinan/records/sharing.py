"""Changes who may read a record, and says who does and why."""

from dataclasses import asdict, replace

from sqlalchemy import Connection, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.policy import Reason, Viewer, decide
from sinan.access.rules import Rule, Sharing
from sinan.access.viewers import load_reader, load_readers
from sinan.errors import Invalid
from sinan.records import outbox, reading, rulebook
from sinan.records.metadata import showing
from sinan.records.record import Record
from sinan.store import changes
from sinan.store.columns import batches
from sinan.store.tables import peers, records, sources


def change_access(db: Connection, caller: Caller, public_id: str, sharing: Sharing) -> Sharing:
    record = reading.get_to_manage(db, caller, public_id, "change its access")
    return rulebook.sharing_of(db, share(db, caller, record, sharing).rule.grant)


def share(db: Connection, caller: Caller, record: Record, sharing: Sharing) -> Record:
    """Replaces the rule of a record that the caller may manage. Its clones follow."""
    old = record.rule.grant
    grant = rulebook.grant_for(db, caller.workspace_id, old.owner, old.session, sharing)
    changed = replace(record, metadata=showing(record.metadata, sharing))
    db.execute(update(records).where(records.c.id == record.id), {"metadata": changed.metadata})
    if grant == old:
        return changed

    clones = list(db.scalars(select(sources.c.record_id).where(sources.c.source_id == record.id)))
    changed = _store_rule(db, caller.workspace_id, replace(changed, rule=Rule(grant)))
    for clone in reading.load_unchecked(db, clones).values():
        _store_rule(db, caller.workspace_id, clone)
    changes.log(db, caller.workspace_id, [record.id, *clones])

    if not outbox.may_forward(record):
        outbox.add(db, [changed])
    elif not outbox.may_forward(changed):
        outbox.withdraw(db, [record.id])
    audit.note(
        db,
        caller,
        Action.ACCESS_CHANGED,
        [Subject(record.public_id, record.owner)],
        before=asdict(rulebook.sharing_of(db, old)),
        after=asdict(rulebook.sharing_of(db, grant)),
    )
    return changed


def explain(db: Connection, caller: Caller, public_id: str, peer: str | None) -> Reason:
    record = reading.get_to_manage(db, caller, public_id, "ask who reads it")
    peer = peer or caller.peer
    if peer is None:
        raise Invalid("Say whose access to explain, with the query parameter `peer`.")
    peer_id = db.scalar(
        select(peers.c.id).where(peers.c.workspace_id == caller.workspace_id, peers.c.name == peer)
    )
    return decide(Viewer(load_reader(db, peer_id)), record.rule)


def readers(db: Connection, caller: Caller, public_id: str) -> dict[str, Reason]:
    """Every peer that may read the record, by name."""
    rule = reading.get_to_manage(db, caller, public_id, "list its readers").rule
    everyone = db.execute(
        select(peers.c.id, peers.c.name, peers.c.listed)
        .where(peers.c.workspace_id == caller.workspace_id)
        .order_by(peers.c.name)
    )
    candidates = [peer for peer in everyone if peer.listed or peer.id in rule.grant.peers]
    found = {}
    for batch in batches(candidates):
        loaded = load_readers(db, [peer.id for peer in batch])
        for peer in batch:
            if (reason := decide(Viewer(loaded[peer.id]), rule)).allows:
                found[peer.name] = reason
    return found


def _store_rule(db: Connection, workspace_id: int, record: Record) -> Record:
    """Stores the record's own grant, limited by the grants that its sources have now."""
    ids = db.scalars(select(sources.c.source_id).where(sources.c.record_id == record.id)).all()
    limits = (Rule(source.rule.grant) for source in reading.load_unchecked(db, ids).values())
    rule = Rule(record.rule.grant).within(*limits)
    number = rulebook.number_of(db, workspace_id, rule)
    db.execute(update(records).where(records.c.id == record.id), {"rule": number})
    return replace(record, rule=rule)
