"""Erases a person: its peer, and all that the store holds by or for it.

Its id is never given out again, so a peer made later under its name inherits nothing.
"""

from dataclasses import dataclass

from sqlalchemy import Connection, Table, delete, func, select, update

from sinan.access import audit, keys
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.errors import Invalid, NotFound
from sinan.records import aliases, erasing, inheriting, mentions, outbox, sharing, versions
from sinan.records.indexing import reindex_mentions
from sinan.records.peers import peer_id_of
from sinan.store import changes, scrub, signals
from sinan.store import tables as t
from sinan.store.columns import among


@dataclass(frozen=True, slots=True)
class Request:
    peer: str
    mentions: bool = False
    transfer_to: str | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    """A memory counts once, however many versions it has."""

    names: list[str]
    messages: int
    memories: int
    records_of_others: int
    transferred: int
    keys: int
    sessions: int
    groups: int
    aliases: int
    subscriptions: int
    cards_and_conclusions: int
    honcho_sessions: int


@dataclass(frozen=True, slots=True)
class _Plan:
    peer_id: int
    heir_id: int | None
    doomed: set[int]
    heirlooms: list[inheriting.Heirloom]
    key_ids: list[str]
    entities: list[str]
    tally: Tally


def preview(db: Connection, caller: Caller, request: Request) -> Tally:
    return _plan(db, caller, request).tally


def erase_person(db: Connection, caller: Caller, request: Request) -> Tally:
    plan, workspace_id = _plan(db, caller, request), caller.workspace_id
    for key_id in plan.key_ids:
        keys.revoke(db, workspace_id, key_id)
        audit.note(db, caller, Action.KEY_REVOKED, [Subject(peer=request.peer)], key=key_id)
    for key in keys.keys_of(db, workspace_id):
        if request.peer in key.rights.speaks_for:
            rest = [name for name in key.rights.speaks_for if name != request.peer]
            db.execute(update(t.keys).filter_by(id=key.id).values(speaks_for=rest))

    inheriting.detach_unshared(db, plan.heirlooms)
    erasing.erase(db, caller, sorted(plan.doomed))
    if plan.heir_id is not None:
        inheriting.hand_over(db, workspace_id, plan.peer_id, plan.heir_id)
        handed = [Subject(each.public_id, request.transfer_to) for each in plan.heirlooms]
        audit.note(db, caller, Action.TRANSFERRED, handed)
    sharing.strike(db, caller, peers={plan.peer_id})
    outbox.withdraw_seats(db, plan.peer_id)

    for entity in plan.entities:
        aliases.remove_aliases(db, caller, entity)
    db.execute(delete(t.peers).filter_by(id=plan.peer_id))
    reindex_mentions(db, workspace_id, [request.peer])
    scrub.request(db, workspace_id, records=0)
    signals.send(db, [signals.peer(plan.peer_id)])
    asked = {"mentions": request.mentions, "transfer_to": request.transfer_to}
    audit.note(db, caller, Action.PEER_ERASED, [Subject(peer=request.peer)], **asked)
    return plan.tally


def _plan(db: Connection, caller: Caller, request: Request) -> _Plan:
    caller.require_manager("erase a person")
    workspace_id, name = caller.workspace_id, request.peer
    peer_id = db.scalar(select(t.peers.c.id).filter_by(workspace_id=workspace_id, name=name))
    if peer_id is None:
        raise NotFound(f"Peer {name} not found in workspace {caller.workspace}.")
    heir_id = _heir(db, workspace_id, request)
    entities = aliases.spelt_as(db, workspace_id, name)
    names = list(dict.fromkeys([name, *(each for own in entities.values() for each in own)]))

    owned = select(t.records.c.id).where(changes.ids_in(workspace_id)).filter_by(owner_id=peer_id)
    offered = inheriting.shared_by(db, workspace_id, peer_id) if heir_id else []
    unshared = [id_ for each in offered for id_ in each.unshared]
    whole = set(db.scalars(owned)).difference(unshared, *(each.shared for each in offered))
    whole |= versions.made_from(db, unshared)
    if request.mentions:
        whole |= mentions.naming(db, workspace_id, names).difference(unshared)
    doomed = erasing.reach(db, whole).union(unshared)
    heirlooms = [each for each in offered if each.shared[0] not in doomed]

    # A key that answers as it goes too: without that requirement it would read more.
    key_ids = [
        key.id
        for key in keys.keys_of(db, workspace_id)
        if name in (key.rights.peer, key.rights.require_audience)
    ]
    lost = _counted(db, doomed, peer_id)
    concerning = (t.written.c.observer_id == peer_id) | (t.written.c.observed_id == peer_id)
    tally = Tally(
        names=names,
        messages=lost.get(("message", True), 0),
        memories=lost.get(("memory", True), 0),
        records_of_others=sum(count for (_, own), count in lost.items() if not own),
        transferred=len(heirlooms),
        keys=len(key_ids),
        sessions=_rows(db, t.members, peer_id=peer_id, present=True),
        groups=_rows(db, t.group_members, peer_id=peer_id),
        aliases=len(names) - 1,
        subscriptions=_rows(db, t.subscriptions, peer_id=peer_id),
        cards_and_conclusions=db.execute(
            select(func.count()).where(concerning, t.written.c.content.is_not(None))
        ).scalar_one(),
        honcho_sessions=_rows(db, t.upstream_members, peer_id=peer_id),
    )
    return _Plan(peer_id, heir_id, doomed, heirlooms, key_ids, list(entities), tally)


def _heir(db: Connection, workspace_id: int, request: Request) -> int | None:
    if request.transfer_to is None:
        return None
    if request.transfer_to == request.peer:
        raise Invalid("transfer_to names the peer that is being erased.")
    if heir_id := peer_id_of(db, workspace_id, request.transfer_to):
        return heir_id
    raise Invalid(f"transfer_to names a peer that does not exist: {request.transfer_to}.")


def _counted(db: Connection, ids: set[int], peer_id: int) -> dict[tuple[str, bool], int]:
    """By type, and by whether they are the peer's own."""
    chosen = (
        select(t.records.c.type, (t.records.c.owner_id == peer_id).label("own"))
        .outerjoin(t.memories)
        .where(among(t.records.c.id, ids), versions.BEARS_ITS_ID)
        .subquery()
    )
    rows = db.execute(select(*chosen.c, func.count()).group_by(*chosen.c))
    return {(row.type, bool(row.own)): row[-1] for row in rows}


def _rows(db: Connection, table: Table, **values: object) -> int:
    return db.execute(select(func.count()).select_from(table).filter_by(**values)).scalar_one()
