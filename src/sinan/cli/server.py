"""Runs the application: for `sinan serve`, in this process or in workers, or on a thread."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from types import FrameType
from typing import cast

import uvicorn
from sqlalchemy import Connection

from sinan import logs
from sinan.access import keys
from sinan.api import connections
from sinan.api.siblings import Siblings
from sinan.app import create_app
from sinan.cli.connection import url_of
from sinan.cli.supervisor import Supervisor
from sinan.config import Settings
from sinan.errors import SetupError
from sinan.inference.cache import models_on
from sinan.store.database import Database
from sinan.store.opening import open_database, plain_faults

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20
# For a worker to stop its background jobs and close the store, after its requests.
_CLOSING_SECONDS = 20
_TICKS_A_SECOND = 10


class _AppServer(uvicorn.Server):
    """Serves the application on a store that it takes over."""

    def __init__(self, settings: Settings, database: Database, siblings: Siblings) -> None:
        self.database = database
        self._app = create_app(settings, database, siblings)
        metrics = self._app.state.services.metrics
        self._connections = connections.Connections(settings.limits, metrics.connections_dropped)
        metrics.connections.set_function(lambda: len(self._connections.open))
        self._protocol = partial(connections.Connection, self._connections)
        super().__init__(
            uvicorn.Config(
                self._app,
                http=cast(type[asyncio.Protocol], self._protocol),
                ws="none",  # an upgraded connection would escape the limits on connections
                log_config=None,
                log_level="warning",
                access_log=False,  # a query string may hold a user's text
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
            )
        )

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SECOND == 0:
            self._connections.drop_stalled()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Streams and long polls would otherwise be waited for.
        self._app.state.services.notifier.close()
        await super().shutdown(sockets)


class Server(_AppServer):
    """Binds the port and opens the store when constructed, so either fails with a clear error."""

    def __init__(self, settings: Settings, on_ready: Callable[["Server"], None]) -> None:
        #: The admin key, if it was made just now. It cannot be had again.
        self.new_admin_key: str | None
        self._socket, database, self.new_admin_key = _set_up(settings)
        self._on_ready = on_ready
        super().__init__(settings, database, Siblings())

    @property
    def url(self) -> str:
        return _url(self._socket)

    def serve_until_stopped(self) -> None:
        self.run([self._socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready(self)


class _Worker(_AppServer):
    """Takes its connections from the channel that `cli.supervisor` describes."""

    def __init__(self, settings: Settings, channel: socket.socket, siblings: Siblings) -> None:
        self._channel = channel
        self._adopting: set[asyncio.Task[None]] = set()
        super().__init__(settings, open_database(settings, create=False), siblings)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._channel.setblocking(False)
        asyncio.get_running_loop().add_reader(self._channel, self._take)
        self._report()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().remove_reader(self._channel)
        self._channel.close()
        await asyncio.gather(*self._adopting)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig != signal.SIGINT:  # which the parent acts on
            super().handle_exit(sig, frame)

    def _report(self) -> None:
        with suppress(OSError):  # the parent is gone, as the next read will show
            self._channel.send(b".")

    def _take(self) -> None:
        try:
            message, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        except BlockingIOError:
            return
        except ConnectionError:
            message, descriptors = b"", []
        if not message:
            asyncio.get_running_loop().remove_reader(self._channel)
            self.should_exit = True
            return
        self._report()
        for descriptor in descriptors:
            task = asyncio.create_task(self._adopt(socket.socket(fileno=descriptor)))
            self._adopting.add(task)
            task.add_done_callback(self._adopting.discard)

    async def _adopt(self, connection: socket.socket) -> None:
        protocol = partial(
            self._protocol,
            config=self.config,
            server_state=self.server_state,
            app_state=self.lifespan.state,
        )
        try:
            connection.set_inheritable(False)
            await asyncio.get_running_loop().connect_accepted_socket(protocol, connection)
        except OSError:  # the client has left again
            connection.close()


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


def _set_up(settings: Settings) -> tuple[socket.socket, Database, str | None]:
    """What is done once for a server: its port, its migrated store, and any new admin key."""
    models_on(settings.models)
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(_listen(settings.host, settings.port))
        database = on_failure.enter_context(closing(open_database(settings)))
        with plain_faults(database):
            new_admin_key = _ensure_admin_key(database, settings)
        on_failure.pop_all()
    return listener, database, new_admin_key


def _url(listener: socket.socket) -> str:
    return url_of(*listener.getsockname()[:2])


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
    connections.raise_descriptor_limit(settings.limits.connections)
    if settings.workers > 1:
        _serve_with_workers(settings)
        return
    server = Server(
        settings, lambda it: _announce(settings, it.url, it.database.where, it.new_admin_key)
    )
    _tune_interpreter()
    server.serve_until_stopped()


def _serve_with_workers(settings: Settings) -> None:
    if sys.platform == "win32":
        raise SetupError("Setting workers (SINAN_WORKERS) must be 1 on Windows.")
    listener, database, new_admin_key = _set_up(settings)
    database.close()
    gc.freeze()  # or a worker's collections would copy the memory that it shares with the parent
    announce = partial(_announce, settings, _url(listener), database.where, new_admin_key)
    supervisor = Supervisor(listener, settings.workers, partial(_work, settings))
    supervisor.run(announce, _DRAIN_SECONDS + _CLOSING_SECONDS)


def _work(settings: Settings, channel: socket.socket, siblings: Siblings) -> None:
    logs.configure(settings)
    worker = _Worker(settings, channel, siblings)
    _tune_interpreter()
    worker.run()


def _tune_interpreter() -> None:
    # A thread gives up the GIL at every SQLite call, and by default may wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    # A full collection of what start-up loaded would stall a request for a tenth of a second.
    gc.freeze()


def _announce(settings: Settings, url: str, store: str, new_admin_key: str | None) -> None:
    upstream = settings.honcho.url
    honcho = f"{upstream.host}:{upstream.port}" if upstream else "none (standalone)"
    workers = f" with {settings.workers} workers" if settings.workers > 1 else ""
    lines = [
        f"Sinan is listening on {url}{workers}",
        f"  Store:  {store}",
        f"  Honcho: {honcho}",
        f"The console is at {url}/console, MCP at /mcp, and the API's reference at /docs.",
        "",
    ]
    if new_admin_key:
        lines += [
            "This is the admin key. It is shown only once, so keep it:",
            f"  export SINAN_ADMIN_KEY={new_admin_key}",
            "",
        ]
    lines += [
        "Next, make a key for an agent:",
        f"  sinan keys create alice --workspace team --url {url}",
        "Then give the Honcho SDK that key as api_key, and this address as base_url.",
    ]
    print("\n".join(lines), flush=True)
