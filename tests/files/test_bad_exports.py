"""A file that is bad stores nothing, and an import that is cut off loses nothing."""

import gzip
import json
import uuid

import pytest
from sqlalchemy import select

from sinan.store.tables import outbox, upstream_pairs, written
from sinan.transfer import export_import, import_support
from tests.files.moving import export, imported, importing, in_format_1, saved, sinan, workspaces
from tests.files.test_round_trip import VERSION_1
from tests.support.team import Team, serving

TEXT = VERSION_1.read_text(encoding="utf-8")
LINES = TEXT.splitlines(keepends=True)
PART = '{"start":0,"stop":6}'


def changed(number, old, new):
    assert old in LINES[number - 1]
    return "".join([*LINES[: number - 1], LINES[number - 1].replace(old, new, 1), *LINES[number:]])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (changed(1, '"version":1', '"version":3,"novel":1'), 1, "newer release"),
        ("".join(LINES[1:]), 1, "begins with a header"),
        ("".join(LINES[:-1]), 25, "cut off"),
        (TEXT[:-30], 26, "not valid JSON"),
        ("".join(LINES[:12] + LINES[13:]), 25, "counts 4 member line(s), but the file has 3"),
        (TEXT + TEXT, 27, "has ended"),
        (changed(2, ":8", ":800"), 2, "digest_limit"),
        (changed(2, "digest_limit", "colour"), 2, "no setting 'colour'"),
        (changed(3, '"desk":4', '"desk":NaN'), 3, "NaN"),
        (changed(5, '"2999-01-01T00:00:00Z"', '"01/02/2030"'), 5, "expires_at: '01/02/2030'"),
        (changed(6, '"dan"', '"bob"'), 6, "Peer bob is on an earlier line too"),
        (changed(7, "港口计划", "!"), 7, "no letter or digit"),
        (changed(15, '"type":"message"', '"type":"note"'), 15, "`type` is one of"),
        (changed(15, '"text"', '"omissions":[{"start":3,"stop":99}],"text"'), 15, "within the"),
        (changed(15, '"text"', f'"omissions":[{PART},{PART}],"text"'), 15, "same part twice"),
        (changed(19, '"text"', '"about":"zoe","text"'), 19, "peer zoe"),
        (changed(16, '["hr"]', '["pr"]'), 16, "group pr"),
        (changed(16, '"private"', '"private","visibility":"workspace"'), 16, "given twice"),
        (changed(16, '"v1m2"', '"v1m1"'), 16, "Record v1m1 is on an earlier line"),
        (changed(17, '"limits"', '"limit"'), 17, "access.limit: Extra inputs"),
        (changed(17, '"v1m1"', '"v1m3"'), 17, "record v1m3, which is missing or comes later"),
        (changed(17, '[{"id":"v1m1"}]', "[]"), 17, "`limits` need `sources`"),
        (changed(19, '"version":2', '"version":1'), 19, "Versions rise"),
        (changed(20, ',"erased":true', ""), 20, "record v1k3"),
        (changed(20, "env=staging", "staging"), 20, "key=value"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_bad_line_is_named_and_nothing_is_stored(text, line, cause, tmp_path):
    (file := tmp_path / "w.jsonl").write_text(text, encoding="utf-8")

    result = sinan("import", file, "--data-dir", tmp_path / "store", "--json")

    assert result.exit_code == 1
    first = json.loads(result.stdout)["problems"][0]
    assert first["where"] == f"line {line}"
    assert cause in first["cause"]
    assert cause in result.stderr
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n\n", "is empty"),
        (gzip.compress(b"{}", mtime=0), "is compressed"),
        (b'[\n{"role": "user"}\n]', "line 2: It has no `content`"),
        ('{"role": "user", "content": "café"}'.encode("cp1252"), "line 1: It is not UTF-8"),
    ],
)
def test_another_kind_of_file_is_called_what_it_is(content, cause, server):
    result = importing(server, "-", "--as", "nowhere", input=content)

    assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_has_saved_is_the_same_file(encoding, server):
    name = uuid.uuid4().hex
    content = TEXT.replace("\n", "\r\n\r\n").encode(encoding)

    assert imported(server, "-", "--as", name, input=content)["added"] == 6
    assert imported(server, VERSION_1, "--as", name)["added"] == 0


@pytest.fixture
def cut_off(monkeypatch):
    """Runs an import in commits of three lines, and presses Ctrl-C before the given line."""
    monkeypatch.setattr(import_support, "_CHUNK_ITEMS", 3)
    prepared = export_import._prepared

    def run(server, file, *arguments, before):
        def interrupted(line, contents):
            if line.number == before:
                raise KeyboardInterrupt
            return prepared(line, contents)

        with monkeypatch.context() as patch:
            patch.setattr(export_import, "_prepared", interrupted)
            assert importing(server, file, *arguments).exit_code == 130

    return run


def test_an_unfinished_copy_is_out_of_reach_and_resumes(cut_off, tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)

        def states():
            with server.database.read() as db:
                return {*db.scalars(select(outbox.c.state)), *db.scalars(select(written.c.state))}

        for line in (9, 18, 20):
            cut_off(server, VERSION_1, before=line)
            assert "harbour" not in workspaces(team)
        assert states() == {"sent"}
        imported(server, VERSION_1)

        assert in_format_1(export(Team(server.http, "harbour"))) == in_format_1(
            map(json.loads, LINES)
        )
        assert states() == {"waiting"}
        with server.database.read() as db:
            assert [row[1:] for row in db.execute(select(upstream_pairs))] == [("alice", "bob")]


def test_an_unfinished_copy_gives_way_to_another_file_or_is_discarded(
    cut_off, team, server, tmp_path
):
    team.app.say("room", "Hello", by="alice")
    replaced, dropped = uuid.uuid4().hex, uuid.uuid4().hex
    for name in (replaced, dropped):
        cut_off(server, VERSION_1, "--as", name, before=25)

    imported(server, saved(tmp_path / "w.jsonl", export(team)), "--as", replaced)
    assert importing(server, "--discard", "--as", dropped).exit_code == 0

    assert export(Team(server.http, replaced))[-1] == export(team)[-1]
    assert not [name for name in workspaces(team) if name.startswith("restoring:")]
    assert importing(server, "--discard", "--as", dropped).exit_code == 4


def test_no_store_is_made_unless_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "default")

    result = sinan("import", VERSION_1)

    assert (result.exit_code, "--data-dir" in result.stderr) == (4, True)
    assert list(tmp_path.iterdir()) == []
