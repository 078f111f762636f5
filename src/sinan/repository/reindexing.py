"""Keeps stored records' entities and postings in step with what they are derived from."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, update

from sinan.access.callers import quarantined_in
from sinan.access.rules import Rule
from sinan.repository import index_version, link_store, links, rows, steps
from sinan.repository.analysis import (
    MEANING,
    Analysis,
    analyse,
    analyse_memory,
    analyse_section,
    entities_of,
    index_terms,
    names_in,
)
from sinan.repository.links import Inherited, Link, LinkKind
from sinan.repository.models import Citation, Content, Memory, RecordType
from sinan.repository.tables import memories, records
from sinan.store import changes, fulltext
from sinan.store.columns import among, batches
from sinan.text.terms import terms

_INDEXED = select(
    *records.c["id", "type", "text", "declared", "entities", "terms", "extra_terms", "metadata"]
).where(among(records.c.id, "ids"))
_STORE = update(records).where(records.c.id == bindparam("record"))

_CHARACTERS_A_RECORD, _CHARACTERS_A_TOKEN = 640, 4
_NEWEST = (
    select(
        records.c.id,
        records.c.token_count * _CHARACTERS_A_TOKEN
        + func.coalesce(func.length(memories.c.detail), 0),
    )
    .outerjoin(memories, memories.c.record_id == records.c.id)
    .order_by(records.c.id.desc())
)


def reindex(
    db: Connection,
    workspace_id: int,
    record_ids: Iterable[int],
    meanings_of: Callable[[str], Iterable[str]] | None = None,
    ahead: Mapping[int, Analysis] = {},
) -> None:
    """Without `meanings_of`, which reads them from a summary, a memory keeps its meanings.
    `ahead` is from `analyse_ahead`."""
    for ids in batches(sorted(record_ids)):
        index_version.adopt(db, workspace_id)
        found = db.execute(_INDEXED, {"ids": ids}).all()
        meanings = {
            r.id: meanings_of(r.text) if meanings_of else _meanings_in(r.extra_terms)
            for r in found
            if r.type == RecordType.MEMORY
        }
        known = _analyse_memories(db, workspace_id, meanings)
        for row in found:  # a text never changes, but what is declared for it may have
            if (ready := ahead.get(row.id)) and ready.declared == tuple(row.declared or ()):
                known[row.id] = ready
        analyses = [known.get(row.id) or _analyse_text(row) for row in found]
        names = names_in(db, workspace_id, analyses)
        stale, fresh = [], []
        for row, analysis in zip(found, analyses, strict=True):
            entities = entities_of(analysis, names)
            indexed = index_terms(analysis, entities)
            if (entities, indexed) != (row.entities, row.terms):
                stale.append((row.id, row.terms))
                values: dict[str, object] = {
                    "entities": entities,
                    "extra_terms": analysis.extra_terms or None,
                }
                values["term_count"] = len(analysis.terms)
                fresh.append({"record": row.id, "terms": indexed, **values})
        if fresh:
            fulltext.remove(db, workspace_id, stale)
            fulltext.add(db, workspace_id, [(row["record"], row["terms"]) for row in fresh])
            db.execute(_STORE, fresh)
            changes.log(db, workspace_id, [id_ for id_, _ in stale], reindexed=True)


def analyse_ahead(db: Connection, record_ids: Sequence[int]) -> dict[int, Analysis]:
    """The slow part of `reindex` for messages and sections, which needs no write lock."""
    found = db.execute(_INDEXED, {"ids": record_ids})
    return {row.id: _analyse_text(row) for row in found if row.type != RecordType.MEMORY}


def newest_batch(db: Connection, chosen: ColumnElement[bool], most: int) -> list[int]:
    """The ids of the newest chosen records. If they are long it gives fewer, but at least one."""
    sized = db.execute(_NEWEST.where(chosen).limit(most)).all()
    return next(steps.by_size(sized, most, most * _CHARACTERS_A_RECORD), [])


def _analyse_text(row: Row[*tuple[Any, ...]]) -> Analysis:
    if row.type == RecordType.DOCUMENT:
        return analyse_section(row.text, Citation(**row.metadata))
    return analyse(row.text, row.declared or ())


def with_inherited(
    heir: Content, rule: Rule, origins: Iterable[tuple[Link, Memory]], quarantined: Collection[int]
) -> tuple[Content, bool]:
    """What to index a memory under, and whether that leaves out an inherited guard.

    An inherited field is indexed only while every reader of the heir may read its origin.
    """
    partly_guarded = False
    for link, origin in sorted(origins, key=lambda each: links.turn_of(each[0])):
        if origin.record.is_read_by_all(rule, quarantined):
            heir = links.inherit(heir, origin.stated, link.fields)
        elif Inherited.GUARD in link.fields:
            partly_guarded = True
    return heir, partly_guarded and not heir.guard


def _meanings_in(extra_terms: str) -> list[str]:
    return [term.removeprefix(MEANING) for term in extra_terms.split() if term.startswith(MEANING)]


def _analyse_memories(
    db: Connection, workspace_id: int, meanings: dict[int, Iterable[str]]
) -> dict[int, Analysis]:
    inheriting = link_store.leaving(db, meanings, LinkKind.INHERITS) if meanings else []
    stored = rows.load_stored(db, {*meanings, *(link.target_id for link in inheriting)})
    quarantined = quarantined_in(db, workspace_id) if inheriting else ()
    origins = defaultdict(list)
    for link in inheriting:
        origins[link.record_id].append((link, stored[link.target_id]))
    found = {}
    for id_, meant in meanings.items():
        memory = stored[id_]
        content, partly_guarded = with_inherited(
            memory.stated, memory.record.rule, origins[id_], quarantined
        )
        found[id_] = analyse_memory(memory.summary, content, meant, partly_guarded)
    return found


def heirs_of(db: Connection, record_ids: Iterable[int]) -> set[int]:
    return {link.record_id for link in link_store.arriving(db, record_ids, LinkKind.INHERITS)}


def may_hold(
    db: Connection, workspace_id: int, names: Sequence[str], last: int, most: int | None = None
) -> list[int]:
    """The records up to the number `last` that have every word of one of the names, in any order.
    With `most`, only so many of the newest for each name. Some may have been erased."""
    ids, base = set[int](), changes.base_id(workspace_id)
    for written in names:
        if words := terms(written, compounds=False):
            ids.update(fulltext.holding_all(db, workspace_id, words, last, most))
        else:  # function words are not indexed
            holding = func.contains_text(records.c.text + records.c.terms, written)
            found = select(records.c.id).where(records.c.id.between(base, base + last), holding)
            ids.update(db.scalars(found.order_by(records.c.id.desc()).limit(most)))
    return sorted(ids)


def declare(db: Connection, workspace_id: int, record_id: int, entities: Sequence[str]) -> None:
    """Replaces the entities that the record's writer named, and indexes it as it now is."""
    db.execute(_STORE, {"record": record_id, "declared": list(entities) or None})
    changes.log(db, workspace_id, [record_id])
    reindex(db, workspace_id, [record_id])
