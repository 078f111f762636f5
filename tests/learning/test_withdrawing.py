"""Deleting, narrowing and forgetting reach what is learned, at any moment."""

import pytest

from tests.files.moving import export, imported, importing, saved
from tests.judging.standin import judged
from tests.learning.scene import (
    AGAIN,
    BERLIN,
    DECISION,
    MUNICH,
    STEAK,
    VEGETARIAN,
    backfill,
    held,
    memory_with,
    sent,
    switch,
    tell,
    together,
)
from tests.memory.agents import current, maintain, recalled, remember
from tests.people.profiles import item_with, items, profile
from tests.support.events import heard
from tests.support.team import Team, ok, serving

PRIVATE = {"visibility": "private"}


def delete(team, said):
    ok(team["anna"].v1("DELETE", f"/records/{said}"))


def narrow(team, said):
    ok(team["anna"].v1("PUT", f"/records/{said}/access", PRIVATE))


def narrow_by_metadata(team, said):
    ok(team["anna"].v3("PUT", f"/sessions/chat/messages/{said}", {"metadata": PRIVATE}))


def forget(team, _):
    ok(team["anna"].v1("DELETE", item_with(team["anna"], "Munich")))


#: With whether the speaker still has it.
WAYS = [(delete, False), (narrow, True), (narrow_by_metadata, True), (forget, False)]


@pytest.mark.parametrize(("withdraw", "kept"), WAYS)
def test_afterwards(team, withdraw, kept):
    said, bot = tell(team, MUNICH), team["bot"]
    assert "anna lives in Munich" in recalled(bot, "Munich")

    withdraw(team, said)

    assert (current(bot), profile(bot)) == ([], [])
    assert heard(bot) == [("withdrawn", None)]
    assert current(team["anna"]) == ["anna lives in Munich"] * kept


@pytest.mark.parametrize("question", ["on_messages", "on_list"])
@pytest.mark.parametrize(("withdraw", "kept"), WAYS)
def test_while_a_call_is_in_flight(team, llm, question, withdraw, kept):
    with held(llm, question) as in_flight:
        said, _ = together(team, MUNICH, STEAK)
        in_flight()
        withdraw(team, said)
        asked_before = len(llm.asked)
    judged(team)

    assert current(team["bot"]) == ["anna loves a ribeye"]
    assert current(team["anna"]) == ["anna lives in Munich"] * kept + ["anna loves a ribeye"]
    assert kept or "Munich" not in str(llm.asked[asked_before:])


def test_an_earlier_memory_that_is_deleted_during_the_comparison(team, llm):
    said = tell(team, MUNICH)
    with held(llm, "on_list") as in_flight:
        together(team, BERLIN)
        in_flight()
        delete(team, said)
    judged(team)

    assert current(team["bot"]) == ["anna lives in Berlin"]


@pytest.mark.parametrize("change", ["erased", "quarantined", "switched off"])
def test_a_speaker_or_a_setting_that_changes_in_flight(team, llm, change):
    with held(llm, "on_messages") as in_flight:
        together(team, MUNICH)
        in_flight()
        match change:
            case "erased":
                ok(team.app.v1("POST", "/peers/anna/erase", {"dry_run": False}))
            case "quarantined":
                ok(team.app.v1("PUT", "/peers/anna/access", {"quarantined": True}))
            case _:
                switch(team, learning=False)
    other = Team(team.http)  # workspaces take turns, so this one's comes after
    other.session("chat", "anna")
    switch(other, learning=True)
    tell(other, STEAK)

    assert [line for line in export(team) if line["type"] == "memory"] == []


@pytest.mark.parametrize("withdraw", [delete, narrow])
def test_a_message_that_lent_it_a_word_is_a_source_too(team, llm, withdraw):
    offered = {"message": 1, "quote": MUNICH, "summary": "anna lives in Munich for her dialysis"}
    llm.on_messages = lambda asked: {"memories": [offered]}
    quoted, lending, _ = together(team, MUNICH, "The dialysis is going well.", "I like the rain.")
    judged(team)
    assert memory_with(team["bot"], "Munich")["sources"] == [quoted, lending]

    withdraw(team, lending)

    assert current(team["bot"]) == []
    assert MUNICH in profile(team["bot"])


@pytest.mark.parametrize("by_profile", [True, False])
def test_what_is_forgotten_does_not_come_back(team, llm, by_profile):
    tell(team, f"{VEGETARIAN} {MUNICH}")
    tell(team, AGAIN, "chat-2")
    anna = team["anna"]
    path = f"/records/{memory_with(anna, 'no meat')['id']}"

    ok(anna.v1("DELETE", item_with(anna, "no meat") if by_profile else path))

    assert backfill(team)["messages"] == 0
    assert profile(anna) == current(anna) == ["anna lives in Munich"]
    assert "vegetarian" not in anna.context("Am I vegetarian? Do I eat meat?")["text"].lower()
    assert len(sent(llm)) == 2


def test_deleting_a_repeat_leaves_the_first_unless_that_was_corrected(team):
    tell(team, VEGETARIAN)
    anna = team["anna"]
    delete(team, tell(team, AGAIN))
    assert current(anna) == ["anna is vegetarian"]

    again = tell(team, AGAIN)
    remember(anna, "anna eats fish", supersedes=[memory_with(anna, "no meat")["id"]])
    delete(team, again)
    assert current(anna) == ["anna eats fish"]


IN_CHAT = {"about": "anna", "session": "chat", "visibility": "session"}
DIABETES = "I have diabetes and I always have to be careful with sugar at dinner."


def offer(llm, *pairs):
    """Each a quote from the prompt's first message, and a summary."""
    found = [{"message": 1, "quote": quote, "summary": summary} for quote, summary in pairs]
    llm.on_messages = lambda asked: {"memories": found}


@pytest.mark.parametrize(
    ("said", "quote", "summary"),
    [
        ([DIABETES], "I have diabetes", "anna has diabetes"),
        ([MUNICH, "I have diabetes."], MUNICH, "anna lives in Munich and has diabetes"),
    ],
)
def test_forgetting_words_erases_what_was_learned_from_them(team, llm, said, quote, summary):
    offer(llm, (quote, summary))
    together(team, *said)
    judged(team)
    (own,) = [each for each in items(team["anna"]) if each["type"] == "message"]

    ok(team["anna"].v1("DELETE", f"/peers/anna/profile/{own['id']}"))

    assert "diabetes" not in team["bot"].context("Suggest a dessert", about="anna")["text"]


def test_forgotten_words_leave_the_quote_of_another_memory(team, llm):
    both = "I live in Munich and I have diabetes."
    offer(llm, (both, "anna lives in Munich"), (both, "anna has diabetes"))
    tell(team, both)

    ok(team["anna"].v1("DELETE", item_with(team["anna"], "has diabetes")))

    assert memory_with(team["bot"], "Munich")["quote"] is None


def test_forgetting_a_memory_forgets_its_quote_where_else_it_was_said(team):
    switch(team, learning=False)
    team["anna"].say("chat", MUNICH)
    switch(team, learning=True)
    tell(team, MUNICH)

    ok(team["anna"].v1("DELETE", item_with(team["anna"], "anna lives")))
    backfill(team)
    judged(team)

    assert profile(team["anna"]) == []


@pytest.mark.parametrize("by_profile", [True, False])
@pytest.mark.parametrize("merged", [True, False])
def test_erasing_what_took_its_place_brings_nothing_back(team, merged, by_profile):
    anna = team["anna"]
    tell(team, VEGETARIAN)
    tell(team, AGAIN)
    if merged:
        own = remember(anna, "anna keeps a plant diet", **IN_CHAT)
        learned = memory_with(anna, "no meat")["id"]
        assert maintain(anna, "merge", ids=[learned], into=own["id"], dry_run=False)["folded"]
    else:
        remember(anna, "anna eats no meat", **IN_CHAT)
        own = remember(anna, "anna eats meat", **IN_CHAT)
        assert own["version"] == 2

    ok(anna.v1("DELETE", f"/{'peers/anna/profile' if by_profile else 'records'}/{own['id']}"))

    assert profile(anna) == current(anna) == []


def test_deleting_a_private_repeat_leaves_the_teams_memory(team):
    tell(team, DECISION, "group")
    tell(team, DECISION, visibility="private")
    (private,) = ok(team["anna"].v1("GET", "/memories"))["items"]

    ok(team["anna"].v1("DELETE", f"/records/{private['id']}"))

    assert current(team["ben"]) == ["The team releases on Tuesdays"]


def test_erasing_the_speaker_leaves_its_heir_nothing_that_was_learned(team):
    tell(team, "We agreed to release on Tuesdays.", "group")

    ok(team.app.v1("POST", "/peers/anna/erase", {"dry_run": False, "transfer_to": "ben"}))

    assert current(team["ben"]) == []


def test_an_export_keeps_it_all(team, llm, tmp_path):
    tell(team, f"🙂 {MUNICH} {STEAK}")
    said = tell(team, BERLIN, visibility="workspace")
    ok(team["anna"].v1("DELETE", item_with(team["anna"], "ribeye")))
    lines, before = export(team), memory_with(team["bot"], "Berlin")

    with serving(tmp_path / "elsewhere") as elsewhere:
        imported(elsewhere, saved(tmp_path / "w.jsonl", lines))
        copy = Team(elsewhere.http, team.workspace)

        assert export(copy)[1:] == lines[1:]
        assert memory_with(copy["bot"], "Berlin") == before
        assert backfill(copy)["messages"] == 0
        assert profile(copy["bot"]) == ["anna lives in Berlin", "anna lives in Munich"]
        delete(copy, said)
        assert "anna lives in Berlin" not in current(copy["bot"])

        next(line for line in lines if "quote" in line)["quote"]["message"] = said
        refused = importing(elsewhere, saved(tmp_path / "bad.jsonl", lines))
        assert "from a message in its `sources`" in " ".join(refused.stderr.split())
