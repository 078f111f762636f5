from tests.support.honcho_view import drain, eventually, status
from tests.support.team import ok


def leave(team, peer):
    ok(team.app.v3("DELETE", "/sessions/s/peers", [peer]))


def test_a_leaver_is_in_no_session_with_later_messages(team, view):
    team["bob"].say("s", "before")
    drain(team)
    leave(team, "bob")
    team["alice"].say("s", "after")
    drain(team)
    assert view.heard_by("bob") == ["before"]
    assert sorted(view.heard_by("alice")) == ["after", "before"]


def test_a_peer_whose_access_ended_counts_as_having_left(team, view):
    team["bob"].say("s", "before")
    drain(team)
    ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": "2020-01-01T00:00:00Z"}))
    team.app.say("s", "after", by="bob")
    drain(team)
    assert view.heard_by("bob") == ["before"]
    assert "after" in view.heard_by("alice")


def test_speaking_for_an_outsider_does_not_bring_it_in(team, view):
    team.key(peer="alice", speaks_for=["carol"]).say("s", "relayed", by="carol")
    drain(team)
    assert view.heard_by("bob") == ["relayed"]
    assert view.heard_by("carol") == []


def test_widening_forwards_a_message_but_does_not_rejoin_its_author(team, view):
    id_ = team["bob"].say("s", "now shared", visibility="private")
    leave(team, "bob")
    ok(team["bob"].v1("PUT", f"/records/{id_}/access", {"visibility": "session"}))
    drain(team)
    assert view.heard_by("alice") == ["now shared"]
    assert view.heard_by("bob") == []


def test_a_guest_is_kept_from_workspace_messages(team, view):
    team["alice"].say("s", "staff 0", visibility="workspace")
    drain(team)
    ok(team.app.v1("PUT", "/peers/gus/access", {"guest": True}))
    team.session("s", "gus")
    for n in (1, 2):
        team["alice"].say("s", f"all {n}")
        team["alice"].say("s", f"staff {n}", visibility="workspace")
    drain(team)
    assert view.heard_by("gus") == ["all 1", "all 2"]
    assert len(view.heard_by("bob")) == 5
    assert len(view.sessions()) == 2


def test_making_a_member_a_guest_takes_workspace_messages_from_it(team, view):
    team["alice"].say("s", "all")
    team["alice"].say("s", "staff", visibility="workspace")
    drain(team)
    ok(team.app.v1("PUT", "/peers/bob/access", {"guest": True}))
    drain(team)
    assert view.heard_by("bob") == ["all"]
    assert sorted(view.heard_by("alice")) == ["all", "staff"]


def test_changing_a_message_to_workspace_takes_it_from_a_guest(team, view):
    ok(team.app.v1("PUT", "/peers/bob/access", {"guest": True}))
    team["alice"].say("s", "all")
    id_ = team["alice"].say("s", "staff")
    drain(team)
    ok(team["alice"].v1("PUT", f"/records/{id_}/access", {"visibility": "workspace"}))
    drain(team)
    assert view.heard_by("bob") == ["all"]


def configure(team, on):
    ok(team.app.v3("PUT", "", {"configuration": {"dream": {"enabled": on}}}))
    ok(team.app.v3("PUT", "/sessions/s", {"configuration": {"summary": {"enabled": on}}}))
    ok(team.app.v3("PUT", "/peers/bob", {"configuration": {"observe_me": on}}))
    ok(team.app.v3("PUT", "/sessions/s/peers/bob/config", {"observe_others": on}))


def switches(view):
    (session,) = view.list("/sessions")
    peers = {peer["id"]: peer["configuration"] for peer in view.list("/peers")}
    return [
        view.workspaces()[0]["configuration"]["dream"]["enabled"],
        session["configuration"]["summary"]["enabled"],
        peers["bob"]["observe_me"],
        view.get(f"/sessions/{session['id']}/peers/bob/config")["observe_others"],
    ]


def test_switches_arrive_before_messages_and_later_changes_follow(team, view, gateway):
    seen = []
    gateway.on_next_post(lambda _: seen.append(switches(view)))
    configure(team, False)
    team["alice"].say("s", "one")
    drain(team)
    assert seen == [[False] * 4]
    configure(team, True)
    eventually(lambda: switches(view) == [True] * 4)


def test_a_batch_costs_one_request_when_nothing_changed(team, gateway):
    team["alice"].say("s", "one")
    drain(team)
    gateway.requests.clear()
    team["bob"].say("s", "two")
    drain(team)
    assert [request.posts_messages for request in gateway.requests] == [True]


def test_refused_instructions_neither_jam_a_session_nor_lose_its_switches(team, view):
    reasoning = {"enabled": False, "custom_instructions": "<|endoftext|> " + "鑫 " * 4000}
    ok(team.app.v3("PUT", "/sessions/s", {"configuration": {"reasoning": reasoning}}))
    team["alice"].say("s", "one")
    drain(team)
    assert view.texts() == ["one"]
    assert view.list("/sessions")[0]["configuration"] == {"reasoning": {"enabled": False}}
    assert status(team)["honcho"]["parked"] == []
