import time

import pytest
from sqlalchemy import select

from sinan.honcho import purge_marks
from sinan.store.tables import peers, sessions
from tests.support.honcho_view import drain, eventually, status
from tests.support.team import Team, ok

WITHDRAWALS = {
    "narrow": lambda app, id_: app.v1("PUT", f"/records/{id_}/access", {"visibility": "private"}),
    "delete": lambda app, id_: app.v1("DELETE", f"/records/{id_}"),
    "delete session": lambda app, _: app.v3("DELETE", "/sessions/s"),
}


def erase(team, id_):
    ok(team.app.v1("DELETE", f"/records/{id_}"))


def withheld(server):
    with server.database.read() as db:
        return {
            row.name
            for table, test in (
                (peers, purge_marks.peer_is_withheld),
                (sessions, purge_marks.session_is_withheld),
            )
            for row in db.execute(select(table)).all()
            if test(db, row.id)
        }


@pytest.mark.usefixtures("either_way_of_erasing")
@pytest.mark.parametrize("how", WITHDRAWALS)
def test_withdrawn_text_leaves_messages_conclusions_and_cards(team, view, how):
    ok(team.app.v3("PUT", "/sessions/s/peers/bob/config", {"observe_others": True}))
    team["alice"].say("s", "one")
    id_ = team["alice"].say("s", "my code is MARKSECRET")
    team["bob"].say("s", "two")
    drain(team)
    view.dream("alice", "alice", "MARKSECRET")
    view.dream("bob", "alice", "MARKSECRET")
    ok(WITHDRAWALS[how](team.app, id_))
    assert status(team)["pending"]["honcho"] > 0
    drain(team)
    assert view.texts() == ([] if how == "delete session" else ["one", "two"])
    assert "MARKSECRET" not in view.derived()


def test_a_replay_keeps_order_and_does_not_bring_a_leaver_back(team, view):
    id_ = team["alice"].say("s", "oops")
    team["bob"].say("s", "one")
    drain(team)
    ok(team.app.v3("DELETE", "/sessions/s/peers", ["bob"]))
    team["alice"].say("s", "two")
    drain(team)
    erase(team, id_)
    team["alice"].say("s", "three")
    drain(team)
    assert view.heard_by("alice") == ["one", "two", "three"]
    assert view.heard_by("bob") == []


def test_text_withdrawn_before_it_was_sent_is_never_sent(team, view, gateway):
    gateway.fault = lambda *_: (503, {})
    erase(team, team["alice"].say("s", "oops"))
    team["alice"].say("s", "fine")
    gateway.fault = None
    drain(team)
    assert view.texts() == ["fine"]
    assert not gateway.saw("oops")


def test_text_withdrawn_in_flight_is_purged_though_it_lands_late(team, view, gateway, upstream):
    landed = []
    pause = upstream["timeout_seconds"] * 1.6
    gateway.on_next_post(lambda forward: time.sleep(pause) or landed.append(forward()) or landed[0])
    id_ = team["alice"].say("s", "oops")
    eventually(lambda: gateway.fault is None)
    erase(team, id_)
    eventually(lambda: landed)
    drain(team)
    assert view.texts() == []


def test_a_workspace_made_again_inherits_nothing(team, view):
    team["alice"].say("s", "old")
    drain(team)
    (old,) = view.workspaces()
    ok(team.app.v3("DELETE", "/sessions/s"))
    ok(team.app.v3("DELETE", ""))
    again = Team(team.http, team.workspace)
    again.app.say("s", "new", by="alice")
    drain(again)
    eventually(lambda: old["id"] not in [each["id"] for each in view.workspaces()])
    assert view.texts() == ["new"]


def test_derived_data_is_withheld_until_honcho_has_done_its_part(team, server, standin):
    id_ = team["alice"].say("s", "oops")
    team.app.say("apart", "unrelated", by="carol")
    drain(team)
    assert withheld(server) == set()
    standin.deriver_runs = False
    erase(team, id_)
    assert withheld(server) == {"s", "alice", "bob"}
    eventually(lambda: "deriver" in status(team)["health"])
    assert withheld(server) == {"s", "alice", "bob"}
    standin.deriver_runs = True
    drain(team)
    assert withheld(server) == set()


def test_other_sessions_flow_while_a_purge_waits_and_the_status_says_why(team, view, standin):
    id_ = team["alice"].say("s", "oops")
    team.app.say("apart", "first", by="alice")
    drain(team)
    sessions = standin.workspaces[view.workspaces()[0]["id"]].sessions
    purged, other = (sessions[name] for name in sorted(sessions, reverse=True))
    purged.in_progress = other.in_progress = 1  # as while an LLM fails, and is tried again

    erase(team, id_)
    eventually(lambda: "finish deriving from a session" in status(team)["health"])
    team.app.say("apart", "second", by="alice")
    team["alice"].say("s", "held")
    ok(team.app.v3("PUT", "/peers/carol/card", {"peer_card": ["Likes tea"]}))
    eventually(lambda: "second" in view.texts() and "Likes tea" in view.derived())
    assert sorted(view.texts()) == ["first", "oops", "second"]

    purged.in_progress = 0
    drain(team)
    assert sorted(view.texts()) == ["first", "held", "second"]
    eventually(lambda: status(team)["health"] == "ok")


def test_a_dream_that_runs_during_a_purge_is_waited_for_and_cleared(team, view, gateway, standin):
    id_ = team["alice"].say("s", "MARKSECRET")
    drain(team)
    view.dream("alice", "alice", "MARKSECRET")

    def start_dreaming(request, _):
        if request.method == "PUT" and "/card" in request.path:
            standin.in_progress, gateway.fault = 1, None

    gateway.fault = start_dreaming
    erase(team, id_)
    eventually(lambda: standin.in_progress)
    time.sleep(0.2)
    standin.workspaces[view.workspaces()[0]["id"]].cards["alice", "alice"] = ["MARKSECRET"]
    standin.in_progress = 0
    drain(team)
    assert "MARKSECRET" not in view.derived()
