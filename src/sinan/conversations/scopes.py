"""Honcho's scopes: named sets of sessions, to which a search or an answer can be held.

A scope only narrows what a manager asks for. It gives nobody access, and hides nothing from anyone.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, insert, select, update

from sinan.access.write_policy import Change
from sinan.conversations import sessions as conversations
from sinan.conversations.profiles import Profile
from sinan.errors import NotFound
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import scope_sessions, scopes, sessions


def get(reader: Reader, name: str) -> Profile:
    if scope := _find(reader, name):
        return scope
    raise NotFound(f"Scope {name} not found in workspace {reader.caller.workspace}.")


def get_or_create(
    writer: Writer, name: str, metadata: dict[str, Any] | None = None
) -> tuple[Profile, bool]:
    """Also replaces its metadata, if any is given."""
    known = _find(writer, name)
    if known is None:
        writer.authorize(Change.SET_SCOPE)
        row = {"workspace_id": writer.workspace_id, "name": name, "created_at": now()}
        writer.db.execute(insert(scopes), row | {"metadata": metadata or {}})
    elif metadata is not None:
        writer.authorize(Change.SET_SCOPE)
        writer.db.execute(update(scopes).filter_by(id=known.id), {"metadata": metadata})
    return get(writer, name), known is None


def list_scopes(reader: Reader, paging: Paging) -> Page[Profile]:
    reader.caller.require_manager("use scopes")
    query = select(scopes).filter_by(workspace_id=reader.workspace_id)
    return page_of(reader.db, query, [scopes.c.id], paging, _profile)


def add_sessions(writer: Writer, name: str, added: Sequence[str]) -> None:
    writer.authorize(Change.SET_SCOPE)
    scope_id = get(writer, name).id
    for session in added:
        row = {"scope_id": scope_id, "session_id": conversations.get(writer, session).ref.id}
        if writer.db.execute(select(scope_sessions).filter_by(**row)).first() is None:
            writer.db.execute(insert(scope_sessions), row)


def remove_session(writer: Writer, name: str, session: str) -> None:
    writer.authorize(Change.SET_SCOPE)
    row = {
        "scope_id": get(writer, name).id,
        "session_id": conversations.get(writer, session).ref.id,
    }
    writer.db.execute(delete(scope_sessions).filter_by(**row))


def list_sessions(reader: Reader, name: str, paging: Paging) -> Page[Profile]:
    """In the order in which they were added."""
    query = select(sessions).join(scope_sessions).filter_by(scope_id=get(reader, name).id)
    for audience in reader.caller.audiences:  # another's metadata is not for these listeners
        query = query.where(sessions.c.name == audience)
    return page_of(reader.db, query, [scope_sessions.c.id], paging, Profile.of)


def sessions_in(reader: Reader, names: Sequence[str]) -> dict[str, int]:
    """The ids of the sessions that are in any of the scopes, by name."""
    inside = scope_sessions.c.scope_id.in_([get(reader, name).id for name in names])
    query = select(sessions.c.name, sessions.c.id).join(scope_sessions).where(inside)
    return dict(reader.db.execute(query.order_by(sessions.c.id)).all())


def _find(reader: Reader, name: str) -> Profile | None:
    reader.caller.require_manager("use scopes")
    query = select(scopes).filter_by(workspace_id=reader.workspace_id, name=name)
    return _profile(row) if (row := reader.db.execute(query).first()) else None


def _profile(row: Row[*tuple[Any, ...]]) -> Profile:
    return Profile(row.id, row.name, row.created_at, row.metadata, {})
