"""What is learned, and what becomes of it when more is said."""

import pytest

from tests.judging.standin import judged, replaces
from tests.learning.scene import (
    AGAIN,
    BERLIN,
    CHINESE,
    DECISION,
    MUNICH,
    ROME,
    STEAK,
    VEGETARIAN,
    memory_with,
    progress,
    sent,
    switch,
    tell,
    together,
)
from tests.memory.agents import current, fetch, maintain, recalled, remember, verdict, verify
from tests.people.profiles import items, profile, served
from tests.support.events import heard
from tests.support.team import Team, ok


def test_a_message_becomes_its_speakers_memory_with_a_quote_and_its_readers(team):
    said = tell(team, f"🙂 Hello there!  {MUNICH} Any news?")
    tell(team, DECISION, "group")
    tell(team, CHINESE, visibility="private")

    found = memory_with(team["bot"], "Munich")
    fields = [
        "text",
        "owner_peer",
        "author",
        "about",
        "learned",
        "quote",
        "sources",
        "visibility",
        "session",
    ]
    assert [found[name] for name in fields] == [
        *("anna lives in Munich", "anna", "(llm)", "anna", True, MUNICH, [said], "session", "chat")
    ]
    assert [fetch(team["bot"], found)[name] for name in fields] == [found[n] for n in fields]
    assert memory_with(team["ben"], "Tuesdays")["about"] is None
    assert current(team["ben"]) == ["The team releases on Tuesdays"]
    assert "anna对花生过敏" in set(current(team["anna"])) - set(current(team["bot"]))
    assert [progress(team)[name] for name in ("waiting", "done", "memories")] == [0, 3, 3]


def test_it_is_off_by_default(served, llm):
    team = Team(served[1].http)
    team.session("chat", "anna")
    tell(team, MUNICH)

    assert (sent(llm), current(team["anna"])) == ([], [])
    assert progress(team)["blocked_by"] == "The setting `learning` is off."


@pytest.mark.parametrize("later_chat", ["chat", "chat-2"])
def test_an_update_supersedes_and_is_pushed(team, later_chat):
    tell(team, f"{MUNICH} {STEAK}")
    bot = team["bot"]
    assert "anna loves a ribeye" in recalled(bot, "ribeye")

    tell(team, f"{BERLIN} {VEGETARIAN}", later_chat)

    assert heard(bot) == [("corrected", "anna is vegetarian")]
    assert sorted(profile(bot)) == current(bot) == ["anna is vegetarian", "anna lives in Berlin"]
    assert memory_with(bot, "Munich")["successor"] == memory_with(bot, "Berlin")["id"]
    assert verdict(bot, "anna lives in Berlin") == "substantiated"
    assert verdict(bot, "anna lives in Munich") == "contradicted"
    assert served(bot.heard_in("group"), "Where does anna live?", about="anna") == []


def test_the_later_said_wins_whichever_is_learned_first(team):
    tell(team, BERLIN, at="2025-06-01T00:00:00Z")
    tell(team, MUNICH, at="2025-01-01T00:00:00Z")
    assert current(team["bot"]) == ["anna lives in Berlin"]

    together(team, STEAK, VEGETARIAN, ROME)
    judged(team)
    assert current(team["bot"]) == ["anna has settled in Rome", "anna is vegetarian"]


def test_a_private_update_changes_nothing_for_those_who_cannot_read_it(team):
    tell(team, MUNICH, "group")
    before = ok(team["ben"].v1("GET", "/memories"))
    tell(team, BERLIN)

    assert current(team["bot"]) == ["anna lives in Berlin"]
    assert ok(team["ben"].v1("GET", "/memories")) == before


def test_an_update_in_another_open_session_changes_nothing_for_who_joins_the_first(team):
    team.session("lobby", "anna", "bot")
    team.session("diary", "anna", "bot")
    tell(team, MUNICH, "lobby")
    tell(team, BERLIN, "diary")
    ok(team.app.v3("POST", "/sessions/lobby/peers", {"ben": {}}))

    assert current(team["bot"]) == ["anna lives in Berlin"]
    assert current(team["ben"]) == ["anna lives in Munich"]


def test_a_private_update_does_not_keep_a_later_shared_one_from_counting(team):
    tell(team, MUNICH)
    tell(team, BERLIN, allowed_peers=["bot"])
    tell(team, ROME)
    ok(team.app.v3("POST", "/sessions/chat/peers", {"ben": {}}))

    assert current(team["ben"]) == current(team.app) == ["anna has settled in Rome"]


def test_one_speaker_does_not_replace_what_was_learned_from_another(team):
    tell(team, MUNICH, "group")
    tell(team, BERLIN, "group", by="ben")

    assert profile(team["bot"]) == ["anna lives in Munich"]
    assert verdict(team["bot"], "anna lives in Munich") == "substantiated"


def test_a_fact_is_served_once(team):
    said = tell(team, VEGETARIAN)
    bot = team["bot"].heard_in("chat")

    assert [(each["text"], each["source"]["id"]) for each in items(bot)] == [
        ("anna is vegetarian", said)
    ]
    assert served(bot, "Is she vegetarian?") == ["anna is vegetarian"]
    tell(team, AGAIN)
    assert profile(bot) == ["anna eats no meat"]
    switch(team, memory_enabled=False)
    assert VEGETARIAN in served(bot)


def test_a_message_that_says_more_than_its_quote_is_still_served(team):
    tell(team, text := f"{VEGETARIAN} Book the vegetarian place for seven.")

    assert served(team["anna"], "Which vegetarian place?") == ["anna is vegetarian", text]


def test_who_may_read_the_message_but_not_the_memory_gets_the_own_words(team):
    said = tell(team, MUNICH, visibility="private")
    ok(team["anna"].v1("PUT", f"/records/{said}/access", {"visibility": "session"}))

    assert profile(team["anna"]) == ["anna lives in Munich"]
    assert profile(team["bot"]) == [MUNICH]


def test_it_retires_no_asserted_memory_but_may_mark_it(team, llm):
    llm.on_pair = replaces
    bot = team["bot"].heard_in("chat")
    asserted = remember(bot, "anna lives in Munich")
    tell(team, BERLIN)

    assert fetch(bot, asserted)["state"] == "current"
    assert fetch(bot, asserted)["updated_by"] == memory_with(bot, "Berlin")["id"]
    assert verdict(bot, "anna lives in Munich") == "contradicted"
    assert verdict(bot, "anna lives in Berlin") == "unsubstantiated"


def test_an_asserted_memory_outranks_it(team):
    tell(team, MUNICH)
    bot = team["bot"].heard_in("chat")
    remember(bot, "anna lives in Berlin")

    assert verdict(bot, "anna lives in Munich") == "contradicted"
    assert "only learned" in verify(bot, "anna lives in Berlin")["note"]


@pytest.mark.parametrize("summary", ["anna lives in Munich", "anna lives in Berlin"])
def test_what_its_owner_asserts_takes_its_place_and_outlives_the_message(team, summary):
    said, anna = tell(team, MUNICH), team["anna"]
    remember(anna, summary, about="anna", visibility="session", session="chat")
    assert current(anna) == [summary]

    ok(anna.v1("DELETE", f"/records/{said}"))
    assert current(anna) == [summary]


def test_nothing_is_merged_into_it(team):
    tell(team, MUNICH)
    anna, learned = team["anna"], memory_with(team["anna"], "Munich")["id"]
    own = remember(anna, "Home is by the Isar", about="anna", visibility="session", session="chat")

    merged = maintain(anna, "merge", ids=[own["id"]], into=learned, dry_run=False)

    assert [each["reason"] for each in merged["blocked"]] == ["author"]
