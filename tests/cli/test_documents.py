"""`sinan add` and `sinan documents`."""

import json
import os
import unicodedata
from pathlib import Path

import pytest

from sinan.cli.folders import names_for
from tests.support.team import ok


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """Writes files below a current folder called `work`."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def write(files):
        for name, content in files.items():
            (path := tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def add(sinan, team):
    def run(*arguments, code=0):
        result = sinan("add", *arguments, "--json", by=team["alice"])
        assert result.exit_code == code, result.output
        run.stderr = result.stderr
        return {each["name"]: each["outcome"] for each in json.loads(result.stdout)["files"]}

    return run


def stored(client):
    return [each["name"] for each in ok(client.v1("GET", "/documents"))["items"]]


def test_a_second_run_sends_only_what_changed(disk, add, team, server):
    disk({"notes/a.md": "retries 15 times", "notes/深 层/b #1.txt": "b\r\n"})
    assert add("notes") == {"notes/a.md": "added", "notes/深 层/b #1.txt": "added"}
    puts = server.config.app.state.services.metrics.requests.labels("put_document", 200)
    before = puts._value.get()

    disk({"notes/a.md": "retries 3 times"})

    assert add("notes") == {"notes/a.md": "replaced", "notes/深 层/b #1.txt": "unchanged"}
    assert puts._value.get() == before + 1
    assert ok(team["alice"].v1("GET", "/documents/notes/a.md"))["text"] == "retries 3 times"


def test_a_rule_is_kept_until_another_is_stated(disk, add, team):
    disk({"a.md": "one"})
    add("a.md")
    assert add("a.md", "--allow-peer", "bob") == {"a.md": "replaced"}
    assert add("a.md", "--allow-peer", "bob") == {"a.md": "unchanged"}
    disk({"a.md": "two"})
    add("a.md")
    assert stored(team["bob"]) == ["a.md"]

    add("a.md", "--visibility", "private")
    assert stored(team["bob"]) == []


def test_what_is_not_meant_as_a_document_is_passed_over_unless_it_is_named(disk, add, team):
    disk({".git/HEAD": "x", ".gitignore": "build/\n*.log\n", "secret": "s"})
    disk({"n/.gitignore": "!kept.log", "n/kept.log": "k", "n/a.log": "a", "n/build/b": "b"})
    disk({"n/.env": "e", "n/logo.png": b"\x89PNG\0", "n/blank.md": "\n"})
    Path("n/link").symlink_to("../secret")
    Path("n/loop").symlink_to("..")
    os.mkfifo("n/pipe")

    assert [name for name, how in add("n").items() if how != "skipped"] == ["n/kept.log"]
    assert "n/link: a symbolic link" in add.stderr
    add("n/.env", "n/link", "n")
    assert stored(team["alice"]) == ["n/.env", "n/kept.log", "n/link"]
    assert set(add("n/logo.png", "n/pipe", code=1).values()) == {"failed"}
    assert add("n", "--all", "--prune")["n/build/b"] == "added"
    assert "n/link" in stored(team["alice"])


def test_a_bad_file_is_named_and_the_rest_are_sent(disk, add, team):
    disk({"n/a.md": "a", "n/gbk.txt": "茶叶".encode("gbk"), "n/big": "x" * (5 * 2**20 + 1)})
    disk({os.fsdecode(b"n/caf\xe9"): "c", "n/z.md": "茶"})

    assert list(add("n", "missing", code=1).values()).count("failed") == 4
    assert stored(team["alice"]) == ["n/a.md", "n/z.md"]
    assert "--encoding gb18030" in add.stderr
    add("n/gbk.txt", "n/z.md", "--encoding", "gb18030", "--force")
    texts = (ok(team["alice"].v1("GET", f"/documents/n/{name}")) for name in ("gbk.txt", "z.md"))
    assert [each["text"] for each in texts] == ["茶叶", "茶"]


def test_a_removed_file_is_reported_and_erased_only_on_request(disk, add, team):
    disk({"n/a.md": "a", "n/b.md": "b", "n/c.md": "c", "n/.d/e.md": "e", "nb/f.md": "f"})
    add("n", "nb", "--all")
    Path("n/a.md").unlink()
    disk({"n/b.md": "", "n/c.md": b"\0"})

    assert [name for name, how in add("n", code=1).items() if how == "gone"] == ["n/a.md", "n/b.md"]
    add("n", "--prune", "--dry-run", code=1)
    assert len(stored(team["alice"])) == 5
    add("n", "--prune", code=1)
    assert stored(team["alice"]) == ["n/.d/e.md", "n/c.md", "nb/f.md"]


def test_a_file_keeps_its_name_from_wherever_it_is_added(disk, add, monkeypatch, tmp_path):
    disk({"n/a.md": "a"})
    assert add(".") == {"work/n/a.md": "added"}
    assert add("n") == add(Path.cwd() / "n/a.md") == {"work/n/a.md": "unchanged"}

    disk({"n/b.md": "b"})
    monkeypatch.chdir("n")
    assert add("b.md") == {"work/n/b.md": "added"}
    assert add("a.md", "--prefix", "copy") == {"copy/a.md": "added"}


def test_a_file_that_may_be_stored_under_a_shorter_name_is_pointed_out(disk, add, sinan, team):
    disk({"n/a.md": "a"})
    add("n")
    assert "n/a.md is stored too" in sinan("add", ".", by=team["alice"]).stderr


def test_the_stored_names_are_read_once_however_many_files_are_named(disk):
    paths = [Path("a.md"), Path("b.md")]

    named = names_for(paths, iter(["work/a.md"]))

    assert list(named.values()) == ["work/a.md", "work/b.md"]


def test_two_files_of_one_name_do_not_replace_each_other(disk, add, team):
    disk({"../a/x.md": "first", "../b/x.md": "second"})
    disk({unicodedata.normalize(form, "n/é"): form for form in ("NFC", "NFD")})

    add("../a/x.md", "../b/x.md", "../a/x.md", "n", code=1)

    assert add.stderr.count("have one name") == 2
    assert ok(team["alice"].v1("GET", "/documents/x.md"))["text"] == "first"


def test_a_fault_that_every_file_would_meet_ends_the_run(disk, sinan, team):
    disk({"a.md": "a", "b.md": "b"})

    refused = sinan("add", ".", by=team.key(peer="alice", read_only=True))

    assert (refused.exit_code, refused.stderr.count("read-only")) == (6, 1)
    assert "--peer" in sinan("add", ".", by=team.app).stderr
    assert sinan("add", ".", "--peer", "bob", by=team.app).stdout == "2 added.\n"


def test_documents_are_listed_shown_recalled_and_deleted(disk, add, sinan, team):
    alice = team["alice"]
    disk({"a b.md": "# Tea\n\n\tgreen \x1b[2J\n"})
    add("a b.md")

    assert sinan("documents", "list", by=alice).stdout.splitlines()[1].endswith("a b.md")
    assert sinan("documents", "show", "a b.md", by=alice).stdout == "# Tea\n\n\tgreen \\x1b[2J\n"
    assert "[a b.md > Tea]" in sinan("recall", "tea", by=alice).stdout
    assert sinan("documents", "delete", "a b.md", by=alice, stdin="n\n").exit_code == 1
    assert sinan("documents", "delete", "../keys", "--yes", by=alice).exit_code == 1
    assert sinan("documents", "delete", "a b.md", "--yes", by=alice).exit_code == 0
    assert sinan("documents", "show", "a b.md", by=alice).exit_code == 4
