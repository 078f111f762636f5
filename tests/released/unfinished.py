"""A second workspace, which a crash left with every kind of background work begun."""

from contextlib import contextmanager
from functools import partial

import pytest
from sqlalchemy import update

from sinan.events.publisher import writer_for
from sinan.repository import erasure, striking
from sinan.repository.steps import Turn
from sinan.store.tables import workspaces
from tests.memory.agents import SHARED, fetch, remember
from tests.support.events import subscribe
from tests.support.team import Team, ok

NAME = "unfinished"
# So that a few records are as much work as thousands.
_SMALL = {
    "repository.erasure._RECORDS_AT_ONCE": 0,
    "repository.erasure._RECORDS_A_BATCH": 1,
    "repository.striking._AT_ONCE": 0,
    "repository.name_changes._NAMES_AT_ONCE": 0,
}


@contextmanager
def work_left_undone():
    """For a server that also lacks the lease of bulk work."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sinan.api.bulk.LONGEST_WAIT_SECONDS", 0)
        patch.setattr("sinan.events.backlog._Chore.start", lambda *_: None)
        patch.setattr("sinan.events.backlog.Backlog.journaled", lambda *_: None)
        yield


def leave_unfinished(server):
    """Returns its keys. Whatever is being erased has the word `doomed`."""
    team = Team(server.http, NAME)
    app, alice, bob, dave = team.app, team["alice"], team["bob"], team["dave"]
    ok(app.v1("PATCH", "/settings", {"default_visibility": "workspace", "threshold": 0.25}))
    team.session("room", "alice", "bob", "dave")
    team.group("temps", "bob")
    subscribe(bob, "ferry")
    for number in range(3):
        app.say("old", f"doomed session {number}", by="alice")
        dave.say("room", f"doomed message {number}")
        alice.say(
            "room",
            f"ask dave about 灯塔 {number}",
            allowed_peers=["dave"],
            allowed_groups=["temps"],
        )
    fetch(bob, remember(dave, "doomed memory", **SHARED))
    ok(alice.v1("PUT", "/documents/old.md", {"text": "# One\n\ndoomed\n\n# Two\n\ndoomed too"}))
    port = remember(alice, "gateway port -> 80", **SHARED)

    with server.database.read() as db:
        id_ = db.scalar(workspaces.select().filter_by(name=NAME))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _SMALL.items():
            patch.setattr(f"sinan.{name}", value)
        ok(app.v3("DELETE", "/sessions/old"))
        server.database.write(partial(_take_one_step, erasure, id_))
        ok(app.v1("DELETE", "/groups/temps"))
        server.database.write(partial(_take_one_step, striking, id_))
        ok(alice.v1("DELETE", "/documents/old.md"))
        ok(app.v1("PUT", "/entities/Lighthouse", {"aliases": ["灯塔"]}))
        ok(app.v1("POST", "/peers/dave/erase", {"dry_run": False}))

        # The next write finds an index of another version, and starts to rebuild it.
        outdated = update(workspaces).filter_by(id=id_).values(index_version="other")
        server.database.write(lambda db: db.execute(outdated))
        patch.setattr("sinan.events.fanout._EVENTS_AT_ONCE", 0)
        alice.say("room", "the ferry is waiting")
    fetch(bob, port)  # which stays in the journal
    return {
        f"{name} {NAME}": each.key for name, each in (("app", app), ("alice", alice), ("bob", bob))
    }


def _take_one_step(kind, workspace_id, db):
    turn = Turn(db, lambda: False, lambda caller: writer_for(db, caller).report)
    kind.next_step(db, workspace_id)(turn)
