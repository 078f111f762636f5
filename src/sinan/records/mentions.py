"""Finds the records that name someone, whoever may read them."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from sinan.records.indexing import may_hold
from sinan.store import changes
from sinan.store.columns import among, batches
from sinan.store.tables import memories, records
from sinan.text.terms import entity_key, segments

_WORDING = (
    select(
        records.c.id,
        records.c.entities,
        memories.c.tags,
        records.c.text,
        memories.c.detail,
        memories.c.scope,
        memories.c.source,
        memories.c.guard_trigger,
        memories.c.guard_action,
        memories.c.verify_cmd,
        memories.c.verify_expect,
        memories.c.verify_artifact,
    )
    .outerjoin(memories)
    .where(among(records.c.id, "ids"))
)


def naming(db: Connection, workspace_id: int, spellings: Sequence[str]) -> set[int]:
    """Those with a spelling as an entity, or as whole words, in any case, in any of their texts."""
    names = [_words(written) for written in spellings if segments(written)]
    keys = set(map(entity_key, spellings))
    # Every memory is looked at, since the index holds only some of its fields.
    every = select(memories.c.record_id).where(changes.ids_in(workspace_id, memories.c.record_id))
    found = set()
    for ids in batches(sorted({*may_hold(db, workspace_id, spellings), *db.scalars(every)})):
        for id_, entities, tags, *texts in db.execute(_WORDING, {"ids": ids}):
            wording = map(_words, filter(None, (*texts, *(tags or ()))))
            if not keys.isdisjoint(map(entity_key, entities)) or any(
                name in words for words in wording for name in names
            ):
                found.add(id_)
    return found


def _words(text: str) -> str:
    return f" {' '.join(segments(text))} "
