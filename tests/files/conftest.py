import pytest

from tests.access.world import TOPIC, World
from tests.files.histories import zipped
from tests.files.moving import export, imported, importing
from tests.support.team import Team, ok, serving


@pytest.fixture(scope="package")
def elsewhere(tmp_path_factory):
    """A second store."""
    with serving(tmp_path_factory.mktemp("elsewhere")) as running:
        yield running


@pytest.fixture
def world(server):
    """A workspace with something of every kind, and rules that name what has been deleted."""
    world = World(Team(server.http))
    app = world.team.app
    ok(
        app.v3(
            "PUT",
            "",
            {"metadata": {"plan": "港口"}, "configuration": {"dream": {"enabled": False}}},
        )
    )
    ok(app.v1("PUT", f"/entities/{TOPIC}", {"aliases": ["港口计划", "HP-1"]}))
    world.settings(digest_limit=9)
    world.key("maker", peer="maker", create_sessions=True)
    ok(world.keys["maker"].v3("POST", "/sessions", {"id": "made"}))
    world.session("room", ["alice", "bob", "carol", "gus"], topic="harbour")
    world.session("pair", ["alice", "bob"], closed=True)
    world.session("gone", ["alice", "bob"])
    for session in ("room", "gone", "made"):
        ok(app.v3("POST", "/sessions", {"id": session, "scopes": ["work"]}))
    ok(app.v3("POST", "/scopes", {"id": "work", "metadata": {"hours": 8}}))
    world.group("hr", ["carol"])
    world.group("temp", ["bob"])
    world.limit("gus", guest=True)
    world.limit("eve", expires_at="2099-01-01T00:00:00Z")
    world.subscribe("bob", TOPIC)
    ok(app.naming("bob").heard_in("pair").v1("POST", "/subscriptions", {"entities": ["tea"]}))

    world.say("aloud", "alice", "room", note="line\u2028break")
    world.say("open", "bob", "room", visibility="workspace")
    world.say("whisper", "alice", "room", allowed_peers=["stranger"], allowed_groups=["hr"])
    world.clone("room", "fork", {"aloud": "aloud2", "open": "open2"})
    world.join("fork", "eve")
    world.leave("room", "carol")

    world.remember("first", "alice", allowed_groups=["temp"], scope="env=prod")
    world.override("second", "first", "alice", allowed_groups=["temp"], scope="env=prod")
    world.remember("orphan", "alice", session="gone", visibility="session")
    shared = {"visibility": "workspace", "editable_by": "readers"}
    world.remember("stale", "alice", **shared)
    world.remember("wrong", "alice", **shared)
    world.remember("proven", "alice", verify_result="pass", **shared)
    world.remember("guard", "bob", guard_trigger="drop a table", guard_action="ask", **shared)
    ok(app.naming("bob").v1("POST", "/recall", {"query": TOPIC, "limit": 20}))
    world.supersede("fresh", "stale", "carol")
    world.retract("sorry", "wrong", "alice")
    world.erase("sorry")
    for label in ("e1", "e2", "e3"):
        world.remember(label, "alice", kind="episode", allowed_peers=["bob"])
    world.compress("pattern", ["e1", "e2", "e3"], "alice")
    for port, year in ((80, 2020), (82, 2024), (81, 2022)):
        fact = {"summary": f"pier port -> {port}", "occurred_at": f"{year}-01-01T00:00:00Z"}
        ok(world.team["alice"].v1("POST", "/memories", fact))
    world.put("filed", "alice", allowed_groups=["temp", "hr"])
    world.put("attached", "alice in gone")
    manual = {
        "text": "# Berths\n\n## North\n\n9 m deep\n\n## South\n\n7 m",
        "visibility": "workspace",
    }
    ok(world.team["bob"].v1("PUT", "/documents/pier.md", manual))
    world.share("second", allowed_groups=["temp", "hr"], visibility="private")
    world.delete_group("temp")
    world.group("temp", ["eve"])
    world.delete_session("gone")
    world.session("gone", ["eve"])
    return world


@pytest.fixture
def bring(team, server, tmp_path):
    """Zips the files and imports them into the team's workspace. Returns the report."""

    def run(files, *options):
        return imported(server, zipped(tmp_path / "x.zip", files), "--as", team.workspace, *options)

    return run


@pytest.fixture
def refused(team, server, tmp_path):
    """The same for an import that must fail and store nothing. Returns its code and error."""

    def run(files, *options):
        before = export(team)[1:]
        path = zipped(tmp_path / "x.zip", files) if isinstance(files, dict) else files
        result = importing(server, path, "--as", team.workspace, *options)
        assert result.exit_code, result.output
        assert export(team)[1:] == before
        return result.exit_code, result.stderr

    return run
