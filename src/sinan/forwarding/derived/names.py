"""Turns upstream names back into those that clients know."""

import re
from collections.abc import Iterable

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.forwarding.derived.outlook import upstream_name
from sinan.store.columns import among
from sinan.store.tables import peers, sessions, upstream_peers, upstream_sessions
from sinan.upstream.honcho import MAX_NAME

_WORD = re.compile(r"[A-Za-z0-9_-]+")


def sessions_named(db: Connection, caller: Caller, names: Iterable[str]) -> dict[str, str]:
    query = (
        select(upstream_sessions.c.name, sessions.c.name)
        .join(sessions, sessions.c.id == upstream_sessions.c.session_id)
        .where(upstream_sessions.c.workspace_id == caller.workspace_id)
    )
    return {
        row[0]: row[1] for row in db.execute(query.where(among(upstream_sessions.c.name, names)))
    }


def peers_named(db: Connection, caller: Caller, names: Iterable[str]) -> dict[str, str]:
    query = (
        select(upstream_peers.c.name, peers.c.name)
        .join(peers, peers.c.id == upstream_peers.c.peer_id)
        .where(upstream_peers.c.upstream_workspace_id == caller.workspace_id)
    )
    return {row[0]: row[1] for row in db.execute(query.where(among(upstream_peers.c.name, names)))}


def restore(db: Connection, caller: Caller, text: str) -> str:
    """Generated text, with each upstream name that the LLM copied whole put right."""
    words = {word for word in _WORD.findall(text) if "-" in word}  # a suffix follows a hyphen
    if not words:
        return text
    known = {upstream_name(db, caller) or caller.workspace: caller.workspace}
    known |= sessions_named(db, caller, words) | peers_named(db, caller, words)
    return _WORD.sub(lambda word: known.get(word[0], word[0]), text)


def split_unfinished(text: str) -> tuple[str, str]:
    """Parts a stream's text so far into what can be restored now, and what may begin a name."""
    last = _WORD.match(text[::-1])
    cut = len(text) - (last.end() if last and last.end() <= MAX_NAME else 0)
    return text[:cut], text[cut:]
