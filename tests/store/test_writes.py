import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from sqlalchemy import insert, select

from sinan.errors import Invalid, Unavailable
from sinan.store import fulltext
from sinan.store.columns import now
from sinan.store.tables import outbox, records, workspaces
from tests.support.process import serve
from tests.support.stores import database_in, sqlite_only
from tests.support.team import ADMIN_KEY, Client, Team, ok, serving


def adding(name, error=None):
    def job(db):
        db.execute(insert(workspaces).values(name=name, created_at=now()))
        if error:
            raise error
        return name

    return job


def names(database):
    with database.read() as db:
        return sorted(db.scalars(select(workspaces.c.name)))


def test_a_job_that_fails_leaves_nothing_and_spares_the_rest_of_its_commit(tmp_path):
    with closing(database_in(tmp_path)) as database:
        queued = threading.Event()
        database.submit(lambda db: queued.wait())
        first, bad, last = (
            database.submit(job) for job in (adding("a"), adding("b", Invalid("no")), adding("c"))
        )
        queued.set()

        assert (first.result(), last.result()) == ("a", "c")
        with pytest.raises(Invalid):
            bad.result()
        assert names(database) == ["a", "c"]


def test_closing_finishes_what_was_submitted_and_refuses_more(tmp_path):
    database = database_in(tmp_path)
    pending = [database.submit(adding(f"w{number}")) for number in range(50)]
    database.close()

    assert all(future.result(timeout=0) for future in pending)
    with pytest.raises(Unavailable):
        database.submit(adding("late"))


@sqlite_only
def test_a_full_disk_is_a_503_that_stores_nothing_and_passes(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        batch = {"messages": [{"peer_id": "alice", "content": "word " * 4000}] * 20}
        limit = "PRAGMA max_page_count=1"  # which SQLite raises to the present size

        def post_under(pragma):
            # The pool hands the writer the connection that was used last.
            server.database.write(lambda db: db.exec_driver_sql(pragma).scalar())
            return team.app.v3("POST", "/sessions/s/messages", batch)

        team.session("s", "alice")
        refused = post_under(limit)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert "disk is full" in refused.json()["detail"]
        ok(post_under("PRAGMA max_page_count=1000000"))
        assert ok(team.app.v3("POST", "/sessions/s/messages/list"))["total"] == 20


def test_another_process_can_write_while_the_server_is_busy(tmp_path):
    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server, ThreadPoolExecutor(4) as threads:
        team = Team(server.http)
        posts = [threads.submit(team.app.say, "s", f"note {n}", by="alice") for n in range(100)]
        with closing(database_in(tmp_path)) as command:
            for number in range(20):
                command.write(adding(f"w{number}"))
            assert len(names(command)) == 21

        assert len({post.result() for post in posts}) == 100


def test_an_acknowledged_batch_survives_kill_9_and_none_is_half_stored(tmp_path):
    acknowledged, numbers = [], itertools.count()

    def post_until_cut_off(client, enough):
        while True:
            number = next(numbers)
            batch = [{"peer_id": "alice", "content": f"batch{number}"}] * 10
            try:
                ok(client.v3("POST", "/sessions/s/messages", {"messages": batch}))
            except httpx.TransportError:
                return
            acknowledged.append(f"batch{number}")
            enough.release()

    for _ in range(2):
        with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server, ThreadPoolExecutor(4) as threads:
            client, enough = Client(server.http, "w", ADMIN_KEY), threading.Semaphore(0)
            writers = [threads.submit(post_until_cut_off, client, enough) for _ in range(4)]
            reached = all(enough.acquire(timeout=60) for _ in range(25))
            server.kill()
            assert [writer.result() for writer in writers] == [None] * 4
            assert reached

    with closing(database_in(tmp_path)) as database, database.read() as db:
        stored = Counter(db.scalars(select(records.c.text)))
        queued = len(db.execute(select(outbox)).all())
        workspace = db.scalar(select(workspaces.c.id))
        indexed = sum(len(fulltext.occurrences(db, workspace, text)) for text in stored)
    assert set(acknowledged) <= stored.keys()
    assert set(stored.values()) == {10}
    assert queued == indexed == 10 * len(stored)
