"""What `sinan doctor` checks. No check makes, migrates, downloads or stores anything."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sinan.cli.checks import database, honcho, models, postgres, server
from sinan.cli.checks.finding import Check, Finding
from sinan.cli.remote import LOOPBACK, Remote
from sinan.config import Settings, load_settings
from sinan.errors import SetupError

_SETTINGS = Check("settings")
_SHORTEST_SAFE_KEY = 20


def examine(
    config: Path | None,
    data_dir: Path | None,
    url: str | None,
    key: str | None,
    workspace: str | None,
) -> Iterator[Finding]:
    try:
        settings = load_settings(config, data_dir=data_dir)
    except SetupError as error:
        yield _SETTINGS.failed(
            " ".join(str(error).split()),
            "Correct or remove it. config.example.yaml lists every setting.",
        )
        for name in ("database", "models", "honcho", "server"):
            yield Check(name).skipped("It needs valid settings.")
        return
    yield from _settings(settings, config)
    if url_of_store := settings.database_url:
        yield postgres.examine(url_of_store.get_secret_value(), settings.database_schema)
    else:
        yield from database.examine(settings)
    yield from models.examine(settings.models)
    yield from honcho.examine(settings.honcho)
    with closing(Remote(url or _address(settings), key, workspace)) as remote:
        yield from server.examine(remote)


def _settings(settings: Settings, config: Path | None) -> Iterator[Finding]:
    yield _SETTINGS.ok(f"Valid, from the environment{f' and {config}' if config else ''}.")
    if settings.host not in LOOPBACK:
        yield _SETTINGS.warning(
            f"Sinan listens on {settings.host}, where keys and text travel in the clear.",
            "Put TLS in front of it, or set host to 127.0.0.1.",
        )
    if settings.admin_key and len(settings.admin_key.get_secret_value()) < _SHORTEST_SAFE_KEY:
        yield _SETTINGS.warning(
            f"admin_key has fewer than {_SHORTEST_SAFE_KEY} characters, and could be guessed.",
            "Set SINAN_ADMIN_KEY to a random value, such as `openssl rand -hex 32` prints.",
        )


def _address(settings: Settings) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"
