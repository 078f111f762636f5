"""The official client, over streamable HTTP and over `sinan mcp`."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from typer.testing import CliRunner

from sinan.cli.main import app
from tests.support.process import SINAN, run_hook
from tests.support.stores import sqlite_only
from tests.support.team import ADMIN_KEY, Team, ok, serving
from tests.support.tools import data


@asynccontextmanager
async def over_http(client, mode):
    headers = {"Authorization": f"Bearer {client.key}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = streamable_http_client(str(client.http.base_url.join("/mcp")), http_client=http)
        async with Client(transport, mode=mode) as connected:
            yield connected


def over_stdio(mode, *flags, **variables):
    command, *arguments = [*SINAN, "mcp", *flags]
    server = StdioServerParameters(command=command, args=arguments, env=os.environ | variables)
    return Client(server, mode=mode)


async def text_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


async def main_job(connecting, discipline):
    async with connecting as client:
        assert client.instructions == discipline
        (prompt,) = (await client.list_prompts()).prompts
        assert (await client.get_prompt(prompt.name)).messages[0].content.text == discipline
        assert len((await client.list_tools()).tools) == 17

        for port in (8080, 9090):
            made = await text_of(client, "memory_remember", summary=f"计费端口 -> {port}")
        assert data(made)["outcome"] == "override"
        found = data(await text_of(client, "memory_recall", query="计费端口"))
        assert [hit["text"] for hit in found["hits"]] == ["计费端口 -> 9090"]
        checked = data(await text_of(client, "memory_verify", claim="计费端口 -> 8080"))
        assert checked["verdict"] == "contradicted"
        refused = await client.call_tool("memory_recall", {"question": "port"})
        assert refused.is_error
        assert "Valid here: query" in refused.content[0].text


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_main_job_over_http(team, server, mode):
    asyncio.run(main_job(over_http(team["alice"], mode), server.http.get("/discipline").text))


def test_the_main_job_over_stdio(team, server):
    flags = ["--workspace", team.workspace, "--peer", "alice"]
    bridged = over_stdio("auto", *flags, SINAN_URL=server.url, SINAN_ADMIN_KEY=ADMIN_KEY)

    asyncio.run(main_job(bridged, server.http.get("/discipline").text))

    assert ok(team["alice"].v1("GET", "/memories"))["total"] == 1


@pytest.mark.slow
def test_with_the_server_down_the_tools_are_listed_and_a_call_names_the_cause():
    async def ask(url):
        async with over_stdio("legacy", "--url", url, "--key", "any") as client:
            return await client.list_tools(), await client.call_tool("memory_inbox")

    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        listed, result = asyncio.run(ask(f"http://127.0.0.1:{held.getsockname()[1]}"))

    assert len(listed.tools) == 17
    assert result.is_error
    assert "Cannot reach Sinan" in result.content[0].text


def test_broken_text_on_stdio_is_refused_by_name(team, server):
    call = '{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"arguments":{%s}}}\n'
    faults = {
        r'"summary": "tea \ud83d"': "half of a surrogate pair",
        '"visibility": "private", "visibility": "workspace"': "is given twice",
    }
    command = [*SINAN, "mcp", "--url", server.url, "--key", team["alice"].key]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bridge:
        for arguments, cause in faults.items():
            bridge.stdin.write((call % arguments).encode())
            bridge.stdin.flush()
            reply = json.loads(bridge.stdout.readline())
            assert reply["id"] == 7
            assert cause in reply["error"]["message"]

        bridge.send_signal(signal.SIGINT)
        assert bridge.wait(60) == -signal.SIGINT


def test_an_address_with_no_key_never_falls_back_to_the_local_store(server, tmp_path):
    result = CliRunner().invoke(app, ["mcp", "--url", server.url, "--data-dir", str(tmp_path)])

    assert "Give a key" in result.output
    assert result.exit_code != 0
    assert list(tmp_path.iterdir()) == []


@sqlite_only
@pytest.mark.slow
def test_with_no_settings_agents_a_hook_and_a_server_share_the_local_store():
    async def agent(folder, number, together):
        async with over_stdio("legacy", SINAN_DATA_DIR=folder) as client:
            await text_of(client, "memory_remember", summary=f"service{number} port -> 80{number}")
            await together.wait()
            if number == 1:
                await beside_a_server(folder, client)
            await together.wait()

    async def beside_a_server(folder, client):
        with serving(Path(folder)) as server:
            team = Team(server.http, "local")
            assert [key["peer"] for key in ok(team.app.v1("GET", "/keys"))["items"]] == [
                "agent",
                None,
            ]
            assert ok(team["agent"].v1("GET", "/memories"))["total"] == 2
            shared = {"summary": "service3 port -> 803", "visibility": "workspace"}
            ok(team["lin"].v1("POST", "/memories", shared))
            ok(team["lin"].v1("POST", "/memories", {"summary": "service4 port -> 804"}))
        found = data(await text_of(client, "memory_recall", query="port"))
        assert sorted(hit["text"][-3:] for hit in found["hits"]) == ["801", "802", "803"]
        prompt = json.dumps({"prompt": "service2 port?", "session_id": "s"})
        assert "service2 port -> 802" in run_hook(prompt, "--data-dir", folder).stdout

    async def both(folder):
        together = asyncio.Barrier(2)
        async with asyncio.TaskGroup() as group:
            for number in (1, 2):
                group.create_task(agent(folder, number, together))

    # Not under tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(both(folder))

        (key_file,) = Path(folder, "agents").glob("*.key")
        assert (key_file.stat().st_mode & 0o777, key_file.parent.stat().st_mode & 0o777) == (
            0o600,
            0o700,
        )
        assert "port -> 802" in run_hook("service2 port?", "--data-dir", folder).stdout
