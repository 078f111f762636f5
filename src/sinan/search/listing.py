"""Messages and memories in one list, for browsing without a query."""

from dataclasses import dataclass

import numpy as np

from sinan.repository.analysis import PINNED, analyse
from sinan.repository.models import (
    Mask,
    Record,
    RecordType,
    State,
)
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import IN_FORCE, MEMORIES, TEXTS
from sinan.search.view import Index, View
from sinan.store.paging import Page, Paging
from sinan.text.terms import entity_term


@dataclass(frozen=True, slots=True)
class Selection:
    type: RecordType | None = None
    owner: str | None = None
    #: Only its messages.
    session: str | None = None
    entity: str | None = None
    #: Superseded, retracted, folded and forgotten memories too. Never earlier versions.
    include_past: bool = False
    pinned: bool = False


def list_records(
    reader: Reader, index: Index, selection: Selection, paging: Paging
) -> Page[Record]:
    """The latest to have happened first, and of those the last to arrive."""
    view = index.view(reader, TEXTS | MEMORIES if selection.include_past else IN_FORCE)
    numbers = np.flatnonzero(_selected(view, selection))
    numbers = numbers[np.argsort(view.occurred_at.take(numbers), kind="stable")]
    ordered = numbers if paging.reverse else numbers[::-1]
    start = min(paging.offset, len(ordered))
    found = view.load(ordered[start : start + paging.size].tolist())
    return Page(found, len(ordered), paging)


def _selected(view: View, selection: Selection) -> Mask:
    reader, within = view.reader, view.visible & ~view.in_state(State.OVERRIDDEN)
    # One upload would bury everything else, so sections come only when they are asked for.
    if selection.type or not selection.entity:
        within &= view.sections == (selection.type is RecordType.DOCUMENT)
    if selection.type:
        within &= view.messages == (selection.type is RecordType.MESSAGE)
    if selection.owner:
        within &= view.owner.equals(reader.peer_id(selection.owner))
    if selection.session:
        within &= view.session.equals(reader.session_id(selection.session))
    if selection.pinned:
        within &= view.holding(PINNED)
    if selection.entity:
        name = reader.names_in(analyse(selection.entity)).entity_for(selection.entity)
        within &= view.holding(entity_term(name))
    return within
