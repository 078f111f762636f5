"""Verify with a real entailment model."""

import re
import threading

import pytest

from sinan.inference.cache import ModelCache
from sinan.inference.runtime import Runtime
from sinan.memory.entailment import MOST_PAIRS
from tests.memory.agents import SHARED, ago, remember, texts, verdict, verify
from tests.models.waiting import ready, status
from tests.support.team import Team, serving

SMALLEST = "cross-encoder/nli-deberta-v3-xsmall"
TERRIFIED, AFRAID = "Priya is terrified of flying.", "Priya is afraid of flying."
HATES, LOVES = "Tomas can't stand cilantro.", "Tomas loves cilantro."


@pytest.fixture(scope="module")
def models(embedder, tmp_path_factory):
    """No embedder loads, so candidates never depend on how far embedding has come."""
    missing = tmp_path_factory.mktemp("models") / "none"
    return embedder | {"embedder": str(missing), "entailment": True, "entailer": SMALLEST}


@pytest.fixture(scope="module")
def server(models, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("store"), models=models) as server:
        yield ready(server)


@pytest.fixture
def team(server):
    return Team(server.http)


@pytest.fixture
def alice(team):
    return team["alice"]


@pytest.fixture
def runs(monkeypatch):
    """The thread and the pair of each run of the model."""
    seen, run = [], Runtime.run

    def watched(self, text, second=None):
        if second is not None:
            seen.append((threading.current_thread().name, text, second))
        return run(self, text, second)

    monkeypatch.setattr(Runtime, "run", watched)
    return seen


def test_a_paraphrase_is_confirmed_and_the_note_says_by_what(team, alice):
    remember(alice, TERRIFIED)
    answer = verify(alice, AFRAID)
    assert (answer["verdict"], answer["support"]["text"]) == ("substantiated", TERRIFIED)
    assert "entailment model" in answer["note"]
    assert "model" not in verify(alice, TERRIFIED)["note"]
    assert status(team)["entailer"] == {"model": SMALLEST, "state": "ready"}


def test_an_opposite_in_other_words_is_contradicted(alice):
    remember(alice, HATES)
    answer = verify(alice, LOVES)
    assert (answer["verdict"], texts(answer["contradicting"])) == ("contradicted", [HATES])
    assert "entailment model" in answer["note"]


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [(LOVES, HATES, "contradicted"), (HATES, LOVES, "substantiated")],
)
def test_the_later_of_two_opposites_wins(alice, earlier, later, expected):
    remember(alice, earlier)
    remember(alice, later)
    assert verdict(alice, LOVES) == expected


def test_one_verb_is_not_taken_for_another(alice):
    remember(alice, "Mei sits 5 hours a day.")
    assert verdict(alice, "Mei runs 5 hours a day.") != "substantiated"


@pytest.mark.parametrize(
    ("stored", "claim"),
    [
        # On each of these the model alone is sure, and wrong.
        ("The staging database is wiped every night.", "The database is erased every night."),
        ("If the tests pass, we ship on Friday.", "We release on Friday."),
        ("Hugo will repair the importer.", "Hugo fixed the importer."),
        ("The alert fired because the disk was full.", "The disk filled because the alert fired."),
        ("Jonas owns a house in Bergen.", "Jonas resides in Bergen."),
        ("Ana has a dog.", "Ana has a cat."),
        (HATES, "Maria loves cilantro."),
        ("仓库里的纸箱卖光了。", "仓库里的纸箱没有剩余。"),
        ("张伟已经把烟戒了。", "张伟还在抽烟。"),
    ],
)
def test_the_model_is_not_believed_beyond_wording(alice, stored, claim):
    remember(alice, stored)
    assert verdict(alice, claim) == "unsubstantiated"


def test_a_structural_contradiction_stands_against_a_later_paraphrase(alice):
    remember(alice, "Priya is not afraid of flying.", occurred_at=ago(9))
    remember(alice, TERRIFIED)
    assert verdict(alice, AFRAID) == "contradicted"


def test_a_paraphrase_that_a_later_memory_denies_confirms_nothing(team, alice):
    remember(alice, TERRIFIED, **SHARED)
    remember(team["bob"], "Priya is not terrified of flying.", **SHARED)
    assert verdict(alice, AFRAID) != "substantiated"


def test_a_retraction_that_repeats_the_memory_confirms_no_paraphrase(alice):
    old = remember(alice, TERRIFIED)
    remember(alice, TERRIFIED, retracts=[old["id"]])
    assert verdict(alice, AFRAID) == "unsubstantiated"


def test_a_failed_check_and_another_scope_confirm_nothing(alice):
    remember(alice, TERRIFIED, scope="year=2020")
    assert verdict(alice, AFRAID, scope="year=2020") == "substantiated"
    assert verdict(alice, AFRAID, scope="year=2024") == "unsubstantiated"
    remember(alice, HATES, verify_cmd="ask", verify_result="fail")
    assert verdict(alice, LOVES) == "unsubstantiated"


def test_a_record_that_the_model_cannot_read_to_its_end_is_not_judged(alice):
    remember(alice, f"Priya is terrified of flying {'zq' * 450}.")
    assert verdict(alice, AFRAID) == "unsubstantiated"


def test_few_pairs_are_judged_each_once_and_by_a_reader(alice, runs):
    for trait in ["tall", "kind", "punctual", "curious", "frugal", "witty", "patient", "stubborn"]:
        remember(alice, f"Noor is {trait}.")
    verify(alice, "Noor is ticklish.")
    verify(alice, "Noor is ticklish.")
    assert 0 < len(runs) == len(set(runs)) < MOST_PAIRS
    assert all(thread.startswith("sinan-reader") for thread, *_ in runs)


def test_hidden_memories_change_nothing(team, alice, runs):
    remember(alice, "Ines is terrified of heights.", **SHARED)

    def answer():
        found = team["bob"].v1("POST", "/verify", {"claim": "Ines is afraid of heights."})
        return re.sub(r'"weight":[^,]*', "", found.text)

    before = answer()
    for secret in ("fond", "fearless", "tired", "unaware", "ignorant"):
        remember(alice, f"Ines is {secret} of heights.", visibility="private")
    assert '"substantiated"' in before
    assert answer() == before
    assert {text for _, text, _ in runs} == {"Ines is terrified of heights."}


@pytest.mark.usefixtures("server")
def test_structure_answers_while_the_model_loads(models, tmp_path, monkeypatch):
    arrived, converted = threading.Event(), ModelCache.converted

    def slowly(self, model, task):
        assert model != SMALLEST or arrived.wait(60)
        return converted(self, model, task)

    monkeypatch.setattr(ModelCache, "converted", slowly)
    with serving(tmp_path, models=models) as server:
        team = Team(server.http)
        remember(team["alice"], TERRIFIED)
        assert server.http.get("/ready").status_code == 503
        assert status(team)["entailer"]["state"] == "loading"
        assert verdict(team["alice"], TERRIFIED) == "substantiated"
        assert verdict(team["alice"], AFRAID) == "unsubstantiated"
        arrived.set()
        ready(server)
        assert verdict(team["alice"], AFRAID) == "substantiated"


def test_a_model_that_will_not_load_leaves_structure(models, embedder, tmp_path):
    broken = models | {"embedder": embedder["embedder"], "entailer": str(tmp_path / "gone")}
    with serving(tmp_path, models=broken) as server:
        team = Team(ready(server).http)
        remember(team["alice"], TERRIFIED)
        assert verdict(team["alice"], TERRIFIED) == "substantiated"
        assert verdict(team["alice"], AFRAID) == "unsubstantiated"
        now = status(team)
    assert now["entailer"]["state"] == "failed"
    assert now["health"].endswith("no such folder. Verify goes by structure only.")
