"""The parts of messages that a profile leaves out, as offsets into their text.

A part that a learned memory quotes is omitted for that memory's readers, even once it is replaced.
A part that someone had *forgotten* is omitted for all, is also left out of contexts, and nothing is
learned from it. The message itself is not changed.

Callers pass only messages that they have loaded, and so may read.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from sinan.repository import rows
from sinan.repository.models import Record
from sinan.repository.tables import omissions
from sinan.store.columns import among
from sinan.store.prepared import Prepared

_OF_RECORDS = Prepared(
    select(omissions).where(among(omissions.c.record_id, "ids")).order_by(*omissions.c)
)


class Omission(NamedTuple):
    start: int
    stop: int
    forgotten: bool

    def overlaps(self, start: int, stop: int) -> bool:
        return start < self.stop and self.start < stop


def of(db: Connection, messages: Iterable[Record]) -> defaultdict[int, list[Omission]]:
    """By record id, each message's in order."""
    found, ids = defaultdict[int, list[Omission]](list), [each.id for each in messages]
    for id_, *omission in _OF_RECORDS.all(db, {"ids": ids}) if ids else ():
        found[id_].append(Omission(*omission))
    return found


def add(db: Connection, message: Record, omission: Omission) -> None:
    """Within a write. The message's copies follow, and what was forgotten stays so."""
    if omission._replace(forgotten=True) in of(db, [message])[message.id]:
        return
    made = rows.load(db, rows.made_from(db, [message.id])).values()
    ids = [message.id, *(each.id for each in made if each.type is message.type)]
    same = delete(omissions).filter_by(start=omission.start, stop=omission.stop)
    db.execute(same.where(among(omissions.c.record_id, ids)))
    db.execute(insert(omissions), [{"record_id": id_, **omission._asdict()} for id_ in ids])


def copy(db: Connection, originals: Sequence[Record], copies: Sequence[Record]) -> None:
    held = of(db, originals)
    copied = [
        {"record_id": copy.id, **omission._asdict()}
        for original, copy in zip(originals, copies, strict=True)
        for omission in held[original.id]
    ]
    if copied:
        db.execute(insert(omissions), copied)


def without_forgotten(text: str, omitted: Iterable[Omission]) -> str:
    """The text with an ellipsis for each forgotten part."""
    kept, at = [], 0
    for start, stop, forgotten in omitted:
        if forgotten and stop > at:
            kept += [text[at:start], "…"] if start >= at else []
            at = stop
    return "".join([*kept, text[at:]])
