"""Sessions. One is managed by a workspace key, or by the peer that created it, while a member."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, delete, insert, literal, select

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller
from sinan.access.viewers import is_closed
from sinan.conversations import profiles
from sinan.conversations.filters import Field, Filters, Kind, compile_filters
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import Forbidden, NotFound
from sinan.records import membership
from sinan.records.erasing import erase
from sinan.records.membership import Configuration, SessionRef
from sinan.records.notices import reliance
from sinan.records.peers import peer_id_of
from sinan.records.record import RecordType
from sinan.store import scrub
from sinan.store.columns import now
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import members, records, sessions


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


def find(db: Connection, caller: Caller, name: str) -> Session | None:
    row = db.execute(_BY_NAME, {"workspace": caller.workspace_id, "name": name}).first()
    return Session(Profile.of(row), row.creator_id) if row else None


def get(db: Connection, caller: Caller, name: str) -> Session:
    if session := find(db, caller, name):
        return session
    raise NotFound(f"Session {name} not found in workspace {caller.workspace}.")


def create(
    db: Connection,
    caller: Caller,
    name: str,
    joining: Mapping[str, Configuration],
    *,
    cloned: bool = False,
) -> Session:
    """A peer that creates a session is a member of it."""
    require_creator(caller)
    creator = caller.key.rights.peer
    row = {
        "workspace_id": caller.workspace_id,
        "name": name,
        "created_at": now(),
        "creator_id": caller.peer_id if creator else None,
        "cloned": cloned,
    }
    db.execute(insert(sessions), row)
    session = get(db, caller, name)
    membership.join(db, caller, session.ref, {**({creator: {}} if creator else {}), **joining})
    return session


def require_creator(caller: Caller) -> None:
    if not (caller.has_workspace_key or caller.key.rights.create_sessions):
        raise Forbidden(
            "This key may not create sessions: that takes a workspace key, "
            "or a peer key made with create_sessions."
        )


def is_inside(db: Connection, caller: Caller, session: Session) -> bool:
    return caller.peer is None or membership.is_member(db, session.profile.id, caller.peer_id)


def require_inside(db: Connection, caller: Caller, session: Session) -> None:
    if not is_inside(db, caller, session):
        raise Forbidden(f"{caller.peer} is not a member of session {session.profile.name}.")


def manages(db: Connection, caller: Caller, session: Session) -> bool:
    return caller.has_workspace_key or (
        caller.key.rights.create_sessions
        and session.creator_id == caller.peer_id
        and is_inside(db, caller, session)
    )


def require_manager(db: Connection, caller: Caller, session: Session, action: str) -> None:
    if not manages(db, caller, session):
        raise Forbidden(
            f"Only a workspace key, or the member that created session {session.profile.name} "
            f"using a key with create_sessions, may {action}."
        )


def shown(db: Connection, caller: Caller, session: Session) -> Profile:
    """An outsider sees only that the session exists."""
    if is_inside(db, caller, session):
        return session.profile
    return replace(session.profile, metadata={}, configuration={})


def get_or_create(
    db: Connection, caller: Caller, name: str, edit: Edit, joining: Mapping[str, Configuration]
) -> tuple[Profile, bool]:
    """Also applies the edit and adds the peers. A peer key gets through if that changes nothing."""
    session = find(db, caller, name)
    created = session is None
    if session is None:
        session = create(db, caller, name, joining)
    elif joining:
        admit(db, caller, session, joining)
    return shown(db, caller, apply(db, caller, session, edit)), created


def admit(
    db: Connection, caller: Caller, session: Session, joining: Mapping[str, Configuration]
) -> None:
    if not caller.has_workspace_key:
        require_inside(db, caller, session)
        if joining.keys() - membership.members_of(db, session.profile.id).keys():
            require_manager(db, caller, session, "add members")
    membership.join(db, caller, session.ref, joining)


def apply(db: Connection, caller: Caller, session: Session, edit: Edit) -> Session:
    if edit == Edit():
        return session
    if not caller.has_workspace_key:
        # Before comparing, or the answer would tell an outsider whether it had guessed right.
        require_inside(db, caller, session)
    before, after = session.profile, edit.applied_to(session.profile, merge_configuration=True)
    if profiles.differs(before, after):
        require_manager(db, caller, session, "change it")
        profiles.save(db, sessions, after)
        if is_closed(before.metadata) != is_closed(after.metadata):
            action = Action.SESSION_CLOSED if is_closed(after.metadata) else Action.SESSION_OPENED
            audit.note(db, caller, action, [Subject()], session=after.name)
    return replace(session, profile=after)


def list_sessions(
    db: Connection, caller: Caller, filters: Filters | None, paging: Paging, of: str | None = None
) -> Page[Profile]:
    """A peer sees those that it is in. `of` narrows them to another's, past ones included."""
    caller.require_audience()
    fields = profiles.filter_fields(sessions, caller.workspace)
    fields["is_active"] = Field(literal(True), Kind.FLAG)
    query = select(sessions).where(
        sessions.c.workspace_id == caller.workspace_id, *compile_filters(filters, fields)
    )
    for audience in caller.audiences:  # another session's metadata is not for these listeners
        query = query.where(sessions.c.name == audience)
    joined = select(members.c.session_id)
    if caller.peer is not None:
        joined = joined.where(members.c.present)
        query = query.where(sessions.c.id.in_(joined.where(members.c.peer_id == caller.peer_id)))
    if of is not None:
        peer_id = peer_id_of(db, caller.workspace_id, of)
        query = query.where(sessions.c.id.in_(joined.where(members.c.peer_id == peer_id)))
    return page_of(db, query, [sessions.c.id], paging, Profile.of)


def delete_session(db: Connection, caller: Caller, name: str) -> None:
    """Erases its messages, private ones too, and their clones. Memories stay with their owners."""
    caller.require_workspace_key("delete a session")
    id_ = get(db, caller, name).profile.id
    said = (records.c.session_id == id_, records.c.type == RecordType.MESSAGE)
    erase(db, caller, db.scalars(select(records.c.id).where(*said)).all())
    leaving = db.scalars(select(members.c.peer_id).filter_by(session_id=id_, present=True)).all()
    db.execute(delete(sessions).where(sessions.c.id == id_))
    reliance.after_losing_access(db, leaving)
    scrub.request(db, caller.workspace_id, records=0)
    audit.note(db, caller, Action.SESSION_DELETED, [Subject()], session=name)
