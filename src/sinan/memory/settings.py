"""A workspace's settings for memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.errors import Conflict
from sinan.search.catalog import IN_FORCE, MESSAGES, Shelf
from sinan.store.tables import workspaces

MAX_DIGEST_LIMIT = 20


@dataclass(frozen=True, slots=True)
class MemorySettings:
    memory_enabled: bool = True
    digest_limit: int = 6
    default_visibility: Literal["private", "workspace"] = "private"
    threshold: float = 0.3

    @property
    def shelf(self) -> Shelf:
        """The records that routing goes by."""
        return IN_FORCE if self.memory_enabled else MESSAGES

    def require_enabled(self) -> None:
        if not self.memory_enabled:
            raise Conflict(
                "Memory is switched off in this workspace. Its memories are kept, and a "
                "workspace key can switch it on with the setting memory_enabled."
            )


_STORED = select(workspaces.c.settings).where(workspaces.c.id == bindparam("workspace"))


def read_settings(db: Connection, caller: Caller) -> MemorySettings:
    return MemorySettings(**_stored(db, caller))


def change_settings(db: Connection, caller: Caller, changed: Mapping[str, Any]) -> MemorySettings:
    """Only what was set is stored, so the rest follow the defaults of later releases."""
    caller.require_manager("change the settings")
    stored = {**_stored(db, caller), **changed}
    this = workspaces.c.id == caller.workspace_id
    db.execute(update(workspaces).where(this).values(settings=stored))
    audit.note(db, caller, Action.SETTINGS_CHANGED, [Subject()], **changed)
    return MemorySettings(**stored)


def _stored(db: Connection, caller: Caller) -> dict[str, Any]:
    return dict(db.execute(_STORED, {"workspace": caller.workspace_id}).scalar_one())
