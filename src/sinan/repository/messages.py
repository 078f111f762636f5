"""Reads of a session's messages. To a reader, a session holds just those that it may read."""

from sqlalchemy import Column, Table, Text, cast, func, literal, select

from sinan.access.callers import Caller
from sinan.access.read_policy import may_read
from sinan.repository import rows, rule_store
from sinan.repository.index import MaskedIndex
from sinan.repository.models import Mask, Record, RecordType
from sinan.repository.reader import Reader
from sinan.repository.tables import records
from sinan.store import tables
from sinan.store.columns import among
from sinan.store.filters import Condition, Field, Filters, Kind, compile_filters
from sinan.store.paging import Page, Paging, page_of

# Empty messages and metadata cost no tokens, so the budget alone would not bound the answer.
MAX_CONTEXT_MESSAGES = 20_000
MAX_CONTEXT_METADATA = 32_000_000  # characters


def page_in(reader: Reader, session: str, filters: Filters | None, paging: Paging) -> Page[Record]:
    """In the order in which they were posted."""
    wanted = *_readable_in(reader, session), *_conditions(reader.caller, filters)
    query = select(records.c.id).where(*wanted)
    page = page_of(reader.db, query, [records.c.id], paging, lambda row: int(row.id))
    return Page(reader.load(page.items), page.total, paging)


def latest_in(reader: Reader, session: str, tokens: int, *only: Condition) -> list[Record]:
    """The newest unbroken run of messages that fits the budget, oldest first."""
    sizes = (
        select(records.c.id, records.c.token_count, func.length(cast(records.c.metadata, Text)))
        .where(*_readable_in(reader, session), *only)
        .order_by(records.c.id.desc())
        .limit(MAX_CONTEXT_MESSAGES)
    )
    ids, room = [], MAX_CONTEXT_METADATA
    with reader.db.execute(sizes) as found:
        for id_, token_count, metadata_length in found:
            tokens -= token_count
            room -= metadata_length
            if tokens < 0 or room < 0:
                break
            ids.append(id_)
    return reader.load(reversed(ids))


def sizes_in(reader: Reader, session: str, up_to: Record | None, most: int) -> dict[int, int]:
    """The token counts of its first messages, by id."""
    query = select(records.c.id, records.c.token_count).where(*_readable_in(reader, session))
    if up_to is not None:
        query = query.where(records.c.id <= up_to.id)
    found = reader.db.execute(query.order_by(records.c.id).limit(most))
    return dict(found.all())


def matching(view: MaskedIndex, filters: Filters, session_id: int | None) -> Mask:
    """The visible messages that pass the filters. Naming a session only saves time."""
    reader = view.reader
    if not (conditions := _conditions(reader.caller, filters)):
        return view.visible
    if session_id is not None:
        conditions.append(records.c.session_id == session_id)
    query = select(records.c.id).where(rows.in_workspace(reader.workspace_id), *conditions)
    return view.mask_of(reader.db.scalars(query))


def _readable_in(reader: Reader, session: str) -> list[Condition]:
    viewer, session_id = reader.viewer, reader.session_id(session)
    found = rule_store.in_session(reader.db, reader.workspace_id, session_id)
    allowed = [n for n, rule in found.items() if may_read(viewer, rule, rule.grant.owner)]
    return [
        records.c.session_id == (session_id or 0),
        records.c.type == RecordType.MESSAGE,
        among(records.c.rule, allowed),
    ]


def _conditions(caller: Caller, filters: Filters | None) -> list[Condition]:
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
