"""The names that a whole workspace knows, stored so that a text finds its own in one look-up.

A text that holds a name holds each of its words, so any one can be its key. Each name takes the
word that is the key of the fewest others. Ten thousand peers called `user-123` are then found by
their numbers, and a text that says "user" loads one of them.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from sinan.store.columns import among
from sinan.store.prepared import Prepared
from sinan.store.tables import known_names
from sinan.text.entities import KnownName, Names
from sinan.text.terms import entity_key, segments

_WITH_HEADS = (
    known_names.c.workspace_id == bindparam("workspace"),
    among(known_names.c.head, "heads"),
)
# Aliases come last, so that one wins over a peer of the same name.
_KNOWN = Prepared(
    select(known_names.c.written, known_names.c.entity)
    .where(*_WITH_HEADS)
    .order_by(known_names.c.peer_id.is_(None), known_names.c.id)
)
_USES = select(known_names.c.head, func.count()).where(*_WITH_HEADS).group_by(known_names.c.head)
_SPELLINGS = Prepared(
    select(known_names.c.entity_key, known_names.c.peer_id, known_names.c.written)
    .where(
        known_names.c.workspace_id == bindparam("workspace"),
        among(known_names.c.entity_key, "keys"),
    )
    .order_by(known_names.c.id)
)


class Spelling(NamedTuple):
    entity_key: str
    #: Set if it is a peer's name.
    peer_id: int | None
    written: str


def among_words(db: Connection, workspace_id: int, words: Iterable[str]) -> Names:
    """Those that could occur in a text with these `segments`."""
    rows = _KNOWN.all(db, {"workspace": workspace_id, "heads": words})
    return Names(KnownName(*row) for row in rows)


def spellings_of(db: Connection, workspace_id: int, names: Sequence[str]) -> list[Spelling]:
    """Every known way to write these entities."""
    asked = {"workspace": workspace_id, "keys": map(entity_key, names)}
    return [Spelling(*row) for row in _SPELLINGS.all(db, asked)] if names else []


def aliases_of(db: Connection, workspace_id: int, names: Sequence[str]) -> dict[str, list[str]]:
    """By `entity_key`."""
    found: dict[str, list[str]] = {}
    for key, _, written in spellings_of(db, workspace_id, names):
        if entity_key(written) != key:
            found.setdefault(key, []).append(written)
    return found


def add(db: Connection, workspace_id: int, names: Sequence[tuple[str, str, int | None]]) -> None:
    """Each as it is written, with its entity and, if it is a peer's own name, that peer."""
    words = {word for written, _, _ in names for word in segments(written)}
    uses = Counter(dict(db.execute(_USES, {"workspace": workspace_id, "heads": words}).all()))
    rows = [
        {"written": written, "entity": entity, "peer_id": peer_id} | _keys(written, entity, uses)
        for written, entity, peer_id in names
    ]
    db.execute(insert(known_names).values(workspace_id=workspace_id), rows)


def refresh(db: Connection, workspace_id: int) -> None:
    """Chooses every name's keys anew, since another version of the analysis chose them."""
    uses, changed = Counter[str](), []
    stored = select(known_names).filter_by(workspace_id=workspace_id).order_by(known_names.c.id)
    for name in db.execute(stored).all():
        keys = _keys(name.written, name.entity, uses)
        if (keys["head"], keys["entity_key"]) != (name.head, name.entity_key):
            changed.append({"name": name.id, **keys})
    if changed:
        db.execute(update(known_names).where(known_names.c.id == bindparam("name")), changed)


def _keys(written: str, entity: str, uses: Counter[str]) -> dict[str, str]:
    head = min(segments(written), key=uses.__getitem__, default="")
    uses[head] += 1
    return {"head": head, "entity_key": entity_key(entity)}
