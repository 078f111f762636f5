"""Several openings of one SQLite store. They share nothing but its folder, as processes do."""

import os
import queue
import threading
from contextlib import closing

import pytest
from sqlalchemy.exc import OperationalError

from sinan.store import signals, write_turns
from sinan.store.sqlite import SqliteDatabase
from tests.support.honcho_view import eventually
from tests.support.stores import sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def two(tmp_path):
    with closing(SqliteDatabase(tmp_path)) as one, closing(SqliteDatabase(tmp_path)) as other:
        one.write(lambda _: None)
        yield one, other


def heard_by(database):
    heard = queue.SimpleQueue()
    database.writer.receivers.append(heard.put)
    return heard


def test_a_writer_with_a_long_queue_lets_a_waiting_one_go_next(two):
    (busy, other), order = two, []
    began, other_waits = threading.Event(), threading.Event()

    def long_job(_):
        began.set()
        assert other_waits.wait(30)

    first = busy.submit(long_job)
    assert began.wait(30)  # so the listeners have heard of every earlier commit
    busy.writer.listeners.append(other_waits.set)  # it says so while it waits
    queued = [busy.submit(lambda _: order.append("busy")) for _ in range(5)]
    other.write(lambda _: order.append("other"))
    for job in (first, *queued):
        job.result()
    assert order == ["other", *["busy"] * 5]


def test_a_turn_that_never_comes_fails_the_write_and_is_not_kept(two, monkeypatch):
    one, other = two
    with monkeypatch.context() as patched, one.turn():
        patched.setattr(write_turns, "LOCK_WAIT_SECONDS", 0.1)
        with pytest.raises(OperationalError, match="locked"):
            other.write(lambda _: None)
    assert [each.write(lambda _: 1) for each in two] == [1, 1]


def test_work_that_gives_way_to_writes_sees_those_of_others_but_not_their_chores(two):
    one, other = two
    heard = heard_by(one)
    other.write(lambda db: signals.send(db, ["settled"]))
    assert heard.get(timeout=30) == {"settled"}
    before = one.writer.last_asked

    other.submit(lambda db: signals.send(db, ["chore"]), chore=True)
    assert (heard.get(timeout=30), one.writer.last_asked) == ({"chore"}, before)
    with one.turn():  # as VACUUM holds it
        waiting = other.submit(lambda _: None)
        eventually(lambda: one.writer.last_asked > before)
    waiting.result()


def test_signals_that_did_not_fit_in_the_pipe_wake_everyone(two):
    one, other = two
    blocked, go_on = threading.Event(), threading.Event()
    one.writer.listeners.append(lambda: blocked.set() or go_on.wait(30))
    heard = heard_by(one)
    other.write(lambda _: None)
    assert blocked.wait(30)

    other.write(lambda db: signals.send(db, map(signals.peer, range(30_000))))
    other.write(lambda _: None)
    go_on.set()
    assert signals.ANYTHING in heard.get(timeout=30)


def test_everyone_is_woken_once_a_process_is_found_dead(two, tmp_path):
    heard = [heard_by(each) for each in two]
    os.mkfifo(left := tmp_path / "processes" / "1-dead.pipe")

    two[0].write(lambda _: None)
    assert [each.get(timeout=30) for each in heard] == [{signals.ANYTHING}] * 2
    assert not left.exists()
