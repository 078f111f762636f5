"""Where the client and the commands look when they are told nothing.

`sinan hook` imports this module, so it uses only the standard library.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

DEFAULT_URL = "http://127.0.0.1:8700"
DEFAULT_WORKSPACE = "local"
DEFAULT_PEER = "agent"


class AgentFiles(NamedTuple):
    """The keys and sockets that are kept beside a local store."""

    data_dir: Path

    @property
    def folder(self) -> Path:
        return self.data_dir / "agents"

    def key_file(self, workspace: str, peer: str | None) -> Path:
        """With no peer, that of the workspace key."""
        # Ids can be too long for a file's name, or differ only in a case that the disk ignores.
        digest = hashlib.sha256(f"{workspace}/{peer or ''}".encode()).hexdigest()
        return self.folder / f"{digest[:16]}.key"

    def sockets(self) -> list[Path]:
        """The socket of each `sinan mcp` that is running or was killed. Each serves every key."""
        return sorted(self.folder.glob("*.sock"))
