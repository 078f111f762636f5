import json

import pytest
from pydantic import BaseModel

from tests.support.honcho_scene import SUMMARY_EVERY, marker
from tests.support.honcho_view import drain
from tests.support.team import ok


def test_chat_answers_at_every_level_and_sees_the_callers_last_write(scene, gateway):
    word, alice = scene.tell("s", "alice"), scene["alice"].sdk().peer("alice")
    scene["alice"].v3("GET", "/peers/alice/card", headers={"Sinan-Wait": "30"})
    assert gateway.saw(word)
    scene.settle()
    for level in ("minimal", "low", "medium", "high", "max"):
        assert word in alice.chat("Well?", reasoning_level=level)
        assert word in "".join(alice.chat_stream("Well?", reasoning_level=level))
        assert gateway.saw(f'"reasoning_level":"{level}"')


def test_chat_takes_a_response_format(scene):
    class Reply(BaseModel):
        words: str

    word = scene.tell("s", "alice")
    scene.settle()
    assert word in scene.app.sdk().peer("alice").chat("Well?", response_format=Reply).words
    body = {"query": "Well?", "response_format": {"type": "nonsense"}}
    assert scene.app.v3("POST", "/peers/alice/chat", body).status_code == 422


def test_a_peer_that_has_said_nothing_can_be_asked(scene):
    alice = scene["alice"].sdk().peer("alice")
    assert (alice.representation(), alice.get_card()) == ("", None)
    assert alice.chat("Well?", target="bob", session="s") == "Markers seen: none"
    assert scene.app.v3("POST", "/peers/nobody/chat", {"query": "Well?"}).status_code == 404


def test_a_session_in_several_upstream_parts_reads_as_one(scene):
    first = scene.tell("s", "alice")
    scene.chatter("s", "alice", 9)
    drain(scene.team)
    ok(scene.app.v3("DELETE", "/sessions/s/peers", ["bob"]))
    second = scene.tell("s", "alice")
    last = scene.chatter("s", "alice", 9)[-1]
    scene.settle()
    assert len(scene.upstream("s")) == 2
    sdk = scene["alice"].sdk()
    alice, summary = sdk.peer("alice"), sdk.session("s").summaries().short_summary
    for text in (
        alice.chat("Well?", session="s"),
        alice.representation(session="s"),
        sdk.session("s").context(peer_target="alice", limit_to_session=True).peer_representation,
        str([each.content for each in alice.conclusions.list(session="s")]),
        summary.content,
    ):
        assert first in text
        assert second in text
    assert summary.message_id == last
    assert {each.session_id for each in alice.conclusions.list()} == {"s"}


def test_context_starts_where_the_summary_ends_and_skips_nothing_that_it_lacks(scene):
    alice = scene["alice"]
    private = alice.say("s", "only mine", visibility="private")
    widened = alice.say("s", "shared late", visibility="private")
    word = scene.tell("s", "alice")
    said = scene.chatter("s", "bob", 11)
    scene.settle()
    ok(alice.v1("PUT", f"/records/{widened}/access", {"visibility": "session"}))
    scene.settle()
    context = alice.sdk().session("s").context()
    assert word in context.summary.content
    assert context.summary.message_id == said[8]
    assert [each.id for each in context.messages] == [private, widened, *said[8:]]

    small = alice.sdk().session("s").context(tokens=2 * context.summary.token_count)
    assert small.summary is None
    assert small.messages[-1].id == said[-1]
    assert len(alice.sdk().session("s").context(summary=False).messages) == 14


def test_a_stand_in_is_shown_as_its_peer(scene):
    ok(scene.app.v1("PUT", "/peers/bob/access", {"guest": True}))
    word = scene.tell("s", "bob", visibility="workspace")
    scene.settle()
    (found,) = scene["alice"].sdk().peer("alice").conclusions_of("bob").list()
    assert (word in found.content, found.observed_id) == (True, "bob")


def test_upstream_names_in_generated_text_are_put_right(scene, gateway):
    scene.tell("s", "alice")
    drain(scene.team)
    text = f"In {scene.upstream('s')[0]} of {scene.view.path.rpartition('/')[2]}"

    def letter_by_letter():
        for letter in text:
            yield f"data: {json.dumps({'delta': {'content': letter}, 'done': False})}\n\n".encode()
        yield b'data: {"done": true}\n\n'

    def answer(request, forward):
        if request.path.endswith("/chat"):
            return 200, letter_by_letter() if '"stream":true' in request.body else {"content": text}
        return None

    gateway.fault, alice = answer, scene["alice"].sdk().peer("alice")
    right = f"In s of {scene.team.workspace}"
    assert alice.chat("Where?") == "".join(alice.chat_stream("Where?")) == right


@pytest.mark.parametrize(
    ("filters", "status"),
    [
        ({"observer_id": "alice"}, 403),
        ({"OR": [{"observer": ["bob", "alice"]}]}, 403),
        ({"session_id": {"contains": "s-"}}, 422),
        ({"metadata": {"message_ids": 1}}, 422),
    ],
)
def test_a_filter_cannot_widen_a_list_of_conclusions(scene, filters, status):
    assert scene["bob"].v3("POST", "/conclusions/list", {"filters": filters}).status_code == status


def test_only_a_closed_pair_with_the_bot_in_it_is_given_a_perspective(scene):
    scene.session("dm", "alice", "bot", closed=True)
    scene.session("open", "alice", "bot")
    scene.session("theirs", "alice", "bob", closed=True)
    bot = scene.team.key(require_audience="bot")

    def status(client, peer, session):
        body = {"session_id": session}
        return client.v3("POST", f"/peers/{peer}/representation", body).status_code

    assert status(bot, "alice", "dm") == status(bot.heard_in("dm"), "alice", None) == 200
    refused = [
        *((bot, "alice", session) for session in (None, "open", "theirs", "unknown")),
        (bot, "bot", "dm"),
        (bot.heard_in("open"), "alice", "dm"),
        (scene.app.heard_in("dm"), "alice", "dm"),
        (scene["alice"].heard_in("dm"), "alice", "dm"),
        (scene.team.key(peer="bot", require_audience="bot"), "alice", "dm"),
    ]
    assert {status(*each) for each in refused} == {403}
    ok(scene.app.v1("PUT", "/peers/bot/access", {"guest": True}))
    assert status(bot, "alice", "dm") == 403


def test_reasoning_can_be_turned_off_for_a_session_a_peer_or_a_message(scene):
    off = {"reasoning": {"enabled": False}}
    scene.session("quiet", "alice", configuration=off)
    scene.session("shy", "carol")
    scene.session("once", "alice")
    ok(scene.app.v3("PUT", "/peers/carol", {"configuration": {"observe_me": False}}))
    message = {"peer_id": "alice", "content": marker(), "configuration": off}
    ok(scene.app.v3("POST", "/sessions/once/messages", {"messages": [message]}))
    scene.tell("quiet", "alice")
    scene.tell("shy", "carol")
    heard = scene.tell("s", "alice")
    scene.settle()
    found = ok(scene.app.v3("POST", "/conclusions/list"))["items"]
    assert {each["content"].split()[-1] for each in found} == {heard}


@pytest.mark.parametrize("where", ["", "/sessions/s"])
def test_summaries_dreams_and_reasoning_can_be_turned_off_and_on(scene, where):
    def switch(enabled, *names):
        configuration = {name: {"enabled": enabled} for name in names}
        if "summary" in names:  # an update replaces a whole section, here as in Honcho
            configuration["summary"]["messages_per_short_summary"] = SUMMARY_EVERY
        ok(scene.app.v3("PUT", where, {"configuration": configuration}))

    def talk_and_dream():
        word = scene.tell("s", "alice")
        scene.chatter("s", "alice", 9)
        scene.dream("alice", session_id="s")
        paths = ("/sessions/s/summaries", "/peers/alice/card")
        return [word in scene.app.v3("GET", path).text for path in paths]

    switch(False, "summary", "dream", "reasoning")
    assert talk_and_dream() == [False, False]
    assert ok(scene.app.v3("POST", "/conclusions/list"))["total"] == 0
    switch(True, "reasoning")
    assert talk_and_dream() == [False, False]
    switch(True, "summary", "dream")
    assert talk_and_dream() == [True, True]
