"""Which upstream session a message goes to, and under whose name.

Honcho never forgets a member, and posting joins the author. So a message goes only to an upstream
session whose every member, past or present, may read it now; and an author who is not such a
member is replaced by a stand-in, a name that no client can ask as.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, insert, or_, select, update

from sinan.access.rules import Visibility
from sinan.store.columns import among, now, random_id
from sinan.store.tables import (
    members,
    outbox,
    peers,
    records,
    rules,
    sessions,
    upstream_members,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)
from sinan.upstream.honcho import MAX_NAME

_SUFFIX = 12


@dataclass(frozen=True, slots=True)
class Place:
    """An upstream session, with its names in Honcho."""

    id: int
    workspace_id: int
    workspace: str
    session: str


@dataclass(frozen=True, slots=True)
class Member:
    id: int
    name: str
    guest: bool


_PLACES = (
    select(
        upstream_sessions.c.id,
        upstream_sessions.c.workspace_id,
        upstream_workspaces.c.name,
        upstream_sessions.c.name,
    )
    .join(upstream_workspaces, upstream_workspaces.c.id == upstream_sessions.c.workspace_id)
    .order_by(upstream_sessions.c.id)
)


def places(db: Connection, *where: ColumnElement[bool]) -> list[Place]:
    return [Place(*row) for row in db.execute(_PLACES.where(*where))]


def holds_message(visibility: Visibility) -> ColumnElement[bool]:
    """Whether an upstream session has, or may have, a message of that visibility."""
    return exists().where(
        rules.c.workspace_id == upstream_sessions.c.workspace_id,
        rules.c.session_id == upstream_sessions.c.session_id,
        rules.c.definition.contains(f'"{visibility}"'),  # the only string in a rule
        exists()
        .where(
            outbox.c.upstream_session_id == upstream_sessions.c.id,
            records.c.id == outbox.c.record_id,
            records.c.rule == rules.c.number,
        )
        .correlate(upstream_sessions, rules),
    )


def present_members(db: Connection, session_id: int) -> list[Member]:
    """A peer whose access has ended counts as having left."""
    rows = db.execute(
        select(peers.c.id, peers.c.name, peers.c.guest)
        .join_from(members, peers)
        .where(
            members.c.session_id == session_id,
            members.c.present,
            or_(peers.c.expires_at.is_(None), peers.c.expires_at > now()),
        )
    )
    return [Member(*row) for row in rows]


def place_for(db: Connection, session_id: int, readers: Collection[Member]) -> Place:
    """The open upstream session that holds nobody but these readers, or else a fresh one.

    Two may be open, so that guests are kept apart without a fresh one at every other message.
    """
    for_guests = any(reader.guest for reader in readers)
    is_open = (
        upstream_sessions.c.session_id == session_id,
        upstream_sessions.c.for_guests == for_guests,
        ~upstream_sessions.c.sealed,
    )
    # A guest is served what it may wholly read from before it joined, so that takes no more.
    kept_out = not for_guests and any(member.guest for member in present_members(db, session_id))
    unmixed = [~holds_message(Visibility.SESSION)] if kept_out else []
    for place in places(db, *is_open, *unmixed):
        ever = db.scalars(
            select(upstream_members.c.peer_id).where(
                upstream_members.c.upstream_session_id == place.id, ~upstream_members.c.stand_in
            )
        )
        if set(ever) <= {reader.id for reader in readers}:
            return place
    db.execute(update(upstream_sessions).where(*is_open).values(sealed=True))
    session = db.execute(select(sessions).where(sessions.c.id == session_id)).one()
    _ensure_workspace(db, session.workspace_id)
    db.execute(
        insert(upstream_sessions).values(
            workspace_id=session.workspace_id,
            session_id=session_id,
            name=_fresh_name(session.name),
            for_guests=for_guests,
        )
    )
    return places(db, *is_open)[0]


def seat(
    db: Connection, place: Place, readers: Collection[Member], authors: Mapping[int, str]
) -> dict[int, str]:
    """Notes the readers and authors as members, and returns each one's upstream name by id."""
    own = {reader.id: reader.name for reader in readers}
    names = {id_: own.get(id_) or _stand_in(db, place, id_, name) for id_, name in authors.items()}
    names |= own
    seated = set(
        db.scalars(
            select(upstream_members.c.name).where(
                upstream_members.c.upstream_session_id == place.id
            )
        )
    )
    if arrivals := {name: id_ for id_, name in names.items() if name not in seated}:
        db.execute(
            insert(upstream_members).values(upstream_session_id=place.id),
            [
                {"name": name, "peer_id": id_, "stand_in": id_ not in own}
                for name, id_ in arrivals.items()
            ],
        )
        introduce(db, place.workspace_id, arrivals)
    return names


def introduce(db: Connection, workspace_id: int, ids: Mapping[str, int]) -> None:
    """Notes that Honcho is to have the workspace, and peers of these names."""
    _ensure_workspace(db, workspace_id)
    known = db.scalars(
        select(upstream_peers.c.name).where(
            upstream_peers.c.upstream_workspace_id == workspace_id,
            among(upstream_peers.c.name, list(ids)),
        )
    )
    if new := ids.keys() - set(known):
        db.execute(
            insert(upstream_peers).values(upstream_workspace_id=workspace_id),
            [{"name": name, "peer_id": ids[name]} for name in new],
        )


def _ensure_workspace(db: Connection, id_: int) -> None:
    if db.scalar(select(upstream_workspaces.c.id).where(upstream_workspaces.c.id == id_)) is None:
        name = db.execute(select(workspaces.c.name).where(workspaces.c.id == id_)).scalar_one()
        db.execute(insert(upstream_workspaces).values(id=id_, name=_fresh_name(name)))


def _fresh_name(name: str) -> str:
    return _with_suffix(name, random_id()[:_SUFFIX])


def _stand_in(db: Connection, place: Place, peer_id: int, name: str) -> str:
    # Random, and never shown to clients, so that no peer can be given this name.
    earlier = select(upstream_peers.c.name).where(
        upstream_peers.c.upstream_workspace_id == place.workspace_id,
        upstream_peers.c.peer_id == peer_id,
        upstream_peers.c.name != name,
    )
    return db.scalar(earlier) or _fresh_name(name)


def _with_suffix(name: str, suffix: str) -> str:
    return f"{name[: MAX_NAME - len(suffix) - 1]}-{suffix}"
