import asyncio
import threading

import pytest

from sinan.api.read_executor import ReadExecutor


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


def test_a_job_that_fails_or_is_given_up_frees_its_slot(monkeypatch):
    monkeypatch.setattr("sinan.api.read_executor._SLOT_SECONDS", 3600)
    executor, released = ReadExecutor(1), threading.Event()

    async def run():
        with pytest.raises(ZeroDivisionError):
            await executor.run(lambda: 1 / 0)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await executor.run(lambda: released.wait(10))
        async with asyncio.timeout(10):
            await executor.run(released.set)

    asyncio.run(run())
    assert released.is_set()
