"""Reading a session's messages. To a caller, a session holds just those that it may read."""

from sqlalchemy import Column, Connection, Table, Text, cast, func, literal, select

from sinan.access.callers import Caller
from sinan.conversations import sessions
from sinan.conversations.filters import Condition, Field, Filters, Kind, compile_filters
from sinan.records import reading
from sinan.records.record import UNCHECKED, Record, RecordType, record_from
from sinan.store import tables
from sinan.store.columns import among
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import records

MAX_CONTEXT_TOKENS = 100_000
# Empty messages and metadata cost no tokens, so the budget alone would not bound the answer.
MAX_CONTEXT_MESSAGES = 20_000
MAX_CONTEXT_METADATA = 32_000_000  # characters


def filter_conditions(caller: Caller, filters: Filters | None) -> list[Condition]:
    def name_of(table: Table, reference: Column[int]) -> Field:
        named = select(table.c.id).where(table.c.workspace_id == caller.workspace_id)
        return Field(table.c.name, Kind.TEXT, lambda match: reference.in_(named.where(match)))

    if not filters:
        return []
    fields = {
        "workspace_id": Field(literal(caller.workspace), Kind.TEXT),
        "session_id": name_of(tables.sessions, records.c.session_id),
        "peer_id": name_of(tables.peers, records.c.owner_id),
        "token_count": Field(records.c.token_count, Kind.NUMBER),
        "created_at": Field(records.c.occurred_at, Kind.TIME),
        "metadata": Field(records.c.metadata, Kind.DOCUMENT),
    }
    return compile_filters(filters, fields)


def readable_messages(db: Connection, caller: Caller, name: str) -> list[Condition]:
    session = sessions.find(db, caller, name)
    return reading.readable_in(db, caller, session.profile.id if session else None)


def get_message(db: Connection, caller: Caller, name: str, public_id: str) -> Record:
    record = reading.get(db, caller, public_id)
    if record.type is not RecordType.MESSAGE or record.session != name:
        raise reading.not_found()
    return record


def list_messages(
    db: Connection, caller: Caller, name: str, filters: Filters | None, paging: Paging
) -> Page[Record]:
    """In the order in which they were posted."""
    query = select(records.c.id).where(
        *readable_messages(db, caller, name), *filter_conditions(caller, filters)
    )
    page = page_of(db, query, [records.c.id], paging, lambda row: int(row.id))
    found = _load(db, page.items)
    return Page(found[::-1] if paging.reverse else found, page.total, paging)


def latest(db: Connection, caller: Caller, name: str, tokens: int) -> list[Record]:
    """The newest unbroken run of messages that fits the budget, oldest first."""
    sizes = (
        select(records.c.id, records.c.token_count, func.length(cast(records.c.metadata, Text)))
        .where(*readable_messages(db, caller, name))
        .order_by(records.c.id.desc())
        .limit(MAX_CONTEXT_MESSAGES)
    )
    ids, room = [], MAX_CONTEXT_METADATA
    with db.execute(sizes) as rows:
        for id_, token_count, metadata_length in rows:
            tokens -= token_count
            room -= metadata_length
            if tokens < 0 or room < 0:
                break
            ids.append(id_)
    return _load(db, ids)


def _load(db: Connection, readable_ids: list[int]) -> list[Record]:
    query = UNCHECKED.where(among(records.c.id, readable_ids)).order_by(records.c.id)
    return [record_from(row) for row in db.execute(query)]
