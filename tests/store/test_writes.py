import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import insert, select

from sinan.errors import Invalid, Unavailable
from sinan.repository.tables import records
from sinan.store.columns import now
from sinan.store.tables import workspaces
from tests.support.process import serve
from tests.support.stores import database_in, sqlite_only
from tests.support.team import ADMIN_KEY, Team, ok, serving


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


@sqlite_only
@pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit.")
@pytest.mark.slow
def test_a_server_whose_files_cannot_grow_refuses_writes_serves_reads_and_recovers(tmp_path):
    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server:
        team = Team(server.http)
        team.session("s", "alice")
        alice, kept = team["alice"], []

        def post(number):
            texts = [f"batch{number} part{part} " + "word " * 1000 for part in range(5)]
            batch = [{"peer_id": "alice", "content": text} for text in texts]
            answer = alice.v3("POST", "/sessions/s/messages", {"messages": batch})
            kept.extend(texts if answer.is_success else [])
            return answer

        ok(post("first"))
        usual = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        # Room for a little more, so that the disk fills in the middle of a commit.
        room = max(file.stat().st_size for file in tmp_path.iterdir()) + 300_000
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (room, usual[1]))
        with ThreadPoolExecutor(4) as threads:
            refused = [answer for answer in threads.map(post, range(16)) if answer.is_error]

        assert {(each.status_code, each.headers["Retry-After"]) for each in refused} == {(503, "5")}
        assert all("disk" in each.json()["detail"] for each in refused)
        assert sorted(alice.search("word", limit=100)) == sorted(kept)

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, usual)
        ok(post("last"))
        assert sorted(alice.search("word", limit=100)) == sorted(kept)

    with closing(database_in(tmp_path)) as database, database.read() as db:
        assert db.exec_driver_sql("PRAGMA integrity_check").all() == [("ok",)]
        assert sorted(db.scalars(select(records.c.text))) == sorted(kept)


@pytest.mark.slow
def test_another_process_can_write_while_the_server_is_busy(tmp_path):
    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server, ThreadPoolExecutor(4) as threads:
        team = Team(server.http)
        posts = [threads.submit(team.app.say, "s", f"note {n}", by="alice") for n in range(100)]
        with closing(database_in(tmp_path)) as command:
            for number in range(20):
                command.write(adding(f"w{number}"))
            assert len(names(command)) == 21

        assert len({post.result() for post in posts}) == 100


def test_the_longest_message_is_stored_found_and_erased_in_a_script_with_most_terms(team):
    text = "".join(chr(0x4E00 + place * place % 9973) for place in range(25_000))

    id_ = team.app.say("room", text, by="alice")

    assert team.app.search(text[-2:]) == [text]
    ok(team.app.v1("DELETE", f"/records/{id_}"))
    assert team.app.search(text[-2:]) == []
