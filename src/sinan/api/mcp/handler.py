"""Answers one MCP request. Nothing is kept between requests, so any replica can answer the next."""

import json
import logging
from collections.abc import Callable
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse
from mcp import MCPError, types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Receive, Scope, Send

from sinan import errors
from sinan.api import bodies
from sinan.api.errors import DATABASE_FAULTS, reported
from sinan.api.mcp import arguments
from sinan.api.mcp.protocol import rejection_of, result_of, server_of
from sinan.api.mcp.tool import Effect, ToolCall
from sinan.api.mcp.tools import TOOLS
from sinan.text.credentials import redact
from sinan.text.sanitise import sanitise

log = logging.getLogger(__name__)

_REFUSALS: dict[type, str] = {
    errors.Invalid: "Invalid: {} Mend the call, and try again.",
    errors.NotFound: "Not found: {} Take ids from results, and do not make them up.",
    errors.Forbidden: "Forbidden: {} Calling again will not help: tell the user.",
    errors.Conflict: "Conflict: {}",
    errors.Gone: "Gone: {} Call again without `after`.",
    errors.Unavailable: "Unavailable: {} Try again shortly.",
    errors.SinanError: "Refused: {}",
}

TOOL_LIST = types.ListToolsResult(
    tools=[
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.input_schema,
            annotations=types.ToolAnnotations(
                read_only_hint=tool.effect is Effect.READS,
                destructive_hint=tool.effect is Effect.DESTROYS,
                open_world_hint=False,
            ),
        )
        for tool in TOOLS.values()
    ]
)


def response_to(body: bytes, call_of: Callable[[], ToolCall]) -> Response:
    """Checks and cleans the body as /v1 does, and then passes it to the SDK."""
    try:
        cleaned = json.dumps(bodies.parse(body), ensure_ascii=False).encode()
    except errors.Invalid as error:
        reply = rejection_of(body, error).model_dump(mode="json", exclude_unset=True)
        return JSONResponse(reply | {"detail": str(error)}, 400)
    return _SdkResponse(cleaned, call_of)


def _refusal(error: errors.SinanError) -> str:
    form = next(_REFUSALS[kind] for kind in type(error).__mro__ if kind in _REFUSALS)
    return form.format(sanitise(redact(str(error))).text)


class _SdkResponse(Response):
    """Hands the request to the SDK, which writes the response."""

    def __init__(self, message: bytes, call_of: Callable[[], ToolCall]) -> None:
        super().__init__()
        self._message, self._call_of = message, call_of

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": self._message}]

        async def receive_cleaned() -> Message:
            return unread.pop() if unread else await receive()

        # The middleware has checked the Origin.
        manager = StreamableHTTPSessionManager(
            server_of(self._list_tools, self._call_tool),
            json_response=True,
            stateless=True,
            max_request_body_size=2**62,  # the middleware has applied the limit
        )
        async with manager.run():
            await manager.handle_request(scope, receive_cleaned, send)

    async def _list_tools(self) -> types.ListToolsResult:
        return TOOL_LIST.model_copy()

    async def _call_tool(self, name: str, given: dict[str, Any]) -> types.CallToolResult:
        if name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, arguments.unknown("tool", redact(name), TOOLS))
        # Some models send null for every argument that they do not use.
        stated = {key: value for key, value in given.items() if value is not None}
        try:
            return result_of(await TOOLS[name].run(self._call_of(), stated))
        except errors.SinanError as error:
            return result_of(_refusal(error), failed=True)
        except DATABASE_FAULTS as error:
            return result_of(_refusal(reported(error)), failed=True)
        except Exception:  # the SDK would send its text, which may quote a record
            log.exception("The tool %s failed", name)
            return result_of("Sinan failed unexpectedly. Its log has the cause.", failed=True)
