"""Groups of peers. A record shared with a group is read by whoever is in it now."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import (
    delete,
    insert,
    select,
)

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.write_policy import Change
from sinan.errors import (
    NotFound,
)
from sinan.repository import etags
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.columns import (
    now,
)
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import group_members, groups, peers


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    members: list[str]

    @property
    def etag(self) -> str:
        return etags.tag_of(self.name, self.members)


def set_group(
    writer: Writer, name: str, members: Sequence[str], if_match: str | None = None
) -> Group:
    writer.authorize(Change.SET_GROUP)
    group_id = _id_of(writer, name)
    etags.require_match(
        if_match, _group(writer, group_id, name).etag if group_id else None, f"Group {name}"
    )
    if group_id is None:
        row = {"workspace_id": writer.workspace_id, "name": name, "created_at": now()}
        group_id = writer.db.execute(insert(groups).returning(groups.c.id), row).scalar_one()
    before = set(_group(writer, group_id, name).members)
    ids = writer.ensure_peers(members)
    writer.db.execute(delete(group_members).where(group_members.c.group_id == group_id))
    if ids:
        rows = [{"group_id": group_id, "peer_id": peer_id} for peer_id in ids.values()]
        writer.db.execute(insert(group_members), rows)
    writer.access_changed(lost_by=writer.ensure_peers(before - ids.keys()).values())
    for action, names in (
        (Action.GROUP_MEMBER_ADDED, ids.keys() - before),
        (Action.GROUP_MEMBER_REMOVED, before - ids.keys()),
    ):
        audit.note(
            writer.db,
            writer.caller,
            action,
            [Subject(peer=peer) for peer in sorted(names)],
            group=name,
        )
    return Group(name, sorted(ids))


def get_group(reader: Reader, name: str) -> Group:
    reader.caller.require_manager("read a group")
    if group_id := _id_of(reader, name):
        return _group(reader, group_id, name)
    raise NotFound(f"Group {name} not found.")


def list_groups(reader: Reader, paging: Paging) -> Page[Group]:
    reader.caller.require_manager("list groups")
    query = select(groups.c.id, groups.c.name).where(groups.c.workspace_id == reader.workspace_id)
    return page_of(
        reader.db, query, [groups.c.name], paging, lambda row: _group(reader, row.id, row.name)
    )


def delete_group(writer: Writer, name: str, if_match: str | None = None) -> None:
    writer.authorize(Change.DELETE_GROUP)
    group_id = _id_of(writer, name)
    if group_id is None:
        raise NotFound(f"Group {name} not found.")
    etags.require_match(if_match, _group(writer, group_id, name).etag, f"Group {name}")
    writer.strike_group(group_id)
    writer.db.execute(delete(groups).where(groups.c.id == group_id))
    audit.note(writer.db, writer.caller, Action.GROUP_DELETED, [Subject()], group=name)


def _id_of(reader: Reader, name: str) -> int | None:
    this = select(groups.c.id).filter_by(workspace_id=reader.workspace_id, name=name)
    return reader.db.execute(this).scalar()


def _group(reader: Reader, group_id: int, name: str) -> Group:
    query = select(peers.c.name).join(group_members).where(group_members.c.group_id == group_id)
    return Group(name, list(reader.db.scalars(query.order_by(peers.c.name))))
