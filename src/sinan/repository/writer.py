"""Changes of records by one caller. Each asks the write policy, and reports what it did."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import Connection, select, update

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller, quarantined_in
from sinan.access.rules import Grant, Rule, Sharing, Visibility
from sinan.access.write_policy import Change, Corrected, Placement, Target, authorize, owns
from sinan.errors import Forbidden, NotFound
from sinan.repository import (
    directory,
    erasure,
    etags,
    learning_queue,
    name_changes,
    omissions,
    quotes,
    reindexing,
    rows,
    rule_store,
    sharing,
    striking,
)
from sinan.repository.analysis import Analysis
from sinan.repository.effects import AccessLost, NeedsEarlierReads, Posted, Report
from sinan.repository.metadata import RULE_KEYS, declared_entities, stated_sharing
from sinan.repository.models import Handle, Record, RecordType, SessionRef
from sinan.repository.omissions import Omission
from sinan.repository.read_entries import Entry
from sinan.repository.reader import Reader
from sinan.repository.rows import NewRecord
from sinan.repository.tables import records
from sinan.repository.version_erasure import erase_all_but, splits_of, versions_where
from sinan.store import changes
from sinan.store.columns import among, batches, now


@dataclass(frozen=True, slots=True)
class NewMessage:
    """Checked and analysed, which is done before the write lock is taken."""

    author: str
    analysis: Analysis
    sharing: Sharing
    metadata: dict[str, Any]
    configuration: dict[str, Any] | None = None
    created_at: datetime | None = None
    #: For an import that keeps its ids.
    public_id: str | None = None


@dataclass(frozen=True, slots=True)
class AccessChanged:
    sharing: Sharing
    etag: str
    #: The memories of its lineage that have readers whom the new rule does not admit.
    still_readable: list[str]
    lost_scope: bool


class Writer(Reader):
    """`memory_writer.MemoryWriter` adds what is particular to memories."""

    def __init__(self, db: Connection, caller: Caller, report: Report) -> None:
        super().__init__(db, caller)
        self.report = report

    def apply_earlier_reads(self) -> None:
        """Stores what any peer's reads have left in the journal."""
        self.report(NeedsEarlierReads())

    def waiting_entries(self) -> Sequence[Entry]:
        self.apply_earlier_reads()
        return ()

    def authorize(self, change: Change, record: Handle | Record | None = None) -> None:
        authorize(self.caller, change, Target(owner=record.owner if record else None))

    def ensure_peers(self, names: Iterable[str]) -> dict[str, int]:
        """Their ids. Those that are new are created, which may give the caller's own peer one."""
        ids = directory.ensure_peers(self.db, self.workspace_id, names)
        if (own_id := ids.get(self.caller.peer or "", self.caller.peer_id)) != self.caller.peer_id:
            self.caller = replace(self.caller, peer_id=own_id)
            self.access_changed()
        return ids

    def access_changed(self, lost_by: Collection[int] = ()) -> None:
        """After a change to who is in a session or group, or to a peer's limits."""
        self.__dict__.pop("viewer", None)
        if lost_by:
            self.report(AccessLost(lost_by))

    def authorize_writing_in(self, session: SessionRef, authors: Collection[str] = ()) -> None:
        is_member = self.caller.has_workspace_key or directory.is_member(
            self.db, session.id, self.caller.peer_id
        )
        as_others = set(authors) - {self.caller.peer} and not self.caller.has_workspace_key
        quarantined = bool(as_others) and self.caller.peer_id in quarantined_in(
            self.db, self.workspace_id
        )
        target = Target(session.name, is_member, peers=authors, quarantined=quarantined)
        authorize(self.caller, Change.WRITE_IN_SESSION, target)

    def session_to_write_in(self, name: str) -> SessionRef:
        session = directory.find_session(self.db, self.workspace_id, name)
        if session is None:
            raise NotFound(f"Session {name} not found in workspace {self.caller.workspace}.")
        self.authorize_writing_in(session)
        return session

    def facts(self, record: Record) -> Corrected:
        """What the write policy needs to know of a record that is being replaced."""
        own_id, owner_id = self.caller.peer_id, record.rule.grant.owner
        present = directory.present_among(self.db, record.session_id or 0, [own_id, owner_id])
        shared, members = self.sharing_of(record.rule), (own_id in present, owner_id in present)
        return Corrected(
            record.public_id, record.owner, record.rule, shared, record.session, *members
        )

    def resolve(
        self, placed: Placement, named: SessionRef | None, old: Record | None
    ) -> tuple[Rule, SessionRef | None]:
        """The write policy's decision in terms of ids. The caller's peer must have one."""
        session = named or (self.session_to_write_in(placed.session) if placed.session else None)
        if placed.sharing is None:
            assert old is not None
            return old.rule, session or old.session_ref
        deciding = rule_store.deciding_session(session.id if session else None, placed.sharing)
        owner_id = self.caller.peer_id or 0
        grant = directory.grant_for(self.db, self.workspace_id, owner_id, deciding, placed.sharing)
        return Rule(grant), session

    def post(self, session: SessionRef, new: Sequence[NewMessage]) -> list[Record]:
        self.authorize_writing_in(session, {each.author for each in new})
        authors, moment = self.ensure_peers(each.author for each in new), now()
        rules = {
            (author, stated): Rule(
                directory.grant_for(self.db, self.workspace_id, authors[author], session.id, stated)
            )
            for author, stated in dict.fromkeys((each.author, each.sharing) for each in new)
        }
        messages = [
            NewRecord(
                each.analysis,
                each.author,
                session,
                rules[each.author, each.sharing],
                each.created_at or moment,
                each.metadata,
                each.configuration,
                public_id=each.public_id,
            )
            for each in new
        ]
        added = rows.add(self.db, self.workspace_id, messages)
        if self.settings.learns:
            learning_queue.add(self.db, [each.id for each in added], learning_queue.Stage.NEW)
        self.report(Posted(added))
        return added

    def copy(self, originals: Sequence[tuple[Record, Analysis]], into: SessionRef) -> None:
        """A copy is never readable more widely than its source, and is erased with it."""
        self.authorize(Change.CREATE_SESSION)
        sources = rows.sources_of(self.db, [record.id for record, _ in originals])
        copies = [
            NewRecord(
                analysis,
                record.owner,
                into,
                Rule(replace(record.rule.grant, session=into.id)).within(record.rule),
                record.occurred_at,
                record.metadata,
                source_ids=[*sources[record.id], record.id],
            )
            for record, analysis in originals
        ]
        added = rows.add(self.db, self.workspace_id, copies)
        omissions.copy(self.db, [record for record, _ in originals], added)

    def set_metadata(
        self, message: Record, metadata: dict[str, Any] | None, if_match: str | None
    ) -> Record:
        """Replaces it. The access rule stays as it is unless the new metadata states one.

        A copy of the message follows in each key that still had the message's own value.
        """
        self._allow(Change.CHANGE_METADATA, Handle.of(message), if_match)
        if metadata is None:
            return message
        stated = stated_sharing(metadata)
        if not stated and stated_sharing(message.metadata):
            # Not by the names that it shows: one may have passed to a new peer or group.
            stated = self.sharing_of(message.rule)
        self._store_metadata(message, metadata)
        old = {key: value for key, value in message.metadata.items() if key not in RULE_KEYS}
        for ids in batches(sorted(rows.made_from(self.db, [message.id]))):
            for copy in rows.load(self.db, ids).values():
                copied = {
                    key for key in old.keys() & copy.metadata if copy.metadata[key] == old[key]
                }
                kept = {key: value for key, value in copy.metadata.items() if key not in copied}
                self._store_metadata(
                    copy, kept | {k: metadata[k] for k in copied & metadata.keys()}
                )
        if stated:
            self._share(replace(message, metadata=metadata), stated)
        return rows.load(self.db, [message.id])[message.id]

    def change_access(
        self, public_id: str, new: Sharing, *, lineage: bool = False, if_match: str | None = None
    ) -> AccessChanged:
        """With `lineage`, the other memories of it that the caller owns are narrowed to match."""
        handle = self._allow(Change.CHANGE_ACCESS, self.handle(public_id), if_match)
        related = self.lineage_of(handle)
        lost_scope = self._share(self._record(handle), new)
        grant, wider = (changed := self._record(handle)).rule.grant, []
        for other in related:
            record = self._record(other)
            if record.rule.narrowed_to(grant) == record.rule or Rule(grant).covers(record.rule):
                continue
            if lineage and owns(self.caller, other.owner):
                sharing.narrow(self.db, self.caller, self.report, record, grant)
            else:
                wider.append(other.public_id)
        tag = self.tag_of(Handle.of(changed))
        return AccessChanged(self.sharing_of(changed.rule), tag, wider, lost_scope)

    def erase(
        self, handle: Handle, *, lineage: bool = False, if_match: str | None = None
    ) -> list[str]:
        """With `lineage`, also the other memories of it that the caller owns. Returns the rest."""
        related = self.lineage_of(self._allow(Change.DELETE_RECORD, handle, if_match))
        own = [other.id for other in related if lineage and owns(self.caller, other.owner)]
        named, record = {handle.id, *own}, self._record(handle)
        if record.type is RecordType.MEMORY:
            named = quotes.with_repeats(
                self,
                named,
                lambda r: owns(self.caller, r.owner) and directory.reaches(self.db, record, r),
            )
            quotes.forget(self.db, named)
        gone = erasure.erase(self.db, self.caller, self.report, named)
        return [other.public_id for other in related if other.id not in gone]

    def authorize_mending(self, peer: str, record: Record) -> None:
        """For a record in that peer's profile."""
        grant, pair = record.rule.grant, self.closed_members(record.session)
        for_the_two = grant == Grant(grant.owner, record.session_id, Visibility.SESSION)
        trusted = self.caller.peer_id not in self.viewer.quarantined
        parties = pair if for_the_two and trusted and len(pair) == 2 and peer in pair else ()
        authorize(self.caller, Change.MEND_PROFILE, Target(owner=record.owner, peers=parties))

    def may_mend(self, peer: str, record: Record) -> bool:
        with suppress(Forbidden):
            self.authorize_mending(peer, record)
            return True
        return False

    def erase_from_profile(self, peer: str, memory: Record) -> None:
        """Of another peer's memory, the versions that the caller may not read stay."""
        self.authorize_mending(peer, memory)
        named = quotes.with_repeats(self, [memory.id], partial(self.may_mend, peer))
        ids = rows.with_other_versions(self.db, named)
        gone = ids if owns(self.caller, memory.owner) else {each.id for each in self.load(ids)}
        versions = versions_where(self.db, self.workspace_id, among(records.c.id, ids))
        kept = splits_of(versions, lambda version: version.id not in gone)
        quotes.forget(self.db, gone)
        erase_all_but(self.db, self.caller, self.report, gone, kept, erasure.Messages())

    def omit_from_profile(self, peer: str, message: Record, part: Omission) -> None:
        self.authorize_mending(peer, message)
        omissions.add(self.db, message, part)
        learned = quotes.learned_from_part(self.db, message, part)
        erasure.erase(self.db, self.caller, self.report, learned)
        audit.note(self.db, self.caller, Action.FORGOTTEN, [Subject(message.public_id, peer)])

    def erase_messages_of(self, session_id: int, *, at_once: bool = False) -> None:
        """Just before the session is deleted."""
        self.authorize(Change.DELETE_SESSION)
        db, messages = self.db, erasure.Messages(session_id=session_id)
        if at_once:
            said = select(records.c.id).where(messages.of(records, self.workspace_id))
            erasure.erase(db, self.caller, self.report, db.scalars(said).all())
        else:
            erasure.erase_in_steps(db, self.caller, self.report, (), messages)
        staying = select(records.c.id).filter_by(session_id=session_id)  # they lose its name
        staying = staying.where(records.c.type != RecordType.MESSAGE)
        changes.log(db, self.workspace_id, db.scalars(staying).all())

    def erase_newest(self, most: int) -> int:
        """Of the whole workspace. Returns how many records went."""
        self.authorize(Change.DELETE_WORKSPACE)
        every = select(records.c.id).where(rows.in_workspace(self.workspace_id))
        ids = self.db.scalars(every.order_by(records.c.id.desc()).limit(most)).all()
        return len(erasure.erase(self.db, self.caller, self.report, ids))

    def erase_everything(self) -> None:
        self.authorize(Change.DELETE_WORKSPACE)
        ids = self.db.scalars(select(records.c.id).where(rows.in_workspace(self.workspace_id)))
        erasure.erase_in_steps(self.db, self.caller, self.report, ids.all(), erasure.Messages())

    def reindex_mentions(self, names: Sequence[str]) -> None:
        """For names that have just become known to the workspace, or ceased to be. If many records
        hold them, they follow in steps, which the request should wait for."""
        name_changes.follow(self.db, self.workspace_id, names, awaited=True)

    def strike_group(self, group_id: int) -> None:
        """Takes the group out of every rule, in steps if there are many."""
        self.authorize(Change.DELETE_GROUP)
        striking.strike(self.db, self.caller, self.report, group_id=group_id)

    def require_tag(self, handle: Handle, if_match: str | None) -> None:
        if if_match is not None:
            etags.require_match(if_match, self.tag_of(handle), f"Record {handle.public_id}")

    def _allow(self, change: Change, handle: Handle, if_match: str | None) -> Handle:
        self.authorize(change, handle)
        self.require_tag(handle, if_match)
        return handle

    def _record(self, handle: Handle) -> Record:
        return rows.load(self.db, [handle.id])[handle.id]

    def _share(self, record: Record, new: Sharing) -> bool:
        old = record.rule.grant
        session_id = old.session
        if record.type is RecordType.DOCUMENT:
            first_id = min(rows.with_other_versions(self.db, [record.id]))
            record = rows.load(self.db, [first_id])[first_id]
        if record.type is not RecordType.MESSAGE:
            session_id = rule_store.deciding_session(old.session or record.session_id, new)
        grant = directory.grant_for(self.db, self.workspace_id, old.owner, session_id, new)
        return sharing.share(self.db, self.caller, self.report, record, grant)

    def _store_metadata(self, message: Record, metadata: dict[str, Any]) -> None:
        self.db.execute(update(records).where(records.c.id == message.id), {"metadata": metadata})
        changes.log(self.db, self.workspace_id, [message.id])
        if (declared := declared_entities(metadata)) != declared_entities(message.metadata):
            reindexing.declare(self.db, self.workspace_id, message.id, declared)
