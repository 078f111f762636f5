"""A workspace's settings."""

from dataclasses import astuple, dataclass
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, select

from sinan.errors import Conflict
from sinan.repository import etags
from sinan.store.prepared import Prepared
from sinan.store.tables import workspaces

MAX_DIGEST_LIMIT = 20


@dataclass(frozen=True, slots=True)
class WorkspaceSettings:
    memory_enabled: bool = True
    digest_limit: int = 6
    default_visibility: Literal["private", "workspace"] = "private"
    threshold: float = 0.3
    secrets: Literal["warn", "redact", "refuse"] = "warn"
    learning: bool = False

    @property
    def learns(self) -> bool:
        return self.learning and self.memory_enabled

    @property
    def etag(self) -> str:
        return etags.tag_of(*astuple(self))

    def require_enabled(self) -> None:
        if not self.memory_enabled:
            raise Conflict(
                "Memory is switched off in this workspace. Its memories are kept, and a "
                "workspace key can switch it on with the setting memory_enabled."
            )


_STORED = Prepared(select(workspaces.c.settings).where(workspaces.c.id == bindparam("workspace")))


def stored_settings(db: Connection, workspace_id: int) -> dict[str, Any]:
    """Only what was set is stored, so the rest follow the defaults of later releases."""
    return dict(_STORED.one(db, {"workspace": workspace_id}).settings)


def settings_of(db: Connection, workspace_id: int) -> WorkspaceSettings:
    return WorkspaceSettings(**stored_settings(db, workspace_id))
