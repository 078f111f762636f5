"""Runs the application inside `sinan mcp`, on the local store, for one peer with no server.

Any number of these may share a store with one `sinan serve`, whose settings they do not know. So
they run none of the jobs that follow settings: forwarding, embedding, webhooks, expiry of events.
"""

import asyncio
import logging
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import uvicorn
from fastapi import FastAPI

from sinan.app import create_app
from sinan.cli.connection import DEFAULT_PEER, DEFAULT_WORKSPACE, AgentFiles
from sinan.cli.mcp_stdio import Post
from sinan.cli.remote import Remote
from sinan.client.local_keys import ensure_key
from sinan.config import ModelSettings, Settings, load_settings
from sinan.errors import SetupError, SinanError
from sinan.store.scrub import Scrubber
from sinan.store.sqlite import SqliteDatabase

log = logging.getLogger(__name__)


@asynccontextmanager
async def local_store(data_dir: Path | None, who: Remote) -> AsyncIterator[Post]:
    settings = load_settings(data_dir=data_dir)
    if settings.database_url:
        raise SetupError("The store is in PostgreSQL: name its server with --url and --key.")
    data_dir = settings.data_dir
    place = AgentFiles(data_dir)
    workspace, peer = who.workspace or DEFAULT_WORKSPACE, who.peer or DEFAULT_PEER
    async with AsyncExitStack() as stack:
        database = SqliteDatabase(data_dir)
        stack.callback(database.close)
        key = database.write(partial(ensure_key, place=place, workspace=workspace, peer=peer))
        print(f"sinan: {peer} in {workspace}, on the store at {database.path}", file=sys.stderr)
        stack.enter_context(Scrubber(database).running())

        # Its lifespan, which would start the other jobs, is never entered.
        app = create_app(Settings(data_dir=data_dir, models=ModelSettings(enabled=False)), database)
        stack.enter_context(app.state.services.read_audit.running())
        await stack.enter_async_context(_hook_socket(app, place))
        headers = Remote(key=key, audience=who.audience).headers
        http = httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers)
        await stack.enter_async_context(http)

        async def post(request: bytes) -> Any:
            answer = await http.post("http://localhost/mcp", content=request)
            if not answer.is_success:
                raise SinanError(answer.json()["detail"])
            return answer.json()

        yield post


class _Listener(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals alone: they must end the whole process, and not only this listener."""
        yield


@asynccontextmanager
async def _hook_socket(app: FastAPI, place: AgentFiles) -> AsyncIterator[None]:
    """Serves `sinan hook` on a Unix socket: another user could take over a dead process's port."""
    path = place.folder / f"{secrets.token_hex(4)}.sock"
    try:
        _clear_dead_sockets(place)
        listener = _listen(path)
    except (AttributeError, OSError) as error:  # Windows has none, and a path can be too long
        log.warning("`sinan hook` will need a server, since %s cannot be made: %s", path, error)
        yield
        return
    config = uvicorn.Config(
        app, lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=1
    )
    server = _Listener(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        server.should_exit = True
        await serving


def _listen(path: Path) -> socket.socket:
    # The socket is renamed only once it listens, or another process could remove it as dead.
    draft = path.with_suffix(".new")
    listener = socket.create_server(str(draft), family=socket.AF_UNIX)
    draft.rename(path)
    return listener


def _clear_dead_sockets(place: AgentFiles) -> None:
    for path in place.sockets():
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.setblocking(False)
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
