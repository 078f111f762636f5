"""Rules, groups, readers and audiences, where a table of cases cannot say it."""

import pytest

from tests.support.team import ok


def post(team, **metadata):
    body = {"messages": [{"peer_id": "alice", "content": "tea", "metadata": metadata}]}
    return team.app.v3("POST", "/sessions/room/messages", body)


def metadata_of(team, record):
    return ok(team["alice"].v1("GET", f"/records/{record}"))["metadata"]


def test_readers_are_listed_with_their_reasons(team):
    team.session("room", "alice", "bob", "old")
    team.group("hr", "carol")
    team.group("others", "eve")
    ok(team.app.v1("PUT", "/peers/old/access", {"expires_at": "2020-01-01T00:00:00Z"}))
    rule = {"visibility": "session", "allowed_peers": ["later"], "allowed_groups": ["hr"]}
    record = team["alice"].say("room", "tea", **rule)
    found = ok(team.app.v1("GET", f"/records/{record}/readers"))["items"]
    assert {reader["peer"]: reader["reason"] for reader in found} == {
        "alice": "owner",
        "bob": "session",
        "carol": "allowed_groups",
        "later": "allowed_peers",
    }
    told = ok(team.app.v1("GET", f"/records/{record}/access?peer=old"))
    assert told == {"allowed": False, "reason": "expired"}


def test_a_peer_named_only_in_a_rule_is_not_listed(team):
    def peers():
        return [peer["id"] for peer in ok(team.app.v3("POST", "/peers/list"))["items"]]

    ok(post(team, allowed_peers=["lawyer"]))
    record = team.app.say("room", "tea", by="alice", visibility="workspace")
    assert peers() == ["alice"]
    assert "lawyer" not in team.app.v1("GET", f"/records/{record}/readers").text
    assert team.app.v3("POST", "/peers", {"id": "lawyer"}).status_code == 201
    assert peers() == ["alice", "lawyer"]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"visibility": "secret"}, "private, session, workspace"),
        ({"visibility": ["private"]}, "visibility"),
        ({"visibility": ""}, "visibility"),
        ({"visibility": False}, "visibility"),
        ({"Visibility": "private"}, "visibility"),
        ({"visiblity": "private"}, "visibility"),
        ({"allowedPeers": ["hr"]}, "allowed_peers"),
        ({"allowed_peers": "hr"}, "allowed_peers"),
        ({"allowed_peers": ["hr\n"]}, "allowed_peers[0]"),
        ({"allowed_groups": ["nobody"]}, "nobody"),
    ],
)
def test_a_mistaken_rule_stores_nothing(team, metadata, cause):
    answer = post(team, **metadata)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert set(ok(team.app.v1("GET", "/status"))["counts"].values()) == {0}


def test_metadata_shows_the_current_rule_once_one_is_stated(team):
    team.group("hr", "carol")
    record = team.app.say("room", "tea", by="alice", colour="red")
    assert metadata_of(team, record) == {"colour": "red"}
    rule = {"visibility": "private", "allowed_groups": ["hr"]}
    ok(team["alice"].v1("PUT", f"/records/{record}/access", rule))
    assert metadata_of(team, record) == {"colour": "red", **rule}
    ok(team.app.v1("DELETE", "/groups/hr"))
    assert metadata_of(team, record) == {"colour": "red", "visibility": "private"}


def test_a_workspace_key_manages_a_private_record_by_id_without_seeing_it(team):
    record = team.app.say("room", "tea", by="alice", visibility="private")
    assert team.app.v1("GET", f"/records/{record}").status_code == 404
    ok(team.app.v1("DELETE", f"/records/{record}"))
    assert team["alice"].search("tea") == []


def test_a_clone_lists_its_sources(team):
    record = team.app.say("room", "tea", by="alice")
    clone = ok(team.app.v3("POST", "/sessions/room/clone"))["id"]
    (copy,) = ok(team.app.v3("POST", f"/sessions/{clone}/messages/list"))["items"]
    assert ok(team["alice"].v1("GET", f"/records/{copy['id']}"))["sources"] == [record]


def test_an_audience_that_does_not_exist_is_not_an_empty_room(team):
    assert team["bot"].heard_in("typo").v1("GET", "/entities").status_code == 404
    assert team["bot"].v1("POST", "/context", {"query": "a", "audience": "typo"}).status_code == 404


def test_the_audience_field_cannot_undo_the_header(team):
    team.session("hers", "alice", "bot", closed=True)
    team.session("room", "alice", "bob", "bot")
    team["alice"].say("hers", "I am pregnant")
    assert team["bot"].context("pregnant", audience="hers")["blocks"]
    assert not team["bot"].heard_in("room").context("pregnant", audience="hers")["blocks"]


def test_a_peer_regains_access_when_its_expiry_is_lifted(team):
    team.app.say("room", "tea", by="bob")
    ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": "2020-01-01T00:00:00Z"}))
    assert team["bob"].v1("GET", "/entities").status_code == 403
    ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": "2999-01-01T00:00:00Z"}))
    assert team["bob"].search("tea") == ["tea"]


def test_setting_an_end_date_leaves_a_guest_a_guest(team):
    team.app.say("s", "for staff", by="alice", visibility="workspace")
    ok(team.app.v1("PUT", "/peers/bob/access", {"guest": True}))

    limits = ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": "2999-01-01T00:00:00Z"}))

    assert limits == {"guest": True, "quarantined": False, "expires_at": "2999-01-01T00:00:00Z"}
    assert team["bob"].search("staff") == []
    assert ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": None}))["expires_at"] is None


def test_a_private_message_does_not_join_its_author(team):
    team.session("dm", "alice", "bot", closed=True)
    team["alice"].say("dm", "I am pregnant")

    team.app.say("dm", "a note to self", by="bob", visibility="private")

    assert team["bob"].search("pregnant") == ["a note to self"]
    assert ok(team["alice"].v3("GET", "/sessions/dm/peers"))["total"] == 2


def test_under_an_audience_no_other_session_is_listed(team):
    team.session("dm", "alice", "bot", topic="the clinic")
    team.session("group", "alice", "bob", "bot")

    listed = ok(team.key(require_audience="bot").heard_in("group").v3("POST", "/sessions/list"))

    assert [session["id"] for session in listed["items"]] == ["group"]
