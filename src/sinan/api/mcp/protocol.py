"""Builds the MCP server with the official SDK, for both HTTP and standard input.

The SDK is slow to import, so import this module only where MCP is served.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server

from sinan.api.mcp.discipline import DISCIPLINE
from sinan.errors import Invalid, NotJson

_PROMPT = types.Prompt(
    name="memory_discipline", description="When to write, recall, verify and maintain memory."
)
# Past this, a refused message is not parsed again for its id.
_REREAD_BYTES = 2**20
_version = cache(version)


def server_of(
    list_tools: Callable[[], Awaitable[types.ListToolsResult]],
    call_tool: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]],
) -> Server[Any]:
    server: Server[Any] = Server(
        "sinan",
        version=_version("sinan-memory"),
        instructions=DISCIPLINE,
        on_list_tools=lambda _context, _params: list_tools(),
        on_call_tool=lambda _, params: call_tool(params.name, params.arguments or {}),
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )
    server.middleware.clear()  # its telemetry would record the text of errors
    return server


def result_of(text: str, *, failed: bool = False) -> types.CallToolResult:
    """A text-only result. Given structured content, a host may show it without the data frame."""
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


def rejection_of(message: bytes, error: Invalid) -> types.JSONRPCError:
    """The reply to a message that `bodies.parse` refused."""
    code = types.PARSE_ERROR if isinstance(error, NotJson) else types.INVALID_PARAMS
    problem = types.ErrorData(code=code, message=str(error))
    return types.JSONRPCError(jsonrpc="2.0", id=_id_of(message), error=problem)


def _id_of(message: bytes) -> int | str | None:
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        text = message.decode(errors="replace") if len(message) <= _REREAD_BYTES else ""
        id_ = json.loads(text)["id"]
        if type(id_) is int or (isinstance(id_, str) and id_.isprintable()):
            return id_
    return None


async def _list_prompts(_context: object, _params: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=[_PROMPT])


async def _get_prompt(_: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    if params.name != _PROMPT.name:
        raise MCPError(types.INVALID_PARAMS, f"The only prompt is {_PROMPT.name}.")
    message = types.PromptMessage(role="user", content=types.TextContent(text=DISCIPLINE))
    return types.GetPromptResult(description=_PROMPT.description, messages=[message])
