"""The application on the local store, for one peer with no server: in `sinan mcp` or the hook.

Any number of these may share a store with one `sinan serve`, whose settings they do not know. So
they run none of the jobs that follow settings: forwarding, embedding, webhooks, expiry of events.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from fastapi import FastAPI

from sinan.app import create_app
from sinan.cli.connection import AgentFiles
from sinan.client.local_keys import ensure_key
from sinan.config import ModelSettings, Settings, load_settings
from sinan.errors import SetupError
from sinan.store.sqlite import SqliteDatabase


@contextmanager
def local_app(
    data_dir: Path | None, workspace: str, peer: str
) -> Iterator[tuple[FastAPI, SqliteDatabase, str]]:
    """The application, its store, and the peer's key."""
    settings = load_settings(data_dir=data_dir)
    if settings.database_url:
        raise SetupError("The store is in PostgreSQL: name its server with --url and --key.")
    data_dir = settings.data_dir
    with closing(SqliteDatabase(data_dir)) as database:
        place = AgentFiles(data_dir)
        key = database.write(partial(ensure_key, place=place, workspace=workspace, peer=peer))
        # Its lifespan, which would start the other jobs, is never entered.
        app = create_app(Settings(data_dir=data_dir, models=ModelSettings(enabled=False)), database)
        with app.state.services.read_audit.running():
            yield app, database, key
