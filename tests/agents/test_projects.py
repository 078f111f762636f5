"""Repositories stay apart, and a team shares its own."""

import asyncio
import json
import socket

import pytest

from sinan import Sinan
from tests.agents.test_transports import over_stdio, text_of
from tests.support.process import run_hook
from tests.support.stores import sqlite_only
from tests.support.team import Client, ok
from tests.support.tools import data, refusal, rpc, use

SHOP, BILLING = "git.example/acme/shop", "git.example/acme/billing"


def working_in(client, repository, team=False):
    headers = client.headers | {"Sinan-Repository": repository, "Sinan-Team": json.dumps(team)}
    return Client(client.http, client.workspace, client.key, client.peer, headers)


def remember(client, summary, **more):
    return data(use(client, "memory_remember", summary=summary, **more))


def recalled(client, query="test command", **more):
    hits = data(use(client, "memory_recall", query=query, **more)).get("hits", [])
    return sorted(hit["text"] for hit in hits)


def stored(client, made):
    return ok(client.v1("GET", f"/records/{made['id']}"))


@pytest.fixture
def shop(team):
    return working_in(team["alice"], SHOP)


@pytest.fixture
def billing(team):
    return working_in(team["alice"], BILLING)


def test_one_repositorys_fact_neither_overrides_nor_stands_in_for_anothers(shop, billing):
    remember(billing, "test command -> make test")

    made = remember(shop, "test command -> pnpm vitest", scope="")

    assert made["outcome"] == "new"
    assert "make test" not in json.dumps(made)
    assert recalled(billing) == ["test command -> make test"]
    assert "make test" not in use(shop, "memory_context", query="test command")
    checked = data(use(shop, "memory_verify", claim="test command -> make test"))
    assert checked["verdict"] == "contradicted"
    assert len(recalled(shop, everywhere=True)) == 2


def test_a_preference_holds_everywhere_and_one_repository_cannot_retire_it(shop, billing):
    liked = remember(shop, "indentation -> tabs", everywhere=True)["id"]

    assert "everywhere: true" in refusal(
        shop, "memory_remember", summary="indentation -> spaces", supersedes=[liked]
    )
    exception = remember(shop, "indentation -> spaces")["id"]
    assert "holds outside" in refusal(shop, "memory_settle", id=exception, replaces=[liked])
    assert recalled(billing, "indentation") == ["indentation -> tabs"]
    remember(shop, "indentation -> spaces", supersedes=[liked], everywhere=True)
    assert recalled(billing, "indentation") == ["indentation -> spaces"]


def test_a_repositorys_memory_can_be_made_to_hold_everywhere(shop, billing):
    old = remember(shop, "indentation -> tabs")["id"]

    remember(shop, "indentation -> tabs", supersedes=[old], everywhere=True)

    assert recalled(billing, "indentation") == ["indentation -> tabs"]


def test_the_repository_joins_other_premises_and_a_guessed_one_is_refused(team, shop):
    keyed = working_in(team.key(peer="bob", defaults={"scope": "env=dev; repo=old"}), SHOP)
    first = remember(shop, "port -> 80", scope="env=prod")
    second = remember(shop, "It is on port 81", supersedes=[first["id"]])

    assert stored(shop, second)["scope"] == f"env=prod; repo={SHOP}"
    assert stored(keyed, remember(keyed, "port -> 82"))["scope"] == f"env=dev; repo={SHOP}"
    assert SHOP in refusal(shop, "memory_remember", summary="port -> 83", scope="repo=shop")


def test_a_team_shares_and_corrects_a_repositorys_memories(team):
    alice, bob = (working_in(team[peer], SHOP, team=True) for peer in ("alice", "bob"))
    old = remember(alice, "test command -> npm test", visibility="", editable_by="")["id"]
    remember(alice, "test command I like -> watch mode", everywhere=True)
    remember(alice, "test command for my laptop -> slow", visibility="private")
    assert recalled(bob) == ["test command -> npm test"]
    assert "npm test" in use(alice, "memory_context", query="test command")

    new = remember(bob, "test command -> pnpm vitest")
    use(bob, "memory_settle", id=new["id"], replaces=[each["id"] for each in new["may_replace"]])

    assert stored(alice, {"id": old})["state"] == "superseded"
    elsewhere = working_in(team["alice"], BILLING)
    assert "vitest" not in use(elsewhere, "memory_context", query="hello", conversation="b")
    assert "[CORRECTED]" in use(alice, "memory_context", query="hello", conversation="a")
    remember(alice, "test command -> bun test", supersedes=[new["id"]])
    assert recalled(bob) == ["test command -> bun test"]


@pytest.mark.parametrize(
    ("later", "first_everywhere"),
    [
        ("staging password -> hunter3", False),
        ("I changed the staging password to hunter3", False),
        ("staging password -> hunter2", False),
        ("staging password -> hunter2", True),
    ],
)
def test_a_team_is_not_given_what_repeats_or_updates_a_private_memory(
    team, later, first_everywhere
):
    alice, bob = (working_in(team[peer], SHOP, team=True) for peer in ("alice", "bob"))
    remember(
        alice, "staging password -> hunter2", visibility="private", everywhere=first_everywhere
    )

    told = use(alice, "memory_remember", summary=later)
    remember(alice, "staging port -> 8080")

    assert recalled(bob, "staging password") in ([], ["staging port -> 8080"])
    assert recalled(bob, "staging port") == ["staging port -> 8080"]
    assert "not shared with the team" in told


def test_a_team_never_widens_the_readers_that_a_key_or_an_audience_chose(team):
    team.group("core", "alice")
    team.session("room", "alice")
    grouped = team.key(peer="alice", defaults={"allowed_groups": ["core"]})
    for number, client in enumerate([grouped, team["alice"].heard_in("room")]):
        remember(working_in(client, SHOP, team=True), f"test command {number} -> secret")

    assert recalled(working_in(team["bob"], SHOP, team=True)) == []
    assert len(recalled(team["alice"])) == 2


@pytest.mark.parametrize("repository", ["", "a;env=prod", "a b"])
def test_a_bad_repository_is_refused_and_not_ignored(team, repository):
    assert rpc(working_in(team["alice"], repository), "tools/list").status_code == 422


def test_a_sessions_scope_keeps_its_messages_from_other_scopes(team, shop, billing):
    for name, scope in {"shop": f"repo={SHOP}", "plain": None, "odd": {"a": 1}}.items():
        team.session(name, "alice", sinan_scope=scope)
        team["alice"].say(name, f"I use the {name} test command")

    assert len(recalled(shop)) == 3
    for tool, asked in {"recall": "query", "context": "query", "verify": "claim"}.items():
        told = use(billing, f"memory_{tool}", **{asked: "I use the test command"})
        assert ("shop" in told, "plain" in told, "odd" in told) == (False, True, True)


def test_a_profile_leaves_out_what_was_said_or_noted_in_another_repository(team, shop, billing):
    team.session("shop", "alice", sinan_scope=f"repo={SHOP}")
    team["alice"].say("shop", "I prefer vitest.")
    remember(shop, "I always deploy on Fridays", about="alice")
    remember(shop, "I like tabs", about="alice", everywhere=True)

    def shown(client, **more):
        told = use(client, "memory_profile", **more)
        return [word for word in ("vitest", "Fridays", "tabs") if word in told]

    assert shown(billing) == ["tabs"]
    assert shown(shop) == shown(billing, everywhere=True) == ["vitest", "Fridays", "tabs"]


def test_the_inbox_leaves_out_another_repositorys_events(team, shop, billing):
    for repository, command in {SHOP: "pnpm vitest", BILLING: "make test"}.items():
        bob = working_in(team["bob"], repository)
        remember(bob, f"test command -> {command}", allowed_peers=["alice"])

    def heard(client, **more):
        return [each["text"] for each in data(use(client, "memory_inbox", **more))["events"]]

    assert heard(billing) == ["test command -> make test"]
    assert len(heard(billing, everywhere=True)) == 2
    assert "There are more" in use(billing, "memory_inbox", limit=1)


def test_a_document_does_not_erase_its_namesake_of_another_repository(team, shop, billing):
    use(team["alice"], "memory_put_document", name="me.md", text="Old habits")
    use(shop, "memory_put_document", name="notes.md", text="Draft")
    use(shop, "memory_put_document", name=f"{SHOP}/notes.md", text="Uses vitest")
    use(billing, "memory_put_document", name="notes.md", text="Uses make")
    use(billing, "memory_put_document", name="me.md", text="New habits")

    assert "Uses make" in use(billing, "memory_documents", name="notes.md")
    use(billing, "memory_delete_document", name="notes.md")
    assert "Uses vitest" in use(shop, "memory_documents", name="notes.md")
    assert "New habits" in use(shop, "memory_documents", name="me.md")
    assert ok(shop.v1("GET", "/documents"))["total"] == 2


def event(folder, name="UserPromptSubmit", **fields):
    return json.dumps({"hook_event_name": name, "session_id": "one", "cwd": str(folder)} | fields)


def hook(received):
    result = run_hook(received, "--setup", "codex", "--json", "--explain", "--open-timeout", "60")
    return json.loads(result.stdout or "{}"), result.stderr


def test_the_hook_answers_in_the_hosts_form_for_the_events_repository(
    team, server, setup, repository, shop, billing
):
    remember(shop, "test command -> pnpm vitest")
    remember(billing, "test command -> make test")
    setup("codex", "--url", server.url, "--key", shop.key)

    answer, _ = hook(event(repository("any", f"https://{SHOP}"), prompt="The test command?"))

    digest = shop.context("The test command?", scope=f"repo={SHOP}")["text"]
    assert "vitest" in digest
    assert answer == {
        "hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": digest}
    }
    assert ok(team.app.v3("POST", "/sessions/list", {}))["total"] == 0


def test_a_conversation_is_stored_privately_without_digests_or_credentials(
    team, server, setup, repository
):
    alice, folder = team.key(peer="alice", create_sessions=True), repository("any")
    setup("codex", "--url", server.url, "--key", alice.key, "--store-conversation")
    remember(alice, "port -> 8080")
    token, digest = "ghp_" + "a1B2c3" * 6, alice.context("port")["text"]

    hook(event(folder, prompt=f"I like tabs. Use {token}\n{digest}"))
    assert hook(event(folder, "Stop", last_assistant_message="I live in Oslo.")) == ({}, "")

    (session,) = ok(alice.v3("POST", "/sessions/list", {}))["items"]
    listing = f"/sessions/{session['id']}/messages/list"
    assert [each["content"] for each in ok(alice.v3("POST", listing, {}))["items"]] == [
        "I like tabs. Use [redacted]",
        "Assistant:\n> I live in Oslo.",
    ]
    assert ok(team.app.v3("POST", listing, {}))["items"] == []
    assert "Oslo" not in use(alice, "memory_profile")
    assert recalled(working_in(alice, BILLING), "tabs") == []

    ok(team.app.v1("DELETE", f"/keys/{alice.key_id}"))
    assert "may not have stored" in hook(event(folder, prompt="Hello"))[0]["systemMessage"]


def test_with_no_store_yet_the_hook_makes_none(home, setup):
    setup("codex")

    answer, why = hook(event(home, prompt="Hello"))

    assert (answer, "has no store yet" in why) == ({}, True)
    assert not (home / ".local/share").exists()


@sqlite_only
@pytest.mark.slow
def test_the_hook_opens_the_local_store_whatever_the_environment_says(
    home, setup, repository, monkeypatch
):
    async def first_session():
        async with over_stdio("legacy", "--setup", "codex") as client:
            await text_of(client, "memory_remember", summary="test command -> pnpm vitest")

    setup("codex")
    monkeypatch.setenv("SINAN_KEY", "for-some-server")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "elsewhere"))
    monkeypatch.chdir(folder := repository("shop"))
    asyncio.run(first_session())

    assert "vitest" in json.dumps(hook(event(folder, prompt="The test command?"))[0])
    assert hook(event(repository("billing"), prompt="The test command?")) == ({}, "")
    late = ["--setup", "codex", "--timeout", "0.1", "--open-timeout", "0", "--explain"]
    assert "no answer within" in run_hook("The test command?", *late).stderr


@sqlite_only
@pytest.mark.slow
def test_the_hook_does_not_wait_for_a_suspended_sinan_mcp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with Sinan(data_dir=folder) as memory:
        memory.remember("test command -> pnpm vitest")
    asking = (
        "The test command?",
        "--data-dir",
        str(folder),
        "--open-timeout",
        "60",
        "--timeout",
        "4",
    )
    assert "vitest" in run_hook(*asking).stdout

    with socket.create_server(str(folder / "agents/0.sock"), family=socket.AF_UNIX):
        assert "vitest" in run_hook(*asking).stdout
