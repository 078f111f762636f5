"""Groups of peers. A record shared with a group is read by whoever is in it now."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.errors import NotFound
from sinan.records import sharing
from sinan.records.notices import reliance
from sinan.records.peers import ensure_peers
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import group_members, groups, peers


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    members: list[str]


def set_group(db: Connection, caller: Caller, name: str, members: Sequence[str]) -> Group:
    caller.require_manager("change a group")
    group_id = _id_of(db, caller, name)
    if group_id is None:
        row = {"workspace_id": caller.workspace_id, "name": name, "created_at": now()}
        group_id = db.execute(insert(groups).returning(groups.c.id), row).scalar_one()
    before = set(_members(db, group_id))
    ids = ensure_peers(db, caller.workspace_id, members)
    db.execute(delete(group_members).where(group_members.c.group_id == group_id))
    if ids:
        rows = [{"group_id": group_id, "peer_id": peer_id} for peer_id in ids.values()]
        db.execute(insert(group_members), rows)
    reliance.after_losing_access(
        db, ensure_peers(db, caller.workspace_id, before - ids.keys()).values()
    )
    for action, names in (
        (Action.GROUP_MEMBER_ADDED, ids.keys() - before),
        (Action.GROUP_MEMBER_REMOVED, before - ids.keys()),
    ):
        audit.note(db, caller, action, [Subject(peer=peer) for peer in sorted(names)], group=name)
    return Group(name, sorted(ids))


def list_groups(db: Connection, caller: Caller, paging: Paging) -> Page[Group]:
    caller.require_manager("list groups")
    query = select(groups.c.id, groups.c.name).where(groups.c.workspace_id == caller.workspace_id)
    return page_of(
        db, query, [groups.c.name], paging, lambda row: Group(row.name, _members(db, row.id))
    )


def delete_group(db: Connection, caller: Caller, name: str) -> None:
    caller.require_manager("delete a group")
    group_id = _id_of(db, caller, name)
    if group_id is None:
        raise NotFound(f"Group {name} not found.")
    sharing.strike(db, caller, groups={group_id})
    db.execute(delete(groups).where(groups.c.id == group_id))
    audit.note(db, caller, Action.GROUP_DELETED, [Subject()], group=name)


def _id_of(db: Connection, caller: Caller, name: str) -> int | None:
    this = (groups.c.workspace_id == caller.workspace_id, groups.c.name == name)
    return db.execute(select(groups.c.id).where(*this)).scalar()


def _members(db: Connection, group_id: int) -> list[str]:
    query = select(peers.c.name).join(group_members).where(group_members.c.group_id == group_id)
    return list(db.scalars(query.order_by(peers.c.name)))
