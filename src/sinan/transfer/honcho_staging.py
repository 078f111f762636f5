"""The copy of a Honcho workspace while it is unfinished, and the commit that finishes it.

Each function is one transaction. The copy has a name that no request can spell and nothing left to
send, so neither clients nor a running forwarder touch it. Its sessions hold a prefix of Honcho's
messages, which is all that a later run needs in order to resume.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import (
    Connection,
    Table,
    Text,
    cast,
    exists,
    false,
    func,
    insert,
    literal,
    select,
    update,
)

from sinan.access.callers import Caller, is_closed, workspace_id_of
from sinan.access.keys import Key, Rights
from sinan.access.rules import Visibility
from sinan.conversations import membership, messages
from sinan.conversations import scopes as scoping
from sinan.conversations import sessions as conversations
from sinan.conversations.groups import set_group
from sinan.conversations.membership import Configuration
from sinan.conversations.workspaces import delete_workspace
from sinan.errors import Conflict, Invalid, NotFound
from sinan.honcho.client import MANAGED_TAG, SCOPE_PREFIX, ListedMessage, Profile
from sinan.honcho.scope_sync import note_observers
from sinan.repository import upstream_clones
from sinan.repository.directory import ensure_peers
from sinan.repository.metadata import RULE_KEYS, declared_entities, stated_sharing
from sinan.repository.reader import Reader
from sinan.repository.unfiltered import (
    UnfilteredRecords,
    taken_ids,
)
from sinan.repository.writer import NewMessage
from sinan.store import changes
from sinan.store.columns import among, now
from sinan.store.tables import (
    members,
    outbox,
    peers,
    scopes,
    sessions,
    upstream_members,
    upstream_observers,
    upstream_peers,
    upstream_sessions,
    upstream_workspaces,
    workspaces,
)
from sinan.transfer.import_support import import_writer

#: The metadata key under which keys that Sinan would refuse are kept as they were.
SET_ASIDE = "imported_metadata"


def draft_of(message: ListedMessage, open_visibilities: Collection[str]) -> NewMessage:
    """Never refuses a message. One whose rule cannot be read is its author's alone.

    `open_visibilities` are the words, such as `public`, by which the application meant no limit.
    """
    metadata, aside = dict(message.metadata), {}
    if not _passes(declared_entities, metadata):
        aside["entities"] = metadata.pop("entities")
    if any(metadata.get("visibility") == word for word in open_visibilities):
        aside["visibility"] = metadata.pop("visibility")
    if not _passes(stated_sharing, metadata):
        unclear = [k for k in metadata if k in RULE_KEYS or not _passes(stated_sharing, {k: None})]
        aside |= {key: metadata.pop(key) for key in unclear}
        metadata["visibility"] = Visibility.PRIVATE.value
    if aside:
        if SET_ASIDE in metadata:
            aside[SET_ASIDE] = metadata[SET_ASIDE]
        metadata[SET_ASIDE] = aside
    return messages.draft(message.peer_id, message.content, metadata, None, message.created_at)


def _passes(check: Callable[[Mapping[str, Any]], object], metadata: Mapping[str, Any]) -> bool:
    try:
        check(metadata)
    except Invalid:
        return False
    return True


_OVERTAKEN = "Another import of this workspace is running. Let it finish, or run this one again."


@dataclass(frozen=True, slots=True)
class Roster:
    present: Mapping[str, Configuration]
    #: Everyone who was ever a member.
    ever: Collection[str]


def is_staged(db: Connection, source: str) -> bool:
    return workspace_id_of(db, _staged_name(source)) is not None


def importer(db: Connection, source: str, adopted: str | None = None) -> Caller:
    """Who writes the copy, or the workspace that it became. The audit log calls it `import`."""
    id_ = workspace_id_of(db, adopted or _staged_name(source))
    if id_ is None:
        raise Conflict(_OVERTAKEN)
    key = Key("import", id_, source, now(), Rights())
    return Caller(key, id_, source, peer=None, peer_id=None, audiences=(), named_session=None)


def put_workspace(db: Connection, workspace: Profile) -> None:
    if not is_staged(db, workspace.id):
        db.execute(insert(workspaces).values(name=_staged_name(workspace.id), created_at=now()))
    # A run that was cut off after claiming it has left the claim, which is not the application's.
    if not MANAGED_TAG.items() <= workspace.metadata.items():
        _save(db, workspaces, importer(db, workspace.id).workspace_id, workspace)


def put_peers(db: Connection, caller: Caller, found: Sequence[Profile]) -> None:
    ids = ensure_peers(db, caller.workspace_id, (peer.id for peer in found))
    for peer in found:
        _save(db, peers, ids[peer.id], peer)


def put_session(db: Connection, caller: Caller, profile: Profile, roster: Roster) -> None:
    writer = import_writer(db, caller)
    found = conversations.find(writer, profile.id)
    session = (found or conversations.create(writer, profile.id, {})).ref
    _save(db, sessions, session.id, profile)
    known = db.scalars(
        select(peers.c.name).join_from(members, peers).where(members.c.session_id == session.id)
    )
    unseen = set(roster.ever) - set(known) - roster.present.keys()
    membership.join(writer, session, {name: {} for name in sorted(unseen)})
    here = membership.members_of(db, session.id).keys()
    membership.leave(writer, session, here - roster.present.keys())
    staying = {name: each for name, each in roster.present.items() if name in here}
    membership.configure(writer, session, staying)
    membership.join(writer, session, roster.present)


def put_scope(db: Connection, caller: Caller, profile: Profile, inside: Sequence[str]) -> None:
    writer = import_writer(db, caller)
    scope, _ = scoping.get_or_create(writer, profile.id, profile.metadata)
    db.execute(update(scopes).filter_by(id=scope.id), {"created_at": profile.created_at})
    for name in scoping.sessions_in(writer, [profile.id]).keys() - set(inside):
        scoping.remove_session(writer, profile.id, name)
    scoping.add_sessions(writer, profile.id, [s for s in inside if conversations.find(writer, s)])


def complete_scope(
    db: Connection, caller: Caller, profile: Profile, inside: Sequence[str], ever: Sequence[str]
) -> None:
    """Adds what only Honcho knows of a scope to an adopted workspace, which may have it by now."""
    own = select(scopes).filter_by(workspace_id=caller.workspace_id, name=profile.id)
    if db.execute(own).first() is None:
        put_scope(db, caller, profile, [])
    observer, sent = SCOPE_PREFIX + profile.id, upstream_sessions.c
    noted = select(upstream_observers.c.upstream_session_id).filter_by(name=observer)
    unnoted = db.execute(
        select(sent.id, sent.name, sessions.c.name)
        .outerjoin(sessions, sessions.c.id == sent.session_id)
        .where(sent.workspace_id == caller.workspace_id, sent.id.not_in(noted))
        .where(among(sent.name, {*ever, *inside}))
        .order_by(sent.id)
    ).all()
    for id_, upstream, _ in unnoted:
        note_observers(db, id_, [observer], upstream in inside)
    added = [name for _, upstream, name in unnoted if name and upstream in inside]
    scoping.add_sessions(import_writer(db, caller), profile.id, added)


def message_counts(db: Connection, caller: Caller) -> dict[str, int]:
    """For every session of the copy."""
    counts = UnfilteredRecords(db, caller.workspace_id).messages_by_session()
    own = select(sessions.c.name, sessions.c.id).filter_by(workspace_id=caller.workspace_id)
    return {name: counts.get(id_, 0) for name, id_ in db.execute(own)}


def ends_with(db: Connection, caller: Caller, session: str, message: ListedMessage) -> bool:
    session_id = conversations.get(Reader(db, caller), session).ref.id
    last = UnfilteredRecords(db, caller.workspace_id).last_message(session_id)
    return last is not None and (last.text, last.occurred_at) == (
        message.content,
        message.created_at,
    )


def add_messages(
    db: Connection, caller: Caller, name: str, position: int, drafts: Mapping[str, NewMessage]
) -> int:
    """Appends the messages, given by Honcho's ids. Returns how many of those ids were taken."""
    writer = import_writer(db, caller)
    session = conversations.get(writer, name).ref
    if position != UnfilteredRecords(db, caller.workspace_id).count_messages(session.id):
        raise Conflict(_OVERTAKEN)
    taken = taken_ids(db, drafts)
    for group in {group for each in drafts.values() for group in each.sharing.allowed_groups}:
        set_group(writer, group, [])  # Honcho has no groups, and an empty one admits nobody
    new = [each if id_ in taken else replace(each, public_id=id_) for id_, each in drafts.items()]
    added = writer.post(session, new)
    entries = among(outbox.c.record_id, (record.id for record in added))
    db.execute(update(outbox).where(entries).values(state="sent"))
    return len(taken)


def drop_session(db: Connection, caller: Caller, name: str) -> None:
    """From the copy alone: until the handover, nothing ties it to Honcho's."""
    conversations.delete_session(import_writer(db, caller), name, at_once=True)


def discard(db: Connection, source: str) -> None:
    """Erases the copy, and leaves Honcho as it is."""
    if not is_staged(db, source):
        raise NotFound(f"There is no unfinished import of {source}.")
    caller = importer(db, source)
    for name in message_counts(db, caller):
        drop_session(db, caller, name)
    delete_workspace(import_writer(db, caller))


def _staged_name(source: str) -> str:
    return f"importing:{source}"


def _save(db: Connection, table: Table, id_: int, profile: Profile) -> None:
    values: dict[str, Any] = profile.model_dump(exclude={"id"})
    db.execute(update(table).where(table.c.id == id_), values)


@dataclass(frozen=True, slots=True)
class Survey:
    """What a finished copy holds."""

    peers: int
    sessions: int
    messages: int
    #: How many private messages each session has, for those with any. Honcho has read them.
    private: dict[str, int]
    #: The sessions with messages that a departed member can still reach in Honcho.
    departed: list[str]
    #: The sessions whose metadata says `closed`, which has a meaning in Sinan.
    closed: list[str]
    clones: upstream_clones.Clones


_HAS_DEPARTED = exists().where(members.c.session_id == sessions.c.id, ~members.c.present)


def adopted_as(db: Connection, source: str) -> str | None:
    """The workspace, if any, that is forwarded to the one of this name in Honcho."""
    name: str | None = db.scalar(
        select(workspaces.c.name)
        .join(upstream_workspaces, upstream_workspaces.c.id == workspaces.c.id)
        .where(upstream_workspaces.c.name == source)
    )
    return name


def require_free(db: Connection, source: str, name: str) -> None:
    if db.scalar(select(upstream_workspaces.c.id).where(upstream_workspaces.c.name == source)):
        raise Conflict(f"Workspace {source} was deleted here, and is being deleted in Honcho.")
    if workspace_id_of(db, name) is not None:
        raise Conflict(
            f"Sinan already has a workspace {name}, and an import never merges into one. "
            "Delete it, or choose another name with --as."
        )


def survey(db: Connection, caller: Caller) -> Survey:
    id_ = caller.workspace_id
    own = sessions.c.workspace_id == id_
    store = UnfilteredRecords(db, id_)
    said, private = store.messages_by_session(), store.messages_by_session(unqueued=True)
    every = select(*sessions.c["id", "name", "metadata"], _HAS_DEPARTED.label("has_departed"))
    found = db.execute(every.where(own).order_by(sessions.c.name)).all()
    listed = select(func.count()).where(peers.c.workspace_id == id_, peers.c.listed)
    return Survey(
        peers=db.execute(listed).scalar_one(),
        sessions=len(found),
        messages=sum(said.values()),
        private={row.name: private[row.id] for row in found if row.id in private},
        departed=[row.name for row in found if row.id in said and row.has_departed],
        closed=[row.name for row in found if is_closed(row.metadata)],
        clones=upstream_clones.find(db, id_),
    )


def hand_over(
    db: Connection,
    caller: Caller,
    name: str,
    purged: Collection[str],
    observed: Mapping[str, Collection[str]],
) -> None:
    """Honcho is noted as told of everything, so the forwarder has nothing to do but the purges.

    `observed` has the sessions that each scope was ever in.
    """
    id_, source = caller.workspace_id, caller.workspace
    require_free(db, source, name)
    this = workspaces.c.id == id_
    db.execute(update(workspaces).where(this).values(name=name))
    db.execute(
        insert(upstream_workspaces).from_select(
            ["id", "name", "told"],
            select(workspaces.c.id, literal(source), cast(workspaces.c.configuration, Text)).where(
                this
            ),
        )
    )
    db.execute(
        insert(upstream_peers).from_select(
            ["upstream_workspace_id", "name", "peer_id", "told"],
            select(
                peers.c.workspace_id, peers.c.name, peers.c.id, cast(peers.c.configuration, Text)
            ).where(peers.c.workspace_id == id_, peers.c.listed),
        )
    )
    db.execute(
        insert(upstream_sessions).from_select(
            ["workspace_id", "session_id", "name", "for_guests", "sealed", "told"],
            select(
                sessions.c.workspace_id,
                sessions.c.id,
                sessions.c.name,
                false(),
                _HAS_DEPARTED,
                cast(sessions.c.configuration, Text),
            ).where(sessions.c.workspace_id == id_),
        )
    )
    adopted = upstream_sessions.c.workspace_id == id_
    db.execute(
        insert(upstream_members).from_select(
            ["upstream_session_id", "name", "peer_id", "stand_in", "told"],
            select(
                upstream_sessions.c.id,
                peers.c.name,
                peers.c.id,
                false(),
                cast(members.c.configuration, Text),
            )
            .join_from(members, peers)
            .join(upstream_sessions, upstream_sessions.c.session_id == members.c.session_id)
            .where(adopted),
        )
    )
    note_copies(db, caller, observed)
    place = select(upstream_sessions.c.id).where(
        upstream_sessions.c.session_id == outbox.c.session_id
    )
    db.execute(
        update(outbox)
        .where(changes.ids_in(id_, outbox.c.record_id))
        .values(upstream_session_id=place.scalar_subquery())
    )
    db.execute(
        update(upstream_sessions)
        .where(adopted, among(upstream_sessions.c.name, purged))
        .values(withdrawn_at=now())
    )


def note_copies(db: Connection, caller: Caller, observed: Mapping[str, Collection[str]]) -> None:
    """Notes where Honcho has copied text to, in scopes and clones, so that purges follow it."""
    for scope, ever in observed.items():
        inside = scoping.sessions_in(Reader(db, caller), [scope])
        own = select(upstream_sessions).filter_by(workspace_id=caller.workspace_id)
        for row in db.execute(own.where(among(upstream_sessions.c.name, {*ever, *inside}))).all():
            note_observers(db, row.id, [SCOPE_PREFIX + scope], row.name in inside)
    upstream_clones.link(db, upstream_clones.find(db, caller.workspace_id))
