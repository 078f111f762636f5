"""Where a command finds its server, and which identity it sends.

`sinan hook` imports this module, so it uses only the standard library.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

from sinan.errors import Invalid

DEFAULT_URL = "http://127.0.0.1:8700"
#: Options that may not be empty: ignoring one would widen an answer, or misdirect a write.
IDENTITY = ("key", "peer", "audience")


def url_of(host: str, port: int) -> str:
    """The URL by which this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def refuse_empty(options: object) -> None:
    for name in IDENTITY:
        if getattr(options, name) == "":
            raise Invalid(
                f"--{name} (SINAN_{name.upper()}) is empty. Give it a value, or unset it."
            )


def headers_for(key: str, peer: str | None, audience: str | None) -> dict[str, str]:
    named = {"Authorization": f"Bearer {key}", "Sinan-Peer": peer, "Sinan-Audience": audience}
    return {header: value for header, value in named.items() if value is not None}


DEFAULT_WORKSPACE = "local"
DEFAULT_PEER = "agent"


class AgentFiles(NamedTuple):
    """The keys and sockets that `sinan mcp` leaves beside a local store, for `sinan hook`."""

    data_dir: Path

    @property
    def folder(self) -> Path:
        return self.data_dir / "agents"

    def key_file(self, workspace: str, peer: str) -> Path:
        # Ids can be too long for a file's name, or differ only in a case that the disk ignores.
        digest = hashlib.sha256(f"{workspace}/{peer}".encode()).hexdigest()
        return self.folder / f"{digest[:16]}.key"

    def sockets(self) -> list[Path]:
        """The socket of each `sinan mcp` that is running or was killed. Each serves every key."""
        return sorted(self.folder.glob("*.sock"))
