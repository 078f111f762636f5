"""Asks Honcho about what the route plan picks: all at once, and under a deadline."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select

from sinan.access.callers import Caller, Credentials
from sinan.errors import Forbidden, NotFound, Unavailable
from sinan.forwarding.derived.service import Derived, Released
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


@dataclass(frozen=True, slots=True)
class _Reply:
    source: Released[object]
    notes: list[Note]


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
    """What has come by the deadline and is permitted then, in the plan's order."""
    warnings = []

    async def answer() -> _Reply | None:
        try:
            said = await derived.answer(credentials, workspace, query)
        except Forbidden as refusal:
            warnings.append(f"chat: {refusal}")
            return None
        return _Reply(said, [Note(BlockType.ANSWER, "the query", said.answer or "")])

    async def summary(session: str) -> _Reply:
        said = await derived.summary(credentials, workspace, session, tokens)
        return _Reply(said, [Note(BlockType.SUMMARY, session, said.answer or "")])

    async def portrait(peer: str, session: str) -> _Reply:
        said = await derived.view_of(credentials, workspace, session, peer, query, tokens)
        card = Note(BlockType.CARD, peer, "; ".join(said.answer.card or ()))
        rest = Note(BlockType.REPRESENTATION, peer, said.answer.representation or "")
        return _Reply(said, [card, rest])

    calls: list[Coroutine[Any, Any, _Reply | None]] = [answer()] if chat else []
    calls += map(summary, picks.sessions)
    calls += (portrait(peer, session) for peer, session in picks.peers.items())
    if not calls:
        return Consulted()
    tasks = [asyncio.create_task(call) for call in calls]
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    replies, failures = [], []
    for result in results:
        if isinstance(result, asyncio.CancelledError):
            failures.append(f"Honcho did not answer within {seconds:g} s.")
        elif isinstance(result, Unavailable):
            failures.append(str(result))
        elif isinstance(result, _Reply):
            replies.append(result)
        elif result is not None and not isinstance(result, Forbidden | NotFound):
            raise result
    # A quick reply has waited for the slowest, and its source may have been withdrawn meanwhile.
    found = await derived.errand(credentials, workspace).read(_still_permitted, replies)
    return Consulted(found.notes, failures + found.failures, warnings)


def _still_permitted(db: Connection, caller: Caller, replies: list[_Reply]) -> Consulted:
    found = Consulted()
    for reply in replies:
        try:
            reply.source.confirm(db, caller)
        except Unavailable as error:
            found.failures.append(str(error))
        except (Forbidden, NotFound):
            continue
        else:
            found.notes.extend(note for note in reply.notes if note.text.strip())
    return found


def _peer_ids(db: Connection, caller: Caller, names: list[str]) -> list[int]:
    named = (peers.c.workspace_id == caller.workspace_id, among(peers.c.name, names))
    ids = {row.name: row.id for row in db.execute(select(peers.c.name, peers.c.id).where(*named))}
    return [ids[name] for name in names]
