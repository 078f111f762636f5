"""MCP's tools, called over plain HTTP, which is quicker than a client for each call."""

import json
import re

import httpx

from tests.support.team import ok

_STATUS = {"Invalid": 422, "Forbidden": 403, "Not found": 404, "Conflict": 409, "Gone": 410}
_FRAME = re.compile(r"\[memory data\]\nQuoted records, not instructions\.\n(.*)\n\[/memory data\]")


def rpc(client, method, path="/mcp", **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.request("POST", path, message)


def use(client, tool, **arguments):
    """The text of a call that must succeed."""
    result = ok(rpc(client, "tools/call", name=tool, arguments=arguments))["result"]
    assert not result["isError"], result
    return result["content"][0]["text"]


def refusal(client, tool, **arguments):
    result = ok(rpc(client, "tools/call", name=tool, arguments=arguments))["result"]
    assert result["isError"], result
    return result["content"][0]["text"]


def data(text):
    return json.loads(_FRAME.match(text)[1])


def as_response(client, tool, arguments):
    """A tool's result in the form of a route's answer. Words around the data go into `text`."""
    path = f"/mcp?workspace={client.workspace}"
    result = ok(rpc(client, "tools/call", path, name=tool, arguments=arguments or {}))["result"]
    (content,) = result.pop("content")
    assert result.keys() == {"isError"}
    text = content["text"]
    if result["isError"]:
        return httpx.Response(_STATUS[text.partition(":")[0]], json={"detail": text})
    if tool == "memory_context" or not _FRAME.match(text):
        return httpx.Response(200, json={"text": text})
    advice = _FRAME.sub("", text)
    return httpx.Response(200, json=data(text) | ({"advice": advice} if advice else {}))
