"""Who is calling. A caller is worked out afresh inside the transaction that serves it."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select

from sinan.access.keys import Key, authenticate
from sinan.errors import Forbidden, NotFound
from sinan.store.columns import now
from sinan.store.tables import peers, workspaces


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


_WORKSPACE = select(workspaces.c.id).where(workspaces.c.name == bindparam("name"))
_PEER = select(peers.c.id, peers.c.expires_at).where(
    peers.c.workspace_id == bindparam("workspace"), peers.c.name == bindparam("name")
)


def workspace_id_of(db: Connection, name: str) -> int | None:
    return db.execute(_WORKSPACE, {"name": name}).scalar()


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
    row = db.execute(_PEER, {"workspace": workspace_id, "name": peer}).first()
    if row is not None and row.expires_at is not None and row.expires_at <= now():
        raise Forbidden(f"The access of peer {peer} has ended.")
    return row.id if row else None


def usable_key(db: Connection, credentials: Credentials) -> Key:
    """The key, unless it or its peer's access has ended."""
    key = authenticate(db, credentials.secret)
    return identify(db, credentials, key.workspace).key if key.workspace else key
