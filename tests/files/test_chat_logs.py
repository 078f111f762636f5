import json
import unicodedata

import pytest

from sinan.transfer import chat_file, chat_import, import_support
from tests.files.moving import export, imported, importing, saved
from tests.support.events import subscribe
from tests.support.team import ok

HELLO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi there"}]


def said(team, session):
    found = ok(team.app.v3("POST", f"/sessions/{session}/messages/list"))["items"]
    return [(each["peer_id"], each["content"]) for each in found]


def test_messages_go_to_their_sessions_with_their_speakers_and_times(team, server, tmp_path):
    subscribe(team["alice"], "Heron")
    parts = [{"type": "text", "text": "Heron ships"}, {"type": "image_url"}, "in March"]
    log = [
        {"role": "user", "content": "Ok", "timestamp": 1772357400000},
        {"role": "user", "content": "Ok", "created_at": "2026-03-01T17:30:00+08:00"},
        {"role": "assistant", "content": parts, "time": 1772357400, "model": "m1"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "name": "张三", "content": "苍鹭 " * 9000, "session_id": 7},
        {"messages": HELLO},
        {"messages": HELLO[:1], "session": "named"},
    ]
    speakers = ["--speaker", "user=alice", "--speaker", "张三=zhang"]

    report = imported(server, saved(tmp_path / "log.jsonl", log), "--as", team.workspace, *speakers)

    assert said(team, "log") == [("alice", "Ok")] * 2 + [("assistant", "Heron ships\nin March")]
    assert "".join(text for _, text in said(team, "7")) == "苍鹭 " * 9000
    assert said(team, "log-1") == [("alice", "Hello"), ("assistant", "Hi there")]
    assert said(team, "named") == [("alice", "Hello")]
    times = [line["occurred_at"] for line in export(team) if line["type"] == "message"]
    assert times[:3] == ["2026-03-01T09:30:00Z"] * 3
    assert report["added"] == 8
    assert report["notes"][1:] == [
        "1 message(s) with no text were left out.",
        "1 part(s) other than text were left out.",
        "1 message(s) were split, at 25000 characters.",
        "These fields were left out: model, tool_calls.",
    ]
    assert "Heron ships\nin March" not in team["zhang"].search("Heron")
    assert ok(team["alice"].v1("GET", "/inbox"))["events"] == []


def test_a_speaker_whose_name_is_no_id_gets_one_with_the_name_as_an_alias(team, server, tmp_path):
    names = ["Mary Ann", "张三", "José", unicodedata.normalize("NFD", "José"), "🙂", "Mary-Ann"]
    log = [{"role": "user", "name": name, "content": f"n{n}"} for n, name in enumerate(names)]
    file = saved(tmp_path / "log.jsonl", log)

    report = imported(server, file, "--as", team.workspace)

    mary, zhang, jose, again, _, namesake = (peer for peer, _ in said(team, "log"))
    assert [mary[:-8], zhang[:-8], jose[:-8]] == ["Mary-Ann-", "speaker-", "Jose-"]
    assert (again, namesake) == (jose, "Mary-Ann")
    assert f"张三 is {zhang}" in report["notes"][1]
    assert "has no alias" in report["notes"][2]
    assert team.app.search("张三说了什么?")[0] == "n1"
    assert imported(server, saved(file, log + log[:1]), "--as", team.workspace)["added"] == 1


def test_one_session_name_in_two_normal_forms_is_one_session(team, server, tmp_path):
    log = [HELLO[0] | {"session": unicodedata.normalize(form, "café")} for form in ("NFD", "NFC")]

    imported(server, saved(tmp_path / "log.jsonl", log), "--as", team.workspace)

    assert len(said(team, chat_file.session_id(log[1]["session"]))) == 2


def test_a_session_that_was_made_under_a_decomposed_name_is_continued(
    team, server, tmp_path, monkeypatch
):
    log = [HELLO[0] | {"session": unicodedata.normalize("NFD", "café")}]
    with monkeypatch.context() as patch:
        patch.setattr(chat_file, "_composed", lambda name: name)  # as in 0.1.0
        imported(server, saved(tmp_path / "log.jsonl", log), "--as", team.workspace)

    assert imported(server, tmp_path / "log.jsonl", "--as", team.workspace)["added"] == 0


def test_a_fault_in_what_is_left_out_refuses_nothing(team, server, tmp_path):
    half = "tea \ud83d"
    parts = [{"type": "thinking", "thinking": half}, {"text": "Hello", "citations": [half]}]
    message = {"role": "user", "content": parts, "tool_calls": half, "logprob": -float("inf")}
    log = [message, {"messages": [message], half: half, "metadata": {"title": half}}]

    imported(server, saved(tmp_path / "log.jsonl", log), "--as", team.workspace)

    assert said(team, "log") == said(team, "log-1") == [("user", "Hello")]


def test_a_log_that_has_grown_adds_only_what_is_new(team, server, tmp_path):
    file = saved(tmp_path / "log.jsonl", HELLO)
    imported(server, file, "--as", team.workspace)
    first = next(line for line in export(team) if line["type"] == "message")
    ok(team.app.v1("DELETE", f"/records/{first['id']}"))
    ok(team.app.v3("DELETE", "/sessions/log/peers", ["user"]))

    assert imported(server, file, "--as", team.workspace)["added"] == 0
    assert imported(server, saved(file, HELLO + HELLO[:1]), "--as", team.workspace)["added"] == 1

    assert said(team, "log") == [("assistant", "Hi there"), ("user", "Hello")]
    assert team["user"].search("there") == ["Hello"]


def test_an_import_that_was_cut_off_resumes(team, server, tmp_path, monkeypatch):
    log = [{"role": "user", "content": f"n{n}", "session": "ab"[n % 2]} for n in range(8)]
    file, draft = saved(tmp_path / "log.jsonl", log), chat_import.messages.draft
    monkeypatch.setattr(import_support, "_CHUNK_ITEMS", 3)

    def interrupted(author, text, *rest):
        if text == "n4":
            raise KeyboardInterrupt
        return draft(author, text, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(chat_import.messages, "draft", interrupted)
        assert importing(server, file, "--as", team.workspace).exit_code == 130

    assert imported(server, file, "--as", team.workspace)["added"] == 5
    assert [text for _, text in said(team, "a") + said(team, "b")] == [f"n{n}" for n in "02461357"]


def test_a_log_never_joins_a_session_that_is_not_its_own(team, server, tmp_path):
    team.session("room", "eve")
    imported(server, saved(tmp_path / "log.jsonl", HELLO), "--as", team.workspace)
    before = export(team)
    another = [{"role": "user", "name": "bob", "content": "Mine"}] * 3

    for name in ("room", "log"):
        result = importing(
            server, saved(tmp_path / f"{name}.jsonl", another), "--as", team.workspace
        )
        assert (result.exit_code, f"Session {name} exists" in result.stderr) == (1, True)

    assert export(team)[1:] == before[1:]
    imported(server, tmp_path / "room.jsonl", "--as", team.workspace, "--prefix", "old-")
    assert len(said(team, "old-room")) == 3


def test_a_rule_added_to_an_imported_message_is_not_taken_for_done(team, server, tmp_path):
    file = saved(tmp_path / "log.jsonl", HELLO)
    imported(server, file, "--as", team.workspace)
    saved(file, [HELLO[0] | {"metadata": {"visibility": "private"}}, HELLO[1]])

    assert importing(server, file, "--as", team.workspace).exit_code == 1


def test_a_rule_in_a_messages_metadata_holds(team, server, tmp_path):
    secret = {"role": "user", "content": "The code is 4417", "metadata": {"allowed_peers": ["hr"]}}

    imported(server, saved(tmp_path / "log.jsonl", [*HELLO, secret]), "--as", team.workspace)

    assert [
        p for p in ("user", "hr", "assistant") if secret["content"] in team[p].search("code")
    ] == ["user", "hr"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"content": "x"}, "no `role`"),
        ({"role": "user", "text": "x"}, "no `content`"),
        ({"role": "user", "content": 7}, "neither text nor a list"),
        ({"role": "user", "content": "x", "time": "01/02/2026"}, "'01/02/2026' is not a time"),
        ({"role": "user", "content": "x", "time": 12}, "12 is not a time"),
        ({"role": "user", "content": "x", "name": "Jo " * 99}, "200 characters"),
        ({"role": "user", "content": [{"text": "tea \ud83d"}]}, "surrogate"),
        ({"role": "user", "content": "x", "visibility": "private"}, "goes in the message's"),
        ({"role": "user", "content": "x", "metadata": {"allowed_groups": ["hr"]}}, "Group hr"),
        ({"messages": HELLO, "metadata": {"visibility": "private"}}, "of each message"),
        ({"messages": [*HELLO, "x"]}, "messages[2]"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(row, cause, team, server, tmp_path):
    file = saved(tmp_path / "log.jsonl", [*HELLO, row])

    result = importing(server, file, "--as", team.workspace, "--json")

    ((where, said),) = (each.values() for each in json.loads(result.stdout)["problems"])
    assert (result.exit_code, where, cause in said) == (1, "line 3", True), said
    assert export(team)[-1]["counts"] == {"workspace": 1}
