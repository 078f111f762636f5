"""Syncs members and the configuration of workspaces, peers and sessions to Honcho.

The `told` columns hold what Honcho was last sent, so finding that nothing changed costs no request.
"""

import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Row,
    Table,
    Text,
    cast,
    func,
    select,
    update,
)

from sinan.honcho.client import Configuration
from sinan.honcho.connection import Crashed, Refused
from sinan.honcho.session_mapping import IS_ANNEX, UpstreamSession, find_sessions
from sinan.honcho.sync_io import SyncIO
from sinan.store.tables import (
    members,
    peers,
    sessions,
    upstream_members,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)

log = logging.getLogger(__name__)

_Rows = list[Row[*tuple[Any, ...]]]


def _wanted(table: Table) -> ColumnElement[str]:
    return func.coalesce(cast(table.c.configuration, Text), "{}").label("wanted")


def _differs(upstream: Table, own: Table) -> ColumnElement[bool]:
    return upstream.c.told.is_distinct_from(_wanted(own))


_OPEN = (~upstream_sessions.c.sealed | IS_ANNEX) & upstream_sessions.c.withdrawn_at.is_(None)
_WORKSPACES = (
    select(upstream_workspaces.c.id, upstream_workspaces.c.name, _wanted(workspaces))
    .join(workspaces, workspaces.c.id == upstream_workspaces.c.id)
    .where(_differs(upstream_workspaces, workspaces))
)
_PEERS = (
    select(upstream_peers.c.upstream_workspace_id, upstream_peers.c.name, _wanted(peers))
    .join(peers, peers.c.id == upstream_peers.c.peer_id)
    .where(_differs(upstream_peers, peers))
)
_SESSIONS = (
    select(upstream_sessions.c.session_id, upstream_sessions.c.workspace_id, _wanted(sessions))
    .join(sessions, sessions.c.id == upstream_sessions.c.session_id)
    .where(_OPEN, _differs(upstream_sessions, sessions))
)
_MEMBERS = (
    select(
        upstream_sessions.c.session_id,
        upstream_sessions.c.workspace_id,
        upstream_members.c.name,
        upstream_members.c.stand_in,
        members.c.present,
        _wanted(members),
    )
    .join_from(upstream_members, upstream_sessions)
    .join(sessions, sessions.c.id == upstream_sessions.c.session_id)
    .outerjoin(
        members,
        (members.c.session_id == upstream_sessions.c.session_id)
        & (members.c.peer_id == upstream_members.c.peer_id),
    )
    .where(_OPEN)
)
_CHANGED_MEMBERS = _MEMBERS.where(_differs(upstream_members, members))


def stale_workspaces(db: Connection) -> set[int]:
    return {*db.scalars(_WORKSPACES), *db.scalars(_PEERS)}


def stale_sessions(db: Connection) -> dict[int, int]:
    """Maps each session whose configuration or members need syncing to its workspace's id."""
    rows = (*db.execute(_SESSIONS), *db.execute(_CHANGED_MEMBERS))
    return {row.session_id: row.workspace_id for row in rows}


def is_synced(db: Connection, upstream: UpstreamSession) -> bool:
    """Whether Honcho has all the members and configuration that govern a message posted there."""
    here = upstream_sessions.c.id == upstream.id
    registered = select(upstream_members.c.name).where(
        upstream_members.c.upstream_session_id == upstream.id
    )
    return not (
        db.execute(_SESSIONS.where(here)).first()
        or db.execute(_CHANGED_MEMBERS.where(here)).first()
        or db.execute(_WORKSPACES.where(upstream_workspaces.c.id == upstream.workspace_id)).first()
        or db.execute(
            _PEERS.where(
                upstream_peers.c.upstream_workspace_id == upstream.workspace_id,
                upstream_peers.c.name.in_(registered),
            )
        ).first()
    )


async def sync_workspace(io: SyncIO, id_: int) -> None:
    """Sends the workspace's and its peers' configuration. Calls per workspace must not overlap."""
    here = upstream_workspaces.c.id == id_
    name = await io.read(lambda db: db.scalar(select(upstream_workspaces.c.name).where(here)))
    if name is None:
        return
    for row in await io.read(_rows, _WORKSPACES.where(here)):
        put = partial(io.honcho.put_workspace, name)
        await _sync_configuration(io, upstream_workspaces, here, row.wanted, put)
    inside = upstream_peers.c.upstream_workspace_id == id_
    for row in await io.read(_rows, _PEERS.where(inside)):
        put = partial(io.honcho.put_peer, name, row.name)
        peer = inside & (upstream_peers.c.name == row.name)
        await _sync_configuration(io, upstream_peers, peer, row.wanted, put)


async def sync_session(io: SyncIO, session_id: int) -> None:
    for upstream in await io.read(
        find_sessions, upstream_sessions.c.session_id == session_id, _OPEN
    ):
        here = upstream_sessions.c.id == upstream.id
        for row in await io.read(_rows, _SESSIONS.where(here)):
            put = partial(io.honcho.put_session, upstream.workspace, upstream.session)
            await _sync_configuration(io, upstream_sessions, here, row.wanted, put)
        if await io.read(_rows, _CHANGED_MEMBERS.where(here)):
            await _sync_members(io, upstream, await io.read(_rows, _MEMBERS.where(here)))


async def _sync_configuration(
    io: SyncIO,
    table: Table,
    where: ColumnElement[bool],
    wanted: str,
    put: Callable[[Configuration], Awaitable[None]],
) -> None:
    # Clear `told` first. Otherwise, if the answer is lost and the change is then reverted,
    # the reversal would never be sent.
    await io.write(_set_told, table, where, None)
    configuration = json.loads(wanted)
    try:
        await put(configuration)
    except (Refused, Crashed):
        reduced = _without_instructions(configuration)
        if reduced == configuration:
            raise
        await put(reduced)
        log.warning("Honcho refused custom_instructions; it was given the switches without them.")
    await io.write(_set_told, table, where, wanted)


async def _sync_members(io: SyncIO, upstream: UpstreamSession, rows: _Rows) -> None:
    here = upstream_members.c.upstream_session_id == upstream.id
    configurations = {
        row.name: json.loads(row.wanted)
        | ({} if row.present and not row.stand_in else {"observe_others": False})
        for row in rows
    }

    def note_all(db: Connection) -> None:
        for row in rows:
            _set_told(
                db, upstream_members, here & (upstream_members.c.name == row.name), row.wanted
            )

    await io.write(_set_told, upstream_members, here, None)
    await io.honcho.put_members(upstream.workspace, upstream.session, configurations)
    await io.write(note_all)


def _without_instructions(configuration: Configuration) -> Configuration:
    return {
        key: _without_instructions(value) if isinstance(value, dict) else value
        for key, value in configuration.items()
        if key != "custom_instructions"
    }


def _rows(db: Connection, query: Executable) -> _Rows:
    return list(db.execute(query))


def _set_told(db: Connection, table: Table, where: ColumnElement[bool], told: str | None) -> None:
    db.execute(update(table).where(where).values(told=told))
