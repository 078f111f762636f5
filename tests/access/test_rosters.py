"""A record's owner learns nothing from its readers that the direct route would refuse."""

import pytest

from tests.memory.agents import SHARED, ago, remember
from tests.support.team import Team, ok


def in_a_group(team, member):
    team.group("layoffs", member)
    return remember(team["temp"], "note -> 1", allowed_groups=["layoffs"])["id"]


def in_a_group_named_by_a_message(team, member):
    team.group("layoffs", member)
    team.session("room", "temp")
    return team["temp"].say("room", "你好", allowed_groups=["layoffs"])


def in_a_session_since_left(team, member):
    team.session("room", "temp")
    message = team["temp"].say("room", "hello")
    ok(team.app.v3("PUT", "/sessions/room/peers", {member: {}}))
    return message


def limited(**limits):
    def arrange(team, member):
        ok(team.app.v1("PUT", f"/peers/{member}/access", limits))
        return remember(team["temp"], "note -> 1", **SHARED)["id"]

    return arrange


@pytest.mark.parametrize(
    "arrange",
    [
        *(in_a_group, in_a_group_named_by_a_message, in_a_session_since_left),
        *(limited(expires_at=ago(1)), limited(guest=True), limited(quarantined=True)),
    ],
)
def test_the_answers_are_the_same_whoever_it_is(server, arrange):
    def answers(member):
        team = Team(server.http)
        for peer in ("ann", "bob", "temp"):
            team[peer].v1("GET", "/settings")
        ok(team.app.v1("PUT", "/peers/temp/access", {"guest": True}))
        record = arrange(team, member)
        paths = "readers", "access?peer=ann", "access?peer=bob"
        return [team["temp"].v1("GET", f"/records/{record}/{path}").text for path in paths]

    assert answers("ann") == answers("bob")


def test_a_workspace_key_is_told(team):
    record = in_a_group(team, "ann")

    readers = ok(team.app.v1("GET", f"/records/{record}/readers"))["items"]

    assert [reader["peer"] for reader in readers] == ["ann", "temp"]
