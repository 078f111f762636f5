"""Imports a history: first its people, then its conversations and their members, then its items."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial

from sqlalchemy import Connection

from sinan.access.callers import workspace_id_of
from sinan.repository import directory
from sinan.repository.settings import settings_of
from sinan.store.columns import batches
from sinan.store.database import Database
from sinan.transfer.history import people, records
from sinan.transfer.history.chats import Chats, Room
from sinan.transfer.history.choices import Choices, Undecided
from sinan.transfer.history.ledger import Ledger
from sinan.transfer.history.model import USER
from sinan.transfer.history.people import Peer
from sinan.transfer.history.records import Records
from sinan.transfer.history.screening import Screen
from sinan.transfer.history.staging import Staged
from sinan.transfer.import_support import Progress, Report, begin_import, chunks, operator

_AT_ONCE = 50
_NAMED = 10


def import_history(
    database: Database, staged: Staged, choices: Choices, progress: Progress
) -> Report:
    history = staged.history
    chats = Chats(history, choices)
    with database.read() as db:
        workspace_id = workspace_id_of(db, choices.workspace) or 0
        # One that has no new message may still have new members.
        wanted = staged.chats | (known := chats.known(db, workspace_id))
        ids = [id_ for id_ in history.chats if id_ in wanted]
        used = staged.authors.union(*(history.chats[id_].members for id_ in ids))
        chosen = people.choose(db, workspace_id, history, choices, used)
        for some in batches(ids):
            chats.check(db, workspace_id, chosen, some)
        if history.personal and not (choices.peer or choices.same_peers or known):
            _require_no_other_user(db, workspace_id, staged, choices)
    screen = database.write(partial(_begin, product=history.product, choices=choices))

    peers: dict[str, Peer] = {}
    for pairs in batches(list(chosen.items()), _AT_ONCE):
        peers |= database.write(partial(people.add, history=history, choices=choices, chosen=pairs))
        progress("People", len(peers), len(chosen))
    rooms, tally, done = dict[str, Room](), Counter[str](), 0
    for some in batches(ids, _AT_ONCE):
        made, notes = database.write(partial(chats.add, peers=peers, chats=some, screen=screen))
        rooms |= made
        tally += notes
        progress("Sessions", done := done + len(some), len(ids))
    store, done = Records(history, choices, peers, rooms, screen), 0
    for chunk in chunks(staged.items(), lambda item: len(item.text)):
        tally += store.add(database, chunk)
        progress("Importing", done := done + len(chunk), staged.count)

    added, there = tally.pop(records.ADDED, 0), tally.pop(records.THERE, 0)
    said = [
        *_placed(staged, choices, peers, rooms.values()),
        *history.notes(),
        *(note.format(count) for note, count in tally.items() if count),
        *screen.notes(),
    ]
    return Report(choices.workspace, added, there, said)


def _require_no_other_user(
    db: Connection, workspace_id: int, staged: Staged, choices: Choices
) -> None:
    """Two people's histories must not both become that of `user`, unless someone says so."""
    if not directory.peer_ids_of(db, workspace_id, [USER]):
        return
    keys = (records.key_of(item, USER, staged.history, choices) for item in staged.items())
    if not any(map(Ledger(db, workspace_id).get, chunks(keys, lambda key: 0))):
        raise Undecided(
            f"Say whose history this is, with --peer PEER. The workspace already has the peer "
            f"{USER}, who may be someone else; if not, use --peer {USER}. Nothing was imported."
        )


def _begin(db: Connection, product: str, choices: Choices) -> Screen:
    begin_import(db, choices.workspace, product)
    setting = settings_of(db, operator(db, choices.workspace).workspace_id).secrets
    return Screen("redact" if choices.redact else setting)


def _placed(
    staged: Staged, choices: Choices, peers: Mapping[str, Peer], rooms: Collection[Room]
) -> list[str]:
    """Says where it went, and who reads it."""
    history, notes = staged.history, []
    if rooms:
        first, *others = (room.session.name for room in rooms)
        notes.append(
            f"Sessions: {first} and {len(others)} more." if others else f"Session: {first}."
        )
    humans = {key: peer.name for key, peer in peers.items() if not history.people[key].assists}
    readers = ", ".join(choices.readers)
    if history.personal:
        owner = choices.peer or USER
        if choices.shared:
            return [*notes, f"It belongs to {owner}, and the whole workspace reads what was added."]
        if readers:
            return [*notes, f"It belongs to {owner}, and is shared with {readers}."]
        advice = "--reader PEER shares it" if rooms else "--peer PEER imports it for another peer"
        return [*notes, f"It is private to {owner}. {advice}."]
    renamed = [
        f"{history.people[key].name} is {name}"
        for key, name in humans.items()
        if name != history.people[key].name and history.people[key].registered
    ]
    if renamed:
        more = f" and {len(renamed) - _NAMED} more" if renamed[_NAMED:] else ""
        notes.append(f"These speakers have other ids: {', '.join(renamed[:_NAMED])}{more}.")
    if public := sum(room.public for room in rooms):
        notes.append(f"The whole workspace reads {public} public channel(s).")
    if private := len(rooms) - public:
        also = f" and by {readers}." if readers else ". --reader PEER adds a peer to all of them."
        notes.append(f"{private} private conversation(s) are read only by their members{also}")
    return notes
