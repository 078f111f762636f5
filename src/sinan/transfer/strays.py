"""Finds what was written straight to Honcho after an adoption. Sinan has no copy of it."""

from sqlalchemy import Connection, func, select

from sinan.honcho.client import WorkspaceReader
from sinan.store.database import Database
from sinan.store.tables import outbox, upstream_sessions, upstream_workspaces


async def sessions_written_past_sinan(database: Database, honcho: WorkspaceReader) -> list[str]:
    """Sinan notes a message before it sends it, so Honcho is asked first and the store after."""
    theirs = {each.id: await honcho.count_messages(each.id) for each in await honcho.sessions()}
    with database.read() as db:
        ours = _placed(db, honcho.name)
    return [
        name
        for name, count in theirs.items()
        if (most := ours.get(name, -1)) is not None and count > most
    ]


def _placed(db: Connection, source: str) -> dict[str, int | None]:
    """The most that Honcho should have of each session; None for one that awaits a purge."""
    placed = select(func.count()).where(outbox.c.upstream_session_id == upstream_sessions.c.id)
    rows = db.execute(
        select(upstream_sessions.c.name, upstream_sessions.c.withdrawn_at, placed.scalar_subquery())
        .join(upstream_workspaces, upstream_workspaces.c.id == upstream_sessions.c.workspace_id)
        .where(upstream_workspaces.c.name == source)
    )
    return {name: None if withdrawn else count for name, withdrawn, count in rows}
