from datetime import UTC, datetime, timedelta

import pytest

from sinan.store.tables import metadata
from tests.support.team import Client, Team, ok, serving


def test_no_key_is_stored_or_shown_again(tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        secrets = [team.admin.key, team.app.key, team["bob"].key]
        shown = team.app.v1("GET", "/keys").text + team.app.v1("GET", "/audit").text
        stored = b"".join(file.read_bytes() for file in tmp_path.iterdir() if file.is_file())
        with server.database.read() as db:  # PostgreSQL's files are not in the folder
            rows = [tuple(row) for t in metadata.sorted_tables for row in db.execute(t.select())]
        stored += str(rows).encode()
    assert team["bob"].key_id in shown
    assert team["bob"].key_id.encode() in stored
    assert not [key for key in secrets if key in shown or key.encode() in stored]


def test_a_key_stops_at_its_expiry(team, monkeypatch):
    end = datetime.now(UTC) + timedelta(hours=1)
    bob = team.key(peer="bob", expires_at=end.isoformat())
    assert bob.search("tea") == []
    monkeypatch.setattr("sinan.access.keys.now", lambda: end)
    answer = bob.v3("POST", "/search", {"query": "tea"})
    assert (answer.status_code, answer.json()) == (401, {"detail": "This key has expired."})


def test_revoking_one_key_leaves_the_peer_its_others(team):
    first, second = team.key(peer="bob"), team.key(peer="bob")
    ok(team.app.v1("DELETE", f"/keys/{first.key_id}"))
    assert [key.v1("GET", "/entities").status_code for key in (first, second)] == [401, 200]


def test_a_workspace_reaches_no_key_or_record_of_another(team, server):
    other = Team(server.http)
    record = other.app.say("room", "tea", by="bob", visibility="workspace")
    for path in (f"/keys/{other.app.key_id}", "/keys/admin", f"/records/{record}"):
        assert team.app.v1("DELETE", path).status_code == 404
    assert team["bob"].search("tea") == []
    assert other["bob"].search("tea") == ["tea"]
    listed = ok(team.app.request("POST", "/v3/workspaces/list"))["items"]
    assert [workspace["id"] for workspace in listed] == [team.workspace]


def test_a_workspace_made_again_has_none_of_its_old_keys(team, server):
    ok(team.app.v3("DELETE", ""))
    Team(server.http, team.workspace)
    assert team.app.v1("GET", "/status").status_code == 401


def test_a_peer_key_names_only_itself(team):
    assert team["bob"].naming("bob").v1("GET", "/entities").status_code == 200
    assert team["bob"].naming("alice").v1("GET", "/entities").status_code == 403


def test_an_unknown_key_is_refused(team):
    stranger = Client(team.http, team.workspace, team.app.key[:-1])
    assert stranger.v1("GET", "/entities").status_code == 401


@pytest.mark.parametrize("header", ["Sinan-Peer", "Sinan-Audience"])
@pytest.mark.parametrize("value", ["", "bob, alice"])
def test_a_malformed_header_is_refused_and_not_ignored(team, header, value):
    assert team.app.v1("GET", "/entities", headers={header: value}).status_code == 422


@pytest.mark.parametrize(
    ("rights", "cause"),
    [
        ({"pear": "bob"}, "pear"),
        ({"peer": ""}, "peer"),
        ({"speaks_for": ["alice"]}, "speaks_for"),
        ({"peer": "bob", "require_audience": "bot"}, "require_audience"),
        ({"expires_at": "2020-01-01T00:00:00Z"}, "expires_at"),
    ],
)
def test_a_mistaken_request_makes_no_key(team, rights, cause):
    answer = team.app.v1("POST", "/keys", rights)
    assert answer.status_code == 422
    assert cause in answer.text
    assert ok(team.app.v1("GET", "/keys"))["total"] == 1


def test_a_key_that_answers_as_a_peer_ends_with_that_peers_access(team):
    team.session("room", "bot", "bob")
    bot = team.key(require_audience="bot")

    for end, status in (("2020-01-01T00:00:00Z", 403), (None, 200)):
        ok(team.app.v1("PUT", "/peers/bot/access", {"expires_at": end}))
        for client in (bot, bot.naming("bob")):
            assert client.v3("POST", "/sessions/room/messages/list").status_code == status
