"""Where each host keeps its settings, and what Sinan's entries there look like."""

import json
import shlex
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from sinan.cli.setup.places import HookPlace, Place, Preference
from sinan.cli.setup.saved import Setup, file_for, host_folder, is_moved
from sinan.cli.setup.settings_file import SCRIPT, SettingsFile
from sinan.errors import SetupError

# A host waits this long. The hook gives up sooner by itself.
_HOOK_SECONDS = 45
_START_SECONDS = 60

NEXT_STEPS = {
    "claude-code": "Start Claude Code again.",
    "codex": "Start Codex again, and trust Sinan's hook under /hooks. Until then Codex skips it.",
    "opencode": "Start opencode again.",
}


def places_of(setup: Setup) -> list[Place]:
    """Every place where the host would find an entry for Sinan."""
    host = {"claude-code": _claude_code, "codex": _codex, "opencode": _opencode}[setup.host]
    return host(setup, host_folder(setup.host))


def _claude_code(setup: Setup, folder: Path) -> list[Place]:
    state = (folder if is_moved(setup.host) else Path.home()) / ".claude.json"
    older = folder / ".config.json"
    program, *arguments = _command(setup, "mcp")
    # Without alwaysLoad, it sends the first prompt before the tools are there.
    server = {"type": "stdio", "command": program, "args": arguments, "alwaysLoad": True}
    return [
        Place(SettingsFile(older if older.exists() else state), ("mcpServers", "sinan"), server),
        *_hooks(setup, SettingsFile(folder / "settings.json")),
    ]


def _codex(setup: Setup, folder: Path) -> list[Place]:
    config, hooks = SettingsFile(folder / "config.toml"), SettingsFile(folder / "hooks.json")
    program, *arguments = _command(setup, "mcp")
    server = {"command": program, "args": arguments, "startup_timeout_sec": _START_SECONDS}
    # By default a first turn waits one second for tools. With 0 it waits for each server's own
    # timeout. `required` would too, but then Codex would not start whenever Sinan could not.
    grace = Preference(config, ("mcp_optional_startup_grace_ms",), 0)
    # Codex warns if both files have hooks.
    used, unused = (hooks, config) if hooks.exists else (config, hooks)
    return [
        *([] if grace.is_the_users(setup.empty) else [grace]),
        Place(config, ("mcp_servers", "sinan"), server),
        *_hooks(setup, used),
        *(HookPlace(unused, each.path) for each in _hooks(setup, unused)),
    ]


def _opencode(setup: Setup, folder: Path) -> list[Place]:
    # opencode merges them all, and the first has the last word.
    every = [SettingsFile(folder / name) for name in ("opencode.jsonc", "opencode.json")]
    used = next((each for each in every if each.exists), every[-1])
    server = {"type": "local", "command": _command(setup, "mcp"), "timeout": _START_SECONDS * 1000}
    plugin = files("sinan.cli.setup").joinpath("opencode_plugin.js").read_text("utf-8")
    plugin = plugin.replace("STORES", json.dumps(setup.store_conversation))
    plugin = plugin.replace("COMMAND", json.dumps(_hook_command(setup)))
    return [
        *(
            Place(each, ("mcp", "sinan"), server if each is used else None)
            for each in (*every, SettingsFile(folder / "config.json"))
        ),
        Place(SettingsFile(folder / "plugins/sinan.js"), (SCRIPT,), plugin),
    ]


def _hooks(setup: Setup, file: SettingsFile) -> list[Place]:
    handler: dict[str, Any] = {
        "type": "command",
        "command": shlex.join(_hook_command(setup)),
        "timeout": _HOOK_SECONDS,
    }
    return [
        HookPlace(file, ("hooks", "UserPromptSubmit"), handler),
        HookPlace(file, ("hooks", "Stop"), handler if setup.store_conversation else None),
    ]


def _hook_command(setup: Setup) -> list[str]:
    # A local store may be busy starting. A server that is silent must not hold up every turn.
    return [*_command(setup, "hook"), "--json", "--timeout", "3" if setup.key else "10"]


def _command(setup: Setup, name: str) -> list[str]:
    """Without -P, Python would import modules from whichever repository the host has open."""
    command = [sys.executable, "-P", "-m", "sinan", name, "--setup", str(file_for(setup.host))]
    for word in command:
        if "{" in word or not word.isprintable():  # hosts expand ${NAME} and {file:NAME}
            raise SetupError(f"A host would not take the path {word!r} as it is written.")
    return command
