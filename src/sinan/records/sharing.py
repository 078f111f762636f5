"""Changes who may read a record, and says who does and why."""

from collections.abc import Iterator, Set
from dataclasses import asdict, replace
from itertools import chain

from sqlalchemy import Connection, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.policy import Reason, Viewer, decide
from sinan.access.rules import Rule, Sharing, Visibility
from sinan.access.viewers import load_reader, load_readers
from sinan.errors import Invalid
from sinan.records import outbox, reading, rulebook, versions
from sinan.records.metadata import showing
from sinan.records.notices import announcing, reliance
from sinan.records.record import Record, RecordType
from sinan.store import changes
from sinan.store.columns import among, batches
from sinan.store.tables import memories, peers, records, sources


def change_access(db: Connection, caller: Caller, public_id: str, sharing: Sharing) -> Sharing:
    record = reading.get_to_manage(db, caller, public_id, "change its access")
    changed = share(db, caller, record, sharing)
    if record.type is RecordType.MEMORY:
        _unfold_uncovered(db, record)
    return rulebook.sharing_of(db, changed.rule.grant)


def share(db: Connection, caller: Caller, record: Record, sharing: Sharing) -> Record:
    """Replaces the rule of a record that the caller may manage.

    What was made from it follows. A memory's earlier versions narrow with it, and never widen.
    A record that holds has the limits of its sources, and one that has ended keeps all it ever had.
    """
    old, changed = record.rule.grant, record
    if record.type is RecordType.MESSAGE:
        grant = rulebook.grant_for(db, caller.workspace_id, old.owner, old.session, sharing)
        changed = replace(record, metadata=showing(record.metadata, sharing))
        db.execute(update(records).where(records.c.id == record.id), {"metadata": changed.metadata})
    else:
        session_id = old.session or record.session_id
        grant = rulebook.memory_grant(db, caller.workspace_id, old.owner, session_id, sharing)
    if grant == old:
        return changed

    earlier = sorted(versions.with_other_versions(db, [record.id]) - {record.id})
    derived = sorted(versions.made_from(db, [record.id, *earlier]))
    affected = select(records.c.id).where(among(records.c.id, [record.id, *derived]))
    ended = set(db.scalars(affected.where(records.c.ended_at.is_not(None))))
    kept = map(Rule, record.rule.limits if record.id in ended else ())
    changed = _store_rule(db, changed, _within_sources(db, record.id, Rule(grant).within(*kept)))
    for version in _each(db, earlier):
        _store_rule(db, version, version.rule.within(Rule(grant)))
    for other in _each(db, derived):
        own = other.rule if other.id in ended else Rule(other.rule.grant)
        _store_rule(db, other, _within_sources(db, other.id, own))
    changes.log(db, caller.workspace_id, [record.id, *earlier, *derived])
    if record.type is RecordType.MEMORY:
        reliance.after_narrowing(db, [record.id, *derived])
    if record.id not in ended:
        announcing.announce_widened(db, changed, before=record.rule)

    if not outbox.may_forward(record):
        outbox.add(db, [changed])
    elif not outbox.may_forward(changed):
        outbox.withdraw(db, [record.id])
    elif (old.visibility, grant.visibility) == (Visibility.WORKSPACE, Visibility.SESSION):
        outbox.open_to_guests(db, record.id)
    audit.note(
        db,
        caller,
        Action.ACCESS_CHANGED,
        [Subject(record.public_id, record.owner)],
        before=asdict(rulebook.sharing_of(db, old)),
        after=asdict(rulebook.sharing_of(db, grant)),
    )
    return changed


def strike(
    db: Connection, caller: Caller, *, peers: Set[int] = frozenset(), groups: Set[int] = frozenset()
) -> None:
    """Takes readers out of every rule, so that none seems to name a later one of the same name."""
    naming = rulebook.in_use(
        db,
        caller.workspace_id,
        lambda rule: bool(rule.grant.peers & peers or rule.grant.groups & groups),
    )
    latest = select(records.c.id).outerjoin(memories).where(versions.BEARS_ITS_ID)
    affected = latest.where(among(records.c.id, chain.from_iterable(naming.values())))
    for record_id in db.scalars(affected.order_by(records.c.id)).all():
        record = reading.load_unchecked(db, [record_id])[record_id]
        grant = record.rule.grant
        grant = replace(grant, peers=grant.peers - peers, groups=grant.groups - groups)
        share(db, caller, record, rulebook.sharing_of(db, grant))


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


def _unfold_uncovered(db: Connection, changed: Record) -> None:
    """An episode stays folded only while all its readers may read its summary.

    `strike` needs none of this, since it takes the same readers from both.
    """
    own = versions.with_other_versions(db, [changed.id])
    folded = versions.folded_under(db, own | versions.made_from(db, own))
    rules = reading.rules_of(db, {*folded, *folded.values()})
    uncovered = [id_ for id_, summary in folded.items() if not rules[summary].covers(rules[id_])]
    versions.unfold(db, changed.workspace_id, sorted(uncovered))


def _each(db: Connection, ids: list[int]) -> Iterator[Record]:
    """Oldest first, so that a source comes before what was made from it."""
    for batch in batches(ids):
        yield from map(reading.load_unchecked(db, batch).__getitem__, batch)


def _within_sources(db: Connection, record_id: int, rule: Rule) -> Rule:
    ids = db.scalars(select(sources.c.source_id).where(sources.c.record_id == record_id)).all()
    return rule.within(*(source.rule for source in reading.load_unchecked(db, ids).values()))


def _store_rule(db: Connection, record: Record, rule: Rule) -> Record:
    number = rulebook.number_of(db, record.workspace_id, rule)
    db.execute(update(records).where(records.c.id == record.id), {"rule": number})
    return replace(record, rule=rule)
