"""Ends an import: in one commit the copy gets its name, and the forwarder its map of Honcho."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, Text, cast, exists, false, func, insert, literal, select, update

from sinan.access.callers import Caller, workspace_id_of
from sinan.access.viewers import is_closed
from sinan.errors import Conflict
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store import changes
from sinan.store.columns import among, now
from sinan.store.tables import (
    members,
    outbox,
    peers,
    sessions,
    upstream_members,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)


@dataclass(frozen=True, slots=True)
class Survey:
    """What a finished copy holds."""

    peers: int
    sessions: int
    messages: int
    #: How many private messages each session has, for those with any. Honcho has read them.
    private: dict[str, int]
    #: The sessions with messages that a departed member can still reach in Honcho.
    departed: list[str]
    #: The sessions whose metadata says `closed`, which has a meaning in Sinan.
    closed: list[str]


_HAS_DEPARTED = exists().where(members.c.session_id == sessions.c.id, ~members.c.present)


def adopted_as(db: Connection, source: str) -> str | None:
    """The workspace, if any, that is forwarded to the one of this name in Honcho."""
    name: str | None = db.scalar(
        select(workspaces.c.name)
        .join(upstream_workspaces, upstream_workspaces.c.id == workspaces.c.id)
        .where(upstream_workspaces.c.name == source)
    )
    return name


def require_free(db: Connection, source: str, name: str) -> None:
    if db.scalar(select(upstream_workspaces.c.id).where(upstream_workspaces.c.name == source)):
        raise Conflict(f"Workspace {source} was deleted here, and is being deleted in Honcho.")
    if workspace_id_of(db, name) is not None:
        raise Conflict(
            f"Sinan already has a workspace {name}, and an import never merges into one. "
            "Delete it, or choose another name with --as."
        )


def survey(db: Connection, caller: Caller) -> Survey:
    id_ = caller.workspace_id
    own = sessions.c.workspace_id == id_
    store = UnfilteredRecords(db, id_)
    said, private = store.messages_by_session(), store.messages_by_session(unqueued=True)
    every = select(*sessions.c["id", "name", "metadata"], _HAS_DEPARTED.label("has_departed"))
    found = db.execute(every.where(own).order_by(sessions.c.name)).all()
    listed = select(func.count()).where(peers.c.workspace_id == id_, peers.c.listed)
    return Survey(
        peers=db.execute(listed).scalar_one(),
        sessions=len(found),
        messages=sum(said.values()),
        private={row.name: private[row.id] for row in found if row.id in private},
        departed=[row.name for row in found if row.id in said and row.has_departed],
        closed=[row.name for row in found if is_closed(row.metadata)],
    )


def hand_over(db: Connection, caller: Caller, name: str, purged: Collection[str]) -> None:
    """Honcho is noted as told of everything, so the forwarder has nothing to do but the purges."""
    id_, source = caller.workspace_id, caller.workspace
    require_free(db, source, name)
    this = workspaces.c.id == id_
    db.execute(update(workspaces).where(this).values(name=name))
    db.execute(
        insert(upstream_workspaces).from_select(
            ["id", "name", "told"],
            select(workspaces.c.id, literal(source), cast(workspaces.c.configuration, Text)).where(
                this
            ),
        )
    )
    db.execute(
        insert(upstream_peers).from_select(
            ["upstream_workspace_id", "name", "peer_id", "told"],
            select(
                peers.c.workspace_id, peers.c.name, peers.c.id, cast(peers.c.configuration, Text)
            ).where(peers.c.workspace_id == id_, peers.c.listed),
        )
    )
    db.execute(
        insert(upstream_sessions).from_select(
            ["workspace_id", "session_id", "name", "for_guests", "sealed", "told"],
            select(
                sessions.c.workspace_id,
                sessions.c.id,
                sessions.c.name,
                false(),
                _HAS_DEPARTED,
                cast(sessions.c.configuration, Text),
            ).where(sessions.c.workspace_id == id_),
        )
    )
    adopted = upstream_sessions.c.workspace_id == id_
    db.execute(
        insert(upstream_members).from_select(
            ["upstream_session_id", "name", "peer_id", "stand_in", "told"],
            select(
                upstream_sessions.c.id,
                peers.c.name,
                peers.c.id,
                false(),
                cast(members.c.configuration, Text),
            )
            .join_from(members, peers)
            .join(upstream_sessions, upstream_sessions.c.session_id == members.c.session_id)
            .where(adopted),
        )
    )
    place = select(upstream_sessions.c.id).where(
        upstream_sessions.c.session_id == outbox.c.session_id
    )
    db.execute(
        update(outbox)
        .where(changes.ids_in(id_, outbox.c.record_id))
        .values(upstream_session_id=place.scalar_subquery())
    )
    db.execute(
        update(upstream_sessions)
        .where(adopted, among(upstream_sessions.c.name, purged))
        .values(withdrawn_at=now())
    )
