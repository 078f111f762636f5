"""Clients' own cards and conclusions. Each is stored here, and sent from the store."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select, update

from sinan.access.callers import Caller
from sinan.forwarding import placement, written
from sinan.forwarding.derived.outlook import joined_session, known_peer, perspective
from sinan.forwarding.queue import State
from sinan.store import scrub
from sinan.store.columns import now, random_id
from sinan.store.tables import upstream_peers
from sinan.store.tables import written as table
from sinan.upstream.derived import Conclusion
from sinan.upstream.honcho import NewConclusion


def set_card(db: Connection, caller: Caller, observer: str, target: str, lines: list[str]) -> None:
    pair = _pair(db, caller, observer, target)
    same = (table.c[column] == id_ for column, id_ in pair.items())
    written.drop(db, caller.workspace_id, written.IS_CARD, *same)
    db.execute(insert(table).values(**pair, created_at=now(), content=lines))
    written.count_withdrawal(db, caller.workspace_id, upstream_peers.c.name == observer)


def conclude(db: Connection, caller: Caller, batch: Sequence[NewConclusion]) -> list[Conclusion]:
    """A conclusion may be tied only to a session that its observer is in."""
    made = []
    for new in batch:
        pair = _pair(db, caller, new.observer_id, new.observed_id)
        session_id = None
        if new.session_id is not None:
            observer = new.observer_id, pair["observer_id"]
            session_id = joined_session(db, caller, new.session_id, *observer)
        shown = Conclusion(
            id=random_id(),
            content=new.content,
            observer_id=new.observer_id,
            observed_id=new.observed_id,
            session_id=new.session_id,
            created_at=now(),
        )
        db.execute(
            insert(table).values(
                **pair,
                session_id=session_id,
                public_id=shown.id,
                created_at=shown.created_at,
                digest=written.digest_of(new.content),
                content=new.content,
            )
        )
        made.append(shown)
    return made


def delete_if_written(db: Connection, caller: Caller, id_: str) -> bool:
    """False if no client wrote such a conclusion from a perspective that the caller may take."""
    observer = perspective(db, caller, None)
    this = (table.c.workspace_id == caller.workspace_id) & (table.c.public_id == id_)
    if observer is not None:
        this &= table.c.observer_id == known_peer(db, caller, observer)
    row = db.execute(select(table).where(this, ~written.IS_DELETED)).first()
    if row is None:
        return False
    # One in flight is settled first, to learn its id in Honcho.
    state = State.SENDING if row.state == State.SENDING else State.WAITING
    db.execute(update(table).where(this).values(content=None, state=state))
    written.count_withdrawal(db, caller.workspace_id, upstream_peers.c.peer_id == row.observer_id)
    scrub.request(db, caller.workspace_id, records=1)
    return True


def _pair(db: Connection, caller: Caller, observer: str, observed: str) -> dict[str, int]:
    """The columns that say whose it is, and about whom."""
    perspective(db, caller, observer)
    ids = {name: known_peer(db, caller, name) for name in (observer, observed)}
    placement.introduce(db, caller.workspace_id, ids)
    written.note_pair(db, caller.workspace_id, observer, observed)
    return {
        "workspace_id": caller.workspace_id,
        "observer_id": ids[observer],
        "observed_id": ids[observed],
    }
