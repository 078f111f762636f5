"""Bounds how many connections a process holds, and for how long it holds one that has stalled.

A request that is being worked on is never cut short here, so streams and long polls may be silent.
"""

import asyncio
import json
import socket
import struct
import sys
import time
from collections import OrderedDict
from contextlib import suppress
from typing import Any

from prometheus_client import Counter
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sinan.config import LimitSettings

#: Kept for the store, Honcho, webhooks and uploads.
SPARE_DESCRIPTORS = 1024
_HEADER_BYTES = 2**20
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def _refusal(status: str, detail: str, *headers: str) -> bytes:
    body = json.dumps({"detail": detail})
    start = [f"HTTP/1.1 {status}", "content-type: application/json", "connection: close"]
    return "\r\n".join([*start, *headers, f"content-length: {len(body)}", "", body]).encode()


_FULL = _refusal(
    "503 Service Unavailable", "Every connection is in use (limits.connections).", "retry-after: 1"
)
_LONG_HEADERS = _refusal(
    "431 Request Header Fields Too Large", f"The headers are longer than {_HEADER_BYTES} bytes."
)


def most_connections(wanted: int) -> int:
    """As many as are wanted, or as this process has descriptors for."""
    if sys.platform == "win32":
        return wanted
    import resource

    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return wanted
    return min(wanted, max(descriptors - SPARE_DESCRIPTORS, descriptors // 2))


def raise_descriptor_limit(connections: int) -> None:
    """Many systems start a process with 1,024, and let it ask for more."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = connections + SPARE_DESCRIPTORS
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Connections:
    def __init__(self, limits: LimitSettings, dropped: Counter) -> None:
        self._most, self._patience = most_connections(limits.connections), limits.stalled_seconds
        self._dropped = dropped
        self.open: set[Connection] = set()
        #: Those with no request in progress, the one that has waited longest first.
        self.idle: OrderedDict[Connection, None] = OrderedDict()

    def admit(self, connection: "Connection") -> bool:
        """At the limit, an idle connection makes room."""
        if len(self.open) >= self._most:
            idle = next((each for each in self.idle if not each.is_being_read()), None)
            if idle is None:
                self._dropped.labels("refused").inc()
                return False
            self._drop(idle, "made_room")
        self.open.add(connection)
        self.idle[connection] = None
        return True

    def forget(self, connection: "Connection") -> None:
        self.open.discard(connection)
        self.idle.pop(connection, None)

    def drop_stalled(self) -> None:
        """Call it every second or so. That spares each request a timer of its own."""
        moment = time.monotonic()
        for connection in list(self.open):
            if connection.stalled_for(moment) >= self._patience:
                self._drop(connection, "stalled")

    def _drop(self, connection: "Connection", reason: str) -> None:
        self._dropped.labels(reason).inc()
        self.forget(connection)
        connection.cut()


class Connection(HttpToolsProtocol):
    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._all = connections
        self._stalled_since: float | None = None
        self._unsent = 0
        #: None unless a request's headers are arriving.
        self._header_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if not self._all.admit(self):
            transport.write(_FULL)
            transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._all.forget(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.transport.is_closing():
            return
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > _HEADER_BYTES:
                self.transport.write(_LONG_HEADERS)
                self.transport.close()

    def on_message_begin(self) -> None:
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        if self in self._all.idle:
            del self._all.idle[self]
            self._stalled_since = None
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline and self in self._all.open:
            self._all.idle[self] = None
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._stalled_since = None
        super().resume_writing()

    def is_being_read(self) -> bool:
        """Whether the client is still taking an answer that is complete on this side."""
        return self._stalled_since is None and self.transport.get_write_buffer_size() > 0

    def stalled_for(self, moment: float) -> float:
        """For how long it has been seen to wait for headers, or for its answer to be read."""
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if self._unsent:
            stalled = 0 < before <= self._unsent
        else:  # uvicorn's timer ends a silence between requests, but any byte stops that timer
            stalled = self in self._all.idle and self.timeout_keep_alive_task is None
        if not stalled:
            self._stalled_since = None
            return 0
        if self._stalled_since is None:
            self._stalled_since = moment
        return moment - self._stalled_since

    def cut(self) -> None:
        if self.transport.get_write_buffer_size():
            # uvloop does not abort a transport that is closing, and that waits for its reader.
            with suppress(OSError), self.transport.get_extra_info("socket").dup() as own:
                own.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
                own.shutdown(socket.SHUT_RDWR)
        self.transport.abort()
