"""The store and the Honcho client, as the sync code uses them from the event loop."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from sinan.honcho.client import HonchoClient
from sinan.store import migrate
from sinan.store.database import Database, Lease

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class SyncIO:
    database: Database
    honcho: HonchoClient
    #: Seconds to wait for an unanswered write to appear, and to gather withdrawals into one purge.
    patience: float
    #: If set, a write stores nothing once another replica, or a newer release, has taken over.
    lease: Lease | None = None
    #: If set, its writes change only this workspace, and do not hold up the others.
    workspace_id: int | None = None

    async def read(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        in_snapshot = self.database.in_snapshot
        return await asyncio.to_thread(in_snapshot, lambda db: job(db, *args, **kwargs))

    async def write(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def fenced(db: Connection) -> T:
            if self.lease:
                self.lease.require(db)
                migrate.require_known(db.execute(migrate.FORMAT).scalar_one())
            return job(db, *args, **kwargs)

        return await asyncio.wrap_future(self.database.submit(fenced, workspace=self.workspace_id))
