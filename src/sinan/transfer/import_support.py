"""What the importers share: how input is read and refused, and how a long import is cut up."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from sqlalchemy import Connection, insert

from sinan.access import audit
from sinan.access.audit import Action, Subject
from sinan.access.callers import Caller, workspace_id_of
from sinan.access.keys import Key, Rights
from sinan.errors import Invalid, NotFound
from sinan.repository.writer import Writer
from sinan.store.columns import now
from sinan.store.tables import workspaces

T = TypeVar("T")

MOST_PROBLEMS = 20
OVERTAKEN = "Another import is writing the same things. Let it finish, then run this one again."
# One commit's worth, which keeps other writers waiting for some tens of milliseconds.
_CHUNK_ITEMS = 250
_CHUNK_CHARACTERS = 100_000

#: Takes what is being done, how much of it is, and of what total.
Progress = Callable[[str, int, int], None]


class Line(NamedTuple):
    """Of a JSON Lines file. `parse` raises Invalid. It may be given a function that drops the parts
    which will not be read, and whose faults then do not count."""

    number: int
    text: str
    parse: Callable[..., Any]


#: Goes through the same lines each time that it is called, saying what for.
Source = Callable[[str], Iterable[Line]]


class Problem(NamedTuple):
    where: str
    cause: str


class BadFile(Invalid):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        more = " There may be more problems." if len(problems) >= MOST_PROBLEMS else ""
        listed = "".join(f"\n{where}: {cause}" for where, cause in problems)
        super().__init__(f"Nothing was imported.{more}{listed}")


class Problems:
    """Collects a file's bad rows, so that one run names many."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        try:
            yield
        except BadFile:
            raise
        except Invalid as error:
            self.add(where, str(error))
        except ValidationError as error:
            causes = [
                f"{'.'.join(map(str, each['loc']))[:200]}: {each['msg']}".removeprefix(": ")
                for each in error.errors()[:3]
            ]
            self.add(where, "; ".join(causes).replace("Value error, ", ""))

    def add(self, where: str, cause: str) -> None:
        self.found.append(Problem(where, cause))
        if len(self.found) >= MOST_PROBLEMS:
            self.refuse_if_any()

    def refuse_if_any(self) -> None:
        if self.found:
            raise BadFile(self.found)


@dataclass(frozen=True, slots=True)
class Report:
    workspace: str
    #: Messages, documents, and versions of memories.
    added: int
    already_there: int
    notes: list[str] = field(default_factory=list)


def chunks(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    chunk: list[T] = []
    characters = 0
    for item in items:
        chunk.append(item)
        characters += size(item)
        if len(chunk) >= _CHUNK_ITEMS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def operator(db: Connection, workspace: str, command: str = "import") -> Caller:
    """Whoever runs a command on the store itself. The audit log shows the command as its key."""
    id_ = workspace_id_of(db, workspace)
    if id_ is None:
        raise NotFound(f"Workspace {workspace} not found.")
    key = Key(command, id_, workspace, now(), Rights())
    return Caller(key, id_, workspace, peer=None, peer_id=None, audiences=(), named_session=None)


def import_writer(db: Connection, caller: Caller) -> Writer:
    """An import raises no event."""
    return Writer(db, caller, report=lambda effect: None)


def begin_import(db: Connection, workspace: str, kind: str) -> None:
    """For an import that adds to a workspace, which is made if it is new."""
    if workspace_id_of(db, workspace) is None:
        db.execute(insert(workspaces).values(name=workspace, created_at=now()))
    audit.note(db, operator(db, workspace), Action.IMPORTED, [Subject()], kind=kind)
