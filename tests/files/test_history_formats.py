"""What is read from each product's files."""

import json

from tests.files.histories import chatgpt, claude, entry, jsonl, node, post, slack, unpacked
from tests.files.moving import export, imported, left_out, readers, stored
from tests.support.team import ok


def documents(team):
    found = (line for line in export(team) if line["type"] == "document")
    return {x["name"]: (x["access"]["owner"], x["sections"][0]["text"]) for x in found}


def test_chatgpt_gives_the_branch_that_was_last_shown(team, bring):
    photo = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "f"}, "Where is this?"]}
    trip = chatgpt(
        "c1",
        node("user", "Be brief", metadata={"is_visually_hidden_from_conversation": True}),
        node("user", "", content=photo),
        node("assistant", "", content={"content_type": "thoughts", "thoughts": []}),
        node("assistant", "search('tower')", recipient="web"),
        node("tool", "Results"),
        node(
            "assistant", 'In \ue200entity\ue202["city","Porto",0]\ue201. \ue200cite\ue202t0\ue201'
        ),
    )
    trip["mapping"]["retried"] = {"message": node("assistant", "In Lisbon"), "parent": "n1"}
    files = {
        "conversations-000.json": [trip, chatgpt("c2", "Off record", is_do_not_remember=True)],
        "conversations-001.json": [chatgpt("c3", "Cut \ud83d\0", "Yes", current_node=None)],
        "chat.html": "<html>",
    }

    report = bring(files, "--peer", "ann")

    assert stored(team) == [
        ("ann", "Where is this?"),
        ("chatgpt-for-ann", "In Porto."),
        ("ann", "Cut \ufffd"),
        ("chatgpt-for-ann", "Yes"),
    ]
    lines = export(team)
    assert next(x for x in lines if x["type"] == "message")["occurred_at"] == "2026-03-01T12:00:01Z"
    assert next(x for x in lines if x["type"] == "session")["metadata"]["title"] == "Trip"
    assert left_out(report) == {
        "tool call(s) and": 2,
        "message(s) on branches": 1,
        "system message(s) and": 1,
        "attachment(s), such as": 1,
        "passage(s) of a": 1,
        "conversation(s) that ChatGPT": 1,
        "other file(s), which": 1,
    }


def test_claude_gives_conversations_its_memory_and_projects_files(team, bring):
    trip, old = claude("c1", "a", "Where to?", "Lisbon", "Porto"), claude("c2", "a", "Hi", "Hello")
    thought = {"type": "thinking", "thinking": "Hm"}
    trip["chat_messages"][2] |= {"sender": "assistant", "parent_message_uuid": "m0", "text": "Hm"}
    trip["chat_messages"][2]["content"].insert(0, thought)
    for message in old["chat_messages"]:
        del message["parent_message_uuid"], message["content"]
    notes = [{"filename": "a/b.md", "content": text} for text in ("One", "Two")]
    files = {
        "data/conversations.json": [trip, old],
        "data/users.json": [{"uuid": "a", "full_name": "Ann"}],
        "data/projects/p.json": {"uuid": "p", "name": "Shop", "docs": notes},
        "data/memories.json": [{"account_uuid": "a", "conversations_memory": "Ann likes tea."}],
    }

    report = bring(files)

    assert [text for _, text in stored(team)] == ["Where to?", "Porto", "Hi", "Hello"]
    assert documents(team) == {
        "Claude/Shop (p)/files/a b.md": ("user", "One"),
        "Claude/Shop (p)/files/2/a b.md": ("user", "Two"),
        "Claude/memory.md": ("user", "Ann likes tea."),
    }
    assert left_out(report) == {"message(s) on branches": 1, "passage(s) of a": 1}


def test_claude_code_gives_what_was_typed_and_answered(team, server, tmp_path):
    def call(uuid, parent):
        return entry(uuid, parent, "assistant", [{"type": "tool_use", "name": "Bash"}])

    queued = {"type": "queued_command", "prompt": "And lint"}
    first = [
        {"type": "summary", "summary": "Tests", "leafUuid": "x"},
        entry("1", None, "user", "<system-reminder>Be good</system-reminder>Run the tests"),
        entry("2", "1", "assistant", [{"type": "text", "text": "Running"}]),
        call("3", "2"),
        entry("4", "3", "user", [{"type": "tool_result", "content": "TOKEN=1"}]),
        entry("5", "3", "assistant", "They pass"),
        entry("6", "5", "user", "Delete it all"),
        entry("7", "6", "assistant", "Deleted"),
        entry(
            "8", "5", "user", "<command-name>/ship</command-name><command-args>v2</command-args>"
        ),
        entry("9", "8", "attachment", "", attachment=queued),
        entry("10", "9", "user", "<bash-stdout>TOKEN=2</bash-stdout>"),
        entry("11", None, "user", "Earlier we ran tests", isCompactSummary=True),
        entry("12", None, "user", "Search the code", isSidechain=True),
    ]
    fork = [first[1] | {"sessionId": "s2"}, entry("20", "1", "assistant", "No", sessionId="s2")]
    files = {
        "-srv-shop/s1.jsonl": jsonl(first) + '{"parentUuid": "12", "mess',
        "-srv-shop/s2.jsonl": jsonl(fork),
        "-srv-shop/memory/MEMORY.md": "Use pnpm",
    }

    report = imported(server, unpacked(tmp_path / "projects", files), "--as", team.workspace)

    said = ["Run the tests", "Running", "They pass", "/ship v2", "And lint", "No"]
    assert [text for _, text in stored(team)] == said
    assert list(documents(team).values()) == [("user", "Use pnpm")]
    assert left_out(report) == {
        "system message(s) and": 3,
        "tool call(s) and": 2,
        "message(s) on branches": 2,
        "slash or shell": 1,
        "message(s) between Claude": 1,
        "line(s) that are": 1,
    }
    assert (
        imported(server, tmp_path / "projects/-srv-shop/s2.jsonl", "--as", team.workspace)["added"]
        == 0
    )


def test_slack_gives_plain_text_without_notices_or_what_was_taken_back(team, bring):
    day = [
        post(0, "U2", "<@U2> has joined", subtype="channel_join"),
        post(1, "U2", "<@U1> see <#C1>, <#G1|> &amp; <https://example.com|the plan> &lt;!here&gt;"),
        post(2, "U2", "", subtype="message_deleted", original={"text": "Oops"}),
        post(3, None, "", bot_id="B1", username="ann", attachments=[{"text": "Build passed"}]),
    ]
    files = {name: slack()[name] for name in ("users.json", "channels.json", "groups.json")}

    report = bring(files | {"general/2026-03-01.json": day, "stray/2026-03-01.json": day})

    (_, text), (bot, passed) = stored(team)
    assert text == "@Ann Okafor see #general, #G1 & the plan (https://example.com) <!here>"
    assert (bot.startswith("ann-"), passed) == (True, "Build passed")
    assert left_out(report) == {
        "folder(s) of messages": 1,
        "notice(s) of joining,": 1,
        "record(s) of edits": 1,
        "other file(s), which": 1,
    }


def test_the_memory_servers_graph_becomes_memories(team, server, tmp_path):
    john = {"type": "entity", "name": "John_Smith", "entityType": "person"}
    job = {"type": "relation", "from": "John_Smith", "to": "Acme", "relationType": "works_at"}
    file, options = tmp_path / "memory.json", ("--as", team.workspace, "--peer", "ann")
    file.write_text(jsonl([john | {"observations": ["Speaks Spanish"]}, job]))
    imported(server, file, *options)
    john["observations"] = ["Speaks Spanish", "John Smith likes tea"]
    file.write_text(json.dumps({"entities": [john], "relations": [job]}, indent=2))

    assert imported(server, file, *options, "--reader", "bob")["added"] == 1

    texts = ["John Smith: Speaks Spanish", "John Smith works at Acme", "John Smith likes tea"]
    assert stored(team, "memory") == [("ann", text) for text in texts]
    assert readers(team, texts[0], "ann", "bob") == ["ann"]
    assert readers(team, texts[2], "ann", "bob", "cy") == ["ann", "bob"]
    verdict = ok(team["ann"].v1("POST", "/verify", {"claim": texts[1]}))["verdict"]
    assert verdict == "substantiated"


def test_a_relation_puts_no_observation_in_doubt(team, bring):
    john = {"name": "John_Smith", "entityType": "person", "observations": ["Lives in Porto"]}
    job = {"type": "relation", "from": "John_Smith", "to": "Acme", "relationType": "works_at"}

    bring({"memory.jsonl": jsonl([john, job])}, "--peer", "ann")

    hits = ok(team["ann"].v1("POST", "/recall", {"query": "John Smith"}))["hits"]
    assert [hit.get("updated_by") for hit in hits] == [None, None]


def test_markdown_follows_its_file_until_it_is_changed_here(team, server, tmp_path):
    def run(**texts):
        unpacked(tmp_path / "notes", {f"{name}/CLAUDE.md": text for name, text in texts.items()})
        return imported(server, tmp_path / "notes", "--as", team.workspace, "--peer", "ann")[
            "added"
        ]

    assert run(a="Use make", b="Use pnpm", c="Use tox") == 3
    a, b, c = documents(team)
    ok(team["ann"].v1("PUT", f"/documents/{b}", {"text": "Use bun"}))
    ok(team["ann"].v1("DELETE", f"/documents/{c}"))

    assert run() == 0
    assert run(a="Use just", b="Use npm", c="Use nox") == 1
    assert documents(team) == {a: ("ann", "Use just"), b: ("ann", "Use bun")}


def test_a_long_message_is_split_and_nothing_of_it_is_lost(team, bring):
    text = "The heron waits. " * 1600

    assert bring({"conversations.json": [chatgpt("c", text)]})["added"] == 2
    assert "".join(piece for _, piece in stored(team)) == text
