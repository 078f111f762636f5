"""Decides whose perspective a caller may take, and which upstream sessions an answer may use.

An LLM's answer cannot be filtered, so the scope is resolved before Honcho is asked, and again
after. The functions at the end turn upstream names in an answer back into those that clients know.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select

from sinan.access.callers import Caller, load_principal, viewer_of
from sinan.access.read_policy import Viewer, may_read
from sinan.access.rules import Grant, Rule, Visibility
from sinan.conversations import scopes
from sinan.errors import Forbidden, Invalid, NotFound, Unavailable
from sinan.honcho import client_writes, purge, purge_marks, scope_sync
from sinan.honcho.client import MAX_NAME
from sinan.honcho.derived.client import MAX_ALLOWLIST
from sinan.honcho.session_mapping import IS_ANNEX, UpstreamSession, find_sessions
from sinan.repository.directory import find_session, is_member, peer_id_of
from sinan.repository.outbox import is_under
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store.columns import among
from sinan.store.tables import (
    members,
    outbox,
    peers,
    sessions,
    upstream_members,
    upstream_observers,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
)

_NOBODY = 0
_WORD = re.compile(r"[A-Za-z0-9_-]+")
_WITHHELD = "Honcho is being made to forget something that this draws on. Try again shortly."
_SCOPE_CHANGED = "What this draws on changed while Honcho was answering. Ask again."
_CLOSED_PAIR = (
    "Cards, representations, conclusions and chat mix sessions. Under an audience they are served "
    "only in a closed session of two, to a workspace key made with require_audience, from the "
    "perspective of the member who is not the bot."
)


@dataclass(frozen=True, slots=True)
class RequestedScope:
    """The perspective and sessions that a request asks for, in Sinan's names."""

    #: None means the caller's own perspective, else that of `otherwise`, else everyone's.
    observer: str | None = None
    session: str | None = None
    #: The only sessions to draw on.
    only: Sequence[str] | None = None
    otherwise: str | None = None
    #: One of Honcho's scopes, whose perspective is taken in place of the observer's. Or several,
    #: whose sessions are the only ones to draw on.
    scopes: str | Sequence[str] | None = None
    #: For chat: everyone's perspective is wanted, and no peer's will do in its place.
    whole_workspace: bool = False


@dataclass(frozen=True, slots=True)
class UpstreamScope:
    """The perspective and sessions that Honcho may be asked about, in upstream names."""

    workspace_id: int
    #: None while nothing of the workspace has been sent.
    workspace: str | None
    observer: str | None
    #: The readable upstream sessions of the requested session, oldest first.
    named: tuple[str, ...]
    #: The only sessions that may be drawn on. None also admits dreams, which mix sessions.
    allowed: tuple[str, ...] | None
    #: Grows with each withdrawal from the perspective, so a finished purge still shows.
    withdrawals: int
    #: One of Honcho's scopes, whose perspective is taken in place of the observer's.
    through: str | None = None

    def confirm(self, later: "UpstreamScope") -> None:
        """Raises unless an answer fetched in this scope may still be served in the later one."""
        within = later.allowed is None or (
            self.allowed is not None and set(self.allowed) <= set(later.allowed)
        )
        if not (
            within
            and set(self.named) <= set(later.named)
            and (self.workspace_id, self.observer) == (later.workspace_id, later.observer)
            and self.withdrawals == later.withdrawals
        ):
            raise Unavailable(_SCOPE_CHANGED)


def permitted_observer(db: Connection, caller: Caller, asked: str | None) -> str | None:
    """The peer whose perspective the caller may take. None only for a manager that names none."""
    viewer = viewer_of(db, caller)
    if caller.peer is not None and asked not in (None, caller.peer):
        raise Forbidden(f"{caller.peer} may take only its own perspective, not that of {asked}.")
    asked = asked or caller.peer
    if not viewer.audiences:
        return asked
    listener = _sole_listener(db, caller, viewer)
    if listener is None or asked not in (None, listener):
        raise Forbidden(_CLOSED_PAIR)
    return listener


def require_own_perspective(db: Connection, caller: Caller, asked: str | None) -> None:
    """Refuses a peer that asks for another's perspective, without applying the audience rule."""
    if caller.peer is not None and asked not in (None, caller.peer):
        permitted_observer(db, caller, asked)


def peer_scope(db: Connection, caller: Caller, requested: RequestedScope) -> UpstreamScope:
    """The scope for data that mixes sessions: cards, representations, conclusions and chat."""
    observer = permitted_observer(db, caller, requested.observer) or requested.otherwise
    observer_id = None if observer is None else require_peer(db, caller, observer)
    viewer = Viewer(None if caller.is_manager else load_principal(db, observer_id), frozenset())
    only, through = requested.only, None
    if isinstance(requested.scopes, str):
        _require_scope(db, caller, through := requested.scopes)
        observer_id = None  # a scope may draw on any session
    elif requested.scopes is not None:
        only = list(scopes.sessions_in(Reader(db, caller), requested.scopes))

    def sources(session: str) -> tuple[str, ...]:
        if caller.is_manager and not find_session(db, caller.workspace_id, session):
            return ()  # as in Honcho, where an unknown session holds nothing
        found = _servable_sessions(db, caller, viewer, session, observer)
        return tuple(upstream.session for upstream in found)

    named = sources(requested.session) if requested.session else ()
    allowed = None
    if only is not None:
        allowed = tuple(name for session in dict.fromkeys(only) for name in sources(session))
        if len(allowed) > MAX_ALLOWLIST:
            raise Invalid(f"Honcho can be held to at most {MAX_ALLOWLIST} sessions; name fewer.")
    elif viewer.principal is not None:
        allowed = _allowlist_after_leaving(db, observer_id, named)

    if _is_withheld(db, caller, observer_id):
        raise Unavailable(_WITHHELD)
    whose = upstream_peers.c.upstream_workspace_id == caller.workspace_id
    if observer_id is not None:
        whose &= upstream_peers.c.name == observer
    withdrawals = db.scalar(select(func.sum(upstream_peers.c.withdrawals)).where(whose)) or 0
    workspace = upstream_workspace(db, caller)
    return UpstreamScope(
        caller.workspace_id, workspace, observer, named, allowed, withdrawals, through
    )


def _require_scope(db: Connection, caller: Caller, name: str) -> None:
    scopes.get(Reader(db, caller), name)
    if not caller.is_manager:
        raise Forbidden("A scope mixes sessions, so its perspective is not served to an audience.")
    if not all(each.is_wanted for each in scope_sync.differences_in(db, caller.workspace_id, name)):
        raise Unavailable(_WITHHELD)


def session_scope(db: Connection, caller: Caller, session: str) -> UpstreamScope:
    """The scope for summaries, each of which draws on a single upstream session."""
    found = _servable_sessions(db, caller, viewer_of(db, caller), session, caller.peer)
    named = tuple(upstream.session for upstream in found)
    return UpstreamScope(caller.workspace_id, upstream_workspace(db, caller), None, named, None, 0)


def upstream_workspace(db: Connection, caller: Caller) -> str | None:
    own = upstream_workspaces.c.id == caller.workspace_id
    name: str | None = db.scalar(select(upstream_workspaces.c.name).where(own))
    return name


def require_peer(db: Connection, caller: Caller, name: str) -> int:
    id_ = peer_id_of(db, caller.workspace_id, name)
    if id_ is None:
        raise NotFound(f"Peer {name} not found in workspace {caller.workspace}.")
    taken = select(upstream_peers.c.name).where(
        upstream_peers.c.upstream_workspace_id == caller.workspace_id,
        upstream_peers.c.name == name,
        upstream_peers.c.peer_id != id_,
    )
    if db.scalar(taken):
        if purge.count_erased_peers(db, caller.workspace_id):
            raise Unavailable(_WITHHELD)
        raise Forbidden(f"Honcho knows another peer by the name {name}.")
    return id_


def require_membership(
    db: Connection, caller: Caller, name: str, peer: str | None, peer_id: int | None
) -> int:
    """The session's id. Raises unless it exists and the peer, if given, is a present member."""
    session = find_session(db, caller.workspace_id, name)
    if session is None:
        raise NotFound(f"Session {name} not found in workspace {caller.workspace}.")
    if peer is not None and not is_member(db, session.id, peer_id):
        raise Forbidden(f"{peer} is not a member of session {name}.")
    return session.id


def _servable_sessions(
    db: Connection, caller: Caller, viewer: Viewer, session: str, peer: str | None
) -> list[UpstreamSession]:
    who = (peer, viewer.principal.peer) if viewer.principal else (None, None)
    id_ = require_membership(db, caller, session, *who)

    def reads(visibility: Visibility) -> bool:
        return may_read(viewer, Rule(Grant(_NOBODY, id_, visibility)), _NOBODY)

    # A refusal would reveal that something was withdrawn. So an upstream session in which that may
    # have been hidden from the viewer is left out instead.
    parts = [] if reads(Visibility.WORKSPACE) else [upstream_sessions.c.for_guests]
    if reads(Visibility.SESSION) and purge_marks.session_is_withheld(db, id_, *parts):
        raise Unavailable(_WITHHELD)
    return readable_sessions(db, caller, viewer, id_, peer)


def readable_sessions(
    db: Connection, caller: Caller, viewer: Viewer, session_id: int, observer: str | None = None
) -> list[UpstreamSession]:
    """The session's upstream sessions that need no purge and that the viewer may read in full.

    Its annex is among them only for an observer that has conclusions there.
    """
    barred = [
        number
        for number, rule in UnfilteredRecords(db, caller.workspace_id).rules_in(session_id).items()
        if rule.grant.visibility is not Visibility.PRIVATE
        and not may_read(viewer, rule, rule.grant.owner)
    ]
    here = (upstream_sessions.c.session_id == session_id) & ~purge_marks.NEEDS_PURGE
    observed = select(upstream_observers.c.upstream_session_id).filter_by(name=observer)
    here &= ~IS_ANNEX | upstream_sessions.c.id.in_(observed)
    holds_barred = exists().where(
        outbox.c.upstream_session_id == upstream_sessions.c.id,
        is_under(barred),
    )
    return find_sessions(db, here, ~holds_barred) if barred else find_sessions(db, here)


def _sole_listener(db: Connection, caller: Caller, viewer: Viewer) -> str | None:
    """The one peer besides the key's bot that is in every audience, if all are closed pairs."""
    bot = caller.key.rights.require_audience
    if bot is None or not caller.has_workspace_key:
        return None
    bot_id = peer_id_of(db, caller.workspace_id, bot)
    listeners = set()
    for audience in viewer.audiences:
        others = [member for member in audience.members if member.peer != bot_id]
        if not (audience.closed and len(audience.members) == 2 and len(others) == 1):
            return None
        # The bot hears the answer too, and a guest may hear nothing of `workspace` messages.
        if others[0].expired or (audience.has_guest and not others[0].guest):
            return None
        listeners.add(others[0].peer)
    if len(listeners) > 1:
        return None
    return str(db.scalar(select(peers.c.name).where(peers.c.id == listeners.pop())))


def _allowlist_after_leaving(
    db: Connection, peer_id: int | None, named: tuple[str, ...]
) -> tuple[str, ...] | None:
    """The peer's present upstream sessions, newest first, or None if Honcho has it in no other."""
    still_in = exists().where(
        members.c.session_id == upstream_sessions.c.session_id,
        members.c.peer_id == peer_id,
        members.c.present,
    )
    memberships = (
        select(upstream_sessions.c.name)
        .join_from(upstream_members, upstream_sessions)
        .where(upstream_members.c.peer_id == peer_id, ~upstream_members.c.stand_in)
    )
    if db.scalar(memberships.where(~still_in).limit(1)) is None:
        return None
    present = (
        memberships.where(still_in).order_by(upstream_sessions.c.id.desc()).limit(MAX_ALLOWLIST)
    )
    return tuple(dict.fromkeys((*named, *db.scalars(present))))[:MAX_ALLOWLIST]


def _is_withheld(db: Connection, caller: Caller, observer_id: int | None) -> bool:
    if purge.count_erased_peers(
        db, caller.workspace_id
    ):  # anyone may hold a card about an erased peer
        return True
    if client_writes.is_outdated_upstream(db, caller.workspace_id, observer_id):
        return True
    if observer_id is None:
        return purge_marks.workspace_is_withheld(db, caller.workspace_id)
    return purge_marks.peer_is_withheld(db, observer_id)


def session_names(db: Connection, caller: Caller, names: Iterable[str]) -> dict[str, str]:
    sent = upstream_sessions.c
    query = select(sent.name, sessions.c.name).join(sessions, sessions.c.id == sent.session_id)
    named = sent.workspace_id == caller.workspace_id, among(sent.name, names)
    return {row[0]: row[1] for row in db.execute(query.where(*named))}


def peer_names(db: Connection, caller: Caller, names: Iterable[str]) -> dict[str, str]:
    sent = upstream_peers.c
    query = select(sent.name, peers.c.name).join(peers, peers.c.id == sent.peer_id)
    named = sent.upstream_workspace_id == caller.workspace_id, among(sent.name, names)
    return {row[0]: row[1] for row in db.execute(query.where(*named))}


def restore_names(db: Connection, caller: Caller, text: str) -> str:
    """Replaces each upstream name that the LLM copied whole with the name that clients know."""
    words = {word for word in _WORD.findall(text) if "-" in word}  # a suffix follows a hyphen
    if not words:
        return text
    known = {upstream_workspace(db, caller) or caller.workspace: caller.workspace}
    known |= session_names(db, caller, words) | peer_names(db, caller, words)
    return _WORD.sub(lambda word: known.get(word[0], word[0]), text)


def split_unfinished(text: str) -> tuple[str, str]:
    """Splits streamed text into what can be restored now, and a tail that may begin a name."""
    last = _WORD.match(text[::-1])
    cut = len(text) - (last.end() if last and last.end() <= MAX_NAME else 0)
    return text[:cut], text[cut:]
