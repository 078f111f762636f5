"""Reads of records. Each takes a viewer or a caller, and hidden records are simply not there."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, bindparam, select

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, may_read
from sinan.access.rules import Rule, decode_rule
from sinan.access.viewers import viewer_of
from sinan.errors import Forbidden, NotFound
from sinan.records import versions
from sinan.records.record import RULE_OF_RECORD, UNCHECKED, Record, RecordType, record_from
from sinan.search.index import View
from sinan.store.columns import among
from sinan.store.tables import memories, records, rules

_BY_IDS = UNCHECKED.where(among(records.c.id, "ids"))
_BY_PUBLIC_ID = UNCHECKED.where(
    records.c.public_id == bindparam("id"), records.c.workspace_id == bindparam("workspace")
)
_RULES_BY_IDS = (
    select(records.c.id, rules.c.definition)
    .join_from(records, rules, RULE_OF_RECORD)
    .where(among(records.c.id, "ids"))
)
_RULES_IN_SESSION = select(rules.c.number, rules.c.definition).where(
    rules.c.workspace_id == bindparam("workspace"), rules.c.session_id == bindparam("session")
)


def not_found() -> NotFound:
    """The one answer for a record that is missing or hidden."""
    return NotFound("Record not found.")


def load_unchecked(db: Connection, ids: Iterable[int]) -> dict[int, Record]:
    """For the write path only."""
    return {row[0]: record_from(row) for row in db.execute(_BY_IDS, {"ids": ids}).all()}


def rules_of(db: Connection, ids: Iterable[int]) -> dict[int, Rule]:
    return {id_: decode_rule(rule) for id_, rule in db.execute(_RULES_BY_IDS, {"ids": ids})}


def load(db: Connection, viewer: Viewer, ids: list[int]) -> list[Record]:
    """Those of the records that the viewer may read, in the order asked for."""
    found = load_unchecked(db, ids) if ids else {}
    return [found[id_] for id_ in ids if id_ in found and may_read(viewer, found[id_].rule)]


def load_numbered(view: View, numbers: Iterable[int]) -> list[Record]:
    """Asks the policy again, so that a fault in the index's caches cannot become a leak."""
    return load(view.db, view.viewer, [view.record_id(number) for number in numbers])


def get(db: Connection, caller: Caller, public_id: str) -> Record:
    viewer = viewer_of(db, caller)
    record = _find(db, caller, public_id)
    if not may_read(viewer, record.rule):
        raise not_found()
    return record


def get_to_manage(db: Connection, caller: Caller, public_id: str, action: str) -> Record:
    """For its owner, or for a workspace key, which may not be allowed to see the text."""
    if caller.is_manager:
        return _find(db, caller, public_id)
    record = get(db, caller, public_id)
    require_owner(caller, record, action)
    return record


def require_owner(caller: Caller, record: Record, action: str) -> None:
    if caller.peer not in (None, record.owner):
        raise Forbidden(f"Only a record's owner or a workspace key may {action}.")


def source_ids(db: Connection, caller: Caller, record: Record) -> list[str]:
    """What the record was made from. An audience may admit a clone and still hide its source."""
    ids = versions.sources_of(db, [record.id])
    readable = load(db, viewer_of(db, caller), ids) if ids else []
    # An earlier version goes by its memory's id. Its own would let a client manage it apart.
    known = select(memories.c.record_id, memories.c.memory_id).where(
        among(memories.c.record_id, ids)
    )
    memory_ids = {row.record_id: row.memory_id for row in db.execute(known)} if ids else {}
    return list(dict.fromkeys(memory_ids.get(each.id, each.public_id) for each in readable))


def readable_in(
    db: Connection, caller: Caller, session_id: int | None
) -> list[ColumnElement[bool]]:
    """Conditions on `records` for the messages of one session that the caller may read."""
    viewer = viewer_of(db, caller)
    found = db.execute(_RULES_IN_SESSION, {"workspace": caller.workspace_id, "session": session_id})
    allowed = [number for number, rule in found if may_read(viewer, decode_rule(rule))]
    return [
        records.c.session_id == (session_id or 0),
        records.c.type == RecordType.MESSAGE,
        among(records.c.rule, allowed),
    ]


def _find(db: Connection, caller: Caller, public_id: str) -> Record:
    row = db.execute(_BY_PUBLIC_ID, {"id": public_id, "workspace": caller.workspace_id}).first()
    if row is None:
        raise not_found()
    return record_from(row)
