"""Workspaces: each is a separate memory, with its own peers, sessions and keys."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import (
    Connection,
    delete,
    insert,
    select,
    update,
)

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Credentials, identify, workspace_id_of
from sinan.access.keys import authenticate
from sinan.access.write_policy import Change
from sinan.conversations import profiles
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import (
    Conflict,
)
from sinan.repository import etags
from sinan.repository.reader import Reader
from sinan.repository.settings import WorkspaceSettings, stored_settings
from sinan.repository.writer import Writer
from sinan.store import scrub, signals
from sinan.store.columns import (
    now,
)
from sinan.store.filters import Filters, compile_filters
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import sessions, workspaces


def ensure_workspace(db: Connection, credentials: Credentials, name: str) -> bool:
    """Creates it if it is new and the key is the admin's. Returns whether it did."""
    if workspace_id_of(db, name) is not None or not authenticate(db, credentials.secret).is_admin:
        return False
    db.execute(insert(workspaces).values(name=name, created_at=now()))
    return True


def get_or_create(
    db: Connection, credentials: Credentials, name: str, edit: Edit
) -> tuple[Profile, bool]:
    """As in Honcho, an existing workspace keeps its metadata."""
    created = ensure_workspace(db, credentials, name)
    profile = _profile(Reader(db, identify(db, credentials, name)))
    if created:
        profiles.save(db, workspaces, profile := edit.applied_to(profile, merge_configuration=True))
    return profile, created


def update_workspace(writer: Writer, edit: Edit) -> Profile:
    writer.authorize(Change.CHANGE_WORKSPACE)
    profile = edit.applied_to(_profile(writer), merge_configuration=True)
    profiles.save(writer.db, workspaces, profile)
    return profile


def list_workspaces(
    db: Connection, credentials: Credentials, filters: Filters | None, paging: Paging
) -> Page[Profile]:
    """All of them for the admin; for any other key, its own."""
    query = select(workspaces).where(*compile_filters(filters, profiles.filter_fields(workspaces)))
    own = authenticate(db, credentials.secret).workspace
    if own is not None:
        query = query.where(workspaces.c.id == identify(db, credentials, own).workspace_id)
    return page_of(db, query, [workspaces.c.id], paging, Profile.of)


def delete_workspace(writer: Writer) -> None:
    writer.authorize(Change.DELETE_WORKSPACE)
    id_ = writer.workspace_id
    if writer.db.scalar(select(sessions.c.id).where(sessions.c.workspace_id == id_).limit(1)):
        raise Conflict(
            f"Workspace {writer.caller.workspace} still has sessions. Delete them first."
        )
    writer.erase_everything()
    writer.db.execute(delete(workspaces).where(workspaces.c.id == id_))
    scrub.request(writer.db, id_, records=0)
    signals.send(writer.db, [signals.workspace(id_)])


def change_settings(
    writer: Writer, changed: Mapping[str, Any], if_match: str | None
) -> WorkspaceSettings:
    writer.authorize(Change.CHANGE_SETTINGS)
    etags.require_match(if_match, writer.settings.etag, "A setting")
    stored = {**stored_settings(writer.db, writer.workspace_id), **changed}
    writer.db.execute(update(workspaces).filter_by(id=writer.workspace_id).values(settings=stored))
    audit.note(writer.db, writer.caller, Action.SETTINGS_CHANGED, [Subject()], **changed)
    return WorkspaceSettings(**stored)


def _profile(reader: Reader) -> Profile:
    query = select(workspaces).where(workspaces.c.id == reader.workspace_id)
    return Profile.of(reader.db.execute(query).one())
