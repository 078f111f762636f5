"""Chat and dreams, which run Honcho's LLM from one peer's perspective."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.errors import Forbidden, Unavailable
from sinan.honcho import client_writes
from sinan.honcho.derived.client import Question
from sinan.honcho.derived.honcho_request import HonchoRequest
from sinan.honcho.derived.upstream_scope import (
    RequestedScope,
    UpstreamScope,
    peer_scope,
    require_membership,
    require_peer,
    restore_names,
    split_unfinished,
)
from sinan.honcho.session_mapping import register_peers
from sinan.store.columns import among
from sinan.store.tables import upstream_members, upstream_peers, upstream_sessions

MAX_QUESTION_LENGTH = 10_000


async def answer(
    request: HonchoRequest, requested: RequestedScope, question: Question, *, stream: bool
) -> AsyncGenerator[str, None]:
    """Yields the answer, checking the scope for each piece. Raises if the answer is incomplete."""
    scope = await _prepare(request, requested, question.target)
    if scope.workspace is None or (
        scope.observer is None and requested.session and not scope.named
    ):
        yield ""  # the whole workspace was asked about something of which Honcho has nothing
        return
    session, allowed = None, scope.allowed
    if scope.named[1:]:  # Honcho searches the messages of one session, or of a list
        allowed = scope.named
    elif scope.named:
        session = scope.named[0]
    client = request.forwarder.derived_client(scope.workspace)
    pieces = client.chat(
        scope.observer, question, session, allowed, scope=scope.through, stream=stream
    )

    async def authorized(text: str) -> str:
        resolve = partial(peer_scope, requested=requested)
        return await request.authorize(resolve, scope, partial(restore_names, text=text))

    held = ""
    with request.translated_errors():
        async with aclosing(pieces):
            async for piece in pieces:
                held += piece
                if stream:
                    ready, held = split_unfinished(held)
                    if ready:
                        yield await authorized(ready)
    yield await authorized(held)


async def whole_answer(
    request: HonchoRequest, requested: RequestedScope, question: Question
) -> str | None:
    pieces = [piece async for piece in answer(request, requested, question, stream=False)]
    return "".join(pieces) or None


async def dream(
    request: HonchoRequest, requested: RequestedScope, observed: str, kind: str, *, rebuild: bool
) -> None:
    scope = await _prepare(request, replace(requested, session=None), observed)
    session = await request.write(_plan_dream, requested, observed)
    if requested.session and not session:
        return  # Honcho has nothing of that session from this peer's perspective
    await request.ask(
        scope.workspace,
        lambda client: client.dream(
            observer=scope.observer,
            observed=observed,
            dream_type=kind,
            session_id=session,
            rebuild=rebuild or None,
        ),
        None,
    )


def _plan_dream(
    db: Connection, caller: Caller, requested: RequestedScope, observed: str
) -> str | None:
    """The upstream session for a dream. Its results are stored, so no matter who asks, a dream may
    read only a session that its observer was registered in."""
    observer = peer_scope(db, caller, requested).observer
    assert observer is not None
    observer_id = require_peer(db, caller, observer)
    client_writes.register_pair(db, caller.workspace_id, observer, observed)
    if requested.session is None:
        return None
    session_id = require_membership(db, caller, requested.session, observer, observer_id)
    newest: str | None = db.scalar(
        select(upstream_sessions.c.name)
        .join_from(upstream_members, upstream_sessions)
        .where(upstream_sessions.c.session_id == session_id, upstream_members.c.name == observer)
        .order_by(upstream_sessions.c.id.desc())
    )
    return newest


async def _prepare(
    request: HonchoRequest, requested: RequestedScope, target: str | None
) -> UpstreamScope:
    """Resolves the scope, and syncs the observer and target, since Honcho refuses unknown peers."""

    def resolve(db: Connection, caller: Caller) -> tuple[UpstreamScope, dict[str, int]]:
        scope = peer_scope(db, caller, requested)
        if requested.session:
            require_membership(db, caller, requested.session, None, None)
        if scope.observer is None and not requested.whole_workspace:
            raise Forbidden("Chat needs a perspective: name a peer with the Sinan-Peer header.")
        if scope.observer is not None and requested.whole_workspace:
            raise Forbidden(
                "The workspace's chat mixes every perspective, so it takes a workspace key that "
                "names no peer and no audience. Use POST /peers/{peer}/chat."
            )
        ids = {name: require_peer(db, caller, name) for name in (scope.observer, target) if name}
        told = select(upstream_peers.c.name).where(
            upstream_peers.c.upstream_workspace_id == caller.workspace_id,
            among(upstream_peers.c.name, ids),
            upstream_peers.c.told.is_not(None),
        )
        return scope, {name: ids[name] for name in ids.keys() - set(db.scalars(told))}

    scope, unsynced = await request.read(resolve)
    await request.require_honcho()
    if not unsynced:
        return scope
    await request.write(lambda db, caller: register_peers(db, caller.workspace_id, unsynced))
    with request.translated_errors():
        await request.forwarder.sync_config(scope.workspace_id)
    scope, _ = await request.read(resolve)
    if scope.workspace is None:
        raise Unavailable("The workspace was made again meanwhile. Ask again.")
    return scope
