"""Access rules between their three forms: by name, by internal id, and by stored number."""

import hashlib
from collections.abc import Callable, Iterable

from sqlalchemy import Connection, Table, bindparam, insert, select

from sinan.access.callers import Caller
from sinan.access.rules import Grant, Rule, Sharing, Visibility, decode_rule
from sinan.errors import Invalid
from sinan.records.peers import ensure_peers
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.tables import groups, peers, records, rules

_NUMBER = select(rules.c.number).where(
    rules.c.workspace_id == bindparam("workspace"), rules.c.digest == bindparam("digest")
)


def grant_for(
    db: Connection, workspace_id: int, owner_id: int, session_id: int | None, sharing: Sharing
) -> Grant:
    """A peer may be named before it exists. A group must exist, which catches a mistyped one."""
    if sharing.visibility is Visibility.SESSION and session_id is None:
        raise Invalid("Visibility `session` needs a record that belongs to a session.")
    readers = ensure_peers(db, workspace_id, sharing.allowed_peers, listed=False)
    return Grant(
        owner_id,
        session_id,
        sharing.visibility,
        frozenset(readers.values()),
        _group_ids(db, workspace_id, sharing.allowed_groups),
    )


def memory_grant(
    db: Connection, workspace_id: int, owner_id: int, session_id: int | None, sharing: Sharing
) -> Grant:
    """A memory's session is part of its rule only where it decides who reads it."""
    deciding = session_id if sharing.visibility is Visibility.SESSION else None
    return grant_for(db, workspace_id, owner_id, deciding, sharing)


def known_number(db: Connection, caller: Caller, session_id: int | None, sharing: Sharing) -> int:
    """The number of the rule that `memory_grant` would give the caller, or 0. It writes nothing."""
    readers = _ids(db, peers, caller.workspace_id, sharing.allowed_peers)
    # Not the rule without that peer: whether it exists may depend on a hidden record's rule.
    if not readers.keys() >= set(sharing.allowed_peers):
        return 0
    grant = Grant(
        caller.peer_id or 0,
        session_id if sharing.visibility is Visibility.SESSION else None,
        sharing.visibility,
        frozenset(readers.values()),
        frozenset(_ids(db, groups, caller.workspace_id, sharing.allowed_groups).values()),
    )
    asked = {"workspace": caller.workspace_id, "digest": _digest(Rule(grant).encode())}
    return int(db.execute(_NUMBER, asked).scalar() or 0)


def sharing_of(db: Connection, grant: Grant) -> Sharing:
    return Sharing(
        grant.visibility, _names(db, peers, grant.peers), _names(db, groups, grant.groups)
    )


def in_use(
    db: Connection, workspace_id: int, wanted: Callable[[Rule], bool]
) -> dict[Rule, list[int]]:
    """The ids of the records under each of the wanted rules."""
    stored = select(rules.c.number, rules.c.definition).filter_by(workspace_id=workspace_id)
    chosen = {n: rule for n, text in db.execute(stored) if wanted(rule := decode_rule(text))}
    under = changes.ids_in(workspace_id), among(records.c.rule, chosen)
    found: dict[Rule, list[int]] = {}
    for id_, number in db.execute(select(records.c.id, records.c.rule).where(*under)):
        found.setdefault(chosen[number], []).append(id_)
    return found


def number_of(db: Connection, workspace_id: int, rule: Rule) -> int:
    """Stores the rule if it is new."""
    definition = rule.encode()
    digest = _digest(definition)
    number: int | None = db.execute(_NUMBER, {"workspace": workspace_id, "digest": digest}).scalar()
    if number is None:
        (number,) = changes.take(db, workspace_id, "last_rule")
        row = {
            "workspace_id": workspace_id,
            "number": number,
            "digest": digest,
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
