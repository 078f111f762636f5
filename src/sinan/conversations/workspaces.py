"""Workspaces: each is a separate memory, with its own peers, sessions and keys."""

from sqlalchemy import Connection, delete, insert, select

from sinan.access.callers import Caller, Credentials, identify, workspace_id_of
from sinan.access.keys import authenticate
from sinan.conversations import profiles
from sinan.conversations.filters import Filters, compile_filters
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import Conflict
from sinan.records.erasing import erase
from sinan.store import changes, scrub, signals
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import records, sessions, workspaces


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
    caller = identify(db, credentials, name)
    return update_workspace(db, caller, edit) if created else _profile(db, caller), created


def update_workspace(db: Connection, caller: Caller, edit: Edit) -> Profile:
    caller.require_workspace_key("change the workspace")
    profile = edit.applied_to(_profile(db, caller), merge_configuration=True)
    profiles.save(db, workspaces, profile)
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


def delete_workspace(db: Connection, caller: Caller) -> None:
    caller.require_workspace_key("delete the workspace")
    id_ = caller.workspace_id
    if db.scalar(select(sessions.c.id).where(sessions.c.workspace_id == id_).limit(1)):
        raise Conflict(f"Workspace {caller.workspace} still has sessions. Delete them first.")
    erase(db, caller, db.scalars(select(records.c.id).where(changes.ids_in(id_))).all())
    db.execute(delete(workspaces).where(workspaces.c.id == id_))
    scrub.request(db, id_, records=0)
    signals.send(db, [signals.workspace(id_)])


def _profile(db: Connection, caller: Caller) -> Profile:
    query = select(workspaces).where(workspaces.c.id == caller.workspace_id)
    return Profile.of(db.execute(query).one())
