"""Puts questions to the LLM, within a workspace's budget, and keeps track of whether it works."""

import asyncio
import logging
import time
from functools import partial
from typing import TypeVar

from sinan.config import LlmSettings
from sinan.inference.failures import ModelError, RateLimited
from sinan.inference.llm import Llm
from sinan.judging.examples import EXAMPLES
from sinan.judging.questions import Question
from sinan.repository import llm_queue
from sinan.search.embedder import State
from sinan.store.database import Database

log = logging.getLogger(__name__)

T = TypeVar("T")

_MALFORMED = "its answer was not the JSON that was asked for"
_AT_ONCE = 8
# Between tests: after a failure, twice as long each time; after wrong answers, an hour.
_FIRST_RETEST_SECONDS, _LAST_RETEST_SECONDS, _RETEST_IF_WRONG = 1.0, 300.0, 3600.0


class Incapable(ModelError):
    """It answered an example wrongly."""


class Unanswered(Exception):
    """The question may be asked again later."""


class Failed(Unanswered):
    """It was sent, and may itself be the cause."""


async def examine(llm: Llm, seconds: float) -> None:
    """Raises ModelError unless it gets every example right."""
    asked = (llm.complete(example.question.prompt, seconds) for example in EXAMPLES)
    wrong, failure = 0, None
    replies = await asyncio.gather(*asked, return_exceptions=True)
    for example, reply in zip(EXAMPLES, replies, strict=True):
        try:
            if isinstance(reply, BaseException):
                raise reply
            wrong += not example.is_right(example.question.read(reply.text))
        except (ModelError, ValueError) as error:
            failure = error if isinstance(error, ModelError) else ModelError(_MALFORMED)
    if wrong:
        raise Incapable(f"it got {wrong} of {len(EXAMPLES)} test questions wrong")
    if failure:
        raise failure


class Judge:
    def __init__(self, database: Database, settings: LlmSettings) -> None:
        self.settings, self._database, self._llm = settings, database, Llm(settings)
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._passed, self._testing = False, asyncio.Lock()
        self._test_at, self._retest = 0.0, _FIRST_RETEST_SECONDS
        #: What went wrong with the last test or question, or None.
        self._failure: str | None = None

    @property
    def state(self) -> State:
        """Of its test. Once that is passed, `problem` tells of any trouble."""
        return State.READY if self._passed else State.FAILED if self._failure else State.LOADING

    @property
    def problem(self) -> str | None:
        model, reason = self.settings.model, self._failure
        return reason and f"The LLM {model} failed: {reason}. Sinan goes on without it."

    @property
    def is_available(self) -> bool:
        """No memory is sent to an LLM that has not passed the test."""
        return self._passed and not self._llm.paused_for

    async def test_if_due(self) -> None:
        async with self._testing:
            await self._test_if_due()

    async def _test_if_due(self) -> None:
        if self._passed or self._llm.paused_for or time.monotonic() < self._test_at:
            return
        try:
            await examine(self._llm, self.settings.timeout_seconds)
        except ModelError as error:
            wait = _RETEST_IF_WRONG if isinstance(error, Incapable) else self._retest
            self._test_at = time.monotonic() + wait
            self._retest = min(2 * self._retest, _LAST_RETEST_SECONDS)
            self._fail(str(error))
        else:
            self._passed, self._failure = True, None
            log.info("The LLM %s is ready.", self.settings.model)

    async def answers_at_all(self) -> bool:
        """Tells a prompt that fails from an LLM that does."""
        await asyncio.sleep(self._llm.paused_for)
        try:
            await self._llm.complete(EXAMPLES[0].question.prompt, self.settings.timeout_seconds)
        except ModelError:
            return False
        return True

    async def has_budget(self, workspace_id: int) -> bool:
        def spent() -> int:
            with self._database.read() as db:
                return llm_queue.spent_today(db, workspace_id)

        return await asyncio.to_thread(spent) < self.settings.daily_tokens

    async def ask(self, workspace_id: int, question: Question[T], seconds: float) -> T | None:
        """None if its reply decides nothing. Raises Unanswered, after `seconds` at the latest."""
        deadline = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                await self._slots.acquire()
        except TimeoutError:
            raise Unanswered from None
        try:
            reply = await self._reply(workspace_id, question, deadline)
        finally:
            self._slots.release()
        try:
            answer = await asyncio.to_thread(question.read, reply)
        except ValueError:
            self._fail(_MALFORMED)
            return None
        self._failure = None
        return answer

    async def close(self) -> None:
        await self._llm.close()

    async def _reply(self, workspace_id: int, question: Question[T], deadline: float) -> str:
        if not (await self.has_budget(workspace_id) and self.is_available):
            raise Unanswered
        prompt = question.prompt
        try:
            completion = await self._llm.complete(prompt, deadline - time.monotonic())
        except ModelError as error:
            self._fail(str(error))
            if time.monotonic() >= deadline:  # an answer that came too late is paid for too
                self._spend(workspace_id, prompt.tokens)
            raise (Unanswered if isinstance(error, RateLimited) else Failed) from None
        self._spend(workspace_id, completion.tokens)
        return completion.text

    def _spend(self, workspace_id: int, tokens: int) -> None:
        spend = partial(llm_queue.spend, workspace_id=workspace_id, tokens=tokens)
        self._database.submit(spend, workspace=workspace_id, chore=True)

    def _fail(self, reason: str) -> None:
        known, self._failure = self._failure, reason
        if reason != known:
            log.warning("%s", self.problem)
