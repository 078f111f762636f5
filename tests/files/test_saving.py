"""`sinan export`, `GET W/export` and `sinan backup`."""

import json
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from sinan.cli.remote import Remote
from sinan.transfer import export as exporting
from tests.files.moving import export, sinan
from tests.support.stores import sqlite_only
from tests.support.team import Team, ok, serving


def exporting_to(server, client, *arguments):
    return sinan("export", *arguments, "--url", server.url, "--key", client.key)


def test_an_export_is_private_audited_and_replaces_nothing_unasked(team, server, tmp_path):
    team.app.say("room", "My salary is 90k", by="alice", visibility="private")
    file = tmp_path / "team.jsonl"

    result = exporting_to(server, team.app, file, "--json")

    assert json.loads(result.stdout)["counts"]["message"] == 1
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    header, *rest = first = file.read_bytes().splitlines()
    entry = ok(team.app.v1("GET", "/audit"))["items"][-1]
    assert (entry["action"], entry["key_id"]) == ("exported", team.app.key_id)
    assert entry["detail"] == {"export": json.loads(header)["id"]}
    assert exporting_to(server, team.app, file).exit_code == 1
    assert file.read_bytes().splitlines() == first
    assert exporting_to(server, team.app, file, "--force").exit_code == 0
    assert file.read_bytes().splitlines()[0] != header
    assert exporting_to(server, team.app).stdout_bytes.splitlines()[1:] == rest


@sqlite_only
def test_an_export_needs_no_server(team, server):
    team.app.say("room", "My salary is 90k", by="alice", visibility="private")

    offline = sinan("export", "--data-dir", server.folder, "--workspace", team.workspace)

    served = exporting_to(server, team.app)
    assert b"90k" in offline.stdout_bytes
    assert offline.stdout_bytes.splitlines()[1:] == served.stdout_bytes.splitlines()[1:]


def test_nobody_exports_for_a_peer_or_an_audience(team, server, tmp_path):
    team.session("room", "alice")

    assert team.app.heard_in("room").v1("GET", "/export").status_code == 403
    assert exporting_to(server, team["alice"], tmp_path / "team.jsonl").exit_code == 6
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def midway(monkeypatch):
    """Runs something on the server's side of an export, once its first lines have gone."""
    whole = exporting.export

    def arrange(act):
        def interrupted(*arguments):
            pieces = whole(*arguments)
            yield next(pieces)
            act()
            yield from pieces

        monkeypatch.setattr(exporting, "export", interrupted)

    return arrange


def test_an_export_is_one_snapshot(team, midway):
    team.app.say("room", "Hello", by="alice")
    before = export(team)
    midway(
        lambda: (team.app.say("new", "Hi", by="bob"), ok(team.app.v3("DELETE", "/sessions/room")))
    )

    assert export(team)[1:] == before[1:]
    assert team.app.search("hello") == ["Hi"]


def test_revoking_the_key_ends_an_export_and_leaves_the_old_file(team, server, midway, tmp_path):
    (file := tmp_path / "team.jsonl").write_text("old")
    midway(lambda: ok(team.admin.v1("DELETE", f"/keys/{team.app.key_id}")))

    assert exporting_to(server, team.app, file, "--force").exit_code == 3
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_an_answer_that_ends_cleanly_but_early_is_not_saved(team, server, tmp_path, monkeypatch):
    whole = team.app.v1("GET", "/export").content
    short = httpx.MockTransport(
        lambda _: httpx.Response(200, content=whole[: whole.rindex(b'{"t')])
    )
    monkeypatch.setattr(Remote, "http", httpx.Client(base_url=server.url, transport=short))

    result = exporting_to(server, team.app, tmp_path / "t.jsonl", "--workspace", team.workspace)

    assert (result.exit_code, "cut off" in result.stderr) == (3, True)
    assert list(tmp_path.iterdir()) == []


@sqlite_only
def test_a_backup_taken_amid_writes_restores_with_its_keys(tmp_path):
    (restored := tmp_path / "restored").mkdir()
    file, stop = tmp_path / "backup.db", threading.Event()
    with serving(tmp_path / "store") as server:
        team = Team(server.http)
        team.app.say("room", "Acknowledged first", by="alice")

        def chatter():
            while not stop.is_set():
                team.app.say("room", "Meanwhile", by="bob")

        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(chatter)
            try:
                result = sinan("backup", file, "--data-dir", tmp_path / "store", "--json")
            finally:
                stop.set()
        writing.result()  # raises if a write failed
        assert json.loads(result.stdout) == {"file": str(file), "bytes": file.stat().st_size}
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        for target, *flags in ([file], [server.database.path, "--force"], [tmp_path, "--force"]):
            assert sinan("backup", target, *flags, "--data-dir", tmp_path / "store").exit_code == 1

    file.rename(restored / "sinan.db")
    with serving(restored) as server:
        team.app.http = server.http
        assert team.app.search("acknowledged")[0] == "Acknowledged first"


@sqlite_only
def test_a_copy_that_fails_its_check_is_not_kept(server, tmp_path):
    (folder := tmp_path / "store").mkdir()
    assert sinan("backup", tmp_path / "b.db", "--data-dir", folder).exit_code == 4
    sinan("backup", folder / "sinan.db", "--data-dir", server.folder)
    with closing(sqlite3.connect(folder / "sinan.db")) as db, db:
        db.execute("INSERT INTO group_members VALUES (-1, -1)")

    result = sinan("backup", tmp_path / "b.db", "--data-dir", folder)

    assert (result.exit_code, "fails its check" in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [folder]


def test_a_client_that_goes_away_frees_the_snapshot(team, server, monkeypatch):
    closed = threading.Event()

    def endless(*_):
        try:
            while True:
                yield b" " * 65_536
        finally:
            closed.set()

    monkeypatch.setattr(exporting, "export", endless)
    path, key = f"/v1/workspaces/{team.workspace}/export", f"Bearer {team.app.key}"
    for stalls in (False, True):
        if stalls:
            monkeypatch.setattr("sinan.api.native.transfer._STALLED_SECONDS", 0.05)
        closed.clear()
        with server.http.stream("GET", path, headers={"Authorization": key}) as response:
            pieces = response.iter_raw()
            next(pieces)
            assert not stalls or closed.wait(20)
        assert closed.wait(20)
