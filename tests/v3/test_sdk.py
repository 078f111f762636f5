"""The real SDK, sync and async, under each kind of key."""

import asyncio
import inspect
from datetime import UTC, datetime

import pytest
from honcho import Honcho
from honcho.api_types import (
    PeerConfig,
    SessionConfiguration,
    SessionPeerConfig,
    WorkspaceConfiguration,
)
from honcho.http.exceptions import APIError

from tests.support.team import ok

KEYS = {
    "admin": lambda team: team.admin,
    "workspace": lambda team: team.app,
    "workspace as alice": lambda team: team.app.naming("alice"),
    "bot": lambda team: team.key(require_audience="alice"),
    "peer": lambda team: team["alice"],
    "creator": lambda team: team.key(peer="alice", create_sessions=True),
    "speaker": lambda team: team.key(peer="alice", speaks_for=["bob"]),
}
WORKSPACE_KEYS = ["admin", "workspace", "workspace as alice", "bot"]
PEER_KEYS = ["peer", "creator", "speaker"]


class Blocking:
    """An SDK object's async methods, each run to its end."""

    def __init__(self, target, runner):
        self.target, self.runner = target, runner

    def __getattr__(self, name):
        def call(*args, **options):
            pending = getattr(self.target.aio, name)(*args, **options)
            assert inspect.iscoroutine(pending)
            return self.runner.run(self.gathered(pending))

        return call

    async def gathered(self, pending):
        result = await pending
        return [item async for item in result] if hasattr(result, "__aiter__") else result


@pytest.fixture(params=["sync", "async"])
def on(request):
    """`on(peer).search(...)` calls the method in one style or the other."""
    with asyncio.Runner() as runner:
        yield lambda target: target if request.param == "sync" else Blocking(target, runner)


@pytest.fixture
def connect(team):
    team.session("room", "alice", "bob", topic="launch")

    def connect(kind):
        client = KEYS[kind](team)
        naming = {"default_headers": client.headers} if client.headers else {}
        url = str(team.http.base_url)
        return Honcho(base_url=url, api_key=client.key, workspace_id=team.workspace, **naming)

    return connect


def ids(found):
    return [each.id for each in found]


def texts(found):
    return [each.content for each in found]


def status_of(call, *args, **options):
    with pytest.raises(APIError) as refusal:
        call(*args, **options)
    return refusal.value.status


@pytest.mark.parametrize("kind", KEYS)
def test_every_key_holds_a_conversation(team, connect, on, kind):
    honcho = connect(kind)
    alice, room = on(honcho).peer("alice"), on(honcho).session("room")
    then = datetime(2020, 1, 2, tzinfo=UTC)
    said = ["Orion launches on Friday", "预算是三十万", "Lunch?"]
    first, *_ = on(room).add_messages(
        [alice.message(text, metadata={"n": n}, created_at=then) for n, text in enumerate(said)]
    )
    assert (first.peer_id, first.session_id, first.created_at) == ("alice", "room", then)
    assert texts(on(room).messages(size=2)) == said
    assert texts(on(room).messages(size=2, reverse=True)) == said[::-1]
    assert texts(on(room).messages(filters={"metadata": {"n": {"gte": 1}}})) == said[1:]
    assert on(room).update_message(first, {"seen": True}).metadata == {"seen": True}
    assert on(room).get_message(first.id).metadata == {"seen": True}
    assert texts(on(room).search("预算", limit=1)) == [said[1]]
    assert [turn["content"] for turn in on(room).context().to_anthropic(assistant=alice)] == said
    assert texts(on(room).upload_file(("a.txt", b"Minutes", "text/plain"), alice)) == ["Minutes"]

    assert ids(on(room).peers()) == ["alice", "bob"]
    assert on(room).get_metadata() == {"topic": "launch"}
    on(room).set_peer_configuration(alice, SessionPeerConfig(observe_others=True))
    assert on(room).get_peer_configuration(alice).observe_others is True
    on(alice).set_metadata({"language": "zh"})
    on(alice).set_configuration(PeerConfig(observe_me=False))
    assert on(alice).get_metadata() == {"language": "zh"}
    assert on(alice).get_configuration().observe_me is False
    for each in (honcho, alice, room):
        on(each).refresh()
    assert list(on(honcho).workspaces({"id": team.workspace})) == [team.workspace]
    assert on(honcho).queue_status().total_work_units == 0
    assert on(room).queue_status().pending_work_units == 0

    reads = [
        (lambda: texts(on(honcho).search("Orion", limit=1)), said[:1]),
        (lambda: texts(on(alice).search("Orion", limit=1)), said[:1]),
        (lambda: ids(on(honcho).peers(size=1)), ["alice", "bob"]),
        (lambda: ids(on(honcho).sessions()), ["room"]),
        (lambda: ids(on(alice).sessions()), ["room"]),
    ]
    for read, expected in reads:
        if kind == "bot":  # none of these names a session
            assert status_of(read) == 403
        else:
            assert read() == expected


@pytest.mark.parametrize("kind", [*WORKSPACE_KEYS, "creator"])
def test_a_manager_runs_a_session(connect, on, kind):
    honcho = connect(kind)
    alice = on(honcho).peer("alice")
    session = on(honcho).session("new", metadata={"a": 1}, peers=[alice])
    on(session).add_peers([("carol", SessionPeerConfig(observe_me=False)), "dave"])
    assert on(session).get_peer_configuration("carol").observe_me is False
    on(session).remove_peers("dave")
    assert ids(on(session).peers()) == ["alice", "carol"]
    on(session).set_peers([alice, "bob"])
    assert ids(on(session).peers()) == ["alice", "bob"]
    on(session).set_metadata({"b": 2})
    on(session).set_configuration(SessionConfiguration(reasoning={"enabled": False}))
    assert on(session).get_configuration().reasoning.enabled is False
    first, _ = on(session).add_messages([alice.message("one"), alice.message("two")])
    clone = on(session).clone(message_id=first.id)
    assert texts(on(clone).messages()) == ["one"]
    assert on(clone).get_metadata() == {"b": 2}


@pytest.mark.parametrize("kind", WORKSPACE_KEYS)
def test_a_workspace_key_changes_and_deletes_the_workspace(team, connect, on, kind):
    honcho = connect(kind)
    on(honcho).set_metadata({"team": "a"})
    on(honcho).set_configuration(WorkspaceConfiguration(dream={"enabled": False}))
    assert on(honcho).get_metadata() == {"team": "a"}
    assert on(honcho).get_configuration().dream.enabled is False
    assert status_of(on(honcho).delete_workspace, team.workspace) == 409
    on(on(honcho).session("room")).delete()
    on(honcho).delete_workspace(team.workspace)
    assert team.admin.v3("POST", "/peers/list").status_code == 404


@pytest.mark.parametrize("kind", PEER_KEYS)
def test_a_peer_key_does_no_more_than_its_rights(team, connect, on, kind):
    honcho = connect(kind)
    bob, room = on(honcho).peer("bob"), on(honcho).session("room")
    for call, *args in [
        (on(honcho).set_metadata, {"a": 1}),
        (on(honcho).delete_workspace, team.workspace),
        (on(bob).set_metadata, {"a": 1}),
        (on(room).set_metadata, {"a": 1}),
        (on(room).add_peers, "eve"),
        (on(room).set_peers, "alice"),
        (on(room).remove_peers, "bob"),
        (on(room).delete,),
    ]:
        assert status_of(call, *args) == 403
    if kind == "speaker":
        assert on(room).add_messages(bob.message("hi"))[0].peer_id == "bob"
    else:
        assert status_of(on(room).add_messages, bob.message("hi")) == 403
    if kind != "creator":
        assert status_of(on(honcho).session, "new") == 403
        assert status_of(on(room).clone) == 403
    on(room).remove_peers("alice")
    assert on(room).get_metadata() == {}


def test_the_sdks_restrictions_are_refused_not_ignored(team, on):
    honcho = team.app.sdk()
    room = on(honcho).session("room")
    assert status_of(on(room).context, peer_target="alice", scope="work") == 404
    assert status_of(on(room).context, peer_target="alice", sessions=["other"]) == 422
    assert status_of(on(honcho).search, "tea", scope="work") == 404


def test_a_search_is_held_to_a_scopes_sessions(team, on):
    honcho = team.app.sdk()
    on(honcho).session("office", scopes=["work"])
    for session in ("office", "home", "lab"):
        team.app.say(session, f"tea in the {session}", by="alice")
    work = on(honcho).scope("work", metadata={"hours": "9 to 5"})

    def found():
        return sorted(each.session_id for each in on(honcho).search("tea", scope="work"))

    on(work).add_sessions(["lab", "office"])
    assert found() == [each.id for each in on(work).sessions()][::-1] == ["lab", "office"]
    assert [(s.id, s.metadata) for s in on(honcho).scopes()] == [("work", {"hours": "9 to 5"})]
    assert status_of(on(work).add_sessions, ["home", "nowhere"]) == 404
    on(work).remove_session("office")
    assert found() == ["lab"]
    ok(team.app.v3("DELETE", "/sessions/lab"))
    team.app.say("lab", "tea in the new lab", by="alice")
    assert found() == []
    assert team["alice"].v3("POST", "/search", {"query": "tea", "scope": "work"}).status_code == 403


def test_what_needs_an_llm_is_a_501(team, on):
    honcho = team.app.sdk()
    alice, room = on(honcho).peer("alice"), on(honcho).session("room")
    assert status_of(on(alice).chat, "Who?") == 501
    for call in (on(alice).get_card, on(alice).representation, on(room).summaries):
        assert status_of(call) == 501
    assert on(room).context(peer_target="alice").peer_representation is None
