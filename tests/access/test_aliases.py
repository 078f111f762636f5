import pytest

from tests.support.team import ok


def counts(client):
    return {item["name"]: item["count"] for item in ok(client.v1("GET", "/entities"))["items"]}


def set_aliases(team, name, *aliases):
    return team.app.v1("PUT", f"/entities/{name}", {"aliases": aliases})


def test_an_alias_applies_to_earlier_records_until_it_is_removed(team):
    team.app.say("room", "the bird is late", by="alice")
    team.app.say("room", "苍鹭延期了", by="alice")
    team.app.say("room", "it slipped", by="alice", entities=["the bird"])
    before = counts(team.app)
    ok(set_aliases(team, "Heron", "the bird", "苍鹭"))
    assert counts(team.app)["Heron"] == 3
    ok(team.app.v1("DELETE", "/entities/Heron"))
    assert counts(team.app) == before


def test_an_entity_is_listed_only_to_those_who_read_a_mention(team):
    team.session("room", "alice", "bob")
    ok(set_aliases(team, "Heron", "苍鹭"))
    team["alice"].say("room", "苍鹭延期了", visibility="private")
    assert counts(team["bob"]) == {}
    listed = ok(team["alice"].v1("GET", "/entities"))["items"]
    assert {"name": "Heron", "aliases": ["苍鹭"], "count": 1} in listed


def test_an_alias_names_one_entity_and_a_refusal_changes_nothing(team):
    ok(set_aliases(team, "Heron", "the bird"))
    ok(set_aliases(team, "Orion", "the hunter"))
    assert set_aliases(team, "Orion", "The Bird").status_code == 409
    assert set_aliases(team, "Orion", "!!").status_code == 422
    team.app.say("room", "ask the hunter", by="alice")
    assert counts(team.app) == {"Orion": 1}


@pytest.mark.parametrize("peer", ["_", "--", "7", "me", "a" * 512])
def test_any_valid_id_can_be_a_peer(team, peer):
    team.app.say("room", f"hello {peer}", by=peer, visibility="private")
    assert team[peer].search("hello") == [f"hello {peer}"]
