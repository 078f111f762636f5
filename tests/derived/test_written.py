"""Cards and conclusions that clients write."""

import pytest

from tests.support.honcho_scene import marker
from tests.support.honcho_view import drain, eventually, status
from tests.support.stores import sqlite_only
from tests.support.team import Team, ok, serving


def listed(view):
    return {each.id: (each.content, each.session_id) for each in view.list()}


def write_some(scene):
    bob = scene["bob"].sdk().peer("bob")
    view = bob.conclusions_of("alice")
    made = view.create([{"content": "likes tea"}, {"content": "is tall", "session_id": "s"}])
    bob.set_card(["Name: Alice"], target="alice")
    drain(scene.team)
    return bob, view, {each.id: (each.content, each.session_id) for each in made}


def test_a_credential_in_them_is_refused_or_redacted_before_honcho_gets_it(scene, shown_to_llm):
    bob, text = scene["bob"], f"Her key is {scene['alice'].key}"
    conclusion = {"content": text, "observer_id": "bob", "observed_id": "alice"}

    def statuses(setting):
        ok(scene.app.v1("PATCH", "/settings", {"secrets": setting}))
        return (
            bob.v3("POST", "/conclusions", {"conclusions": [conclusion]}).status_code,
            bob.v3("PUT", "/peers/bob/card?target=alice", {"peer_card": [text]}).status_code,
        )

    assert statuses("refuse") == (422, 422)
    assert statuses("redact") == (201, 200)
    drain(scene.team)
    assert bob.sdk().peer("bob").get_card("alice") == ["Her key is [redacted]"]
    assert scene["alice"].key not in shown_to_llm()


def test_they_keep_their_ids_through_a_purge(scene):
    said = scene["alice"].say("s", "hello")
    bob, view, made = write_some(scene)
    assert listed(view) == made
    before = {each["id"] for each in scene.view.list("/conclusions")}
    ok(scene.app.v1("DELETE", f"/records/{said}"))
    drain(scene.team)
    assert before.isdisjoint(each["id"] for each in scene.view.list("/conclusions"))
    assert listed(view) == made
    assert {each.id for each in view.get_many(list(made))} == made.keys()
    assert made[view.query("likes tea", top_k=1)[0].id] == ("likes tea", None)
    assert bob.get_card("alice") == ["Name: Alice"]


def test_they_refill_a_honcho_that_lost_them(scene, standin, server):
    bob, view, made = write_some(scene)
    del standin.workspaces[scene.view.path.rpartition("/")[2]]
    server.servers[0].get_loop().call_soon_threadsafe(
        server.config.app.state.services.forwarder.check_soon
    )
    eventually(scene.view.workspaces)
    drain(scene.team)
    assert (listed(view), bob.get_card("alice")) == (made, ["Name: Alice"])


def test_one_tied_to_a_session_is_lost_on_leaving_it_and_goes_with_it(scene):
    _, view, _ = write_some(scene)
    ok(scene.app.v3("DELETE", "/sessions/s/peers", ["bob"]))
    assert [*listed(view).values()] == [("likes tea", None)]
    assert [each.content for each in view.query("is tall")] == ["likes tea"]
    ok(scene.app.v3("DELETE", "/sessions/s"))
    drain(scene.team)
    assert [each["content"] for each in scene.view.list("/conclusions")] == ["likes tea"]


def test_nobody_writes_or_deletes_from_anothers_perspective(scene):
    scene.session("aside", "alice")
    scene.tell("s", "alice")
    _, view, _ = write_some(scene)
    scene.settle()
    alice, bobs = scene["alice"], listed(view)
    new = {"content": "x", "observer_id": "bob", "observed_id": "alice"}
    assert alice.v3("POST", "/conclusions", {"conclusions": [new]}).status_code == 403
    assert alice.v3("PUT", "/peers/bob/card", {"peer_card": []}).status_code == 403
    outside = {"conclusions": [new | {"session_id": "aside"}]}
    assert scene["bob"].v3("POST", "/conclusions", outside).status_code == 403
    for method in ("POST", "DELETE"):
        ok(
            scene.app.v3(
                method, "/sessions/aside/peers", {"bob": {}} if method == "POST" else ["bob"]
            )
        )
    assert scene.app.v3("POST", "/conclusions", outside).status_code == 403
    assert len(bobs) == 3
    for id_ in bobs:
        assert alice.v3("DELETE", f"/conclusions/{id_}").status_code == 404
        view.delete(id_)
        drain(scene.team)
    assert listed(view) == {}


def test_one_whose_answer_was_lost_is_not_sent_twice(scene, gateway):
    def lose_answer(request, forward):
        if request.path.endswith("/conclusions"):
            gateway.fault = None
            forward()
            return 504, {}
        return None

    gateway.fault = lose_answer
    view = scene["bob"].sdk().peer("bob").conclusions
    made = view.create([{"content": "same"}, {"content": "same"}])
    drain(scene.team)
    assert gateway.fault is None
    assert listed(view).keys() == {each.id for each in made}


def test_one_that_honcho_refuses_is_parked_and_the_rest_go(scene):
    view = scene["bob"].sdk().peer("bob").conclusions
    bad, good = view.create([{"content": "<|endoftext|>"}, {"content": "fine"}])
    drain(scene.team)
    assert list(listed(view)) == [good.id]
    assert [each["messages"] for each in status(scene.team)["honcho"]["parked"]] == [1]
    view.delete(bad.id)
    drain(scene.team)
    assert status(scene.team)["health"] == "ok"


def test_one_that_always_draws_a_500_is_parked_and_the_rest_go(scene, gateway):
    gateway.fault = lambda request, _: (500, {}) if "poison" in request.body else None
    view = scene["bob"].sdk().peer("bob").conclusions
    bad, good = view.create([{"content": "poison"}, {"content": "fine"}])
    eventually(lambda: not status(scene.team)["pending"]["honcho"], 10)
    assert list(listed(view)) == [good.id]
    assert [each["messages"] for each in status(scene.team)["honcho"]["parked"]] == [1]
    gateway.fault = None
    ok(scene.app.v1("POST", "/honcho/retry"))
    drain(scene.team)
    assert listed(view).keys() == {bad.id, good.id}


@pytest.mark.parametrize(("path", "answer"), [("/conclusions", 500), ("", 404)])
def test_a_failure_of_every_conclusion_parks_nothing(scene, gateway, path, answer):
    _, view, made = write_some(scene)
    failed = []

    def fail(request, _):
        if request.path.endswith("/conclusions") or (failed and request.path.endswith(path)):
            failed.append(request)
            return answer, {}
        return None

    gateway.fault = fail
    (late,) = view.create([{"content": "late"}])
    eventually(lambda: len(failed) > 4)
    assert status(scene.team)["honcho"]["parked"] == []
    gateway.fault = None
    drain(scene.team)
    assert listed(view).keys() == {late.id, *made}


@pytest.mark.parametrize("answer", [413, 500])
def test_a_card_that_honcho_does_not_take_holds_up_nobody_else(scene, gateway, answer):
    gateway.fault = lambda request, _: (answer, {}) if "poison" in request.body else None
    alice, bob = (scene[name].sdk().peer(name) for name in ("alice", "bob"))
    bob.set_card(["poison"])
    alice.set_card(["Name: Alice"])
    eventually(lambda: not status(scene.team)["pending"]["honcho"], 10)
    assert alice.get_card() == ["Name: Alice"]
    assert [each["messages"] for each in status(scene.team)["honcho"]["parked"]] == [1]
    assert scene["bob"].v3("GET", "/peers/bob/card").status_code == 503  # Honcho has the old one
    bob.set_card(["Name: Bob"])
    drain(scene.team)
    assert (bob.get_card(), status(scene.team)["health"]) == (["Name: Bob"], "ok")


@sqlite_only
def test_deleted_and_replaced_text_is_pending_until_it_is_scrubbed(tmp_path, gateway):
    def on_disk(word):
        return any(word.encode() in file.read_bytes() for file in tmp_path.glob("sinan.db*"))

    with serving(tmp_path, honcho={"url": gateway.url}) as server:
        team, words = Team(server.http), [marker(), marker()]
        bob = team["bob"].sdk().peer("bob")
        (made,) = bob.conclusions.create([{"content": words[0]}])
        bob.set_card([words[1]])
        assert all(map(on_disk, words))
        erasures = lambda: bob.conclusions.delete(made.id), lambda: bob.set_card([])
        for word, erase in zip(words, erasures, strict=True):
            erase()
            eventually(lambda: not status(team)["pending"]["erasures"])
            assert not on_disk(word)


def test_the_audit_trail_notes_who_was_served_a_conclusion(scene):
    written = {"observer_id": "bob", "observed_id": "alice", "content": "Alice likes tea"}
    (made,) = ok(scene.app.v3("POST", "/conclusions", {"conclusions": [written]}))
    scene.settle()

    assert ok(scene["bob"].v3("POST", "/conclusions/list"))["items"] == [made]

    served = ok(scene.app.v1("GET", "/audit?action=served&peer=bob"))["items"]
    assert [entry["record"] for entry in served] == [made["id"]]
