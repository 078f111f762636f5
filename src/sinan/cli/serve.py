"""`sinan serve`."""

import logging
from functools import partial

from sinan.cli.server import Server
from sinan.config import Settings


def serve(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("sinan").setLevel(settings.log_level.upper())
    Server(settings, partial(_announce, settings)).serve_until_stopped()


def _announce(settings: Settings, server: Server) -> None:
    upstream = settings.honcho.url
    honcho = f"{upstream.host}:{upstream.port}" if upstream else "none (standalone)"
    lines = [
        f"Sinan is listening on {server.url}",
        f"  Store:  {server.database.path}",
        f"  Honcho: {honcho}",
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
        f"  curl {server.url}/v1/workspaces/team/keys \\",
        """    -H "Authorization: Bearer $SINAN_ADMIN_KEY" -d '{"peer": "alice"}'""",
        "Then give the Honcho SDK that key as api_key, and this address as base_url.",
    ]
    print("\n".join(lines), flush=True)
