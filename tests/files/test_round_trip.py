"""An export that is imported is the same workspace, to every peer."""

import json
import re
from pathlib import Path

import pytest
from sqlalchemy import select

from sinan.access.callers import workspace_id_of
from sinan.store import tables
from sinan.store.changes import ids_in
from sinan.transfer import lines as format_
from tests.access.test_cases import CASES
from tests.access.world import TOPIC, World
from tests.files.moving import export, imported, importing, in_format_1, saved, workspaces
from tests.memory.agents import remember
from tests.people.profiles import item_with, items, memories, served
from tests.support.team import Team, ok

PEERS = ("alice", "bob", "carol", "gus", "eve", "stranger")
VERSION_1 = Path(__file__).with_name("version_1.jsonl")

EXPORTED = {
    *("workspaces", "peers", "sessions", "members", "groups", "group_members", "known_names"),
    *("scopes", "scope_sessions"),
    *(
        "rules",
        "records",
        "memories",
        "documents",
        "sources",
        "links",
        "omissions",
        "quotes",
        "learning_queue",
        "uses",
        "served",
        "subscriptions",
        "written",
    ),
}
REBUILT = {"embedder", "embedded", "vectors", "changes", "subscribed_names", "outbox"}
LEFT_OUT = {
    *("keys", "webhooks", "deliveries", "events", "conversations", "audit"),
    *("idempotency", "scrubs", "imports", "imported", "llm_progress", "llm_usage"),
    *("erasures", "erased_records", "strikes", "name_changes"),
    *("journal", "journal_progress", "fanouts"),
}


def readers(team, world):
    found = {}
    for label, note in world.notes.items():
        answer = team.admin.v1("GET", f"/records/{note.id}/readers")
        found[label] = answer.json()["items"] if answer.is_success else answer.status_code
    return found


def answers(client, world):
    requests = [
        ("/route", {"query": TOPIC}),
        ("/recall", {"query": "HP-1", "limit": 50, "reinforce": False, "include_demoted": True}),
        ("/recall", {"query": "pier port", "as_of": "2023-01-01T00:00:00Z", "reinforce": False}),
        ("/maintain/stats", {}),
        *(("/verify", {"claim": world.notes[each].text}) for each in ("first", "stale", "wrong")),
        ("/maintain/history", {"id": world.notes["second"].id}),
    ]
    return [
        *(client.v1("POST", path, body).json() for path, body in requests),
        ok(client.v1("GET", "/memories?include_retired=true&include_demoted=true")),
        ok(client.v1("GET", "/entities")),
        ok(client.v3("POST", "/search", {"query": "港口计划"})),
        ok(client.v3("POST", "/sessions/list")),
        ok(client.v3("POST", "/peers/list")),
        client.v1("GET", "/subscriptions").json(),
    ]


def rounded(value):
    """Scores weigh in the time of asking."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 3))


def plain_columns(server, workspace):
    """Every stored value but internal numbers, so that a column added later is compared too."""
    numbers = r"id|.*_id|rule|known|memberships|last_(record|rule|change)"
    with server.database.read() as db:
        id_ = workspace_id_of(db, workspace)
        own_peers = select(tables.peers.c.id).filter_by(workspace_id=id_)
        found = {}
        for name in EXPORTED - {"rules"} | {"outbox", "subscribed_names"}:
            table = tables.metadata.tables[name]
            if name == "workspaces":
                own = table.c.id == id_
            elif "workspace_id" in table.c:
                own = table.c.workspace_id == id_
            elif "scope_id" in table.c:
                own = table.c.scope_id.in_(select(tables.scopes.c.id).filter_by(workspace_id=id_))
            elif "record_id" in table.c:
                own = ids_in(id_, table.c.record_id)
            else:
                own = table.c.peer_id.in_(own_peers)
            found[name] = sorted(
                repr({k: v for k, v in row.items() if not re.fullmatch(numbers, k)})
                for row in db.execute(select(table).where(own)).mappings()
            )
        return found


def test_every_table_is_exported_or_known_to_be_left_out():
    own = {name for name in tables.metadata.tables if not name.startswith("upstream_")}

    assert own == EXPORTED | REBUILT | LEFT_OUT


def test_the_manual_has_every_field_of_every_line():
    manual = (Path(__file__).parents[2] / "docs/export.md").read_text(encoding="utf-8")
    parts = [*format_.Part.__subclasses__(), format_.Access]
    names = {name for part in parts for name in part.model_fields}

    assert [name for name in names if not re.search(f'`"?{name}["`]', manual)] == []


def test_another_store_gets_the_same_workspace(world, server, elsewhere, tmp_path):
    team = world.team
    lines = export(team)
    file = saved(tmp_path / "w.jsonl", lines)

    assert imported(elsewhere, file)["added"] == lines[0]["records"] == 23
    copy = Team(elsewhere.http, team.workspace)

    assert export(copy)[1:] == lines[1:]
    assert plain_columns(elsewhere, team.workspace) == plain_columns(server, team.workspace)
    assert all(ok(copy.app.naming(p).v1("GET", "/inbox"))["events"] == [] for p in PEERS)
    assert readers(copy, world) == readers(team, world)
    for peer in (None, *PEERS):
        here, there = (each.app.naming(peer) if peer else each.app for each in (team, copy))
        assert rounded(answers(there, world)) == rounded(answers(here, world)), peer
    assert "sk-sinan" not in file.read_text()


def test_the_copy_goes_on_as_the_original_would(world, elsewhere, tmp_path):
    imported(elsewhere, saved(tmp_path / "w.jsonl", export(world.team)))
    copy, notes = Team(elsewhere.http, world.team.workspace), world.notes
    alice, bob, eve = (copy.app.naming(peer) for peer in ("alice", "bob", "eve"))

    # Eve is in the session and the group that took the names of deleted ones, and in the clone.
    for label in ("orphan", "second", "aloud2"):
        assert eve.v1("GET", f"/records/{notes[label].id}").status_code == 404
    ok(alice.v1("DELETE", f"/records/{notes['aloud'].id}"))
    assert alice.v1("GET", f"/records/{notes['aloud2'].id}").status_code == 404
    again = ok(alice.v1("POST", "/memories", {"summary": "pier port -> 83"}))
    assert (again["outcome"], again["version"]) == ("override", 3)
    ok(alice.v1("POST", "/memories", {"summary": "It is off", "supersedes": notes["proven"].id}))
    copy.app.say("room", f"News of the {TOPIC}", by="alice")
    assert [each["type"] for each in ok(bob.v1("GET", "/inbox"))["events"]] == [
        "corrected",
        "matched",
    ]


def test_a_copy_in_the_same_store_has_new_ids_and_a_life_of_its_own(world, server, tmp_path):
    team, name = world.team, f"{world.team.workspace}-copy"
    lines = export(team)

    report = imported(server, saved(tmp_path / "w.jsonl", lines), "--as", name)
    copy = Team(server.http, name)
    copied = export(copy)

    assert "new one" in report["notes"][0]
    renamed = {
        old["id"]: new["id"]
        for old, new in zip(lines[1:], copied[1:], strict=True)
        if old["type"] in ("workspace", "message", "memory", "subscription")
    }
    sections = ([s["id"] for x in each for s in x.get("sections", ())] for each in (lines, copied))
    renamed.update(zip(*sections, strict=True))
    assert not renamed.keys() & renamed.values()

    def without_erased(text):
        return re.sub(r'"id": "\w+", "erased"', '"erased"', text)

    expected = re.sub(r'"(\w+)"', lambda m: f'"{renamed.get(m[1], m[1])}"', json.dumps(lines[1:]))
    assert without_erased(json.dumps(copied[1:])) == without_erased(expected)
    ok(copy.app.v3("DELETE", "/sessions/room"))
    assert export(team)[1:] == lines[1:]


@pytest.mark.parametrize("name", [name for name in CASES if re.search("clon|version", name)])
def test_the_rules_of_an_access_case_survive(name, team, elsewhere, tmp_path):
    world = World(team)
    for step in CASES[name]:
        ((action, arguments),) = step.items()
        if action != "expect":
            options = arguments[-1] if isinstance(arguments[-1], dict) else {}
            getattr(world, action)(*(arguments[:-1] if options else arguments), **options)
    lines = export(team)

    imported(elsewhere, saved(tmp_path / "w.jsonl", lines))
    copy = Team(elsewhere.http, team.workspace)

    assert export(copy)[1:] == lines[1:]
    assert readers(copy, world) == readers(team, world)


def test_profiles_pins_and_what_was_forgotten_survive(team, elsewhere, tmp_path):
    team.session("chat", "bot", "anna", closed=True)
    team["anna"].say("chat", "🙂 I'm diabetic. I live in Oslo.")
    ok(team["anna"].v1("DELETE", item_with(team["anna"], "diabetic")))
    remember(team["bot"].heard_in("chat"), "Keeps bees")
    remember(team["bot"].heard_in("chat"), "The office shuts at six", about="", pinned=True)
    remember(team["bot"], "Owes us for March", about="zoe")
    lines = export(team)
    next(line for line in lines if line.get("text") == "Keeps bees")["learned"] = True

    imported(elsewhere, saved(tmp_path / "w.jsonl", lines))
    copy = Team(elsewhere.http, team.workspace)

    assert export(copy)[1:] == lines[1:]
    bot = copy["bot"]
    kept = [(item["text"], item["learned"]) for item in items(bot)]
    assert kept == [("Keeps bees", True), ("I live in Oslo.", False)]
    assert served(bot, "Who is diabetic?", about="ben")[0] == "The office shuts at six"
    assert "diabetic" not in bot.context("Who is diabetic in Oslo?")["text"]
    assert ok(copy.app.v1("POST", "/peers/zoe/erase", {}))["memories_about"] == 1


@pytest.mark.parametrize(("version", "about"), [(1, {"chat": "anna", "left": "anna"}), (2, {})])
def test_version_1_says_whom_a_memory_is_about_by_its_closed_chat_of_two(
    version, about, team, elsewhere, tmp_path
):
    team.session("open", "bot", "anna")
    for session, *more in (["chat"], ["left"], ["group", "ben"], ["shrunk", "ben"]):
        team.session(session, "bot", "anna", *more, closed=True)
    for session in ("open", "chat", "left", "group", "shrunk"):
        remember(team["bot"].heard_in(session), session, about="")
    for session, peer in (("left", "anna"), ("shrunk", "ben")):
        ok(team.app.v3("DELETE", f"/sessions/{session}/peers", [peer]))
    header, *rest = export(team)

    imported(elsewhere, saved(tmp_path / "w.jsonl", [header | {"version": version}, *rest]))

    found = memories(Team(elsewhere.http, team.workspace)["bot"])
    assert {text: peer for text, peer in found.items() if peer} == about


def test_a_file_of_version_1_still_opens(elsewhere):
    """The file is never made again: it stands for those that users have."""
    imported(elsewhere, VERSION_1)
    team = Team(elsewhere.http, "harbour")

    assert in_format_1(export(team)) == in_format_1(
        map(json.loads, VERSION_1.read_bytes().splitlines())
    )
    assert team["bob"].search("salary") == ["Salary reviews are in March."]
    assert team["carol"].search("salary") == ["My salary is 90k."]
    verdict = ok(team["bob"].v1("POST", "/verify", {"claim": "billing port -> 8080"}))["verdict"]
    assert verdict == "contradicted"


def test_a_second_import_adds_nothing_and_brings_nothing_back(team, server, elsewhere, tmp_path):
    secret = team.app.say("room", "The code is 4417", by="alice")
    team.app.say("room", "Hello", by="alice")
    file = saved(tmp_path / "w.jsonl", export(team))
    imported(elsewhere, file)

    for where in (server, elsewhere):
        there = Team(where.http, team.workspace)
        ok(there.app.v1("DELETE", f"/records/{secret}"))
        before = export(there)
        assert imported(where, file)["added"] == 0
        assert export(there)[1:] == before[1:]


def test_an_export_is_never_merged_with_namesakes(team, server, tmp_path):
    team.app.say("room", "The code is 4417", by="alice")
    file = saved(tmp_path / "w.jsonl", export(team))
    other = Team(server.http)
    other.session("room", "eve")
    before = export(other)

    result = importing(server, file, "--as", other.workspace)

    assert (result.exit_code, "never merged" in result.stderr) == (1, True)
    assert export(other)[1:] == before[1:]
    assert f"restoring:{other.workspace}" not in workspaces(team)


def test_a_workspace_that_has_only_a_key_takes_the_export_and_keeps_the_key(team, server, tmp_path):
    team.app.say("room", "Hello", by="alice")
    fresh = Team(server.http)

    imported(server, saved(tmp_path / "w.jsonl", export(team)), "--workspace", fresh.workspace)

    assert fresh.app.search("hello") == ["Hello"]
    actions = [entry["action"] for entry in ok(fresh.app.v1("GET", "/audit"))["items"]]
    assert actions == ["key_created", "imported", "served"]
