"""Finds the records that name someone, whoever may read them."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from sinan.records.indexing import may_hold
from sinan.store.columns import among, batches
from sinan.store.tables import memories, records
from sinan.text.names import KnownName, Names
from sinan.text.terms import entity_key, segments

_WORDING = (
    select(
        records.c.id,
        records.c.entities,
        memories.c.tags,
        records.c.text,
        memories.c.detail,
        memories.c.guard_trigger,
    )
    .outerjoin(memories)
    .where(among(records.c.id, "ids"))
)


def naming(db: Connection, workspace_id: int, spellings: Sequence[str]) -> set[int]:
    """Those with a spelling as an entity, or as whole words in what search would find them by."""
    names = Names(KnownName(written, written) for written in spellings if segments(written))
    keys = set(map(entity_key, spellings))
    found = set()
    for ids in batches(may_hold(db, workspace_id, spellings)):
        for id_, entities, tags, *texts in db.execute(_WORDING, {"ids": ids}):
            wording = filter(None, (*texts, *(tags or ())))
            if not keys.isdisjoint(map(entity_key, entities)) or any(
                names.find(text, segments(text)) for text in wording
            ):
                found.add(id_)
    return found
