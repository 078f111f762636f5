"""Which of the server's MCP tools the client offers to a model, and with which arguments.

None lets the model choose who reads a record or whose record is read. Both are lists of what is
allowed, so a tool or an argument from a later server is not offered.
"""

import re
from collections.abc import Mapping
from typing import Any

from sinan.client.actors import Actor
from sinan.client.results import Tool

_OFFERED = {
    "memory_remember": (
        *("summary", "kind", "detail", "entities", "tags", "scope", "source", "confidence"),
        *("occurred_at", "expires_at", "pinned", "supersedes", "retracts"),
    ),
    "memory_settle": ("id", "replaces"),
    "memory_restore": ("id", "version"),
    "memory_recall": ("query", "limit", "types", "scope", "since", "until", "as_of"),
    "memory_verify": ("claim", "scope", "as_of"),
    "memory_context": ("query", "scope"),
    "memory_get": ("id",),
    "memory_profile": ("page",),
    "memory_edit_profile": ("id", "text", "forget"),
    "memory_documents": ("name", "page"),
    "memory_inbox": ("after", "limit"),
}
#: A second call of one of these could change something again.
WRITING = ("memory_remember", "memory_restore", "memory_edit_profile")


def offered(listed: list[dict[str, Any]]) -> list[Tool]:
    """From the answer to `tools/list`."""
    tools = []
    for tool in listed:
        if arguments := _OFFERED.get(tool["name"]):
            schema = tool["inputSchema"]
            kept = {name: form for name, form in schema["properties"].items() if name in arguments}
            required = [name for name in schema["required"] if name in kept]
            parameters = schema | {"properties": kept, "required": required}
            tools.append(
                Tool(name=tool["name"], description=tool["description"], parameters=parameters)
            )
    return tools


def fitted(discipline: str) -> str:
    """Without the paragraphs that speak of a tool that is not offered."""
    return "\n\n".join(
        part
        for part in discipline.split("\n\n")
        if set(re.findall(r"memory_\w+", part)) <= _OFFERED.keys()
    )


def fault_in(name: str, arguments: object) -> str | None:
    """What to tell a model whose call is not one of those offered."""
    if name not in _OFFERED:
        return f"Invalid: There is no such tool. Valid here: {', '.join(_OFFERED)}."
    # The discipline speaks of `about`, which is overridden for a user.
    if not (isinstance(arguments, Mapping) and set(arguments) <= {*_OFFERED[name], "about"}):
        return f"Invalid: {name} takes an object with only these: {', '.join(_OFFERED[name])}."
    return None


def fixed_arguments(name: str, actor: Actor) -> dict[str, str | None]:
    """Under a user's peer, the server's default for these would be the assistant."""
    if name in ("memory_profile", "memory_edit_profile"):
        return {"peer": actor.peer}
    if actor.user and name in ("memory_remember", "memory_verify", "memory_context"):
        return {"about": actor.user}
    return {"about": "(nobody)"} if actor.user and name == "memory_recall" else {}
