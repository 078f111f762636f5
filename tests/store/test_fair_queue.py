"""The order in which waiting jobs are taken. Costs and the clock are given, not measured."""

from collections import Counter

import pytest

from sinan.store.fair_queue import Account, Cost, FairQueue, background

FLOOD, QUIET = Account("flood", "key"), Account("quiet", "key")


class Queue(FairQueue):
    """Its jobs are an account and a number."""

    def __init__(self):
        self.time = 1000.0
        super().__init__(lambda: self.time)

    def add(self, account, count=1):
        for _ in range(count):
            self.put(account, (account, object()))

    def run(self, seconds, processor_seconds=0.0):
        """Runs the next job, and returns its account."""
        if (job := self.take()) is None:
            return None
        took = seconds[job[0]] if isinstance(seconds, dict) else seconds
        self.time += took
        self.finish(job[0], Cost(took, processor_seconds))
        return job[0]


def test_workspaces_get_equal_time_and_not_an_equal_number_of_jobs():
    queue = Queue()
    queue.add(FLOOD, 100)
    queue.add(QUIET, 100)

    assert Counter(queue.run({FLOOD: 8, QUIET: 1}) for _ in range(90)) == {FLOOD: 10, QUIET: 80}


def test_more_keys_divide_a_workspace_s_share_and_do_not_add_to_it():
    queue, keys = Queue(), [Account("flood", f"key{n}") for n in range(10)]
    for account in (*keys, QUIET, background()):
        queue.add(account, 50)

    ran = Counter(queue.run(1) for _ in range(60))

    assert ran == dict.fromkeys(keys, 2) | {QUIET: 20, background(): 20}


def test_a_newcomer_goes_next_but_has_saved_nothing_up():
    queue = Queue()
    queue.add(FLOOD, 100)
    for _ in range(50):
        queue.run(1)

    queue.add(QUIET, 50)
    ran = [queue.run(1) for _ in range(20)]

    assert ran[0] == QUIET
    assert ran.count(FLOOD) in (9, 10)


def test_a_client_that_waits_for_each_answer_is_still_charged_for_the_last():
    queue = Queue()
    queue.add(FLOOD)
    queue.add(QUIET, 20)
    assert queue.run(10) == FLOOD

    queue.add(FLOOD)

    assert [queue.run(1) for _ in range(10)] == [QUIET] * 10


def test_a_key_s_jobs_keep_their_order_even_when_the_first_may_not_start():
    queue = FairQueue()
    for account, job in [(FLOOD, "a"), (FLOOD, "b"), (FLOOD, "c"), (QUIET, "q")]:
        queue.put(account, job)
    queue.remove(FLOOD, "b")

    assert [queue.take(lambda job: job != "a") for _ in range(2)] == ["q", None]
    assert [queue.take() for _ in range(3)] == ["a", "c", None]


def test_a_key_s_own_delay_leaves_out_what_others_made_it_wait():
    queue = Queue()
    queue.add(FLOOD, 3)
    queue.add(QUIET, 10)
    for _ in range(6):
        queue.run({FLOOD: 7, QUIET: 1})

    assert (queue.own_delay(FLOOD), queue.own_delay(QUIET)) == (7, 5)
    while queue.run(1):
        pass
    assert queue.own_delay(FLOOD) == 0


def test_a_heavy_workspace_rests_between_long_jobs_while_another_is_in_use():
    queue = Queue()
    queue.add(QUIET)
    queue.run(0.001)
    queue.add(FLOOD, 10)
    assert [queue.run(0.52, 0.52) for _ in range(3)] == [FLOOD, FLOOD, None]
    assert queue.rest_left() == pytest.approx(0.5)

    queue.add(QUIET)
    assert queue.run(0.001) == QUIET
    queue.time += 0.5
    assert queue.run(0.52, 0.52) == FLOOD


@pytest.mark.parametrize(
    ("other", "seconds_ago", "processor_seconds"),
    [
        (Account("flood", "another key"), 0, 0.5),
        (background(), 0, 0.5),
        (QUIET, 11, 0.5),
        (QUIET, 0, 0.001),
    ],
)
def test_nobody_rests_when_it_would_help_nobody(other, seconds_ago, processor_seconds):
    queue = Queue()
    queue.add(other)
    queue.run(0.001)
    queue.time += seconds_ago
    queue.add(FLOOD, 10)

    assert [queue.run(0.5, processor_seconds) for _ in range(10)] == [FLOOD] * 10
