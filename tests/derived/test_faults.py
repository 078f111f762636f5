"""Outages, and changes that overtake an answer."""

import threading

import httpx
import pytest
from honcho import HonchoError

from tests.support.honcho_view import drain, eventually, status
from tests.support.team import Team, ok, serving

CHAT = "POST", "/peers/bob/chat", {"query": "Well?"}
PIECE = b'data: {"delta": {"content": "%s "}, "done": false}\n\n'


def meanwhile(gateway, part, change):
    """Makes the change after Honcho has answered a request, and before Sinan hears it."""

    def fault(request, forward):
        if part not in request.path:
            return None
        gateway.fault, answer = None, forward()
        change()
        return answer

    gateway.fault = fault


def test_an_answer_that_a_whole_purge_overtakes_is_not_served(scene, gateway):
    secret = scene.tell("s", "alice")
    drain(scene.team)

    def withdraw():
        ok(scene.app.v1("DELETE", f"/records/{scene.last}"))
        drain(scene.team)

    meanwhile(gateway, "/chat", withdraw)
    answer = scene["bob"].v3(*CHAT)
    assert (answer.status_code, secret in answer.text) == (503, False)
    assert "changed while" in answer.text
    assert secret not in ok(scene["bob"].v3(*CHAT))["content"]


@pytest.mark.parametrize(("change", "expected"), [("leave", 503), ("revoke", 401)])
def test_access_is_checked_again_after_honcho_answers(scene, gateway, change, expected):
    scene.tell("s", "alice")
    drain(scene.team)
    bob = scene["bob"]
    changes = {
        "leave": lambda: ok(bob.v3("DELETE", "/sessions/s/peers", ["bob"])),
        "revoke": lambda: ok(scene.app.v1("DELETE", f"/keys/{bob.key_id}")),
    }
    meanwhile(gateway, "/chat", changes[change])
    assert bob.v3(*CHAT).status_code == expected


def test_a_summary_that_a_withdrawal_overtakes_is_left_out(scene, gateway):
    secret = scene.tell("s", "alice")
    scene.chatter("s", "alice")
    scene.settle()
    assert secret in ok(scene["bob"].v3("GET", "/sessions/s/context"))["summary"]["content"]
    meanwhile(gateway, "/context", lambda: ok(scene.app.v1("DELETE", f"/records/{scene.last}")))
    context = ok(scene["bob"].v3("GET", "/sessions/s/context"))
    assert (context["summary"], len(context["messages"])) == (None, 10)


@pytest.mark.parametrize("cause", ["a withdrawal", "the LLM"])
def test_a_stream_that_is_cut_short_does_not_look_whole(scene, gateway, cause):
    scene.tell("s", "alice")
    drain(scene.team)
    heard, begun = [], threading.Event()

    def pieces():
        yield PIECE % b"first"
        begun.wait(10)
        if cause == "a withdrawal":
            ok(scene.app.v1("DELETE", f"/records/{scene.last}"))
            yield PIECE % b"secret" + b'data: {"done": true}\n\n'

    def listen():
        for piece in scene["bob"].sdk().peer("bob").chat_stream("Well?"):
            heard.append(piece)
            begun.set()

    gateway.fault = lambda request, _: (200, pieces()) if "/chat" in request.path else None
    with pytest.raises((HonchoError, httpx.RemoteProtocolError)):
        listen()
    assert heard == ["first "]


def test_while_a_purge_waits_derived_reads_are_withheld(scene, standin):
    scene.session("apart", "carol")
    scene.tell("apart", "carol")
    scene.tell("s", "alice")
    scene.chatter("s", "alice")
    drain(scene.team)
    standin.in_progress = 1
    ok(scene.app.v1("DELETE", f"/records/{scene.last}"))
    answers = [
        scene["bob"].v3(*CHAT),
        scene["bob"].v3("GET", "/sessions/s/summaries"),
        scene.app.v3("POST", "/conclusions/list"),
        scene.app.v3("POST", "/peers/carol/chat", {"query": "Well?", "session_id": "s"}),
    ]
    unconcerned = scene["carol"].v3("POST", "/peers/carol/representation", {})
    standin.in_progress = 0
    assert {(each.status_code, "Retry-After" in each.headers) for each in answers} == {(503, True)}
    assert "MARK" in ok(unconcerned)["representation"]


def test_a_hidden_message_takes_no_summary_from_a_guest_that_joined_late(scene):
    scene.chatter("s", "alice")
    scene.settle()
    ok(scene.app.v1("PUT", "/peers/gus/access", {"guest": True}))
    ok(scene.app.v3("POST", "/sessions/s/peers", {"gus": {}}))
    scene.settle()
    before = ok(scene["gus"].v3("GET", "/sessions/s/summaries"))
    assert before["short_summary"]

    scene.tell("s", "alice", visibility="workspace")
    scene.settle()

    assert ok(scene["gus"].v3("GET", "/sessions/s/summaries")) == before


@pytest.mark.parametrize("opened", [False, True])
def test_the_purge_of_a_hidden_message_changes_nothing_that_is_derived(
    scene, standin, gateway, opened
):
    ok(scene.app.v1("PUT", "/peers/bob/access", {"guest": True}))
    scene.tell("s", "alice", visibility="workspace")
    hidden = scene.last
    scene.tell("s", "bob", visibility="workspace")  # which goes to Honcho under a stand-in
    beside = scene.last
    scene.chatter("s", "alice")
    scene.settle()
    if opened:
        ok(scene.app.v1("PUT", f"/records/{beside}/access", {"visibility": "session"}))
        scene.settle()

    def shown():
        return [
            ok(scene["bob"].v3("GET", "/sessions/s/summaries")),
            ok(scene["bob"].v3("GET", "/sessions/s/context?peer_target=alice")),
            ok(scene["bob"].v3("POST", "/peers/bob/representation", {"session_id": "s"})),
            ok(scene.app.heard_in("s").v3("GET", "/sessions/s/summaries")),
        ]

    before, (_, shared) = shown(), scene.upstream("s")
    assert before[0]["short_summary"]
    standin.in_progress = 1
    try:
        gateway.requests.clear()
        ok(scene.app.v1("DELETE", f"/records/{hidden}"))
        eventually(lambda: any("/queue/status" in each.path for each in gateway.requests))
        assert scene["alice"].v3("GET", "/sessions/s/summaries").status_code == 503
        assert shown() == before
    finally:
        standin.in_progress = 0
    scene.settle()
    assert shown() == before
    assert shared in scene.upstream("s")


def test_in_an_outage_context_still_answers_and_writes_are_kept(scene, gateway):
    scene.chatter("s", "alice")
    drain(scene.team)
    gateway.fault = lambda *_: (503, {})
    assert scene["bob"].v3(*CHAT).status_code == 503
    eventually(lambda: status(scene.team)["health"] != "ok")
    scene["bob"].say("s", "unsent")
    patient = {"headers": {"Sinan-Wait": "60"}, "timeout": 30}
    assert scene["bob"].v3(*CHAT, **patient).headers["Retry-After"]
    context = ok(scene["bob"].v3("GET", "/sessions/s/context?peer_target=alice", **patient))
    assert len(context.pop("messages")) == 11
    assert context == {"id": "s", "summary": None, "peer_representation": None, "peer_card": None}
    ok(scene["bob"].v3("PUT", "/peers/bob/card", {"peer_card": ["kept"]}, **patient))
    gateway.fault = None
    drain(scene.team)
    eventually(lambda: status(scene.team)["health"] == "ok")
    assert scene.view.get("/peers/bob/card") == {"peer_card": ["kept"]}


def test_the_wait_is_bounded_and_only_for_ones_own_writes(scene, gateway):
    scene.tell("s", "alice")
    drain(scene.team)
    gateway.fault = lambda request, _: (429, {}) if request.posts_messages else None
    word = scene.tell("s", "bob")
    asked = "POST", "/peers/alice/chat", {"query": "Well?"}
    ok(scene["alice"].v3(*asked, headers={"Sinan-Wait": "60"}, timeout=30))
    assert word not in ok(scene["bob"].v3(*CHAT, headers={"Sinan-Wait": "0.1"}))["content"]
    threading.Timer(0.2, setattr, [gateway, "fault", None]).start()
    assert word in ok(scene["bob"].v3(*CHAT, headers={"Sinan-Wait": "30"}))["content"]
    for wait in ("-1", "61", "nan", "soon"):
        assert scene["bob"].v3(*CHAT, headers={"Sinan-Wait": wait}).status_code == 422


def test_chat_may_take_longer_than_other_requests(tmp_path, gateway, standin, monkeypatch):
    monkeypatch.setattr(standin, "slow", {"/chat": 0.9})
    with serving(tmp_path, honcho={"url": gateway.url, "timeout_seconds": 0.7}) as server:
        team = Team(server.http)
        team.session("s", "bob")
        answer = eventually(lambda: (got := team["bob"].v3(*CHAT)).is_success and got)
    assert answer.json() == {"content": "Markers seen: none"}


def test_a_restriction_that_honcho_would_ignore_is_not_relied_on(
    tmp_path, gateway, standin, monkeypatch
):
    monkeypatch.setattr(standin, "ignores", {"session_id"})
    with serving(tmp_path, honcho={"url": gateway.url}) as server:
        team = Team(server.http)
        team.session("s", "alice", "bob")
        team["bob"].say("s", "MARKOLD")
        drain(team)
        assert "MARKOLD" in ok(team["bob"].v3(*CHAT))["content"]
        answer = team["bob"].v3(*CHAT[:2], CHAT[2] | {"session_id": "s"})
        assert (answer.status_code, "would ignore `session_id`" in answer.text) == (501, True)


def test_a_honcho_that_does_not_keep_sessions_apart_is_too_old(
    tmp_path, gateway, standin, monkeypatch
):
    monkeypatch.setattr(standin, "ignores", {"filters"})
    with serving(tmp_path, honcho={"url": gateway.url}) as server:
        team = Team(server.http)
        eventually(lambda: "too old" in ok(team.app.v1("GET", "/status"))["health"])
