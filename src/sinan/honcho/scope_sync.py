"""Puts each upstream session into the scopes that its session is in, on a Honcho that has scopes.

There a scope is a hidden peer that observes its sessions, and has conclusions and cards of its own.
`upstream_observers` notes it before Honcho hears of it and for good, so that a purge clears those.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, insert, select, update

from sinan.honcho.client import SCOPE_PREFIX
from sinan.honcho.session_mapping import IS_ANNEX
from sinan.honcho.sync_io import SyncIO
from sinan.store.tables import (
    scope_sessions,
    scopes,
    upstream_observers,
    upstream_sessions,
    upstream_workspaces,
)

_UPSTREAM, _OBSERVERS = upstream_sessions.c, upstream_observers.c


class Difference(NamedTuple):
    """An upstream session that Honcho must be told to add to a scope, or to remove from it."""

    upstream_id: int
    session_id: int
    workspace_id: int
    workspace: str
    session: str
    scope: str
    is_wanted: bool


_NOTED = (_OBSERVERS.upstream_session_id == _UPSTREAM.id) & (
    _OBSERVERS.name == SCOPE_PREFIX + scopes.c.name
)
_WANTED = (scope_sessions.c.session_id == _UPSTREAM.session_id) & (
    scope_sessions.c.scope_id == scopes.c.id
)
_IN_HONCHO = (
    select(*_UPSTREAM["id", "session_id", "workspace_id"])
    .add_columns(upstream_workspaces.c.name, _UPSTREAM.name, scopes.c.name)
    .join_from(
        upstream_sessions, upstream_workspaces, upstream_workspaces.c.id == _UPSTREAM.workspace_id
    )
    .join(scopes, scopes.c.workspace_id == _UPSTREAM.workspace_id)
    .where(_UPSTREAM.withdrawn_at.is_(None), _UPSTREAM.sealed | _UPSTREAM.told.is_not(None))
    .where(~IS_ANNEX)
)
_TO_ADD = _IN_HONCHO.join(scope_sessions, _WANTED).where(
    ~exists().where(_NOTED, _OBSERVERS.observing)
)
_TO_REMOVE = _IN_HONCHO.join(upstream_observers, _NOTED).where(
    func.coalesce(_OBSERVERS.observing, True), ~exists().where(_WANTED)
)


def differences(db: Connection, *where: ColumnElement[bool]) -> list[Difference]:
    return [
        Difference._make([*row, is_wanted])
        for query, is_wanted in ((_TO_REMOVE, False), (_TO_ADD, True))
        for row in db.execute(query.where(*where))
    ]


def differences_in(db: Connection, workspace_id: int, scope: str) -> list[Difference]:
    return differences(db, scopes.c.workspace_id == workspace_id, scopes.c.name == scope)


async def sync_session(io: SyncIO, session_id: int) -> None:
    if not io.honcho.has_scopes:
        return
    for each in await io.read(differences, _UPSTREAM.session_id == session_id):
        observer = [SCOPE_PREFIX + each.scope]
        await io.write(note_observers, each.upstream_id, observer, None)  # the answer may be lost
        tell = io.honcho.add_to_scope if each.is_wanted else io.honcho.remove_from_scope
        await tell(each.workspace, each.scope, each.session)
        await io.write(note_observers, each.upstream_id, observer, each.is_wanted)


def note_observers(
    db: Connection, upstream_id: int, names: Sequence[str], observing: bool | None
) -> None:
    for name in names:
        row = {"upstream_session_id": upstream_id, "name": name}
        known = update(upstream_observers).filter_by(**row).values(observing=observing)
        if not db.execute(known).rowcount:
            db.execute(insert(upstream_observers), row | {"observing": observing})
