"""What each learned memory quotes. It is kept as offsets, so the words are only in the message."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from sinan.repository import rows
from sinan.repository.models import Memory, Record
from sinan.repository.reader import Reader
from sinan.repository.tables import quotes, records
from sinan.store import changes
from sinan.store.columns import among

_OF_RECORDS = select(quotes).where(among(quotes.c.record_id, "ids"))


class Quote(NamedTuple):
    #: The record of one of the memory's sources.
    message_id: int
    start: int
    stop: int


class Origin(NamedTuple):
    """Where a memory was learned."""

    quote: Quote
    #: The quoted message first, and then any others that it took words from.
    messages: list[Record]

    @property
    def words(self) -> str:
        return self.messages[0].text[self.quote.start : self.quote.stop]


def add(db: Connection, record_id: int, quote: Quote) -> None:
    db.execute(insert(quotes).values(record_id=record_id, **quote._asdict()))


def of(db: Connection, record_ids: Iterable[int]) -> dict[int, Quote]:
    return {id_: Quote(*quote) for id_, *quote in db.execute(_OF_RECORDS, {"ids": record_ids})}


def origins_of(reader: Reader, group: Iterable[Memory]) -> dict[int, Origin]:
    """By record id, for those that were learned."""
    if not (ids := [memory.record.id for memory in group if memory.is_learned]):
        return {}
    sources, found = rows.sources_of(reader.db, ids), {}
    said = {each.id: each for each in reader.load({s for id_ in ids for s in sources[id_]})}
    for id_, quote in of(reader.db, ids).items():
        if quote.message_id in said:
            others = [said[s] for s in sources[id_] if s in said and s != quote.message_id]
            found[id_] = Origin(quote, [said[quote.message_id], *others])
    return found


def learned_from(db: Connection, workspace_id: int, peer_id: int) -> list[int]:
    """The records of the memories that were learned from this peer. Load them to see any."""
    own = select(quotes.c.record_id).join(records).where(records.c.owner_id == peer_id)
    return list(db.scalars(own.where(changes.ids_in(workspace_id, quotes.c.record_id))))
