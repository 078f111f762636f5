from sinan.access.audit import Action
from tests.support.team import ok


def log(team, **params):
    """The changes."""
    entries = ok(team.app.v1("GET", "/audit", params={"size": 100, **params}))["items"]
    return [entry for entry in entries if entry["action"] != Action.SERVED]


def test_every_change_of_access_is_logged_in_order_without_text(team):
    alice, app = team["alice"], team.app
    team.session("room", "alice", "bob")
    team.group("hr", "carol")
    record = alice.say("room", "Lin leads Project Heron", entities=["Heron"], topic="Heron")
    ok(alice.v1("PUT", f"/records/{record}/access", {"visibility": "workspace"}))
    rule = {"metadata": {"allowed_groups": ["hr"], "topic": "Heron"}}
    ok(alice.v3("PUT", f"/sessions/room/messages/{record}", rule))
    team.group("hr")
    ok(app.v1("DELETE", "/groups/hr"))
    ok(app.v3("DELETE", "/sessions/room/peers", ["bob"]))
    for closed in (True, False):
        ok(app.v3("PUT", "/sessions/room", {"metadata": {"closed": closed, "topic": "Heron"}}))
    ok(app.v1("PUT", "/peers/bob/access", {"guest": True}))
    ok(app.v3("DELETE", "/sessions/room"))
    fact = {"summary": "Heron lead -> Lin", "visibility": "workspace", "editable_by": "readers"}
    stale = ok(alice.v1("POST", "/memories", fact))["id"]
    fix = {"summary": "Heron lead -> Wei", "tags": ["Heron"], "supersedes": stale}
    ok(app.naming("carol").v1("POST", "/memories", fix))
    ok(alice.v1("POST", f"/memories/{stale}/restore"))
    ok(app.v1("PATCH", "/settings", {"default_visibility": "workspace"}))
    ok(app.v1("DELETE", f"/keys/{alice.key_id}"))
    assert app.v1("GET", "/export").is_success
    ok(app.v1("POST", "/peers/alice/erase", {"transfer_to": "bob", "dry_run": False}))

    entries = log(team)
    assert [(entry["action"], entry["actor"]) for entry in entries] == [
        *[("key_created", None)] * 2,
        *[("member_added", None)] * 2,
        ("group_member_added", None),
        *[("access_changed", "alice")] * 2,
        ("group_member_removed", None),
        ("access_changed", None),
        ("group_deleted", None),
        ("member_removed", None),
        ("session_closed", None),
        ("session_opened", None),
        ("peer_access_changed", None),
        ("deleted", None),
        ("session_deleted", None),
        ("corrected", "carol"),
        ("restored", "alice"),
        ("settings_changed", None),
        ("key_revoked", None),
        ("exported", None),
        *[("transferred", None)] * 2,
        ("peer_erased", None),
    ]
    elsewhere = {Action.IMPORTED, Action.SERVED, Action.FORGOTTEN}
    assert set(Action) - {entry["action"] for entry in entries} == elsewhere
    assert "Heron" not in str(entries)


def test_an_entry_says_who_changed_what_from_what(team):
    record = team.app.say("room", "tea", by="alice")
    rule = {"visibility": "private", "allowed_peers": ["hr"], "allowed_groups": []}
    for _ in range(2):  # the second changes nothing
        ok(team["alice"].v1("PUT", f"/records/{record}/access", rule))
    (entry,) = log(team, record=record)
    assert (entry["key_id"], entry["peer"]) == (team["alice"].key_id, "alice")
    assert entry["detail"]["after"] == rule
    assert entry["detail"]["before"]["visibility"] == "session"
    assert log(team, since=entry["at"]) == [entry]
    assert log(team, peer="alice")[-1] == entry
    assert log(team, peer="bob") == []


def test_erasing_logs_each_clone_too(team):
    record = team.app.say("room", "tea", by="alice")
    ok(team.app.v3("POST", "/sessions/room/clone"))
    ok(team.app.v1("DELETE", f"/records/{record}"))
    assert len({entry["record"] for entry in log(team) if entry["action"] == "deleted"}) == 2
