"""`sinan serve` processes that share one new store, in SQLite or PostgreSQL."""

import argparse
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

WORKSPACE = "team"
V1, V3 = f"/v1/workspaces/{WORKSPACE}", f"/v3/workspaces/{WORKSPACE}"


def kill(process: subprocess.Popen[str]) -> None:
    """Its workers too, which would otherwise finish their requests."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument(
        "--postgres", metavar="URL", help="in place of SQLite; a schema is made there, and dropped"
    )
    options.add_argument("--seed", type=int, default=1, help="fixes the requests, not their timing")
    return options


@dataclass(frozen=True, slots=True)
class Server:
    process: subprocess.Popen[str]
    url: str


class Store:
    def __init__(self, folder: Path, postgres: str | None) -> None:
        self.folder, self.postgres = folder, postgres
        self.schema = f"benchmark_{secrets.token_hex(6)}"
        self.admin_key = secrets.token_urlsafe(24)

    @contextmanager
    def serve(self, checkout: Path | None = None, *flags: str) -> Iterator[Server]:
        """One more server on this store, with no models. It is killed on the way out."""
        # The user's own settings could forward the benchmark's messages to their Honcho.
        env = {name: value for name, value in os.environ.items() if not name.startswith("SINAN_")}
        env |= {
            "SINAN_DATA_DIR": str(self.folder),
            "SINAN_DATABASE_URL": self.postgres or "",
            "SINAN_DATABASE_SCHEMA": self.schema,
            "SINAN_ADMIN_KEY": self.admin_key,
            "SINAN_MODELS__ENABLED": "false",
            "SINAN_LOG_LEVEL": "warning",
        }
        if checkout:
            env["PYTHONPATH"] = str(checkout.resolve() / "src")
        command = [sys.executable, "-m", "sinan", "serve", "--port", "0", *flags]
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, text=True, process_group=0
        ) as process:
            try:
                banner = process.stdout.readline() if process.stdout else ""
                if not (listening := re.search(r"listening on (\S+)", banner)):
                    raise SystemExit("The server did not start.")
                yield Server(process, listening[1])
            finally:
                kill(process)


@contextmanager
def new_store(postgres: str | None) -> Iterator[Store]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder), postgres)
        try:
            yield store
        finally:
            if postgres:
                import psycopg

                with psycopg.connect(postgres) as db:
                    db.execute(f"DROP SCHEMA IF EXISTS {store.schema} CASCADE")
