"""Who changed access, and who was served what. Entries hold ids, never text or entities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, insert, or_, select

from sinan.access.callers import Caller
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import audit


class Action(StrEnum):
    ACCESS_CHANGED = "access_changed"
    DELETED = "deleted"
    SERVED = "served"
    CORRECTED = "corrected"
    RESTORED = "restored"
    FORGOTTEN = "forgotten"
    MEMBER_ADDED = "member_added"
    MEMBER_REMOVED = "member_removed"
    SESSION_CLOSED = "session_closed"
    SESSION_OPENED = "session_opened"
    SESSION_DELETED = "session_deleted"
    GROUP_MEMBER_ADDED = "group_member_added"
    GROUP_MEMBER_REMOVED = "group_member_removed"
    GROUP_DELETED = "group_deleted"
    PEER_ACCESS_CHANGED = "peer_access_changed"
    PEER_ERASED = "peer_erased"
    TRANSFERRED = "transferred"
    SETTINGS_CHANGED = "settings_changed"
    KEY_CREATED = "key_created"
    KEY_REVOKED = "key_revoked"
    EXPORTED = "exported"
    IMPORTED = "imported"


@dataclass(frozen=True, slots=True)
class Subject:
    """The record that an action was about, and the peer: its owner, or the member concerned."""

    record: str | None = None
    peer: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    at: datetime
    action: str
    key_id: str
    actor: str | None
    record: str | None
    peer: str | None
    detail: Mapping[str, Any]


def note(
    db: Connection, caller: Caller, action: Action, subjects: Iterable[Subject], **detail: object
) -> None:
    """One entry for each subject, in the transaction that makes the change."""
    shared = {
        "workspace_id": caller.workspace_id,
        "at": now(),
        "action": action,
        "key_id": caller.key.id,
        "actor": caller.peer,
        "detail": detail,
    }
    rows = [{**shared, "record": subject.record, "peer": subject.peer} for subject in subjects]
    if rows:
        db.execute(insert(audit), rows)


def read(
    db: Connection,
    caller: Caller,
    paging: Paging,
    record: str | None,
    peer: str | None,
    since: datetime | None,
    action: Action | None,
) -> Page[Entry]:
    caller.require_manager("read the audit log")
    query = select(*(audit.c[name] for name in Entry.__match_args__)).where(
        audit.c.workspace_id == caller.workspace_id
    )
    if record is not None:
        query = query.where(audit.c.record == record)
    if peer is not None:
        query = query.where(or_(audit.c.actor == peer, audit.c.peer == peer))
    if action is not None:
        query = query.where(audit.c.action == action.value)
    if since is not None:
        query = query.where(audit.c.at >= since)
    return page_of(db, query, [audit.c.at, audit.c.id], paging, lambda row: Entry(*row))
