import random
import re
import subprocess
import time
from contextlib import closing

import pytest

from sinan.store import scrub
from sinan.store.sqlite import SqliteDatabase
from tests.support.process import serve
from tests.support.stores import sqlite_only
from tests.support.team import ADMIN_KEY, Team, ok, serving

pytestmark = sqlite_only


def markers_on_disk(folder):
    # Read by another process: closing the file in this one would drop SQLite's locks on it.
    content = subprocess.run(["cat", *folder.iterdir()], capture_output=True).stdout
    return {found.decode() for found in re.findall(rb"zq[a-m]{10}qz", content)}


def wait_for_scrub(team):
    for _ in range(600):
        if ok(team.app.v1("GET", "/status"))["pending"]["erasures"] == 0:
            return
        time.sleep(0.1)
    raise AssertionError("the scrub did not finish")


def write_marked(team, count):
    """Messages spread over two sessions, each with a word found nowhere else."""
    chance = random.Random(7)
    marked = {"kept": set(), "doomed": set()}
    for number in range(count // 10):
        session = "kept" if number % 2 else "doomed"
        words = ["zq" + "".join(chance.choices("abcdefghijklm", k=10)) + "qz" for _ in range(10)]
        batch = [
            {
                "peer_id": "alice",
                "content": f"{word} {'filler ' * chance.randrange(60)}",
                "metadata": {"entities": [word], "note": word},
            }
            for word in words
        ]
        ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": batch}))
        marked[session].update(words)
    return marked


def test_deleted_text_leaves_every_file_of_the_store(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        marked = write_marked(team, 1500)
        assert markers_on_disk(tmp_path) >= marked["doomed"]

        ok(team.app.v3("DELETE", "/sessions/doomed"))
        wait_for_scrub(team)

        assert markers_on_disk(tmp_path) == marked["kept"]
        with server.database.read() as db:  # the index stores words with shared prefixes cut off
            tails = [word[4:].encode() for word in marked["doomed"]]
            index = b"".join(db.exec_driver_sql("SELECT block FROM postings_data").scalars())
        assert [tail for tail in tails if tail in index] == []
        kept = min(marked["kept"])
        assert team.app.search(kept, limit=1)[0].startswith(kept)


def test_the_only_record_of_a_store_is_scrubbed_from_the_index(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        for word in ("zqaaaaabbbbbqz", "zqcccccdddddqz"):
            record = team.app.say("s", word, by="alice")
            ok(team.app.v1("DELETE", f"/records/{record}"))
            wait_for_scrub(team)

            assert markers_on_disk(tmp_path) == set()


@pytest.mark.slow
def test_a_scrub_resumes_after_kill_9_and_a_large_store_waits_for_a_pause(tmp_path, monkeypatch):
    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server:
        team = Team(server.http)
        marked = write_marked(team, 40)
        ok(team.app.v3("DELETE", "/sessions/doomed"))
        server.kill()

    monkeypatch.setattr(scrub, "SMALL_STORE_BYTES", 0)
    with closing(SqliteDatabase(tmp_path)) as database:
        database.write(lambda db: scrub.request(db, 1, 1))  # in case the server got there first
        scrubber = scrub.Scrubber(database)

        scrubber.scrub()
        with database.read() as db:
            assert scrub.pending(db, 1) > 0

        database.writer.last_asked -= 60
        scrubber.scrub()
        with database.read() as db:
            assert scrub.pending(db, 1) == 0
        assert markers_on_disk(tmp_path) == marked["kept"]


@pytest.mark.slow
def test_a_replaced_text_and_a_deleted_name_leave_the_files(tmp_path):
    old, new, name = (f"zq{letter * 10}qz" for letter in "abc")
    with serving(tmp_path) as server:
        team = Team(server.http)
        for path, word in (("kept", old), ("kept", new), (name, "tea")):
            ok(team["alice"].v1("PUT", f"/documents/{path}", {"text": f"# {word}\n\n{word}"}))
        ok(team["alice"].v1("DELETE", f"/documents/{name}"))
        wait_for_scrub(team)

        assert markers_on_disk(tmp_path) == {new}
