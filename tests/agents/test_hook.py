"""`sinan hook`, as a coding agent runs it."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.process import SINAN, run_hook
from tests.support.team import ADMIN_KEY, ok

MANUAL = Path(__file__).parents[2] / "docs/agents.md"
QUESTION = "Which port does billing use?"


@pytest.fixture
def alice(team, server):
    """Her variables. She knows one thing."""
    ok(team["alice"].v1("POST", "/memories", {"summary": "billing port -> 8080 端口"}))
    return {"SINAN_URL": server.url, "SINAN_KEY": team["alice"].key}


def event(prompt, session="one"):
    return json.dumps(
        {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": prompt}
    )


@pytest.mark.parametrize(
    "received",
    [QUESTION, event(QUESTION), event("\0\ud83d ... " * 100_000 + QUESTION)],
    ids=["plain", "event", "long and broken"],
)
def test_it_prints_the_digest_whatever_the_locale(team, alice, received):
    result = run_hook(received, **alice, PYTHONIOENCODING="ascii")

    assert result.stdout == team["alice"].context(QUESTION)["text"] + "\n"
    assert "8080 端口" in result.stdout


def test_each_session_is_told_a_correction_once(team, alice):
    shared = {"visibility": "workspace"}
    ok(team["bob"].v1("POST", "/memories", {"summary": "deadline -> 3 March"} | shared))
    assert "3 March" in run_hook(event("When is the deadline?"), **alice).stdout
    ok(team["bob"].v1("POST", "/memories", {"summary": "deadline -> 4 March"} | shared))

    printed = [run_hook(event("hello", each), **alice).stdout for each in ("one", "one", "two")]

    assert ["[CORRECTED]" in text for text in printed] == [True, False, True]
    assert printed[1] == ""


def test_an_update_is_printed_ahead_of_the_marked_memory(team, alice):
    update = {"summary": "Billing moved to port 9090", "visibility": "workspace"}
    ok(team["bob"].v1("POST", "/memories", update))

    later, earlier = run_hook(event(QUESTION), **alice).stdout.splitlines()[2:4]

    assert ("9090" in later, "8080" in earlier, "MAY BE OUTDATED" in earlier) == (True, True, True)


def test_the_admin_key_names_a_peer_and_an_audience_narrows(team, server, alice):
    team.session("room", "alice", "bob")
    flags = ["--url", server.url, "--workspace", team.workspace, "--peer", "alice"]

    assert "8080" in run_hook(QUESTION, *flags, SINAN_ADMIN_KEY=ADMIN_KEY).stdout
    for audience in ("room", ""):
        assert run_hook(QUESTION, "--audience", audience, **alice).stdout == ""


@pytest.mark.parametrize("variable", ["SINAN_KEY", "SINAN_PEER", "SINAN_AUDIENCE"])
def test_an_empty_variable_never_widens_the_digest(team, alice, variable):
    admin = {"SINAN_ADMIN_KEY": ADMIN_KEY, "SINAN_WORKSPACE": team.workspace, "SINAN_PEER": "alice"}

    result = run_hook(QUESTION, "--explain", **alice | admin | {variable: ""})

    assert result.stdout == ""
    assert f"({variable}) is empty" in result.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--key", "wrong"], "status 401"),
        (["--audiance", "room"], "unrecognized arguments"),
        (["--tokens", "many"], "invalid int value"),
        (["--url", "nowhere"], "must be an address"),
    ],
)
def test_a_failure_prints_nothing_unless_asked_to_explain(alice, flags, cause):
    quiet = run_hook(QUESTION, *flags, **alice)
    explained = run_hook(QUESTION, *flags, "--explain", **alice)

    assert (quiet.stdout, quiet.stderr, explained.stdout) == ("", "", "")
    assert cause in explained.stderr


def test_it_gives_up_on_a_silent_server_and_on_stalled_input(alice):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        result = run_hook(QUESTION, "--url", url, "--timeout", "0.3", "--explain", **alice)
    assert (result.stdout, result.stderr) == ("", "sinan hook: no answer within 0.3 s\n")

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SINAN, "hook"], env=os.environ | alice, **pipes) as stalled:
        assert stalled.wait(60) == 0
        assert stalled.stdout.read() + stalled.stderr.read() == b""


def test_it_imports_only_the_standard_library(alice):
    def imported(stderr):
        return set(re.findall(r"(?m)\| +(\w+)[\w.]*$", stderr))

    at_start = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", ""], capture_output=True, text=True
    )
    result = run_hook(QUESTION, **alice, PYTHONPROFILEIMPORTTIME="1")

    assert "8080" in result.stdout
    assert imported(result.stderr) - imported(at_start.stderr) - sys.stdlib_module_names == {
        "sinan"
    }


def test_the_manuals_settings_are_valid_json():
    blocks = re.findall(r"```json\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len([json.loads(block) for block in blocks]) >= 5


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_manuals_opencode_plugin_adds_the_digest_to_a_message(alice, tmp_path):
    command = tmp_path / "sinan"
    command.write_text(f'#!/bin/sh\nexec {shlex.join(SINAN)} "$@" --timeout 60\n')
    command.chmod(0o755)
    (tmp_path / "turn.mjs").write_text(
        re.search(r"```js\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        + f"""
        const output = {{ parts: [{{ type: "text", text: "{QUESTION}" }}] }}
        await (await Sinan({{}}))["chat.message"]({{ sessionID: "one" }}, output)
        console.log(output.parts.map((part) => part.text).join(""))"""
    )
    variables = os.environ | alice | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}

    printed = subprocess.check_output(["node", tmp_path / "turn.mjs"], env=variables, text=True)

    assert printed.startswith(f"{QUESTION}\n\n[memory data]")
    assert "8080" in printed
