"""Who may read and write what, restated from docs/access.md. It shares no code with Sinan.

Peers, sessions and groups are compared by identity, so one made again under an old name is new.
A method whose name starts with `plan` changes nothing, and raises `Refused` if the server must.
"""

from dataclasses import dataclass, field, replace
from itertools import count

#: Where several apply to a memory, the last counts.
STATES = ["current", "folded", "note", "withdrawn", "superseded", "retracted"]
CORRECTIONS, FOLDS = ("superseded", "retracted"), ("merged", "compressed")
_ORDER = count()


class Refused(Exception):
    def __init__(self, status, why):
        self.status, self.why = status, why


def require(condition, status, why):
    if not condition:
        raise Refused(status, why)


@dataclass(eq=False)
class Peer:
    name: str | None  # None once it is erased
    guest: bool = False
    quarantined: bool = False

    def __repr__(self):
        return f"{self.name}{'(guest)' * self.guest}{'(quarantined)' * self.quarantined}"


@dataclass(eq=False)
class Circle:
    """A session or a group. A deleted one has no members."""

    name: str
    members: set[Peer] = field(default_factory=set)
    closed: bool = False
    deleted: bool = False


@dataclass(frozen=True)
class Caller:
    #: None is a workspace key that names nobody.
    peer: Peer | None
    audience: Circle | None = None
    read_only: bool = False
    #: A workspace key that names the peer.
    operator: bool = False

    def owns(self, record):
        return self.peer in (None, record.owner)

    def may_write_in(self, session):
        return self.operator or self.peer in session.members

    def shuns(self, peer):
        return peer.quarantined and (peer is not self.peer or self.audience is not None)


@dataclass(frozen=True)
class Grant:
    visibility: str
    #: Only where the visibility is `session`.
    session: Circle | None = None
    peers: frozenset[Peer] = frozenset()
    groups: frozenset[Circle] = frozenset()

    def admits(self, peer, owner):
        if peer is None:
            return self.visibility != "private"
        return (
            peer is owner
            or peer in self.peers
            or any(peer in group.members for group in self.groups)
            or (self.visibility == "session" and peer in self.session.members)
            or (self.visibility == "workspace" and not peer.guest)
        )

    def may_be_said(self, caller, owner):
        audience, peer = caller.audience, caller.peer
        if audience.closed and (peer in audience.members if peer else audience.members):
            return all(self.admits(member, owner) for member in audience.members)
        if self.visibility == "workspace":
            return not any(member.guest for member in audience.members)
        return self.session is audience

    def includes(self, other):
        """Whether it admits all whom the other does, whoever joins or becomes a guest."""
        alike = (self.visibility, self.session) == (other.visibility, other.session)
        named = self.peers >= other.peers and self.groups >= other.groups
        return named and (alike or other.visibility == "private")


PRIVATE = Grant("private")


@dataclass(frozen=True)
class Rule:
    """The grant that a record shows, and further ones that each of its readers needs."""

    grant: Grant
    limits: frozenset[Grant] = frozenset()

    @property
    def grants(self):
        return {self.grant, *self.limits}

    def within(self, grants):
        return Rule(self.grant, self.limits.union(grants) - {self.grant})

    def narrowed_to(self, grant):
        if grant.includes(self.grant):
            return self
        if self.grant.includes(grant):
            return Rule(grant).within(self.limits)
        return self.within([grant])

    def includes(self, other):
        return all(any(map(grant.includes, other.grants)) for grant in self.grants)


@dataclass(eq=False)
class Link:
    #: One of CORRECTIONS or FOLDS, or `restored` for a retraction that was undone.
    kind: str
    target: "Version"
    binding: bool = False


@dataclass(eq=False)
class Version:
    """A message has one."""

    text: str
    rule: Rule
    author: Peer
    session: Circle | None = None
    by_operator: bool = False
    kind: str = "semantic"
    editable_by: str = "owner"
    #: As its writer stated them.
    tag: str | None = None
    guard: str | None = None
    #: The versions that first stated those which it inherits.
    tags_from: list = field(default_factory=list)
    guard_from: list = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    record: "Record" = field(default=None, repr=False)
    order: int = field(default_factory=_ORDER.__next__)

    @property
    def tag_origins(self):
        return [self] * bool(self.tag) + self.tags_from

    @property
    def guard_origins(self):
        return [self] if self.guard else list(self.guard_from)

    @property
    def is_retired(self):
        corrected = any(link.binding for link in self.links)
        return corrected or self is not self.record.latest

    def admits(self, peer):
        return all(grant.admits(peer, self.record.owner) for grant in self.rule.grants)

    def is_shown(self, caller):
        owner, grants = self.record.owner, self.rule.grants
        return (
            not self.record.erased
            and self.admits(caller.peer)
            and not (caller.shuns(owner) or caller.shuns(self.author))
            and (caller.audience is None or all(g.may_be_said(caller, owner) for g in grants))
        )

    def state(self, caller):
        """With the version that took its place, if the caller may know."""
        found = [("note" if self.record.is_note else "current", None)]
        for link in sorted(self.links, key=lambda link: link.target.order):
            if link.kind != "restored" and link.target.is_shown(caller):
                found.append(("folded" if link.kind in FOLDS else link.kind, link.target))
            elif link.binding and (
                link.target.record.erased or not caller.shuns(link.target.author)
            ):
                found.append(("withdrawn", None))
        return max(reversed(found), key=lambda each: STATES.index(each[0]))

    def joined(self):
        """The other versions that bear on what it shows."""
        targets = [link.target for link in self.links]
        return [*targets, *self.tags_from, *self.guard_from, *self.record.versions[:-1]]

    def tags(self, caller):
        return {origin.tag for origin in self.tag_origins if origin.is_shown(caller)}

    def guard_for(self, caller):
        return next((each.guard for each in self.guard_origins if each.is_shown(caller)), None)


@dataclass(eq=False)
class Record:
    type: str
    owner: Peer
    versions: list[Version]
    #: The episodes that it sums up.
    sources: list[Version] = field(default_factory=list)
    is_note: bool = False
    erased: bool = False
    id: str | None = None

    def __post_init__(self):
        for version in self.versions:
            version.record = self

    @property
    def latest(self):
        return self.versions[-1]

    def history(self, caller):
        return [version for version in self.versions if version.is_shown(caller)]

    def state(self, caller):
        return self.latest.state(caller)[0]

    def may_be_corrected_by(self, caller):
        open_to_readers = self.latest.editable_by == "readers"
        return caller.owns(self) or (open_to_readers and not caller.peer.quarantined)

    def links_to(self, others, *kinds):
        links = (link for version in self.versions for link in version.links)
        return any(link.kind in kinds and link.target.record in others for link in links)


@dataclass(frozen=True)
class Draft:
    """What a request to remember states. None is a part that it leaves out."""

    text: str
    grant: Grant | None = None
    kind: str | None = None
    editable_by: str | None = None
    tag: str | None = None
    guard: str | None = None

    def version(self, rule, author, session, old=None):
        """The settings that it leaves out are those of `old`."""
        kind = self.kind or (old.kind if old else "semantic")
        editable_by = self.editable_by or (old.editable_by if old else "owner")
        return Version(
            self.text, rule, author, session, False, kind, editable_by, self.tag, self.guard
        )


def subject_of(version):
    return version.text.partition(" -> ")[0]


class Model:
    def __init__(self):
        self.records, self.erased = [], []

    @property
    def memories(self):
        return [record for record in self.records if record.type == "memory"]

    def shown(self, caller):
        return [record for record in self.records if record.latest.is_shown(caller)]

    def lineage(self, caller, start):
        """The other memories that are joined to it by links of which the caller sees both ends."""
        joined = [
            {version.record, other.record}
            for record in self.memories
            for version in record.versions
            for other in (*(link.target for link in version.links), *record.sources)
            if self._may_manage(caller, version) and self._may_manage(caller, other)
        ]
        found = {start}
        while further := [pair for pair in joined if len(pair & found) == 1 < len(pair)]:
            found.update(*further)
        others = (record for record in self.records if record in found - {start})
        return [record for record in others if self._may_manage(caller, record.latest)]

    def plan_memory(self, caller, draft):
        """The new version, and the memories that it would override."""
        new = self._as_addressed(caller, draft)
        rivals = [
            record
            for record in self.shown(caller)
            if (record.type, record.owner, record.state(caller))
            == ("memory", caller.peer, "current")
            and (subject_of(record.latest), record.latest.rule) == (subject_of(new), new.rule)
        ]
        if rivals:
            old = rivals[0].latest
            new = draft.version(new.rule, new.author, new.session, old)
            new.tags_from = [] if new.tag else old.tag_origins
            new.guard_from = [] if new.guard else old.guard_origins
        return new, rivals

    def plan_correction(self, caller, draft, record, how):
        """The new memory, and the link to it."""
        self._require_shown(caller, record)
        require(record.may_be_corrected_by(caller), 403, "not editable")
        require(record.state(caller) in ("current", "folded"), 409, "already retired")
        old, peer = record.latest, caller.peer
        grant, session = old.rule.grant, old.rule.grant.session
        if draft.grant and draft.grant.session:
            require(caller.may_write_in(draft.grant.session), 403, "not a member")
        reachable = session is None or session.deleted or caller.may_write_in(session)
        stays_in_the_chat = caller.audience and not draft.grant
        only_the_chat_reads = grant == Grant("session", caller.audience)
        owner, binding, rule, place = record.owner, True, old.rule, old.session
        if peer is owner and (draft.grant or caller.audience):
            addressed = self._as_addressed(caller, draft)
            rule, place = addressed.rule, addressed.session
        elif peer is owner:
            if old.rule.limits or not reachable:
                rule, place = Rule(PRIVATE), None
        elif stays_in_the_chat and not (only_the_chat_reads and owner in session.members):
            addressed = self._as_addressed(caller, draft)
            owner, binding, rule, place = peer, False, addressed.rule, addressed.session
        else:
            require(not old.rule.limits, 403, "shared differently from its sources")
            require(draft.grant in (None, grant), 403, "another rule")
            require(draft.editable_by != "owner", 403, "another rule")
            require(reachable, 403, "not a member")
            binding = not peer.guest
        new = draft.version(rule, peer, place, old)
        new.by_operator = caller.operator and peer is record.owner
        if how == "superseded":
            new.tags_from = [] if new.tag else old.tag_origins
        else:
            new.kind = draft.kind or "semantic"
        return Record("memory", owner, [new], is_note=how == "retracted"), Link(how, new, binding)

    def plan_merge(self, caller, duplicate, survivor):
        """Whether it is folded, or only reported as blocked."""
        self._require_shown(caller, survivor, duplicate)
        self._require_own_and_current(caller, survivor)
        absorbs = survivor.latest.author in (survivor.owner, duplicate.latest.author)
        return absorbs and self._may_fold(caller, duplicate, survivor)

    def merge(self, duplicate, survivor):
        kept = survivor.latest
        kept.tags_from = kept.tags_from + duplicate.latest.tag_origins
        duplicate.latest.links.append(Link("merged", kept))

    def plan_summary(self, caller, episodes, text):
        self._require_shown(caller, *episodes)
        for record in episodes:
            self._require_own_and_current(caller, record)
            require(record.latest.kind == "episode", 422, "not alike")
            require(self._may_fold(caller, record, episodes[0]), 422, "not alike")
        first = episodes[0].latest
        new = Version(text, first.rule, caller.peer, first.session, guard_from=first.guard_origins)
        if caller.audience:
            heard = self._as_addressed(caller, Draft(text))
            if not heard.rule.includes(first.rule):
                new.rule, new.session = heard.rule.within(first.rule.grants), heard.session
        return Record("memory", caller.peer, [new], [record.latest for record in episodes])

    def plan_restore(self, caller, record, keep_successor):
        """For a current memory, its next version. For any other, the memory that it displaces."""
        self._require_shown(caller, record)
        require(record.may_be_corrected_by(caller), 403, "not editable")
        state, successor = record.latest.state(caller)
        require(state != "note", 409, "a note")
        if state == "current":
            *earlier, latest = record.history(caller)
            require(earlier, 409, "no earlier version")
            old = earlier[-1]
            require(old.rule.includes(latest.rule), 409, "it had fewer readers")
            inherited = {"tags_from": old.tag_origins, "guard_from": old.guard_origins}
            kept = {"rule": latest.rule, "editable_by": latest.editable_by}
            return replace(old, **inherited, **kept, links=[], order=next(_ORDER))
        if state in ("folded", "withdrawn"):
            require(caller.owns(record), 403, "only for its owner")
            return None
        held = None if keep_successor else self._holder(caller, successor)
        return held if held and held is not record and held.may_be_corrected_by(caller) else None

    def reinstate(self, caller, record, displaced):
        version = record.latest
        kinds = FOLDS if record.state(caller) == "folded" else CORRECTIONS
        for link in list(version.links):
            in_force = link.target.is_shown(caller) or (link.binding and caller.owns(record))
            if link.kind in kinds and in_force:
                version.links.remove(link)
                if link.kind == "retracted":
                    version.links.append(Link("restored", link.target))
        if displaced:
            all_may_read = version.rule.includes(displaced.latest.rule)
            binding = caller.owns(displaced) or (all_may_read and not caller.peer.guest)
            displaced.latest.links.append(Link("superseded", version, binding))

    def plan_managing(self, caller, record):
        """For an erasure or a change of access. Returns its lineage."""
        require(self._may_manage(caller, record.latest), 404, "hidden")
        require(caller.owns(record), 403, "only for its owner")
        return self.lineage(caller, record)

    def share(self, record, grant):
        """A retired summary no longer widens with its sources."""
        kept = record.latest.rule.limits if record.sources and record.latest.is_retired else ()
        self._set_rule(record, Rule(grant).within(kept), grant)

    def narrow(self, record, grant):
        self._set_rule(record, record.latest.rule.narrowed_to(grant), grant)

    def strike(self, reader):
        """Takes a peer or a group out of every rule."""
        for record in sorted(self.records, key=lambda record: record.latest.order):
            grant = record.latest.rule.grant
            peers, groups = grant.peers - {reader}, grant.groups - {reader}
            self.narrow(record, replace(grant, peers=peers, groups=groups))

    def erase(self, records):
        doomed = self._with_followers(records)
        for record in doomed:
            record.erased = True
        for version in (each for record in self.records for each in record.versions):
            for link in list(version.links):  # a quarantined teammate's must not count again
                author = link.target.author
                suspended = author.quarantined and author is not version.record.owner
                if suspended and link.target.record in doomed:
                    version.links.remove(link)
        self.erased += [record for record in self.records if record.erased]
        self.records = [record for record in self.records if not record.erased]

    def erase_person(self, gone, heir, peers):
        """`peers` are those that stay. Nothing of a quarantined peer is handed over."""
        heir = None if gone.quarantined else heir

        def stays(version):
            if version.record.owner is not gone:
                return bool(heir) or version.author is not gone
            shared = any(map(version.admits, [*peers, Peer("newcomer")]))
            return bool(heir) and version.record.type == "memory" and shared

        doomed, versions = [], [each for record in self.records for each in record.versions]
        for record in self.records:
            if not stays(record.latest):
                doomed.append(record)
            elif lost := [version for version in record.versions if not stays(version)]:
                record.versions = [version for version in record.versions if version not in lost]
                doomed.append(Record(record.type, record.owner, lost))
                for link in (link for each in versions for link in each.links):
                    if link.target in lost and not heir:  # what it replaced stays replaced
                        link.target = record.versions[0]
        self.erase(doomed)
        for record in self.records:
            record.owner = heir if record.owner is gone else record.owner
        self.strike(gone)
        gone.name, gone.quarantined = None, False

    def _require_shown(self, caller, *records):
        require(all(record.latest.is_shown(caller) for record in records), 404, "hidden")

    def _require_own_and_current(self, caller, record):
        require(caller.owns(record), 403, "only for its owner")
        require(record.state(caller) == "current", 422, "not current")

    def _may_manage(self, caller, version):
        is_manager = caller.peer is None and caller.audience is None
        return not version.record.erased if is_manager else version.is_shown(caller)

    def _may_fold(self, caller, record, into):
        one, other = record.latest, into.latest
        return (record.owner, one.rule, record.state(caller)) == (
            into.owner,
            other.rule,
            "current",
        ) and one.guard_for(caller) in (None, other.guard_for(caller))

    def _as_addressed(self, caller, draft):
        """Under the rule that the call states, or else its audience's, or else the default."""
        session = (draft.grant and draft.grant.session) or caller.audience
        require(session is None or caller.may_write_in(session), 403, "not a member")
        grant = draft.grant or (Grant("session", session) if session else PRIVATE)
        return draft.version(Rule(grant), caller.peer, session)

    def _holder(self, caller, successor):
        """The memory that stands for this version now, however many corrections later."""
        passed = []
        while successor.record not in passed and successor.record.latest.is_shown(caller):
            passed.append(successor.record)
            state, successor = successor.record.latest.state(caller)
            if state != "superseded":
                return passed[-1] if state in ("current", "folded") else None
        return None

    def _with_followers(self, records):
        """With their duplicates and their summaries, which are erased and narrowed with them."""
        found = set(records)
        while further := [
            record
            for record in set(self.records) - found
            if record.links_to(found, "merged") or any(s.record in found for s in record.sources)
        ]:
            found.update(further)
        return found

    def _set_rule(self, record, rule, bound):
        """Earlier versions and duplicates only narrow. A summary follows its sources both ways."""

        def within_sources(record, rule):
            return rule.within(grant for source in record.sources for grant in source.rule.grants)

        if (rule := within_sources(record, rule)) == record.latest.rule:
            return
        record.latest.rule = rule
        following = self._with_followers([record])
        versions = {version for each in following for version in each.versions} - {record.latest}
        for version in sorted(versions, key=lambda version: version.order):
            other, rule = version.record, version.rule
            is_summary = any(source.record in following for source in other.sources)
            if other is record or other.links_to(self.records, "merged") or not is_summary:
                rule = rule.narrowed_to(bound)
            elif not version.is_retired:
                rule = Rule(rule.grant)
            version.rule = within_sources(other, rule) if is_summary else rule
