"""What correcting and forgetting take with them, and what they keep."""

import pytest

from tests.memory.agents import fetch, maintain, remember
from tests.people.profiles import item_with, items, profile
from tests.support.team import ok


def stored(client):
    found = ok(client.v1("GET", "/memories?include_retired=true&include_demoted=true"))
    return {each["text"]: each["state"] for each in found["items"]}


def test_forgetting_anothers_memory_erases_no_version_that_the_caller_may_not_read(team, bot):
    anna = team["anna"]
    remember(bot, "risk rating -> high", session="anna-1")
    made = remember(bot, "risk rating -> low", session="anna-1")
    ok(bot.v1("PUT", f"/records/{made['id']}/access", {"visibility": "session"}))

    ok(anna.v1("DELETE", item_with(anna, "low")))

    assert (profile(bot), stored(anna)) == ([], {})
    assert anna.v1("GET", f"/records/{made['id']}").status_code == 404
    assert stored(bot) == {"risk rating -> high": "forgotten"}
    assert "-> low" not in team.app.v1("GET", "/export").text
    maintain(bot, "undemote", ids=[made["id"]])
    assert (profile(bot), profile(anna)) == (["risk rating -> high"], [])


def test_forgetting_a_memory_erases_the_earlier_wordings_that_the_caller_may_mend(team, bot):
    chat, anna = bot.heard_in("anna-1"), team["anna"]
    shared = remember(bot, "Is often off sick", about="anna", visibility="workspace")
    remember(chat, "Has diabetes", supersedes=shared["id"])
    for text in ("Has type 1 diabetes", "Has type 2 diabetes"):
        ok(chat.v1("PUT", item_with(chat, "diabetes"), {"text": text}))

    ok(anna.v1("DELETE", item_with(anna, "diabetes")))

    assert list(stored(bot)) == ["Is often off sick"]


def test_a_correction_keeps_the_pin_and_the_kind(team, bot):
    remember(bot.heard_in("anna-1"), "Answer in German", pinned=True, kind="procedure")
    anna = team["anna"]
    made = fetch(bot, ok(anna.v1("PUT", item_with(anna, "German"), {"text": "Answer in French"})))
    assert (made["pinned"], made["kind"]) == (True, "procedure")


def test_a_corrected_statement_takes_none_of_the_keys_defaults(team, bot):
    anna = team.key(peer="anna", defaults={"scope": "repo=web", "visibility": "workspace"})
    anna.say("anna-1", "I live in Oslo.")
    ok(anna.v1("PUT", item_with(anna, "Oslo"), {"text": "I live in Bergen"}))
    assert [(item["text"], item["scope"]) for item in items(bot)] == [("I live in Bergen", None)]
    assert profile(team["ben"]) == []


@pytest.mark.parametrize("before", [0, 5, 11])
def test_a_context_gives_the_rest_of_a_message_as_an_excerpt(team, bot, before):
    reports = [f"The ferry report number {n} covers the whole quarter." for n in range(before)]
    statement = "I'm diabetic and have been taking insulin every morning since last summer."
    team["anna"].say("anna-1", " ".join([*reports, statement, "The ferry leaves on Tuesday."]))
    ok(bot.v1("DELETE", item_with(bot, "diabetic")))
    (block,) = bot.context("Does the diabetic ferry leave on Tuesday?")["blocks"]
    assert (block["excerpt"], "Tuesday" in block["text"]) == (True, True)
    assert "diabetic" not in block["text"]


def test_forgetting_a_statement_is_audited_without_its_words(team, bot):
    said = team["anna"].say("anna-1", "I love jazz.")

    ok(bot.v1("DELETE", item_with(bot, "jazz")))

    (entry,) = ok(team.app.v1("GET", "/audit?action=forgotten"))["items"]
    assert (entry["actor"], entry["record"], entry["peer"]) == ("bot", said, "anna")
    assert "jazz" not in str(entry)
