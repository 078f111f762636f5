"""What the routes share, and how they reach the database from the event loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from sqlalchemy import Connection

from sinan.access.read_audit import ReadAudit
from sinan.api.admission import current_request
from sinan.api.monitoring import Metrics
from sinan.api.read_executor import THREADS, ReadExecutor
from sinan.api.siblings import Siblings
from sinan.config import Settings
from sinan.events.backlog import Backlog
from sinan.events.notifier import Notifier
from sinan.honcho.derived.honcho_request import DerivedService
from sinan.honcho.forwarder import Forwarder
from sinan.inference import waiting
from sinan.judging.judge import Judge
from sinan.memory.digest import DigestCounts
from sinan.memory.entailment import Entailer
from sinan.search.embedder import State
from sinan.search.view import Index
from sinan.store.database import Database, Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    read_audit: ReadAudit
    executor: ReadExecutor
    #: None when standalone.
    forwarder: Forwarder | None = None
    index: Index = field(default_factory=Index)
    #: None when verify goes by structure alone.
    entailer: Entailer | None = None
    #: None when no LLM is set.
    judge: Judge | None = None
    siblings: Siblings = field(default_factory=Siblings)
    metrics: Metrics = field(default_factory=Metrics)
    notifier: Notifier = field(default_factory=Notifier)
    digest_counts: DigestCounts = field(default_factory=DigestCounts)
    #: For the reads that wait on an embeddings API, so that they hold up only one another.
    waiting_executor: ReadExecutor = field(
        default_factory=lambda: ReadExecutor(THREADS, "sinan-waiting-reader")
    )

    @cached_property
    def backlog(self) -> Backlog:
        return Backlog(self.database)

    @property
    def derived(self) -> DerivedService | None:
        """None when standalone."""
        return DerivedService(self.forwarder, self) if self.forwarder else None

    @property
    def loading_models(self) -> bool:
        models = (self.index.embedder, self.entailer)
        return any(model and model.state is State.LOADING for model in models)

    async def compute(self, job: Callable[[], T]) -> T:
        return await self.executor.run(job)

    async def read(self, job: Callable[[Connection], T]) -> T:
        """A job that turns out to need an embeddings API is begun again, in a new snapshot.

        So it must have no side effect before it has searched.
        """

        in_snapshot = partial(self.database.in_snapshot, job)

        def without_waiting() -> T:
            with waiting.forbidden():
                return in_snapshot()

        with suppress(waiting.WouldWait):
            return await self.compute(without_waiting)
        return await self.waiting_executor.run(in_snapshot)

    async def write(self, job: Callable[[Connection], T], workspace: Workspace) -> T:
        """`workspace` is the one that the request names. The job may change no other."""
        account = None
        if request := current_request():
            request.require_client()
            request.has_written, account = True, request.account
            # A key that names a foreign workspace will be refused, and must not lock it meanwhile.
            workspace = request.workspace_id or workspace
        submitted = self.database.submit(job, workspace=workspace, account=account)
        return await asyncio.wrap_future(submitted)
