"""Serves MCP on standard input and output, and passes each tool call on to /mcp."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, cast

from anyio import AsyncFile
from mcp import MCPError, stdio_server, types
from mcp.shared.message import SessionMessage

from sinan.api import bodies
from sinan.api.mcp.protocol import rejection_of, result_of, server_of
from sinan.cli.git_repository import is_within, repository_of
from sinan.cli.remote import Remote
from sinan.cli.setup.saved import Setup
from sinan.errors import Invalid, SinanError, Unavailable

#: Sends one JSON-RPC request and further headers to /mcp, and returns the reply. Raises SinanError.
Post = Callable[[bytes, dict[str, str]], Awaitable[Any]]


def remote_post(remote: Remote) -> Post:
    headers = {"Accept": "application/json, text/event-stream"}
    if remote.workspace:
        headers["Sinan-Workspace"] = remote.workspace
    return lambda request, more: asyncio.to_thread(
        remote.request, "POST", "/mcp", content=request, headers=headers | more
    )


def _project_headers(setup: Setup) -> dict[str, str]:
    repository = repository_of(setup.folder())
    is_teams = any(is_within(repository, owner) for owner in setup.team)
    return {"Sinan-Repository": repository, "Sinan-Team": json.dumps(is_teams)}


async def serve(post: Post, setup: Setup | None) -> None:
    """Serves until standard input ends. Survives a server that is down, and retries no call."""

    async def ask(method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        # Each time, as the hook does, since a repository can be given a remote meanwhile.
        headers = await asyncio.to_thread(_project_headers, setup) if setup else {}
        match await post(json.dumps(request).encode(), headers):
            case {"result": result}:
                return result
            case {"error": {"code": int(code), "message": str(message)}}:
                raise MCPError(code, message)
        raise SinanError("What answers at that address is not Sinan.")

    async def list_tools() -> types.ListToolsResult:
        try:
            return types.ListToolsResult.model_validate(await ask("tools/list"))
        except Unavailable:
            # A host asks once, as it starts, and the server may come up later.
            from sinan.api.mcp.handler import TOOL_LIST

            return TOOL_LIST
        except SinanError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            result = await ask("tools/call", name=name, arguments=arguments)
        except SinanError as error:
            return result_of(str(error), failed=True)
        return types.CallToolResult.model_validate(result)

    async def checked_lines() -> AsyncIterator[str]:
        """Validates input: the SDK drops a repeated `visibility` key and explains no error."""
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            try:
                if line.strip():
                    yield json.dumps(bodies.parse(line, "message"))
            except Invalid as error:
                await outgoing.send(SessionMessage(rejection_of(line, error)))

    server = server_of(list_tools, call_tool)
    async with stdio_server(cast("AsyncFile[str]", checked_lines())) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
