"""The background job that learns from messages. No write waits for it."""

from datetime import timedelta
from functools import partial
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from sinan.judging.judge import Failed, Judge, Unanswered
from sinan.judging.questions import Question
from sinan.judging.worker import Worker
from sinan.learning import lessons
from sinan.learning.batches import MOST_MESSAGES, Batch, batch_of
from sinan.learning.questions import Fact
from sinan.repository import learning_queue
from sinan.repository.learning_queue import Stage
from sinan.repository.settings import settings_of
from sinan.search.view import Index
from sinan.store.columns import now
from sinan.store.database import Database

T = TypeVar("T")

#: How many messages a prompt has at each attempt, so that one which always fails ends up alone.
_SIZES = (MOST_MESSAGES, 5, 1)
_COMPARISONS = 3  # after that many failures, the new memories are stored without one


class _Next(NamedTuple):
    batch: Batch
    attempts: int
    #: Those that may not be learned from, and those that have nothing left to show.
    excluded: set[int]
    empty: set[int]


class _Extracted(NamedTuple):
    batch: Batch
    attempts: int
    facts: list[Fact]
    #: Of the second question.
    failures: int = 0


class Learning(Worker):
    job = "learning"

    def __init__(self, database: Database, index: Index, judge: Judge) -> None:
        super().__init__(database, index, judge)
        #: By workspace, a first answer that waits for the second, so that it is paid for once.
        self._extracted: dict[int, _Extracted] = {}

    def _behind(self, db: Connection) -> list[int]:
        behind = [id_ for id_ in learning_queue.behind(db) if settings_of(db, id_).learns]
        self._extracted = {id_: self._extracted[id_] for id_ in self._extracted.keys() & behind}
        return behind

    async def _turn(self, workspace_id: int) -> bool:
        """Asks at most one question."""
        try:
            if workspace_id in self._extracted:
                await self._compare(workspace_id)
                return True
            return await self._extract(workspace_id)
        except Unanswered:
            return False
        except Exception:  # an answer that cannot be stored must not be paid for again and again
            if first := self._extracted.pop(workspace_id, None):
                await self._write(
                    workspace_id,
                    partial(_count_failure, ids=first.batch.ids, attempts=first.attempts),
                )
            raise

    async def _extract(self, workspace_id: int) -> bool:
        found = await self._read(partial(self._next, workspace_id=workspace_id))
        if found is None:
            return False
        batch, attempts, excluded, empty = found
        if excluded or empty:
            await self._write(workspace_id, partial(_pass_over, excluded=excluded, empty=empty))
        elif (facts := await self._ask(workspace_id, batch.question)) is not None:
            self._extracted[workspace_id] = _Extracted(batch, attempts, facts)
            if not facts:  # there is no second question, so it need not wait for the budget
                await self._compare(workspace_id)
        else:
            await self._write(
                workspace_id, partial(_count_failure, ids=batch.ids, attempts=attempts)
            )
        return True

    async def _compare(self, workspace_id: int) -> None:
        batch, attempts, facts, failures = self._extracted[workspace_id]
        if lesson := await self._read(lambda db: lessons.prepare(db, self._index, batch, facts)):
            question = lesson.question
            comparison = await self._ask(workspace_id, question) if question else None
            if question and comparison is None and failures + 1 < _COMPARISONS:
                self._extracted[workspace_id] = _Extracted(batch, attempts, facts, failures + 1)
                return
            await self._write(
                workspace_id, partial(lessons.commit, lesson=lesson, comparison=comparison)
            )
        del self._extracted[workspace_id]

    async def _ask(self, workspace_id: int, question: Question[T]) -> T | None:
        """None if this prompt failed. Raises Unanswered if it is the LLM that does."""
        try:
            return await self._judge.ask(
                workspace_id, question, self._judge.settings.timeout_seconds
            )
        except Failed:
            if await self._recovers_at_once():
                return None
            raise

    def _next(self, db: Connection, workspace_id: int) -> _Next | None:
        due = now() - timedelta(seconds=self._judge.settings.learn_after_seconds)
        waiting = learning_queue.next_waiting(db, workspace_id, due, MOST_MESSAGES)
        if not (waiting and settings_of(db, workspace_id).learns):
            return None
        ids = waiting.ids[: _SIZES[min(waiting.attempts, len(_SIZES) - 1)]]
        batch = batch_of(db, workspace_id, ids)
        allowed = set(learning_queue.learnable(db, workspace_id, ids))
        passed = {id_ for id_ in allowed if not batch.ids or id_ < batch.ids[-1]}
        return _Next(batch, waiting.attempts, set(ids) - allowed, passed - set(batch.ids))


def _count_failure(db: Connection, ids: list[int], attempts: int) -> None:
    if attempts + 1 < len(_SIZES):
        learning_queue.count_failure(db, ids)
    else:
        learning_queue.finish(db, ids, Stage.FAILED)


def _pass_over(db: Connection, excluded: set[int], empty: set[int]) -> None:
    learning_queue.remove(db, excluded)
    learning_queue.finish(db, empty)
