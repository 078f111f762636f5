"""Adds records. Each one's row, rule, entities, postings and outbox entry share a transaction."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert

from sinan.access.rules import Rule
from sinan.records import outbox, rulebook, versions
from sinan.records.membership import SessionRef
from sinan.records.record import Record, RecordType
from sinan.search.analysis import Analysis, entities_of, index_terms, names_in
from sinan.store import changes, fulltext
from sinan.store.columns import random_id
from sinan.store.tables import records, sources

_ADD = insert(records)


@dataclass(frozen=True, slots=True)
class NewRecord:
    type: RecordType
    analysis: Analysis
    owner: str
    session: SessionRef | None
    rule: Rule
    occurred_at: datetime
    metadata: dict[str, Any]
    configuration: dict[str, Any] | None = None
    #: Every record that this one was made from, at any remove. `rule` must be within theirs.
    source_ids: Sequence[int] = ()
    #: For a later version of a memory.
    public_id: str | None = None
    first_id: int | None = None


def add(db: Connection, workspace_id: int, new: Sequence[NewRecord]) -> list[Record]:
    names = names_in(db, workspace_id, (item.analysis for item in new))
    rule_numbers = {
        rule: rulebook.number_of(db, workspace_id, rule)
        for rule in dict.fromkeys(item.rule for item in new)
    }
    added, rows, lineage = [], [], []
    for number, item in zip(
        changes.take(db, workspace_id, "last_record", len(new)), new, strict=True
    ):
        analysis = item.analysis
        record = Record(
            id=changes.base_id(workspace_id) + number,
            public_id=item.public_id or random_id(),
            type=item.type,
            text=analysis.text,
            owner=item.owner,
            session=item.session.name if item.session else None,
            occurred_at=item.occurred_at,
            token_count=analysis.token_count,
            entities=entities_of(analysis, names),
            metadata=item.metadata,
            rule=item.rule,
            session_id=item.session.id if item.session else None,
        )
        row: dict[str, Any] = {
            "id": record.id,
            "workspace_id": workspace_id,
            "type": record.type,
            "rule": rule_numbers[item.rule],
            "owner_id": item.rule.grant.owner,
            "session_id": record.session_id,
            "occurred_at": record.occurred_at,
            "token_count": record.token_count,
            "term_count": len(analysis.terms),
            "fingerprint": zlib.crc32(f"{item.owner} {record.text}".encode()) >> 1,
            "first_id": (item.first_id or record.id) if item.type is RecordType.MEMORY else None,
            "public_id": record.public_id,
            "metadata": record.metadata,
            "configuration": item.configuration,
            "declared": analysis.declared or None,
            "entities": record.entities,
            "text": record.text,
            "terms": index_terms(analysis, record.entities),
            "extra_terms": analysis.extra_terms or None,
        }
        added.append(record)
        rows.append(row)
        # A later version carries on the first one's tags and entities, so it keeps its sources.
        made_from = versions.sources_of(db, [item.first_id]) if item.first_id else item.source_ids
        lineage += [{"record_id": record.id, "source_id": id_} for id_ in made_from]
    db.execute(_ADD, rows)
    fulltext.add(db, workspace_id, [(row["id"], row["terms"]) for row in rows])
    if lineage:
        db.execute(insert(sources), lineage)
    outbox.add(db, added)
    return added
