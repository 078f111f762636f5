"""A quarantined peer's messages leave Honcho, and return when the quarantine is lifted."""

import pytest

from tests.support.honcho_scene import marker
from tests.support.team import ok


def quarantine(scene, quarantined=True):
    ok(scene.app.v1("PUT", "/peers/alice/access", {"quarantined": quarantined}))


@pytest.mark.slow
def test_its_messages_and_what_was_derived_leave_and_return(scene):
    first, his = scene.tell("s", "alice"), scene.tell("s", "bob")
    scene.tell("s", "alice", visibility="private")
    scene.dream("bob", "alice")
    assert first in scene.everything(scene["bob"])

    quarantine(scene)
    meanwhile = scene.tell("s", "alice")
    scene.settle()
    assert scene.view.texts() == [f"The word is {his}"]
    assert first not in scene.view.derived()
    assert scene.everything(scene["bob"]) <= {his}

    quarantine(scene, False)
    scene.settle()
    assert sorted(scene.view.texts()) == sorted(f"The word is {w}" for w in (first, his, meanwhile))
    assert {first, meanwhile} <= scene.everything(scene["bob"])


def test_lifting_it_before_honcho_has_heard_leaves_each_message_there_once(scene, gateway):
    word = scene.tell("s", "alice")
    scene.settle()
    gateway.fault = lambda *_: (503, {})
    for quarantined in (True, False, True, False):
        quarantine(scene, quarantined)
    gateway.fault = None
    scene.settle()
    assert scene.view.texts() == [f"The word is {word}"]


@pytest.mark.slow
def test_its_cards_and_conclusions_reach_no_other_peer(scene):
    word = marker()
    scene.tell("s", "bob")
    conclusion = {
        "content": word,
        "observer_id": "alice",
        "observed_id": "alice",
        "session_id": "s",
    }
    ok(scene["alice"].v3("POST", "/conclusions", {"conclusions": [conclusion]}))
    ok(scene["alice"].v3("PUT", "/peers/alice/card", {"peer_card": [word]}))
    quarantine(scene)
    scene.settle()
    assert word not in scene.everything(scene["bob"])
