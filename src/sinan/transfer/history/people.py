"""Decides which peer each person in a history is.

A person never becomes a peer that the workspace already has only because the names are alike: that
peer would read their private conversations.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from sinan.conversations import peers as peer_access
from sinan.errors import Invalid
from sinan.repository import directory
from sinan.store.tables import peers
from sinan.transfer.chat_file import is_id, marked_id, session_id
from sinan.transfer.chat_import import add_aliases
from sinan.transfer.history.choices import Choices, Undecided
from sinan.transfer.history.ledger import Key, Ledger
from sinan.transfer.history.model import USER, History

_NAMED = 20
# These come into being by default, perhaps after the import: `agent` is `sinan mcp`.
_RESERVED = (USER, "agent")


@dataclass(frozen=True, slots=True)
class Peer:
    name: str
    #: Ids are never reused, so this tells it from a later peer of its name.
    id: int


def choose(
    db: Connection, workspace_id: int, history: History, choices: Choices, used: Collection[str]
) -> dict[str, str]:
    """The peer of each person who is `used`, but for those who were erased since an import."""
    humans = [key for key in history.people if key in used and not history.people[key].assists]
    if history.personal:
        _refuse_unknown(choices, {USER, "assistant"})
        chosen = dict.fromkeys(humans, choices.peer or USER)
    else:
        if choices.peer or choices.shared:
            raise Invalid(
                "--peer and --visibility are for one person's history, and this has many people's. "
                "--speaker NAME=PEER gives one of them a peer, and --reader adds a reader."
            )
        chosen = _of_many(db, workspace_id, history, choices, humans)
    for key, person in history.people.items():
        # An author reads its messages, so no assistant's peer is shared between people.
        if person.assists in chosen and key in used:
            own = session_id(f"{person.name}-for-{chosen[person.assists]}")
            chosen[key] = choices.speakers.get("assistant", own) if history.personal else own
    return chosen


def _of_many(
    db: Connection, workspace_id: int, history: History, choices: Choices, keys: Sequence[str]
) -> dict[str, str]:
    people = history.people
    names = {name for key, one in people.items() for name in (key, one.name, one.full_name)}
    _refuse_unknown(choices, names)
    stated: dict[str, str] = {}
    for name, peer in choices.speakers.items():
        called = [key for key in keys if name in (key, people[key].name, people[key].full_name)]
        if len(called := [key for key in called if people[key].registered] or called) > 1:
            raise Invalid(f"Several speakers are called {name}. Use an id: {', '.join(called)}.")
        stated |= dict.fromkeys(called, peer)
    earlier = Ledger(db, workspace_id).get(_key(history, key) for key in keys)
    living = directory.names_of(db, peers, earlier.values())
    chosen, guessed = dict(stated), {}
    taken = {*stated.values(), *living.values(), *choices.readers, *_RESERVED}
    for key in (key for key in keys if key not in stated):
        if (id_ := earlier.get(_key(history, key))) is None:
            name = people[key].name
            free = people[key].registered and is_id(name) and name not in taken
            guessed[key] = name if free else marked_id(name, f"{history.product} {key}")
            taken.add(guessed[key])
        elif id_ in living:
            chosen[key] = living[id_]
    if not choices.same_peers:
        _refuse_namesakes(sorted(directory.peer_ids_of(db, workspace_id, guessed.values())))
    return chosen | guessed


def _refuse_unknown(choices: Choices, names: Collection[str]) -> None:
    if unknown := [name for name in choices.speakers if name not in names]:
        raise Invalid(f"--speaker names {unknown[0]}, and no speaker is called that.")


def _refuse_namesakes(names: Sequence[str]) -> None:
    if names:
        more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
        raise Undecided(
            f"The workspace already has the peer(s) {', '.join(names[:_NAMED])}{more}, who would "
            "read the private conversations of their namesakes in the export. Nothing was imported."
            "\n  --same-peers          they are the same people"
            "\n  --speaker NAME=PEER   this speaker is another peer"
        )


def add(
    db: Connection, history: History, choices: Choices, chosen: Sequence[tuple[str, str]]
) -> dict[str, Peer]:
    """Makes the peers that are new, with their full names as aliases, and guests as guests."""
    writer, names = choices.writer(db), [name for _, name in chosen]
    before = directory.peer_ids_of(db, writer.workspace_id, names)
    ids = writer.ensure_peers(names)
    if not history.personal:
        new = {name: history.people[key] for key, name in chosen if name not in before}
        for name in (name for name, person in new.items() if person.guest):
            peer_access.set_access(writer, name, {"guest": True})
        add_aliases(writer, {name: one.full_name for name, one in new.items() if one.full_name})
        Ledger(db, writer.workspace_id).put({_key(history, key): ids[name] for key, name in chosen})
    return {key: Peer(name, ids[name]) for key, name in chosen}


def _key(history: History, person: str) -> Key:
    return "person", history.product, person
