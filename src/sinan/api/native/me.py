from enum import StrEnum

from fastapi import APIRouter
from pydantic import Field

from sinan.access.callers import usable_key
from sinan.api.bodies import StrictRoute
from sinan.api.calls import AnyVisit
from sinan.api.native.keys import StoredKey

router = APIRouter(prefix="/v1", tags=["keys"], route_class=StrictRoute)


class KeyKind(StrEnum):
    ADMIN = "admin"
    WORKSPACE = "workspace"
    PEER = "peer"


class Me(StoredKey):
    kind: KeyKind
    workspace: str | None = Field(description="Null for the admin key.")


@router.get("/me")
async def get_me(visit: AnyVisit) -> Me:
    """The calling key: its kind, its workspace, its own peer and its rights."""
    key = await visit.services.read(lambda db: usable_key(db, visit.credentials))
    kind = KeyKind.ADMIN if key.is_admin else KeyKind.PEER if key.rights.peer else KeyKind.WORKSPACE
    return Me.of(key, kind=kind, workspace=key.workspace)
