"""The setup file: what `sinan setup` chose for one host, which `sinan mcp` and `sinan hook` read.

A host's settings name only this file. So they hold no key, and the tools and the hook agree on the
store, though a host gives them different environments. `sinan hook` imports this module.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from sinan.errors import SetupError

_VARIABLES = {
    "claude-code": "CLAUDE_CONFIG_DIR",
    "codex": "CODEX_HOME",
    "opencode": "OPENCODE_CONFIG_DIR",
}


class Setup(NamedTuple):
    host: str
    url: str | None = None
    key: str | None = None
    workspace: str | None = None
    peer: str | None = None
    audience: str | None = None
    data_dir: str | None = None
    #: Whose repositories are shared, such as `github.com/acme`.
    team: tuple[str, ...] = ()
    store_conversation: bool = False
    #: For the undo: the entries that were replaced, by place, and the places that were empty.
    replaced: dict[str, list[Any]] | None = None
    empty: tuple[str, ...] = ()

    def folder(self, stated: object = None) -> Path:
        """Where the host works. Claude Code's own folder moves with the agent's `cd`."""
        project = os.environ.get("CLAUDE_PROJECT_DIR") if self.host == "claude-code" else None
        return Path(project or (stated if isinstance(stated, str) else ""))


def is_moved(host: str) -> bool:
    return bool(os.environ.get(_VARIABLES[host]))


def host_folder(host: str) -> Path:
    return Path(os.environ[_VARIABLES[host]]).absolute() if is_moved(host) else _usual_folder(host)


def file_for(host: str) -> Path:
    """Among Sinan's own state, since people publish the folders of their settings."""
    import platformdirs

    folder = host_folder(host)
    profile = "-" + hashlib.sha256(bytes(folder)).hexdigest()[:8]
    name = host if folder == _usual_folder(host) else host + profile
    return platformdirs.user_state_path("sinan", appauthor=False).absolute() / f"{name}.json"


def load(host_or_file: str) -> Setup:
    file = file_for(host_or_file) if host_or_file in _VARIABLES else Path(host_or_file)
    try:
        return Setup(**json.loads(file.read_bytes()))
    except OSError as error:
        raise SetupError(f"Cannot read {file}: {error.strerror}. Run `sinan setup`.") from None
    except (ValueError, TypeError):
        raise SetupError(f"{file} is damaged. Remove it, and run `sinan setup`.") from None


def _usual_folder(host: str) -> Path:
    if host == "opencode":
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute() / host
    return Path.home() / (".codex" if host == "codex" else ".claude")
