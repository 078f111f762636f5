"""Writes memories, their versions and their links. `sinan.memory` decides what to write."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import func, select, update

from sinan.access import audit, write_policy
from sinan.access.audit import Action, Subject
from sinan.access.callers import has_guests
from sinan.access.rules import Rule
from sinan.access.write_policy import Change, RecordWrite, Target, authorize
from sinan.repository import directory, link_store, quotes, reindexing, rows
from sinan.repository.analysis import analyse_memory
from sinan.repository.effects import Asserted, Merged, Unfolded
from sinan.repository.links import CORRECTIONS, FOLDS, JUDGED, UPDATES, Inherited, Link, LinkKind
from sinan.repository.models import OPERATOR, Content, Editors, Memory, Record, SessionRef, State
from sinan.repository.rows import NewRecord, NewVersion
from sinan.repository.tables import memories, records
from sinan.repository.writer import Writer
from sinan.store import changes
from sinan.store.columns import among, now, random_id
from sinan.text.scope import Scope


@dataclass(frozen=True, slots=True)
class Destination:
    """Whose a memory is, who wrote it, and who may read it. Get one from `MemoryWriter.place`."""

    owner: str
    rule: Rule
    session: SessionRef | None
    author_id: int
    binding: bool = True
    by_operator: bool = False
    learned: bool = False

    @classmethod
    def of(cls, memory: Memory) -> "Destination":
        """For the same words again, under the same rule and in the same author's name."""
        record = memory.record
        written_by = record.author == OPERATOR, memory.is_learned
        return cls(
            record.owner, record.rule, record.session_ref, record.author_id, True, *written_by
        )


@dataclass(frozen=True, slots=True)
class NewMemory:
    summary: str
    #: What its writer stated, and no text of another memory but its scope.
    content: Content
    destination: Destination
    occurred_at: datetime
    #: The words that a paraphrase shares with the summary.
    meanings: Sequence[str]
    #: The fields that it takes over, and from which memories.
    inherits: Sequence[tuple[Memory, Collection[Inherited]]] = ()
    #: See `effects.Asserted`.
    similar: Collection[int] = ()


class MemoryWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._db, self._workspace_id = writer, writer.db, writer.workspace_id

    def place(self, write: RecordWrite, corrected: Sequence[Memory] = ()) -> Destination:
        """Puts the write policy's decision in terms of ids. The caller's peer must have one."""
        writer, write = self._writer, replace(write, by_guest=self._is_guest())
        named = writer.session_to_write_in(write.session) if write.session else None
        placed = write_policy.place(
            writer.caller, write, [writer.facts(m.record) for m in corrected]
        )
        rule, session = writer.resolve(placed, named, corrected[0].record if corrected else None)
        author_id = writer.caller.peer_id or 0
        return Destination(
            placed.owner, rule, session, author_id, placed.binding, placed.by_operator
        )

    def authorize_correcting(self, memory: Memory) -> None:
        authorize(self._writer.caller, Change.CORRECT, self._target(memory))

    def may_correct(self, memory: Memory) -> bool:
        return write_policy.may_edit(self._writer.caller, self._target(memory))

    def may_show_scope(self, origin: Memory, destination: Destination) -> bool:
        """Whether a memory that is going there may take over this one's scope."""
        inherited = self._origins([(origin, [Inherited.SCOPE])])
        guests = has_guests(self._db, self._workspace_id)
        return all(
            write_policy.keeps_scope(each.rule, destination.rule, workspace_has_guests=guests)
            for each in rows.load(self._db, inherited).values()
        )

    def may_show_about(self, origin: Memory, destination: Destination) -> bool:
        """The same, for whom it is about."""
        guests = has_guests(self._db, self._workspace_id)
        rules = origin.record.rule, destination.rule
        return write_policy.keeps_scope(*rules, workspace_has_guests=guests)

    def add(
        self,
        new: NewMemory,
        superseded: Sequence[Memory] = (),
        retracted: Sequence[Memory] = (),
        *,
        is_note: bool = False,
    ) -> Record:
        """A memory that is superseded held until this one did. One that is retracted never held."""
        record = self._insert(new, state=State.NOTE if is_note else State.CURRENT)
        corrections = [
            *(self._correction(old, record, new.occurred_at) for old in superseded),
            *(self._correction(old, record, None) for old in retracted),
        ]
        corrections = [replace(link, binding=new.destination.binding) for link in corrections]
        corrections = self._link(corrections)
        caller = self._writer.caller
        others = [
            Subject(old.id, old.owner)
            for old in (*superseded, *retracted)
            if old.owner != caller.peer or new.destination.by_operator
        ]
        audit.note(self._db, caller, Action.CORRECTED, others, successor=record.public_id)
        self._writer.report(
            Asserted(record, new.content.scope, not is_note, corrections, (), new.similar)
        )
        return record

    def settle(self, later: Memory, replaced: Sequence[Memory]) -> list[Memory]:
        """Every other earlier memory stands. Returns those replaced that the caller may correct."""
        writer, moment, id_ = self._writer, now(), later.record.id
        writer.authorize(Change.SETTLE, later.record)
        links = []
        for old in replaced:
            if self.may_correct(old):
                rules = old.record.rule, later.record.rule
                link = self._correction(old, later.record, later.asserted_at)
                binds = write_policy.replacing_binds(
                    writer.caller, old.owner, *rules, by_guest=self._is_guest()
                )
                links.append(replace(link, binding=binds))
            else:
                links.append(Link(old.record.id, LinkKind.UPDATED, id_, at=moment))
        superseded = [old for old in replaced if self.may_correct(old)]
        named = {old.record.id for old in replaced}
        contrary = link_store.leaving(self._db, [id_], *UPDATES)
        judged = link_store.arriving(self._db, [id_], *JUDGED)
        seen = {record.id for record in writer.load(link.record_id for link in judged)}
        link_store.remove(self._db, [link for link in contrary if link.target_id in named])
        link_store.remove(self._db, [link for link in judged if link.record_id in seen])
        links = self._link(links)
        self._set([later], settled_at=moment)
        theirs = [old for old in superseded if old.owner != later.owner]
        noted = replaced if writer.caller.has_workspace_key else theirs
        others = [Subject(old.id, old.owner) for old in noted]
        audit.note(self._db, writer.caller, Action.CORRECTED, others, successor=later.id)
        writer.report(Asserted(later.record, later.scope, False, links))
        return superseded

    def supersede(self, group: Sequence[Memory], by: Memory) -> None:
        """Puts one of the caller's stored memories in the place of others of its own."""
        links = self._link([self._correction(old, by.record, by.asserted_at) for old in group])
        self._writer.report(Asserted(by.record, by.scope, False, links))

    def judge(self, earlier: Memory, later: Memory, *, replaces: bool) -> None:
        """Stores the LLM's answer. It does no more than a writer with no right to edit could."""
        kind = LinkKind.JUDGED_UPDATED if replaces else LinkKind.JUDGED_COMPATIBLE
        link = Link(earlier.record.id, kind, later.record.id, at=now())
        link_store.store(self._db, [link])
        if replaces:
            self._writer.report(Asserted(later.record, later.scope, False, [link]))

    def derive(self, new: NewMemory, sources: Sequence[Memory]) -> Record:
        """A memory that is never readable more widely than its sources, and is erased with them."""
        ids = {source.record.id for source in sources}
        ids = ids.union(*rows.sources_of(self._db, ids).values())
        return self._insert(new, source_ids=sorted(ids))

    def learn(self, new: NewMemory, messages: Sequence[Record]) -> Record:
        """The same for a memory that is made from messages. Follow it with `announce_learned`."""
        rule = new.destination.rule.within(*(message.rule for message in messages))
        new = replace(new, destination=replace(new.destination, rule=rule))
        return self._insert(new, source_ids=[message.id for message in messages])

    def announce_learned(
        self, added: Sequence[tuple[Record, Collection[int]]], links: Sequence[Link], *, news: bool
    ) -> None:
        """Links learned memories to one another, and reports the new ones, each with its
        `Asserted.similar`. One that arrives already replaced or repeated is no news."""
        self._link([link for link in links if link.kind not in CORRECTIONS])
        corrections = self._link([link for link in links if link.kind in CORRECTIONS])
        ended = {link.record_id for link in links if link.kind not in JUDGED}
        for record, similar in added:
            own = [link for link in corrections if link.target_id == record.id]
            is_news = news and record.id not in ended
            self._writer.report(Asserted(record, Scope(), is_news, own, (), similar))

    def override(self, old: Memory, new: NewMemory) -> Record:
        """The next version takes the id, and the old one goes to history."""
        db, old_id = self._db, old.record.id
        self.authorize_correcting(old)
        # Not `old.version`, which leaves out the versions that an audience hides.
        number = rows.load_stored(db, [old_id])[old_id].version + 1
        db.execute(update(records).where(records.c.id == old_id).values(public_id=random_id()))
        self._end([old_id], min(new.occurred_at, old.content.expires_at or new.occurred_at))
        self._set([old], state=State.OVERRIDDEN)
        record = self._insert(new, version_of=old, number=number)
        earlier = [*rows.with_other_versions(db, [record.id]) - {record.id, old_id}, old_id]
        self._writer.report(Asserted(record, new.content.scope, True, (), earlier, new.similar))
        return record

    def add_to_history(self, current: Memory, late: NewMemory) -> None:
        """For an old value that arrives after a newer one. It held until the next version did."""
        db, at = self._db, late.occurred_at
        # Versions under another rule may be hidden from this one's readers, so they bound nothing.
        chain = records.c.first_id == current.first_id, records.c.rule == current.record.rule_number
        versions = select(records.c.id).where(*chain)
        same = records.c.text == late.summary, records.c.occurred_at == at
        if db.scalar(versions.where(*same).limit(1)):
            return
        following = select(func.min(records.c.occurred_at)).where(records.c.occurred_at > at)
        until = db.scalar(following.where(*chain)) or current.asserted_at
        cut_short = versions.where(records.c.occurred_at <= at, records.c.ended_at > at)
        self._end(db.scalars(cut_short).all(), at)
        self._insert(late, version_of=current, number=0, state=State.OVERRIDDEN, ended_at=until)

    def restate(self, memory: Memory, stated: Content, at: datetime) -> None:
        """Replaces what was said of it, beside its summary. Its scope counts as stated now."""
        if memory.scope:
            link_store.stop_inheriting(self._db, [memory.record.id], Inherited.SCOPE)
        self._update(memory, stated, at)

    def merge(self, duplicate: Memory, survivor: Memory, stated: Content, at: datetime) -> None:
        """The survivor inherits the duplicate's tags and entities, and any check that it lacks."""
        fields = [Inherited.TAGS, Inherited.ENTITIES]
        if stated.evidence != survivor.stated.evidence:
            fields.append(Inherited.CHECK)
            link_store.stop_inheriting(self._db, [survivor.record.id], Inherited.CHECK)
        held = link_store.leaving(self._db, [survivor.record.id], LinkKind.INHERITS)
        origins = self._origins([(duplicate, fields)])
        for link in held:
            origins[link.target_id] = sorted({*origins.get(link.target_id, ()), *link.fields})
        origins.pop(survivor.record.id, None)
        link_store.store(self._db, _inheriting(survivor.record.id, origins))
        self._update(survivor, stated, at)
        reindexing.reindex(self._db, self._workspace_id, [survivor.record.id])
        self.fold([duplicate], survivor.record, LinkKind.MERGED)

    def fold(self, group: Sequence[Memory], into: Record, kind: LinkKind) -> None:
        for memory in group:
            self._writer.authorize(Change.FOLD, memory.record)
        link_store.store(self._db, [Link(memory.record.id, kind, into.id) for memory in group])
        if kind is LinkKind.MERGED:  # correcting a summary does not correct its episodes
            self._writer.report(Merged([memory.record.id for memory in group], into))

    def forget(self, group: Sequence[Memory]) -> None:
        for memory in group:
            self._writer.authorize(Change.FOLD, memory.record)
        self._set(group, state=State.FORGOTTEN)

    def undemote(self, memory: Memory) -> None:
        self._writer.authorize(Change.RESTORE, memory.record)
        link_store.remove(self._db, self._links_in_force(memory, FOLDS))
        self._set([memory], state=State.CURRENT)
        self._writer.report(Unfolded(memory.record))

    def reinstate(self, memory: Memory, displaced: Sequence[Memory]) -> None:
        """Undoes the memory's corrections. It supersedes `displaced`, which stood in its place."""
        writer, moment = self._writer, now()
        if memory.state is State.WITHDRAWN:  # only its owner can know what it is undoing
            writer.authorize(Change.RESTORE, memory.record)
        self.authorize_correcting(memory)
        undone = self._links_in_force(memory, CORRECTIONS)
        if not write_policy.owns(writer.caller, memory.owner):
            undone = [link for link in undone if writer.load([link.target_id])]
        link_store.remove(self._db, undone)
        reasons = rows.load(self._db, [k.target_id for k in undone if k.kind is LinkKind.RETRACTED])
        kept = [Link(memory.record.id, LinkKind.RESTORED, id_) for id_ in reasons]
        corrections = []
        for each in displaced:
            rules = each.record.rule, memory.record.rule
            binding = write_policy.replacing_binds(
                writer.caller, each.owner, *rules, by_guest=self._is_guest()
            )
            link = self._correction(each, memory.record, moment)
            corrections.append(replace(link, binding=binding))
        self._link(kept + corrections)
        self._set([memory], asserted_at=max(memory.asserted_at, moment), settled_at=moment)
        writer.report(Asserted(memory.record, memory.scope, False, corrections))

    def _is_guest(self) -> bool:
        principal = self._writer.viewer.principal
        return bool(principal and principal.guest)

    def _target(self, memory: Memory) -> Target:
        return Target(
            owner=memory.owner,
            editable_by_readers=memory.content.editable_by is Editors.READERS,
            quarantined=self._writer.caller.peer_id in self._writer.viewer.quarantined,
        )

    def _correction(self, old: Memory, by: Record, superseded_at: datetime | None) -> Link:
        self.authorize_correcting(old)
        since = old.record.occurred_at
        kind = LinkKind.SUPERSEDED if superseded_at else LinkKind.RETRACTED
        return Link(old.record.id, kind, by.id, True, max(superseded_at or since, since))

    def _links_in_force(self, memory: Memory, kinds: Sequence[LinkKind]) -> list[Link]:
        """Those that make it what it is to the caller. Any other is not the caller's to undo."""
        leaving = link_store.leaving(self._db, [memory.record.id], *kinds)
        seen = {record.id for record in self._writer.load(link.target_id for link in leaving)}
        return [link for link in leaving if link.binding or link.target_id in seen]

    def _origins(
        self, inherits: Iterable[tuple[Memory, Collection[Inherited]]]
    ) -> dict[int, list[Inherited]]:
        """For each record that first stated one of the fields, which of them it did."""
        found: dict[int, list[Inherited]] = {}
        for memory, fields in inherits:
            stated, further = (
                memory.stated,
                link_store.leaving(self._db, [memory.record.id], LinkKind.INHERITS),
            )
            copied_scope = any(Inherited.SCOPE in link.fields for link in further)
            own = {
                Inherited.TAGS: stated.tags,
                Inherited.ENTITIES: stated.declared,
                Inherited.GUARD: stated.guard,
                Inherited.CHECK: stated.evidence.says_how,
                Inherited.SCOPE: stated.scope and not copied_scope,
            }
            replaced = {field for field in (Inherited.GUARD, Inherited.CHECK) if own[field]}
            offers = [(memory.record.id, {field for field in own if own[field]})]
            offers += [(link.target_id, set(link.fields) - replaced) for link in further]
            for id_, offered in offers:
                if taken := offered.intersection(fields):
                    found[id_] = sorted(taken.union(found.get(id_, ())))
        return found

    def _insert(
        self,
        new: NewMemory,
        *,
        version_of: Memory | None = None,
        source_ids: Sequence[int] = (),
        number: int = 1,
        state: State = State.CURRENT,
        ended_at: datetime | None = None,
    ) -> Record:
        db, to, first_id = self._db, new.destination, version_of.first_id if version_of else None
        if first_id:  # a later version stays within what the first was made from
            source_ids = rows.sources_of(db, [first_id])[first_id]
        origins = self._origins(new.inherits)
        stored = rows.load_stored(db, origins)
        inherited = [(link, stored[link.target_id]) for link in _inheriting(0, origins)]
        indexed, partly_guarded = reindexing.with_inherited(
            new.content, to.rule, inherited, self._writer.viewer.quarantined
        )
        version = NewVersion(
            *(new.content, to.author_id, new.occurred_at, number, state, first_id, ended_at),
            by_operator=to.by_operator,
            learned=to.learned,
        )
        if new.content.about:  # so that it can be erased by that name
            directory.ensure_peers(db, self._workspace_id, [new.content.about], listed=False)
        item = NewRecord(
            analyse_memory(new.summary, indexed, new.meanings, partly_guarded),
            *(to.owner, to.session, to.rule, new.occurred_at),
            source_ids=source_ids,
            public_id=version_of.id if version_of else None,
            version=version,
        )
        (record,) = rows.add(db, self._workspace_id, [item])
        link_store.store(db, _inheriting(record.id, origins))
        return record

    def _update(self, memory: Memory, stated: Content, at: datetime) -> None:
        db, id_, old = self._db, memory.record.id, memory.stated
        self._writer.authorize(Change.FOLD, memory.record)
        self._set([memory], **rows.content_columns(stated), asserted_at=max(memory.asserted_at, at))
        if (stated.detail, stated.declared, stated.tags, stated.guard, stated.pinned) != (
            *(old.detail, old.declared, old.tags, old.guard, old.pinned),
        ):
            reindexing.declare(db, self._workspace_id, id_, stated.declared)
            reindexing.reindex(db, self._workspace_id, reindexing.heirs_of(db, [id_]))

    def _link(self, new: Sequence[Link]) -> list[Link]:
        """Returns what it stored. A correction also reaches the learned repeats of its memory,
        which would otherwise be current again once that is erased."""
        stored = list(new)
        for link in (link for link in new if link.kind in CORRECTIONS):
            for repeat in quotes.repeats_of(self._writer, link.record_id):
                rule = rows.load(self._db, [link.record_id])[link.record_id].rule
                binds = link.binding and rule.covers(repeat.rule)
                if repeat.id != link.target_id:
                    stored.append(replace(link, record_id=repeat.id, binding=binds))
        link_store.store(self._db, stored)
        return stored

    def _end(self, ids: Sequence[int], at: datetime) -> None:
        self._db.execute(update(records).where(among(records.c.id, ids)).values(ended_at=at))
        changes.log(self._db, self._workspace_id, ids)

    def _set(self, group: Sequence[Memory], **values: object) -> None:
        ids = [memory.record.id for memory in group]
        self._db.execute(update(memories).where(among(memories.c.record_id, ids)), values)
        changes.log(self._db, self._workspace_id, ids)


def _inheriting(record_id: int, origins: dict[int, list[Inherited]]) -> list[Link]:
    return [Link(record_id, LinkKind.INHERITS, id_, fields=origins[id_]) for id_ in sorted(origins)]
