"""Where `sinan mcp`, when it opens the store itself, leaves what `sinan hook` needs to ask it.

The hook imports this, so it takes only the standard library.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

DEFAULT_WORKSPACE = "local"
DEFAULT_PEER = "agent"


@dataclass(frozen=True)
class Rendezvous:
    data_dir: Path

    @property
    def folder(self) -> Path:
        return self.data_dir / "agents"

    def key_file(self, workspace: str, peer: str) -> Path:
        # Ids can be too long for a file's name, or differ only in a case that the disk ignores.
        digest = hashlib.sha256(f"{workspace}/{peer}".encode()).hexdigest()
        return self.folder / f"{digest[:16]}.key"

    def sockets(self) -> list[Path]:
        """One for each process that is running, or was killed. Any of them serves every key."""
        return sorted(self.folder.glob("*.sock"))
