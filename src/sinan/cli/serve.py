"""`sinan serve`."""

import gc
import sys
from functools import partial

from sinan import logs
from sinan.cli.server import Server
from sinan.config import Settings


def serve(settings: Settings) -> None:
    logs.configure(settings)
    server = Server(settings, partial(_announce, settings))
    _tune_interpreter()
    server.serve_until_stopped()


def _tune_interpreter() -> None:
    # A thread gives up the GIL at every SQLite call, and by default may wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    # A full collection of what start-up loaded would stall a request for a tenth of a second.
    gc.freeze()


def _announce(settings: Settings, server: Server) -> None:
    upstream = settings.honcho.url
    honcho = f"{upstream.host}:{upstream.port}" if upstream else "none (standalone)"
    lines = [
        f"Sinan is listening on {server.url}",
        f"  Store:  {server.database.where}",
        f"  Honcho: {honcho}",
        f"The console is at {server.url}/console, MCP at /mcp, and the API's reference at /docs.",
        "",
    ]
    if server.new_admin_key:
        lines += [
            "This is the admin key. It is shown only once, so keep it:",
            f"  export SINAN_ADMIN_KEY={server.new_admin_key}",
            "",
        ]
    lines += [
        "Next, make a key for an agent:",
        f"  sinan keys create alice --workspace team --url {server.url}",
        "Then give the Honcho SDK that key as api_key, and this address as base_url.",
    ]
    print("\n".join(lines), flush=True)
