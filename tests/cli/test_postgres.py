"""The commands that work on the store, where that is in PostgreSQL."""

import json
from contextlib import closing

import pytest
from sqlalchemy import select

from sinan.store.tables import upstream_workspaces
from tests.console.sample import sample_team
from tests.files.moving import export
from tests.memory.agents import SHARED, recall, remember
from tests.support.events import heard, inbox, subscribe
from tests.support.honcho_view import drain
from tests.support.process import run
from tests.support.stores import database_in, postgres_only
from tests.support.team import Team, ok, serving


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["backup", "copy.db"], "pg_dump --schema="),
        (["export", "copy.jsonl", "--workspace", "team"], "--url and --key"),
        (["mcp"], "--url and --key"),
    ],
)
def test_a_sqlite_file_left_by_a_move_is_not_taken_for_the_store(
    sinan, nowhere, tmp_path, monkeypatch, command, advice
):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path, database_url=None) as server:
        Team(server.http, "team")
    moved = {"SINAN_DATABASE_URL": nowhere.replace("http", "postgresql")}
    before = set(tmp_path.iterdir())

    result = sinan(*command, "--data-dir", tmp_path, SINAN_URL=None, **moved)

    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("sinan: The store is in PostgreSQL")
    assert advice in result.stderr
    assert set(tmp_path.iterdir()) == before


@postgres_only
def test_the_doctor_finds_the_store_or_says_why_not(sinan, nowhere, tmp_path):
    def finding(**variables):
        report = json.loads(sinan("doctor", "--json", "--data-dir", tmp_path, **variables).stdout)
        (found,) = (each for each in report["findings"] if each["check"] == "database")
        return f"{found['result']}: {found['detail']}"

    database_in(tmp_path).close()
    assert finding().startswith("ok: PostgreSQL at ")
    down = finding(SINAN_DATABASE_URL=nowhere.replace("http://", "postgresql://user:hunter2@"))
    assert (down[:6], "refused" in down, "hunter2" in down) == ("failed", True, False)


@postgres_only
@pytest.mark.parametrize("password", ["1/hunter2", "hunter2@127.0.0.1:1/hunter2"])
def test_a_password_that_would_be_read_as_the_place_is_not_shown(sinan, tmp_path, password):
    url = f"postgresql://127.0.0.1:{password}@127.0.0.1:1/memory"

    for command in (["keys", "reset-admin", "--yes"], ["doctor"], ["move-to-postgres"]):
        result = sinan(*command, "--data-dir", tmp_path, SINAN_DATABASE_URL=url)
        assert "Percent-encode" in result.stdout + result.stderr
        assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.slow
def test_a_store_from_a_newer_release_stops_each_command_with_one_plain_line(sinan, tmp_path):
    with closing(database_in(tmp_path)) as database:
        database.write(
            lambda db: db.exec_driver_sql("UPDATE alembic_version SET version_num='9999'")
        )

    served = run("serve", "--port", "0", "--data-dir", str(tmp_path))
    reset = sinan("keys", "reset-admin", "--yes", "--data-dir", tmp_path)
    examined = sinan("doctor", "--json", "--data-dir", tmp_path)

    assert (served.returncode, reset.exit_code, examined.exit_code) == (1, 1, 7)
    (line,) = served.stderr.splitlines()
    assert "format 9999, from a newer release" in line
    assert line.endswith("Upgrade Sinan. The store was not changed.")
    assert reset.stderr == served.stderr
    assert "The store has format 9999" in examined.stdout


@postgres_only
def test_the_demos_store_moves_and_goes_on(sinan, tmp_path):
    def answers(clients):
        return [
            (
                inbox(client),
                ok(client.v3("POST", "/search", {"query": query})),
                [hit["id"] for hit in recall(client, query, reinforce=False)["hits"]],
            )
            for client in clients
            for query in ("Orion launch", "苍鹭的试用期")
        ]

    with serving(tmp_path, database_url=None) as before:
        team = sample_team(before)
        clients = [team[peer] for peer in ("planner", "support", "contractor")]
        subscribe(team["support"], "Tern")
        remember(team["planner"], "Tern port -> 1", **SHARED)
        expected, lines = answers(clients), export(team)[1:]
        assert "Stop the server" in run("move-to-postgres", "--data-dir", str(tmp_path)).stderr

    moved = run("move-to-postgres", "--data-dir", str(tmp_path))

    assert (moved.returncode, moved.stderr) == (0, "")
    records = sum(line["type"] in ("message", "memory") for line in lines)
    assert moved.stdout.startswith(f"Copied {records} record(s) to PostgreSQL at ")
    assert "already has workspaces" in sinan("move-to-postgres", "--data-dir", tmp_path).stderr
    with serving(tmp_path) as after:
        team.admin = team.admin.on(after)
        planner, support, _ = clients = [client.on(after) for client in clients]
        assert export(team)[1:] == lines
        assert answers(clients) == expected
        remember(planner, "Tern port -> 2", **SHARED)
        assert heard(support)[-1][1] == "Tern port -> 2"
        planner.say("launch", "Tern has landed")
        assert support.search("landed")[0] == "Tern has landed"


@postgres_only
def test_a_move_does_not_drop_a_purge_that_is_pending_in_the_target(sinan, tmp_path, gateway):
    with serving(tmp_path, database_url=None) as server:
        Team(server.http)
    with serving(tmp_path, honcho={"url": gateway.url}) as server:
        team = Team(server.http)
        team.session("room", "alice")
        team["alice"].say("room", "Heron is late")
        drain(team)
    with serving(tmp_path) as server:  # which cannot tell Honcho
        ok(team.app.on(server).v3("DELETE", "/sessions/room"))
        ok(team.app.on(server).v3("DELETE", ""))

    refused = sinan("move-to-postgres", "--data-dir", tmp_path)

    assert refused.exit_code == 1
    assert "yet to purge 1 deleted workspace(s) from Honcho" in refused.stderr
    with closing(database_in(tmp_path)) as target, target.read() as db:
        assert len(db.execute(select(upstream_workspaces)).all()) == 1
