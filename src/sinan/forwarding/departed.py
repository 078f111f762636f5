"""Clears what Honcho still holds by or about an erased peer, once its sessions have been purged.

That is what clients wrote, which may belong to no session that it was in. Honcho cannot delete a
peer, so an empty one stays there under its name.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, true, update

from sinan.forwarding import written
from sinan.records import outbox
from sinan.store import scrub
from sinan.store import tables as t
from sinan.upstream.honcho import Honcho

_PEERS, _PAIRS = t.upstream_peers.c, t.upstream_pairs.c
# A deleted workspace's peers go with it.
_GONE = ~exists().where(t.peers.c.id == _PEERS.peer_id) & exists().where(
    t.workspaces.c.id == _PEERS.upstream_workspace_id
)
_UNSEATED = ~exists().where(t.upstream_members.c.peer_id == _PEERS.peer_id)
#: The workspaces in which one is ready to be cleared.
DUE = select(_PEERS.upstream_workspace_id).where(_GONE, _UNSEATED)


@dataclass(frozen=True, slots=True)
class Departed:
    """Under its names in Honcho."""

    workspace_id: int
    workspace: str
    name: str
    withdrawals: int
    #: The observer and the observed of each card that there may be.
    cards: list[tuple[str, str]]


def count(db: Connection, workspace_id: int) -> int:
    inside = _PEERS.upstream_workspace_id == workspace_id
    return db.execute(select(func.count(_PEERS.name)).where(inside, _GONE)).scalar_one()


def ready(db: Connection, workspace_id: int) -> list[Departed]:
    query = (
        select(t.upstream_workspaces.c.name, _PEERS.name, _PEERS.withdrawals)
        .join_from(t.upstream_peers, t.upstream_workspaces)
        .where(_PEERS.upstream_workspace_id == workspace_id, _GONE, _UNSEATED)
    )
    found = []
    for workspace, name, withdrawals in db.execute(query).all():
        pairs = db.execute(select(_PAIRS.observer, _PAIRS.observed).where(_of(workspace_id, name)))
        cards = [(name, name), *((observer, observed) for observer, observed in pairs)]
        found.append(Departed(workspace_id, workspace, name, withdrawals, cards))
    return found


async def clear(honcho: Honcho, departed: Sequence[Departed]) -> bool:
    """Returns whether it found anything."""
    found = False
    for peer in departed:
        for listed in (honcho.conclusions_of, honcho.conclusions_about):
            for conclusion in await listed(peer.workspace, peer.name):
                await honcho.delete_conclusion(peer.workspace, conclusion.id)
                found = True
        for observer, observed in peer.cards:
            if await honcho.has_card(peer.workspace, observer, observed):
                await honcho.put_card(peer.workspace, observer, observed, [])
                found = True
    return found


def finish(db: Connection, departed: Sequence[Departed]) -> None:
    for peer in departed:
        workspace_id = peer.workspace_id
        this = (_PEERS.upstream_workspace_id == workspace_id) & (_PEERS.name == peer.name)
        namesake = select(t.peers.c.id).filter_by(workspace_id=workspace_id, name=peer.name)
        if peer_id := db.scalar(namesake):
            # Honcho took the two for one, so what it derived for the new one has been cleared too.
            db.execute(update(t.upstream_peers).where(this).values(peer_id=peer_id, told=None))
            outbox.withdraw_seats(db, peer_id)
        else:
            db.execute(delete(t.upstream_peers).where(this))
        db.execute(delete(t.upstream_pairs).where(_of(workspace_id, peer.name)))
        # By enough that the workspace's total rises, though this peer's share has gone.
        written.count_withdrawal(db, workspace_id, true(), by=peer.withdrawals + 1)
        scrub.request(db, workspace_id, records=0)


def _of(workspace_id: int, name: str) -> ColumnElement[bool]:
    either = (_PAIRS.observer == name) | (_PAIRS.observed == name)
    return (_PAIRS.upstream_workspace_id == workspace_id) & either
