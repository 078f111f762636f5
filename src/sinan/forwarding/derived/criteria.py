"""Clients' filters on conclusions, rewritten in upstream names. An unknown one is refused."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.conversations.filters import MAX_CONDITIONS, MAX_DEPTH
from sinan.errors import Invalid
from sinan.forwarding.derived.outlook import perspective
from sinan.store.columns import among
from sinan.store.tables import peers, sessions, upstream_peers, upstream_sessions, written
from sinan.upstream.derived import MAX_ALLOWLIST

Filters = Mapping[str, Any]

_SPELLINGS = {"observer": "observer_id", "observed": "observed_id", "session_name": "session_id"}
_IDS = ("id", "observer_id", "observed_id", "session_id")
_AS_THEY_ARE = ("level", "created_at", "content")


def listed(field: str, value: object) -> list[str]:
    """Ids match whole: a search within one would spell out its upstream name."""
    if isinstance(value, dict) and value.keys() == {"in"}:
        value = value["in"]
    names: list[Any] = value if isinstance(value, list) else [value]
    if len(names) > MAX_ALLOWLIST or not all(isinstance(n, str) and n != "*" for n in names):
        raise Invalid(
            f'Filter {field} takes an id, or up to {MAX_ALLOWLIST} in a list or in {{"in": [...]}}.'
        )
    return names


def sole(filters: Filters, field: str) -> str | None:
    """The one id that the filters' top level demands of the field, if it does."""
    for name, value in filters.items():
        if _SPELLINGS.get(name, name) == field and value not in (None, "*"):
            names = listed(field, value)
            return names[0] if len(names) == 1 else None
    return None


class Translator:
    def __init__(self, db: Connection, caller: Caller) -> None:
        self._db, self._caller = db, caller
        self._conditions = 0

    def clause(self, filters: object, depth: int = 1) -> dict[str, Any]:
        if not isinstance(filters, dict):
            raise Invalid("Each filter in AND, OR or NOT must be an object.")
        self._conditions += len(filters) or 1
        if depth > MAX_DEPTH or self._conditions > MAX_CONDITIONS:
            raise Invalid(f"Filters may hold {MAX_CONDITIONS} conditions, {MAX_DEPTH} deep.")
        found: dict[str, Any] = {}
        for spelling, value in filters.items():
            name: str = _SPELLINGS.get(spelling) or spelling
            if name != spelling and name in filters:
                raise Invalid(f"Filters {spelling} and {name} are the same; give one.")
            if name in ("AND", "OR", "NOT"):
                if not isinstance(value, list):
                    raise Invalid(f"Filter {name} takes a list of filters.")
                found[name] = [self.clause(each, depth + 1) for each in value]
            elif name in _AS_THEY_ARE:
                found[name] = value
            elif name not in _IDS:
                known = ", ".join(_IDS + _AS_THEY_ARE)
                raise Invalid(f"Cannot filter on {name[:80]!r}. Use one of: {known}.")
            elif value is None:
                found[name] = None
            elif value != "*":
                found[name] = {"in": self._upstream(name, listed(name, value))}
        return found

    def _upstream(self, field: str, names: list[str]) -> list[str]:
        db, workspace_id = self._db, self._caller.workspace_id
        if field == "observer_id":
            for name in names:
                perspective(db, self._caller, name)
            return names
        if field == "id":
            own = select(written.c.upstream_id).where(
                written.c.workspace_id == workspace_id, among(written.c.public_id, names)
            )
            return [*names, *filter(None, db.scalars(own))]
        if field == "observed_id":  # with its stand-ins
            query = select(upstream_peers.c.name).join(
                peers, peers.c.id == upstream_peers.c.peer_id
            )
            table = peers
        else:
            query = select(upstream_sessions.c.name).join(
                sessions, sessions.c.id == upstream_sessions.c.session_id
            )
            table = sessions
        query = query.where(table.c.workspace_id == workspace_id, among(table.c.name, names))
        return list(db.scalars(query))
