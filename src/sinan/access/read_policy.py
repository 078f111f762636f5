"""The read policy: may this viewer read a record that has this rule, and why?

A record's readers are

- its owner;
- the peers that it names, and the current members of the groups that it names;
- the current members of its session, if its visibility is `session`;
- every peer but guests, if its visibility is `workspace`.

A record made from others is read only by those who may also read each of them.

A record that a quarantined peer owns or wrote is read by that peer alone, with no audience.
A workspace key that names no peer reads `session` and `workspace` records, never `private` ones.

An audience is the session in which the answer will be said. It only narrows:

- an ordinary session may have listeners who are not members, so it admits its own `session`
  records and, unless a guest is in it, `workspace` ones. If it is a clone, its copies of `session`
  records count as its own while all its members may read their sources;
- a closed session's members are all who will hear, so it admits what every one of them may read.

This module decides from the values that it is given. It reads and changes nothing.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from hashlib import sha256

from sinan.access.rules import Grant, Rule, Visibility


class Reason(StrEnum):
    OWNER = "owner"
    NAMED = "allowed_peers"
    GROUP = "allowed_groups"
    SESSION = "session"
    WORKSPACE = "workspace"
    WORKSPACE_KEY = "workspace_key"

    PRIVATE = "private"
    NOT_A_MEMBER = "not_a_member"
    GUEST = "guest"
    EXPIRED = "expired"
    SOURCE_HIDDEN = "source_hidden"
    AUDIENCE = "audience"
    QUARANTINED = "quarantined"

    @property
    def allows(self) -> bool:
        return self in _ALLOWING


_ALLOWING = frozenset(
    {
        Reason.OWNER,
        Reason.NAMED,
        Reason.GROUP,
        Reason.SESSION,
        Reason.WORKSPACE,
        Reason.WORKSPACE_KEY,
    }
)


@dataclass(frozen=True)
class Principal:
    """A peer as it stands now. One that has never been stored has no id."""

    peer: int | None
    sessions: frozenset[int] = frozenset()
    groups: frozenset[int] = frozenset()
    guest: bool = False
    expired: bool = False

    @cached_property
    def digest(self) -> bytes:
        """Stands for it in a cache's key, since a bot may belong to many thousands of sessions."""
        whole = self.peer, sorted(self.sessions), sorted(self.groups), self.guest, self.expired
        return sha256(repr(whole).encode()).digest()


@dataclass(frozen=True, slots=True)
class Audience:
    session: int | None
    closed: bool = False
    has_guest: bool = False
    #: Needed only for a closed or a cloned session. With none, they vouch for nothing.
    members: frozenset[Principal] = frozenset()


@dataclass(frozen=True)
class Viewer:
    """Who asks, and who will hear. With no principal it is a workspace key that names no peer."""

    principal: Principal | None
    #: The workspace's quarantined peers.
    quarantined: frozenset[int]
    audiences: tuple[Audience, ...] = ()

    @cached_property
    def digest(self) -> bytes:
        """The same for equal viewers, and for no others."""
        audiences = [
            (each.session, each.closed, each.has_guest, sorted(m.digest for m in each.members))
            for each in self.audiences
        ]
        whole = self.principal and self.principal.digest, sorted(self.quarantined), audiences
        return sha256(repr(whole).encode()).digest()

    @cached_property
    def hidden_peers(self) -> frozenset[int]:
        """The peers whose records and corrections do not exist for this viewer."""
        if self.quarantined and self.principal and not self.audiences:
            return self.quarantined - {self.principal.peer}
        return self.quarantined


def decide(viewer: Viewer, rule: Rule, author: int) -> Reason:
    """`author` is the peer that wrote the record, which is usually its owner."""
    reason = _judge(viewer.principal, rule.grant)
    if not reason.allows:
        return reason
    for limit in rule.limits:
        if not _judge(viewer.principal, limit).allows:
            return Reason.SOURCE_HIDDEN
    if not viewer.hidden_peers.isdisjoint((rule.grant.owner, author)):
        return Reason.QUARANTINED
    return reason if audiences_admit(viewer, rule) else Reason.AUDIENCE


def audiences_admit(viewer: Viewer, rule: Rule) -> bool:
    return not viewer.audiences or all(_admits(audience, rule) for audience in viewer.audiences)


def may_read(viewer: Viewer, rule: Rule, author: int) -> bool:
    return decide(viewer, rule, author).allows


def _judge(reader: Principal | None, grant: Grant) -> Reason:
    if reader is None:
        return Reason.PRIVATE if grant.visibility is Visibility.PRIVATE else Reason.WORKSPACE_KEY
    if reader.expired:
        return Reason.EXPIRED
    if reader.peer == grant.owner:
        return Reason.OWNER
    if reader.peer in grant.peers:
        return Reason.NAMED
    if not reader.groups.isdisjoint(grant.groups):
        return Reason.GROUP
    if grant.visibility is Visibility.SESSION:
        return Reason.SESSION if grant.session in reader.sessions else Reason.NOT_A_MEMBER
    if grant.visibility is Visibility.WORKSPACE:
        return Reason.GUEST if reader.guest else Reason.WORKSPACE
    return Reason.PRIVATE


def _admits(audience: Audience, rule: Rule) -> bool:
    if audience.closed:
        return all(_all_may_read(audience, grant) for grant in (rule.grant, *rule.limits))
    return _may_be_said(audience, rule.grant) and all(
        _may_be_said(audience, limit) or _was_cloned_into(audience, rule.grant, limit)
        for limit in rule.limits
    )


def _was_cloned_into(audience: Audience, copy: Grant, source: Grant) -> bool:
    return (
        copy.session == audience.session
        and source.visibility is Visibility.SESSION
        and _all_may_read(audience, source)
    )


def _may_be_said(audience: Audience, grant: Grant) -> bool:
    if grant.visibility is Visibility.SESSION:
        return grant.session is not None and grant.session == audience.session
    return grant.visibility is Visibility.WORKSPACE and not audience.has_guest


def _all_may_read(audience: Audience, grant: Grant) -> bool:
    members = audience.members
    return bool(members) and all(_judge(member, grant).allows for member in members)
