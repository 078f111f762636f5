"""Who may read what, restated from the design in plain sets. It shares no code with Sinan.

Peers, sessions and groups are compared by identity, so one made again under an old name is new.
"""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Peer:
    name: str
    guest: bool = False


@dataclass(eq=False)
class Circle:
    """A session or a group. A deleted one has no members."""

    name: str
    members: set[Peer] = field(default_factory=set)
    closed: bool = False


@dataclass(frozen=True)
class Rule:
    visibility: str
    peers: tuple[Peer, ...] = ()
    groups: tuple[Circle, ...] = ()


@dataclass(eq=False)
class Record:
    id: str
    type: str
    text: str
    owner: Peer
    session: Circle | None
    rule: Rule


def may_read(peer, record):
    """A peer of None is a workspace key that names nobody."""
    rule = record.rule
    if peer is None:
        return rule.visibility != "private"
    return (
        peer is record.owner
        or peer in rule.peers
        or any(peer in group.members for group in rule.groups)
        or (rule.visibility == "session" and peer in record.session.members)
        or (rule.visibility == "workspace" and not peer.guest)
    )


def may_hear(audience, peer, record):
    """Whether the record may be used in an answer that `peer` will give in that session."""
    if audience.closed and (peer in audience.members if peer else audience.members):
        return all(may_read(member, record) for member in audience.members)
    if record.rule.visibility == "workspace":
        return not any(member.guest for member in audience.members)
    return record.rule.visibility == "session" and record.session is audience


def is_shown(record, peer, audience):
    return may_read(peer, record) and (audience is None or may_hear(audience, peer, record))


def is_shared(record, peers):
    """Whether a newcomer, or one of these peers besides its owner, may read it."""
    return any(may_read(peer, record) for peer in {*peers, Peer("newcomer")} - {record.owner})
