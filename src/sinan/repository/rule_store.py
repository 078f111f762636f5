"""Access rules between their three forms: by name, by internal id, and by stored number."""

import hashlib
from collections.abc import Callable, Iterable

from sqlalchemy import Connection, Table, bindparam, insert, select

from sinan.access.rules import Grant, Rule, Sharing, Visibility, decode_rule
from sinan.errors import Invalid
from sinan.repository.tables import records, rules
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.prepared import Prepared
from sinan.store.tables import groups, peers

_NUMBER = Prepared(
    select(rules.c.number).where(
        rules.c.workspace_id == bindparam("workspace"), rules.c.digest == bindparam("digest")
    )
)
_OF_WORKSPACE = select(rules.c.number, rules.c.definition).where(
    rules.c.workspace_id == bindparam("workspace")
)
_BY_NUMBERS = _OF_WORKSPACE.where(among(rules.c.number, "numbers"))
_IN_SESSION = _OF_WORKSPACE.where(rules.c.session_id == bindparam("session"))


def grant_for(
    db: Connection, workspace_id: int, owner_id: int, session_id: int | None, sharing: Sharing
) -> Grant | None:
    """None if it names a peer that has no id yet. A group must exist, which catches a typo."""
    if sharing.visibility is Visibility.SESSION and session_id is None:
        raise Invalid("Visibility `session` needs a record that belongs to a session.")
    group_ids = _group_ids(db, workspace_id, sharing.allowed_groups)
    readers = _ids(db, peers, workspace_id, sharing.allowed_peers)
    if not readers.keys() >= set(sharing.allowed_peers):
        return None
    return Grant(owner_id, session_id, sharing.visibility, frozenset(readers.values()), group_ids)


def deciding_session(session_id: int | None, sharing: Sharing) -> int | None:
    """A memory's session is part of its rule only where it decides who reads it."""
    return session_id if sharing.visibility is Visibility.SESSION else None


def known_number(db: Connection, workspace_id: int, rule: Rule) -> int | None:
    asked = {"workspace": workspace_id, "digest": _digest(rule.encode())}
    number: int | None = _NUMBER.scalar(db, asked)
    return number


def by_number(db: Connection, workspace_id: int, numbers: Iterable[int]) -> dict[int, Rule]:
    found = db.execute(_BY_NUMBERS, {"workspace": workspace_id, "numbers": numbers})
    return {number: decode_rule(definition) for number, definition in found}


def in_session(db: Connection, workspace_id: int, session_id: int | None) -> dict[int, Rule]:
    found = db.execute(_IN_SESSION, {"workspace": workspace_id, "session": session_id})
    return {number: decode_rule(definition) for number, definition in found}


def holding(db: Connection, workspace_id: int, id_: int) -> dict[int, Rule]:
    """Every rule that has this id in it, of whatever kind, and some others."""
    query = _OF_WORKSPACE.where(rules.c.definition.contains(str(id_)))
    return {n: decode_rule(text) for n, text in db.execute(query, {"workspace": workspace_id})}


def sharing_of(db: Connection, grant: Grant) -> Sharing:
    return Sharing(
        grant.visibility, _names(db, peers, grant.peers), _names(db, groups, grant.groups)
    )


def in_use(
    db: Connection, workspace_id: int, wanted: Callable[[Rule], bool]
) -> dict[Rule, list[int]]:
    """The ids of the records under each of the wanted rules."""
    stored = db.execute(_OF_WORKSPACE, {"workspace": workspace_id})
    chosen = {n: rule for n, text in stored if wanted(rule := decode_rule(text))}
    under = changes.ids_in(workspace_id, records.c.id), among(records.c.rule, chosen)
    found: dict[Rule, list[int]] = {}
    for id_, number in db.execute(select(records.c.id, records.c.rule).where(*under)):
        found.setdefault(chosen[number], []).append(id_)
    return found


def number_of(db: Connection, workspace_id: int, rule: Rule) -> int:
    """Stores the rule if it is new."""
    number = known_number(db, workspace_id, rule)
    if number is None:
        definition = rule.encode()
        (number,) = changes.take(db, workspace_id, "last_rule")
        row = {
            "workspace_id": workspace_id,
            "number": number,
            "digest": _digest(definition),
            "session_id": rule.grant.session,
            "definition": definition,
        }
        db.execute(insert(rules), row)
    return number


def _digest(definition: str) -> str:
    return hashlib.sha256(definition.encode()).hexdigest()


def _ids(db: Connection, table: Table, workspace_id: int, names: tuple[str, ...]) -> dict[str, int]:
    if not names:
        return {}
    named = (table.c.workspace_id == workspace_id, among(table.c.name, names))
    return {row.name: row.id for row in db.execute(select(table.c.name, table.c.id).where(*named))}


def _group_ids(db: Connection, workspace_id: int, names: tuple[str, ...]) -> frozenset[int]:
    found = _ids(db, groups, workspace_id, names)
    if unknown := [name for name in names if name not in found]:
        raise Invalid(
            f"allowed_groups names a group that does not exist: {unknown[0]}. "
            "Create it first, with PUT /v1/workspaces/{workspace}/groups/{group}."
        )
    return frozenset(found.values())


def _names(db: Connection, table: Table, ids: Iterable[int]) -> tuple[str, ...]:
    if not ids:
        return ()
    query = select(table.c.name).where(among(table.c.id, ids)).order_by(table.c.name)
    return tuple(db.scalars(query))
