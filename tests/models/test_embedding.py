"""The background job and its faults, with a stand-in for an embeddings API."""

import threading
from contextlib import contextmanager

import pytest
from sqlalchemy import func, select

from sinan.repository import vectors as kept
from sinan.repository.tables import vectors
from tests.models.waiting import embedded, note, ready, relevant, status, until
from tests.support import process
from tests.support.team import ADMIN_KEY, Team, ok, serving

CAR, DOCTOR, LUNCH = "We bought a sedan", "Call the doctor", "Lunch is at noon"


@pytest.fixture
def start(api, tmp_path):
    @contextmanager
    def start(**settings):
        with serving(tmp_path, models=api.settings(**settings)) as server:
            team = Team(ready(server).http, "team")
            team.server = server
            yield team

    return start


@pytest.fixture
def team(start):
    with start() as team:
        yield team


@contextmanager
def held(api, text):
    """The API does not answer for this text until the block ends."""
    released = threading.Event()
    api.status = lambda texts: 200 if text not in texts or released.wait(60) else 503
    try:
        yield released.set
    finally:
        released.set()


def stored(team):
    with team.server.database.read() as db:
        return db.scalar(select(func.count()).select_from(vectors))


def in_memory(team):
    """How many rows of vectors the server holds that are not blank."""
    cache = team.server.config.app.state.services.index.embedder.space.cache
    return sum(int(m.room.packed.any(axis=1).sum()) for m in list(cache._matrices.values()))


def test_neither_a_write_nor_a_query_waits_for_embedding(api, team):
    note(team, CAR, LUNCH)
    embedded(team)
    with held(api, DOCTOR):
        note(team, DOCTOR)
        until(lambda: DOCTOR in api.texts)
        note(team, "The printer is broken")
        assert status(team)["pending"]["embeddings"] == 2
        assert relevant(team.app, "automobile") == [CAR]
        assert relevant(team.app, "doctor") == [DOCTOR]
        assert relevant(team.app, "physician") == []
    embedded(team)
    assert relevant(team.app, "physician") == [DOCTOR]


def test_a_record_with_no_vector_yet_keeps_its_place(api, team):
    note(team, "The sedan is blue", "The sedan is fast", LUNCH)
    embedded(team)
    with held(api, "The sedan needs tyres"):
        note(team, "The sedan needs tyres")
        assert team.app.search("sedan tyres", limit=1) == ["The sedan needs tyres"]


def test_the_server_is_not_ready_until_the_model_is(api, tmp_path):
    released = threading.Event()
    api.status = lambda _: 200 if released.wait(60) else 503
    with serving(tmp_path, models=api.settings()) as server:
        team = Team(server.http)
        note(team, CAR, LUNCH)
        assert server.http.get("/ready").status_code == 503
        assert status(team)["embedder"]["state"] == "loading"
        assert relevant(team.app, "sedan") == [CAR]
        released.set()
        ready(server)


def test_an_outage_leaves_keyword_search_and_is_made_up_for(api, team, caplog):
    note(team, CAR, LUNCH)
    embedded(team)
    api.status = lambda _: 503
    note(team, DOCTOR)
    assert relevant(team.app, "sedan") == [CAR]
    during = status(team)
    assert (during["embedder"]["state"], during["pending"]["embeddings"]) == ("failed", 1)
    assert "503" in during["health"]
    assert DOCTOR not in during["health"] + caplog.text
    api.status = lambda _: 200
    embedded(team)
    assert status(team)["health"] == "ok"
    assert relevant(team.app, "physician") == [DOCTOR]


def test_a_failure_stands_until_the_api_has_answered_again(api, team, monkeypatch):
    note(team, CAR)
    embedded(team)
    paused, resumed = threading.Semaphore(0), threading.Semaphore(0)

    def pausing(real):
        def call(*args):
            if threading.current_thread().name == "sinan-embedder":
                paused.release()
                resumed.acquire(timeout=60)
            return real(*args)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(kept, "present_generation", pausing(kept.present_generation))
        assert paused.acquire(timeout=60)  # the job has found nothing wrong
        patch.setattr(kept, "behind", pausing(kept.behind))
        api.status = lambda _: 503
        relevant(team.app, "physician")
        resumed.release()
        assert paused.acquire(timeout=60)
        health = status(team)["health"]
    resumed.release()
    assert "503" in health


def test_a_text_that_the_api_refuses_holds_up_no_other(api, team):
    api.status = lambda texts: 400 if CAR in texts else 200
    note(team, CAR, " ", DOCTOR, LUNCH)
    embedded(team)
    assert relevant(team.app, "physician") == [DOCTOR]
    assert relevant(team.app, "sedan") == [CAR]


def test_a_record_that_keeps_failing_does_not_switch_meaning_off(api, team):
    note(team, CAR, LUNCH)
    embedded(team)
    api.status = lambda texts: 503 if DOCTOR in texts else 200
    note(team, DOCTOR, visibility="private")
    until(lambda: "held up" in status(team)["health"])
    assert relevant(team.app, "automobile") == [CAR]
    other = Team(team.http)
    note(other, CAR)
    embedded(other)


def test_erasing_removes_vectors_from_the_store_and_from_memory(team):
    car, *_ = note(team, CAR, DOCTOR, LUNCH)
    embedded(team)
    assert relevant(team.app, "automobile") == [CAR]
    assert (stored(team), in_memory(team)) == (3, 3)
    ok(team.app.v1("DELETE", f"/records/{car}"))
    assert stored(team) == 2
    until(lambda: in_memory(team) == 2)  # though nobody searches
    assert relevant(team.app, "automobile") == []
    ok(team.app.v3("DELETE", "/sessions/notes"))
    ok(team.app.v3("DELETE", ""))
    assert stored(team) == 0
    until(lambda: in_memory(team) == 0)


def test_a_record_erased_while_it_is_embedded_leaves_no_vector(api, team):
    with held(api, CAR):
        car, _ = note(team, CAR, LUNCH)
        until(lambda: CAR in api.texts)
        ok(team.app.v1("DELETE", f"/records/{car}"))
    embedded(team)
    assert stored(team) == 1


@pytest.mark.parametrize(
    ("name", "behind_it"),
    [("other", {}), ("other", {"width": 200}), ("standin", {"salt": "retrained"})],
    ids=["same dimension", "another dimension", "same name"],
)
def test_the_embedder_changed(api, start, name, behind_it):
    with start() as team:
        note(team, CAR, DOCTOR, LUNCH)
        embedded(team)
    vars(api).update(behind_it)
    with held(api, CAR) as release, start(embedder=name) as team:
        now = status(team)
        assert now["embedder"] == {"model": name, "state": "ready", "changed": True}
        assert now["pending"]["embeddings"] == now["counts"]["messages"] == 3
        assert relevant(team.app, "sedan") == [CAR]
        assert relevant(team.app, "automobile") == []  # the old vectors are not compared
        release()
        embedded(team)
        assert relevant(team.app, "automobile") == [CAR]
        assert stored(team) == 3


@pytest.mark.slow
def test_embedding_goes_on_after_a_crash_and_repeats_nothing(api, start, tmp_path):
    variables = {f"SINAN_MODELS__{name.upper()}": value for name, value in api.settings().items()}
    variables |= {"SINAN_MODELS__ENABLED": "true", "SINAN_ADMIN_KEY": ADMIN_KEY}
    with held(api, DOCTOR), process.serve(tmp_path, **variables) as server:
        team = Team(server.http, "team")
        note(team, CAR, LUNCH)
        embedded(team)
        note(team, DOCTOR)
        until(lambda: DOCTOR in api.texts)
    with start() as team:
        embedded(team)
        assert not status(team)["embedder"]["changed"]
        assert relevant(team.app, "physician") == [DOCTOR]
    assert api.texts.count(CAR) == 1


@pytest.mark.slow
def test_two_servers_embed_one_store(api, start):
    with start() as one, start() as two:
        for round_ in range(5):
            note(one, *(f"Filler {round_} {number}" for number in range(10)))
            note(two, f"{LUNCH} {round_}")
        note(two, CAR)
        embedded(one)
        assert stored(one) == 56
        assert relevant(one.app, "automobile") == relevant(two.app, "automobile") == [CAR]


def test_the_server_that_started_last_decides_the_embedder(start):
    with start() as old, start(embedder="other") as new:
        note(old, CAR, LUNCH)
        until(lambda: "another server" in status(old)["health"])
        embedded(new)
        assert relevant(new.app, "automobile") == relevant(old.app, "sedan") == [CAR]


def test_embedding_does_not_put_off_the_scrub_of_a_large_store(api, team):
    """That scrub starts only when nobody has asked for a write for a while."""
    with held(api, CAR):
        note(team, CAR)
        asked = team.server.database.writer.last_asked
    embedded(team)
    assert team.server.database.writer.last_asked == asked


def test_the_passage_nearest_in_meaning_is_the_one_shown(team):
    filler = "The committee met and talked about the weather until it was dark. " * 5
    note(team, "\n\n".join([filler] * 6 + ["sedan " * 40] + [filler] * 6))
    embedded(team)
    (block,) = team.app.context("automobile", tokens=200)["blocks"]
    assert "sedan" in block["text"]
