"""The names that a whole workspace knows: entities with their aliases, and peers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select

from sinan.access.callers import Caller
from sinan.errors import Conflict, Invalid, NotFound
from sinan.records.indexing import reindex_mentions
from sinan.store.columns import among
from sinan.store.tables import known_names
from sinan.text.names import is_ordinary
from sinan.text.terms import entity_key, segments

_SPELLINGS = (
    select(known_names.c.entity_key, known_names.c.written)
    .where(known_names.c.workspace_id == bindparam("workspace"))
    .where(among(known_names.c.entity_key, "keys"))
    .order_by(known_names.c.id)
)


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    aliases: list[str]


def set_aliases(db: Connection, caller: Caller, name: str, aliases: Sequence[str]) -> Entity:
    """Replaces the entity's aliases. Records already stored follow in the same commit."""
    caller.require_manager("set aliases")
    spellings: dict[str, str] = {}
    for written in (name, *aliases):
        if not segments(written):
            raise Invalid(f"{written!r} cannot be a name: it has no letter or digit.")
        spellings.setdefault(entity_key(written), written)
    before = _forget(db, caller.workspace_id, name)
    rivals = db.execute(
        select(known_names.c.written, known_names.c.entity).where(
            known_names.c.workspace_id == caller.workspace_id,
            known_names.c.peer_id.is_(None),
            among(known_names.c.head, [segments(written)[0] for written in spellings.values()]),
        )
    ).all()
    for written, entity in rivals:
        if entity_key(written) in spellings:
            raise Conflict(f"{written!r} already names the entity {entity!r}.")
    now_known = list(spellings.values())
    db.execute(
        insert(known_names), [_row(caller.workspace_id, written, name) for written in now_known]
    )
    changed = {(written, name) for written in now_known}.symmetric_difference(before)
    reindex_mentions(db, caller.workspace_id, [written for written, _ in changed])
    return Entity(name, now_known[1:])


def remove_aliases(db: Connection, caller: Caller, name: str) -> None:
    caller.require_manager("remove aliases")
    before = _forget(db, caller.workspace_id, name)
    if not before:
        raise NotFound("No aliases are set for that entity.")
    reindex_mentions(db, caller.workspace_id, [written for written, _ in before])


def aliases_of(db: Connection, workspace_id: int, names: Sequence[str]) -> dict[str, list[str]]:
    """By `entity_key`."""
    rows = db.execute(_SPELLINGS, {"workspace": workspace_id, "keys": map(entity_key, names)})
    found: dict[str, list[str]] = {}
    for key, written in rows:
        if entity_key(written) != key:
            found.setdefault(key, []).append(written)
    return found


def spelt_as(db: Connection, workspace_id: int, name: str) -> dict[str, list[str]]:
    """The entities that have this as their name or an alias, each with all its spellings."""
    declared = select(known_names.c.entity, known_names.c.written).filter_by(
        workspace_id=workspace_id, peer_id=None
    )
    alike = db.execute(declared.where(among(known_names.c.head, segments(name)[:1])))
    entities = [entity for entity, written in alike if entity_key(written) == entity_key(name)]
    found: dict[str, list[str]] = {}
    chosen = declared.where(among(known_names.c.entity, entities)).order_by(known_names.c.id)
    for entity, written in db.execute(chosen):
        found.setdefault(entity, []).append(written)
    return found


def add_peer_names(db: Connection, workspace_id: int, peer_ids: Mapping[str, int]) -> None:
    # A peer called `me` or `7` is not what every `me` or `7` refers to.
    names = [name for name in peer_ids if not is_ordinary(name) and not name.isdigit()]
    if names:
        rows = [{**_row(workspace_id, name, name), "peer_id": peer_ids[name]} for name in names]
        db.execute(insert(known_names), rows)
        reindex_mentions(db, workspace_id, names)


def _forget(db: Connection, workspace_id: int, name: str) -> list[tuple[str, str]]:
    gone = delete(known_names).where(
        known_names.c.workspace_id == workspace_id,
        known_names.c.entity_key == entity_key(name),
        known_names.c.peer_id.is_(None),
    )
    rows = db.execute(gone.returning(known_names.c.written, known_names.c.entity))
    return [(written, entity) for written, entity in rows]


def _row(workspace_id: int, written: str, entity: str) -> dict[str, object]:
    return {
        "workspace_id": workspace_id,
        "head": segments(written)[0],
        "written": written,
        "entity": entity,
        "entity_key": entity_key(entity),
    }
