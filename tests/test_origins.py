"""Requests from web pages: CORS, and the Origin of an MCP request."""

import pytest

from tests.support.team import ADMIN_KEY, serving

PAGE, OTHER = "https://app.example", "https://app.example.org"
KEY = {"Authorization": f"Bearer {ADMIN_KEY}"}
MCP = KEY | {"Accept": "application/json, text/event-stream"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ALLOWED = "access-control-allow-origin"


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("origins"), cors={"origins": [PAGE]}) as server:
        yield server.http


def preflight(http, origin, path="/v3/workspaces", method="POST", names="authorization"):
    asked = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": names}
    return http.options(path, headers={"Origin": origin} | asked)


@pytest.mark.parametrize(("method", "path"), [("DELETE", "/v3/workspaces/w"), ("POST", "/mcp")])
def test_a_preflight_needs_no_key_and_lets_a_clients_headers_pass(http, method, path):
    names = "authorization,content-type,idempotency-key,if-match,mcp-protocol-version,sinan-peer"
    answer = preflight(http, PAGE, path, method, names)

    assert (answer.status_code, answer.headers[ALLOWED]) == (200, PAGE)
    assert answer.headers["access-control-allow-headers"] == names
    assert method in answer.headers["access-control-allow-methods"]
    assert "access-control-allow-credentials" not in answer.headers


def test_a_page_can_read_successes_refusals_and_failures(http, monkeypatch):
    def post(body, key=KEY):
        return http.post("/v3/workspaces", json=body, headers={"Origin": PAGE} | key)

    answers = [post({"id": "pages"}), post({}, key={}), post([])]
    monkeypatch.setattr("sinan.access.keys.digest_of", lambda _: 1 / 0)
    answers.append(post({}))

    assert [answer.status_code for answer in answers] == [201, 401, 422, 500]
    for answer in answers:
        assert answer.headers[ALLOWED] == PAGE
        exposed = answer.headers["access-control-expose-headers"].split(", ")
        assert {"ETag", "Retry-After", "Sinan-Warning", "X-Request-ID"} <= set(exposed)


def test_no_other_page_is_allowed_and_by_default_none(http, server):
    for client, origin in ((http, OTHER), (server.http, PAGE)):
        assert ALLOWED not in preflight(client, origin).headers
        assert ALLOWED not in client.get("/health", headers={"Origin": origin}).headers


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_mcp_refuses_an_origin_that_is_not_listed(http, server, method):
    own = str(http.base_url).rstrip("/")
    for client, origin in ((http, OTHER), (http, "null"), (http, own), (server.http, PAGE)):
        answer = client.request(method, "/mcp", json=LIST, headers=MCP | {"Origin": origin})
        assert answer.status_code == 403
        assert "cors.origins" in answer.json()["detail"]


@pytest.mark.parametrize("origin", [{"Origin": PAGE}, {}])
def test_mcp_serves_a_listed_origin_and_a_client_with_none(http, origin):
    assert http.post("/mcp", json=LIST, headers=MCP | origin).json()["result"]["tools"]


def test_a_star_allows_every_page(tmp_path):
    with serving(tmp_path, cors={"origins": ["*"]}) as server:
        answer = server.http.post("/mcp", json=LIST, headers=MCP | {"Origin": OTHER})
    assert (answer.status_code, answer.headers[ALLOWED]) == (200, "*")
