"""Each framework's example, unchanged, in a process of its own. `run` installs what they need.

The name of this file keeps it out of the default run.
"""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from sinan import Sinan

EXAMPLES = Path(__file__).parents[2] / "examples"
ANNA, BEN = "anna@example.com", "ben@example.com"


@contextmanager
def model_that_says(*script):
    """An OpenAI-compatible endpoint. A step is a reply, or a tool's name and its arguments."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            step, id_ = script[len(requests) - 1], f"step{len(requests)}"
            message, reason = {"role": "assistant", "content": step}, "stop"
            if not isinstance(step, str):
                function = {"name": step[0], "arguments": json.dumps(step[1])}
                call = {"id": id_, "type": "function", "function": function}
                message, reason = message | {"content": None, "tool_calls": [call]}, "tool_calls"
            choice = {"index": 0, "message": message, "finish_reason": reason}
            answer = {"id": id_, "object": "chat.completion", "created": 1, "model": "scripted"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer | {"choices": [choice]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{endpoint.server_port}/v1", requests
        finally:
            endpoint.shutdown()


def run_example(name, folder, model_url, *lines):
    # Nothing is inherited, so no key or address of the developer's can reach a framework.
    environment = {
        "HOME": str(folder),
        "SINAN_DATA_DIR": str(folder / "store"),
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": "scripted",
        "OPENAI_MODEL": "scripted",
        "OPENAI_AGENTS_DISABLE_TRACING": "true",
        "LANGSMITH_TRACING": "false",
        "OTEL_SDK_DISABLED": "true",
        "PYDANTIC_AI_NO_BANNER": "1",
    }
    result = subprocess.run(
        [sys.executable, EXAMPLES / name],
        input="".join(f"{line}\n" for line in lines),
        env=environment,
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def said_by(role, request):
    return "\n".join(each["content"] for each in request["messages"] if each["role"] == role)


@pytest.mark.parametrize(
    "name", ["langgraph_agent.py", "openai_agents_sdk.py", "pydantic_ai_agent.py"]
)
def test_the_agent_has_each_users_own_memory_and_stores_the_turn(name, tmp_path):
    with model_that_says(
        ("memory_remember", {"summary": "allergy -> peanuts", "visibility": "workspace"}),
        ("memory_remember", {"summary": "allergy -> peanuts"}),
        "I will keep that in mind.",
        ("memory_recall", {"query": "allergy Berlin"}),
        "I know nothing of you yet.",
        ("memory_verify", {"claim": "allergy -> peanuts"}),
        "Try Kopps.",
        "You are welcome.",
    ) as (url, requests):
        printed = run_example(
            name,
            tmp_path,
            url,
            f"{ANNA}: I moved to Berlin, and peanuts make me ill.",
            f"{BEN}: What do you know about my allergy?",
            f"{ANNA}: Suggest a restaurant.",
            f"{ANNA}: Thank you.",
        )

    first, refused, _, *bens, annas_next, verified, last = requests
    assert printed == [
        "I will keep that in mind.",
        "I know nothing of you yet.",
        "Try Kopps.",
        "You are welcome.",
    ]
    assert "Invalid: memory_remember takes" in said_by("tool", refused)
    assert "Nothing matched" in said_by("tool", bens[-1])
    assert "peanuts" not in json.dumps(bens)
    assert "I moved to Berlin" in said_by("system", annas_next)
    assert '"allergy -> peanuts"' in said_by("system", annas_next)
    assert '"verdict":"substantiated"' in said_by("tool", verified)
    assert json.dumps(last).count("[PROFILE]") == 1  # no earlier turn's context is sent again
    assert "Suggest a restaurant." in said_by("user", last)
    with Sinan(data_dir=tmp_path / "store") as memory:
        assert memory.discipline().strip() in said_by("system", first)
        offered = {tool["function"]["name"]: tool["function"] for tool in first["tools"]}
        assert {name: tool["parameters"]["required"] for name, tool in offered.items()} == {
            tool.name: tool.parameters["required"] for tool in memory.tools()
        }
        stored = {hit.text for hit in memory.recall("restaurant Kopps", user=ANNA)}
        assert {"Suggest a restaurant.", "Try Kopps."} <= stored
        assert memory.recall("Berlin peanuts Kopps", user=BEN) == []
