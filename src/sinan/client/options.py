"""Which store a client talks to, and as whom. Arguments beat the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sinan.client import wire
from sinan.client.defaults import DEFAULT_URL
from sinan.errors import Invalid, Unauthenticated


@dataclass(frozen=True)
class Options:
    #: None for the local store.
    url: str | None
    key: str | None = field(repr=False)
    workspace: str | None
    peer: str | None
    audience: str | None
    data_dir: Path | None
    timeout: float
    retries: int

    def __post_init__(self) -> None:
        wire.check_options(self)
        if self.url and not self.key:
            raise Unauthenticated("A server needs a key: give key (SINAN_KEY).")
        if not (isinstance(self.timeout, int | float) and self.timeout > 0):
            raise Invalid("timeout must be a number of seconds above 0.")
        if not (isinstance(self.retries, int) and self.retries >= 0):
            raise Invalid("retries must be a whole number, 0 or more.")

    @classmethod
    def of(
        cls,
        url: str | None,
        key: str | None,
        workspace: str | None,
        peer: str | None,
        audience: str | None,
        data_dir: str | os.PathLike[str] | None,
        timeout: float,
        retries: int,
    ) -> Self:
        """An empty value is refused: ignoring it would send a write to another store or peer."""
        if data_dir is None:
            url, key = _or_variable(url, "URL"), _or_variable(key, "KEY")
        elif (url, key) != (None, None):
            raise Invalid("data_dir is for the local store, and url and key are for a server.")
        elif data_dir == "":
            raise Invalid("data_dir is empty.")
        if url is None and key is not None:
            url = DEFAULT_URL
        # Alone, this variable is a server's setting, and does not say that one is running.
        if url is not None and key is None:
            key = os.environ.get("SINAN_ADMIN_KEY") or None
        return cls(
            url.rstrip("/") if isinstance(url, str) else url,
            key.strip() if isinstance(key, str) else key,
            _or_variable(workspace, "WORKSPACE"),
            _or_variable(peer, "PEER"),
            _or_variable(audience, "AUDIENCE"),
            None if data_dir is None else Path(data_dir),
            timeout,
            retries,
        )


def _or_variable(given: str | None, name: str) -> str | None:
    return os.environ.get(f"SINAN_{name}") if given is None else given
