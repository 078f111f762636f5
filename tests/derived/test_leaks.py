"""Markers that must not come out, each with a control: past Sinan, the same marker does."""

import uuid

import pytest

from tests.support.honcho_scene import marker
from tests.support.honcho_view import drain, eventually
from tests.support.team import ok


def test_a_private_message_never_reaches_honcho(scene, gateway, honcho):
    shared = scene.tell("s", "alice")
    secret = scene.tell("s", "alice", visibility="private")
    scene.chatter("s", "bob")
    scene.dream("bob", "alice")
    assert scene.everything(scene["bob"]) == scene.everything(scene.app) == {shared}
    assert gateway.saw(shared)
    assert not gateway.saw(secret)

    direct = f"/v3/workspaces/control-{uuid.uuid4().hex[:8]}"
    ok(honcho.post("/v3/workspaces", json={"id": direct.rpartition("/")[2]}))
    private = {"metadata": {"visibility": "private"}, "peer_id": "alice", "content": secret}
    private["configuration"] = {"reasoning": {"enabled": False}}
    batch = {"messages": [private, {"peer_id": "bob", "content": "ok"}]}
    ok(honcho.post(f"{direct}/sessions/s/messages", json=batch))
    assert secret in honcho.post(f"{direct}/peers/bob/chat", json={"query": "Well?"}).text
    eventually(lambda: secret in honcho.post(f"{direct}/peers/bob/representation", json={}).text)


def test_a_private_message_reaches_the_llm_only_once_it_is_widened(scene, shown_to_llm):
    shared = scene.tell("s", "alice")
    secret = scene.tell("s", "alice", visibility="private", allowed_peers=["bob"])
    scene.chatter("s", "bob")
    scene.dream("bob", "alice")
    scene["bob"].context("What is the word?", chat=True)
    assert (shared in shown_to_llm(), secret in shown_to_llm()) == (True, False)
    ok(scene["alice"].v1("PUT", f"/records/{scene.last}/access", {"visibility": "session"}))
    scene.settle()
    assert secret in shown_to_llm()
    assert secret in scene["bob"].sdk().peer("bob").representation(target="alice")


@pytest.mark.slow
def test_a_session_that_bob_is_not_in_never_reaches_him(scene):
    scene.session("aside", "alice", "carol")
    shared, secret = scene.tell("s", "alice"), scene.tell("aside", "alice")
    scene.chatter("aside", "carol")
    scene.dream("alice")
    scene.dream("bob", "alice")
    for bob in (scene["bob"], scene.app.naming("bob")):
        assert scene.everything(bob, sessions=("s", "aside")) == {shared}
    assert secret in scene.everything(scene["alice"], sessions=("aside",))

    assert secret in scene.ask_honcho("bob", session_id=scene.upstream("aside")[0])
    context = scene.view.get(f"/sessions/{scene.upstream('s')[0]}/context", peer_target="alice")
    assert secret in context["peer_representation"]


@pytest.mark.slow
def test_what_is_written_after_bob_left_never_reaches_him(scene, honcho):
    scene.session("other", "alice", "bob")
    scene.tell("s", "alice")
    elsewhere = scene.tell("other", "alice")
    drain(scene.team)
    ok(scene["bob"].v3("DELETE", "/sessions/s/peers", ["bob"]))
    secret = scene.tell("s", "alice")
    scene.chatter("s", "alice")
    scene.settle()
    assert scene.everything(scene["bob"], sessions=("s", "other")) == {elsewhere}
    scene.dream("bob", "alice")
    assert secret not in scene.everything(scene["bob"], sessions=("s", "other"))

    first = f"{scene.view.path}/sessions/{scene.upstream('s')[0]}"
    ok(honcho.request("DELETE", f"{first}/peers", json=["bob"]))
    ok(
        honcho.post(
            f"{first}/messages", json={"messages": [{"peer_id": "alice", "content": secret}]}
        )
    )
    assert secret in scene.ask_honcho("bob")


def test_a_direct_chat_never_reaches_a_group_through_an_unmodified_bot(scene):
    scene.session("dm", "alice", "bot", closed=True)
    scene.session("group", "alice", "bob", "bot", closed=True)
    secret, said = scene.tell("dm", "alice"), scene.tell("group", "alice")
    scene.chatter("dm", "bot")
    scene.chatter("group", "bot")
    scene.dream("alice")
    bot = scene.team.key(require_audience="bot")
    assert scene.everything(bot, ("alice", "bot"), ("group",)) == {said}
    context = bot.sdk().session("group").context(peer_target="alice", peer_perspective="bot")
    assert (context.peer_representation, context.peer_card) == (None, None)
    assert context.messages
    assert scene.everything(bot.heard_in("group"), ("alice", "bot"), ("dm",)) == set()
    assert secret in bot.sdk().peer("alice").chat("Well?", session="dm")
    assert secret in bot.sdk().session("dm").context(peer_target="alice").peer_representation

    assert secret in scene.ask_honcho("alice", session_id=scene.upstream("group")[0])


@pytest.mark.slow
def test_a_withdrawn_marker_is_nowhere_afterwards(scene):
    kept, secret = scene.tell("s", "alice"), scene.tell("s", "alice")
    withdrawn = scene.last
    scene.chatter("s", "bob")
    scene.dream("bob", "alice")
    bob = scene["bob"].sdk().peer("bob")
    assert secret in str(bob.get_card("alice"))
    assert secret in str(scene.app.sdk().session("s").summaries())

    ok(scene["alice"].v1("DELETE", f"/records/{withdrawn}"))
    assert secret not in scene["bob"].v3("GET", "/peers/bob/card?target=alice").text
    scene.settle()
    assert scene.everything(scene["bob"]) == scene.everything(scene.app) == {kept}
    assert secret not in scene.view.derived() + scene.ask_honcho("bob", target="alice")


@pytest.mark.slow
def test_a_withdrawn_marker_is_not_left_in_a_dream_filed_under_another_session(scene):
    scene.session("other", "alice", "bob")
    kept, secret = scene.tell("other", "alice"), scene.tell("s", "alice")
    withdrawn = scene.last
    scene.dream("bob", "alice", session_id="other")
    filed = {"filters": {"session_id": "other"}}
    assert secret in scene["bob"].v3("POST", "/conclusions/list", filed).text

    ok(scene["alice"].v1("DELETE", f"/records/{withdrawn}"))
    scene.settle()
    assert scene.everything(scene["bob"], sessions=("s", "other")) == {kept}
    assert secret not in scene.view.derived()


def test_a_leaver_is_served_no_dream_filed_under_a_session_that_it_is_still_in(scene):
    scene.session("other", "alice", "bob")
    kept, secret = scene.tell("other", "alice"), scene.tell("s", "alice")
    drain(scene.team)
    ok(scene.app.v3("DELETE", "/sessions/s/peers", ["bob"]))
    scene.dream("bob", "alice", session_id="other")
    assert (
        secret
        in scene.app.v3("POST", "/conclusions/list", {"filters": {"session_id": "other"}}).text
    )

    listed = ok(scene["bob"].v3("POST", "/conclusions/list"))
    found = scene["bob"].sdk().peer("bob").conclusions_of("alice").query(secret)
    for text in (str(listed), str([each.content for each in found])):
        assert (kept in text, secret in text) == (True, False)
    assert listed["total"] == len(listed["items"])


def test_past_sinan_deleting_a_session_leaves_its_marker_behind(scene, honcho):
    secret = scene.tell("s", "alice")
    scene.dream("bob", "alice")
    (session,) = scene.upstream("s")
    ok(honcho.delete(f"{scene.view.path}/sessions/{session}"))
    eventually(lambda: not scene.view.list(f"/sessions/{session}/messages"))
    assert secret in scene.ask_honcho("bob", target="alice")


@pytest.mark.slow
def test_a_guest_gets_nothing_derived_from_workspace_messages(scene):
    ok(scene.app.v1("PUT", "/peers/bob/access", {"guest": True}))
    shared, secret = scene.tell("s", "alice"), scene.tell("s", "alice", visibility="workspace")
    scene.chatter("s", "alice")
    scene.chatter("s", "alice", visibility="workspace")
    scene.dream("bob", "alice")
    assert scene.everything(scene["bob"]) == {shared}
    assert secret not in scene.app.heard_in("s").v3("GET", "/sessions/s/summaries").text
    assert secret in scene["alice"].v3("GET", "/sessions/s/summaries").text


@pytest.mark.slow
def test_a_peer_made_a_guest_loses_what_was_derived_from_workspace_messages(scene):
    shared, secret = scene.tell("s", "alice"), scene.tell("s", "alice", visibility="workspace")
    scene.dream("bob", "alice")
    card = "GET", "/peers/bob/card?target=alice"
    assert secret in scene["bob"].v3(*card).text
    ok(scene.app.v1("PUT", "/peers/bob/access", {"guest": True}))
    assert secret not in scene["bob"].v3(*card).text
    scene.settle()
    assert scene.everything(scene["bob"]) == {shared}


@pytest.mark.slow
def test_removal_with_a_purge_takes_what_was_derived_for_the_member(scene):
    word = scene.tell("s", "alice")
    scene.dream("bob", "alice")
    ok(scene.app.v3("DELETE", "/sessions/s/peers", ["bob"]))
    assert word in scene["bob"].v3("GET", "/peers/bob/card?target=alice").text
    ok(scene.app.v3("DELETE", "/sessions/s/peers?purge=true", ["bob"]))
    scene.settle()
    assert scene.everything(scene["bob"]) == set()
    assert word not in scene.ask_honcho("bob", target="alice")
    assert word in scene["alice"].sdk().peer("alice").representation()


@pytest.mark.slow
def test_replacing_the_members_with_a_purge_does_the_same(scene):
    word = scene.tell("s", "alice")
    scene.dream("bob", "alice")
    assert word in scene["bob"].v3("GET", "/peers/bob/card?target=alice").text
    ok(scene.app.v3("PUT", "/sessions/s/peers?purge=true", {"alice": {}}))
    assert word not in scene["bob"].v3("GET", "/peers/bob/card?target=alice").text
    scene.settle()
    assert word not in scene.ask_honcho("bob", target="alice")
    assert word in scene["alice"].sdk().peer("alice").representation()


def test_a_dream_cannot_be_pointed_at_a_session_that_the_dreamer_is_not_in(scene):
    scene.session("aside", "alice")
    scene.app.say("aside", marker(), by="alice")
    body = {"observer": "bob", "dream_type": "omni", "session_id": "aside"}
    for client in (scene.app, scene["bob"], scene["alice"]):
        assert client.v3("POST", "/schedule_dream", body).status_code == 403


def test_the_queue_counts_no_hidden_session(scene):
    scene.session("aside", "alice")
    scene.tell("s", "alice")
    scene.settle()
    before = ok(scene["bob"].v3("GET", "/queue/status"))
    scene.tell("aside", "alice")
    scene.settle()
    assert ok(scene["bob"].v3("GET", "/queue/status")) == before
    assert list(before["sessions"]) == ["s"]
    assert scene.app.sdk().queue_status().total_work_units > before["total_work_units"] > 0
    assert scene["bob"].v3("GET", "/queue/status?session_id=aside").status_code == 403
