"""The names that a whole workspace knows: entities with their aliases, and peers."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select

from sinan.access.write_policy import Change
from sinan.errors import (
    Conflict,
    Invalid,
    NotFound,
)
from sinan.repository.known_names import add as add_names
from sinan.repository.writer import Writer
from sinan.store.columns import among
from sinan.store.tables import known_names
from sinan.text.terms import entity_key, segments


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    aliases: list[str]


def set_aliases(writer: Writer, name: str, aliases: Sequence[str]) -> Entity:
    """Replaces the entity's aliases. Records already stored follow, in steps if they are many."""
    writer.authorize(Change.SET_ALIASES)
    spellings: dict[str, str] = {}
    for written in (name, *aliases):
        if not segments(written):
            raise Invalid(f"{written!r} cannot be a name: it has no letter or digit.")
        spellings.setdefault(entity_key(written), written)
    before = _forget(writer.db, writer.workspace_id, name)
    rivals = writer.db.execute(
        select(known_names.c.written, known_names.c.entity).where(
            known_names.c.workspace_id == writer.workspace_id,
            known_names.c.peer_id.is_(None),
            among(known_names.c.head, segments(" ".join(spellings.values()))),
        )
    ).all()
    for written, entity in rivals:
        if entity_key(written) in spellings:
            raise Conflict(f"{written!r} already names the entity {entity!r}.")
    now_known = list(spellings.values())
    add_names(writer.db, writer.workspace_id, [(written, name, None) for written in now_known])
    changed = {(written, name) for written in now_known}.symmetric_difference(before)
    writer.reindex_mentions([written for written, _ in changed])
    return Entity(name, now_known[1:])


def remove_aliases(writer: Writer, name: str) -> None:
    writer.authorize(Change.SET_ALIASES)
    before = _forget(writer.db, writer.workspace_id, name)
    if not before:
        raise NotFound("No aliases are set for that entity.")
    writer.reindex_mentions([written for written, _ in before])


def spelt_as(db: Connection, workspace_id: int, name: str) -> dict[str, list[str]]:
    """The entities that have this as their name or an alias, each with all its spellings."""
    declared = select(known_names.c.entity, known_names.c.written).filter_by(
        workspace_id=workspace_id, peer_id=None
    )
    alike = db.execute(declared.where(among(known_names.c.head, segments(name))))
    entities = [entity for entity, written in alike if entity_key(written) == entity_key(name)]
    found: dict[str, list[str]] = {}
    chosen = declared.where(among(known_names.c.entity, entities)).order_by(known_names.c.id)
    for entity, written in db.execute(chosen):
        found.setdefault(entity, []).append(written)
    return found


def _forget(db: Connection, workspace_id: int, name: str) -> list[tuple[str, str]]:
    gone = delete(known_names).where(
        known_names.c.workspace_id == workspace_id,
        known_names.c.entity_key == entity_key(name),
        known_names.c.peer_id.is_(None),
    )
    rows = db.execute(gone.returning(known_names.c.written, known_names.c.entity))
    return [(written, entity) for written, entity in rows]
