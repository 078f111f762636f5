"""Erases some versions of a memory, and keeps the others."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select, update

from sinan.access.callers import Caller
from sinan.repository import erasure, link_store
from sinan.repository.effects import Report
from sinan.repository.links import JUDGED, LinkKind
from sinan.repository.models import State
from sinan.repository.tables import RULE_OF_RECORD, memories, records, rules, uses
from sinan.store import changes
from sinan.store.columns import among

_RENUMBER = update(memories).where(memories.c.record_id == bindparam("record"))


@dataclass(frozen=True, slots=True)
class Split:
    """A memory that stays, as the records of its versions, though some of them may go."""

    public_id: str
    first_id: int
    #: Oldest first.
    kept: list[int]
    #: Those of `kept` that count as versions, which a value that arrived late does not.
    numbered: list[int]
    lost: list[int]
    #: Whether its latest version is among the lost.
    loses_its_latest: bool


_Version = Row[*tuple[Any, ...]]


def versions_where(
    db: Connection, workspace_id: int, chosen: ColumnElement[bool]
) -> Sequence[_Version]:
    return db.execute(
        select(*records.c["id", "first_id", "public_id"], rules.c.definition)
        .add_columns(*memories.c["memory_id", "version", "about"])
        .join_from(records, memories)
        .join(rules, RULE_OF_RECORD)
        .where(changes.ids_in(workspace_id, memories.c.record_id), chosen)
        .order_by(records.c.first_id, records.c.id)
    ).all()


def splits_of(versions: Iterable[_Version], stays: Callable[[_Version], bool]) -> list[Split]:
    """For the memories of which some version stays."""
    found = []
    for first_id, group in groupby(versions, lambda row: row.first_id):
        chain = list(group)
        staying = list(filter(stays, chain))
        if numbered := [row.id for row in staying if row.version]:
            kept = [row.id for row in staying if row.id >= numbered[0]]
            lost = sorted({row.id for row in chain}.difference(kept))
            headless = all(row.public_id != row.memory_id for row in staying)
            found.append(Split(chain[0].memory_id, first_id, kept, numbered, lost, headless))
    return found


def _detach(db: Connection, split: Split) -> None:
    """Makes the lost versions a memory apart, so that they can be erased without the rest."""
    if not split.lost:
        return
    for ids in (split.kept, split.lost):
        db.execute(update(records).where(among(records.c.id, ids)).values(first_id=ids[0]))
    db.execute(update(uses).filter_by(record_id=split.first_id).values(record_id=split.kept[0]))
    numbers = enumerate(split.numbered, start=1)
    db.execute(_RENUMBER, [{"record": id_, "version": number} for number, id_ in numbers])
    changes.log(db, changes.workspace_of(split.first_id), split.kept)


def erase_all_but(
    db: Connection,
    caller: Caller,
    report: Report,
    doomed: Collection[int],
    shortened: Sequence[Split],
    messages: erasure.Messages,
    handed_over: Sequence[Split] = (),
) -> None:
    """Erases the records and the messages, but not the other versions that the `shortened` and
    `handed_over` memories keep."""
    for split in shortened:
        arriving = link_store.arriving(db, split.lost)
        moved = [link for link in arriving if link.kind not in (LinkKind.INHERITS, *JUDGED)]
        link_store.remove(db, moved)
        link_store.store(db, [replace(link, target_id=split.numbered[0]) for link in moved])
    for split in (splits := [*handed_over, *shortened]):
        _detach(db, split)
    # The lost versions go at once, since one of them may have the id that another is to take.
    lost = [id_ for split in splits for id_ in split.lost]
    erasure.erase_in_steps(db, caller, report, doomed, messages, first=lost)
    for split in (split for split in shortened if split.loses_its_latest):
        # What stays had been replaced, so it is kept without being served.
        last = split.numbered[-1]
        renamed = {"public_id": split.public_id, "ended_at": None}
        db.execute(update(records).filter_by(id=last).values(renamed))
        db.execute(update(memories).filter_by(record_id=last).values(state=State.FORGOTTEN))
        changes.log(db, caller.workspace_id, [last])
