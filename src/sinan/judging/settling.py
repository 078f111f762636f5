"""The background job in which the LLM answers open questions. No write waits for it.

A memory is compared only with those that all its readers may read, so a hidden memory decides
neither what is asked nor what is answered. Of the servers that share a store, one does the job.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from sinan.access.callers import common_viewer, worker_as
from sinan.events.publisher import writer_for
from sinan.judging.judge import Failed, Judge, Unanswered
from sinan.judging.questions import Shown, UpdateQuestion
from sinan.memory.updates import Updates
from sinan.repository import llm_queue
from sinan.repository.memory_writer import MemoryWriter
from sinan.repository.models import Memory, Record
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.repository.visibility_mask import MEMORIES
from sinan.repository.writer import Writer
from sinan.search.view import Index
from sinan.store.database import Database

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60.0
_MEMORIES_A_TURN = 8
_AT_ONCE = 4  # half of the judge's calls, so that verify always has some
# A turn that fails this often, while the LLM answers other prompts, is given up.
_ATTEMPTS = 3


class _Pair(NamedTuple):
    #: The new memory, among whose readers the pair was found.
    found_for: Record
    earlier: Memory
    later: Memory


@asynccontextmanager
async def settling(database: Database, index: Index, judge: Judge | None) -> AsyncIterator[None]:
    if judge is None:
        yield
        return
    task = asyncio.create_task(_Worker(database, index, judge).work())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        await judge.close()


class _Worker:
    def __init__(self, database: Database, index: Index, judge: Judge) -> None:
        self._database, self._index, self._judge = database, index, judge
        self._lease = database.lease("judging")
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._failures = Counter[int]()

    async def work(self) -> None:
        try:
            while True:
                try:
                    busy = await self._round()
                except Exception:
                    log.exception("Asking the LLM failed, and will be tried again")
                    busy = False
                await asyncio.sleep(0 if busy else _POLL_SECONDS)
        finally:
            await asyncio.to_thread(self._lease.release)

    async def _round(self) -> bool:
        """Gives each workspace that is behind one turn. False if none got any further."""
        judge, busy = self._judge, False
        await judge.test_if_due()
        if not (judge.is_available and await asyncio.to_thread(self._lease.hold)):
            return False
        for workspace_id in await self._read(llm_queue.behind):
            if judge.is_available and await judge.has_budget(workspace_id):
                busy |= await self._turn(workspace_id)
        return busy

    async def _turn(self, workspace_id: int) -> bool:
        ids, pairs = await self._read(partial(self._waiting, workspace_id=workspace_id))
        results = await asyncio.gather(*map(self._ask, pairs))
        answers = [(p, r) for p, r in zip(pairs, results, strict=True) if isinstance(r, bool)]
        if answers:
            await self._write(partial(_save, answers=answers))
        finished = not any(isinstance(each, Unanswered) for each in results)
        if any(isinstance(each, Failed) for each in results) and await self._recovers_at_once():
            self._failures[workspace_id] += not answers
            finished = self._failures[workspace_id] >= _ATTEMPTS
        if finished and ids:
            self._failures.pop(workspace_id, None)
            await self._write(partial(llm_queue.finish, workspace_id=workspace_id, ids=ids))
        return finished

    async def _recovers_at_once(self) -> bool:
        """Waits until the LLM answers, with no memory in the prompt."""
        pause = _POLL_SECONDS
        while not await self._judge.answers_at_all():
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)
        return pause == _POLL_SECONDS

    def _waiting(self, db: Connection, workspace_id: int) -> tuple[list[int], list[_Pair]]:
        ids, pairs = llm_queue.next_ids(db, workspace_id, _MEMORIES_A_TURN), {}
        for record in UnfilteredRecords(db, workspace_id).load(ids).values():
            reader = _for_all_readers_of(db, record)
            if not reader.settings.memory_enabled:
                break
            updates = Updates(self._index.view(reader, MEMORIES))
            for memory in reader.load_memories([record.id]):
                for earlier, later in updates.to_judge(memory):
                    pairs[earlier.id, later.id] = _Pair(record, earlier, later)
        return ids, list(pairs.values())

    async def _ask(self, pair: _Pair) -> bool | Unanswered | None:
        """Whether the later one replaces the earlier. With None, the question stays open."""
        question = UpdateQuestion(Shown.of(pair.earlier), Shown.of(pair.later))
        if not (question.earlier.is_plain and question.later.is_plain):
            return None
        async with self._slots:
            # What was erased while it waited for its turn is not sent.
            if not await self._read(lambda db: _unchanged(db, pair)):
                return None
            seconds = self._judge.settings.timeout_seconds
            try:
                return await self._judge.ask(pair.found_for.workspace_id, question, seconds)
            except Unanswered as unanswered:
                return unanswered

    async def _read(self, job: Callable[[Connection], T]) -> T:
        def in_snapshot() -> T:
            with self._database.read() as db:
                return job(db)

        return await asyncio.to_thread(in_snapshot)

    async def _write(self, job: Callable[[Connection], None]) -> None:
        def leased(db: Connection) -> None:
            self._lease.require(db)
            job(db)

        await asyncio.wrap_future(self._database.submit(leased, chore=True))


def _for_all_readers_of(db: Connection, record: Record) -> Writer:
    grant = record.rule.grant
    writer = writer_for(db, worker_as(db, record.workspace_id, record.owner, grant.owner))
    writer.viewer = common_viewer(db, record.workspace_id, grant)
    return writer


def _unchanged(db: Connection, pair: _Pair) -> bool:
    """Whether both still stand as they were found, and the writer has not answered since."""
    record = pair.found_for
    if not (stored := UnfilteredRecords(db, record.workspace_id).load([record.id])):
        return False
    reader, asked = _for_all_readers_of(db, stored[record.id]), [pair.earlier, pair.later]
    found = reader.load_memories(memory.record.id for memory in asked)
    return [*map(_standing, found)] == [*map(_standing, asked)]


def _standing(memory: Memory) -> object:
    return memory.record.id, memory.state, memory.asserted_at, memory.settled_at


def _save(db: Connection, answers: list[tuple[_Pair, bool]]) -> None:
    for pair, replaces in answers:
        if _unchanged(db, pair):
            writer = _for_all_readers_of(db, pair.later.record)
            MemoryWriter(writer).judge(pair.earlier, pair.later, replaces=replaces)
