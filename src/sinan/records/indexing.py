"""Keeps stored records' entities and postings in step with what they are derived from."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select, update

from sinan.search.analysis import analyse, entities_of, index_terms, names_in
from sinan.store import changes, fulltext
from sinan.store.columns import among, batches
from sinan.store.tables import records
from sinan.text.terms import terms

_INDEXED = select(
    records.c.id,
    records.c.text,
    records.c.declared,
    records.c.entities,
    records.c.terms,
    records.c.extra_terms,
).where(among(records.c.id, "ids"))
_STORE = update(records).where(records.c.id == bindparam("record"))


def reindex(db: Connection, workspace_id: int, record_ids: Sequence[int]) -> None:
    for ids in batches(record_ids):
        rows = db.execute(_INDEXED, {"ids": ids}).all()
        analyses = [analyse(row.text, row.declared or (), row.extra_terms or "") for row in rows]
        names = names_in(db, workspace_id, analyses)
        stale, fresh = [], []
        for row, analysis in zip(rows, analyses, strict=True):
            entities = entities_of(analysis, names)
            indexed = index_terms(analysis, entities)
            if (entities, indexed) != (row.entities, row.terms):
                stale.append((row.id, row.terms))
                fresh.append({"record": row.id, "entities": entities, "terms": indexed})
        if fresh:
            fulltext.remove(db, workspace_id, stale)
            fulltext.add(db, workspace_id, [(row["record"], row["terms"]) for row in fresh])
            db.execute(_STORE, fresh)
            changes.log(db, workspace_id, [id_ for id_, _ in stale], reindexed=True)


def reindex_mentions(db: Connection, workspace_id: int, names: Sequence[str]) -> None:
    """For names that have just become known, or ceased to be."""
    reindex(db, workspace_id, may_hold(db, workspace_id, names))


def may_hold(db: Connection, workspace_id: int, names: Sequence[str]) -> list[int]:
    """The records that have every word of one of the names, in any order."""
    ids: set[int] = set()
    for written in names:
        if words := terms(written, compounds=False):
            ids.update(fulltext.holding_all(db, workspace_id, words))
        else:  # function words are not indexed
            holding = func.contains_text(records.c.text + records.c.terms, written)
            ids.update(
                db.scalars(select(records.c.id).where(changes.ids_in(workspace_id), holding))
            )
    return sorted(ids)


def declare(
    db: Connection, workspace_id: int, record_id: int, entities: list[str], extra_terms: str = ""
) -> None:
    values = {"declared": entities or None, "extra_terms": extra_terms or None}
    db.execute(_STORE, {"record": record_id, **values})
    reindex(db, workspace_id, [record_id])
