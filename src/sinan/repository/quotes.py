"""What each learned memory quotes. It is kept as offsets, so the words are only in the message."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from sinan.repository import erasure, link_store, omissions, rows
from sinan.repository.links import LinkKind
from sinan.repository.models import Record
from sinan.repository.omissions import Omission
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

    #: Its quote. Empty once any of it has been forgotten.
    words: str
    #: The quoted message first, and then any others that it took words from.
    messages: list[Record]


def add(db: Connection, new: Mapping[int, Quote]) -> None:
    """By the record of each memory."""
    if new:
        db.execute(insert(quotes), [{"record_id": id_, **new[id_]._asdict()} for id_ in new])


def of(db: Connection, record_ids: Iterable[int]) -> dict[int, Quote]:
    return {id_: Quote(*quote) for id_, *quote in db.execute(_OF_RECORDS, {"ids": record_ids})}


def origins_of(reader: Reader, group: Iterable[Record]) -> dict[int, Origin]:
    """By record id, for those that were learned."""
    if not (ids := [record.id for record in group if record.is_learned]):
        return {}
    sources, found = rows.sources_of(reader.db, ids), {}
    said = {each.id: each for each in reader.load({s for id_ in ids for s in sources[id_]})}
    omitted = omissions.of(reader.db, said.values())
    for id_, (message_id, start, stop) in of(reader.db, ids).items():
        if message := said.get(message_id):
            others = [said[s] for s in sources[id_] if s in said and s != message_id]
            forgotten = any(o.forgotten and o.overlaps(start, stop) for o in omitted[message_id])
            found[id_] = Origin("" if forgotten else message.text[start:stop], [message, *others])
    return found


def omitted_for(reader: Reader, messages: Sequence[Record]) -> Mapping[int, list[Omission]]:
    """By record id: what was forgotten, and what a memory quotes that this reader may read."""
    db = reader.db
    omitted = omissions.of(db, messages)
    if quoted := [id_ for id_, parts in omitted.items() if not all(p.forgotten for p in parts)]:
        originals = rows.sources_of(db, quoted)
        made = rows.made_from(db, set(quoted).union(*originals.values()))
        readable = reader.load(made) if reader.settings.memory_enabled else []
        seen = set(of(db, [record.id for record in readable]).values())
        for id_ in quoted:
            omitted[id_] = [
                part
                for part in omitted[id_]
                if part.forgotten or any((m, *part[:2]) in seen for m in (id_, *originals[id_]))
            ]
    return omitted


def forget(db: Connection, record_ids: Iterable[int]) -> None:
    """Before these records are erased on purpose, so that their quotes do not take their place."""
    found = set(of(db, erasure.followers(db, record_ids)).values())
    said = rows.load(db, {quote.message_id for quote in found}) if found else {}
    for message_id, start, stop in sorted(found):
        omissions.add(db, said[message_id], Omission(start, stop, forgotten=True))


def learned_from_part(db: Connection, message: Record, part: Omission) -> list[int]:
    """The memories that quote some of it, or that took words from anywhere in the message."""
    return [
        id_
        for id_, quote in of(db, rows.made_from(db, [message.id])).items()
        if quote.message_id != message.id or part.overlaps(quote.start, quote.stop)
    ]


def with_repeats(reader: Reader, ids: Iterable[int], goes: Callable[[Record], bool]) -> set[int]:
    """These memories and the learned repeats that their erasure would make current again."""
    found, new = set[int](), set(ids)
    while new := new - found:
        found |= new
        erased = erasure.followers(reader.db, new)
        new = {each.id for id_ in erased for each in repeats_of(reader, id_) if goes(each)}
    return found


def repeats_of(reader: Reader, record_id: int) -> list[Record]:
    """The learned memories that are folded under this one, since it says the same again."""
    found: dict[int, Record] = {}
    new = [record_id]
    while under := [k.record_id for k in link_store.arriving(reader.db, new, LinkKind.COMPRESSED)]:
        learned = {r.id: r for r in reader.load(under) if r.is_learned and r.id not in found}
        found, new = found | learned, list(learned)
    return [record for id_, record in found.items() if id_ != record_id]


def learned_from(db: Connection, workspace_id: int, peer_id: int) -> list[int]:
    """The records of the memories that were learned from this peer. Load them to see any."""
    own = select(quotes.c.record_id).join(records).where(records.c.owner_id == peer_id)
    return list(db.scalars(own.where(changes.ids_in(workspace_id, quotes.c.record_id))))
