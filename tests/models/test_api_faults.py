"""An embeddings API that misbehaves, or is badly named in the settings."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sinan.config import ModelSettings
from sinan.inference import encoders
from sinan.inference.failures import RateLimited
from sinan.memory.digest import DigestCounts
from sinan.search import embedding
from tests.memory.agents import remember
from tests.models.waiting import embedded, note, ready, relevant, status, until
from tests.support.team import Team, ok, serving

CAR, DOCTOR, LUNCH = "We bought a sedan", "Call the doctor", "Lunch is at noon"
SECRET = "The vault opens at nine"


@pytest.fixture
def team(api, tmp_path):
    with serving(tmp_path, models=api.settings()) as server:
        team = Team(ready(server).http)
        note(team, CAR, LUNCH)
        embedded(team)
        yield team


def one(embedding):
    return json.dumps({"data": [{"index": 0, "embedding": embedding}]}).encode()


NOT_VECTORS = {
    "nulls": one([None] * 256),
    "too large a number": one([10**400] * 256),
    "nested without end": b"[" * 100_000,
    "a page": b"<html>Blocked</html>",
}


@pytest.mark.parametrize("body", NOT_VECTORS.values(), ids=NOT_VECTORS)
def test_an_answer_that_is_no_vector_costs_only_its_own_text(api, team, body):
    api.body = lambda texts: body if texts in ([SECRET], ["sedan"]) else None
    assert relevant(team.app, "sedan") == [CAR]
    note(team, SECRET, by="carol", visibility="private")
    note(team, DOCTOR)
    until(lambda: relevant(team.app, "physician") == [DOCTOR], seconds=5)


def test_a_query_that_a_firewall_blocks_changes_no_other_search(api, team):
    api.status = lambda texts: 403 if texts == ["sedan"] else 200
    assert relevant(team.app, "sedan") == [CAR]
    assert relevant(team.app, "automobile") == [CAR]


def test_a_hidden_record_that_always_fails_is_passed_in_the_end(api, team, monkeypatch):
    monkeypatch.setattr(embedding, "_PATIENCE_SECONDS", 1)
    api.status = lambda texts: 502 if SECRET in texts else 200
    note(team, SECRET, by="carol", visibility="private")
    note(team, DOCTOR)
    until(lambda: relevant(team.app, "physician") == [DOCTOR], seconds=10)
    until(lambda: status(team)["health"] == "ok")


def test_an_api_that_refuses_everything_is_reported_with_no_write(api, team):
    api.status = lambda _: 500
    assert relevant(team.app, "sedan") == [CAR]
    until(lambda: "500" in status(team)["health"], seconds=5)


@pytest.mark.slow
def test_a_search_does_not_wait_for_an_answer_that_trickles(api, team):
    api.padding_seconds = 10
    began = time.monotonic()
    assert relevant(team.app, "sedan") == [CAR]
    assert time.monotonic() - began < 6


def test_searches_that_wait_for_the_api_hold_up_nothing_else(api, team, monkeypatch):
    monkeypatch.setattr(encoders, "_QUERY_SECONDS", 600)
    alice, released = team["alice"], threading.Event()
    api.status = lambda texts: released.wait() and 200 if "automobile" in texts[0] else 200
    file = {"file": ("notes.txt", b"Minutes", "text/plain")}

    with ThreadPoolExecutor(20) as pool:
        searches = [pool.submit(relevant, team.app, f"automobile {n}") for n in range(20)]
        try:
            until(lambda: sum("automobile" in text for text in api.texts) >= 8)
            note(team, DOCTOR, "The committee read the minutes. " * 400)
            upload = "/sessions/notes/messages/upload"
            ok(alice.v3("POST", upload, data={"peer_id": "alice"}, files=file))
            remember(alice, "Heron port -> 80")
            ok(alice.request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))
            ok(alice.v3("POST", "/sessions/notes/messages/list"))
            assert not any(search.done() for search in searches)
        finally:
            released.set()

        assert all(CAR in search.result() for search in searches)  # none fell back to keywords


def test_a_context_that_waits_for_the_api_is_counted_once(team, monkeypatch):
    counted = []
    monkeypatch.setattr(DigestCounts, "note", lambda *_, empty: counted.append(empty))
    assert relevant(team.app, "automobile") == [CAR]
    assert counted == [True]


def test_an_api_that_takes_few_texts_at_once_embeds_a_long_record(api, tmp_path):
    api.status = lambda texts: 413 if len(texts) > 10 else 200
    long = "The committee read the minutes of the last meeting. " * 400 + f"\n\n{CAR}. " * 40
    with serving(tmp_path, models=api.settings()) as server:
        team = Team(ready(server).http)
        assert status(team)["health"] == "ok"
        note(team, long, LUNCH, DOCTOR)
        embedded(team)
        assert team.app.search("automobile", limit=1) == [long]


def test_a_model_that_is_swapped_under_a_running_server_is_noticed(api, team, monkeypatch):
    monkeypatch.setattr(embedding, "_RECHECK_SECONDS", 0.1)
    api.salt = "retrained"
    until(lambda: relevant(team.app, "automobile") == [CAR], seconds=10)
    assert status(team)["embedder"]["changed"]


def test_an_idle_server_asks_the_api_nothing(api, team, monkeypatch):
    monkeypatch.setattr(embedding, "_RECHECK_SECONDS", 0.1)
    asked = len(api.texts)
    time.sleep(2.5)
    assert len(api.texts) <= asked + 1  # the check that follows the last use


@pytest.mark.parametrize("ending", ["/", "/embeddings", "?api-version=1"])
def test_the_address_may_be_written_as_providers_give_it(api, tmp_path, ending):
    with serving(tmp_path, models=api.settings(embedder_url=api.url + ending)) as server:
        assert status(Team(ready(server).http))["health"] == "ok"
    assert api.query == ending.partition("?")[2]


@pytest.mark.parametrize(
    ("code", "setting"), [(401, "embedder_api_key"), (404, "embedder_url"), (301, "embedder_url")]
)
def test_a_refusal_names_the_setting_to_check(api, tmp_path, code, setting):
    api.status = lambda _: code
    with serving(tmp_path, models=api.settings()) as server:
        assert f"models.{setting}" in status(Team(ready(server).http))["health"]


@pytest.mark.parametrize("code", [429, 503])
def test_nothing_is_sent_during_a_pause_that_the_api_asked_for(api, code):
    encoder = encoders.RemoteEncoder(ModelSettings(**api.settings()))
    api.status, api.retry_after = lambda _: code, "600"
    with pytest.raises(RateLimited):
        encoder.documents([CAR])
    api.status = lambda _: 200
    with pytest.raises(RateLimited):
        encoder.query(LUNCH)
    assert api.texts == [CAR]


def test_a_pause_shows_in_the_status_and_search_goes_on_by_keyword(api, team):
    api.status, api.retry_after = lambda _: 429, "600"
    note(team, DOCTOR)
    until(lambda: "Retry-After" in status(team)["health"])
    sent = list(api.texts)
    assert (relevant(team.app, "doctor"), api.texts) == ([DOCTOR], sent)


@pytest.mark.slow
def test_a_record_is_embedded_once_the_pause_is_over(api, team):
    codes = [429]
    api.status, api.retry_after = lambda _: codes.pop() if codes else 200, "1"
    note(team, DOCTOR)
    until(lambda: relevant(team.app, "physician") == [DOCTOR])
    assert not codes
