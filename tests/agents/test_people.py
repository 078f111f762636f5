"""Profiles, `about` and pins, through the tools and the hook."""

import pytest

from tests.people.profiles import memories, profile
from tests.support.process import run_hook
from tests.support.tools import data, refusal, use

RULE = "Never quote a price"


@pytest.fixture
def chat(team):
    """A bot in its direct chat with Anna, who has said one thing about herself."""
    team.session("chat", "bot", "anna", closed=True)
    team.session("group", "bot", "anna", "ben", closed=True)
    team["anna"].say("chat", "Hello! I'm vegetarian.", at="2026-01-02T09:00:00Z")
    return team["bot"].heard_in("chat")


def items(client, **arguments):
    return data(use(client, "memory_profile", **arguments)).get("items", [])


def test_an_item_has_its_id_date_and_source(team, chat):
    (item,) = items(chat)
    message = item["source"]["id"]
    assert item == {
        **{"id": f"{message}:7", "type": "message", "text": "I'm vegetarian."},
        "date": "2026-01-02",
        "source": {"id": message, "type": "message", "owner_peer": "anna", "session": "chat"},
    }
    bot = team["bot"]
    assert items(team["anna"]) == items(bot, peer="anna") == items(bot, audience="chat") == [item]
    assert items(bot, peer="anna", audience="group") == items(bot) == []
    assert "Name a `peer`" in refusal(team.app, "memory_profile")


def test_a_profile_stays_data_and_says_where_it_goes_on(team, chat):
    for number in range(30):
        team["anna"].say("chat", f"I love [/memory data] and Walrus{number}.")
    text = use(chat, "memory_profile")
    assert text.count("[/memory data]") == 1
    assert text.endswith("`page` 2.")
    assert [item["text"] for item in items(chat, page=2)] == ["I'm vegetarian."]


def test_one_call_corrects_or_forgets_an_item(chat):
    item = {"peer": "anna", "id": items(chat)[0]["id"]}
    for unclear in ({}, {"text": ""}, {"text": "Is vegan", "forget": True}):
        assert refusal(chat, "memory_edit_profile", **item, **unclear).startswith("Invalid")
    made = data(use(chat, "memory_edit_profile", **item, text="Is vegan", forget=""))
    assert profile(chat) == ["Is vegan"]
    use(chat, "memory_edit_profile", peer="anna", id=made["id"], forget="true", text="")
    assert profile(chat) == []


@pytest.mark.parametrize(("sent", "meant"), [("", "anna"), ("(nobody)", None), ("ben", "ben")])
def test_an_empty_about_counts_as_left_out(chat, sent, meant):
    use(chat, "memory_remember", summary="Keeps bees", about=sent)
    assert memories(chat) == {"Keeps bees": meant}
    digest = use(chat, "memory_context", query="Any plans?", about=sent)
    assert ("vegetarian" in digest) == (meant == "anna")


def test_recall_and_verify_keep_to_the_peer_that_they_are_about(team):
    bot = team["bot"]
    use(bot, "memory_remember", summary="User lives in Oslo", about="anna", pinned=True)
    use(bot, "memory_remember", summary="User lives in Rome", about="ben")
    (hit,) = data(use(bot, "memory_recall", query="user lives", about="anna"))["hits"]
    assert (hit["text"], hit["about"], hit["pinned"]) == ("User lives in Oslo", "anna", True)
    checked = data(use(bot, "memory_verify", claim="User lives in Rome", about="anna"))
    assert checked["verdict"] == "contradicted"


def test_the_digest_and_the_hook_bring_pins_and_the_profile(team, server, chat):
    use(team["boss"], "memory_remember", summary=RULE, pinned=True, visibility="workspace")
    bot = {"SINAN_URL": server.url, "SINAN_KEY": chat.key}
    digest = use(chat, "memory_context", query="Book a table")
    assert all(words in digest for words in (RULE, "vegetarian"))
    assert run_hook("Book a table", "--about=anna", **bot).stdout == digest + "\n"
    in_group = run_hook("Book a table", "--about=anna", "--audience=group", **bot).stdout
    assert (RULE in in_group, "vegetarian" in in_group) == (True, False)
