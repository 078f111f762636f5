"""/mcp as HTTP: who may call it, and with what."""

import pytest

from tests.support.team import Client, ok, serving
from tests.support.tools import data, refusal, rpc, use

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def with_headers(client, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Client(client.http, client.workspace, client.key, client.peer, client.headers | headers)


def who(client):
    status = data(use(client, "memory_maintain", action="status"))
    return status["workspace"], status.get("peer")


def remembering(client, summary):
    """`summary` is raw JSON."""
    call = '{"name": "memory_remember", "arguments": {"summary": ' + summary + "}}"
    body = '{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": ' + call + "}"
    return client.request("POST", "/mcp", content=body)


def test_every_request_needs_a_key_that_still_holds(team, server):
    alice = team["alice"]
    ok(rpc(alice, "tools/list"))
    ok(team.app.v1("DELETE", f"/keys/{alice.key_id}"))

    assert rpc(alice, "tools/list").status_code == 401
    assert rpc(alice, "tools/call", name="memory_inbox").status_code == 401
    assert server.http.post("/mcp", json=LIST).status_code == 401


def test_each_kind_of_key_resolves_to_its_caller(team):
    here = team.workspace

    assert who(team["alice"]) == (here, "alice")
    assert who(team.app.naming("bob")) == (here, "bob")
    assert who(with_headers(team.admin, Sinan_Workspace=here)) == (here, None)
    call = {"method": "tools/call", "params": {"name": "memory_recall", "arguments": {"query": ""}}}
    assert not ok(team.admin.request("POST", f"/mcp?workspace={here}", LIST | call))["result"][
        "isError"
    ]


def test_a_caller_that_may_not_is_told_why(team):
    ok(team.app.v1("PUT", "/peers/eve/access", {"expires_at": "2020-01-01T00:00:00"}))
    callers = {
        "Sinan-Workspace": team.admin,
        "Sinan-Peer": team.app,
        "no other peer": team["alice"].naming("bob"),
        "belongs to workspace": with_headers(team["alice"], Sinan_Workspace="other"),
        "has ended": team.app.naming("eve"),
        "Sinan-Audience": team.key(peer="bot", require_audience="bot"),
    }
    for told, client in callers.items():
        assert told in refusal(client, "memory_inbox")


def test_an_audience_cannot_be_dropped_unseen(team):
    assert team["alice"].request("POST", "/mcp?audience=room", LIST).status_code == 422
    twice = with_headers(team.admin, Sinan_Workspace="one")
    assert twice.request("POST", "/mcp?workspace=two", LIST).status_code == 422


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_it_answers_under_any_name_with_no_redirect_and_no_session(team, path):
    answer = with_headers(team["alice"], Host="memory.example").request("POST", path, LIST)

    assert answer.status_code == 200
    assert "mcp-session-id" not in answer.headers
    assert team["alice"].request("GET", path).status_code == 405


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        (r'"tea \ud83d"', "arguments.summary holds half of a surrogate pair"),
        ('"tea", "importance": NaN', "arguments.importance is NaN"),
        ('"tea", "visibility": "private", "visibility": "workspace"', "is given twice"),
    ],
)
def test_broken_text_is_refused_by_name(team, summary, cause):
    answer = remembering(team["alice"], summary)

    assert (answer.status_code, answer.json()["id"]) == (400, 7)
    assert cause in answer.json()["error"]["message"]


def test_nul_is_dropped(team):
    ok(remembering(team["alice"], r'"green\u0000 tea"'))

    assert [m["text"] for m in ok(team["alice"].v1("GET", "/memories"))["items"]] == ["green tea"]


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(tmp_path):
    with serving(tmp_path, limits={"body_bytes": 1024}) as small:
        admin = Client(small.http, "any", "test-admin-key")
        for content in (b" " * 2000, iter([b" " * 2000])):
            assert admin.request("POST", "/mcp", content=content).status_code == 413


@pytest.mark.parametrize("body", [b'{"jsonrpc": "2.0", "id": 7,', b"", b"\xff"])
def test_malformed_json_is_a_parse_error(team, body):
    answer = team["alice"].request("POST", "/mcp", content=body)
    reply = answer.json()
    assert (answer.status_code, reply["id"], reply["error"]["code"]) == (400, None, -32700)


def test_json_that_is_only_unacceptable_is_no_parse_error(team):
    reply = remembering(team["alice"], '"a", "summary": "b"').json()
    assert (reply["id"], reply["error"]["code"]) == (7, -32602)
