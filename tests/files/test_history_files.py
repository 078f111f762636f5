"""How an import opens, recognises and refuses files."""

import io
import json
import zipfile

import pytest

from sinan.errors import Invalid
from sinan.transfer import json_stream
from tests.files.histories import chatgpt, slack, zipped
from tests.files.moving import imported, stored

GOOD = json.dumps(chatgpt("a", "Olá"), ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_known_by_what_it_holds(encoding, team, server):
    imported(server, "-", "--as", team.workspace, input=f"[\r\n{GOOD}\r\n]".encode(encoding))

    assert stored(team) == [("user", "Olá")]


def test_a_chat_log_may_be_a_list(team, server):
    log = json.dumps(
        [{"role": "user", "content": text, "entityType": "x"} for text in "ab"], indent=2
    )

    imported(server, "-", "--as", team.workspace, input=log)

    assert stored(team) == [("user", "a"), ("user", "b")]


@pytest.mark.parametrize("content", ["a,b\n1,2", '[{"id": 1}]', '{\n"a": 1\n}', "\0\1"])
def test_an_unknown_file_is_told_the_formats(content, refused, tmp_path):
    (tmp_path / "data").write_text(content)

    assert "a Slack export" in refused(tmp_path / "data")[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"[{GOOD},\n{GOOD[:-9]}", "at line 2: Unterminated string, as if it were cut short"),
        (f"[{GOOD}", "it is cut short"),
        (f'[{GOOD}, {{"id": "b", "mapping": 7}}]', "item 2 on line 1: mapping"),
        (f"[{GOOD}, {'[' * 100_000}", "nested too deeply"),
        (f"[{GOOD}, [{'[],' * 200_000}[]]]", "lists and objects"),
        ("[]", "holds no conversation"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_export_is_refused_whole(content, cause, refused, monkeypatch):
    monkeypatch.setattr(json_stream, "MOST_BRACKETS", 110_000)

    assert cause in refused({"conversations.json": content})[1]


def test_a_bad_archive_is_called_what_it_is(refused, tmp_path):
    path, files = tmp_path / "a.zip", {"conversations.json": f"[{GOOD}]"}

    assert "zip bomb" in refused({"conversations.json": " " * 21_000_000})[1]
    assert "import each by itself" in refused({"inner.zip": ""})[1]
    assert "several exports" in refused({f"{at}/channels.json": [] for at in "ab"})[1]
    assert "another method" in refused(zipped(path, files, zipfile.ZIP_BZIP2))[1]
    whole = zipped(path, files, zipfile.ZIP_STORED).read_bytes()
    for damaged in (whole[:-30], whole.replace(b"Trip", b"Trap")):
        path.write_bytes(damaged)
        assert "damaged" in refused(path)[1]


def test_an_empty_file_is_not_taken_for_an_empty_list(refused):
    assert "groups.json: It is empty" in refused(slack() | {"groups.json": ""})[1]


def test_a_folder_that_two_slack_conversations_claim_is_refused(refused):
    files = slack()
    files["channels.json"].append({"id": "C2", "name": "layoffs"})

    assert "Two conversations have the folder layoffs" in refused(files)[1]


@pytest.mark.parametrize("at_once", [1, 7, 64])
def test_values_are_the_same_wherever_a_read_ends(at_once, monkeypatch):
    monkeypatch.setattr(json_stream, "_AT_ONCE", at_once)
    items = [{"a": "😀]," * n, "b": [None, -1.5e300, False] * n} for n in range(9)]
    text = "[\n" + ",\n".join(map(json.dumps, items)) + "\n]"

    found = [(value.line, value.parsed) for value in json_stream.values(io.StringIO(text))]

    assert found == list(enumerate(items, 2))


def test_only_about_one_value_is_held_at_a_time(monkeypatch):
    monkeypatch.setattr(json_stream, "_AT_ONCE", 100)
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", 500)
    file = io.StringIO(json.dumps([{"a": "b"}] * 1000 + [{"a": "b" * 100_000}]))
    values = json_stream.values(file)

    assert [next(values).parsed for _ in range(1000)] == [{"a": "b"}] * 1000
    with pytest.raises(Invalid, match="longer than 500"):
        next(values)
    assert file.tell() < 13_000
