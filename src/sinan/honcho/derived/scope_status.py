"""How far Honcho has come in giving a scope what its sessions held before they were added."""

import asyncio
from contextlib import suppress

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.conversations import scopes
from sinan.honcho import scope_sync
from sinan.honcho.derived.client import Backfill
from sinan.honcho.derived.honcho_request import POLL_SECONDS, HonchoRequest
from sinan.honcho.derived.upstream_scope import session_names, upstream_workspace
from sinan.repository.reader import Reader
from sinan.store.columns import now

# A session that is several in Honcho has the first of these states that any of them has.
_STATES = ("failed", "pending", "completed")


async def wait_for_scope(request: HonchoRequest, seconds: float, scope: str) -> None:
    """Waits up to `seconds` for Honcho to know which sessions the scope has."""
    forwarder = request.forwarder
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            unsent = await request.read(_unsent, scope)
            while unsent and not await forwarder.outage() and forwarder.io.honcho.has_scopes:
                await asyncio.sleep(POLL_SECONDS)
                unsent = await request.read(_unsent, scope)


async def backfills(request: HonchoRequest, scope: str) -> dict[str, Backfill]:
    """By session. It is empty where Honcho has no scopes, and so nothing to do."""
    unsent = await request.read(_unsent, scope)
    await request.require_honcho()
    if not request.forwarder.io.honcho.has_scopes:
        return {}
    workspace, nothing = await request.read(upstream_workspace), dict[str, Backfill]()
    found = await request.ask(workspace, lambda client: client.backfills(scope), nothing)
    waiting = Backfill(state="pending", updated_at=now())
    found |= {each.session: waiting for each in unsent if each.is_wanted}

    def by_session(db: Connection, caller: Caller) -> dict[str, Backfill]:
        inside = scopes.sessions_in(Reader(db, caller), [scope])
        names, joined = session_names(db, caller, found), dict[str, list[Backfill]]()
        for upstream, name in names.items():
            if name in inside:
                joined.setdefault(name, []).append(found[upstream])
        return {name: _as_one(parts) for name, parts in joined.items()}

    return await request.read(by_session)


def _unsent(db: Connection, caller: Caller, scope: str) -> list[scope_sync.Difference]:
    scopes.get(Reader(db, caller), scope)
    return scope_sync.differences_in(db, caller.workspace_id, scope)


def _as_one(parts: list[Backfill]) -> Backfill:
    states = [each.state for each in parts]
    state = next((each for each in _STATES if each in states), states[0])
    copied = sum(each.docs_copied or 0 for each in parts) if state == "completed" else None
    return Backfill(state=state, updated_at=max(e.updated_at for e in parts), docs_copied=copied)
