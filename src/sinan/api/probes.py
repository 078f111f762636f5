"""Routes for supervisors. They need no key and touch no database."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from sinan.api.errors import DOCUMENTED
from sinan.errors import Unavailable

router = APIRouter(tags=["operating"])


class Probe(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/health")
async def health() -> Probe:
    return Probe()


@router.get("/ready", responses={"5XX": DOCUMENTED["5XX"]})
async def ready(request: Request) -> Probe:
    """503 until the models have loaded or failed. Sinan listens only once its store is migrated."""
    if request.app.state.services.loading_models:
        raise Unavailable("The models are still loading. Until then, search is by keyword only.")
    return Probe()
