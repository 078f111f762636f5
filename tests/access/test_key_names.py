"""Telling keys apart: their names, and when they were last used."""

import pytest

from tests.support.team import Team, ok, serving


def listed(team):
    return {key["name"]: key["last_used_at"] for key in ok(team.admin.v1("GET", "/keys"))["items"]}


def test_a_name_and_a_last_use_show_at_once_and_outlast_a_restart(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http, "team")
        laptop, _ = (team.key(peer="alice", name=name) for name in ("笔记本", "spare"))
        assert listed(team)["笔记本"] is None
        assert ok(laptop.request("GET", "/v1/me"))["name"] == "笔记本"
        before = listed(team)

    assert (bool(before["笔记本"]), before["spare"]) == (True, None)
    with serving(tmp_path) as server:
        assert listed(Team(server.http, "team")) == before


@pytest.mark.parametrize("name", [" ", "a\x1b[2Jb", "x" * 101])
def test_a_name_is_one_short_line(team, name):
    assert team.app.v1("POST", "/keys", {"name": name}).status_code == 422
