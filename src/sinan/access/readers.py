"""Who may read a record and why, for its owner or a manager.

Only a manager may know who is in a group, a guest, expired or quarantined, and only a member who
is in a session. Anyone else is answered from the rule and from what it could look up for itself.
"""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection, select

from sinan.access.callers import (
    Caller,
    caller_for,
    load_principal,
    load_principals,
    quarantined_in,
    viewers_of,
)
from sinan.access.read_policy import Principal, Reason, Viewer, decide
from sinan.access.rules import Rule
from sinan.errors import Forbidden
from sinan.store.columns import batches
from sinan.store.tables import peers


def explain(db: Connection, caller: Caller, rule: Rule, author: int, peer: str) -> Reason:
    peer_id = db.scalar(select(peers.c.id).filter_by(workspace_id=caller.workspace_id, name=peer))
    if reason := _Disclosure(db, caller, rule, author).reason(load_principal(db, peer_id)):
        return reason
    raise Forbidden(
        f"Whether {peer} reads this depends on who is in a group, or in a session that "
        f"{caller.peer} is not in. Only a workspace key may ask that."
    )


def readers(db: Connection, caller: Caller, rule: Rule, author: int) -> dict[str, Reason]:
    """By name."""
    everyone = db.execute(
        select(peers.c.id, peers.c.name, peers.c.listed)
        .where(peers.c.workspace_id == caller.workspace_id)
        .order_by(peers.c.name)
    )
    candidates = [peer for peer in everyone if peer.listed or peer.id in rule.grant.peers]
    disclosure, found = _Disclosure(db, caller, rule, author), {}
    for batch in batches(candidates):
        loaded = load_principals(db, [peer.id for peer in batch])
        for peer in batch:
            if (reason := disclosure.reason(loaded[peer.id])) and reason.allows:
                found[peer.name] = reason
    return found


def every_viewer(db: Connection, caller: Caller) -> Iterator[tuple[str, Viewer]]:
    """Each peer by name, with its real memberships. So only a manager may ask."""
    _require_manager(caller, "count each peer's readable records")
    everyone = select(peers.c.id, peers.c.name).filter_by(workspace_id=caller.workspace_id)
    for batch in batches(db.execute(everyone.where(peers.c.listed)).all()):
        viewers = viewers_of(db, caller.workspace_id, [peer.id for peer in batch])
        yield from ((peer.name, viewers[peer.id]) for peer in batch)


def acting_as(db: Connection, caller: Caller, peer: str) -> Caller:
    """A manager, as it would be if it named the peer."""
    _require_manager(caller, "count among what another peer reads")
    return caller_for(db, caller.key, caller.workspace, peer, ())


def _require_manager(caller: Caller, action: str) -> None:
    caller.require_manager(action)
    if caller.audiences:
        raise Forbidden(f"Leave out the Sinan-Audience header to {action}.")


class _Disclosure:
    def __init__(self, db: Connection, caller: Caller, rule: Rule, author: int) -> None:
        self._caller, self._rule, self._author = caller, rule, author
        self._quarantined = quarantined_in(db, caller.workspace_id)
        grants = (rule.grant, *rule.limits)
        self._groups = frozenset(group for grant in grants for group in grant.groups)
        self._unknown_sessions = frozenset[int]()
        if caller.peer is not None:
            named = frozenset(grant.session for grant in grants if grant.session)
            self._unknown_sessions = named - load_principal(db, caller.peer_id).sessions

    def reason(self, principal: Principal) -> Reason | None:
        """None if it turns on something that the caller may not know."""
        if self._caller.is_manager:
            return decide(Viewer(principal, self._quarantined), self._rule, self._author)
        least = Principal(principal.peer, principal.sessions - self._unknown_sessions)
        most = replace(least, sessions=least.sessions | self._unknown_sessions, groups=self._groups)
        outside, inside = (
            decide(Viewer(each, frozenset()), self._rule, self._author) for each in (least, most)
        )
        return outside if outside.allows == inside.allows else None
