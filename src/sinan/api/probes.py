"""Routes for supervisors. They need no key and touch no database."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

router = APIRouter(tags=["operating"])


class Probe(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/health")
async def health() -> Probe:
    return Probe()


@router.get("/ready")
async def ready() -> Probe:
    """Sinan does not listen until its store is migrated, so any answer means ready."""
    return Probe()
