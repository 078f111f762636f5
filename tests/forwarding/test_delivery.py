import time

import pytest

from tests.support.honcho_view import drain, eventually, status
from tests.support.marks import slow
from tests.support.team import Team, ok


def post(team, texts, session="s"):
    messages = [{"peer_id": "alice", "content": text} for text in texts]
    ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": messages}))


def test_only_text_author_time_and_a_tag_are_forwarded(team, view, gateway):
    team["alice"].say("s", "my salary", visibility="private", allowed_peers=["bob"])
    id_ = team["alice"].say("s", "你好", at="2024-03-01T10:00:00Z", note="aside")
    drain(team)
    (message,) = view.messages()
    assert (message["content"], message["peer_id"]) == ("你好", "alice")
    assert message["created_at"].startswith("2024-03-01T10:00:00")
    assert message["metadata"] == {"sinan_id": id_}
    assert not gateway.saw("salary")
    assert not gateway.saw("aside")


def test_a_backlog_arrives_in_order_and_in_batches_after_an_outage(team, view, gateway):
    gateway.fault = lambda *_: (503, {})
    texts = [f"message {n}" for n in range(130)]
    for start in range(0, 130, 10):
        post(team, texts[start : start + 10])
    eventually(lambda: "503" in status(team)["health"])
    assert status(team)["honcho"] == {"unsent": 130, "purges": 0, "parked": []}
    gateway.fault = None
    drain(team)
    assert view.texts() == texts
    assert sum(request.posts_messages for request in gateway.requests) == 2
    eventually(lambda: status(team)["health"] == "ok")


def test_a_stuck_session_does_not_hold_up_another(team, view, gateway):
    gateway.fault = lambda request, _: "stuck" in request.body and (503, {})
    post(team, ["stuck"])
    post(team, ["free"], session="other")
    eventually(lambda: status(team)["pending"]["honcho"] == 1)
    assert view.texts() == ["free"]


@pytest.mark.parametrize("how", ["timeout", "lands late", "lost", "500 after", "500 before"])
def test_a_write_of_unknown_outcome_arrives_exactly_once(team, view, gateway, upstream, how):
    timeout = upstream["timeout_seconds"]
    faults = {
        "timeout": lambda forward: (forward(), time.sleep(timeout * 1.2))[0],
        "lands late": lambda forward: time.sleep(timeout * 1.3) or forward(),
        "lost": lambda _: (504, {}),
        "500 after": lambda forward: forward() and (500, {}),
        "500 before": lambda _: (500, {}),
    }
    gateway.on_next_post(faults[how])
    post(team, ["one", "two"])
    eventually(lambda: gateway.fault is None)
    post(team, ["three"])
    drain(team)
    assert view.texts() == ["one", "two", "three"]


def test_a_write_that_lands_after_it_was_resent_is_put_right(team, view, gateway):
    held = []
    gateway.on_next_post(lambda forward: held.append(forward) or (504, {}))
    post(team, ["once"])
    drain(team)
    (first,) = view.sessions()
    held[0]()
    assert view.texts() == ["once", "once"]
    eventually(lambda: first not in view.sessions())
    drain(team)
    assert view.texts() == ["once"]


def test_a_refused_message_is_parked_and_the_rest_go_on(team, view, caplog):
    post(team, ["a", "b", "secret <|endoftext|>", "c", "d"])
    drain(team)
    assert view.texts() == ["a", "b", "c", "d"]
    parked = [{"cause": "Honcho refused the message (HTTP 422)", "messages": 1}]
    assert status(team)["honcho"]["parked"] == parked
    assert "parked" in status(team)["health"]
    assert "secret" not in caplog.text


def test_a_message_that_always_draws_a_500_is_parked_and_can_be_retried(team, view, gateway):
    gateway.fault = lambda request, _: "poison" in request.body and (500, {})
    post(team, ["a", "poison", "b"])
    drain(team)
    assert view.texts() == ["a", "b"]
    gateway.fault = None
    assert team["alice"].v1("POST", "/honcho/retry").status_code == 403
    assert ok(Team(team.http).app.v1("POST", "/honcho/retry")) == {"messages": 0}
    assert ok(team.app.v1("POST", "/honcho/retry")) == {"messages": 1}
    drain(team)
    assert view.texts() == ["a", "b", "poison"]


@pytest.mark.parametrize("code", [500, *slow(307, 401, 404, 429)])
def test_a_failure_of_every_write_parks_nothing(team, view, gateway, code):
    gateway.fault = lambda request, _: request.posts_messages and (code, {})
    post(team, ["kept"])
    eventually(lambda: sum("kept" in request.body for request in gateway.requests) >= 4)
    assert str(code) in status(team)["health"]
    gateway.fault = None
    drain(team)
    assert view.texts() == ["kept"]
    assert not any("elsewhere" in request.path for request in gateway.requests)


def test_a_server_that_starts_refusing_everything_parks_nothing(team, view, gateway):
    post(team, ["one"])
    drain(team)
    gateway.fault = lambda *_: (400, {})
    post(team, ["two"])
    eventually(lambda: status(team)["health"] != "ok")
    gateway.fault = None
    drain(team)
    assert view.texts() == ["one", "two"]
