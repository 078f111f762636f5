"""Whom a memory concerns."""

import pytest

from tests.memory.agents import recall, remember, texts, verify
from tests.people.profiles import memories, profile, served
from tests.support.team import ok

OSLO, ROME = "User lives in Oslo", "User lives in Rome"


def recalled(client, query="Where does the user live?", **fields):
    return sorted(texts(recall(client, query, **fields)["hits"]))


def test_by_default_it_is_the_other_member_of_a_closed_chat_of_two(team, bot):
    team.session("open", "bot", "anna")
    remember(bot.heard_in("anna-1"), "Keeps bees")
    remember(bot, "Speaks Finnish", session="ben-1")
    remember(bot.heard_in("anna-1"), "Drives a van", about="ben")
    remember(bot.heard_in("anna-1"), "The office shuts at six", about="")
    remember(bot.heard_in("group"), "Lunch is at noon")
    remember(bot.heard_in("open"), "Rain is forecast")
    about = {text: peer for text, peer in memories(bot).items() if peer}
    assert about == {"Keeps bees": "anna", "Speaks Finnish": "ben", "Drives a van": "ben"}


def test_memories_about_different_peers_leave_each_other_alone(team, bot):
    shared = {"visibility": "workspace"}
    first = remember(bot, OSLO, about="anna", **shared)
    second = remember(bot, ROME, about="ben", **shared)
    third = remember(team["ben"], "User lives in Lima", about="carol", **shared)
    twin = remember(bot, OSLO, about="dave", **shared)
    assert {(each["outcome"], *each["may_replace"]) for each in (second, third, twin)} == {("new",)}
    assert not any(each["updated_by"] for each in ok(bot.v1("GET", "/memories"))["items"])
    assert "DISPUTED" not in bot.context("Where does the user live?")["text"]
    assert ok(bot.v1("GET", "/inbox"))["events"] == []
    assert ok(bot.v1("POST", "/maintain/duplicates", {}))["groups"] == []
    merged = ok(bot.v1("POST", "/maintain/merge", {"ids": [first["id"], twin["id"]]}))
    assert [each["reason"] for each in merged["blocked"]] == ["about"]
    for path, body in [
        ("/memories", {"summary": ROME, "about": "ben", "supersedes": first["id"]}),
        (f"/memories/{second['id']}/settle", {"replaces": first["id"]}),
    ]:
        assert "different peers" in bot.v1("POST", path, body).text

    update = remember(bot, "User lives in Bergen", about="anna", **shared)
    assert (update["outcome"], update["id"]) == ("override", first["id"])


def test_many_users_do_not_hide_the_memory_to_update(bot):
    first = remember(bot, OSLO, about="anna")["id"]
    batch = [{"summary": ROME, "about": f"user-{number}"} for number in range(30)]
    ok(bot.v1("POST", "/memories/batch", {"memories": batch}))
    assert remember(bot, ROME, about="anna")["id"] == first


def test_a_memory_about_nobody_only_puts_one_about_a_peer_in_question(bot):
    first = remember(bot, "Anna lives in Oslo", about="anna")["id"]
    second = remember(bot, "Anna lives in Rome")
    assert (second["outcome"], [each["id"] for each in second["may_replace"]]) == ("new", [first])


def test_reads_keep_to_the_peer_that_they_are_about(team, bot):
    remember(bot, OSLO, about="anna", visibility="workspace")
    remember(bot, ROME, about="ben", visibility="workspace")
    remember(bot.heard_in("ben-1"), "The wiki lives on port 81", visibility="workspace")
    chat = bot.heard_in("anna-1")
    assert {OSLO, ROME} <= set(recalled(bot))
    assert recalled(bot, about="anna") == served(bot, "user lives", about="anna") == [OSLO]
    assert ROME not in recalled(chat) + served(chat, "Where does the user live?")
    assert recalled(chat, "wiki port") == ["The wiki lives on port 81"]
    assert "about anna" in bot.context("Oslo")["text"]
    assert (
        verify(chat, ROME)["verdict"]
        == verify(bot, ROME, about="anna")["verdict"]
        == "contradicted"
    )
    assert "about anna" in verify(bot, OSLO)["note"]


def test_a_second_direct_chat_updates_the_first_and_widens_nothing(team, bot):
    old = remember(bot.heard_in("anna-1"), OSLO)["id"]
    assert recalled(team["anna"]) == [OSLO]
    team.session("anna-2", "bot", "anna", closed=True)
    new = remember(bot.heard_in("anna-2"), ROME)
    assert (new["outcome"], new["superseded"], new["warnings"]) == ("supersede", [old], [])
    assert recalled(bot.heard_in("anna-1")) == recalled(bot.heard_in("anna-2")) == [ROME]
    assert [each["type"] for each in ok(team["anna"].v1("GET", "/inbox"))["events"]] == [
        "corrected"
    ]
    assert recalled(bot.heard_in("group")) == recalled(team["ben"]) == []

    for chat, joiner, unheard in [("anna-1", "carol", "Rome"), ("anna-2", "dave", "Oslo")]:
        ok(team.app.v3("POST", f"/sessions/{chat}/peers", {joiner: {}}))
        assert unheard not in team[joiner].v1("GET", "/memories?include_retired=true").text


def test_a_direct_chat_takes_nothing_from_a_group(team, bot):
    remember(bot.heard_in("group"), OSLO, about="anna")
    assert remember(bot.heard_in("anna-1"), ROME)["superseded"] == []
    assert recalled(team["ben"]) == [OSLO]


def test_a_correction_says_whom_it_is_about_only_to_those_who_knew(bot):
    kept = remember(bot, "Is on leave", supersedes=remember(bot, "Is ill", about="anna")["id"])
    assert memories(bot) == {"Is on leave": "anna"}
    wider = remember(bot, "Everyone is back", supersedes=kept["id"], visibility="workspace")
    assert memories(bot) == {"Everyone is back": None}
    assert any(each.startswith("about_dropped") for each in wider["warnings"])


@pytest.mark.parametrize("heir", [None, "ben"])
def test_erasing_a_person_erases_what_is_about_them(team, bot, heir):
    remember(bot.heard_in("anna-1"), OSLO)
    remember(bot.heard_in("anna-1"), "User lives in Bergen")
    remember(team["hr"], "On probation", about="anna")
    remember(team["anna"], "Keeps bees", about="anna", visibility="workspace")
    remember(bot.heard_in("ben-1"), ROME)
    for dry_run in (True, False):
        counts = ok(
            team.app.v1("POST", "/peers/anna/erase", {"dry_run": dry_run, "transfer_to": heir})
        )
        assert (counts["memories_about"], counts["memories"], counts["transferred"]) == (2, 1, 0)
    assert memories(bot) | memories(team["hr"]) == {ROME: "ben"}
    export = team.app.v1("GET", "/export").text
    assert ROME in export
    assert not any(word in export for word in ("Oslo", "Bergen", "probation", "bees"))


def test_a_person_who_has_only_been_written_about_can_be_erased(team, bot):
    remember(bot, "Owes us for March", about="zoe")
    assert profile(bot, "zoe") == ["Owes us for March"]
    assert ok(team.app.v1("POST", "/peers/zoe/erase", {"dry_run": False}))["memories_about"] == 1
    assert memories(bot) == {}


def test_a_teams_fact_corrected_from_a_direct_chat_stays_about_nobody(bot):
    chat, shared = bot.heard_in("anna-1"), {"visibility": "workspace"}
    port, rota = (remember(bot, text, **shared)["id"] for text in ("port -> 80", "rota -> weekly"))
    remember(chat, "port -> 81", supersedes=port, **shared)
    remember(chat, "rota -> daily", supersedes=rota)
    assert memories(bot) == {"port -> 81": None, "rota -> daily": "anna"}
