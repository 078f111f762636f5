"""examples/agent_loop.py, against a stand-in for an OpenAI-compatible endpoint."""

import io
import json
import runpy
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tests.support.http_thread import in_background
from tests.support.team import ok

EXAMPLE = Path(__file__).parents[2] / "examples/agent_loop.py"


def calling(name, arguments):
    call = {"id": "call", "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@contextmanager
def model_that_says(*replies):
    """Its address, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(body | {"path": self.path, "key": self.headers["Authorization"]})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [{"message": replies[len(requests) - 1]}]}).encode()
            )

    with in_background(HTTPServer(("127.0.0.1", 0), Handler)) as endpoint:
        yield f"http://127.0.0.1:{endpoint.server_port}/v1", requests


def test_the_agent_mends_its_call_and_is_given_the_memory_next_turn(
    team, server, monkeypatch, capsys
):
    with model_that_says(
        calling("memory_remember", '{"summary": '),
        calling("memory_remember", '{"sumary": "billing port -> 8080"}'),
        calling("memory_remember", '{"summary": "billing port -> 8080"}'),
        {"role": "assistant", "content": "Noted."},
        calling("memory_verify", '{"claim": "The billing port is 8080"}'),
        {"role": "assistant", "content": "It is 8080."},
    ) as (url, requests):
        variables = {"SINAN_URL": server.url, "SINAN_KEY": team["alice"].key, "NO_PROXY": "*"}
        variables |= {"OPENAI_BASE_URL": url, "OPENAI_MODEL": "any", "OPENAI_API_KEY": "llm"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("sys.stdin", io.StringIO("Billing uses 8080.\nThe billing port?\n"))
        runpy.run_path(str(EXAMPLE), run_name="__main__")

    assert capsys.readouterr().out == "Noted.\nIt is 8080.\n"
    first, last_said = requests[0], [each["messages"][-1]["content"] for each in requests]
    assert (first["path"], first["key"]) == ("/v1/chat/completions", "Bearer llm")
    assert first["messages"][0]["content"] == server.http.get("/discipline").text
    assert first["tools"][0]["function"]["parameters"]["required"] == ["summary"]
    assert "The call failed" in last_said[1]
    assert "Did you mean `summary`?" in last_said[2]
    assert '"billing port -> 8080"' in last_said[4]
    assert '"verdict":"substantiated"' in last_said[5]
    assert ok(team["alice"].v1("GET", "/memories"))["total"] == 1
