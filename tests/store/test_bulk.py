"""A bulk change holds from the next request, though its work is left to steps."""

import json

import pytest
from sqlalchemy import func, select

from sinan.api import bulk
from sinan.events.publisher import writer_for
from sinan.repository import striking
from sinan.repository.steps import Turn
from sinan.repository.tables import records
from sinan.store.hiding import with_hidden
from tests.memory.agents import SHARED, fetch, recalled, remember
from tests.support.events import heard
from tests.support.honcho_view import eventually
from tests.support.rebuilds import rebuild_held_back
from tests.support.team import Team, ok, serving

MANY = 300  # more than an erasure removes in its own commit


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(bulk, "LONGEST_WAIT_SECONDS", 0)


def furnished(http):
    team = Team(http)
    team.session("big", "alice", "bob")
    team.session("small", "bob")
    team["bob"].say("small", "Heron stays")
    for start in range(0, MANY, 100):
        said = [{"peer_id": "alice", "content": f"Heron secret {start + n}"} for n in range(100)]
        team.posted = ok(team.app.v3("POST", "/sessions/big/messages", {"messages": said}))
    return team


def everything(team):
    bob, app, query = team["bob"], team.app, {"query": "Heron secret"}
    answers = [
        bob.search("Heron secret", limit=100),
        bob.context("Heron secret")["text"],
        ok(bob.v1("POST", "/recall", query)),
        ok(bob.v1("GET", "/records?include_past=true")),
        ok(bob.v1("GET", "/peers/alice/profile")),
        ok(app.v1("GET", "/records")),
        heard(bob),
        app.v1("GET", "/export").text,
    ]
    return json.dumps(answers)


def stored(server):
    with server.database.read() as db:
        return db.scalar(select(func.count()).select_from(with_hidden(records)))


def delete_the_session(team):
    ok(team.app.v3("DELETE", "/sessions/big"))


def erase_the_person(team):
    assert ok(team.app.v1("POST", "/peers/alice/erase", {"dry_run": False}))["messages"] == MANY


@pytest.mark.parametrize("change", [delete_the_session, erase_the_person])
def test_an_erasure_hides_at_once_and_is_finished_after_a_restart(tmp_path, change):
    with serving(tmp_path):
        pass
    with rebuild_held_back(tmp_path), serving(tmp_path) as server:
        team = furnished(server.http)
        assert "Heron secret 7" in everything(team)

        change(team)

        assert stored(server) == MANY + 1
        assert "Heron secret" not in everything(team)
        assert team.app.v1("GET", f"/records/{team.posted[0]['id']}").status_code == 404
        status = ok(team.app.v1("GET", "/status"))
        assert (status["counts"]["messages"], status["pending"]["erasures"]) == (1, MANY)
        team.session("big", "alice", "bob")  # the same names, which inherit nothing
        team.app.say("big", "Heron anew", by="alice")
        assert ok(team.app.v3("POST", "/sessions/big/messages/list", {}))["total"] == 1

    with serving(tmp_path) as server:
        app = team.app.on(server)
        eventually(lambda: not ok(app.v1("GET", "/status"))["pending"]["erasures"])
        assert stored(server) == 2
        assert sorted(app.search("Heron")) == ["Heron anew", "Heron stays"]
        assert ok(app.v1("GET", "/audit?action=deleted"))["total"] == MANY


def test_memories_are_hidden_at_once_and_their_readers_are_told(tmp_path):
    with serving(tmp_path):
        pass
    with rebuild_held_back(tmp_path), serving(tmp_path) as server:
        team = furnished(server.http)
        remember(team["alice"], "Heron secret -> 42", **SHARED)
        assert "Heron secret -> 42" in recalled(team["bob"], "Heron secret", types=["memory"])

        erase_the_person(team)

        assert "Heron secret" not in everything(team)

    with serving(tmp_path) as server:
        eventually(lambda: heard(team["bob"].on(server)) == [("withdrawn", None)])


def test_an_alias_reaches_every_record_in_steps(tmp_path):
    def about_it(client):
        return ok(client.v1("GET", "/records?entity=Kestrel"))["total"]

    with serving(tmp_path):
        pass
    with rebuild_held_back(tmp_path), serving(tmp_path) as server:
        team = furnished(server.http)
        ok(team.app.v1("PUT", "/entities/Kestrel", {"aliases": ["secret"]}))

        assert 0 < about_it(team["bob"]) < MANY
        assert ok(team.app.v1("GET", "/status"))["pending"]["index"] > 0

    with serving(tmp_path) as server:
        eventually(lambda: about_it(team["bob"].on(server)) == MANY)


def test_striking_a_group_undoes_no_sharing_that_overtakes_its_step(tmp_path, monkeypatch):
    monkeypatch.setattr(striking, "_AT_ONCE", 0)
    with serving(tmp_path):
        pass
    with rebuild_held_back(tmp_path), serving(tmp_path) as server:
        team = Team(server.http)
        alice, rule = team["alice"], {"allowed_groups": ["leads"], "allowed_peers": ["bob"]}
        team.group("leads", "bob")
        made = remember(alice, "Heron port -> 81", **rule)
        remember(alice, "Heron port -> 80", **rule)
        ok(team.app.v1("DELETE", "/groups/leads"))
        with server.database.read() as db:
            step = striking.next_step(db, db.scalar(striking.BEHIND))
        ok(alice.v1("POST", f"/memories/{made['id']}/restore", {}))
        ok(alice.v1("PUT", f"/records/{made['id']}/access", SHARED))

        server.database.write(
            lambda db: step(Turn(db, lambda: True, lambda caller: writer_for(db, caller).report))
        )

        assert fetch(team["carol"], made)["text"] == "Heron port -> 81"
