"""What is taken out of a message's metadata is taken out of its copies."""

import pytest

from tests.memory.agents import recalled
from tests.support.team import ok
from tests.support.traces import export


def clone(client, session):
    return ok(client.v3("POST", f"/sessions/{session}/clone"))["id"]


def copy_in(client, session):
    return ok(client.v3("POST", f"/sessions/{session}/messages/list"))["items"][0]


def update(client, session, message, metadata):
    ok(client.v3("PUT", f"/sessions/{session}/messages/{message}", {"metadata": metadata}))


@pytest.fixture
def bob(team):
    team.session("room", "alice", "bob")
    return team.key(peer="bob", create_sessions=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"note": "Heron"}, {}),
        ({"备注": "Heron 项目", "lang": "zh"}, {"备注": "无", "lang": "zh"}),
        ({"case": {"name": "Heron", "open": True}}, {"case": {"open": True}}),
        ({"entities": ["Heron Inquiry", "Dana"]}, {"entities": ["Dana"]}),
        ({"Heron": None}, {}),
    ],
)
def test_a_copy_and_a_copy_of_that_lose_it(team, bob, before, after):
    message = team["alice"].say("room", "See you at noon", **before)
    first = clone(bob, "room")
    second = clone(bob, first)

    update(team["alice"], "room", message, after)

    assert copy_in(bob, first)["metadata"] == copy_in(bob, second)["metadata"] == after
    assert "Heron" not in export(team) + bob.v1("GET", "/entities").text
    assert recalled(bob, "noon", entities=["Heron Inquiry"]) == []


def test_a_copy_keeps_what_was_written_on_it(team, bob):
    message = team["alice"].say("room", "See you at noon", note="Heron")
    cloned = clone(bob, "room")
    update(team.app, cloned, copy_in(bob, cloned)["id"], {"note": "Heron", "seen": True})

    update(team["alice"], "room", message, {})

    assert copy_in(bob, cloned)["metadata"] == {"seen": True}
