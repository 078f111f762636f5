"""Sessions and their members.

A session is managed by a workspace key, or by the peer that created it while that is a member.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import (
    Connection,
    bindparam,
    delete,
    insert,
    literal,
    select,
)

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import is_closed
from sinan.access.write_policy import Change, Target, authorize
from sinan.conversations import membership, profiles
from sinan.conversations.membership import Configuration
from sinan.conversations.peers import PEER_ORDER
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import (
    Forbidden,
    NotFound,
)
from sinan.repository import directory
from sinan.repository.models import (
    SessionRef,
)
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store import scrub
from sinan.store.columns import (
    now,
)
from sinan.store.filters import Field, Filters, Kind, compile_filters
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import members, peers, sessions


@dataclass(frozen=True, slots=True)
class Session:
    profile: Profile
    creator_id: int | None

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.profile.id, self.profile.name)


_BY_NAME = select(sessions).where(
    sessions.c.workspace_id == bindparam("workspace"), sessions.c.name == bindparam("name")
)


def find(reader: Reader, name: str) -> Session | None:
    row = reader.db.execute(_BY_NAME, {"workspace": reader.workspace_id, "name": name}).first()
    return Session(Profile.of(row), row.creator_id) if row else None


def get(reader: Reader, name: str) -> Session:
    if session := find(reader, name):
        return session
    raise NotFound(f"Session {name} not found in workspace {reader.caller.workspace}.")


def create(
    writer: Writer,
    name: str,
    joining: Mapping[str, Configuration],
    *,
    cloned: bool = False,
) -> Session:
    """A peer that creates a session is a member of it."""
    writer.authorize(Change.CREATE_SESSION)
    creator = writer.caller.key.rights.peer
    row = {
        "workspace_id": writer.workspace_id,
        "name": name,
        "created_at": now(),
        "creator_id": writer.caller.peer_id if creator else None,
        "cloned": cloned,
    }
    writer.db.execute(insert(sessions), row)
    session = get(writer, name)
    membership.join(writer, session.ref, {**({creator: {}} if creator else {}), **joining})
    return session


def is_inside(reader: Reader, session: Session) -> bool:
    return reader.caller.peer is None or directory.is_member(
        reader.db, session.profile.id, reader.caller.peer_id
    )


def require_inside(reader: Reader, session: Session) -> None:
    if not is_inside(reader, session):
        raise Forbidden(f"{reader.caller.peer} is not a member of session {session.profile.name}.")


def _authorize(writer: Writer, change: Change, session: Session) -> None:
    is_creator = session.creator_id == writer.caller.peer_id
    target = Target(session.profile.name, is_inside(writer, session), is_creator)
    authorize(writer.caller, change, target)


def shown(reader: Reader, session: Session) -> Profile:
    """An outsider sees only that the session exists."""
    if is_inside(reader, session):
        return session.profile
    return replace(session.profile, metadata={}, configuration={})


def get_or_create(
    writer: Writer, name: str, edit: Edit, joining: Mapping[str, Configuration]
) -> tuple[Profile, bool]:
    """Also applies the edit and adds the peers. A peer key gets through if that changes nothing."""
    session = find(writer, name)
    created = session is None
    if session is None:
        session = create(writer, name, joining)
    elif joining:
        admit(writer, session, joining)
    return shown(writer, apply(writer, session, edit)), created


def admit(writer: Writer, session: Session, joining: Mapping[str, Configuration]) -> None:
    if not writer.caller.has_workspace_key:
        require_inside(writer, session)
    if joining.keys() - membership.members_of(writer.db, session.profile.id).keys():
        _authorize(writer, Change.CHANGE_MEMBERS, session)
    membership.join(writer, session.ref, joining)


def apply(writer: Writer, session: Session, edit: Edit) -> Session:
    if edit == Edit():
        return session
    if not writer.caller.has_workspace_key:
        # Before comparing, or the answer would tell an outsider whether it had guessed right.
        require_inside(writer, session)
    before, after = session.profile, edit.applied_to(session.profile, merge_configuration=True)
    if profiles.differs(before, after):
        _authorize(writer, Change.CHANGE_SESSION, session)
        profiles.save(writer.db, sessions, after)
        if is_closed(before.metadata) != is_closed(after.metadata):
            action = Action.SESSION_CLOSED if is_closed(after.metadata) else Action.SESSION_OPENED
            audit.note(writer.db, writer.caller, action, [Subject()], session=after.name)
    return replace(session, profile=after)


def list_sessions(
    reader: Reader, filters: Filters | None, paging: Paging, of: str | None = None
) -> Page[Profile]:
    """A peer sees those that it is in. `of` narrows them to another's, past ones included."""
    reader.caller.require_audience()
    fields = profiles.filter_fields(sessions, reader.caller.workspace)
    fields["is_active"] = Field(literal(True), Kind.FLAG)
    query = select(sessions).where(
        sessions.c.workspace_id == reader.workspace_id, *compile_filters(filters, fields)
    )
    for (
        audience
    ) in reader.caller.audiences:  # another session's metadata is not for these listeners
        query = query.where(sessions.c.name == audience)
    joined = select(members.c.session_id)
    if reader.caller.peer is not None:
        joined = joined.where(members.c.present)
        query = query.where(
            sessions.c.id.in_(joined.where(members.c.peer_id == reader.caller.peer_id))
        )
    if of is not None:
        peer_id = reader.peer_id(of)
        query = query.where(sessions.c.id.in_(joined.where(members.c.peer_id == peer_id)))
    return page_of(reader.db, query, [sessions.c.id], paging, Profile.of)


def delete_session(writer: Writer, name: str, *, at_once: bool = False) -> None:
    """Erases its messages, private ones too, and their clones. Memories stay with their owners.

    `at_once` removes their rows in this commit however many they are, which frees their ids.
    """
    writer.authorize(Change.DELETE_SESSION)
    id_ = get(writer, name).profile.id
    writer.erase_messages_of(id_, at_once=at_once)
    leaving = writer.db.scalars(
        select(members.c.peer_id).filter_by(session_id=id_, present=True)
    ).all()
    writer.db.execute(delete(sessions).where(sessions.c.id == id_))
    writer.access_changed(lost_by=leaving)
    scrub.request(writer.db, writer.workspace_id, records=0)
    audit.note(writer.db, writer.caller, Action.SESSION_DELETED, [Subject()], session=name)


def add_members(writer: Writer, name: str, joining: Mapping[str, Configuration]) -> Profile:
    return get_or_create(writer, name, Edit(), joining)[0]


def set_members(writer: Writer, name: str, wanted: Mapping[str, Configuration]) -> Profile:
    session = get(writer, name)
    if not writer.caller.has_workspace_key:
        require_inside(writer, session)
    present = membership.members_of(writer.db, session.profile.id)
    if present != wanted:
        _authorize(writer, Change.CHANGE_MEMBERS, session)
        membership.leave(writer, session.ref, present.keys() - wanted.keys())
        staying = {peer: wanted[peer] for peer in wanted if peer in present}
        membership.configure(writer, session.ref, staying)
        membership.join(writer, session.ref, wanted)
    return shown(writer, session)


def remove_members(writer: Writer, name: str, leaving: Sequence[str]) -> Profile:
    """Any peer may remove itself."""
    session = get(writer, name)
    if set(leaving) - {writer.caller.peer}:
        _authorize(writer, Change.CHANGE_MEMBERS, session)
    membership.leave(writer, session.ref, leaving)
    return shown(writer, session)


def list_members(reader: Reader, name: str, paging: Paging) -> Page[Profile]:
    """As in Honcho, a session that does not exist has none."""
    session = find(reader, name)
    if session is None:
        return Page([], 0, paging)
    require_inside(reader, session)
    present = select(members.c.peer_id).where(
        members.c.session_id == session.profile.id, members.c.present
    )
    return page_of(
        reader.db, select(peers).where(peers.c.id.in_(present)), PEER_ORDER, paging, Profile.of
    )


def get_configuration(reader: Reader, name: str, peer: str) -> Configuration:
    session = get(reader, name)
    require_inside(reader, session)
    return _configuration(reader.db, session, peer)


def update_configuration(writer: Writer, name: str, peer: str, changed: Configuration) -> None:
    """Any member may change its own."""
    session = get(writer, name)
    if peer != writer.caller.peer:
        _authorize(writer, Change.CHANGE_MEMBERS, session)
    membership.configure(
        writer, session.ref, {peer: _configuration(writer.db, session, peer) | changed}
    )


def _configuration(db: Connection, session: Session, peer: str) -> Configuration:
    configuration = membership.members_of(db, session.profile.id).get(peer)
    if configuration is None:
        raise NotFound(f"Peer {peer} is not a member of session {session.profile.name}.")
    return configuration
