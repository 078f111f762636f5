"""What every /v1 router and request body has in common."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from sinan.api.bodies import StrictRoute
from sinan.api.calls import AuditedRouter

#: The pattern of a text with no control character.
ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f]*$"


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


def workspace_router(tag: str) -> APIRouter:
    return AuditedRouter(prefix="/v1/workspaces/{workspace}", tags=[tag], route_class=StrictRoute)
