"""SIGTERM drains."""

import json
import signal
import socket
from contextlib import contextmanager
from http.client import HTTPResponse

import pytest

from tests.support.events import stream
from tests.support.process import serve
from tests.support.team import ADMIN_KEY, Team, ok, serving


@contextmanager
def begun(client, path, body):
    """A POST that the server has started on. Calling it sends the body, and gives the answer."""
    url, content = client.http.base_url, json.dumps(body).encode()
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(
            f"POST /v3/workspaces/{client.workspace}{path} HTTP/1.1\r\nHost: {url.host}\r\n"
            f"Authorization: Bearer {client.key}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

        def finish():
            connection.sendall(content)
            with HTTPResponse(connection) as response:
                response.begin()
                return response.status, json.load(response)

        yield finish


@pytest.mark.slow
def test_sigterm_ends_streams_answers_what_is_in_flight_and_writes_the_trail(tmp_path):
    with serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as process:
        team = Team(process.http)
        team.session("room", "alice", "bob")
        last_words = {"messages": [{"peer_id": "alice", "content": "Heron is late."}]}
        with (
            stream(team["bob"]) as events,
            begun(team["alice"], "/sessions/room/messages", last_words) as post,
            begun(team["bob"], "/search", {"query": "Heron"}) as search,
        ):
            process.send_signal(signal.SIGTERM)
            assert list(events) == []  # so the server is stopping by now
            (posted, [message]), found = post(), search()
        assert (posted, found) == (201, (200, [message]))
        # Less than the 20 seconds after which it would stop waiting for an idle connection.
        assert process.wait(15) in (0, -signal.SIGTERM)

    with serving(tmp_path) as server:
        team = Team(server.http, team.workspace)
        trail = ok(team.app.v1("GET", "/audit", params={"action": "served", "peer": "bob"}))
        assert [entry["record"] for entry in trail["items"]] == [message["id"]]
        assert team["bob"].search("Heron") == ["Heron is late."]
