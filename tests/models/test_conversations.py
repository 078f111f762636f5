"""A conversation as the query, with a stand-in for an embeddings API."""

import pytest

from tests.memory.agents import recall
from tests.models.waiting import embedded, note, ready, relevant
from tests.support.team import Team, ok, serving

CAR, DOCTOR, LUNCH = "We bought a sedan", "Call the doctor", "Lunch is at noon"
ROSES, VIOLIN = "Water the roses", "Tune the violin"


@pytest.fixture
def team(api, tmp_path):
    with serving(tmp_path, models=api.settings()) as server:
        team = Team(ready(server).http)
        note(team, CAR, DOCTOR, LUNCH, ROSES, VIOLIN)
        embedded(team)
        yield team


def sent(api, team, *lines):
    """The texts of each request that the API gets for a search of these lines."""
    requests = []
    api.status = lambda texts: requests.append(texts) or 200
    team.app.search("\n".join(lines))
    return requests


def test_the_last_turn_counts_most(team):
    car, doctor = "user: my automobile broke", "user: my physician moved"
    assert team.app.search(f"{car}\n{doctor}", limit=2) == [DOCTOR, CAR]
    assert team.app.search(f"{doctor}\n{car}", limit=2) == [CAR, DOCTOR]


def test_earlier_talk_does_not_drown_the_last_turn(team):
    talk = [f"user: my {topic} again" for topic in ("holiday", "rent", "match", "food", "pets")]
    turns = [*talk, *talk, "user: which automobile?"]
    assert relevant(team.app, " ".join(turns)) == []
    assert relevant(team.app, "\n".join(turns)) == [CAR]


def test_a_subject_from_an_earlier_turn_is_still_found(team):
    turns = ["user: which automobile?", "bot: let me look", "user: yes, please go ahead"]
    assert relevant(team.app, "\n".join(turns)) == [CAR]


def test_one_line_is_one_text(api, team):
    assert sent(api, team, "which automobile?") == [["which automobile?"]]


@pytest.mark.parametrize("filler", ["", "ok", "```", "-" * 40, "Assistant:", "助手：", "好的"])
def test_a_line_that_says_nothing_is_not_embedded(api, team, filler):
    assert sent(api, team, "which automobile?", filler) == [[f"which automobile?\n{filler}"]]


@pytest.mark.parametrize(
    "turns",
    [
        ("user: my automobile broke", "bot: what a pity", "user: who can mend it?"),
        ("用户：我的车坏了", "助手：真可惜", "用户：谁能修？"),
    ],
    ids=["English", "Chinese"],
)
def test_the_next_query_sends_only_what_is_new_in_one_request(api, team, turns):
    first, second, third = turns
    assert sent(api, team, first, second) == [[f"{first}\n{second}", second, first]]
    assert sent(api, team, *turns) == [["\n".join(turns), third]]
    assert sent(api, team, *turns) == []


def test_of_many_lines_only_the_latest_are_embedded(api, team):
    turns = [f"user: turn number {number}" for number in range(500)]
    ((_, *lines),) = sent(api, team, *turns)
    assert lines == turns[:-8:-1]


def test_long_lines_at_most_double_what_the_model_reads(api, team):
    turns = [f"Start {n}. {'The committee read the minutes. ' * 80}End {n}." for n in range(7)]
    ((whole, *lines),) = sent(api, team, *turns)
    assert sum(map(len, lines)) < 1.1 * len(whole) < len(turns[0])
    assert lines[0].startswith("Start 6.")
    assert lines[0].endswith("End 6.")


def test_a_refused_conversation_goes_by_keyword(api, team):
    api.status = lambda texts: 400 if "user: which sedan?" in texts else 200
    assert relevant(team.app, "user: my physician moved\nuser: which sedan?") == [CAR]


def test_a_record_like_most_others_gives_way_to_a_distinctive_one(team):
    note(team, *(f"Water the roses {number}" for number in range(20)))
    embedded(team)
    turns = "user: garden and instrument\nuser: garden, garden, garden, instrument, instrument"
    assert team.app.search(turns, limit=1) == [VIOLIN]


def test_hidden_records_do_not_make_a_readable_one_bland(team):
    team.session("room", "alice", "bob", "carol")
    for text in (CAR, ROSES, VIOLIN, LUNCH):
        team["alice"].say("room", text)
    query = {"query": "user: garden and instrument\nuser: instrument, then garden"}

    def answers():
        embedded(team)
        hits = recall(team["bob"], query["query"])
        return ok(team["bob"].v1("POST", "/route", query)), hits

    before = answers()
    note(team, *[ROSES] * 30, by="carol", session="room", visibility="private")
    assert answers() == before
    assert ROSES in str(before)
    assert VIOLIN in str(before)
