"""Several servers on one store in PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from sinan.errors import SetupError, Unavailable
from sinan.repository.moving import move
from tests.memory.agents import SHARED, current, fetch, remember
from tests.support.events import heard, stream, subscribe
from tests.support.stores import POSTGRES, database_in, postgres_only
from tests.support.team import Team, ok, serving

pytestmark = postgres_only


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    with ThreadPoolExecutor() as pool:  # so that both set about migrating
        for database in pool.map(database_in, [folder] * 2):
            database.close()
    with serving(folder) as one, serving(folder) as other:
        yield one, other


@pytest.fixture
def team(replicas):
    return Team(replicas[0].http)


def test_a_change_on_one_holds_for_the_very_next_request_on_another(replicas, team):
    team.session("room", "alice", "bob")
    bob = team["bob"].on(replicas[1])
    for number in range(10):
        id_ = team["alice"].say("room", f"Heron {number}")
        assert bob.search("Heron") == [f"Heron {number}"]
        ok(team.app.v1("PUT", f"/records/{id_}/access", {"visibility": "private"}))
        assert bob.search("Heron") == []
    ok(team.app.v1("DELETE", f"/keys/{team['bob'].key_id}"))
    assert bob.v3("POST", "/search", {"query": "Heron"}).status_code == 401


def test_writes_on_both_at_once_are_all_found_and_one_fact_is_stored_once(replicas, team):
    team.session("room", "alice")
    clients = [team["alice"].on(server) for server in replicas] * 4

    def work(turn):
        client = clients[turn % len(clients)]
        remember(client, "I like tea")
        client.say("room", f"Heron {turn}")
        return f"Heron {turn}" in clients[(turn + 1) % len(clients)].search("Heron", limit=100)

    with ThreadPoolExecutor(len(clients)) as pool:
        assert all(pool.map(work, range(40)))
    for client in clients[:2]:
        assert (len(client.search("Heron", limit=100)), current(client)) == (40, ["I like tea"])


def test_a_stream_on_one_hears_a_write_on_another_and_ends_with_its_key(
    replicas, team, monkeypatch
):
    monkeypatch.setattr("sinan.api.native.inbox._KEEPALIVE_SECONDS", 600)
    subscribe(team["bob"], "Heron")
    with stream(team["bob"].on(replicas[1])) as events:
        for number in range(3):
            remember(team["alice"], f"Heron port -> {number}", **SHARED)
            assert next(events)["text"] == f"Heron port -> {number}"
        ok(team.app.v1("DELETE", f"/keys/{team['bob'].key_id}"))
        assert list(events) == []


def cut_off(database):
    """Ends every connection that has used this store, as a restart of PostgreSQL would."""
    with database.read() as db:
        db.execute(
            text(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                " WHERE application_name = current_setting('application_name')"
                " AND pid != pg_backend_pid()"
            )
        )


def test_lost_connections_are_made_again(replicas, team, monkeypatch):
    monkeypatch.setattr("sinan.api.native.inbox._KEEPALIVE_SECONDS", 600)
    subscribe(team["bob"], "Heron")
    bob = team["bob"].on(replicas[1])
    with stream(bob) as events:
        remember(team["alice"], "Heron is late", **SHARED)
        next(events)
        heard(bob)
        cut_off(replicas[0].database)
        remember(team["alice"], "Heron has a new lead", **SHARED)
        assert next(events)["text"] == "Heron has a new lead"


def test_a_lease_has_one_holder_and_a_holder_that_lost_it_stores_nothing(tmp_path):
    with closing(database_in(tmp_path)) as database:
        first, second = database.lease("job"), database.lease("job")
        assert (first.hold(), second.hold(), first.hold()) == (True, False, True)
        database.write(first.require)
        cut_off(database)
        assert second.hold() or second.hold()  # the first call finds its connection gone
        with pytest.raises(Unavailable):
            database.write(first.require)
        assert not first.hold()
        second.release()


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    for wrong in (f"{POSTGRES}_missing?password=hunter2", "postgresql://user:hunter2%zz@[/"):
        with pytest.raises(SetupError) as refusal, serving(tmp_path, database_url=wrong):
            pass
        assert "hunter2" not in str(refusal.value)


def test_a_move_is_refused_where_a_replica_may_remember_another_workspace(tmp_path):
    with serving(tmp_path, database_url=None) as before:
        Team(before.http)
    with serving(tmp_path) as replica:
        ok(Team(replica.http).app.v3("DELETE", ""))

        with pytest.raises(SetupError, match="has had workspaces"):
            move(tmp_path, replica.database, lambda *_: None)


def test_a_move_that_is_interrupted_can_be_run_again(tmp_path):
    def interrupt_near_the_end(done, total):
        if done == total:
            raise TimeoutError

    with serving(tmp_path, database_url=None) as before:
        Team(before.http).app.say("room", "Heron is late", by="alice")
    with closing(database_in(tmp_path)) as target:
        with pytest.raises(TimeoutError):
            move(tmp_path, target, interrupt_near_the_end)

        assert move(tmp_path, target, lambda *_: None) == 1


def test_a_sqlite_store_moves_whole(tmp_path):
    def answers(clients):
        asked = {"query": "Heron 截止", "reinforce": False}
        return [(ok(c.v1("POST", "/recall", asked)), heard(c), c.search("Heron")) for c in clients]

    with serving(tmp_path, database_url=None) as before, closing(database_in(tmp_path)) as target:
        team = Team(before.http)
        team.session("room", "alice", "bob")
        team.session("gone", "alice", "bob")
        team["alice"].say("room", "Heron 截止日期 is near.", n=1.5)
        team["alice"].say("room", "Heron's secret", visibility="private")
        remember(team["alice"], "Heron's key is lost", visibility="session", session="gone")
        ok(team.app.v3("DELETE", "/sessions/gone"))
        fetch(team["bob"], remember(team["alice"], "Heron port -> 1", **SHARED))
        remember(team["alice"], "Heron port -> 2", **SHARED)
        expected = answers([team["alice"], team["bob"]])
        with pytest.raises(SetupError, match="Stop the server"):
            move(tmp_path, target, lambda *_: None)

    with closing(database_in(tmp_path)) as target:
        assert move(tmp_path, target, lambda *_: None) == 5
        with pytest.raises(SetupError, match="already has workspaces"):
            move(tmp_path, target, lambda *_: None)

    with serving(tmp_path) as after:
        alice, bob = (team[peer].on(after) for peer in ("alice", "bob"))
        assert answers([alice, bob]) == expected
        # A new session must not take the deleted one's id, and with it its memory.
        Team(after.http, team.workspace).session("new", "bob")
        remember(alice, "Heron port -> 3", **SHARED)
        assert current(bob) == ["Heron port -> 3"]
        assert heard(bob)[-1] == ("corrected", "Heron port -> 3")
