"""Rate limits, metrics and logs."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sinan.logs import Lines
from tests.support.team import ADMIN_KEY, Team, ok, serving


def test_a_key_past_its_rate_is_told_when_to_come_back_and_others_go_on(tmp_path):
    with serving(tmp_path, limits={"requests_per_second": 0.5}) as server:
        team = Team(server.http)
        answers = [team["alice"].v1("GET", "/memories") for _ in range(30)]
        assert [answer.status_code for answer in answers[:5]] == [200] * 5
        refused = next(answer for answer in answers if answer.status_code == 429)
        assert refused.headers["retry-after"] in ("1", "2")
        assert "limits.requests_per_second" in refused.text
        ok(team["bob"].v1("GET", "/memories"))


def test_streams_opened_at_once_keep_to_the_limit(tmp_path):
    with serving(tmp_path, limits={"streams_for_a_peer": 2}) as server:
        bob, all_answered = Team(server.http)["bob"], threading.Barrier(40, timeout=60)
        url = f"/v1/workspaces/{bob.workspace}/inbox/stream"
        key = {"Authorization": f"Bearer {bob.key}"}

        def hold(_):
            with server.http.stream("GET", url, headers=key) as answer:
                all_answered.wait()
                return answer.status_code

        with ThreadPoolExecutor(40) as pool:
            assert sorted(pool.map(hold, range(40))) == [200] * 2 + [429] * 38


def scrape(server, key):
    return server.http.get("/metrics", headers={"Authorization": f"Bearer {key}"})


def test_metrics_need_their_key_and_hold_nothing_from_a_request(tmp_path):
    with serving(tmp_path, metrics_key="only-for-metrics") as server:
        team = Team(server.http, "secretspace")
        team.app.say("secretroom", "secret text", by="secretpeer")
        team.app.v1("PUT", "/entities/secret name", {"aliases": []})
        team.app.request("SECRET", "/v1/secret")
        keys = ("wrong", team.app.key, ADMIN_KEY, "only-for-metrics")
        assert [scrape(server, key).status_code for key in keys] == [401, 403, 200, 200]
        assert server.http.get("/metrics").status_code == 401
        elsewhere = {"Authorization": "Bearer only-for-metrics"}
        assert team.app.v1("GET", "/status", headers=elsewhere).status_code == 401
        text = scrape(server, ADMIN_KEY).text

    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["sinan_requests_total", "201", "add_messages"] == 1
    assert samples["sinan_request_seconds_count", "add_messages"] == 1
    assert samples[("sinan_database_up",)] == 1
    assert "secret" not in text.lower()


@pytest.fixture
def logged():
    lines, logger = [], logging.getLogger("sinan")
    handler, level = logging.Handler(), logger.level
    handler.emit = lambda record: lines.append(Lines(as_json=True).format(record))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    yield lines
    logger.removeHandler(handler)
    logger.setLevel(level)


def test_a_crash_is_logged_under_its_request_with_no_text_and_no_key(team, logged, monkeypatch):
    def crash(_db, _workspace, query, *_):
        raise ValueError(f"cannot parse {query}")

    monkeypatch.setattr("sinan.conversations.messages.read_query", crash)
    answer = team["alice"].v3("POST", "/search?secret", {"query": "my secret"})

    assert answer.status_code == 500
    id_ = answer.headers["x-request-id"]
    assert id_ in answer.text
    failure, outcome = (line for line in map(json.loads, logged) if line.get("request_id") == id_)
    assert (failure["exception"][0], failure["exception"][-1][-8:]) == (
        "builtins.ValueError",
        "in crash",
    )
    assert (outcome["operation"], outcome["status"]) == ("search_workspace", 500)
    assert not [line for line in logged if "secret" in line or "sk-" in line]


def test_what_a_library_logs_about_an_upload_does_not_quote_it(team, caplog):
    pdf = b"%PDF-1.4\n1 0 obj\n<< /secret 1 /secret 2 >>\nendobj\n"
    pdf += b"trailer\n<< /Root 1 0 R >>\nstartxref\n9\n%%EOF"
    upload = {"files": {"file": ("a.pdf", pdf, "application/pdf")}, "data": {"peer_id": "bob"}}
    assert team.app.v3("POST", "/sessions/room/messages/upload", **upload).status_code == 422

    assert "secret" in caplog.text
    for as_json in (True, False):
        assert "secret" not in str([Lines(as_json=as_json).format(r) for r in caplog.records])


@pytest.mark.parametrize(("given", "kept"), [("a-1", True), ('a" b', False), ("sk-sinan-1", False)])
def test_a_proxys_request_id_is_kept_if_it_is_plain(server, given, kept):
    answer = server.http.get("/health", headers={"X-Request-ID": given})
    assert (answer.headers["x-request-id"] == given) is kept
