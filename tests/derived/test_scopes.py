"""Honcho's scopes, and the other ways of the SDK to choose what an answer draws on."""

import re

import pytest

from tests.support.honcho_view import eventually, require_operation
from tests.support.team import ok


def markers(answer):
    return set(re.findall(r"MARK[A-Z0-9]+", str(answer)))


@pytest.fixture
def work(scene, honcho):
    """A scope with the session `s`, beside a session that is outside it."""
    require_operation(honcho, "/scopes")
    scene.session("home", "alice")
    scope = scene.app.sdk().scope("work")
    scope.add_sessions(["s"])
    return scope


def through(scene, scope):
    sdk = scene.app.sdk()
    alice, context = sdk.peer("alice"), sdk.session("s").context(peer_target="alice", scope=scope)
    told = alice.chat("What do you know?", scope=scope), alice.representation(scope=scope)
    return markers([*told, context.peer_representation, context.peer_card])


def dream_in(scene, scope):
    scene.settle()
    body = {"observer": f"scope.{scope}", "observed": "alice", "dream_type": "omni"}
    ok(scene.honcho.post(f"{scene.view.path}/schedule_dream", json=body))
    scene.settle()


def test_a_scope_knows_its_sessions_and_follows_them(scene, work):
    inside, outside = scene.tell("s", "alice"), scene.tell("home", "alice")
    scene.tell("s", "alice", visibility="private")
    scene.settle()
    eventually(lambda: markers(scene.app.sdk().peer("alice").representation(scope=work)), 60)
    assert through(scene, work) == {inside}
    for client in (scene["alice"], scene.app.naming("alice"), scene.app.heard_in("s")):
        body = {"query": "Well?", "scope": "work"}
        assert client.v3("POST", "/peers/alice/chat", body).status_code == 403

    work.add_sessions(["home"])
    eventually(lambda: getattr(work.status().get("home"), "state", "") == "completed", 60)
    assert through(scene, work) == {inside, outside}

    work.remove_session("home")
    assert "home" not in work.status()
    assert [each["id"] for each in scene.view.list("/scopes/work/sessions")] == scene.upstream("s")
    dream_in(scene, "work")
    assert outside in through(scene, work)  # a dream reads whatever the scope was ever in

    ok(scene.app.v3("DELETE", "/scopes/work/sessions/home?purge=true"))
    dream_in(scene, "work")
    assert through(scene, work) == {inside}


def test_a_session_joins_its_scope_before_its_messages_are_sent(scene, work, gateway):
    scene.tell("s", "alice")
    scene.settle()

    sent = [request.path.split("/")[4:] for request in gateway.requests]
    posts = [path for path in sent if path[-1:] in (["sessions"], ["messages"])]
    assert [path[0] for path in posts if len(path) == 3] == ["scopes", "sessions"]


def test_a_deleted_message_is_gone_from_a_scopes_dreams_and_cards(scene, work):
    kept, secret = scene.tell("s", "alice"), scene.tell("s", "alice")
    scene.settle()
    eventually(lambda: secret in scene.app.sdk().peer("alice").representation(scope=work), 60)
    dream_in(scene, "work")
    card = scene.view.get("/peers/scope.work/card", target="alice")
    assert secret in str(card)

    ok(scene.app.v1("DELETE", f"/records/{scene.last}"))
    at_once = scene.app.v3("POST", "/peers/alice/chat", {"query": "Well?", "scope": "work"})
    assert secret not in at_once.text
    scene.settle()

    eventually(lambda: through(scene, work), 60)
    assert through(scene, work) == {kept}
    assert secret not in str(scene.view.list("/conclusions"))


def test_a_list_of_scopes_or_sessions_holds_an_answer_to_them_on_any_honcho(scene):
    sdk = scene.app.sdk()
    words = {name: scene.tell(name, "alice") for name in ("s", "lab", "home")}
    sdk.session("s", scopes=["work"])
    sdk.session("lab", scopes=["science"])
    sdk.scope("empty")
    scene.dream("alice")
    alice, both = sdk.peer("alice"), {words["s"], words["lab"]}

    assert markers(alice.representation(scope=["work", "science"])) == both
    assert alice.representation(scope=["empty"]) == ""
    for client in (scene.app, scene["alice"]):
        context = client.sdk().session("s").context(peer_target="alice", sessions=["s", "lab"])
        assert (markers(context.peer_representation), context.peer_card) == (both, None)
    outsider = scene["bob"].sdk().session("s").context(peer_target="alice", sessions=["s", "lab"])
    assert outsider.peer_representation is None


def test_the_workspaces_chat_is_for_a_manager_alone(scene, honcho):
    word = scene.tell("s", "alice")
    scene.tell("s", "alice", visibility="private")
    scene.settle()
    for client in (scene["alice"], scene.app.naming("alice"), scene.app.heard_in("s")):
        assert client.v3("POST", "/chat", {"query": "Well?"}).status_code == 403

    require_operation(honcho, "/chat")
    assert markers(scene.app.sdk().chat("What is known?")) == {word}


def test_a_manager_files_a_conclusion_under_a_session_that_its_observer_is_not_in(scene):
    said, sdk = scene.tell("s", "alice"), scene.app.sdk()
    about_alice = sdk.peer("carol").conclusions_of("alice")
    (made,) = about_alice.create([{"content": "MARKFILED", "session_id": "s"}])
    scene.dream("carol", "alice")

    assert about_alice.get(made.id).session_id == "s"
    assert made.id in [each.id for each in about_alice.list(session="s")]
    assert scene.everything(scene["carol"], ["carol"]) == {"MARKFILED"}
    assert said not in scene.ask_honcho("carol")

    ok(scene.app.v1("DELETE", f"/records/{scene.last}"))
    scene.dream("carol", "alice")
    assert about_alice.get(made.id).content == "MARKFILED"

    ok(scene.app.v3("DELETE", "/sessions/s"))
    assert "MARKFILED" not in scene["carol"].v3("GET", "/peers/carol/card?target=alice").text
    scene.settle()
    assert scene.everything(scene["carol"], ["carol"], sessions=()) == set()


@pytest.mark.slow
def test_a_dream_that_honcho_starts_does_not_read_a_session_that_its_observer_is_not_in(scene):
    scene.tell("s", "alice")
    scene["carol"]
    filed = [
        {"observer_id": observer, "observed_id": "alice", "session_id": "s", "content": "MARKFILED"}
        for observer in ("bob", "carol")
    ]
    ok(scene.app.v3("POST", "/conclusions", {"conclusions": filed}))
    scene.settle()

    # Honcho gives such a dream the session of the pair's newest conclusion.
    (newest,) = [c for c in scene.view.list("/conclusions") if c["observer_id"] == "carol"]
    body = {"observer": "carol", "observed": "alice", "session_id": newest["session_id"]}
    ok(scene.honcho.post(f"{scene.view.path}/schedule_dream", json=body | {"dream_type": "omni"}))
    scene.settle()

    assert scene.everything(scene["carol"], ["carol"]) == {"MARKFILED"}
    for observer in map(scene.app.sdk().peer, ("bob", "carol")):
        assert "MARKFILED" in observer.representation(session="s", target="alice")

    card = scene["carol"].v3("GET", "/peers/carol/card?target=alice").text
    ok(scene.app.v1("DELETE", f"/records/{scene.last}"))
    scene.settle()
    assert "MARKFILED" in card
    assert scene["carol"].v3("GET", "/peers/carol/card?target=alice").text == card


def test_only_a_manager_finds_an_unknown_session_empty_or_makes_a_peer_by_its_card(scene):
    nowhere = {"observer_id": "alice", "observed_id": "bob", "session_id": "nowhere"}
    query, card = {"query": "tea", "filters": nowhere}, {"peer_card": ["Likes tea"]}

    assert scene["alice"].v3("POST", "/conclusions/query", query).status_code == 404
    assert scene["alice"].v3("PUT", "/peers/alice/card?target=new", card).status_code == 404
    assert ok(scene.app.v3("POST", "/conclusions/query", query)) == []
    assert ok(scene.app.v3("PUT", "/peers/alice/card?target=new", card)) == card
    eventually(lambda: scene.app.v3("GET", "/peers/alice/card?target=new").json() == card)
