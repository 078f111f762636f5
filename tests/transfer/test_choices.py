"""Nothing is read more widely than it says, and nothing is purged unless the operator asks."""

import pytest

from tests.support.honcho_view import drain, eventually
from tests.support.team import ok
from tests.transfer.reading import changes, is_served, messages, texts

UNCLEAR = [
    {"visibility": "secret"},
    {"visibility": ["workspace"]},
    {"visibility": "workspace", "allowed_peers": "bob"},
    {"allowed_peers": ["bob", "not an id"]},
    {"Visibility": "private"},
    {"allowed_peer": ["bob"], "imported_metadata": 1},
]


@pytest.fixture
def bob_has_left(legacy):
    legacy.say("s", "before")
    legacy.send("DELETE", "/sessions/s/peers", ["bob"])
    legacy.say("s", "after")


def test_a_private_message_holds_the_import_up(legacy, run_import, server, gateway):
    legacy.say("s", "my salary", visibility="private")

    result = run_import("--departed", "keep")

    assert (result.exit_code, "--purge-private" in result.output) == (5, True)
    assert not is_served(server, legacy.workspace)
    assert changes(gateway, legacy.workspace) == []


def test_purging_private_messages_spares_other_sessions(legacy, adopt):
    legacy.session("t", {"carol": {}})
    legacy.say("t", "MARKOTHER", by="carol")
    legacy.say("s", "shared")
    legacy.say("s", "MARKSALARY", visibility="private", allowed_peers=["hr"])
    eventually(lambda: all(word in legacy.derived() for word in ("MARKSALARY", "MARKOTHER")))

    team = adopt("--purge-private")
    drain(team)

    assert texts(team["bob"]) == ["shared"]
    assert team["hr"].search("MARKSALARY") == ["MARKSALARY"]
    assert (legacy.texts(), legacy.sessions()[0]) == (["MARKOTHER", "shared"], "t")
    assert "MARKSALARY" not in legacy.derived()
    assert "MARKOTHER" in legacy.derived()


def test_a_rule_that_cannot_be_read_leaves_a_message_to_its_author(legacy, adopt):
    for metadata in UNCLEAR:
        legacy.say("s", "unclear", **metadata)

    team = adopt("--purge-private")

    assert texts(team["bob"]) == texts(team.app) == []
    own = messages(team["alice"])
    assert [message["metadata"] for message in own] == [
        {"visibility": "private", "imported_metadata": metadata} for metadata in UNCLEAR
    ]
    ok(team["alice"].v3("PUT", f"/sessions/s/messages/{own[0]['id']}", {"metadata": {"a": 1}}))


def test_a_named_group_admits_nobody_until_it_is_filled(legacy, adopt):
    legacy.say("s", "the budget", allowed_groups=["finance"])
    team = adopt("--purge-private")
    assert team["bob"].search("budget") == []

    team.group("finance", "bob")

    assert team["bob"].search("budget") == ["the budget"]


def test_an_applications_own_word_for_no_limit_can_be_named(legacy, run_import, adopt):
    legacy.say("s", "hello", visibility="public")
    assert run_import().exit_code == 5
    assert run_import("--discard").exit_code == 0

    team = adopt("--open-visibility", "public")

    assert team["bob"].search("hello") == ["hello"]
    assert team["outsider"].search("hello") == []


def test_that_word_lifts_no_other_limit(legacy, run_import):
    legacy.say("s", "hello", visibility="public", allowed_peers=["hr"])

    assert run_import("--open-visibility", "public").exit_code == 5
    assert run_import("--open-visibility", "private").exit_code == 2


@pytest.mark.usefixtures("bob_has_left")
def test_a_departed_member_hears_nothing_new(legacy, run_import, adopt, gateway):
    asked = run_import()
    assert (asked.exit_code, "--departed keep" in asked.output) == (5, True)

    team = adopt("--departed", "keep")
    team["alice"].say("s", "new")
    drain(team)

    assert team["bob"].search("before after new") == []
    assert [each["id"] for each in legacy.send("POST", "/peers/bob/sessions", {})["items"]] == ["s"]
    assert [each["content"] for each in legacy.list("/sessions/s/messages")] == ["before", "after"]
    assert legacy.texts() == ["before", "after", "new"]
    assert [each for each in changes(gateway, legacy.workspace) if "/sessions/s/" in each] == []


@pytest.mark.usefixtures("bob_has_left")
def test_a_departed_member_can_be_cut_off_from_the_old_messages_too(legacy, adopt):
    drain(adopt("--departed", "purge"))

    assert legacy.texts() == ["before", "after"]
    assert legacy.send("POST", "/peers/bob/sessions", {})["items"] == []


def test_a_session_that_calls_itself_closed_is_pointed_out(legacy, run_import):
    legacy.session("ticket", {"alice": {}}, metadata={"closed": True})

    assert "Check that this holds for: ticket" in run_import().output
