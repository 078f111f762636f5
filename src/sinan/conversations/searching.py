"""Honcho's three searches: of a workspace, a session, and a peer's own messages."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.access.viewers import load_reader
from sinan.conversations import messages, sessions
from sinan.conversations.filters import Filters
from sinan.errors import Invalid
from sinan.records import reading
from sinan.records.peers import peer_id_of
from sinan.records.record import Record
from sinan.search.catalog import Mask
from sinan.search.index import Index, View
from sinan.search.query import read_query
from sinan.search.ranking import rank
from sinan.store import changes
from sinan.store.columns import now
from sinan.store.tables import records

_NOBODY = -1


@dataclass(frozen=True, slots=True)
class Search:
    query: str
    limit: int
    filters: Filters | None = None
    session: str | None = None
    author: str | None = None


def search_messages(db: Connection, caller: Caller, index: Index, search: Search) -> list[Record]:
    """Best first. As in Honcho there is no floor: the newest messages fill what matches leave."""
    view = index.view(db, caller)
    within = _scope(view, search)
    query = read_query(db, caller.workspace_id, search.query, now())
    numbers = [hit.number for hit in rank(view, query, search.limit, within, floor=False)]
    if missing := search.limit - len(numbers):
        within[numbers] = False
        numbers += np.flatnonzero(within)[::-1][:missing].tolist()
    return reading.load_numbered(view, numbers)


def _scope(view: View, search: Search) -> Mask:
    db, caller, columns = view.db, view.caller, view.columns
    within = view.visible.copy()
    filters = dict(search.filters or {})
    narrowing = []
    if search.session is not None:
        session = sessions.find(db, caller, search.session)
        session_id = session.profile.id if session else _NOBODY
        within &= columns.session == session_id
        narrowing.append(records.c.session_id == session_id)
    if search.author is not None:
        within &= columns.owner == (peer_id_of(db, caller.workspace_id, search.author) or _NOBODY)
    if (perspective := filters.pop("peer_perspective", None)) is not None:
        if not isinstance(perspective, str):
            raise Invalid("Filter peer_perspective takes the id of one peer.")
        joined = load_reader(db, peer_id_of(db, caller.workspace_id, perspective)).sessions
        within &= np.isin(columns.session, list(joined))
    if conditions := messages.filter_conditions(caller, filters):
        narrowing.append(changes.ids_in(caller.workspace_id))
        number = records.c.id - changes.base_id(caller.workspace_id)
        matching = np.zeros_like(within)
        matching[db.scalars(select(number).where(*narrowing, *conditions)).all()] = True
        within &= matching
    return within
