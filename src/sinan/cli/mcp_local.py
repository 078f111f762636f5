"""Answers `sinan mcp` from the local store, and `sinan hook` too while it runs."""

import asyncio
import logging
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import uvicorn
from fastapi import FastAPI

from sinan.cli.connection import DEFAULT_PEER, DEFAULT_WORKSPACE, AgentFiles
from sinan.cli.local_app import local_app
from sinan.cli.mcp_stdio import Post
from sinan.cli.remote import Remote
from sinan.errors import SinanError
from sinan.store.scrub import Scrubber

log = logging.getLogger(__name__)


@asynccontextmanager
async def local_store(data_dir: Path | None, who: Remote) -> AsyncIterator[Post]:
    workspace, peer = who.workspace or DEFAULT_WORKSPACE, who.peer or DEFAULT_PEER
    async with AsyncExitStack() as stack:
        app, database, key = stack.enter_context(local_app(data_dir, workspace, peer))
        print(f"sinan: {peer} in {workspace}, on the store at {database.path}", file=sys.stderr)
        stack.enter_context(Scrubber(database).running())
        place = AgentFiles(database.path.parent)
        await stack.enter_async_context(_hook_socket(app, place))
        headers = Remote(key=key, audience=who.audience).headers
        http = httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers)
        await stack.enter_async_context(http)

        async def post(request: bytes, headers: dict[str, str]) -> Any:
            answer = await http.post("http://localhost/mcp", content=request, headers=headers)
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
        log.warning("`sinan hook` will be slower, since %s cannot be made: %s", path, error)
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
