"""Which write goes next, and on PostgreSQL which writes run at once."""

import threading
import time
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import delete, insert, select, text

from sinan.store.columns import now
from sinan.store.fair_queue import LONG_SECONDS, Account
from sinan.store.postgres.connecting import Address
from sinan.store.tables import workspaces
from tests.support.honcho_view import eventually
from tests.support.stores import database_in, postgres_only, sqlite_only, store_settings

FLOOD, QUIET = Account("flood", "key"), Account("quiet", "key")


def create(db, name):
    new = insert(workspaces).values(name=name, created_at=now())
    return db.scalar(new.returning(workspaces.c.id))


@pytest.fixture
def database(tmp_path):
    with closing(database_in(tmp_path)) as opened:
        opened.ids = {name: opened.write(lambda db, n=name: create(db, n)) for name in "ab"}
        yield opened


@pytest.fixture
def replica(tmp_path, database):
    with closing(database_in(tmp_path)) as opened:
        yield opened


@contextmanager
def holding(database, first=lambda db: None, **options):
    """A write that has begun, and goes on until the block ends."""
    begun, ending = threading.Event(), threading.Event()
    write = database.submit(lambda db: (first(db), begun.set(), ending.wait(60)), **options)
    try:
        assert begun.wait(60)
        yield
    finally:
        ending.set()
        write.result()


def test_a_write_does_not_wait_for_another_account_s_queue(database):
    ran = []
    with holding(database, account=FLOOD):
        writes = [database.submit(lambda db, n=n: ran.append(n), account=FLOOD) for n in range(30)]
        writes.append(database.submit(lambda db: ran.append("quiet"), account=QUIET))
    for write in writes:
        write.result()

    assert ran == ["quiet", *range(30)]


def test_a_short_write_is_acknowledged_before_a_long_one_that_follows_it(database, monkeypatch):
    def long(db):
        until = time.thread_time() + 1.5 * LONG_SECONDS
        while time.thread_time() < until:
            pass

    monkeypatch.setattr("sinan.store.writer._GROUP_SECONDS", 3600)
    database.submit(long, account=FLOOD).result()
    with holding(database, account=QUIET):
        short = database.submit(lambda db: None, account=QUIET)
        after = database.submit(lambda db: short.done(), account=FLOOD)

    assert after.result()


@sqlite_only
def test_short_writes_of_different_workspaces_share_a_commit(database, monkeypatch):
    monkeypatch.setattr("sinan.store.writer._GROUP_SECONDS", 3600)
    commits = []
    database.write(lambda db: None)
    with holding(database, workspace="a", account=FLOOD):
        database.writer.listeners.append(lambda: commits.append(None))
        database.submit(lambda db: None, workspace="b", account=QUIET)
    database.close()

    assert len(commits) == 1


def test_a_write_that_fails_alone_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError):
        database.write(lambda db: create(db, "c") / 0, workspace="c")

    assert database.write(lambda db: sorted(db.scalars(select(workspaces.c.name)))) == ["a", "b"]


def wait_until_blocked(database, write):
    blocked = text(
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE wait_event = 'advisory' AND application_name = current_setting('application_name')"
    )

    def is_blocked():
        assert not write.done()
        with database.read() as db:
            return db.scalar(blocked)

    eventually(is_blocked)


@postgres_only
def test_writes_to_different_workspaces_run_at_once(database, replica):
    with holding(database, workspace="a"):
        for server in (database, replica):
            for workspace in ("b", database.ids["b"]):
                assert server.submit(lambda db: "done", workspace=workspace).result(60) == "done"


@postgres_only
@pytest.mark.parametrize(
    ("held", "asked"),
    [("a", "a"), ("a", "id"), ("id", "a"), ("a", None), (None, "id"), ("new", "b"), ("a", "new")],
)
def test_writes_that_could_meet_take_turns(database, replica, held, asked):
    held, asked = (database.ids["a"] if each == "id" else each for each in (held, asked))
    with holding(database, workspace=held):
        wait_until_blocked(replica, write := replica.submit(lambda db: 1, workspace=asked))

    assert write.result() == 1


@postgres_only
def test_a_write_that_waited_for_a_name_locks_the_workspace_that_has_it_now(database, replica):
    made = []

    def make_again(db):
        db.execute(delete(workspaces).filter_by(name="a"))
        made.append(create(db, "a"))

    begun, ending = threading.Event(), threading.Event()
    with holding(database, make_again, workspace="a"):
        waiting = replica.submit(lambda db: (begun.set(), ending.wait(60)), workspace="a")
        wait_until_blocked(replica, waiting)
    try:
        assert begun.wait(60)
        wait_until_blocked(database, database.submit(lambda db: None, workspace=made[0]))
    finally:
        ending.set()


@postgres_only
def test_the_lock_that_release_0_1_0_takes_keeps_every_workspace_s_writer_out(tmp_path, database):
    address = Address(*store_settings(tmp_path).values())
    with address.connect() as old, old.transaction():
        old.execute("SELECT pg_advisory_xact_lock(%s)", [address.lock("writing")])
        write = database.submit(lambda db: 1, workspace=database.ids["a"])
        wait_until_blocked(database, write)

    assert write.result() == 1
