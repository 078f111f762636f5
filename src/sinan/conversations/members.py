"""A session's members, as clients manage them."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.conversations import sessions
from sinan.conversations.peers import PEER_ORDER
from sinan.conversations.profiles import Edit, Profile
from sinan.conversations.sessions import Session
from sinan.errors import NotFound
from sinan.records import membership
from sinan.records.membership import Configuration
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import members, peers


def add_members(
    db: Connection, caller: Caller, name: str, joining: Mapping[str, Configuration]
) -> Profile:
    return sessions.get_or_create(db, caller, name, Edit(), joining)[0]


def set_members(
    db: Connection, caller: Caller, name: str, wanted: Mapping[str, Configuration]
) -> Profile:
    session = sessions.get(db, caller, name)
    if not caller.has_workspace_key:
        sessions.require_inside(db, caller, session)
    present = membership.members_of(db, session.profile.id)
    if present != wanted:
        sessions.require_manager(db, caller, session, "set its members")
        membership.leave(db, caller, session.ref, present.keys() - wanted.keys())
        staying = {peer: wanted[peer] for peer in wanted if peer in present}
        membership.configure(db, caller, session.ref, staying)
        membership.join(db, caller, session.ref, wanted)
    return sessions.shown(db, caller, session)


def remove_members(db: Connection, caller: Caller, name: str, leaving: Sequence[str]) -> Profile:
    """Any peer may remove itself."""
    session = sessions.get(db, caller, name)
    if set(leaving) - {caller.peer}:
        sessions.require_manager(db, caller, session, "remove other members")
    membership.leave(db, caller, session.ref, leaving)
    return sessions.shown(db, caller, session)


def list_members(db: Connection, caller: Caller, name: str, paging: Paging) -> Page[Profile]:
    """As in Honcho, a session that does not exist has none."""
    session = sessions.find(db, caller, name)
    if session is None:
        return Page([], 0, paging)
    sessions.require_inside(db, caller, session)
    present = select(members.c.peer_id).where(
        members.c.session_id == session.profile.id, members.c.present
    )
    return page_of(db, select(peers).where(peers.c.id.in_(present)), PEER_ORDER, paging, Profile.of)


def get_configuration(db: Connection, caller: Caller, name: str, peer: str) -> Configuration:
    session = sessions.get(db, caller, name)
    sessions.require_inside(db, caller, session)
    return _configuration(db, session, peer)


def update_configuration(
    db: Connection, caller: Caller, name: str, peer: str, changed: Configuration
) -> None:
    """Any member may change its own."""
    session = sessions.get(db, caller, name)
    if peer != caller.peer:
        sessions.require_manager(db, caller, session, "configure other members")
    membership.configure(
        db, caller, session.ref, {peer: _configuration(db, session, peer) | changed}
    )


def _configuration(db: Connection, session: Session, peer: str) -> Configuration:
    configuration = membership.members_of(db, session.profile.id).get(peer)
    if configuration is None:
        raise NotFound(f"Peer {peer} is not a member of session {session.profile.name}.")
    return configuration
