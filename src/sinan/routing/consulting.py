"""Asks Honcho about what the route plan picks: all at once, and under a deadline."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select

from sinan.access.callers import Caller, Credentials
from sinan.errors import Forbidden, NotFound, Unavailable
from sinan.forwarding.derived.service import Derived
from sinan.memory.settings import read_settings
from sinan.routing.blocks import BlockType
from sinan.routing.plan import make_plan
from sinan.search.index import Index
from sinan.store.columns import among
from sinan.store.tables import members, peers, sessions

_SESSIONS = 3
_PEERS = 3


@dataclass(frozen=True, slots=True)
class Picks:
    sessions: list[str]
    #: Each peer, with the best of those sessions that it is in.
    peers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Note:
    """Something that Honcho's LLM made, about a session or a peer."""

    type: BlockType
    about: str
    text: str


@dataclass(frozen=True, slots=True)
class Consulted:
    notes: list[Note] = field(default_factory=list)
    #: Why a part is missing that the caller might have had.
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def pick(db: Connection, caller: Caller, index: Index, query: str) -> Picks:
    """Only sessions that the caller is in, though it may read a record or two of others."""
    view = index.view(db, caller, read_settings(db, caller).shelf)
    plan, reader = make_plan(view, query), view.viewer.reader
    named = select(sessions.c.name, sessions.c.id).where(
        sessions.c.workspace_id == caller.workspace_id,
        among(sessions.c.name, [lead.id for lead in plan.sessions]),
    )
    ids = {name: id_ for name, id_ in db.execute(named) if reader is None or id_ in reader.sessions}
    chosen = [lead.id for lead in plan.sessions if lead.id in ids][:_SESSIONS]
    wanted = [*plan.query.speakers, *_peer_ids(db, caller, [lead.id for lead in plan.peers])]
    seats = db.execute(
        select(members.c.peer_id, members.c.session_id, peers.c.name)
        .join_from(members, peers)
        .where(
            members.c.present,
            among(members.c.session_id, [ids[name] for name in chosen]),
            among(members.c.peer_id, wanted),
        )
    )
    seated = {(peer_id, session_id): name for peer_id, session_id, name in seats}
    targets: dict[str, str] = {}
    for peer_id in wanted:
        for session in chosen:
            if (peer := seated.get((peer_id, ids[session]))) and len(targets) < _PEERS:
                targets.setdefault(peer, session)
    return Picks(chosen, targets)


async def consult(
    derived: Derived,
    credentials: Credentials,
    workspace: str,
    query: str,
    picks: Picks,
    *,
    chat: bool,
    tokens: int,
    seconds: float,
) -> Consulted:
    """Whatever has come by the deadline, in the plan's order. What is forbidden is left out."""
    found = Consulted()

    async def answer() -> list[Note]:
        try:
            text = await derived.answer(credentials, workspace, query)
        except Forbidden as refusal:
            found.warnings.append(f"chat: {refusal}")
            return []
        return [Note(BlockType.ANSWER, "the query", text or "")]

    async def summary(session: str) -> list[Note]:
        text = await derived.summary(credentials, workspace, session, tokens)
        return [Note(BlockType.SUMMARY, session, text or "")]

    async def portrait(peer: str, session: str) -> list[Note]:
        seen = await derived.view_of(credentials, workspace, session, peer, query, tokens)
        return [
            Note(BlockType.CARD, peer, "; ".join(seen.card or ())),
            Note(BlockType.REPRESENTATION, peer, seen.representation or ""),
        ]

    calls: list[Coroutine[Any, Any, list[Note]]] = [answer()] if chat else []
    calls += map(summary, picks.sessions)
    calls += (portrait(peer, session) for peer, session in picks.peers.items())
    if not calls:
        return found
    tasks = [asyncio.create_task(call) for call in calls]
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    for result in results:
        if isinstance(result, asyncio.CancelledError):
            found.failures.append(f"Honcho did not answer within {seconds:g} s.")
        elif isinstance(result, Unavailable):
            found.failures.append(str(result))
        elif isinstance(result, list):
            found.notes.extend(note for note in result if note.text.strip())
        elif not isinstance(result, Forbidden | NotFound):
            raise result
    return found


def _peer_ids(db: Connection, caller: Caller, names: list[str]) -> list[int]:
    named = (peers.c.workspace_id == caller.workspace_id, among(peers.c.name, names))
    ids = {row.name: row.id for row in db.execute(select(peers.c.name, peers.c.id).where(*named))}
    return [ids[name] for name in names]
