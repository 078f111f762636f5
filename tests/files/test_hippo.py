import json
import sqlite3
from contextlib import closing

from sinan.transfer.hippo_file import Owner, read
from sinan.transfer.import_support import Problems
from sinan.transfer.lines import Access
from tests.files.moving import export, imported, importing, saved
from tests.support.team import Team, ok

JAN, FEB, MAR = (f"2026-0{month}-01T00:00:00.000Z" for month in (1, 2, 3))


def hippo_file(path, memories, history=()):
    """With only the columns that its rows use, as older files lack the later ones."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode=WAL")
        for table, rows in (("memories", memories), ("memory_history", history)):
            rows = [{"kind": "semantic", "created_at": JAN, **row} for row in rows]
            columns = list(dict.fromkeys(["id", *(name for row in rows for name in row)]))
            db.execute(f"DROP TABLE IF EXISTS {table}")
            db.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            marks = ", ".join("?" * len(columns))
            values = [[row.get(column) for column in columns] for row in rows]
            db.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
    return path


def verdict(client, claim, **options):
    return ok(client.v1("POST", "/verify", {"claim": claim, **options}))["verdict"]


def texts(client):
    return sorted(each["text"] for each in ok(client.v1("GET", "/memories"))["items"])


def test_history_scopes_and_corrections_carry_over(team, server, elsewhere, tmp_path):
    proof = {"verify_json": '{"cmd": "du"}', "verify_result": "pass", "verified_at": JAN}
    guard = '{"trigger": "alter a table", "action": "look first"}'
    memories = [
        {"id": "size", "version": 4, "summary": "bundle size -> 380 kB", "vec": b"\xff", **proof},
        {"id": "prod", "summary": "worker count -> 24", "scope": "env=prod, region=eu"},
        {"id": "east", "summary": "批处理 -> 四十分钟", "scope": "华东机房", "access_count": 6},
        {"id": "old", "summary": "Pay is weekly", "superseded": 1, "superseded_by": "new"},
        {"id": "new", "summary": "Pay is monthly", "created_at": MAR},
        {"id": "lost", "summary": "Tea is free", "superseded": 1, "superseded_by": "nowhere"},
        {"id": "faded", "summary": "A chair squeaks", "superseded": 1},
        {"id": "twin", "summary": "Pay comes monthly", "demoted": 1, "demoted_to": "new"},
        {"id": "guess", "summary": "The disk is slow"},
        {"id": "sorry", "summary": "That was wrong", "retracts": "guess"},
        {"id": "care", "summary": "Mind locks", "kind": "procedure", "guard_json": guard},
        {"id": "crash", "summary": "It crashed", "occurred_at": "last Tuesday"}
        | {"kind": "episode", "episode_place": "lab", "participants_json": '["Kenji"]'},
    ]
    history = [
        {"id": "size", "version": 2, "summary": "bundle size -> 310 kB", "archived_at": FEB}
        | proof,
        {"id": "deleted", "version": 1, "summary": "gone", "archived_at": FEB},
    ]
    file = hippo_file(tmp_path / "ada.db", memories, history)

    report = imported(server, "hippo", file, "--as", team.workspace)

    ada, lines = team["ada"], export(team)
    assert (report["added"], len(report["notes"])) == (13, 3)
    assert list(tmp_path.iterdir()) == [file]
    assert verdict(ada, "bundle size -> 310 kB") == "contradicted"
    assert verdict(ada, "bundle size -> 310 kB", as_of="2026-01-15T00:00:00Z") == "substantiated"
    assert verdict(ada, "worker count -> 24", scope="region=us") == "out_of_scope"
    assert texts(team["bob"]) == []
    found = {line["text"]: line for line in lines if line["type"] == "memory"}
    assert {text: line["state"] for text, line in found.items() if line["state"] != "current"} == {
        "bundle size -> 310 kB": "overridden",
        "Pay is weekly": "superseded",
        "Tea is free": "superseded",
        "A chair squeaks": "forgotten",
        "Pay comes monthly": "folded",
        "The disk is slow": "retracted",
    }
    assert found["Pay is weekly"]["successor"]["id"] == found["Pay is monthly"]["id"]
    assert found["Pay is weekly"]["ended_at"] == "2026-03-01T00:00:00Z"
    assert found["bundle size -> 310 kB"]["evidence"]["result"] == "pass"
    assert "evidence" not in found["bundle size -> 380 kB"]
    assert found["批处理 -> 四十分钟"]["scope"] == "premise=华东机房"
    assert found["It crashed"]["detail"] == "When: last Tuesday\nWhere: lab\nWith: Kenji"
    assert "look first" in ada.context("I will alter a table")["text"]
    assert [line["uses"] for line in lines if line["type"] == "strength"] == [6]
    imported(elsewhere, saved(tmp_path / "w.jsonl", lines))
    assert export(Team(elsewhere.http, team.workspace))[1:] == lines[1:]


def test_a_second_import_adds_only_what_is_new_and_says_what_differs(team, server, tmp_path):
    rows = [{"id": name, "summary": name} for name in ("kept", "erased")]
    file = hippo_file(tmp_path / "ada.db", rows)
    imported(server, "hippo", file, "--as", team.workspace)
    assert imported(server, "hippo", file, "--as", team.workspace)["added"] == 0
    erased = next(line["id"] for line in export(team) if line.get("text") == "erased")
    ok(team.app.v1("DELETE", f"/records/{erased}"))
    hippo_file(file, [rows[0] | {"version": 2}, rows[1], {"id": "later", "summary": "later"}])

    report = imported(server, "hippo", file, "--as", team.workspace)

    assert texts(team["ada"]) == ["kept", "later"]
    assert sorted(note.split()[3] for note in report["notes"]) == ["changed", "deleted"]


def test_a_folder_gives_each_agent_its_own_and_the_shared_file(team, server, tmp_path):
    for name in ("ada", "bo", "shared"):
        hippo_file(tmp_path / f"{name}.db", [{"id": "1", "summary": f"Of {name}"}])

    imported(server, "hippo", tmp_path, "--as", team.workspace)

    assert [texts(team[peer]) for peer in ("ada", "bo", "eve")] == [
        ["Of ada", "Of shared"],
        ["Of bo", "Of shared"],
        [],
    ]
    other, alone = Team(server.http), ("hippo", tmp_path / "shared.db")
    assert importing(server, *alone, "--as", other.workspace).exit_code == 5
    imported(server, "hippo", tmp_path, "--as", other.workspace, "--visibility", "workspace")
    assert texts(other["eve"]) == ["Of shared"]


def test_what_a_running_agent_has_only_in_its_log_is_read(team, server, tmp_path):
    file = hippo_file(tmp_path / "ada.db", [{"id": "1", "summary": "Early"}])
    with closing(sqlite3.connect(file, isolation_level=None)) as agent:
        agent.execute("INSERT INTO memories (id, kind, summary) VALUES ('2', 'semantic', 'Late')")
        imported(server, "hippo", file, "--as", team.workspace, "--peer", "bob")

    assert texts(team["bob"]) == ["Early", "Late"]


def test_one_bad_file_or_row_stops_the_whole_folder(team, server, tmp_path):
    hippo_file(tmp_path / "a.db", [{"id": "1", "summary": "Fine"}])
    hippo_file(tmp_path / "b.db", [{"id": "7", "summary": "Bad", "tags_json": "[oops"}])
    (tmp_path / "c.db").write_text("not a database, though long enough to have a header " * 9)

    result = importing(server, "hippo", tmp_path, "--as", team.workspace, "--json")

    problems = json.loads(result.stdout)["problems"]
    assert [(each["where"], each["cause"].split(":")[0]) for each in problems] == [
        ("b.db, memories 7", "tags_json"),
        ("c.db", "SQLite cannot read it"),
    ]
    assert (result.exit_code, export(team)[-1]["counts"]) == (1, {"workspace": 1})


def test_a_successor_comes_first_in_a_chain_and_a_ring_ends(tmp_path):
    links = {"b": "c", "x": "y", "a": "b", "y": "x", "c": None}
    rows = [
        {"id": id_, "summary": id_, "superseded": bool(to), "superseded_by": to}
        for id_, to in links.items()
    ]
    owner = Owner(Access(owner="ada", visibility="private"), "owner", str)

    chains = read(hippo_file(tmp_path / "ada.db", rows), Problems()).chains(owner)

    order = [chain.last.id for chain in chains]
    assert [id_ for id_ in order if id_ in "abc"] == ["c", "b", "a"]
    assert sorted(order) == sorted(links)
