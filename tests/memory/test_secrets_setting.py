"""A write that holds a credential is stored, redacted or refused, as the workspace has chosen."""

import json
import logging

import pytest

from tests.memory.agents import current, remember
from tests.support.marks import slow
from tests.support.team import ok
from tests.support.tools import rpc
from tests.support.traces import export

# In parts, so that no scanner takes this file for a leak.
CLOUD_KEY = "AKIA" + "Q3EGRZ7XN2LP5WTD"
TOKEN = "ghp_" + "x7Kq2LmN9pRs4TuV6wYz1AbC3dEf5GhJ8kLm"
URL = "postgres://app:" + "s3cr3t-Heron@db.example/app"


def choose(team, setting):
    ok(team.app.v1("PATCH", "/settings", {"secrets": setting}))


def memory(**fields):
    return lambda team: team["alice"].v1("POST", "/memories", {"summary": "a note"} | fields)


def message(**fields):
    body = {"messages": [{"peer_id": "alice", "content": "hello"} | fields]}
    return lambda team: team["alice"].v3("POST", "/sessions/room/messages", body)


def upload(content="hello", **form):
    return lambda team: team["alice"].v3(
        "POST",
        "/sessions/room/messages/upload",
        files={"file": ("notes.txt", content, "text/plain")},
        data={"peer_id": "alice", **form},
    )


def managing(version, method, path, **body):
    return lambda team: getattr(team.app, version)(method, path, body)


def retraction(team):
    fact = remember(team["alice"], "The key is in the vault")
    return memory(summary=f"It was {TOKEN}", retracts=[fact["id"]])(team)


def compression(team):
    ids = [remember(team["alice"], f"Deployed {n}", kind="episode")["id"] for n in "xyz"]
    return team["alice"].v1("POST", "/maintain/compress", {"ids": ids, "summary": f"Use {TOKEN}"})


def metadata_update(team):
    id_ = team["alice"].say("room", "hello")
    return team["alice"].v3("PUT", f"/sessions/room/messages/{id_}", {"metadata": {"k": TOKEN}})


def new_workspace(team):
    return team.admin.request("POST", "/v3/workspaces", {"id": team.workspace, **IN_METADATA})


IN_METADATA = {"metadata": {"auth": [{"token": TOKEN}]}}
WRITES = {
    **{
        field: memory(**{field: f"部署用{TOKEN}就行"})
        for field in ("summary", "detail", "source", "verify_cmd", "verify_expect")
    },
    "verify_artifact": memory(verify_artifact=f"https://ci.example/?token={TOKEN}"),
    "tags": memory(tags=[TOKEN]),
    "entities": memory(entities=[TOKEN]),
    "scope": memory(scope=f"token={TOKEN}"),
    "scope as an object": memory(scope={TOKEN: "yes"}),
    "guard_trigger": memory(guard_trigger=TOKEN, guard_action="stop"),
    "guard_action": memory(guard_trigger="deploy", guard_action=f"use {TOKEN}"),
    "batch": lambda team: team["alice"].v1(
        "POST", "/memories/batch", {"memories": [{"summary": TOKEN}, {"summary": "a note"}]}
    ),
    "retraction": retraction,
    "compress": compression,
    "message": message(content=f"export GH={TOKEN}"),
    "message metadata": message(**IN_METADATA),
    "metadata key": message(metadata={TOKEN: 1}),
    "metadata update": metadata_update,
    "upload": upload(f"line\n{TOKEN}\n"),
    "upload metadata": upload(metadata=json.dumps({"k": TOKEN})),
    "peer": managing("v3", "POST", "/peers", id="bob", **IN_METADATA),
    "peer update": managing("v3", "PUT", "/peers/alice", **IN_METADATA),
    "session": managing("v3", "POST", "/sessions", id="other", **IN_METADATA),
    "session update": managing("v3", "PUT", "/sessions/room", **IN_METADATA),
    "workspace update": managing("v3", "PUT", "", **IN_METADATA),
    "workspace": new_workspace,
    "alias": managing("v1", "PUT", "/entities/Deploy", aliases=[TOKEN]),
    "subscription": lambda team: team["alice"].v1("POST", "/subscriptions", {"entities": [TOKEN]}),
    "key's scope": managing("v1", "POST", "/keys", peer="bob", defaults={"scope": f"t={TOKEN}"}),
}
QUICK = "summary", "message", "upload"


@pytest.fixture
def team(team):
    team.session("room", "alice")
    return team


@pytest.mark.parametrize("name", [*QUICK, *slow(*(name for name in WRITES if name not in QUICK))])
def test_each_write_does_as_the_setting_says(team, name, caplog):
    write = WRITES[name]
    caplog.set_level(logging.DEBUG, "sinan")

    choose(team, "refuse")
    refused = write(team)
    assert (refused.status_code, "secret: " in refused.text) == (422, True)

    choose(team, "redact")
    redacted = write(team)
    assert redacted.headers["Sinan-Warning"].startswith("secret"), redacted.text
    assert TOKEN not in refused.text + redacted.text + export(team)

    choose(team, "warn")
    warning = write(team).headers["Sinan-Warning"]
    assert warning.startswith("secret")
    assert TOKEN not in warning + caplog.text + team.app.v1("GET", "/audit").text


@pytest.mark.parametrize("kind", ["sinan", "cloud", "url"])
def test_by_default_it_is_stored_with_a_warning_that_does_not_repeat_it(alice, kind):
    secret = {"sinan": alice.key, "cloud": CLOUD_KEY, "url": URL}[kind]

    written = remember(alice, f"deploy key -> {secret}")

    assert [warning.partition(":")[0] for warning in written["warnings"]] == ["secret"]
    assert secret not in str(written)
    assert current(alice) == [f"deploy key -> {secret}"]


@pytest.mark.parametrize("setting", ["warn", "redact", "refuse"])
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("memory_remember", {"summary": f"密钥是{TOKEN}"}),
        ("memory_subscribe", {"entities": [TOKEN]}),
    ],
)
def test_a_tool_says_so_too(team, alice, setting, tool, arguments):
    choose(team, setting)

    result = ok(rpc(alice, "tools/call", name=tool, arguments=arguments))["result"]

    assert result["isError"] == (setting == "refuse")
    assert "secret: " in result["content"][0]["text"]


@pytest.mark.parametrize("setting", ["warn", *slow("redact", "refuse")])
@pytest.mark.parametrize(
    "write",
    [
        memory(scope=f"{TOKEN}=a; {TOKEN}=b"),
        memory(session=TOKEN),
        memory(allowed_groups=[TOKEN]),
        memory(supersedes=[TOKEN]),
        memory(**{TOKEN: 1}),
        message(peer_id=TOKEN),
        message(metadata={"visibility": TOKEN}),
        lambda team: team["alice"].v1("POST", "/recall", {"query": "a", "audience": TOKEN}),
        lambda team: rpc(team["alice"], "tools/call", name="memory_get", arguments={TOKEN: 1}),
    ],
)
def test_no_error_repeats_a_credential_that_was_put_in_the_wrong_place(team, setting, write):
    choose(team, setting)

    answer = write(team)

    assert answer.status_code >= 400 or answer.json()["result"]["isError"]
    assert TOKEN not in answer.text


@pytest.mark.parametrize(("first", "then"), [("warn",) * 2, ("redact",) * 2, ("refuse", "redact")])
@pytest.mark.parametrize("write", ["summary", *slow("message", "upload")])
def test_a_retry_is_stored_once_and_warned_again(team, first, then, write):
    team["alice"].headers["Idempotency-Key"] = "once"
    choose(team, first)
    answer = WRITES[write](team)
    choose(team, then)

    again = WRITES[write](team)

    assert again.headers["Sinan-Warning"].startswith("secret")
    assert first == "refuse" or ok(again) == ok(answer)
    assert ok(team["alice"].v1("GET", "/records"))["total"] == 1
    assert (TOKEN in export(team)) == (then == "warn")


def test_redacting_keeps_the_rest_of_the_write(team, alice):
    choose(team, "redact")
    fields = {"occurred_at": "2026-01-02T00:00:00Z", "importance": 0.9, "allowed_peers": ["bob"]}

    remember(alice, f"database -> {URL}", verify_result="pass", **fields)

    (stored,) = ok(team["bob"].v1("GET", "/memories"))["items"]
    assert stored["text"] == "database -> postgres://app:[redacted]@db.example/app"
    assert {name: stored[name] for name in fields} == fields
