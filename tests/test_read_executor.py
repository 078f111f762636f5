import asyncio
import threading
import time

import pytest

from sinan.api.admission import Capacity, OpenRequest
from sinan.api.read_executor import THREADS, ReadExecutor
from sinan.config import LimitSettings
from sinan.errors import Abandoned
from sinan.store.fair_queue import LONG_SECONDS, Account


def test_only_so_many_jobs_run_at_once(monkeypatch):
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 3600)
    executor = ReadExecutor(2)

    async def run():
        held, begun, started = threading.Event(), threading.Semaphore(0), []
        jobs = [
            executor.run(lambda n=n: (started.append(n), begun.release(), held.wait(30)))
            for n in range(5)
        ]
        running = asyncio.gather(*jobs)
        await asyncio.to_thread(lambda: [begun.acquire(timeout=10) for _ in range(2)])
        await asyncio.sleep(0.05)  # time for a third job to start, wrongly
        early = set(started)
        held.set()
        await running
        return early, set(started)

    early, all_of_them = asyncio.run(run())
    assert early == {0, 1}
    assert all_of_them == set(range(5))


def test_long_jobs_do_not_hold_up_the_next(monkeypatch):
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 0.01)
    executor, released = ReadExecutor(2), threading.Event()

    async def run():
        long = [executor.run(lambda: released.wait(10)) for _ in range(4)]
        return await asyncio.gather(*long, executor.run(released.set))

    assert asyncio.run(run()) == [True] * 4 + [None]


def test_a_job_that_fails_or_is_given_up_frees_its_slot_when_it_ends(monkeypatch):
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 3600)
    executor, released = ReadExecutor(1), threading.Event()

    async def run():
        with pytest.raises(ZeroDivisionError):
            await executor.run(lambda: 1 / 0)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await executor.run(lambda: released.wait(10))
        released.set()
        async with asyncio.timeout(10):
            return await executor.run(lambda: "next")

    assert asyncio.run(run()) == "next"


def request_of(workspace, key="key"):
    return OpenRequest(Capacity(LimitSettings()), Account(workspace, key), None)


async def run_for(executor, job, *account):
    with request_of(*account):
        return await executor.run(job)


def test_long_jobs_leave_threads_for_other_keys_and_other_workspaces(monkeypatch):
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 0)
    executor, released = ReadExecutor(2), threading.Event()

    async def run():
        def flood(key):
            jobs = (run_for(executor, lambda: released.wait(30), "a", key) for _ in range(THREADS))
            return asyncio.gather(*jobs)

        first = flood("first")
        await asyncio.sleep(0)
        assert not await run_for(executor, released.is_set, "a", "quiet")
        more = asyncio.gather(*map(flood, "xyz"))
        await asyncio.sleep(0)
        await run_for(executor, released.set, "b")
        return [*await first, *(each for some in await more for each in some)]

    assert all(asyncio.run(run()))


def test_a_heavy_workspace_runs_one_job_at_a_time_while_another_is_in_use(monkeypatch):
    monkeypatch.setattr("sinan.store.fair_queue._WEARING_OFF", 1e6)
    monkeypatch.setattr("sinan.store.fair_queue._HEAVIEST_SECONDS", 3600)
    executor, released = ReadExecutor(2), threading.Event()

    def long():
        until = time.thread_time() + 1.5 * LONG_SECONDS
        while time.thread_time() < until:
            pass

    async def left_waiting():
        released.clear()
        jobs = asyncio.gather(*(run_for(executor, lambda: released.wait(30), "a") for _ in "123"))
        await asyncio.sleep(0)
        waiting = executor.queued
        released.set()
        await jobs
        return waiting

    async def run():
        await run_for(executor, long, "a")
        alone = await left_waiting()
        await run_for(executor, lambda: None, "b")
        return alone, await left_waiting()

    assert asyncio.run(run()) == (1, 2)


@pytest.mark.parametrize("has_written", [False, True])
def test_a_client_s_leaving_drops_its_read_unless_the_request_has_written(monkeypatch, has_written):
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 3600)
    executor, released = ReadExecutor(1), threading.Event()

    async def leave():
        released.set()
        return {"type": "http.disconnect"}

    async def read():
        with request_of("a") as request:
            request.has_written = has_written
            request.body_has_arrived(leave)
            return await executor.run(lambda: "ran")

    async def run():
        ahead = run_for(executor, lambda: released.wait(30), "a")
        return await asyncio.gather(ahead, read(), return_exceptions=True)

    _, outcome = asyncio.run(run())
    assert outcome == "ran" if has_written else isinstance(outcome, Abandoned)
