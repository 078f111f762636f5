"""What Honcho itself copied before the import, into clones and scopes, goes with its original."""

import pytest

from sinan.transfer import honcho_staging
from tests.support.honcho_view import drain, eventually, require_operation, status
from tests.support.team import ok
from tests.transfer.reading import texts


@pytest.fixture
def s(legacy):
    """A session to clone. Honcho would also copy from its namesakes in other workspaces."""
    legacy.session(legacy.workspace, {"alice": {}, "bob": {"observe_others": True}})
    return legacy.workspace


def held(legacy):
    """All that Honcho has or says."""
    said = [legacy.list(f"/sessions/{name}/messages") for name in legacy.sessions()]
    chat = legacy.send("POST", "/peers/bob/chat", {"query": "What do you know?"})
    return str([said, chat, legacy.list("/conclusions")])


@pytest.mark.parametrize("withdraw", ["delete", "narrow", "delete the session"])
def test_a_withdrawn_message_is_gone_from_honchos_clones(legacy, adopt, s, withdraw):
    _, secret, _ = legacy.say(s, "MARKFIRST", "MARKSECRET", "MARKLAST")
    clone = legacy.send("POST", f"/sessions/{s}/clone?message_id={secret}")["id"]
    legacy.say(clone, "MARKOWN")
    second = legacy.send("POST", f"/sessions/{clone}/clone")["id"]
    team = adopt()
    assert texts(team["bob"], second) == ["MARKFIRST", "MARKSECRET", "MARKOWN"]

    if withdraw == "delete":
        ok(team.app.v1("DELETE", f"/records/{secret}"))
    elif withdraw == "narrow":
        ok(team.app.v1("PUT", f"/records/{secret}/access", {"visibility": "private"}))
    else:
        ok(team.app.v3("DELETE", f"/sessions/{s}"))

    left = ["MARKOWN"] if withdraw == "delete the session" else ["MARKFIRST", "MARKOWN"]
    assert texts(team["bob"], clone) == texts(team["bob"], second) == left
    drain(team)
    assert ("MARKSECRET" in held(legacy), "MARKOWN" in held(legacy)) == (False, True)


def test_giving_an_original_another_reader_takes_none_from_its_copy(legacy, adopt, s):
    (said,) = legacy.say(s, "Tea?")
    clone = legacy.send("POST", f"/sessions/{s}/clone")["id"]
    legacy.session(clone, {"alice": {}, "bob": {}, "carol": {}})
    team = adopt()

    wider = {"visibility": "session", "allowed_peers": ["bob"]}
    ok(team.app.v1("PUT", f"/records/{said}/access", wider))
    drain(team)

    assert (texts(team["carol"], clone), legacy.texts()) == (["Tea?"], ["Tea?", "Tea?"])


def test_what_only_looks_like_a_clone_or_its_source_is_left_alone(legacy, adopt, s):
    (greeting,) = legacy.say(s, "Hello, how can I help?")
    legacy.session(lookalike := "V1StGXR8_Z5jdHi6B-myT", {"alice": {}})
    legacy.say(lookalike, "Hello, how can I help?")
    legacy.session(t := f"{s}t", {"alice": {}})
    legacy.say(t, "Tea?")
    one, other = (legacy.send("POST", f"/sessions/{t}/clone")["id"] for _ in range(2))
    team = adopt()

    ok(team.app.v1("DELETE", f"/records/{greeting}"))
    ok(team.app.v3("DELETE", f"/sessions/{one}"))

    assert texts(team.app, lookalike) == ["Hello, how can I help?"]
    assert texts(team.app, other) == texts(team.app, t) == ["Tea?"]


def test_a_clone_of_one_of_two_like_sessions_is_reported(legacy, run_import, s):
    legacy.session("t", {"alice": {}})
    for session in (s, "t"):
        legacy.say(session, "Hello")
    unclear = legacy.send("POST", f"/sessions/{s}/clone")["id"]
    legacy.say(s, "Tea?")
    linked = legacy.send("POST", f"/sessions/{s}/clone")["id"]

    said = run_import().output

    assert f"deleted or narrowed with the originals: {linked}." in said
    assert f"will not reach its copy in: {unclear}." in said


@pytest.mark.parametrize("still_inside", [True, False])
def test_a_deleted_message_is_gone_from_a_scope(legacy, adopt, honcho, still_inside):
    require_operation(honcho, "/scopes")

    def in_scope():
        filters = {"filters": {"observer_id": "scope.work"}}
        listed = legacy.send("POST", "/conclusions/list", filters)["items"]
        return str([each["content"] for each in listed]), str(card()["peer_card"])

    def card():
        return legacy.get("/peers/scope.work/card", target="alice")

    legacy.send("POST", "/scopes", {"id": "work"})
    legacy.send("POST", "/scopes/work/sessions", {"session_ids": ["s"]})
    secret, _ = legacy.say("s", "MARKSECRET", "MARKKEPT")
    eventually(lambda: "MARKSECRET" in in_scope()[0], 60)
    dream = {"observer": "scope.work", "observed": "alice", "dream_type": "omni"}
    legacy.send("POST", "/schedule_dream", dream)
    eventually(lambda: "MARKSECRET" in in_scope()[1], 60)
    if not still_inside:
        legacy.send("DELETE", "/scopes/work/sessions/s")
    team = adopt()
    assert [each.id for each in team.app.sdk().scope("work").sessions()] == ["s"] * still_inside

    ok(team.app.v1("DELETE", f"/records/{secret}"))
    drain(team)

    assert texts(team["bob"]) == ["MARKKEPT"]
    if still_inside:
        eventually(lambda: "MARKKEPT" in in_scope()[0], 60)
    assert ("MARKSECRET" in str(in_scope()), status(team)["health"]) == (False, "ok")


def test_a_second_run_completes_an_import_that_knew_no_clones_or_scopes(
    legacy, adopt, s, honcho, monkeypatch
):
    require_operation(honcho, "/scopes")
    (secret,) = legacy.say(s, "MARKSECRET")
    clone = legacy.send("POST", f"/sessions/{s}/clone")["id"]
    with monkeypatch.context() as patch:
        patch.setattr(honcho_staging, "note_copies", lambda *_: None)
        adopt()
    legacy.send("POST", "/scopes", {"id": "work"})
    legacy.send("POST", "/scopes/work/sessions", {"session_ids": [s]})

    adopt()
    team = adopt()
    ok(team.app.v1("DELETE", f"/records/{secret}"))

    assert texts(team.app, clone) == []
    assert [each.id for each in team.app.sdk().scope("work").sessions()] == [s]


@pytest.mark.slow
def test_a_second_run_takes_in_a_scope_that_the_application_has_named_meanwhile(
    legacy, adopt, honcho
):
    require_operation(honcho, "/scopes")
    (secret,) = legacy.say("s", "MARKSECRET")
    team = adopt()
    legacy.send("POST", "/scopes", {"id": "work"})
    legacy.send("POST", "/scopes/work/sessions", {"session_ids": ["s"]})
    legacy.send("PUT", "/peers/scope.work/card?target=alice", {"peer_card": ["MARKSECRET"]})
    scope = team.app.sdk().scope("work", metadata={"made": "here"})

    adopt()
    ok(team.app.v1("DELETE", f"/records/{secret}"))
    drain(team)

    assert "MARKSECRET" not in str(legacy.get("/peers/scope.work/card", target="alice"))
    assert [each.id for each in scope.sessions()] == ["s"]
    assert ok(team.app.v3("GET", "/scopes/work"))["metadata"] == {"made": "here"}


def test_a_second_run_leaves_a_session_out_of_the_scope_that_it_was_taken_from(
    legacy, adopt, honcho, gateway
):
    require_operation(honcho, "/scopes")
    legacy.send("POST", "/scopes", {"id": "work"})
    legacy.send("POST", "/scopes/work/sessions", {"session_ids": ["s"]})
    scope = adopt().app.sdk().scope("work")
    gateway.fault = lambda request, _: (409, b"{}") if request.method == "DELETE" else None
    scope.remove_session("s")

    adopt()

    assert list(scope.sessions()) == []


@pytest.mark.parametrize("deleted", [0, 1])
@pytest.mark.slow
def test_a_second_run_names_a_clone_that_no_longer_matches_its_source(
    legacy, adopt, run_import, s, monkeypatch, deleted
):
    said = legacy.say(s, "one", "two", "three")
    clone = legacy.send("POST", f"/sessions/{s}/clone")["id"]
    with monkeypatch.context() as patch:
        patch.setattr(honcho_staging, "note_copies", lambda *_: None)
        team = adopt()
    ok(team.app.v1("DELETE", f"/records/{said[deleted]}"))
    drain(team)

    assert f"will not reach its copy in: {clone}." in run_import().output


@pytest.mark.slow
def test_a_second_run_knows_a_linked_clone_that_has_lost_a_message(legacy, adopt, run_import, s):
    legacy.say(s, "one", "two", "three")
    clone = legacy.send("POST", f"/sessions/{s}/clone")["id"]
    first = legacy.list(f"/sessions/{clone}/messages")[0]["id"]
    team = adopt()
    ok(team.app.v1("DELETE", f"/records/{first}"))
    drain(team)

    assert f"deleted or narrowed with the originals: {clone}." in run_import().output
