"""A stored record, as the services pass it around."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import and_, select

from sinan.access.rules import Rule, decode_rule
from sinan.store.changes import workspace_of
from sinan.store.tables import peers, records, rules, sessions


class RecordType(StrEnum):
    MESSAGE = "message"
    MEMORY = "memory"


@dataclass(frozen=True, slots=True)
class Record:
    id: int
    public_id: str
    type: RecordType
    text: str
    owner: str
    session: str | None
    occurred_at: datetime
    token_count: int
    entities: list[str]
    metadata: dict[str, Any]
    rule: Rule
    session_id: int | None

    @property
    def workspace_id(self) -> int:
        return workspace_of(self.id)


RULE_OF_RECORD = and_(
    rules.c.workspace_id == records.c.workspace_id, rules.c.number == records.c.rule
)

#: Whole records with no access check. Outside this package, read through `records.reading`.
UNCHECKED = select(
    records.c.id,
    records.c.public_id,
    records.c.type,
    records.c.text,
    peers.c.name,
    sessions.c.name,
    records.c.occurred_at,
    records.c.token_count,
    records.c.entities,
    records.c.metadata,
    rules.c.definition,
    sessions.c.id,
).select_from(
    records.join(rules, RULE_OF_RECORD)
    .join(peers, peers.c.id == records.c.owner_id)
    .outerjoin(sessions, sessions.c.id == records.c.session_id)
)


def record_from(row: Sequence[Any]) -> Record:
    id_, public_id, type_, text, owner, session, at, tokens, entities, metadata, rule, in_ = row
    return Record(
        id_,
        public_id,
        RecordType(type_),
        text,
        owner,
        session,
        at,
        tokens,
        entities,
        metadata,
        decode_rule(rule),
        in_,
    )
