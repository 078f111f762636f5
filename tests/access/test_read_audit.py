"""The trail of who was served what."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import func, select

from sinan.access.callers import Credentials, identify
from sinan.access.read_audit import ReadAudit
from sinan.store.fair_queue import Account
from sinan.store.tables import audit
from tests.memory.agents import SHARED, fetch, recall, remember, verify
from tests.support.events import inbox, stream, subscribe
from tests.support.honcho_view import eventually
from tests.support.team import Team, ok, serving


def served(team, **filters):
    items = ok(team.app.v1("GET", "/audit", params={"action": "served", **filters}))["items"]
    return [(entry["peer"], entry["detail"]["via"]) for entry in items]


def test_the_trail_says_who_was_served_a_record_and_how(team):
    team.session("room", "alice", "bob")
    subscribe(team["carol"], "Heron")
    message = team["alice"].say("room", "Heron is late.")
    memory = remember(team["alice"], "Heron port -> 80", **SHARED)
    team["bob"].search("Heron")
    team.app.search("Heron")
    team["eve"].search("Heron")
    assert team["eve"].v1("GET", f"/records/{message}").status_code == 404
    for ask in (recall, verify):
        ask(team["dave"], "Heron port -> 80")
    fetch(team.app.naming("dave"), memory)
    inbox(team["carol"])
    with stream(team["carol"]) as events:
        next(events)

    assert served(team, record=message) == [("bob", "search_workspace"), (None, "search_workspace")]
    assert served(team, record=memory["id"], peer="dave") == [
        ("dave", via) for via in ("recall", "verify", "get_record")
    ]
    assert served(team, peer="carol") == [("carol", "read_inbox"), ("carol", "stream_inbox")]
    assert served(team, peer="eve") == served(team, peer="alice") == []


def test_a_retraction_is_served_with_the_memory_that_shows_its_text(team):
    wrong = remember(team["alice"], "Heron port -> 80", **SHARED)
    why = remember(team["alice"], "That was Osprey's", retracts=wrong["id"], **SHARED)

    assert fetch(team["bob"], wrong)["retraction_reason"] == "That was Osprey's"

    assert served(team, record=why["id"]) == [("bob", "get_record")]


def test_the_trail_is_written_at_shutdown_and_expires_while_changes_stay(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        fetch(team["bob"], remember(team["alice"], "Heron port -> 80", **SHARED))
    with serving(tmp_path) as server:
        team = Team(server.http, team.workspace)
        before = ok(team.app.v1("GET", "/audit"))["total"]
        ReadAudit(server.database, timedelta(days=1)).expire()
        assert served(team) == [("bob", "get_record")]
        ReadAudit(server.database, timedelta(0)).expire()
        assert (served(team), ok(team.app.v1("GET", "/audit"))["total"]) == ([], before - 1)


def test_a_request_s_write_does_not_wait_for_the_whole_trail(tmp_path):
    with serving(tmp_path) as server, ThreadPoolExecutor(1) as pool:
        team, database = Team(server.http), server.database
        with database.read() as db:
            bob = identify(db, Credentials(team.app.key), team.workspace)
        trail = ReadAudit(database, timedelta(days=1))
        trail.note(bob, map(str, range(3000)), "recall")
        count = select(func.count()).where(audit.c.action == "served")
        busy, go = threading.Event(), threading.Event()
        database.submit(lambda db: (busy.set(), go.wait(60)), workspace=bob.workspace_id)
        busy.wait(60)

        flushed = pool.submit(trail.flush)
        eventually(lambda: database.writer.queued >= 12)
        request = database.submit(
            lambda db: db.scalar(count), workspace=bob.workspace_id, account=Account("w", "key")
        )
        go.set()

        assert request.result() <= 250
        flushed.result()
        assert database.write(lambda db: db.scalar(count)) == 3000
