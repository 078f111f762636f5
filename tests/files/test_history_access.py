"""Who reads an imported history, at first and after a later import."""

import pytest

from sinan.transfer import import_support
from sinan.transfer.history import records
from tests.files.histories import chatgpt, claude, post, slack, zipped
from tests.files.moving import export, imported, importing, readers, sinan, stored
from tests.support.stores import sqlite_only
from tests.support.team import Team, ok, serving

EVERYONE = ("ann", "bob", "cy", "gus", "agent")
KEY = "ghp_" + "a1B2" * 9


def chats(*conversations):
    return {"conversations.json": list(conversations)}


def test_each_slack_conversation_keeps_its_readers(team, bring):
    bring(slack())

    assert readers(team, "heron in public", *EVERYONE) == ["ann", "bob", "cy", "agent"]
    assert readers(team, "heron in private", *EVERYONE) == ["ann", "bob"]
    assert readers(team, "heron among three", *EVERYONE) == ["bob", "cy", "gus"]
    assert readers(team, "heron between two", *EVERYONE) == ["ann", "cy"]
    sessions = [line["id"] for line in export(team) if line["type"] == "session"]
    assert sessions == ["slack-general-C1", "slack-G1", "slack-G2", "slack-D1"]
    assert bring(slack())["added"] == 0


def test_a_peer_gets_a_namesakes_conversations_only_if_someone_says_so(team, bring, refused):
    team.session("room", "ann", "bob")

    code, error = refused(slack())
    assert (code, "peer(s) ann, bob" in error) == (5, True)
    assert "no speaker is called" in refused(slack(), "--speaker", "anne=ann2")[1]
    assert "one person's history" in refused(slack(), "--visibility", "workspace")[1]

    bring(slack(), "--speaker", "Ann Okafor=ann2", "--same-peers")
    bring(slack())
    assert readers(team, "heron in private", "ann", "ann2", "bob") == ["ann2", "bob"]


def test_a_later_slack_export_changes_members_and_an_older_one_does_not(team, bring):
    bring(slack())
    ok(team.app.v3("POST", "/sessions/slack-G1/peers", {"agent": {}}))
    later = slack() | {"layoffs/2026-03-02.json": [post(9, "U1", "heron again")]}
    later["groups.json"][0]["members"] = ["U1", "U3"]
    later["users.json"][0]["name"] = "renamed"
    older = slack()
    older["groups.json"][0]["members"].append("U4")

    assert bring(later)["added"] == 1
    bring(older)

    for text in ("heron in private", "heron again"):
        assert readers(team, text, *EVERYONE) == ["ann", "cy", "agent"]


def test_a_channel_that_has_become_private_takes_its_past_with_it(team, bring):
    bring(slack())
    later, older = slack(), slack()
    later["groups.json"].append(later["channels.json"].pop())
    older["general/2026-03-01.json"].append(post(1, "U1", "heron found late"))

    bring(later)
    bring(older)

    for text in ("heron in public", "heron found late"):
        assert readers(team, text, *EVERYONE) == ["ann", "bob"]


def test_what_was_deleted_erased_or_removed_stays_so(team, bring):
    bring(slack())
    first = next(line for line in export(team) if line["type"] == "message")
    ok(team.app.v1("DELETE", f"/records/{first['id']}"))
    ok(team.app.v3("DELETE", "/sessions/slack-G2"))
    ok(team.app.v3("DELETE", "/sessions/slack-G1/peers", ["bob"]))
    ok(team.app.v1("POST", "/peers/cy/erase", {"dry_run": False}))
    later = slack()
    for day in (name for name in later if "/" in name):
        later[day].append(post(9, later[day][0]["user"], f"new in {day[:2]}"))

    bring(later)

    assert [text for _, text in stored(team)] == ["heron in private", "new in ge", "new in la"]
    assert readers(team, "new in la", *EVERYONE) == ["ann"]
    assert "cy" not in [line["id"] for line in export(team) if line["type"] == "peer"]


def test_two_peoples_chats_stay_apart(team, bring, refused):
    first, second = chats(chatgpt("a", "Hi", "heron one")), chats(chatgpt("b", "Hi", "heron two"))
    bring(first)
    assert bring(first)["added"] == 0

    assert refused(second)[0] == 5
    bring(second, "--peer", "bob")
    assert "imported for bob" in refused(second, "--peer", "cy")[1]

    peers = ("user", "chatgpt-for-user", "bob", "chatgpt-for-bob", "assistant", "agent")
    assert readers(team, "heron one", *peers) == ["user", "chatgpt-for-user"]
    assert readers(team, "heron two", *peers) == ["bob", "chatgpt-for-bob"]
    bring(second, "--peer", "bob", "--reader", "agent")
    assert readers(team, "heron two", "agent") == ["agent"]


def test_an_organisations_claude_export_gives_each_account_its_own(team, bring):
    files = chats(claude("c1", "a", "Hi", "heron one"), claude("c2", "b", "Hi", "heron two"))
    files["users.json"] = [{"uuid": id_, "email_address": f"{id_}@example.com"} for id_ in "ab"]

    bring(files, "--speaker", "a@example.com=ann", "--speaker", "b=bob")

    assert readers(team, "heron one", "ann", "bob", "user") == ["ann"]
    assert readers(team, "heron two", "ann", "bob", "user") == ["bob"]


def test_a_history_never_joins_a_session_that_is_not_its_own(team, bring, refused):
    team.session("chatgpt-a", "eve")
    files = chats(chatgpt("a", "heron one"))

    assert "Session chatgpt-a exists" in refused(files)[1]
    bring(files, "--prefix", "old-")
    assert readers(team, "heron one", "user", "eve") == ["user"]


@pytest.mark.parametrize(
    ("setting", "options", "kept"),
    [
        ("warn", [], [f"Use {KEY}", "Ok"]),
        ("warn", ["--redact"], ["Use [redacted]", "Ok"]),
        ("redact", [], ["Use [redacted]", "Ok"]),
        ("refuse", [], ["Ok"]),
    ],
)
def test_credentials_are_treated_as_the_workspace_says(setting, options, kept, team, bring):
    ok(team.app.v1("PATCH", "/settings", {"secrets": setting}))

    report = bring(chats(chatgpt("a", f"Use {KEY}", "Ok", title=KEY)), *options)
    bring({"memory.jsonl": {"name": KEY, "entityType": "key"}}, "--peer", "ann", *options)
    bring({"MEMORY.md": f"# {KEY}"}, "--peer", "ann", *options)

    assert [text for _, text in stored(team)] == kept
    assert str(export(team)).count(KEY) >= 4 if KEY in kept[0] else KEY not in str(export(team))
    assert report["notes"][-1].startswith("secret: 2 text(s) hold a credential (github token)")


def test_an_import_that_was_cut_off_resumes(team, server, bring, tmp_path, monkeypatch):
    files, draft = chats(chatgpt("a", *"abcde")), records.messages.draft
    monkeypatch.setattr(import_support, "_CHUNK_ITEMS", 2)

    def interrupted(author, text, *rest):
        if text == "d":
            raise KeyboardInterrupt
        return draft(author, text, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(records.messages, "draft", interrupted)
        result = importing(server, zipped(tmp_path / "a.zip", files), "--as", team.workspace)

    assert (result.exit_code, bring(files)["added"]) == (130, 3)
    assert [text for _, text in stored(team)] == list("abcde")


@pytest.mark.parametrize("meanwhile", ["import", "erasure"])
def test_what_happens_during_an_import_is_respected(meanwhile, team, server, tmp_path, monkeypatch):
    file, draft = zipped(tmp_path / "a.zip", chats(chatgpt("a", "Hi"))), records.messages.draft

    def overtaken(*arguments):
        monkeypatch.undo()
        if meanwhile == "import":
            imported(server, file, "--as", team.workspace)
        else:
            ok(team.app.v1("POST", "/peers/user/erase", {"dry_run": False}))
        return draft(*arguments)

    monkeypatch.setattr(records.messages, "draft", overtaken)
    importing(server, file, "--as", team.workspace)

    assert stored(team) == ([("user", "Hi")] if meanwhile == "import" else [])


@sqlite_only
def test_with_no_options_the_local_agent_recalls_it(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "store")
    files = [zipped(tmp_path / "a.zip", chats(chatgpt("a", "heron one")))]
    files += [zipped(tmp_path / "b.zip", chats(claude("b", "x", "heron two"))), tmp_path / "c.md"]
    files[-1].write_text("heron three")

    assert sinan("import", files[0], env={"SINAN_URL": "http://sinan.example"}).exit_code == 2
    for file in files:
        assert "`sinan mcp` on this store recalls it" in sinan("import", file).stdout
    team = slack()
    team["users.json"][0]["name"] = "agent"
    result = sinan("import", zipped(tmp_path / "d.zip", team))

    assert "add --reader agent" in result.stdout
    with serving(tmp_path / "store") as server:
        local = Team(server.http, "local")
        for text in ("heron one", "heron two", "heron three"):
            assert readers(local, text, "agent", "stranger") == ["agent"]
        assert readers(local, "heron between two", "agent") == []
