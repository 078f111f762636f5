from dataclasses import asdict
from enum import StrEnum

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import Connection

from sinan.access.callers import Credentials, identify
from sinan.access.keys import Key, authenticate
from sinan.api.bodies import StrictRoute
from sinan.api.calls import AnyVisit
from sinan.api.native.keys import KeyInfo

router = APIRouter(prefix="/v1", tags=["keys"], route_class=StrictRoute)


class KeyKind(StrEnum):
    ADMIN = "admin"
    WORKSPACE = "workspace"
    PEER = "peer"


class Me(KeyInfo):
    kind: KeyKind
    workspace: str | None = Field(description="Null for the admin key.")


@router.get("/me")
async def get_me(visit: AnyVisit) -> Me:
    """The calling key: its kind, its workspace, its own peer and its rights."""
    key = await visit.services.read(lambda db: _usable_key(db, visit.credentials))
    kind = KeyKind.ADMIN if key.is_admin else KeyKind.PEER if key.rights.peer else KeyKind.WORKSPACE
    return Me(
        id=key.id,
        kind=kind,
        workspace=key.workspace,
        created_at=key.created_at,
        **asdict(key.rights),
    )


def _usable_key(db: Connection, credentials: Credentials) -> Key:
    key = authenticate(db, credentials.secret)
    return identify(db, credentials, key.workspace).key if key.workspace else key
