"""What Honcho keeps of a person who has been erased."""

import threading

import pytest

from tests.support.honcho_scene import marker
from tests.support.honcho_view import drain, eventually
from tests.support.team import ok

pytestmark = pytest.mark.usefixtures("either_way_of_erasing")


def erase(scene, peer):
    return ok(scene.app.v1("POST", f"/peers/{peer}/erase", {"dry_run": False}))


def test_nothing_derived_by_or_about_the_person_is_left(scene):
    secret, kept = scene.tell("s", "alice"), scene.tell("s", "bob")
    scene.dream("bob", "alice")
    scene.dream("alice", "bob")
    assert secret in scene.view.derived()

    assert erase(scene, "alice")["honcho_sessions"] == 1

    assert secret not in scene["bob"].v3("POST", "/conclusions/list").text
    scene.settle()
    assert scene.view.texts() == [f"The word is {kept}"]
    assert secret not in scene.view.derived() + scene.ask_honcho("bob", target="alice")
    assert kept not in scene.ask_honcho("alice", target="bob")
    assert kept in scene["bob"].sdk().peer("bob").representation()


def test_what_clients_wrote_goes_too_though_the_person_was_in_no_session(scene):
    words = [marker() for _ in range(5)]
    scene["carol"]
    pairs = [("bob", "carol"), ("carol", "bob"), ("bob", "alice")]
    written = [
        {"observer_id": observer, "observed_id": observed, "content": word}
        for (observer, observed), word in zip(pairs, words, strict=False)
    ]
    ok(scene.app.v3("POST", "/conclusions", {"conclusions": written}))
    ok(scene.app.v3("PUT", "/peers/bob/card?target=carol", {"peer_card": [words[3]]}))
    ok(scene.app.v3("PUT", "/peers/carol/card", {"peer_card": [words[4]]}))
    scene.settle()
    assert [word for word in words if word in scene.view.derived()] == words

    assert erase(scene, "carol")["cards_and_conclusions"] == 4

    assert words[0] not in scene["bob"].v3("POST", "/conclusions/list").text
    scene.settle()
    assert [word for word in words if word in scene.view.derived()] == [words[2]]


@pytest.mark.slow
def test_a_conclusion_about_the_person_that_was_on_its_way_goes_too(scene, gateway):
    scene["carol"]
    on_its_way, looked, arrived = (threading.Event() for _ in range(3))

    def delay(request, forward):
        if request.path.partition("?")[0].endswith("/carol/card"):  # a purge's last question
            looked.set()
        if not request.path.endswith("/conclusions"):
            return None
        on_its_way.set()
        looked.wait(2)
        answer = forward()
        arrived.set()
        return answer

    gateway.fault = delay
    new = {"observer_id": "bob", "observed_id": "carol", "session_id": "s", "content": "MARKLATE"}
    ok(scene.app.v3("POST", "/conclusions", {"conclusions": [new]}, headers={"Sinan-Wait": "0"}))
    eventually(on_its_way.is_set)

    erase(scene, "carol")
    drain(scene.team)
    eventually(arrived.is_set)

    assert "MARKLATE" not in scene.view.derived()


def test_a_namesake_who_comes_during_an_outage_gets_only_its_own(scene, gateway):
    scene.tell("s", "alice"), scene.tell("s", "bob")
    scene.dream("alice", "bob")
    scene.dream("alice")

    gateway.fault = lambda request, forward: (503, b"{}")
    erase(scene, "alice")
    namesake = scene.team.key(peer="alice")
    scene.session("fresh", "alice")
    own = scene.tell("fresh", "alice")
    assert namesake.v3("GET", "/peers/alice/card").status_code == 503
    gateway.fault = None

    scene.settle()
    for about in ("alice", "bob"):
        assert scene.everything(namesake, ["alice"], ["fresh"], of=about) <= {own}
    assert own in namesake.sdk().peer("alice").representation()


@pytest.mark.slow
def test_a_namesake_who_keeps_talking_does_not_hold_the_purge_up(scene, gateway):
    scene.tell("s", "alice")
    scene.dream("alice")
    gateway.fault = lambda request, forward: (503, b"{}")
    erase(scene, "alice")
    scene.session("fresh", "alice")
    scene.tell("fresh", "alice")

    def talk_before_each_look(request, _):
        if '"observed_id"' in request.body and (names := scene.upstream("fresh")):
            said = {"observer_id": "alice", "observed_id": "alice", "session_id": names[-1]}
            body = {"conclusions": [said | {"content": "As the deriver would"}]}
            scene.honcho.post(f"{scene.view.path}/conclusions", json=body)

    gateway.fault = talk_before_each_look
    eventually(lambda: scene["bob"].v3("GET", "/peers/bob/card").status_code == 200)
