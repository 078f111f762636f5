"""Keys: random, stored only as hashes, revocable, and optionally expiring."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from sinan.errors import NotFound, SetupError, Unauthenticated
from sinan.store import migrate, signals
from sinan.store.columns import moment_at, now, random_id
from sinan.store.prepared import Prepared
from sinan.store.tables import keys, peers, workspaces

ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Rights:
    """What a key may do. With no peer it is a workspace key."""

    peer: str | None = None
    speaks_for: tuple[str, ...] = ()
    create_sessions: bool = False
    require_audience: str | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    expires_at: datetime | None = None
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    workspace_id: int | None  # none: the admin key
    workspace: str | None
    created_at: datetime
    rights: Rights
    name: str | None = None
    last_used_at: datetime | None = None

    @property
    def is_admin(self) -> bool:
        return self.workspace_id is None


_KEYS = select(keys, workspaces.c.name.label("workspace"), peers.c.name.label("peer")).select_from(
    keys.outerjoin(workspaces).outerjoin(peers, peers.c.id == keys.c.peer_id)
)
# Every request looks its key up, so the store's format is checked here at no further cost.
_BY_DIGEST = Prepared(
    _KEYS.add_columns(migrate.FORMAT.scalar_subquery().label("format")).where(
        keys.c.digest == bindparam("digest")
    )
)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret() -> str:
    return "sk-sinan-" + secrets.token_urlsafe(32)


def authenticate(db: Connection, secret: str) -> Key:
    return with_digest(db, digest_of(secret))


def digest_by_id(db: Connection, key_id: str) -> str:
    """For work done later in a key's name. The admin key keeps its id when it is replaced."""
    return str(db.execute(select(keys.c.digest).where(keys.c.id == key_id)).scalar_one())


def with_digest(db: Connection, digest: str) -> Key:
    row = _BY_DIGEST.first(db, {"digest": digest})
    if row is None:
        raise Unauthenticated("This key is not known here, or has been revoked.")
    migrate.require_known(row.format)
    if row.expires_at is not None and row.expires_at <= now():
        raise Unauthenticated("This key has expired.")
    return _key(row)


def issue(
    db: Connection, workspace_id: int, peer_id: int | None, rights: Rights, name: str | None
) -> tuple[str, str]:
    """The new key's id and its secret, which cannot be had again."""
    key_id, secret = random_id(), new_secret()
    db.execute(
        insert(keys).values(
            id=key_id,
            digest=digest_of(secret),
            workspace_id=workspace_id,
            peer_id=peer_id,
            speaks_for=rights.speaks_for,
            create_sessions=rights.create_sessions,
            require_audience=rights.require_audience,
            defaults=rights.defaults,
            created_at=now(),
            expires_at=rights.expires_at,
            read_only=rights.read_only,
            name=name,
        )
    )
    return key_id, secret


def revoke(db: Connection, workspace_id: int, key_id: str) -> Key:
    row = db.execute(_KEYS.where(keys.c.id == key_id, keys.c.workspace_id == workspace_id)).first()
    if row is None:
        raise NotFound("There is no key with that id in this workspace.")
    db.execute(delete(keys).where(keys.c.id == key_id))
    signals.send(db, [signals.key(key_id)])
    return _key(row)


def keys_of(db: Connection, workspace_id: int) -> list[Key]:
    query = _KEYS.where(keys.c.workspace_id == workspace_id).order_by(keys.c.created_at)
    return [_key(row) for row in db.execute(query)]


def has_admin_key(db: Connection) -> bool:
    return db.scalar(select(keys.c.id).where(keys.c.id == ADMIN)) is not None


def set_admin_key(db: Connection, secret: str) -> bool:
    """There is one admin key: this replaces the last. False for one that was reset, which stays
    ended. It writes nothing if the key is known, so a server can start on a full disk."""
    if known := db.execute(select(keys).where(keys.c.digest == digest_of(secret))).first():
        if known.workspace_id is not None:
            raise SetupError(
                "Setting admin_key (SINAN_ADMIN_KEY) holds a key of a workspace. "
                "Commands take such a key in SINAN_KEY."
            )
        return bool(known.id == ADMIN)
    db.execute(delete(keys).where(keys.c.id == ADMIN))
    db.execute(insert(keys).values(id=ADMIN, digest=digest_of(secret), created_at=now()))
    signals.send(db, [signals.key(ADMIN)])
    return True


def reset_admin_key(db: Connection) -> str:
    """Returns a new one. The last is kept as expired: some server's settings may still hold it."""
    ended = {"id": random_id(), "expires_at": moment_at(0)}
    db.execute(update(keys).where(keys.c.id == ADMIN).values(ended))
    set_admin_key(db, secret := new_secret())
    return secret


def _key(row: Row[Any]) -> Key:
    rights = Rights(
        row.peer,
        tuple(row.speaks_for),
        row.create_sessions,
        row.require_audience,
        row.defaults,
        row.expires_at,
        row.read_only,
    )
    return Key(
        row.id, row.workspace_id, row.workspace, row.created_at, rights, row.name, row.last_used_at
    )
