from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall
from sinan.api.native.base import Body, workspace_router
from sinan.memory import settings
from sinan.memory.settings import MAX_DIGEST_LIMIT

router = workspace_router("memory")


class Settings(BaseModel):
    memory_enabled: bool = Field(description="Switching it off keeps the memories.")
    digest_limit: int = Field(description="The most memories in a context, unless it asks.")
    default_visibility: Literal["private", "workspace"]
    threshold: float = Field(description="The least similarity of a recalled memory.")


class SettingsChange(Body):
    memory_enabled: bool | None = None
    digest_limit: int | None = Field(None, ge=1, le=MAX_DIGEST_LIMIT)
    default_visibility: Literal["private", "workspace"] | None = None
    threshold: float | None = Field(None, ge=0, le=1)


@router.get("/settings")
async def get_settings(call: AnyCall) -> Settings:
    return Settings(**asdict(await call.read(settings.read_settings)))


@router.patch("/settings")
async def change_settings(call: AnyCall, body: SettingsChange) -> Settings:
    """A setting that is left out stays as it is."""
    changed = body.model_dump(exclude_none=True)
    return Settings(**asdict(await call.create(settings.change_settings, changed)))
