"""Chat and dreams: setting Honcho's LLM to work from one peer's perspective."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.errors import Forbidden, Unavailable
from sinan.forwarding import placement, written
from sinan.forwarding.derived import names
from sinan.forwarding.derived.errand import Errand
from sinan.forwarding.derived.outlook import Outlook, Stance, joined_session, known_peer, of_peer
from sinan.store.columns import among
from sinan.store.tables import upstream_members, upstream_peers, upstream_sessions
from sinan.upstream.derived import Question


async def answer(
    errand: Errand, stance: Stance, question: Question, *, stream: bool
) -> AsyncGenerator[str, None]:
    """Each piece is checked as it leaves. An answer that ends without an error is whole."""
    outlook = await _prepare(errand, stance, question.target)
    assert outlook.workspace is not None
    assert outlook.observer is not None
    session, allowed = None, outlook.allowed
    if outlook.named[1:]:  # Honcho searches the messages of one session, or of a list
        allowed = outlook.named
    elif outlook.named:
        session = outlook.named[0]
    deriver = errand.forwarder.deriver(outlook.workspace)
    pieces = deriver.chat(outlook.observer, question, session, allowed, stream=stream)

    async def released(text: str) -> str:
        plan = partial(of_peer, stance=stance)
        return await errand.release(plan, outlook, partial(names.restore, text=text))

    held = ""
    with errand.plain_failures():
        async with aclosing(pieces):
            async for piece in pieces:
                held += piece
                if stream:
                    ready, held = names.split_unfinished(held)
                    if ready:
                        yield await released(ready)
    yield await released(held)


async def whole_answer(errand: Errand, stance: Stance, question: Question) -> str | None:
    pieces = [piece async for piece in answer(errand, stance, question, stream=False)]
    return "".join(pieces) or None


async def dream(errand: Errand, stance: Stance, observed: str, kind: str, *, rebuild: bool) -> None:
    outlook = await _prepare(errand, replace(stance, session=None), observed)
    session = await errand.write(_plan_dream, stance, observed)
    if stance.session and not session:
        return  # Honcho has seen nothing there through this peer's eyes
    await errand.ask(
        outlook.workspace,
        lambda deriver: deriver.dream(
            observer=outlook.observer,
            observed=observed,
            dream_type=kind,
            session_id=session,
            rebuild=rebuild or None,
        ),
        None,
    )


def _plan_dream(db: Connection, caller: Caller, stance: Stance, observed: str) -> str | None:
    """A dream is kept, so whoever asks, it may read only a session that its dreamer was put in."""
    observer = of_peer(db, caller, stance).observer
    assert observer is not None
    observer_id = known_peer(db, caller, observer)
    written.note_pair(db, caller.workspace_id, observer, observed)
    if stance.session is None:
        return None
    session_id = joined_session(db, caller, stance.session, observer, observer_id)
    newest: str | None = db.scalar(
        select(upstream_sessions.c.name)
        .join_from(upstream_members, upstream_sessions)
        .where(upstream_sessions.c.session_id == session_id, upstream_members.c.name == observer)
        .order_by(upstream_sessions.c.id.desc())
    )
    return newest


async def _prepare(errand: Errand, stance: Stance, target: str | None) -> Outlook:
    """Honcho refuses a peer of which it has not heard, so it is told of both first."""

    def plan(db: Connection, caller: Caller) -> tuple[Outlook, dict[str, int]]:
        outlook = of_peer(db, caller, stance)
        if outlook.observer is None:
            raise Forbidden("Chat needs a perspective: name a peer with the Sinan-Peer header.")
        ids = {name: known_peer(db, caller, name) for name in (outlook.observer, target) if name}
        told = select(upstream_peers.c.name).where(
            upstream_peers.c.upstream_workspace_id == caller.workspace_id,
            among(upstream_peers.c.name, ids),
            upstream_peers.c.told.is_not(None),
        )
        return outlook, {name: ids[name] for name in ids.keys() - set(db.scalars(told))}

    outlook, strangers = await errand.read(plan)
    await errand.require_honcho()
    if not strangers:
        return outlook
    await errand.write(lambda db, caller: placement.introduce(db, caller.workspace_id, strangers))
    with errand.plain_failures():
        await errand.forwarder.tell(outlook.workspace_id)
    outlook, _ = await errand.read(plan)
    if outlook.workspace is None:
        raise Unavailable("The workspace was made again meanwhile. Ask again.")
    return outlook
