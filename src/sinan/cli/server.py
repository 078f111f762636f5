"""Runs the application on a socket: in the foreground for `sinan serve`, or on a thread."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import uvicorn
from sqlalchemy import Connection

from sinan import logs
from sinan.access import keys
from sinan.app import create_app
from sinan.cli.connection import url_of
from sinan.config import Settings
from sinan.errors import SetupError
from sinan.inference.cache import models_on
from sinan.store.database import Database
from sinan.store.opening import open_database, plain_faults

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20


class Server(uvicorn.Server):
    """Binds the port and opens the store when constructed, so either fails with a clear error."""

    def __init__(self, settings: Settings, on_ready: Callable[["Server"], None]) -> None:
        models_on(settings.models)
        self._socket = _listen(settings.host, settings.port)
        with ExitStack() as on_failure:
            on_failure.callback(self._socket.close)
            self.database = open_database(settings)
            on_failure.callback(self.database.close)
            with plain_faults(self.database):
                #: The admin key, if it was made just now. It cannot be had again.
                self.new_admin_key = _ensure_admin_key(self.database, settings)
            on_failure.pop_all()
        self._on_ready = on_ready
        self._app = create_app(settings, self.database)
        super().__init__(
            uvicorn.Config(
                self._app,
                log_config=None,
                log_level="warning",
                access_log=False,  # a query string may hold a user's text
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
            )
        )

    @property
    def url(self) -> str:
        return url_of(*self._socket.getsockname()[:2])

    def serve_until_stopped(self) -> None:
        self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Streams and long polls would otherwise be waited for.
        self._app.state.services.notifier.close()
        await super().shutdown(sockets)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready(self)


@contextmanager
def running(settings: Settings) -> Iterator[Server]:
    """A server on a thread of this process."""
    ready = threading.Event()
    server = Server(settings, lambda _: ready.set())
    thread = threading.Thread(target=server.serve_until_stopped, name="sinan-server")
    thread.start()
    try:
        while not ready.wait(0.05):
            if not thread.is_alive():
                raise SetupError("The server did not start.")
        yield server
    finally:
        server.should_exit = True
        thread.join()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    # Accepted sockets inherit this. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _ensure_admin_key(database: Database, settings: Settings) -> str | None:
    if settings.admin_key is not None:
        secret = settings.admin_key.get_secret_value()
        if not database.write(lambda db: keys.set_admin_key(db, secret)):
            log.warning("Setting admin_key (SINAN_ADMIN_KEY) is ignored: that key has been reset.")
        return None

    def make_unless_there(db: Connection) -> str | None:
        """Checks and creates in one write, since replicas may start together."""
        return None if keys.has_admin_key(db) else keys.reset_admin_key(db)

    return database.write(make_unless_there)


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
