from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, Field

from sinan.api.calls import ETAG, AnyCall, AnyWriteCall, Call, IfMatch
from sinan.api.native.base import Body, workspace_router
from sinan.conversations import workspaces
from sinan.repository.settings import MAX_DIGEST_LIMIT, WorkspaceSettings

router = workspace_router("memory")


class Settings(BaseModel):
    memory_enabled: bool = Field(description="Switching it off keeps the memories.")
    digest_limit: int = Field(description="The most memories in a context, unless it asks.")
    default_visibility: Literal["private", "workspace"]
    threshold: float = Field(description="The least similarity of a recalled memory.")
    secrets: Literal["warn", "redact", "refuse"] = Field(
        description="For a write with a credential."
    )
    learning: bool = Field(description="Whether the LLM turns new messages into memories.")


class SettingsChange(Body):
    memory_enabled: bool | None = None
    digest_limit: int | None = Field(None, ge=1, le=MAX_DIGEST_LIMIT)
    default_visibility: Literal["private", "workspace"] | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    secrets: Literal["warn", "redact", "refuse"] | None = None
    learning: bool | None = None


@router.get("/settings", responses=ETAG)
async def get_settings(call: AnyCall) -> Settings:
    return _tagged(call, await call.read(lambda reader: reader.settings))


@router.patch("/settings", responses=ETAG)
async def change_settings(
    call: AnyWriteCall, body: SettingsChange, if_match: IfMatch = None
) -> Settings:
    """A setting that is left out stays as it is."""
    changed = body.model_dump(exclude_none=True)
    return _tagged(call, await call.create(workspaces.change_settings, changed, if_match))


def _tagged(call: Call, settings: WorkspaceSettings) -> Settings:
    call.response.headers["ETag"] = settings.etag
    return Settings(**asdict(settings))
