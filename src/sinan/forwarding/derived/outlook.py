"""Whose perspective a caller may take, and on which upstream sessions.

An LLM's answer cannot be filtered, so this is decided before Honcho is asked, and again after.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, may_read
from sinan.access.rules import Grant, Rule, Visibility, decode_rule
from sinan.access.viewers import load_reader, viewer_of
from sinan.errors import Forbidden, Invalid, NotFound, Unavailable
from sinan.forwarding import departed, taint, written
from sinan.forwarding.placement import Place, places
from sinan.records.membership import find_session, is_member
from sinan.records.peers import peer_id_of
from sinan.store.columns import among
from sinan.store.tables import (
    members,
    outbox,
    peers,
    records,
    rules,
    upstream_members,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
)
from sinan.upstream.derived import MAX_ALLOWLIST

_NOBODY = 0
_WITHHELD = "Honcho is being made to forget something that this draws on. Try again shortly."
_OVERTAKEN = "What this draws on changed while Honcho was answering. Ask again."
_CLOSED_PAIR = (
    "Cards, representations, conclusions and chat mix sessions. Under an audience they are served "
    "only in a closed session of two, to a workspace key made with require_audience, from the "
    "perspective of the member who is not the bot."
)


@dataclass(frozen=True, slots=True)
class Stance:
    """What a request asks for, in Sinan's names."""

    #: None: the caller's own. If it has none, `otherwise`, or failing that everyone's.
    observer: str | None = None
    session: str | None = None
    #: The only sessions to draw on.
    only: Sequence[str] | None = None
    otherwise: str | None = None


@dataclass(frozen=True, slots=True)
class Outlook:
    """What Honcho may be asked for a stance, in upstream names."""

    workspace_id: int
    #: None while nothing of the workspace has been sent.
    workspace: str | None
    observer: str | None
    #: What may be read of the stance's session, oldest first.
    named: tuple[str, ...]
    #: The only sessions that may be drawn on. None also admits dreams, which mix sessions.
    allowed: tuple[str, ...] | None
    #: Grows with each withdrawal from the perspective, so a finished purge still shows.
    withdrawals: int

    def confirm(self, later: "Outlook") -> None:
        """Passes if an answer given for this outlook may still be served under the later one."""
        within = later.allowed is None or (
            self.allowed is not None and set(self.allowed) <= set(later.allowed)
        )
        if not (
            within
            and set(self.named) <= set(later.named)
            and (self.workspace_id, self.observer) == (later.workspace_id, later.observer)
            and self.withdrawals == later.withdrawals
        ):
            raise Unavailable(_OVERTAKEN)


def perspective(db: Connection, caller: Caller, asked: str | None) -> str | None:
    """The one that it may take. Only a manager gets None, and only by asking for none."""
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


def of_peer(db: Connection, caller: Caller, stance: Stance) -> Outlook:
    """For what mixes sessions: cards, representations, conclusions and chat."""
    observer = perspective(db, caller, stance.observer) or stance.otherwise
    observer_id = None if observer is None else known_peer(db, caller, observer)
    viewer = Viewer(None if caller.is_manager else load_reader(db, observer_id))

    def sources(session: str) -> tuple[str, ...]:
        found = servable(db, caller, viewer, session, observer)
        return tuple(place.session for place in found)

    named = sources(stance.session) if stance.session else ()
    allowed = None
    if stance.only is not None:
        allowed = tuple(name for session in dict.fromkeys(stance.only) for name in sources(session))
        if len(allowed) > MAX_ALLOWLIST:
            raise Invalid(f"Honcho can be held to at most {MAX_ALLOWLIST} sessions; name fewer.")
    elif viewer.reader is not None:
        allowed = _unless_it_left_none(db, observer_id, named)

    if _is_withheld(db, caller, observer_id):
        raise Unavailable(_WITHHELD)
    whose = upstream_peers.c.upstream_workspace_id == caller.workspace_id
    if observer is not None:
        whose &= upstream_peers.c.name == observer
    withdrawals = db.scalar(select(func.sum(upstream_peers.c.withdrawals)).where(whose)) or 0
    workspace = upstream_name(db, caller)
    return Outlook(caller.workspace_id, workspace, observer, named, allowed, withdrawals)


def of_session(db: Connection, caller: Caller, session: str) -> Outlook:
    """For summaries, which draw on one upstream session alone."""
    found = servable(db, caller, viewer_of(db, caller), session, caller.peer)
    named = tuple(place.session for place in found)
    return Outlook(caller.workspace_id, upstream_name(db, caller), None, named, None, 0)


def upstream_name(db: Connection, caller: Caller) -> str | None:
    own = upstream_workspaces.c.id == caller.workspace_id
    name: str | None = db.scalar(select(upstream_workspaces.c.name).where(own))
    return name


def known_peer(db: Connection, caller: Caller, name: str) -> int:
    id_ = peer_id_of(db, caller.workspace_id, name)
    if id_ is None:
        raise NotFound(f"Peer {name} not found in workspace {caller.workspace}.")
    taken = select(upstream_peers.c.name).where(
        upstream_peers.c.upstream_workspace_id == caller.workspace_id,
        upstream_peers.c.name == name,
        upstream_peers.c.peer_id != id_,
    )
    if db.scalar(taken):
        if departed.count(db, caller.workspace_id):
            raise Unavailable(_WITHHELD)
        raise Forbidden(f"Honcho knows another peer by the name {name}.")
    return id_


def joined_session(
    db: Connection, caller: Caller, name: str, peer: str | None, peer_id: int | None
) -> int:
    """Its id, if the peer is in it now. With no peer, if it exists."""
    session = find_session(db, caller.workspace_id, name)
    if session is None:
        raise NotFound(f"Session {name} not found in workspace {caller.workspace}.")
    if peer is not None and not is_member(db, session.id, peer_id):
        raise Forbidden(f"{peer} is not a member of session {name}.")
    return session.id


def servable(
    db: Connection, caller: Caller, viewer: Viewer, session: str, peer: str | None
) -> list[Place]:
    who = (peer, viewer.reader.peer) if viewer.reader else (None, None)
    id_ = joined_session(db, caller, session, *who)

    def reads(visibility: Visibility) -> bool:
        return may_read(viewer, Rule(Grant(_NOBODY, id_, visibility)))

    # A refusal would tell of a withdrawal, so a part where it may have been of something hidden
    # is left out instead.
    parts = [] if reads(Visibility.WORKSPACE) else [upstream_sessions.c.for_guests]
    if reads(Visibility.SESSION) and taint.session_is_withheld(db, id_, *parts):
        raise Unavailable(_WITHHELD)
    return readable_places(db, caller, viewer, id_)


def readable_places(db: Connection, caller: Caller, viewer: Viewer, session_id: int) -> list[Place]:
    """The session's upstream sessions that are not tainted, and whose every message it may read."""
    in_session = select(rules.c.number, rules.c.definition).where(
        rules.c.workspace_id == caller.workspace_id, rules.c.session_id == session_id
    )
    barred = [
        number
        for number, definition in db.execute(in_session)
        if (rule := decode_rule(definition)).grant.visibility is not Visibility.PRIVATE
        and not may_read(viewer, rule)
    ]
    here = (upstream_sessions.c.session_id == session_id) & ~taint.TAINTED
    holds_barred = exists().where(
        outbox.c.upstream_session_id == upstream_sessions.c.id,
        records.c.id == outbox.c.record_id,
        among(records.c.rule, barred),
    )
    return places(db, here, ~holds_barred) if barred else places(db, here)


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


def _unless_it_left_none(
    db: Connection, peer_id: int | None, named: tuple[str, ...]
) -> tuple[str, ...] | None:
    """Its present sessions, newest first, if Honcho has it in any other."""
    still_in = exists().where(
        members.c.session_id == upstream_sessions.c.session_id,
        members.c.peer_id == peer_id,
        members.c.present,
    )
    seats = (
        select(upstream_sessions.c.name)
        .join_from(upstream_members, upstream_sessions)
        .where(upstream_members.c.peer_id == peer_id, ~upstream_members.c.stand_in)
    )
    if db.scalar(seats.where(~still_in).limit(1)) is None:
        return None
    present = seats.where(still_in).order_by(upstream_sessions.c.id.desc()).limit(MAX_ALLOWLIST)
    return tuple(dict.fromkeys((*named, *db.scalars(present))))[:MAX_ALLOWLIST]


def _is_withheld(db: Connection, caller: Caller, observer_id: int | None) -> bool:
    if departed.count(db, caller.workspace_id):  # anyone may hold a card about an erased peer
        return True
    if written.is_outdated_upstream(db, caller.workspace_id, observer_id):
        return True
    if observer_id is None:
        return taint.workspace_is_withheld(db, caller.workspace_id)
    return taint.peer_is_withheld(db, observer_id)
