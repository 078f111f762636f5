"""Where a command asks, and as whom. The hook imports this, so it takes no library."""

from sinan.errors import Invalid

DEFAULT_URL = "http://127.0.0.1:8700"
#: Dropping one of these would widen the answer, or send a write to another peer or store.
IDENTITY = ("key", "peer", "audience")


def refuse_empty(options: object) -> None:
    for name in IDENTITY:
        if getattr(options, name) == "":
            raise Invalid(
                f"--{name} (SINAN_{name.upper()}) is empty. Give it a value, or unset it."
            )


def headers_for(key: str, peer: str | None, audience: str | None) -> dict[str, str]:
    named = {"Authorization": f"Bearer {key}", "Sinan-Peer": peer, "Sinan-Audience": audience}
    return {header: value for header, value in named.items() if value is not None}
