"""Which subscriptions a record matches.

A subscription is stored under keys, and a record is turned into every key that it could answer
to. So matching is one look-up, whose cost follows the record and the matches alone.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, select

from sinan.records.aliases import aliases_of
from sinan.records.record import Record
from sinan.store.columns import among
from sinan.store.tables import subscribed_names, subscriptions, workspaces
from sinan.text.entities import short_forms
from sinan.text.names import is_ordinary
from sinan.text.terms import entity_key, segments

#: A name of more words than this is matched only where it is one of a record's entities.
LONGEST_PHRASE = 16

_LENGTHS = select(workspaces.c.subscribed_lengths).where(workspaces.c.id == bindparam("workspace"))
_MATCHES = (
    select(subscribed_names.c.key, subscriptions.c.peer_id, subscriptions.c.webhook_id)
    .join_from(subscribed_names, subscriptions)
    .where(
        subscribed_names.c.workspace_id == bindparam("workspace"),
        among(subscribed_names.c.key, "keys"),
    )
)

#: For each subscriber, the webhooks of its subscriptions that match. None stands for no webhook.
Subscribers = dict[int, set[int | None]]


def keys_of_name(name: str) -> set[str]:
    """`IT` and the `Heron` of `Project Heron` count only as entities, never as mere words."""
    whole = _as_entity(name) if is_ordinary(name) else _as_words(name)
    return {whole, *map(_as_entity, short_forms(name))}


def length_bit(name: str) -> int:
    """A workspace keeps the union of these, so that a text is cut only at lengths in use."""
    length = len(segments(name))
    return 1 << (length if length <= LONGEST_PHRASE else 0)


def subscribers(db: Connection, workspace_id: int, records: Sequence[Record]) -> list[Subscribers]:
    """For each record, whether or not they may read it."""
    in_use = db.execute(_LENGTHS, {"workspace": workspace_id}).scalar_one()
    if not in_use:
        return [{} for _ in records]
    lengths = [length for length in range(1, LONGEST_PHRASE + 1) if in_use >> length & 1]
    entities = list({name for record in records for name in record.entities})
    aliases = aliases_of(db, workspace_id, entities) if entities else {}
    keys = [set(_keys_of_record(record, lengths, aliases)) for record in records]
    matches: dict[str, list[tuple[int, int | None]]] = {}
    asked = {"workspace": workspace_id, "keys": set().union(*keys)}
    for key, peer_id, webhook_id in db.execute(_MATCHES, asked):
        matches.setdefault(key, []).append((peer_id, webhook_id))
    found: list[Subscribers] = []
    for held in keys:
        found.append({})
        for key in held & matches.keys():
            for peer_id, webhook_id in matches[key]:
                found[-1].setdefault(peer_id, set()).add(webhook_id)
    return found


def _keys_of_record(
    record: Record, lengths: list[int], aliases: dict[str, list[str]]
) -> Iterator[str]:
    words = segments(record.text)
    for length in lengths:
        for start in range(len(words) - length + 1):
            yield " ".join(words[start : start + length])
    for entity in record.entities:
        yield from map(_as_words, short_forms(entity))
        for name in (entity, *aliases.get(entity_key(entity), ())):
            yield _as_words(name)
            yield _as_entity(name)


def _as_words(name: str) -> str:
    return " ".join(segments(name))


def _as_entity(name: str) -> str:
    return "@" + _as_words(name)
