"""Reads answer without the writer, and what follows from them is not lost."""

import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import func, select

from sinan.events import backlog, reads, reliance
from sinan.store import journal, tables
from tests.memory.agents import SHARED, fetch, maintain, recall, remember, settle
from tests.support.events import heard, inbox
from tests.support.gate import writer_blocked
from tests.support.honcho_view import eventually
from tests.support.process import serve
from tests.support.stores import database_in, sqlite_only
from tests.support.team import ADMIN_KEY, Team, ok, serving

OLD, NEW = "Heron deadline -> 3 March", "Heron deadline -> 10 March"


@pytest.fixture
def unapplied(monkeypatch):
    """Nothing applies the journal in the background."""
    monkeypatch.setattr(backlog._Chore, "start", lambda *_: None)


def waiting(database):
    with database.read() as db:
        return journal.workspaces_waiting(db)


def apply(database):
    for id_ in waiting(database):
        database.write(lambda db, id_=id_: reads.apply_all(db, id_))


def verify(client):
    return ok(client.v1("POST", "/verify", {"claim": OLD}))


READS = {
    "recall": lambda client, _: recall(client, "Heron deadline"),
    "context": lambda client, _: client.context("Heron deadline"),
    "verify": lambda client, _: verify(client),
    "fetch": fetch,
}


@pytest.mark.parametrize("holder", ["this process", "another"])
def test_reads_answer_while_the_writer_is_blocked_and_are_corrected_later(server, team, holder):
    made = remember(team["alice"], OLD, **SHARED)
    readers = {name: team[name] for name in READS} | {"new": team.app.naming("newcomer")}
    with (
        closing(database_in(server.folder)) as other,
        writer_blocked(other if holder == "another" else server.database),
    ):
        for name, client in readers.items():
            for _ in range(2):
                assert OLD in str(READS.get(name, READS["recall"])(client, made))
            assert heard(client) == []

    remember(team["alice"], NEW, **SHARED)

    for client in readers.values():
        assert heard(client) == [("corrected", NEW)]


def test_a_correction_is_told_once_while_the_writer_is_blocked(server, team):
    bob = team["bob"]
    fetch(bob, remember(team["alice"], OLD, **SHARED))
    remember(team["alice"], NEW, **SHARED)

    def is_told(**options):
        return "[CORRECTED]" in bob.context("lunch", **options)["text"]

    with writer_blocked(server.database):
        assert [is_told(), is_told()] == [True, False]
        assert [is_told(conversation="a"), is_told(conversation="a")] == [True, False]
    apply(server.database)
    assert [is_told(), is_told(conversation="a"), is_told(conversation="b")] == [False, False, True]


def test_strength_shows_at_once_to_its_own_peer_and_counts_once(server, team):
    bob, carol, made = team["bob"], team["carol"], remember(team["alice"], OLD, **SHARED)
    with writer_blocked(server.database):
        scores = [recall(bob, "Heron deadline")["hits"][0]["score"] for _ in range(3)]
        assert (fetch(bob, made)["strength"], fetch(carol, made)["strength"]) == (0.015, 0)
    assert scores == sorted(set(scores))

    eventually(lambda: not waiting(server.database))

    assert fetch(bob, made)["strength"] == 0.015


def test_a_write_and_its_preview_build_on_the_recalls_before_them(team, unapplied):
    alice = team["alice"]
    made = remember(alice, "The Heron launch slipped", kind="episode")
    for _ in range(3):
        recall(alice, "Heron launch")
    assert len(maintain(alice, "consolidate", dry_run=True, min_uses=3)["items"]) == 1
    recall(alice, "Heron launch")
    remember(alice, "The Heron launch slipped", kind="episode")
    assert fetch(alice, made)["strength"] == 0.03


def test_recalls_stop_adding_to_a_journal_that_is_not_applied(team, unapplied, monkeypatch):
    monkeypatch.setattr(reads, "_MOST_WAITING", 2)
    made = remember(team["alice"], OLD, **SHARED)
    for _ in range(4):
        recall(team["bob"], "Heron deadline")
    assert fetch(team["bob"], made)["strength"] == 0.01


def test_an_export_has_what_is_still_in_the_journal(team, unapplied):
    remember(team["alice"], OLD, **SHARED)
    recall(team["bob"], "Heron deadline")
    exported = team.app.v1("GET", "/export").text
    assert '{"type":"reliance","peer":"bob"' in exported
    assert '{"type":"strength","peer":"bob"' in exported


def test_a_dispute_and_a_survivors_correction_reach_one_who_is_only_in_the_journal(team, unapplied):
    alice, carol = team["alice"], team["carol"]
    kept = remember(alice, OLD, **SHARED)
    duplicate = remember(alice, "Heron is due on 3 March", **SHARED)
    maintain(alice, "merge", ids=[kept["id"], duplicate["id"]], into=kept["id"], dry_run=False)
    fetch(carol, duplicate)
    remember(alice, NEW, **SHARED)
    assert heard(carol) == [("corrected", NEW)]

    fetch(team["dave"], remember(alice, "Tern port -> 80", **SHARED))
    remember(team["bob"], "Tern port -> 81", **SHARED)
    assert heard(team["dave"]) == [("disputed", "Tern port -> 81")]


def overtake(monkeypatch, write):
    """Makes the write between the next read's snapshot and its entry in the journal."""
    unnoted = reliance.unnoted

    def overtaken(*arguments):
        monkeypatch.setattr(reliance, "unnoted", unnoted)
        write()
        return unnoted(*arguments)

    monkeypatch.setattr(reliance, "unnoted", overtaken)


def test_a_reader_that_loses_its_group_during_the_read_is_told(team, unapplied, monkeypatch):
    bob = team["bob"]
    ok(team.app.v1("PUT", "/groups/leads", {"members": ["bob"]}))
    made = remember(team["alice"], OLD, allowed_groups=["leads"])
    overtake(monkeypatch, lambda: ok(team.app.v1("PUT", "/groups/leads", {"members": []})))

    assert fetch(bob, made)["text"] == OLD

    assert "[WITHDRAWN]" in bob.context("lunch")["text"]
    assert heard(bob) == [("withdrawn", None)]


def update(team, made):
    """By a teammate who may not correct it, so that it stays current."""
    settle(team["carol"], remember(team["carol"], "Heron has been put off", **SHARED), made)


def test_a_teammates_update_during_the_read_is_told(team, unapplied, monkeypatch):
    bob, made = team["bob"], remember(team["alice"], OLD, **SHARED)
    overtake(monkeypatch, lambda: update(team, made))

    fetch(bob, made)

    assert heard(bob) == [("corrected", "Heron has been put off")]
    remember(team["alice"], NEW, **SHARED)
    assert heard(bob)[1:] == [("corrected", NEW)]


@pytest.mark.parametrize("how", ["new version", "successor"])
def test_a_slow_read_is_corrected_though_its_peer_has_the_new_value(
    team, unapplied, monkeypatch, how
):
    alice, bob = team["alice"], team["bob"]
    made, later = remember(alice, OLD, **SHARED), {}

    def correct_and_read():
        text = NEW if how == "new version" else "Heron is cancelled"
        stated = {} if how == "new version" else {"supersedes": made["id"]}
        later.update(fetch(bob, remember(alice, text, **SHARED, **stated)))

    overtake(monkeypatch, correct_and_read)
    assert fetch(bob, made)["text"] == OLD

    assert heard(bob) == [("corrected", later["text"])]
    ok(alice.v1("DELETE", f"/records/{later['id']}"))
    assert {e["record_id"] for e in inbox(bob)["events"]} == {made["id"], later["id"]}


@pytest.mark.parametrize("change", [update, lambda t, _: remember(t["alice"], NEW, **SHARED)])
def test_a_change_between_two_reads_of_a_peer_is_told_once(team, unapplied, monkeypatch, change):
    bob, made = team["bob"], remember(team["alice"], OLD, **SHARED)
    append = journal.append

    def overtaken(*arguments, **options):
        monkeypatch.setattr(journal, "append", append)
        fetch(bob, made)
        change(team, made)
        append(*arguments, **options)

    monkeypatch.setattr(journal, "append", overtaken)
    fetch(bob, made)

    assert [type_ for type_, _ in heard(bob)] == ["corrected"]


def test_a_hidden_change_during_a_read_changes_nothing(server, team, unapplied, monkeypatch):
    alice, bob = team["alice"], team["bob"]
    update(team, made := remember(alice, OLD, **SHARED))
    remember(alice, "Tern port -> 80")
    overtake(monkeypatch, lambda: remember(alice, "Tern port -> 81"))
    fetch(bob, made)

    with writer_blocked(server.database):
        assert heard(bob) == []
    remember(alice, NEW, **SHARED)

    assert heard(bob) == [("corrected", NEW)]


@pytest.mark.parametrize("erased", ["memory", "peer", "workspace"])
def test_what_is_erased_during_a_read_is_passed_over(tmp_path, unapplied, monkeypatch, erased):
    monkeypatch.setattr(journal, "_KEPT_SECONDS", 0)
    with serving(tmp_path) as server:
        team = Team(server.http)
        bob, made = team["bob"], remember(team["alice"], OLD, **SHARED)
        erase = {
            "memory": lambda: team["alice"].v1("DELETE", f"/records/{made['id']}"),
            "peer": lambda: team.app.v1("POST", "/peers/bob/erase", {"dry_run": False}),
            "workspace": lambda: team.admin.v3("DELETE", ""),
        }[erased]
        overtake(monkeypatch, lambda: ok(erase()))
        assert recall(bob, "Heron deadline")["hits"]

        apply(server.database)
        for _ in range(2):
            with server.database.read() as db:
                journal.tidy(db)

        with server.database.read() as db:
            assert journal.oldest(db, 1, 10) == []
            for name in ("served", "uses"):
                assert (
                    db.scalar(select(func.count()).select_from(tables.metadata.tables[name])) == 0
                )
        if erased == "peer":
            assert heard(team.key(peer="bob")) == []


def test_two_servers_see_each_others_entries(server, team, unapplied):
    made = remember(team["alice"], OLD, **SHARED)
    recall(team["bob"], "Heron deadline")
    with serving(server.folder) as other:
        assert fetch(team["bob"].on(other), made)["strength"] == 0.005
        remember(team["alice"].on(other), NEW, **SHARED)
    assert heard(team["bob"]) == [("corrected", NEW)]
    assert fetch(team["bob"], made)["strength"] == 0.005


@sqlite_only
def test_a_store_that_is_restored_without_its_journal_goes_on(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        made = remember(team["alice"], OLD, **SHARED)
        bob, carol = team["bob"], team["carol"]
        for _ in range(3):
            recall(bob, "Heron deadline")
    (tmp_path / journal.FILE_NAME).unlink()

    with serving(tmp_path) as server:
        assert fetch(bob.on(server), made)["strength"] == 0.015
        fetch(carol.on(server), made)
        remember(team["alice"].on(server), NEW, **SHARED)
        assert heard(bob.on(server)) == heard(carol.on(server)) == [("corrected", NEW)]


@sqlite_only
@pytest.mark.slow
def test_a_journal_that_outlasts_a_restore_keeps_no_correction_from_a_digest(tmp_path):
    store, backup = tmp_path / "sinan.db", tmp_path / "backup"
    with serving(tmp_path) as server:
        team = Team(server.http)
        alice, bob = team["alice"], team["bob"]
        fetch(bob, remember(alice, OLD, **SHARED))
    shutil.copy(store, backup)

    for _ in range(2):
        with serving(tmp_path) as server:
            remember(alice.on(server), NEW, **SHARED)
            assert "[CORRECTED]" in bob.on(server).context("lunch")["text"]
        shutil.copy(backup, store)


def test_a_dry_run_that_waits_for_the_journal_counts_as_a_waiting_write(server, team, unapplied):
    """A large store's VACUUM gives way only to those."""
    remember(team["alice"], OLD, **SHARED)
    recall(team["alice"], "Heron deadline")
    before = server.database.writer.last_asked

    maintain(team["alice"], "consolidate", dry_run=True)

    assert server.database.writer.last_asked > before


@sqlite_only
def test_a_process_waits_for_another_that_is_making_the_journal(tmp_path):
    other = sqlite3.connect(tmp_path / journal.FILE_NAME, check_same_thread=False)
    with closing(database_in(tmp_path)) as database:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.2, other.close).start()
        assert waiting(database) == []


@sqlite_only
def test_a_journal_that_takes_no_more_refuses_only_a_memory_that_is_new_to_the_peer(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        made = remember(team["alice"], OLD, **SHARED)
        fetch(team["bob"], made)
        with closing(sqlite3.connect(tmp_path / journal.FILE_NAME)) as file:
            file.execute(
                "CREATE TRIGGER full BEFORE INSERT ON journal"
                " BEGIN SELECT raise(FAIL, 'disk is full'); END"
            )
            assert recall(team["bob"], "Heron deadline")["hits"]
            refused = team["carol"].v1("GET", f"/records/{made['id']}")
            assert refused.status_code == 503
            assert "disk is full" in refused.json()["detail"]
            file.execute("DROP TRIGGER full")
        assert fetch(team["carol"], made)["text"] == OLD


@pytest.mark.slow
def test_a_peer_that_was_served_before_kill_9_hears_of_the_correction(tmp_path):
    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server:
        team = Team(server.http)
        alice, bob = team["alice"], team["bob"]
        made = remember(alice, OLD, **SHARED)
        with closing(database_in(tmp_path)) as database:
            with writer_blocked(database):
                assert recall(bob, "Heron deadline")["hits"]
                server.kill()
                server.wait()
            assert waiting(database)

    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server:
        remember(alice.on(server), NEW, **SHARED)

    with serving(tmp_path) as server:  # SQLite's journal still has the entry, which was applied
        assert fetch(bob.on(server), made)["strength"] == 0.005
        (event,) = inbox(bob.on(server))["events"]
        assert (event["type"], event["text"]) == ("corrected", NEW)
