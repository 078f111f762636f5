"""docs/guide/coding-agent.md works as written. The official MCP client plays the agent."""

import asyncio
import json
import os
import re

import pytest
from mcp import Client, StdioServerParameters

from tests.agents.test_transports import text_of
from tests.support.process import run
from tests.support.stores import sqlite_only
from tests.test_guide import Reader, undated

pytestmark = [pytest.mark.slow, sqlite_only]


def remember(home, folder, memories):
    """Starts the server as the host's settings say."""
    entry = json.loads((home / ".claude.json").read_text())["mcpServers"]["sinan"]
    variables = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
    server = StdioServerParameters(
        command=entry["command"], args=entry["args"], env=variables, cwd=folder
    )

    async def turn():
        async with Client(server, mode="legacy") as client:
            for memory in memories:
                await text_of(client, "memory_remember", **memory)

    asyncio.run(turn())


def test_the_page_from_connecting_to_undoing(home, repository, tmp_path):
    reader = Reader("coding-agent.md", tmp_path)
    connect, ask, keep, _serve, key, join, undo = reader.blocks("sh")
    shop = repository("shop", "git@github.com:acme/shop.git")
    hobby = repository("hobby", "git@github.com:alice/hobby.git")
    memories = [json.loads(line) for line in reader.blocks("json")[0].splitlines()]

    reader.shell(connect)
    remember(home, shop, memories)
    digests = [reader.shell(f"(cd {each.name}; {ask})") for each in (shop, hobby)]
    assert list(map(undated, digests)) == list(map(undated, reader.blocks("text")))
    assert "stored privately" in reader.shell(keep)

    with reader.serving():
        reader.shell(key + key.replace("alice", "bob").replace("ALICE", "BOB") + join)
        remember(home, shop, memories)
        remember(home, hobby, [{"summary": "test command -> make test"}])
        bob = {"SINAN_URL": reader.variables["SINAN_URL"], "SINAN_KEY": reader.variables["BOB_KEY"]}
        shown = run("recall", "test command indentation", **bob).stdout
    assert re.findall(r"vitest|make test|tabs", shown) == ["vitest"]

    reader.shell(undo)
    assert [each for each in home.rglob("*") if each.is_file()] == []
