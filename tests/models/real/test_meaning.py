"""Search by meaning, with a real model."""

import os
import random
import re
import subprocess
import sys
from statistics import fmean

import pytest

from benchmarks import harness, shapes
from tests.memory.agents import recall, recalled, remember, verify
from tests.models.waiting import embedded, note, ready, relevant, status
from tests.support.team import ADMIN_KEY, Team, ok, serving

DOG = "We adopted a puppy from the shelter"
NOTES = [
    DOG,
    "The quarterly budget was approved",
    "Backups run nightly at two",
    "Flights to Oslo are booked",
    "The printer is out of toner",
]
ABOUT_THE_DOG, UNRELATED = "Who got a new dog?", "How do volcanoes erupt?"


@pytest.fixture
def team(twins):
    return Team(twins[0].http)


def test_a_paraphrase_is_found_on_every_surface(team):
    note(team, DOG, session="family")
    note(team, *NOTES[1:], by="bob")
    embedded(team)
    assert team.app.search(ABOUT_THE_DOG, limit=1) == [DOG]
    assert relevant(team.app, ABOUT_THE_DOG) == recalled(team.app, ABOUT_THE_DOG) == [DOG]
    plan = ok(team.app.v1("POST", "/route", {"query": ABOUT_THE_DOG}))
    assert [lead["id"] for lead in plan["sessions"] + plan["peers"]] == ["family", "alice"]


def test_an_unrelated_query_gets_no_context(team):
    note(team, *NOTES)
    embedded(team)
    assert relevant(team.app, UNRELATED) == []
    assert len(team.app.search(UNRELATED, limit=5)) == 5


def test_a_memory_passes_the_threshold_by_meaning(team):
    for text in NOTES:
        remember(team["alice"], text)
    embedded(team)
    assert recalled(team["alice"], ABOUT_THE_DOG) == [DOG]
    assert recall(team["alice"], UNRELATED)["reason"] == "below-threshold"


def test_similarity_finds_a_candidate_and_gives_no_verdict(team):
    remember(team["alice"], DOG)
    embedded(team)
    answer = verify(team["alice"], "They bought their dog at a pet shop")
    assert (answer["verdict"], answer["closest"]["text"]) == ("unsubstantiated", DOG)


def test_the_end_of_a_long_text_is_found(team):
    long = "The committee reviewed the minutes of the last meeting. " * 150 + "\n\n"
    long += f"{DOG}. She barks at the postman and loves her walks. " * 8
    note(team, long, *NOTES[1:])
    embedded(team)
    assert team.app.search(ABOUT_THE_DOG, limit=1) == [long]


def test_hidden_records_change_no_score(twins):
    """The hidden ones are nearer to the queries, and are embedded between the readable ones."""
    hidden = ["I got a new dog", "dog " * 400, "My salary pays for the dog", "Oslo trip cancelled"]
    answers = []
    for server, secrets in zip(twins, (hidden * 3, []), strict=True):
        team, chance = Team(server.http, "twin"), random.Random(3)
        team.session("room", "alice", "bob", "carol")
        for minute, text in enumerate(NOTES * 2):
            at = f"2024-03-02T10:{minute:02}:00Z"
            team[chance.choice(["alice", "bob"])].say("room", f"{text} ({minute})", at=at)
            for secret in secrets[minute : minute + 3]:
                team["carol"].say("room", secret, at=at, visibility="private")
        for text in secrets[:4]:
            remember(team["carol"], text)
        for text in NOTES:
            remember(team["alice"], text, visibility="workspace", occurred_at="2024-03-01T00:00:00")
        embedded(team)
        answers.append(
            [
                re.sub(r'\b[A-Za-z0-9]{21}\b|"\w+_at":"(?!2024-03)[^"]*"', "", answer.text)
                for query in (ABOUT_THE_DOG, "travel plans", "budget", UNRELATED)
                for answer in (
                    team["bob"].v3("POST", "/search", {"query": query}),
                    team["bob"].v1("POST", "/route", {"query": query}),
                    team["bob"].v1("POST", "/context", {"query": query}),
                    team["bob"].v1("POST", "/recall", {"query": query}),
                    team["bob"].v1("POST", "/verify", {"claim": query}),
                )
            ]
        )
    assert answers[0] == answers[1]
    assert all(DOG in answer for answer in answers[0][2:4])


def test_questions_do_not_crowd_out_the_latest_statement(twins):
    """The model finds "Does anyone know the port?" nearer to the query than any answer."""
    with harness.client(twins[0].url, ADMIN_KEY) as http:
        (pairs,) = harness.score(http, [shapes.group_channel()], shapes.TOP).values()
    plain, ours = map(fmean, zip(*pairs, strict=True))
    assert ours > 0.85 > plain


def test_a_model_that_will_not_load_leaves_keyword_search(embedder, tmp_path):
    with serving(tmp_path, models=embedder | {"embedder": str(tmp_path / "gone")}) as server:
        team = Team(ready(server).http)
        note(team, *NOTES)
        assert relevant(team.app, "puppy") == [DOG]
        now = status(team)
    assert (now["embedder"]["state"], now["pending"]["embeddings"]) == ("failed", 5)
    assert "no such folder" in now["health"]


@pytest.mark.usefixtures("twins")
def test_the_server_runs_a_model_without_torch(embedder):
    program = f"""
import sys, sinan.app
from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache
from sinan.inference.encoders import load_encoder
settings = ModelSettings(**{embedder})
vector = load_encoder(settings, ModelCache(settings.cache_dir)).query("hi")
print(vector.size, "torch" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout.split() == ["384", "False"], ran.stderr


def test_the_runtime_keeps_no_telemetry(tmp_path):
    """With it on, a device id and a queue of reports appear in the user's cache."""
    home = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", "import sinan.inference.runtime"], env=home, check=True)
    assert list(tmp_path.iterdir()) == []
