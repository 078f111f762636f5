"""Puts a recorded store in place as its release left it, and starts today's server on it."""

import json
import lzma
import queue
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import NullPool, create_engine, make_url

from tests.released.surface import sinan
from tests.support.honcho_view import eventually
from tests.support.rebuilds import rebuild_held_back, stale
from tests.support.stores import POSTGRES, store_settings
from tests.support.team import Client, Team, serving

RECORDED = Path(__file__).with_name("stores") / "0.1.0"
REVISION = "0001"
MIGRATIONS = Path(__file__).parents[2] / "migrations"
# The store only gets older.
LONGEST_RETENTION = {"events": {"retention_days": 3650}, "audit": {"served_days": 36_500}}


def unpacked(name):
    return lzma.decompress((RECORDED / f"{name}.xz").read_bytes())


def held():
    """What only the release's clients had: keys, ids, a cursor and answers to retry for."""
    return json.loads((RECORDED / "client.json").read_bytes())


def with_audiences(clients):
    heard = [("alice", "room"), ("alice", "pair"), ("alice", "lobby")]
    return clients | {f"{peer} in {room}": clients[peer].heard_in(room) for peer, room in heard}


@contextmanager
def opened(folder, meanwhile=None):
    """The server has `clients`, by caller, and the queue of events `posted` to Dora's webhook.

    `meanwhile` is a context manager that is entered before the server starts.
    """
    with _receiver() as (host, posted):
        # Idempotency keys last a day, and the webhook's receiver has a new port in each run.
        renewals = (
            f"UPDATE idempotency SET created_at = {time.time_ns() // 1000};"
            f"UPDATE webhooks SET url = 'http://{host}/';"
        )
        (_load_postgres if POSTGRES else _load_sqlite)(folder, renewals)
        with (
            meanwhile or nullcontext(),
            serving(folder, webhooks={"allowed_hosts": [host]}, **LONGEST_RETENTION) as server,
        ):
            clients = {
                name: Client(server.http, workspace, key, name)
                for workspace, keys in held()["keys"].items()
                for name, key in keys.items()
            }
            server.clients, server.posted = with_audiences(clients), posted
            yield server


@contextmanager
def not_rebuilt(folder):
    """As `opened`, with the index as the release left it."""
    with opened(folder, rebuild_held_back(folder)) as server:
        assert stale(server.clients["app"])
        yield server


@contextmanager
def rebuilt(folder):
    with opened(folder) as server:
        eventually(lambda: not stale(server.clients["app"]))
        yield server


@contextmanager
def imported(folder):
    """As `opened`, for a new store into which the release's export was imported."""
    file = folder / "export.jsonl"
    file.write_bytes(unpacked("export.jsonl"))
    result = sinan("import", file, "--data-dir", folder)
    assert result.exit_code == 0, result.output
    with serving(folder) as server:
        team = Team(server.http, "harbour")
        names = held()["keys"]["harbour"]
        clients = {name: team.app if name == "app" else team[name] for name in names}
        server.clients = with_audiences(clients)
        yield server


def _load_sqlite(folder, renewals):
    (folder / "sinan.db").write_bytes(unpacked("sinan.db"))
    with closing(sqlite3.connect(folder / "sinan.db")) as db:
        db.executescript(renewals)


def _load_postgres(folder, renewals):
    schema = store_settings(folder)["database_schema"]
    url = make_url(POSTGRES).set(drivername="postgresql+psycopg")
    with create_engine(url, poolclass=NullPool).begin() as db:
        db.exec_driver_sql(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, REVISION)
        db.connection.execute(unpacked("postgres.sql").decode() + renewals)


@contextmanager
def _receiver():
    posted = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.05]).start()
        try:
            yield f"127.0.0.1:{receiver.server_port}", posted
        finally:
            receiver.shutdown()
