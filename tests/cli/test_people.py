import json

import pytest

from tests.memory.agents import remember
from tests.people.profiles import memories, profile
from tests.support.team import ok


@pytest.fixture
def bot(team):
    team.session("chat", "bot", "anna", closed=True)
    team.session("group", "bot", "anna", "ben")
    team["anna"].say("chat", "I'm vegetarian.", at="2026-01-02T12:00:00Z")
    remember(team["bot"].heard_in("chat"), "Keeps bees")
    return team["bot"]


def rows(result):
    return [row.split(maxsplit=2) for row in result.stdout.splitlines()[1:]]


def test_a_profile_is_shown_with_dates_and_sources_under_its_audience(sinan, bot):
    noted, said = rows(sinan("profile", "show", "anna", by=bot))
    assert noted[2].split() == ["noted", "by", "bot", "in", "chat", "Keeps", "bees"]
    assert said[1].startswith("2026-01-0")
    assert said[2].split() == ["said", "in", "chat", "I'm", "vegetarian."]

    in_group = sinan("profile", "show", "anna", "--audience", "group", by=bot)
    assert (in_group.exit_code, in_group.stdout) == (0, "")


def test_json_has_every_page(sinan, team, bot):
    said = [{"peer_id": "anna", "content": f"I love Walrus{n}."} for n in range(100)]
    ok(team.app.v3("POST", "/sessions/chat/messages", {"messages": said}))
    assert len(json.loads(sinan("profile", "show", "anna", "--json", by=bot).stdout)) == 102


def test_an_item_is_corrected_and_forgotten(sinan, team, bot):
    anna = team["anna"]
    (noted, *_), (said, *_) = rows(sinan("profile", "show", "anna", by=anna))
    assert sinan("profile", "forget", "anna", noted, by=anna, stdin="n\n").exit_code == 1
    assert sinan("profile", "forget", "anna", said, "--yes", by=team["ben"]).exit_code == 4
    assert "profile show" in sinan("profile", "forget", "anna", "..", "--yes", by=anna).stderr

    sinan("profile", "correct", "anna", noted, "-", by=anna, stdin="养了两只猫\n")
    forgot = sinan("profile", "forget", "anna", said, by=anna, stdin="y\n")

    assert profile(bot) == ["养了两只猫"]
    assert f"sinan erase {said.partition(':')[0]}" in forgot.stderr


def test_about_says_whom_a_command_concerns(sinan, bot):
    sinan("remember", "User lives in Oslo", "--about", "anna", by=bot)
    sinan("remember", "User lives in Rome", "--about", "ben", by=bot)
    sinan("remember", "We shut at six", "--about", "", "--audience", "chat", by=bot)
    assert memories(bot)["We shut at six"] is None

    (hit,) = rows(sinan("recall", "user lives", "--about", "ben", by=bot))
    assert hit[2].endswith("User lives in Rome (about ben)")
    codes = [sinan("verify", "User lives in Oslo", "--about", p, by=bot) for p in ("anna", "ben")]
    assert [each.exit_code for each in codes] == [0, 10]
    assert "vegetarian" in sinan("context", "Any plans?", "--about", "anna", by=bot).stdout


def test_a_pin_stays_until_it_is_taken_off(sinan, team):
    for flags, pinned in [(["--pin"], True), ([], True), (["--unpin"], False)]:
        made = sinan("remember", "Sign every commit", "--json", *flags, by=team["alice"])
        assert ("Sign" in sinan("context", "Any plans?", by=team["alice"]).stdout) == pinned
        shown = sinan("show", json.loads(made.stdout)["id"], by=team["alice"])
        assert ("pinned" in shown.stdout) == pinned


def test_erasing_a_person_first_tells_of_the_memories_about_them(sinan, team, bot):
    counted = "others' memories about it: 1"
    assert counted in sinan("erase-peer", "anna", "--dry-run", "--yes", by=team.app).stdout
    declined = sinan("erase-peer", "anna", by=team.app, stdin="n\n")
    assert (declined.exit_code, counted in declined.stderr) == (1, True)
    assert sinan("erase-peer", "anna", "--yes", by=bot).exit_code == 6
    assert memories(bot) == {"Keeps bees": "anna"}

    assert "Erased anna" in sinan("erase-peer", "anna", by=team.app, stdin="y\n").stdout
    assert memories(bot) == {}
