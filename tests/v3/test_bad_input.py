"""Bad input gets a 4xx that names the cause and stores nothing, on /v3 and /v1 alike."""

import json
import logging
import re
import socket
import tracemalloc

import pytest

from sinan.api.bodies import parse
from sinan.errors import Invalid
from tests.support.team import Team, ok, serving

BROKEN_BODIES = [
    (b'{"a": "tea \\ud83d"}', "surrogate"),
    (b'{"\\udc00": 1}', "surrogate"),
    (b'{"a": NaN}', "NaN"),
    (b'{"a": [-Infinity]}', "infinite"),
    (b'{"a": 1e999}', "infinite"),
    (b'{"a": ' + b"9" * 5000 + b"}", "digits"),
    (b"[" * 40 + b"]" * 40, "32 deep"),
    (b"[" * 5000, "32 deep"),
    (b'{"a": "caf\xe9"}', "UTF-8"),
    ("{}".encode("utf-16"), "UTF-8"),
    (b'{"a": 1, "a\\u0000": 2}', "twice"),
    (json.dumps(dict.fromkeys(range(20_001), 0)).encode(), "20000 keys"),
    (b'{"a": ', "not valid JSON"),
]


def operations(team):
    """Every documented operation of both APIs."""
    for template, methods in ok(team.http.get("/openapi.json"))["paths"].items():
        for method, operation in methods.items():
            if template.startswith(("/v1/", "/v3/")):
                yield method, template.replace("{workspace}", team.workspace), operation


def filled(template, value="x"):
    return re.sub(r"\{\w+\}", value, template)


def is_empty(team):
    return not any(ok(team.app.v1("GET", "/status"))["counts"].values())


@pytest.mark.slow
def test_every_json_route_names_what_is_wrong_with_a_body(team):
    paths = [
        (method, filled(template))
        for method, template, operation in operations(team)
        if "application/json" in operation.get("requestBody", {}).get("content", {})
        and "/documents/" not in template  # a body that is not JSON is the document itself
    ]
    ends = [path.split(team.workspace)[-1] for _, path in paths]
    assert len(paths) > 20
    assert {"/memories", "/memories/batch", "/recall", "/verify", "/settings"} <= set(ends)
    assert "/peers/x/profile/x" in ends
    assert sum(end.startswith("/maintain/") for end in ends) == 13
    for method, path in paths:
        for body, cause in BROKEN_BODIES:
            response = team.app.request(method, path, content=body)
            assert (response.status_code, cause in response.text) == (422, True), (path, body[:40])
        assert team.app.request(method, path, content=b"7").status_code == 422
        multipart = {"Content-Type": "multipart/form-data"}
        assert team.app.request(method, path, None, multipart, content=b"\xff").status_code == 422
        empty = team.app.request(method, path)
        if "/maintain/" in path:  # most need no arguments, and some need a peer
            assert empty.status_code in (200, 403, 422), path
            unknown = team.app.request(method, path, {"colour": "red"})
            assert (unknown.status_code, "colour" in unknown.text) == (422, True), path
        else:
            assert empty.status_code in (404, 409, 422, 501) or "items" in ok(empty), path
    assert is_empty(team)


@pytest.mark.parametrize("odd", ["%00", "a%0A", "%ff", "%E5%BC%A0", "a.b", "a" * 513])
def test_an_odd_id_in_any_path_is_refused(team, odd):
    for method, template, _ in operations(team):
        # An entity is free text, and not an id. tests/console/test_browsing.py has its odd names.
        if "{" in template and not template.endswith("/knowledge/{name}"):
            response = team.app.request(method, filled(template, odd), {})
            assert response.status_code in (404, 422), template
    assert is_empty(team)


def test_no_route_says_more_than_401_without_a_valid_key(team):
    stranger = team.key()
    stranger.key = "wrong"
    for method, template, _ in operations(team):
        revoked = team.key()
        ok(revoked.v3("GET", "/queue/status"))
        ok(team.app.v1("DELETE", f"/keys/{revoked.key_id}"))
        for send in (team.http.request, stranger.request, revoked.request):
            assert send(method, filled(template, "a.b"), content=b"{").status_code == 401, template


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"content": "x" * 25_001}, "25000"),
        ({"content": None}, "content"),
        ({"peer_id": "not valid"}, "peer_id"),
        ({"created_at": "0001-01-01T00:00:00+10:00"}, "out of range"),
        ({"created_at": "9999-12-31T23:59:59-10:00"}, "out of range"),
        ({"created_at": 10**30}, "created_at"),
        ({"metadata": dict.fromkeys(map(str, range(101)))}, "100 keys"),
        ({"metadata": json.loads('{"a":' * 6 + "1" + "}" * 6)}, "5 deep"),
        ({"metadata": {"a": "x" * 65_536}}, "65536"),
        ({"metadata": {"visibility": "mine"}}, "private"),
        ({"metadata": {"visibility": ["private"]}}, "private"),
        ({"metadata": {"allowed_groups": ["nobody"]}}, "does not exist"),
        ({"visibility": "private"}, "metadata"),
        ({"configuration": {"allowed_peers": []}}, "metadata"),
    ],
)
def test_one_bad_message_stores_none_and_is_not_echoed(team, fields, cause):
    good = {"peer_id": "alice", "content": "my salary"}
    response = team.app.v3("POST", "/sessions/s/messages", {"messages": [good, good | fields]})
    assert (response.status_code, cause in response.text) == (422, True)
    assert "salary" not in response.text
    assert is_empty(team)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"summary": " "}, "blank"),
        ({"summary": "my salary " * 401}, "4000"),
        ({"visibility": "mine"}, "private"),
        ({"visibility": "session"}, "needs a `session`"),
        ({"allowedPeers": ["hr"]}, "allowedPeers"),
        ({"allowed_groups": ["nobody"]}, "does not exist"),
        ({"occurred_at": "0001-01-01T00:00:00+10:00"}, "out of range"),
        ({"verify_result": "pass", "verified_at": "2999-01-01T00:00:00"}, "future"),
        ({"about": "Anna Berg"}, "about"),
        ({"pinned": "my salary"}, "pinned"),
        ({"guard_trigger": "my salary"}, "guard_action"),
    ],
)
def test_one_bad_memory_stores_none_and_is_not_echoed(team, fields, cause):
    alice, good = team.app.naming("alice"), {"summary": "my salary"}
    response = alice.v1("POST", "/memories/batch", {"memories": [good, good | fields]})
    assert (response.status_code, cause in response.text) == (422, True)
    assert "salary" not in response.text
    assert is_empty(team)


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        ("", {"scopes": ["work"]}),
        ("", {"sessions": ["s"]}),
        ("", {"audience": "s"}),
        ("audience=s", {}),
        ("visibility=private", {}),
        ("filters=x", {}),
    ],
)
def test_a_restriction_with_no_effect_is_refused(team, query, fields):
    response = team.app.v3("POST", f"/search?{query}", {"query": "tea", **fields})
    assert (response.status_code, "no effect" in response.text) == (422, True)


@pytest.mark.parametrize("header", ["Sinan-Peer", "Sinan-Audience"])
def test_an_empty_header_is_not_taken_for_none(team, header):
    assert team.app.v3("POST", "/search", {"query": "tea"}, headers={header: ""}).status_code == 422


def test_a_byte_order_mark_unknown_fields_and_a_trailing_slash_are_harmless(team):
    body = b'\xef\xbb\xbf{"id": "alice", "colour": "red"}'
    assert ok(team.app.v3("POST", "/peers/?colour=red", content=body))["id"] == "alice"


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("", b"x"),
        ("; boundary=b", b"nonsense"),
        ("; boundary=b", b"--b\r\n\r\nno name\r\n--b--"),
        (
            "; boundary=b",
            b'--b\r\nContent-Disposition: form-data; name="peer_id"\r\n\r\nalice\r\n'
            b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n'
            b"Content-Type: text/plain\r\n\r\nwhole\r\n"
            b'--b\r\nContent-Disposition: form-data; name="metadata"\r\n\r\n{"visibility": "pri',
        ),
    ],
    ids=["no boundary", "nonsense", "no name", "cut short"],
)
def test_malformed_multipart_is_refused(team, parameters, body):
    headers = {"Content-Type": f"multipart/form-data{parameters}"}
    response = team.app.v3("POST", "/sessions/s/messages/upload", headers=headers, content=body)
    assert response.status_code in (400, 422)
    assert is_empty(team)


def begin(team, path, *headers):
    """A connection on which a request's head is sent, and none of its body."""
    url = team.http.base_url
    connection = socket.create_connection((url.host, url.port), timeout=10)
    head = [f"POST /v3/workspaces/{team.workspace}{path} HTTP/1.1", "Host: test", *headers]
    connection.sendall(
        "\r\n".join([*head, f"Authorization: Bearer {team.app.key}\r\n\r\n"]).encode()
    )
    return connection


ROUTES = [
    ("/peers", "Content-Type: application/json"),
    ("/sessions/s/messages/upload", "Content-Type: multipart/form-data; boundary=b"),
]


def test_too_large_a_body_is_refused_before_its_end(tmp_path):
    with serving(tmp_path, limits={"body_bytes": 1024}) as server:
        team = Team(server.http)
        for route in ROUTES:
            with begin(team, *route, "Content-Length: 1025") as connection:
                assert connection.recv(4096).startswith(b"HTTP/1.1 413")
            with begin(team, *route, "Transfer-Encoding: chunked") as connection:
                connection.sendall(b"401\r\n" + b"x" * 1025 + b"\r\n")
                assert connection.recv(4096).startswith(b"HTTP/1.1 413")
        ok(team.app.v3("POST", "/peers", content=b'{"id": "alice"}'.ljust(1024)))


def test_a_client_that_hangs_up_leaves_nothing_and_logs_no_error(team, caplog):
    for route in ROUTES:
        with begin(team, *route, "Content-Length: 100") as connection:
            connection.sendall(b'{"id": "alice"}')
    assert is_empty(team)
    assert [each for each in caplog.records if each.levelno >= logging.ERROR] == []


def test_a_swarm_of_values_is_refused_without_being_built():
    body = b"[" + b"[]," * 10**6 + b"1]"
    tracemalloc.start()
    try:
        with pytest.raises(Invalid, match="more than 200000 values"):
            parse(body)
        assert tracemalloc.get_traced_memory()[1] < 4 * len(body)
    finally:
        tracemalloc.stop()


def test_punctuation_in_text_is_not_a_swarm():
    text = '",[{\\' * 200_000
    assert parse(json.dumps([text])) == [text]
