"""Puts a recorded store in place as its release left it, and starts today's server on it."""

import json
import lzma
import queue
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import patch

from alembic import command
from alembic.config import Config
from sqlalchemy import NullPool, create_engine, make_url

from sinan.config import EventSettings
from tests.released.surface import MIGRATIONS, sinan
from tests.support.honcho_view import eventually
from tests.support.rebuilds import rebuild_held_back, stale
from tests.support.stores import POSTGRES, store_settings
from tests.support.team import Client, Team, serving

STORES = Path(__file__).with_name("stores")
# The store only gets older, so its events are kept for longer than the setting allows.
LONGEST_RETENTION = {
    "events": EventSettings.model_construct(retention_days=36_500),
    "audit": {"served_days": 36_500},
}


@dataclass(frozen=True)
class Release:
    version: str

    def __str__(self):
        return self.version

    @property
    def folder(self):
        return STORES / self.version

    def has(self, name):
        return (self.folder / f"{name}.xz").exists()

    def unpacked(self, name):
        return lzma.decompress((self.folder / f"{name}.xz").read_bytes())

    def lines(self, name):
        return [json.loads(line) for line in self.unpacked(f"{name}.jsonl").splitlines()]

    @cached_property
    def held(self):
        """What only the release's clients had: keys, ids, a cursor and answers to retry for."""
        return json.loads((self.folder / "client.json").read_bytes())


FIRST = Release("0.1.0")
LATER = [Release(each.name) for each in sorted(STORES.iterdir()) if each.name != FIRST.version]


def with_audiences(clients):
    heard = [("alice", "room"), ("alice", "pair"), ("alice", "lobby")]
    return clients | {f"{peer} in {room}": clients[peer].heard_in(room) for peer, room in heard}


@contextmanager
def opened(release, folder, meanwhile=None, **settings):
    """The server has `clients`, by caller, and the queue of events `posted` to webhooks.

    `meanwhile` is a context manager that is entered before the server starts.
    """
    with receiver() as (host, posted):
        # Idempotency keys last a day, and the webhook's receiver has a new port in each run.
        renewals = (
            f"UPDATE idempotency SET created_at = {time.time_ns() // 1000};"
            f"UPDATE webhooks SET url = 'http://{host}/204';"
        )
        (_load_postgres if POSTGRES else _load_sqlite)(release, folder, renewals)
        settings |= {"webhooks": {"allowed_hosts": [host]}, **LONGEST_RETENTION}
        with meanwhile or nullcontext(), serving(folder, **settings) as server:
            clients = {
                name: Client(server.http, workspace, key, name)
                for workspace, keys in release.held["keys"].items()
                for name, key in keys.items()
            }
            server.clients, server.posted = with_audiences(clients), posted
            yield server


@contextmanager
def not_rebuilt(release, folder):
    """As `opened`, with the index as the release left it."""
    with opened(release, folder, rebuild_held_back(folder)) as server:
        # The latest release's index may still be today's.
        assert stale(server.clients["app"]) or release != FIRST
        yield server


@contextmanager
def rebuilt(release, folder):
    with opened(release, folder) as server:
        eventually(lambda: not stale(server.clients["app"]))
        yield server


@contextmanager
def years_later(release, folder):
    with clock_at(datetime.now(UTC) + timedelta(days=20 * 365)), rebuilt(release, folder) as server:
        yield server


@contextmanager
def imported(release, folder):
    """As `opened`, for a new store into which the release's export was imported."""
    file = folder / "export.jsonl"
    file.write_bytes(release.unpacked("export.jsonl"))
    result = sinan("import", file, "--data-dir", folder)
    assert result.exit_code == 0, result.output
    with serving(folder) as server:
        team = Team(server.http, "harbour")
        names = [name for name in release.held["keys"]["harbour"] if name != "viewer"]
        clients = {name: team.app if name == "app" else team[name] for name in names}
        server.clients = with_audiences(clients)
        yield server


@contextmanager
def clock_at(moment):
    """Sinan's clock runs on from that moment. Add to the `shift` of what this gives to move it."""

    class Clock(datetime):
        shift = moment - datetime.now(UTC)

        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + cls.shift

    with patch("sinan.store.columns.datetime", Clock):
        yield Clock


def _load_sqlite(release, folder, renewals):
    for name in filter(release.has, ("sinan.db", "reads.db")):
        (folder / name).write_bytes(release.unpacked(name))
    with closing(sqlite3.connect(folder / "sinan.db")) as db:
        db.executescript(renewals)


def _load_postgres(release, folder, renewals):
    schema = store_settings(folder)["database_schema"]
    url = make_url(POSTGRES).set(drivername="postgresql+psycopg")
    with create_engine(url, poolclass=NullPool).begin() as db:
        db.exec_driver_sql(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "0001" if release == FIRST else release.held["revision"])
        db.connection.execute(release.unpacked("postgres.sql").decode() + renewals)


@contextmanager
def receiver():
    """Gives its host, and a queue of what is posted. It answers with the status in the path."""
    posted = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(int(self.path[1:]))
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", posted
        finally:
            server.shutdown()
