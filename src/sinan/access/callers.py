"""Who is calling, and what the read policy needs to know of it: memberships, groups, audiences.

A caller is worked out afresh inside the transaction that serves it.
"""

import json
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, func, select, true

from sinan.access.keys import Key, Rights, authenticate
from sinan.access.read_policy import Audience, Principal, Viewer
from sinan.access.rules import Grant, Visibility
from sinan.errors import Forbidden, NotFound
from sinan.store.columns import among, now
from sinan.store.prepared import Prepared
from sinan.store.tables import group_members, members, peers, sessions, workspaces


@dataclass(frozen=True, slots=True)
class Credentials:
    """What a request says about itself, not yet checked."""

    secret: str = field(repr=False)
    peer: str | None = None
    audiences: tuple[str, ...] = ()
    #: The session that a /v3 request is about: the audience, for a key that requires one.
    named_session: str | None = None


@dataclass(frozen=True, slots=True)
class Caller:
    key: Key
    workspace_id: int
    workspace: str
    #: The peer that it reads as: the key's own, or the one that a workspace key names.
    peer: str | None
    peer_id: int | None
    audiences: tuple[str, ...]
    named_session: str | None

    @property
    def has_workspace_key(self) -> bool:
        return self.key.rights.peer is None

    @property
    def is_manager(self) -> bool:
        """Whether it is a workspace key that acts as nobody, and speaks to nobody."""
        return self.peer is None and not self.audiences and not self.key.rights.require_audience

    def require_workspace_key(self, action: str) -> None:
        if not self.has_workspace_key:
            raise Forbidden(f"Only a workspace key may {action}.")

    def require_manager(self, action: str) -> None:
        """For what reaches past the policy: a workspace key that is acting as nobody."""
        self.require_workspace_key(action)
        if self.peer is not None:
            raise Forbidden(f"A peer may not {action}: leave out the Sinan-Peer header.")
        if self.key.rights.require_audience:
            raise Forbidden(f"A key that requires an audience may not {action}.")

    def require_peer(self, action: str) -> str:
        if self.peer is None:
            raise Forbidden(f"Only a peer may {action}: name one with the Sinan-Peer header.")
        return self.peer

    def require_audience(self) -> None:
        if self.key.rights.require_audience and not (self.audiences or self.named_session):
            raise Forbidden(
                "This key reads only for an audience: name the session where the answer will be "
                "said, in the request or with the Sinan-Audience header."
            )


_WORKSPACE = Prepared(select(workspaces.c.id).where(workspaces.c.name == bindparam("name")))
_PEER = Prepared(
    select(peers.c.id, peers.c.expires_at).where(
        peers.c.workspace_id == bindparam("workspace"), peers.c.name == bindparam("name")
    )
)


def workspace_id_of(db: Connection, name: str) -> int | None:
    id_: int | None = _WORKSPACE.scalar(db, {"name": name})
    return id_


def identify(db: Connection, credentials: Credentials, workspace: str) -> Caller:
    key = authenticate(db, credentials.secret)
    return caller_for(
        db, key, workspace, credentials.peer, credentials.audiences, credentials.named_session
    )


def caller_for(
    db: Connection,
    key: Key,
    workspace: str,
    named_peer: str | None,
    audiences: tuple[str, ...],
    named_session: str | None = None,
) -> Caller:
    if not key.is_admin and key.workspace != workspace:
        raise Forbidden(f"This key belongs to workspace {key.workspace}, not {workspace}.")
    workspace_id = key.workspace_id or workspace_id_of(db, workspace)
    if workspace_id is None:
        raise NotFound(f"Workspace {workspace} not found.")

    own = key.rights.peer
    if own is not None and named_peer not in (None, own):
        raise Forbidden(f"This key belongs to {own}, and may name no other peer in Sinan-Peer.")
    peer = own or named_peer
    peer_id = _unexpired(db, workspace_id, peer) if peer else None
    if (speaker := key.rights.require_audience) and speaker != peer:
        _unexpired(db, workspace_id, speaker)

    return Caller(
        key=key,
        workspace_id=workspace_id,
        workspace=workspace,
        peer=peer,
        peer_id=peer_id,
        audiences=audiences,
        named_session=named_session if key.rights.require_audience else None,
    )


def _unexpired(db: Connection, workspace_id: int, peer: str) -> int | None:
    """The peer's id, if it has one yet."""
    row = _PEER.first(db, {"workspace": workspace_id, "name": peer})
    if row is not None and row.expires_at is not None and row.expires_at <= now():
        raise Forbidden(f"The access of peer {peer} has ended.")
    return row.id if row else None


def usable_key(db: Connection, credentials: Credentials) -> Key:
    """The key, unless it or its peer's access has ended."""
    key = authenticate(db, credentials.secret)
    return identify(db, credentials, key.workspace).key if key.workspace else key


def _joined(ids: ColumnElement[int], *where: ColumnElement[bool]) -> ColumnElement[str]:
    # As one value, since a bot may belong to many thousands of sessions.
    return select(func.aggregate_strings(cast(ids, Text), ",")).where(*where).scalar_subquery()


_PEERS = Prepared(
    select(*peers.c["id", "memberships", "guest", "expires_at"]).where(among(peers.c.id, "ids"))
)
_MEMBERSHIPS = select(
    peers.c.id,
    _joined(members.c.session_id, members.c.peer_id == peers.c.id, members.c.present),
    _joined(group_members.c.group_id, group_members.c.peer_id == peers.c.id),
).where(among(peers.c.id, "ids"))
_SESSION = Prepared(
    select(sessions.c.id, sessions.c.metadata, sessions.c.cloned).where(
        sessions.c.workspace_id == bindparam("workspace"), sessions.c.name == bindparam("name")
    )
)
_MEMBERS = Prepared(
    select(peers.c.id, peers.c.guest)
    .join_from(members, peers)
    .where(members.c.session_id == bindparam("session"), members.c.present)
)


_QUARANTINED = Prepared(
    select(peers.c.id).where(
        peers.c.workspace_id == bindparam("workspace"), peers.c.quarantined == true()
    )
)
_A_GUEST = (
    select(peers.c.id)
    .where(peers.c.workspace_id == bindparam("workspace"), peers.c.guest == true())
    .limit(1)
)


def is_closed(session_metadata: dict[str, object]) -> bool:
    return session_metadata.get("closed") is True


_PRINCIPALS_BYTES = 32 * 2**20
_BYTES_A_PRINCIPAL, _BYTES_A_MEMBERSHIP = 1200, 100


def _size(entry: tuple[object, Principal]) -> int:
    memberships = len(entry[1].sessions) + len(entry[1].groups)
    return min(_BYTES_A_PRINCIPAL + _BYTES_A_MEMBERSHIP * memberships, _PRINCIPALS_BYTES)


#: By peer, with the state of its row that it was loaded for.
_principals: LRUCache[int, tuple[object, Principal]] = LRUCache(_PRINCIPALS_BYTES, _size)
_principals_lock = threading.Lock()


def load_principals(db: Connection, peer_ids: Iterable[int]) -> dict[int, Principal]:
    moment = now()
    states = {
        id_: (revision, guest, bool(end and end <= moment))
        for id_, revision, guest, end in _PEERS.all(db, {"ids": peer_ids})
    }
    with _principals_lock:
        kept = {id_: _principals.get(id_) for id_ in states}
    found = {id_: entry[1] for id_, entry in kept.items() if entry and entry[0] == states[id_]}
    if missing := states.keys() - found.keys():
        for id_, in_sessions, in_groups in db.execute(_MEMBERSHIPS, {"ids": missing}).all():
            found[id_] = Principal(id_, _ids(in_sessions), _ids(in_groups), *states[id_][1:])
            with _principals_lock:
                _principals[id_] = states[id_], found[id_]
    return {id_: found[id_] for id_ in states}


def load_principal(db: Connection, peer_id: int | None) -> Principal:
    return Principal(None) if peer_id is None else load_principals(db, [peer_id])[peer_id]


def quarantined_in(db: Connection, workspace_id: int) -> frozenset[int]:
    return frozenset(_QUARANTINED.scalars(db, {"workspace": workspace_id}))


def has_guests(db: Connection, workspace_id: int) -> bool:
    return db.scalar(_A_GUEST, {"workspace": workspace_id}) is not None


def present_in(db: Connection, session_id: int | None) -> frozenset[int]:
    return frozenset(peer.id for peer in _MEMBERS.all(db, {"session": session_id}))


def viewers_of(db: Connection, workspace_id: int, peer_ids: Collection[int]) -> dict[int, Viewer]:
    """Each of the peers as it reads with no audience."""
    if not peer_ids:
        return {}
    quarantined = quarantined_in(db, workspace_id)
    return {id_: Viewer(each, quarantined) for id_, each in load_principals(db, peer_ids).items()}


def common_viewer(db: Connection, workspace_id: int, grant: Grant) -> Viewer:
    """Reads only what every reader under the grant may, whoever joins its session or its groups."""
    known = load_principals(db, {grant.owner, *grant.peers})
    readers = {id_: replace(each, expired=False) for id_, each in known.items()}
    newcomer = Principal(None, guest=has_guests(db, workspace_id))
    unnamed = [replace(newcomer, groups=frozenset([group])) for group in grant.groups]
    if grant.visibility is Visibility.WORKSPACE:
        unnamed.append(Principal(None))
    elif grant.visibility is Visibility.SESSION and grant.session is not None:
        unnamed.append(replace(newcomer, sessions=frozenset([grant.session])))
    everyone = Audience(None, closed=True, members=frozenset([*readers.values(), *unnamed]))
    return Viewer(readers[grant.owner], quarantined_in(db, workspace_id), (everyone,))


def worker_as(db: Connection, workspace_id: int, peer: str, peer_id: int) -> Caller:
    """For work in the background on one peer's record, which no key asked for."""
    workspace = db.execute(select(workspaces.c.name).filter_by(id=workspace_id)).scalar_one()
    key = Key("", workspace_id, workspace, now(), Rights(peer))
    return Caller(key, workspace_id, workspace, peer, peer_id, (), None)


def viewer_of(db: Connection, caller: Caller) -> Viewer:
    """Every read of records starts here."""
    caller.require_audience()
    reader = None if caller.peer is None else load_principal(db, caller.peer_id)
    audiences = []
    for name in dict.fromkeys(filter(None, (*caller.audiences, caller.named_session))):
        audience = _audience(db, caller, reader, name)
        # A mistyped name must not pass for an empty room, where the real one may hold a guest.
        if audience.session is None and name != caller.named_session:
            raise NotFound(f"The audience, session {name}, was not found.")
        audiences.append(audience)
    return Viewer(reader, quarantined_in(db, caller.workspace_id), tuple(audiences))


def _audience(db: Connection, caller: Caller, reader: Principal | None, name: str) -> Audience:
    session = _SESSION.first(db, {"workspace": caller.workspace_id, "name": name})
    if session is None:
        return Audience(None)
    present = _MEMBERS.all(db, {"session": session.id})
    # To an outsider a closed session is an ordinary one, which admits less and tells it nothing
    # about who is inside.
    inside = reader is None or session.id in reader.sessions
    closed = inside and bool(present) and is_closed(session.metadata)
    needed = [peer.id for peer in present] if closed or session.cloned else []
    return Audience(
        session=session.id,
        closed=closed,
        has_guest=any(peer.guest for peer in present),
        members=frozenset(load_principals(db, needed).values() if needed else ()),
    )


def _ids(joined: str | None) -> frozenset[int]:
    return frozenset(json.loads(f"[{joined}]") if joined else ())
