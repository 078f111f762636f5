"""The background job in which the LLM answers open questions. No write waits for it.

A memory is compared only with those that all its readers may read, so a hidden memory decides
neither what is asked nor what is answered.
"""

import asyncio
from collections import Counter
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from sinan.access.callers import common_viewer, worker_as
from sinan.events.publisher import writer_for
from sinan.judging.judge import Failed, Judge, Unanswered
from sinan.judging.questions import Shown, UpdateQuestion
from sinan.judging.worker import Worker
from sinan.memory.updates import Updates
from sinan.repository import llm_queue
from sinan.repository.memory_writer import MemoryWriter
from sinan.repository.models import Memory, Record
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.repository.visibility_mask import MEMORIES
from sinan.repository.writer import Writer
from sinan.search.view import Index
from sinan.store.database import Database

_MEMORIES_A_TURN = 8
_AT_ONCE = 4  # half of the judge's calls, so that verify always has some
# A turn that fails this often, while the LLM answers other prompts, is given up.
_ATTEMPTS = 3


class _Pair(NamedTuple):
    #: The new memory, among whose readers the pair was found.
    found_for: Record
    earlier: Memory
    later: Memory


class Settling(Worker):
    job = "judging"

    def __init__(self, database: Database, index: Index, judge: Judge) -> None:
        super().__init__(database, index, judge)
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._failures = Counter[int]()

    def _behind(self, db: Connection) -> list[int]:
        return llm_queue.behind(db)

    async def _turn(self, workspace_id: int) -> bool:
        ids, pairs = await self._read(partial(self._waiting, workspace_id=workspace_id))
        results = await asyncio.gather(*map(self._ask, pairs))
        answers = [(p, r) for p, r in zip(pairs, results, strict=True) if isinstance(r, bool)]
        if answers:
            await self._write(workspace_id, partial(_save, answers=answers))
        finished = not any(isinstance(each, Unanswered) for each in results)
        if any(isinstance(each, Failed) for each in results) and await self._recovers_at_once():
            self._failures[workspace_id] += not answers
            finished = self._failures[workspace_id] >= _ATTEMPTS
        if finished and ids:
            self._failures.pop(workspace_id, None)
            await self._write(
                workspace_id, partial(llm_queue.finish, workspace_id=workspace_id, ids=ids)
            )
        return finished

    def _waiting(self, db: Connection, workspace_id: int) -> tuple[list[int], list[_Pair]]:
        ids, pairs = llm_queue.next_ids(db, workspace_id, _MEMORIES_A_TURN), {}
        for record in UnfilteredRecords(db, workspace_id).load(ids).values():
            reader = _for_all_readers_of(db, record)
            if not reader.settings.memory_enabled:
                break
            updates = Updates(self._index.view(reader, MEMORIES))
            for memory in reader.load_memories([record.id]):
                for earlier, later in updates.to_judge(memory):
                    # Learning has compared what it learned from one speaker.
                    if not (
                        earlier.is_learned and later.is_learned and earlier.owner == later.owner
                    ):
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
        # What was learned does not put an asserted memory out of date. That question stays open.
        outranked = replaces and pair.later.is_learned and not pair.earlier.is_learned
        if _unchanged(db, pair) and not outranked:
            writer = _for_all_readers_of(db, pair.later.record)
            MemoryWriter(writer).judge(pair.earlier, pair.later, replaces=replaces)
