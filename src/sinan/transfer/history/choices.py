"""What whoever runs an import may decide."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection

from sinan.errors import Conflict
from sinan.repository.writer import Writer
from sinan.store import changes
from sinan.transfer.import_support import import_writer, operator


class Undecided(Conflict):
    """The import needs a choice that it must not make by itself."""


@dataclass(frozen=True, slots=True)
class Choices:
    workspace: str
    #: Whose one person's history is.
    peer: str | None = None
    #: The peer for a speaker's name or id, or for `assistant`.
    speakers: Mapping[str, str] = field(default_factory=dict)
    #: Whether a speaker is the peer of the same name, if the workspace has one already.
    same_peers: bool = False
    #: Further peers who read all of it.
    readers: tuple[str, ...] = ()
    #: Whether the whole workspace reads one person's history.
    shared: bool = False
    redact: bool = False
    prefix: str = ""
    #: The scope of what was said or noted in a folder, by folder.
    scopes: Mapping[str, str] = field(default_factory=dict)

    def writer(self, db: Connection) -> Writer:
        """Locks the workspace, so that two imports cannot both find something to be new."""
        caller = operator(db, self.workspace)
        changes.take(db, caller.workspace_id, "last_record", 0)
        return import_writer(db, caller)
