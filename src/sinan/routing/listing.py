"""Messages and memories in one list, for browsing without a query."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.memory import facets
from sinan.memory.memory import State
from sinan.records import reading
from sinan.records.peers import peer_id_of
from sinan.records.record import Record, RecordType
from sinan.search.analysis import analyse, names_in
from sinan.search.catalog import IN_FORCE, Mask, Standing
from sinan.search.index import Index, View
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.paging import Page, Paging
from sinan.store.tables import memories, sessions
from sinan.text.terms import entity_term

_NOBODY = -1


@dataclass(frozen=True, slots=True)
class Selection:
    type: RecordType | None = None
    owner: str | None = None
    #: Only its messages.
    session: str | None = None
    entity: str | None = None
    #: Superseded, retracted, folded and forgotten memories too. Never earlier versions.
    include_past: bool = False


def list_records(
    db: Connection, caller: Caller, index: Index, selection: Selection, paging: Paging
) -> Page[Record]:
    """The latest to have happened first, and of those the last to arrive."""
    view = index.view(db, caller, frozenset(Standing) if selection.include_past else IN_FORCE)
    numbers = np.flatnonzero(_selected(view, selection))
    numbers = numbers[np.argsort(view.columns.occurred_at.take(numbers), kind="stable")]
    ordered = numbers if paging.reverse else numbers[::-1]
    start = min(paging.offset, len(ordered))
    found = reading.load_numbered(view, ordered[start : start + paging.size].tolist())
    return Page(found, len(ordered), paging)


def _selected(view: View, selection: Selection) -> Mask:
    db, workspace_id, columns = view.db, view.caller.workspace_id, view.columns
    within: Mask = columns.standing != Standing.ENDED
    if selection.include_past:
        retired = select(memories.c.record_id).where(
            changes.ids_in(workspace_id, memories.c.record_id),
            among(memories.c.state, [State.SUPERSEDED, State.RETRACTED]),
        )
        within[[view.number_of(id_) for id_ in db.scalars(retired)]] = True
    if selection.type:
        within &= (columns.standing == Standing.MESSAGE) == (selection.type is RecordType.MESSAGE)
    if selection.owner:
        within &= columns.owner == (peer_id_of(db, workspace_id, selection.owner) or _NOBODY)
    if selection.session:
        named = select(sessions.c.id).where(
            sessions.c.workspace_id == workspace_id, sessions.c.name == selection.session
        )
        within &= columns.session == (db.scalar(named) or _NOBODY)
    if selection.entity:
        name = names_in(db, workspace_id, [analyse(selection.entity)]).entity_for(selection.entity)
        within &= facets.holding(view, entity_term(name))
    return within & view.visible
