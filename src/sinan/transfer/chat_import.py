"""Imports a chat log into sessions of its own.

A session takes a log only if the import makes it, or if the log continues the one that made it.
Any other session's members would read the log, and its speakers would read that session.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import groupby

from sqlalchemy import Connection, insert, select, update

from sinan.access.callers import workspace_id_of
from sinan.access.rules import Visibility
from sinan.conversations import aliases, membership, messages
from sinan.conversations import sessions as conversations
from sinan.errors import Conflict, Invalid
from sinan.repository import directory
from sinan.repository.models import SessionRef
from sinan.repository.writer import NewMessage, Writer
from sinan.store.columns import to_json
from sinan.store.database import Database
from sinan.store.tables import groups, imports, members, peers, sessions
from sinan.transfer.chat_file import Naming, Reader, Said
from sinan.transfer.import_support import (
    OVERTAKEN,
    Problems,
    Report,
    Source,
    begin_import,
    chunks,
    import_writer,
    operator,
)


@dataclass(frozen=True, slots=True)
class _Mark:
    """How many of a session's messages there have been, and a digest of them all."""

    count: int = 0
    digest: str = ""

    def after(self, said: Said) -> "_Mark":
        at = said.at and said.at.isoformat()
        rule = said.sharing and astuple(said.sharing)
        chained = to_json([self.digest, said.speaker, said.text, at, rule])
        return _Mark(self.count + 1, hashlib.sha256(chained.encode()).hexdigest())


@dataclass(frozen=True, slots=True)
class _Next:
    session: str
    draft: NewMessage
    before: _Mark
    after: _Mark


def import_chats(database: Database, source: Source, workspace: str, naming: Naming) -> Report:
    with database.read() as db:
        id_ = workspace_id_of(db, workspace)
        found = db.execute(
            select(sessions.c.name, imports.c.done, imports.c.digest)
            .outerjoin_from(sessions, imports)
            .where(sessions.c.workspace_id == id_)
        )
        # No log matches the mark of a session that was not made from one.
        held = {name: _Mark(done or 0, digest or "none") for name, done, digest in found}
        known_groups = set(db.scalars(select(groups.c.name).filter_by(workspace_id=id_)))
    reader = Reader(naming, held)
    counts = _check(source, reader, held, known_groups)
    there = sum(held[name].count for name in counts.keys() & held.keys())
    unaliased: list[str] = []
    if counts.total() > there:
        unaliased = database.write(lambda db: _begin(db, workspace, reader.names))
        for chunk in chunks(_new(source, naming, held), lambda new: len(new.draft.analysis.text)):
            database.write(partial(_add, workspace=workspace, chunk=chunk))
    first, *others = counts
    where = f"Sessions: {first} and {len(others)} more." if others else f"Session: {first}."
    return Report(workspace, counts.total() - there, there, [where, *reader.notes(), *unaliased])


def _begin(db: Connection, workspace: str, names: Mapping[str, str]) -> list[str]:
    begin_import(db, workspace, "chat")
    return add_aliases(import_writer(db, operator(db, workspace)), names)


def add_aliases(writer: Writer, names: Mapping[str, str]) -> list[str]:
    """Makes each speaker's name an alias of the id that it got. Returns why any could not be."""
    notes = []
    for peer, name in names.items():
        if peer in aliases.spelt_as(writer.db, writer.workspace_id, peer):
            continue
        try:
            aliases.set_aliases(writer, peer, [name])
        except (Conflict, Invalid) as error:
            notes.append(f"{peer} has no alias: {error}")
    return notes


def _check(
    source: Source, reader: Reader, held: dict[str, _Mark], known_groups: set[str]
) -> Counter[str]:
    """Returns how many messages the log has for each session."""
    problems, counts = Problems(), Counter[str]()
    marks: dict[str, _Mark] = defaultdict(_Mark)
    for line in source("Checking"):
        with problems.at(f"line {line.number}"):
            for said in reader.read(line):
                if said.sharing and (unknown := set(said.sharing.allowed_groups) - known_groups):
                    raise Invalid(f"Group {min(unknown)} does not exist. Create it first.")
                counts[said.session] += 1
                if said.session in held and counts[said.session] <= held[said.session].count:
                    marks[said.session] = marks[said.session].after(said)
    problems.refuse_if_any()
    if not counts:
        raise Invalid("The file has no message with any text.")
    if clashing := [name for name in counts if name in held and marks[name] != held[name]]:
        raise Conflict(
            f"Session {clashing[0]} exists, and this log does not continue what it holds. Its "
            "members would read the log, and the log's speakers would read it. Nothing was "
            "imported. Give the log sessions of its own, with --session or --prefix."
        )
    return counts


def _new(source: Source, naming: Naming, held: dict[str, _Mark]) -> Iterator[_Next]:
    reader = Reader(naming, held)
    marks: dict[str, _Mark] = defaultdict(_Mark)
    for line in source("Importing"):
        for said in reader.read(line):
            before = marks[said.session]
            after = marks[said.session] = before.after(said)
            if after.count > held.get(said.session, _Mark()).count:
                draft = messages.draft(said.speaker, said.text, said.metadata, None, said.at)
                yield _Next(said.session, draft, before, after)


def _add(db: Connection, workspace: str, chunk: Sequence[_Next]) -> None:
    writer = import_writer(db, operator(db, workspace))
    writer.ensure_peers(each.draft.author for each in chunk)
    for name, same in groupby(chunk, lambda each: each.session):
        run = list(same)
        session = _advance(writer, name, run[0].before, run[-1].after)
        drafts = [each.draft for each in run]
        _join_speakers(writer, session, drafts)
        writer.post(session, drafts)


def _advance(writer: Writer, name: str, before: _Mark, after: _Mark) -> SessionRef:
    session = directory.find_session(writer.db, writer.workspace_id, name)
    values = {"done": after.count, "digest": after.digest}
    if session is None and not before.count:
        session = conversations.create(writer, name, {}).ref
        owners = {"workspace_id": writer.workspace_id, "session_id": session.id}
        writer.db.execute(insert(imports), owners | values)
        return session
    if session is not None:
        this = update(imports).filter_by(session_id=session.id, digest=before.digest)
        if writer.db.execute(this.values(values)).rowcount:
            return session
    raise Conflict(f"Session {name} was made, changed or deleted meanwhile. {OVERTAKEN}")


def _join_speakers(writer: Writer, session: SessionRef, drafts: Sequence[NewMessage]) -> None:
    """Speaking aloud joins, as posting does, but brings back nobody who has left."""
    ever = select(peers.c.name).join(members).where(members.c.session_id == session.id)
    aloud = {each.author for each in drafts if each.sharing.visibility is not Visibility.PRIVATE}
    if arrivals := sorted(aloud - set(writer.db.scalars(ever))):
        membership.join(writer, session, {name: {} for name in arrivals})
