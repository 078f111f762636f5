"""Which subscriptions a record matches.

A subscription is stored under keys, and a record is turned into every key that it could answer
to. So matching is a look-up, whose cost follows the record and the matches alone.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, exists, select

from sinan.repository.known_names import aliases_of
from sinan.repository.models import Record
from sinan.store.columns import among, each_of
from sinan.store.prepared import Prepared
from sinan.store.tables import subscribed_names, subscriptions, workspaces
from sinan.text.entities import is_ordinary, short_forms
from sinan.text.terms import entity_key, segments

#: A name of more words than this is matched only where it is one of a record's entities.
LONGEST_PHRASE = 16
# Past this many phrases, it pays to ask which of them any name continues.
_FEW_PHRASES = 500

_LENGTHS = Prepared(
    select(workspaces.c.subscribed_lengths).where(workspaces.c.id == bindparam("workspace"))
)
_MATCHES = (
    select(subscribed_names.c.key, subscriptions.c.peer_id, subscriptions.c.webhook_id)
    .join_from(subscribed_names, subscriptions)
    .where(
        subscribed_names.c.workspace_id == bindparam("workspace"),
        among(subscribed_names.c.key, "keys"),
    )
)
_GIVEN = each_of("phrases")
_CONTINUED = select(_GIVEN).where(
    exists().where(
        subscribed_names.c.workspace_id == bindparam("workspace"),
        # A space parts a key's words, and ! is the next character.
        subscribed_names.c.key.between(_GIVEN + " ", _GIVEN + "!"),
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
    (in_use,) = _LENGTHS.one(db, {"workspace": workspace_id})
    if not in_use:
        return [{} for _ in records]
    lengths = [length for length in range(1, LONGEST_PHRASE + 1) if in_use >> length & 1]
    entities = list({name for record in records for name in record.entities})
    aliases = aliases_of(db, workspace_id, entities) if entities else {}
    keys = _phrases(db, workspace_id, [segments(record.text) for record in records], lengths)
    for held, record in zip(keys, records, strict=True):
        held.update(_keys_of_entities(record, aliases))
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


def _phrases(
    db: Connection, workspace_id: int, texts: list[list[str]], lengths: list[int]
) -> list[set[str]]:
    """Each text's runs of words of those lengths, less some that no subscribed name can be."""
    found: list[set[str]] = [set() for _ in texts]
    starts: list[Sequence[int]] = [range(len(words)) for words in texts]
    longest = max(lengths, default=0)
    for length in range(1, longest + 1):
        runs = [
            [" ".join(words[at : at + length]) for at in places if at + length <= len(words)]
            for words, places in zip(texts, starts, strict=True)
        ]
        if length in lengths:
            for held, phrases in zip(found, runs, strict=True):
                held.update(phrases)
        if length < longest and sum(map(len, runs)) > _FEW_PHRASES:
            asked = {"workspace": workspace_id, "phrases": set().union(*runs)}
            continued = set(db.scalars(_CONTINUED, asked))
            starts = [
                [at for at, phrase in zip(places, phrases, strict=False) if phrase in continued]
                for places, phrases in zip(starts, runs, strict=True)
            ]
    return found


def _keys_of_entities(record: Record, aliases: dict[str, list[str]]) -> Iterator[str]:
    for entity in record.entities:
        yield from map(_as_words, short_forms(entity))
        for name in (entity, *aliases.get(entity_key(entity), ())):
            yield _as_words(name)
            yield _as_entity(name)


def _as_words(name: str) -> str:
    return " ".join(segments(name))


def _as_entity(name: str) -> str:
    return "@" + _as_words(name)
