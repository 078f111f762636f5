"""Where a command finds its server, and which identity it sends.

`sinan hook` imports this module, so it uses only the standard library.
"""

from sinan.client.defaults import DEFAULT_PEER as DEFAULT_PEER
from sinan.client.defaults import DEFAULT_URL as DEFAULT_URL
from sinan.client.defaults import DEFAULT_WORKSPACE as DEFAULT_WORKSPACE
from sinan.client.defaults import AgentFiles as AgentFiles
from sinan.errors import Invalid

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
