"""Adopts a workspace that Honcho already has. It may be cut off anywhere, and run again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, func, select

from sinan.access.callers import Caller
from sinan.errors import Conflict, NotFound
from sinan.honcho.client import MANAGED_TAG, SCOPE_PREFIX, Profile, WorkspaceReader
from sinan.store.columns import batches
from sinan.store.database import Database
from sinan.store.tables import outbox, upstream_sessions, upstream_workspaces
from sinan.transfer import honcho_staging
from sinan.transfer.honcho_staging import Survey, draft_of

P = ParamSpec("P")
T = TypeVar("T")
#: Told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

_MAX_PASSES = 4


class Departed(StrEnum):
    KEEP = "keep"
    PURGE = "purge"


@dataclass(frozen=True, slots=True)
class Choices:
    #: The workspace's name in Sinan.
    name: str
    purge_private: bool = False
    departed: Departed | None = None
    open_visibilities: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class Outcome:
    survey: Survey
    #: The sessions that wait on the operator's choice, for each of the two reasons.
    undecided_private: Sequence[str]
    undecided_departed: Sequence[str]
    purged: Collection[str]
    #: How many of the messages that this run copied had an id that the store already held.
    renumbered: int

    @property
    def adopted(self) -> bool:
        return not (self.undecided_private or self.undecided_departed)


class Adoption:
    def __init__(self, database: Database, honcho: WorkspaceReader, progress: Progress) -> None:
        self._database, self._honcho, self._progress = database, honcho, progress
        self._source = honcho.name
        self._renumbered = 0
        self._adopted: str | None = None

    async def run(self, choices: Choices) -> Outcome:
        """Changes nothing in Honcho, and shows clients nothing, unless the outcome is `adopted`."""
        with self._database.read() as db:
            honcho_staging.require_free(db, self._source, choices.name)
        for _ in range(_MAX_PASSES):
            workspace = await self._copy_workspace()
            if not await self._copy_contents(choices):
                break
        else:
            raise Conflict(
                f"Workspace {self._source} keeps changing in Honcho. Stop whatever writes to it, "
                "and run this again: it resumes."
            )
        observed = await self._copy_scopes()
        survey = self._read(honcho_staging.survey)
        purged = {
            *(survey.private if choices.purge_private else ()),
            *(survey.departed if choices.departed is Departed.PURGE else ()),
        }
        outcome = Outcome(
            survey,
            [name for name in survey.private if name not in purged],
            [] if choices.departed else [name for name in survey.departed if name not in purged],
            purged,
            self._renumbered,
        )
        if outcome.adopted:
            with self._database.read() as db:
                honcho_staging.require_free(db, self._source, choices.name)
            # In this order, or a running forwarder would take the workspace for a lost one.
            await self._honcho.claim(workspace)
            self._write(honcho_staging.hand_over, choices.name, purged, observed)
        return outcome

    async def complete(self, adopted: str) -> Survey:
        """Takes in the scopes and clones of a workspace that was adopted without them."""
        self._adopted = adopted
        for scope in await self._honcho.scopes():
            inside = await self._honcho.sessions_in_scope(scope.id)
            ever = await self._honcho.sessions_ever_joined(SCOPE_PREFIX + scope.id)
            self._write(honcho_staging.complete_scope, scope, inside, ever)
        self._write(honcho_staging.note_copies, {})
        return self._read(honcho_staging.survey)

    async def _copy_workspace(self) -> Profile:
        workspace = await self._honcho.workspace()
        if workspace is None:
            raise NotFound(f"Honcho has no workspace {self._source}.")

        def put(db: Connection) -> None:
            if MANAGED_TAG.items() <= workspace.metadata.items() and not honcho_staging.is_staged(
                db, self._source
            ):
                raise Conflict(
                    f"Workspace {self._source} in Honcho already belongs to a Sinan store. If that "
                    "store is gone for good, take managed_by out of the workspace's metadata there."
                )
            honcho_staging.put_workspace(db, workspace)

        self._database.write(put)
        return workspace

    async def _copy_contents(self, choices: Choices) -> bool:
        """One pass over everything. Returns whether it found a session or a message to add."""
        honcho = self._honcho
        sessions, peers = await honcho.sessions(), await honcho.peers()
        for some in batches(peers):
            self._write(honcho_staging.put_peers, some)
        ever = defaultdict(list)
        for done, peer in enumerate(peers, 1):
            for name in await honcho.sessions_ever_joined(peer.id):
                ever[name].append(peer.id)
            self._progress("Peers", done, len(peers))

        held = self._read(honcho_staging.message_counts)
        for name in held.keys() - {session.id for session in sessions}:
            self._write(honcho_staging.drop_session, name)
        totals = {}
        for done, session in enumerate(sessions, 1):
            name = session.id
            if name in held and not await self._continues(name, held[name]):
                self._write(honcho_staging.drop_session, name)
                del held[name]
            roster = honcho_staging.Roster(await honcho.members(name), ever[name])
            self._write(honcho_staging.put_session, session, roster)
            totals[name] = await honcho.count_messages(name)
            self._progress("Sessions", done, len(sessions))

        done, total = sum(held.get(name, 0) for name in totals), sum(totals.values())
        self._progress("Messages", done, total)
        for name, count in totals.items():
            position = held.get(name, 0)
            while position < count and (found := await honcho.messages(name, position)):
                drafts = {each.id: draft_of(each, choices.open_visibilities) for each in found}
                self._renumbered += self._write(honcho_staging.add_messages, name, position, drafts)
                position, done = position + len(drafts), done + len(drafts)
                self._progress("Messages", done, max(done, total))
        return totals != held

    async def _copy_scopes(self) -> dict[str, list[str]]:
        """Returns the sessions that each was ever in."""
        honcho, ever = self._honcho, {}
        for scope in await honcho.scopes():
            self._write(honcho_staging.put_scope, scope, await honcho.sessions_in_scope(scope.id))
            ever[scope.id] = await honcho.sessions_ever_joined(SCOPE_PREFIX + scope.id)
        return ever

    async def _continues(self, session: str, held: int) -> bool:
        """False for a session that was deleted in Honcho and made again since it was copied."""
        if not held:
            return True
        last = await self._honcho.message_at(session, held - 1)
        return last is not None and self._read(honcho_staging.ends_with, session, last)

    def _read(
        self, job: Callable[Concatenate[Connection, Caller, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        with self._database.read() as db:
            return job(db, honcho_staging.importer(db, self._source, self._adopted), *args, **kw)

    def _write(
        self, job: Callable[Concatenate[Connection, Caller, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        return self._database.write(
            lambda db: job(
                db, honcho_staging.importer(db, self._source, self._adopted), *args, **kw
            )
        )


async def sessions_written_past_sinan(database: Database, honcho: WorkspaceReader) -> list[str]:
    """Sinan notes a message before it sends it, so Honcho is asked first and the store after."""
    theirs = {each.id: await honcho.count_messages(each.id) for each in await honcho.sessions()}
    with database.read() as db:
        ours = _placed(db, honcho.name)
    return [
        name
        for name, count in theirs.items()
        if (most := ours.get(name, -1)) is not None and count > most
    ]


def _placed(db: Connection, source: str) -> dict[str, int | None]:
    """The most that Honcho should have of each session; None for one that awaits a purge."""
    placed = select(func.count()).where(outbox.c.upstream_session_id == upstream_sessions.c.id)
    rows = db.execute(
        select(upstream_sessions.c.name, upstream_sessions.c.withdrawn_at, placed.scalar_subquery())
        .join(upstream_workspaces, upstream_workspaces.c.id == upstream_sessions.c.workspace_id)
        .where(upstream_workspaces.c.name == source)
    )
    return {name: None if withdrawn else count for name, withdrawn, count in rows}
